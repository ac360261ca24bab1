"""Batching in the ways that take more than one method of a dataset."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf

from .collections_ import add_to_collection
from .examples import _as_written, joined, shared_dataset
from .iterators import Iterator
from .traces import _open_traces, _trace_notes


def _map_whole(dataset: tf.data.Dataset, function: Any) -> tf.data.Dataset:
    """Unlike `Dataset.map`, passes a tuple as one argument."""
    is_tuple = isinstance(dataset.element_spec, tuple)
    return dataset.map(_as_written(lambda *parts: function(parts if is_tuple else parts[0])))


def with_shapes(examples: tf.data.Dataset, shapes: Any) -> tf.data.Dataset:
    """Declares the shape of each tensor of an example; a dict's go in the order of its keys."""
    if shapes is None:
        return examples
    if isinstance(shapes, tf.TensorShape) or not any(isinstance(s, Iterable) for s in shapes):
        shapes = [shapes]

    def declare(example: Any) -> Any:
        pairs = zip(tf.nest.flatten(example), shapes, strict=True)
        parts = [x if isinstance(x, tf.SparseTensor) else tf.ensure_shape(x, shape) for x, shape in pairs]
        return tf.nest.pack_sequence_as(example, parts)

    return _map_whole(examples, declare)


def kept(pairs: tf.data.Dataset, enqueue_many: Any = False) -> tf.data.Dataset:
    """The examples of those (example, keep) pairs that say so. With `enqueue_many`, their single rows."""
    if enqueue_many and pairs.element_spec[1].shape.rank:
        return kept(pairs.unbatch())
    examples = pairs.filter(lambda example, keep: keep).map(lambda example, keep: example)
    return examples.unbatch() if enqueue_many else examples


def batched(
    examples: tf.data.Dataset, batch_size: Any, drop_remainder: Any = True, dynamic_pad: Any = False
) -> tf.data.Dataset:
    """`Dataset.batch`, or with `dynamic_pad` a `padded_batch` that also takes sparse tensors."""
    batch_size = tf.cast(batch_size, tf.int64) if tf.is_tensor(batch_size) else batch_size
    if not dynamic_pad:
        return examples.batch(batch_size, bool(drop_remainder))
    specs = examples.element_spec

    def pack(spec: Any, part: Any) -> Any:
        return tf.io.serialize_sparse(part) if isinstance(spec, tf.SparseTensorSpec) else part

    def unpack(spec: Any, part: Any) -> Any:
        if not isinstance(spec, tf.SparseTensorSpec):
            return part
        rank = None if spec.shape.rank is None else spec.shape.rank + 1
        return tf.io.deserialize_many_sparse(part, spec.dtype, rank)

    dense = _map_whole(examples, lambda example: tf.nest.map_structure(pack, specs, example))
    batches = dense.padded_batch(batch_size, drop_remainder=bool(drop_remainder))
    return _map_whole(batches, lambda batch: tf.nest.map_structure(unpack, specs, batch))


def next_batch(
    examples: tf.data.Dataset, batch_size: Any, drop_remainder: Any = True, dynamic_pad: Any = False
) -> Any:
    """The next batch of a `shared_dataset`, for a size that may differ from one step to the next."""
    batch = batched(examples, batch_size, drop_remainder, dynamic_pad).take(1)
    for trace in _open_traces()[-1:]:  # a dataset owns the Python functions that it calls
        _trace_notes(trace).setdefault("datasets", []).append(batch)
    return iter(batch).get_next()


def bucketed(
    triples: tf.data.Dataset,
    batch_size: Any,
    bucket_boundaries: Any = None,
    shapes: Any = None,
    dynamic_pad: Any = False,
    allow_smaller_final_batch: Any = False,
) -> tf.data.Dataset:
    """Batches of like examples, from (key, example, keep) triples.

    With boundaries, the keys are lengths, and come with each batch. Otherwise a key is the number of a
    bucket, and a batch comes with that one number.
    """
    examples = kept(triples.map(lambda key, example, keep: ((tf.cast(key, tf.int32), example), keep)))
    examples = with_shapes(examples, None if shapes is None else [(), *shapes])
    sizes = tf.cast(batch_size, tf.int64)

    def bucket_of(key: tf.Tensor, example: Any) -> tf.Tensor:
        if bucket_boundaries is None:
            return tf.cast(key, tf.int64)
        return tf.math.count_nonzero(key >= tf.constant(list(bucket_boundaries)))

    def size_of(bucket: tf.Tensor) -> Any:
        return sizes[bucket] if sizes.shape.rank else np.int64(batch_size)

    batches = examples.group_by_window(
        _as_written(bucket_of),
        _as_written(
            lambda n, window: batched(window, size_of(n), not allow_smaller_final_batch, dynamic_pad)
        ),
        window_size_func=_as_written(size_of),
    )
    return batches.map(lambda keys, batch: (keys[0], batch)) if bucket_boundaries is None else batches


def unfilled_dataset(
    dtypes: Any, shapes: Any = None, names: Any = None, shuffle_buffer: int = 0, seed: int | None = None
) -> tf.data.Dataset:
    """A `shared_dataset` whose elements come from the datasets that are later given to `fill`."""
    dtypes = list(dtypes) if isinstance(dtypes, list | tuple) else [dtypes]
    if shapes is None:
        shapes = [None] * len(dtypes)
    elif isinstance(shapes, tf.TensorShape) or not any(isinstance(s, Iterable) for s in shapes):
        shapes = [shapes]
    specs = tuple(tf.TensorSpec(shape, dtype) for shape, dtype in zip(shapes, dtypes, strict=True))
    element_spec: Any = specs if len(specs) > 1 else specs[0]
    if names:
        element_spec = dict(zip([names] if isinstance(names, str) else names, specs, strict=True))
    iterator = Iterator(element_spec=element_spec)
    sources: list[tf.data.Dataset] = []

    def conform(example: Any) -> Any:
        return tf.nest.map_structure(lambda spec, x: tf.cast(x, spec.dtype), element_spec, example)

    def restart() -> None:
        examples = _map_whole(joined(sources), conform)
        iterator.restart_with(examples.shuffle(shuffle_buffer, seed) if shuffle_buffer else examples)

    dataset = shared_dataset(iterator)
    dataset.filling = sources, restart
    return dataset


def fill(unfilled: tf.data.Dataset, datasets: Iterable[tf.data.Dataset]) -> None:
    """Adds to the sources of an `unfilled_dataset`."""
    sources, restart = unfilled.filling
    if not sources:
        add_to_collection("iterator_restarts", restart)
    sources += datasets
    restart()
