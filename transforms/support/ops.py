"""Ops whose TF2 namesakes compute something else, or that TF2 dropped."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def where(condition: Any, x: Any = None, y: Any = None, name: str | None = None) -> tf.Tensor:
    """Like tf.where, but a vector condition picks whole rows; tf.where would pick columns."""
    if x is None and y is None:
        return tf.where(condition, name=name)
    return tf.raw_ops.Select(condition=condition, x=x, y=y, name=name)


def div(x: Any, y: Any, name: str | None = None) -> tf.Tensor:
    """Divides as Python 2 did: integers are floored, where tf.divide would give floats."""
    x = tf.convert_to_tensor(x)
    y = tf.convert_to_tensor(y, x.dtype)
    return tf.math.floordiv(x, y, name) if x.dtype.is_integer else tf.realdiv(x, y, name)


def batch_gather(params: Any, indices: Any, name: str | None = None) -> tf.Tensor:
    """tf.gather with all but the last axis of `indices` as batch axes."""
    indices = tf.convert_to_tensor(indices)
    return tf.gather(params, indices, batch_dims=len(indices.shape) - 1, name=name)


def weighted_bincount(
    arr: Any, weights: Any = None, minlength: Any = None, maxlength: Any = None, dtype: Any = tf.int32
) -> tf.Tensor:
    """tf.math.bincount, but with a gradient for the weights."""
    counts = tf.math.bincount(arr, None, minlength, maxlength, dtype)
    return counts if weights is None else tf.math.unsorted_segment_sum(weights, arr, tf.size(counts))


def clip_by_average_norm(t: Any, clip_norm: Any, name: str | None = None) -> tf.Tensor:
    """tf.clip_by_norm with a limit that grows with the number of elements."""
    t = tf.convert_to_tensor(t)
    return tf.clip_by_norm(t, clip_norm * tf.cast(tf.size(t), t.dtype), name=name)


def string_split(
    source: Any,
    sep: Any = None,
    skip_empty: bool = True,
    delimiter: Any = None,
    result_type: str = "SparseTensor",
    name: str | None = None,
) -> tf.SparseTensor | tf.RaggedTensor:
    """Unlike tf.strings.split, splits at each single character of `sep` and gives a sparse tensor."""
    characters = next(value for value in (sep, delimiter, " ") if value is not None)
    pieces = tf.SparseTensor(
        *tf.raw_ops.StringSplit(input=source, delimiter=characters, skip_empty=skip_empty, name=name)
    )
    return tf.RaggedTensor.from_sparse(pieces) if result_type == "RaggedTensor" else pieces


def strings_split(
    input: Any = None,
    sep: Any = None,
    maxsplit: int = -1,
    result_type: str = "SparseTensor",
    source: Any = None,
    name: str | None = None,
) -> tf.SparseTensor | tf.RaggedTensor:
    """tf.strings.split, but with a sparse result unless a ragged one is asked for."""
    pieces = tf.strings.split(source if input is None else input, sep, maxsplit, name)
    return pieces if result_type == "RaggedTensor" else pieces.to_sparse()
