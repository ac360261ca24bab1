"""Helpers that TF1 had only in its private modules."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def unknown_shape(rank: int | None = None, ndims: int | None = None) -> tf.TensorShape:
    rank = ndims if rank is None else rank
    return tf.TensorShape(None if rank is None else [None] * rank)


def static_value_as_shape(tensor: Any) -> tf.TensorShape:
    """As much of a vector of sizes as is known while tracing."""
    sizes = tf.get_static_value(tensor, partial=True)
    if sizes is None:
        return unknown_shape(tensor.shape[0] if tensor.shape.rank else None)
    return tf.TensorShape([None if size is None or size < 0 else int(size) for size in sizes])


def to_tensors(values: Any, dtype: Any = None, name: str | None = None) -> list[tf.Tensor]:
    return [tf.convert_to_tensor(value, dtype) for value in values]


def broadcast_weights(weights: Any, values: Any) -> tf.Tensor:
    return tf.broadcast_to(tf.convert_to_tensor(weights, values.dtype), tf.shape(values))


def read_whole_file(filename: str, binary_mode: bool = False) -> Any:
    with tf.io.gfile.GFile(filename, "rb" if binary_mode else "r") as file:
        return file.read()


def write_whole_file(filename: str, file_content: Any) -> None:
    with tf.io.gfile.GFile(filename, "w") as file:
        file.write(file_content)


def undecorated(*args: Any, **kwargs: Any) -> Callable[[Any], Any]:
    """Stands in for TensorFlow's own decorators, which only warned of a deprecation or listed an export."""
    return lambda function: function
