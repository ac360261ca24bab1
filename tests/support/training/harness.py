"""Runs the TF 1.15 half of a test module, all of it in one process."""

import pickle
import subprocess
from pathlib import Path

import tensorflow as tf
from tensorboard.compat.proto.event_pb2 import Event

from tests.support.tf1_process import tf1_environment
from transforms.support.numpy_steps import numpy_step


def run_reference(tf1_python, script, folder):
    """What `script` pickled into `folder`, which is also its working directory."""
    command = [tf1_python, "-B", Path(__file__).with_name(script)]
    environment = tf1_environment()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return pickle.loads((folder / "results.pickle").read_bytes())


def step(*specs):
    """The decorators that a migrated step has."""
    return lambda function: numpy_step(tf.function(function, input_signature=specs, autograph=False))


def written_scalars(folder):
    """The tag, step and value of each summary in the event files of `folder`."""
    files = [str(file) for file in folder.glob("events.*")]
    events = [Event.FromString(record) for record in tf.data.TFRecordDataset(files).as_numpy_iterator()]
    return sorted((v.tag, event.step, v.simple_value) for event in events for v in event.summary.value)
