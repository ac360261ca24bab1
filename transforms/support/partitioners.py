"""Partitioners, for programs that give one but run with a single shard. More shards are an error."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import tensorflow as tf

_Partitioner = Callable[..., list[int]]


def _along_axis(axis: int, count: Callable[[int, int], int], string_bytes: int = 16) -> _Partitioner:
    """`count` gives the number of shards from the length of the axis and the bytes in each slice of it."""

    def partition(shape: Any, dtype: tf.DType) -> list[int]:
        sizes = tf.TensorShape(shape).as_list()
        total = math.prod(sizes) * (string_bytes if dtype == tf.string else dtype.size)
        shards = [1] * len(sizes)
        shards[axis] = max(1, min(sizes[axis], count(sizes[axis], total // max(1, sizes[axis]))))
        return shards

    return partition


def fixed_size_partitioner(num_shards: int, axis: int = 0) -> _Partitioner:
    return _along_axis(axis, lambda length, slice_bytes: num_shards)


def min_max_variable_partitioner(
    max_partitions: int = 1,
    axis: int = 0,
    min_slice_size: int = 256 << 10,
    bytes_per_string_element: int = 16,
) -> _Partitioner:
    def count(length: int, slice_bytes: int) -> int:
        return min(max_partitions, math.ceil(length * slice_bytes / min_slice_size))

    return _along_axis(axis, count, bytes_per_string_element)


def variable_axis_size_partitioner(
    max_shard_bytes: int, axis: int = 0, bytes_per_string_element: int = 16, max_shards: int | None = None
) -> _Partitioner:
    def count(length: int, slice_bytes: int) -> int:
        return min(max_shards or length, math.ceil(length / max(1, max_shard_bytes // slice_bytes)))

    return _along_axis(axis, count, bytes_per_string_element)
