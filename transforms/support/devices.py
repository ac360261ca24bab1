"""Device placement that gives way when the device is missing."""

from __future__ import annotations

import contextlib
from typing import Any

import tensorflow as tf


def device(device_name_or_function: Any) -> contextlib.AbstractContextManager[Any]:
    """tf.device, if this machine has the device. Otherwise TensorFlow chooses one.

    tf.device itself fails on a missing device as soon as eager code makes a constant. Jobs, tasks and
    functions that choose a device are ignored, since the program runs in one process.
    """
    name = device_name_or_function
    if name is None:
        return tf.device(None)
    if callable(name):
        return contextlib.nullcontext()
    wanted = tf.DeviceSpec.from_string(name) if isinstance(name, str) else name
    present = tf.config.list_logical_devices(wanted.device_type) if wanted.device_type else []
    index = wanted.device_index or 0
    return tf.device(present[index].name) if index < len(present) else contextlib.nullcontext()


def replica_device_setter(*args: Any, **kwargs: Any) -> Any:
    """A device function that moves nothing: one process has no parameter servers to put variables on."""
    return lambda op: op.device
