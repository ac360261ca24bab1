"""Input functions: how they are called, and those over arrays, data frames and tensors."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tensorflow as tf

from .replay import outside_record
from .store import current_store
from .tracing import _map_leaves, _new_trace, _spec_of


def _call_with_known(function: Callable[..., Any], **offered: Any) -> Any:
    """Calls `function` with those of the offered arguments that it names."""
    bound = function.keywords if isinstance(function, functools.partial) else {}
    parameters = inspect.signature(function, follow_wrapped=False).parameters
    if isinstance(function, functools.partial):  # a keyword makes all later parameters keyword-only
        names = set(inspect.getfullargspec(function.func).args) & parameters.keys()
    else:
        names = {name for name, entry in parameters.items() if entry.kind is entry.POSITIONAL_OR_KEYWORD}
    wanted = names - bound.keys()
    return function(
        **{name: value for name, value in offered.items() if name in wanted and value is not None}
    )


def _features_and_labels(element: Any) -> tuple[Any, Any]:
    if not isinstance(element, list | tuple):
        return element, None
    if len(element) != 2:
        raise ValueError("input_fn should return (features, labels) as a len 2 tuple.")
    return element[0], element[1]


class _ComputedBatches:
    """Like a dataset, for a function that computes one batch a call. It is traced once."""

    def __init__(self, compute: Callable[[], Any]) -> None:
        def trace() -> list[tf.Tensor]:
            with outside_record():
                self._traced = compute()
            self.element_spec = _map_leaves(_spec_of, self._traced)
            self._leaves = tf.nest.flatten(self._traced, expand_composites=True)
            return [leaf for leaf in self._leaves if isinstance(leaf, tf.Tensor)]

        with _new_trace():
            self._next_tensors = tf.function(trace, autograph=False).get_concrete_function()

    def __iter__(self) -> Iterator[Any]:
        while True:
            try:
                tensors = iter(self._next_tensors())
            except tf.errors.OutOfRangeError:
                return
            leaves = [next(tensors) if isinstance(leaf, tf.Tensor) else leaf for leaf in self._leaves]
            yield tf.nest.pack_sequence_as(self._traced, leaves, expand_composites=True)


def batches_from(input_fn: Callable[..., Any]) -> Callable[..., Any]:
    """An input function for one that gives tensors. They are computed anew for each batch.

    The input ends when an iterator in it runs out, so constants and random numbers never end. If the
    function gives a dataset after all, that is the input.
    """

    def batches(mode: Any = None, params: Any = None, config: Any = None, input_context: Any = None) -> Any:
        offered = {"mode": mode, "params": params, "config": config, "input_context": input_context}
        computed = _ComputedBatches(lambda: _call_with_known(input_fn, **offered))
        if not isinstance(computed.element_spec, tf.data.Dataset):
            return computed
        dataset = next(iter(computed))
        dataset.traced_by = computed  # the trace owns the dataset's generators and tables
        return dataset

    return batches


def _batches_of_rows(
    columns: Any, batch_size: int, num_epochs: int | None, shuffle: bool, capacity: int, num_threads: int
) -> tf.data.Dataset:
    """Batches run on across epochs, so only the very last one can be short."""
    tensors = _map_leaves(lambda column: tf.constant(np.asarray(column)), columns)
    lengths = {tensor.shape[0] for tensor in tf.nest.flatten(tensors)}
    if len(lengths) != 1:
        raise ValueError(f"All of x and y must have the same length, but they have {sorted(lengths)}.")
    if not (size := lengths.pop()):
        raise ValueError("x cannot be empty.")
    # contrib.learn predicts more than one batch only from input that TF1 queued.
    current_store().collections.setdefault("queue_runners", []).append("arrays")
    if shuffle:  # as in TF1: from a random row on, through a buffer
        first_row = tf.data.Dataset.range(size).shuffle(size).take(1)
        rows = first_row.flat_map(lambda first: tf.data.Dataset.range(first, tf.int64.max))
    else:
        rows = tf.data.Dataset.range(tf.int64.max)
    if num_epochs is not None:  # each of TF1's threads read every epoch
        rows = rows.take(size * num_epochs * num_threads)
    if shuffle:
        rows = rows.shuffle(capacity)

    @tf.autograph.experimental.do_not_convert
    def gather(batch: tf.Tensor) -> Any:
        return _map_leaves(lambda tensor: tf.gather(tensor, batch % size), tensors)

    return rows.batch(batch_size, drop_remainder=num_epochs is None).map(gather).prefetch(2)


def _require_shuffle_choice(shuffle: Any) -> None:
    if not isinstance(shuffle, bool):
        raise ValueError(f"shuffle must be given, as True or False, not {shuffle!r}.")


def numpy_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: Any = None,
    queue_capacity: int = 1000,
    num_threads: int = 1,
) -> Callable[[], tf.data.Dataset]:
    """A function that gives a dataset of batches. `x` and `y` are arrays, or dicts of arrays."""
    _require_shuffle_choice(shuffle)

    def input_fn() -> tf.data.Dataset:
        if not isinstance(x, dict | np.ndarray):
            raise TypeError(f"x must be a dict or array; got {type(x).__name__}")
        if any(isinstance(part, dict) and not part for part in (x, y)):
            raise ValueError("x and y cannot be empty dicts.")
        if isinstance(x, dict) and isinstance(y, dict) and (both := x.keys() & y.keys()):
            raise ValueError(f"These keys are in both x and y: {sorted(both)}")
        features, labels = (
            {key: part[key] for key in sorted(part)} if isinstance(part, dict) else part for part in (x, y)
        )
        columns = features if y is None else (features, labels)
        return _batches_of_rows(columns, batch_size, num_epochs, shuffle, queue_capacity, num_threads)

    return input_fn


def pandas_input_fn(
    x: Any,
    y: Any = None,
    batch_size: int = 128,
    num_epochs: int | None = 1,
    shuffle: Any = None,
    queue_capacity: int | None = 1000,
    num_threads: int = 1,
    target_column: str = "target",
) -> Callable[[], tf.data.Dataset]:
    """A function that gives a dataset of batches, with a data frame as a dict of its columns."""
    _require_shuffle_choice(shuffle)
    if not isinstance(target_column, str):
        raise TypeError("target_column must be a string.")
    if y is not None and target_column in x:
        raise ValueError(f"x already has a column named {target_column}; choose another target_column.")
    if y is not None and not np.array_equal(x.index, y.index):
        raise ValueError("The indexes of x and y are mismatched.")

    def copied(data: Any) -> Any:
        return {name: np.array(data[name]) for name in data.columns} if data.ndim == 2 else np.array(data)

    columns = copied(x) if y is None else (copied(x), copied(y))
    capacity = 4 * len(x) if queue_capacity is None else queue_capacity
    return lambda: _batches_of_rows(columns, batch_size, num_epochs, shuffle, capacity, num_threads)
