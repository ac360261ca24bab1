"""Datasets of single examples: where they come from, and how several consumers share them."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator, Iterable
from typing import Any

import tensorflow as tf

from .collections_ import add_to_collection, get_collection
from .iterators import Iterator
from .on_demand import on_demand
from .store import current_store
from .traces import _open_traces, _trace_notes
from .tracing import once, shared


def epochs_of(
    rows: Any, num_epochs: int | None = None, shuffle: Any = True, seed: int | None = None
) -> tf.data.Dataset:
    """The rows of a tensor or list, in a new order for each epoch. None epochs never end."""
    return epochs_of_slices([rows], num_epochs, shuffle, seed).map(lambda row: row)


def epochs_of_slices(
    tensors: Iterable[Any], num_epochs: int | None = None, shuffle: Any = True, seed: int | None = None
) -> tf.data.Dataset:
    """Tuples of one row from each tensor. Unlike `from_tensor_slices`, it shuffles only the row numbers."""
    columns = [x if isinstance(x, tf.Variable) else tf.convert_to_tensor(x) for x in tensors]
    size = int(tf.shape(columns[0])[0])
    if not size:
        raise ValueError("The input is empty: there is no file name or row to read.")
    if num_epochs is not None and num_epochs <= 0:
        raise ValueError(f"num_epochs must be positive or None, not {num_epochs}.")
    # contrib.learn predicts more than one batch only from input that TF1 queued.
    current_store().collections.setdefault("queue_runners", []).append("rows")
    numbers = tf.data.Dataset.range(size)
    if shuffle:
        numbers = numbers.shuffle(size, seed)
    return numbers.repeat(num_epochs).map(_as_written(lambda n: tuple(tf.gather(x, n) for x in columns)))


def limit_epochs(tensor: Any, num_epochs: int | None = None, name: str | None = None) -> Any:
    """Gives `tensor` that many times, and then raises `tf.errors.OutOfRangeError`."""
    if num_epochs is None:
        return tensor
    if num_epochs <= 0:
        raise ValueError(f"num_epochs must be positive or None, not {num_epochs}.")
    once(lambda: Iterator(tf.data.Dataset.range(num_epochs))).get_next()
    return tf.identity(tensor)


def as_example(tensors: Any) -> Any:
    """A dataset's element for a list or dict of tensors. A list of one stands for that tensor."""
    if isinstance(tensors, dict):
        return {key: _as_component(value) for key, value in tensors.items()}
    if not isinstance(tensors, list | tuple):
        return tensors
    parts = tuple(map(_as_component, tensors))
    return parts[0] if len(parts) == 1 else parts


def _as_component(value: Any) -> Any:
    return value if isinstance(value, tf.SparseTensor | tf.RaggedTensor) else tf.convert_to_tensor(value)


def _as_element(value: Any) -> Any:
    if value is None:
        return None
    if isinstance(value, dict):
        return {key: _as_element(part) for key, part in value.items()}
    return tuple(map(_as_element, value)) if isinstance(value, tuple) else _as_component(value)


def _as_written(function: Callable[..., Any]) -> Callable[..., Any]:
    return tf.autograph.experimental.do_not_convert(function)


def _results_of(function: Callable[[], Any]) -> tf.data.Dataset:
    """What the function gives on each call, until an iterator or queue in it runs out."""
    specs = []

    def call(number: tf.Tensor) -> list[tf.Tensor]:
        element = _as_element(function())
        specs.append(tf.nest.map_structure(tf.type_spec_from_value, element))
        return [part for part in tf.nest.flatten(element, expand_composites=True) if part is not None]

    traced = tf.function(call, autograph=False).get_concrete_function(tf.TensorSpec([], tf.int64))
    flat = tuple(map(tf.TensorSpec.from_tensor, traced.outputs))
    # Dataset.map would turn the end of the input into an error.
    variant = tf.raw_ops.MapDataset(
        input_dataset=tf.data.experimental.to_variant(tf.data.Dataset.range(tf.int64.max)),
        other_arguments=traced.captured_inputs,
        f=traced,
        output_types=[spec.dtype for spec in flat],
        output_shapes=[spec.shape for spec in flat],
        preserve_cardinality=False,
    )
    results = tf.data.experimental.from_variant(variant, flat)
    results.owns = function, traced
    pack = _as_written(lambda *parts: tf.nest.pack_sequence_as(specs[0], parts, expand_composites=True))
    return on_demand(results.map(pack))  # reading ahead would take elements from other consumers


def shared_dataset(source: tf.data.Dataset | Iterator) -> tf.data.Dataset:
    """Each element goes to only one of the iterators and datasets that are made from the result."""
    return _results_of((source if isinstance(source, Iterator) else Iterator(source)).get_next)


def examples_from(read_example: Callable[[], Any], num_threads: int = 1) -> tf.data.Dataset:
    """A dataset of what the function computes, call after call, until an iterator in it runs out.

    Unlike `Dataset.from_generator`, the function is traced, and runs without Python. Several threads give
    their results in the order in which they finish.
    """
    noted = _NotedSummaries(read_example)
    examples = _results_of(noted.example)
    noted.collect(lambda: _results_of(noted.summary))
    return _interleaved([examples] * num_threads) if num_threads > 1 else examples


def map_with_summaries(
    dataset: tf.data.Dataset, function: Callable[..., Any], num_parallel_calls: int | None = None
) -> tf.data.Dataset:
    """`dataset.map(function)`. The function's summaries are computed, for one example, when asked for."""
    noted = _NotedSummaries(function)
    examples = dataset.map(_as_written(noted.example), num_parallel_calls)
    noted.collect(lambda: on_demand(dataset.repeat().map(_as_written(noted.summary))))
    return examples


class _NotedSummaries:
    """Stands in the collection "summaries" for those that a function of one example makes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.name = current_store().name_scope + "example_summaries"
        self._function = shared(function)
        self._summaries: list[tf.Tensor] = []

    def example(self, *parts: Any) -> Any:
        with _collecting_apart() as trace:
            result = self._function(*parts)
            self._summaries = [
                s for s in get_collection("summaries") if tf.is_symbolic_tensor(s) and s.graph is trace
            ]
        return result

    def summary(self, *parts: Any) -> tf.Tensor:
        self.example(*parts)
        return tf.raw_ops.MergeSummary(inputs=self._summaries)

    def collect(self, make_dataset: Callable[[], tf.data.Dataset]) -> None:
        if self._summaries:
            self._iterator = Iterator(make_dataset())
            add_to_collection("summaries", self)

    def __tf_tensor__(self, dtype: Any = None, name: str | None = None) -> tf.Tensor:
        return self._iterator.get_next()


@contextlib.contextmanager
def _collecting_apart() -> Generator[Any, None, None]:
    """What the present trace collects does not go to a step that is being traced around it."""
    trace, *outer = _open_traces()
    notes = _trace_notes(outer[0]) if outer else {}
    notes["set aside"] = True
    try:
        yield trace
    finally:
        notes["set aside"] = False


def joined(datasets: Iterable[tf.data.Dataset]) -> tf.data.Dataset:
    """The elements of all the datasets, each read by a thread of its own, in the order they are ready."""
    distinct = list({id(dataset): dataset for dataset in datasets}.values())
    if not distinct:
        raise ValueError("There must be at least one dataset to join.")
    return distinct[0] if len(distinct) == 1 else _interleaved(distinct)


def _interleaved(datasets: list[tf.data.Dataset]) -> tf.data.Dataset:
    specs = (dataset.element_spec for dataset in datasets)
    spec = tf.nest.map_structure(lambda first, *rest: first.most_specific_common_supertype(rest), *specs)
    variants = tf.data.Dataset.from_tensor_slices(tf.stack([*map(tf.data.experimental.to_variant, datasets)]))
    result = variants.interleave(
        _as_written(lambda variant: tf.data.experimental.from_variant(variant, spec)),
        cycle_length=len(datasets),
        num_parallel_calls=len(datasets),
        deterministic=False,
    )
    result.owns = datasets
    return result
