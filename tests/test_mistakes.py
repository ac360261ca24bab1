"""Each classic mistake is reported on its line, and its mended form is not."""

import pytest

from transforms.engine import migrate
from transforms.findings import Code

START = """\
import tensorflow as tf
slim = tf.contrib.slim
x = tf.constant([[1.0, 2.0], [3.0, 5.0]])
step = tf.train.get_or_create_global_step()
"""
MODEL = "loss = tf.reduce_sum(tf.layers.dense(x, 1))\n"
MINIMIZE = "train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)\n"
RUN = "sess = tf.Session()\nsess.run(tf.global_variables_initializer())\nsess.run(train)\n"
NORMALIZED = "loss = tf.reduce_sum(tf.layers.batch_normalization(x, training=True))  # here\n"
DECAY = "rate = tf.train.exponential_decay(0.1, step, 10, 0.5)  # here\n"
REGULARIZED = "y = slim.fully_connected(x, 1, weights_regularizer=slim.l2_regularizer(0.1))  # here\n"

MISTAKES = {
    Code.LOSS_IS_NONE: (
        MODEL + "op = tf.train.AdamOptimizer().minimize(loss, step)  # here\nslim.learning.train(op, None)\n",
        MODEL + "slim.learning.train(slim.learning.create_train_op(loss, tf.train.AdamOptimizer()), None)\n",
    ),
    Code.EMPTY_CONTROL_BLOCK: (
        MODEL + MINIMIZE + "with tf.control_dependencies([train]):  # here\n    train = loss\n" + RUN,
        MODEL + MINIMIZE + "with tf.control_dependencies([train]):\n    train = tf.identity(loss)\n" + RUN,
    ),
    Code.UPDATES_NEVER_RUN: (
        NORMALIZED + MINIMIZE + RUN,
        NORMALIZED + MINIMIZE + "train = tf.group(train, tf.get_collection(tf.GraphKeys.UPDATE_OPS))\n" + RUN,
    ),
    Code.FROZEN_SCHEDULE: (
        MODEL + DECAY + "train = tf.train.AdamOptimizer(rate).minimize(loss)\n" + RUN,
        MODEL + DECAY + "train = tf.train.AdamOptimizer(rate).minimize(loss, step)\n" + RUN,
    ),
    Code.UNUSED_REGULARIZATION: (
        REGULARIZED + "loss = tf.reduce_sum(y)\n" + MINIMIZE + RUN,
        REGULARIZED + "loss = tf.reduce_sum(y) + tf.losses.get_regularization_loss()\n" + MINIMIZE + RUN,
    ),
}


def findings(body):
    return migrate({"train.py": START + body}).findings


@pytest.mark.parametrize("code", MISTAKES, ids=lambda code: code.name)
def test_mistake_is_reported_on_its_line(code):
    body = MISTAKES[code][0]
    line = next(n for n, text in enumerate((START + body).splitlines(), 1) if text.endswith("# here"))
    assert [(f.path, f.line, f.code) for f in findings(body)] == [("train.py", line, code)]


@pytest.mark.parametrize("code", MISTAKES, ids=lambda code: code.name)
def test_mended_program_has_no_findings(code):
    assert findings(MISTAKES[code][1]) == []


def test_a_step_that_another_op_increments_drives_the_schedule():
    body = MISTAKES[Code.FROZEN_SCHEDULE][0] + "sess.run(tf.assign_add(step, 1))\n"
    assert findings(body) == []


def test_regularizer_from_an_arg_scope_is_seen():
    scope = "with slim.arg_scope([slim.fully_connected], weights_regularizer=slim.l2_regularizer(0.1)):\n"
    body = scope + "    loss = tf.reduce_sum(slim.fully_connected(x, 1))\n" + MINIMIZE + RUN
    assert [finding.code for finding in findings(body)] == [Code.UNUSED_REGULARIZATION]
