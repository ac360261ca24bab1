"""The records of event files. TensorFlow 2 leaves their protos to TensorBoard."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tensorboard.compat.proto import event_pb2

Event = event_pb2.Event
LogMessage = event_pb2.LogMessage
SessionLog = event_pb2.SessionLog


def read_events(path: Any) -> Iterator[Any]:
    for record in tf.data.TFRecordDataset(os.fspath(path)):
        yield Event.FromString(record.numpy())
