"""Small projects, and ways to run the command on them."""

import os
import sys
from pathlib import Path

from click.testing import CliRunner

import migrate
from migrate.cli import main
from tests.test_cli import PROGRAM, WITH_KAFKA

__all__ = ["PROGRAM", "WITH_KAFKA"]

FROZEN = PROGRAM.replace("AdamOptimizer(0.1)", "AdamOptimizer(rate)").replace(
    "train_op = ",
    "step = tf.train.get_or_create_global_step()\n"
    "rate = tf.train.exponential_decay(\n    0.1, step, 1, 0.5)\ntrain_op = ",
)
MODEL = """\
import tensorflow as tf


def get_loss(x):
    w = tf.get_variable("w", [2, 1])
    return tf.reduce_mean(tf.log(1 + tf.square(tf.matmul(x, w))))
"""
USES_MODEL = """\
import tensorflow as tf

import model

x = tf.placeholder(tf.float32, [None, 2])
train_op = tf.train.AdamOptimizer(0.1).minimize(model.get_loss(x))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train_op, {x: [[1, 1]]})
"""
SHARING = {"model.py": MODEL, "train.py": USES_MODEL, "tune.py": USES_MODEL.replace("0.1", "0.2")}

COMMAND = [sys.executable, "-c", "from migrate.cli import main; main(prog_name='tflift')"]
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(migrate.__file__).parents[1])}


def tflift(*arguments, expect=0, typed=None):
    result = CliRunner().invoke(main, arguments, typed, catch_exceptions=False, env={"TFLIFT_DEBUG": "1"})
    assert result.exit_code == expect, result.output
    return result


def sources(root):
    """The bytes of each file, less tflift's own state and git's."""
    files = (file for file in root.rglob("*") if not {".git", ".tflift"} & {*file.parts})
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files if file.is_file()}
