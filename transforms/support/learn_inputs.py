"""The arrays that `tf.contrib.learn` takes in place of an input function, and its CSV readers."""

from __future__ import annotations

import csv
from collections import abc
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .contrib_columns import RealValuedColumn, infer_real_valued_columns
from .input_functions import _features_and_labels, batches_from
from .store import VariableStore, current_store
from .tracing import _map_leaves


class LabelledRows(NamedTuple):
    data: Any
    target: Any


def _labelled_rows(
    rows: list[list[str]], target_dtype: Any, features_dtype: Any, column: int
) -> LabelledRows:
    targets = [row.pop(column) for row in rows]
    return LabelledRows(np.array(rows, features_dtype), np.array(targets, target_dtype))


def _csv_rows(filename: Any) -> list[list[str]]:
    with tf.io.gfile.GFile(filename) as lines:
        return list(csv.reader(lines))


def load_csv_without_header(
    filename: Any, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> LabelledRows:
    return _labelled_rows(_csv_rows(filename), target_dtype, features_dtype, target_column)


def load_csv_with_header(
    filename: Any, target_dtype: Any, features_dtype: Any, target_column: int = -1
) -> LabelledRows:
    """The first line gives the numbers of rows and of features. Rows that the file lacks are zeros."""
    header, *rows = _csv_rows(filename)
    count, width = int(header[0]), int(header[1])
    data, target = np.zeros((count, width), features_dtype), np.zeros(count, target_dtype)
    data[: len(rows)], target[: len(rows)] = _labelled_rows(rows, target_dtype, features_dtype, target_column)
    return LabelledRows(data, target)


def _feature_array(values: Any) -> np.ndarray:
    if isinstance(values, abc.Iterator):
        raise NotImplementedError("x cannot be an iterator: pass arrays, or an input_fn.")
    array = values.to_numpy(float) if hasattr(values, "columns") else np.asarray(values)
    return array[:, None] if array.ndim == 1 else array


def _label_array(values: Any) -> np.ndarray:
    array = np.asarray(values)
    return array[:, 0] if array.ndim > 1 and array.shape[1] == 1 else array


def _each_array(convert: Callable[[Any], Any], arrays: Any) -> Any:
    return (
        {key: convert(array) for key, array in arrays.items()}
        if isinstance(arrays, dict)
        else convert(arrays)
    )


class _ArrayBatches:
    """Like a dataset. In training it never ends, and draws each epoch's order from the seed 42."""

    def __init__(self, x: Any, y: Any, batch_size: int | None, training: bool) -> None:
        if batch_size is not None and batch_size <= 0:
            raise ValueError(f"batch_size must be positive, not {batch_size}.")
        features = _each_array(_feature_array, x)
        arrays = features if y is None else (features, _each_array(_label_array, y))
        self._tensors = _map_leaves(tf.constant, arrays)
        self._count = tf.nest.flatten(self._tensors)[0].shape[0]
        self._batch_size, self._training = batch_size or self._count, training
        self.element_spec = _map_leaves(lambda t: tf.TensorSpec([None, *t.shape[1:]], t.dtype), self._tensors)
        current_store().collections.setdefault("queue_runners", []).append("arrays")

    def __iter__(self) -> abc.Iterator[Any]:
        generator = np.random.RandomState(42)
        while True:
            order = generator.permutation(self._count) if self._training else np.arange(self._count)
            for first in range(0, self._count, self._batch_size):
                yield self._rows(tf.constant(order[first : first + self._batch_size]))
            if not self._training:
                return

    def _rows(self, rows: tf.Tensor) -> Any:
        return _map_leaves(lambda tensor: tf.gather(tensor, rows), self._tensors)


def learn_input(
    x: Any, y: Any, input_fn: Any, batch_size: int | None, training: bool = False
) -> Callable[..., Any]:
    """`input_fn`, or else an input function for the arrays. Without a `batch_size` they are one batch."""
    if (x is None) == (input_fn is None):
        raise ValueError("Give either x or input_fn.")
    if input_fn is None:
        return lambda: _ArrayBatches(x, y, batch_size, training)
    if y is not None or batch_size is not None:
        raise ValueError("y and batch_size go with x, not with input_fn.")
    return input_fn


def infer_real_valued_columns_from_input(x: Any) -> list[RealValuedColumn]:
    return infer_real_valued_columns(_each_array(_feature_array, x))


def infer_real_valued_columns_from_input_fn(input_fn: Callable[[], Any]) -> list[RealValuedColumn]:
    with VariableStore():
        features, _ = _features_and_labels(batches_from(input_fn)().element_spec)
    return infer_real_valued_columns(features)
