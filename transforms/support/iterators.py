"""An input iterator that steps can keep reading while it is restarted."""

from __future__ import annotations

import dataclasses
from typing import Any

import tensorflow as tf

from .store import current_store
from .tracing import once


@dataclasses.dataclass
class _IteratorState:
    handle: tf.Tensor
    iterator: tf.data.Iterator
    element_spec: Any
    source: Any = None
    dataset: Any = None  # owns the generators and tables that the iterator uses


class Iterator:
    """Unlike `iter(dataset)`, can start again, on the same or other data, without retracing any step.

    `source` is a dataset, or a step that returns one from the feeds given to `restart`. It is ready
    at once unless it needs feeds. `get_next` raises `tf.errors.OutOfRangeError` at the end.
    """

    def __init__(self, source: Any = None, *, element_spec: Any = None) -> None:
        self._state: _IteratorState = once(self._create, source, element_spec)

    def _create(self, source: Any, element_spec: Any) -> _IteratorState:
        if source is not None:
            element_spec = (source.outputs if callable(source) else source).element_spec
        handle = tf.raw_ops.AnonymousIteratorV3(**_stored_structure(element_spec))
        self._state = _IteratorState(handle, _iterator_on(handle, element_spec), element_spec, source)
        if source is not None and not (callable(source) and source.function.input_signature):
            self.restart()
            current_store().keep("iterator_restarts", self.restart)
        return self._state

    @classmethod
    def from_structure(
        cls, output_types: Any, output_shapes: Any = None, shared_name: Any = None, output_classes: Any = None
    ) -> Iterator:
        """An iterator with no data yet: see `restart_with`."""
        return cls(element_spec=_element_spec(output_types, output_shapes, output_classes))

    @staticmethod
    def from_string_handle(
        string_handle: Any, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> tf.data.Iterator:
        """Whichever iterator the handle names; see `string_handle`."""
        spec = _element_spec(output_types, output_shapes, output_classes)
        handle = tf.raw_ops.IteratorFromStringHandleV2(string_handle=string_handle, **_stored_structure(spec))
        return _iterator_on(handle, spec)

    @property
    def element_spec(self) -> Any:
        return self._state.element_spec

    @property
    def output_types(self) -> Any:
        return tf.nest.map_structure(lambda spec: spec.dtype, self.element_spec)

    @property
    def output_shapes(self) -> Any:
        return tf.nest.map_structure(lambda spec: spec.shape, self.element_spec)

    def restart(self, /, *feeds: Any, **named_feeds: Any) -> None:
        """Goes back to the start of the source."""
        if self._state.source is None:
            raise ValueError("This iterator has no source of its own; use restart_with(dataset).")
        self.restart_with(self._state.source, *feeds, **named_feeds)

    def restart_with(self, source: Any, /, *feeds: Any, **named_feeds: Any) -> None:
        """Goes to the start of a dataset, or of the one that a step returns for these feeds."""
        dataset = source(*feeds, **named_feeds) if callable(source) else source
        variant = tf.data.experimental.to_variant(dataset)
        if tf.executing_eagerly() and tf.is_symbolic_tensor(variant):
            raise TypeError("This dataset exists only inside a trace. Build it in eager code, or in once().")
        tf.nest.assert_same_structure(self.element_spec, dataset.element_spec, check_types=False)
        tf.raw_ops.MakeIterator(dataset=variant, iterator=self._state.handle)
        self._state.dataset = dataset

    def get_next(self, name: str | None = None) -> Any:
        return self._state.iterator.get_next()


def restart_input() -> None:
    """Sends every `Iterator` back to its start, before those that it reads from."""
    for restart in reversed(current_store().members("iterator_restarts")):
        restart()


def string_handle(iterator: Iterator | tf.data.Iterator) -> tf.Tensor:
    """Names an iterator, so that a step can be told which one to read."""
    current_store().keep("named_iterators", iterator)  # a name alone would not keep it alive
    if isinstance(iterator, Iterator):
        iterator = iterator._state.iterator
    (handle,) = tf.nest.flatten(iterator, expand_composites=True)
    return tf.raw_ops.IteratorToStringHandle(resource_handle=handle)


def _stored_structure(element_spec: Any) -> dict[str, list[Any]]:
    """Sparse and ragged tensors pass through an iterator packed into one variant each."""
    specs = [
        spec if isinstance(spec, tf.TensorSpec) else tf.TensorSpec(None, tf.variant)
        for spec in tf.nest.flatten(element_spec)
        if spec != tf.type_spec_from_value(None)
    ]
    return {"output_types": [spec.dtype for spec in specs], "output_shapes": [spec.shape for spec in specs]}


def _iterator_on(handle: tf.Tensor, element_spec: Any) -> tf.data.Iterator:
    return tf.nest.pack_sequence_as(tf.data.IteratorSpec(element_spec), [handle], expand_composites=True)


def _element_spec(types: Any, shapes: Any, classes: Any) -> Any:
    # Walks `types`, because a shape may itself be a list or a tuple.
    if not isinstance(types, dict | tuple):
        return (tf.SparseTensorSpec if classes is tf.SparseTensor else tf.TensorSpec)(shapes, types)
    keys = list(types) if isinstance(types, dict) else range(len(types))
    parts = [_element_spec(types[key], shapes and shapes[key], classes and classes[key]) for key in keys]
    if isinstance(types, dict):
        return dict(zip(keys, parts, strict=True))
    return type(types)(*parts) if hasattr(types, "_fields") else tuple(parts)
