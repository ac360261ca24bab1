"""Model code that is traced more than once, but creates its state only once."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import tensorflow as tf

from .replay import _following_record, _is_replaying, _Record, outside_record, recorded
from .scopes import _counting_on, _under_variable_scope
from .store import _surroundings, current_store
from .traces import _open_traces, _trace_notes

_Returned = TypeVar("_Returned")


def shared(function: Callable[..., _Returned]) -> Callable[..., _Returned]:
    """Lets several steps call `function` and get the same variables and layers.

    It always runs under the scopes in which it was defined. Its first call creates the state; later calls
    find that state again, by the order in which they ask for it, and compute new tensors.
    """
    store = current_store()
    scope, prefix, defaults = store.variable_scope, store.name_scope, _surroundings.arg_scope
    as_defined = dataclasses.replace(scope)
    name = getattr(function, "__name__", repr(function))
    record = recorded(f"the shared function {name}", lambda: _Record(name))

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> _Returned:
        inner = dataclasses.replace(as_defined)
        outer_defaults, _surroundings.arg_scope = _surroundings.arg_scope, defaults
        try:
            with (
                store,
                _counting_on(store, scope, record.complete),
                _under_variable_scope(store, inner, prefix),
                _following_record(record),
            ):
                result = function(*args, **kwargs)
        finally:
            _surroundings.arg_scope = outer_defaults
        if not record.complete:
            record.complete = True
            # reuse_variables() and the like also hold for the code after the function.
            scope.adopt_changes(as_defined, inner)
        return result

    return call


def once(function: Callable[..., _Returned], /, *args: Any, **kwargs: Any) -> _Returned:
    """Calls `function` eagerly. Later calls of the enclosing shared function get the same result."""

    def call() -> _Returned:
        with tf.init_scope(), outside_record():
            return function(*args, **kwargs)

    return recorded("a value computed once", call)


def as_first_traced(value: Any, copied: bool = False) -> Any:
    """What `value` was at this point in the first call of the enclosing shared function.

    `copied` is for what changes in place, or is used up.
    """
    if copied:
        is_iterator = isinstance(value, Iterator)
        first = recorded("a copy", lambda: itertools.tee(value, 1)[0] if is_iterator else copy.copy(value))
        return copy.copy(first)
    return recorded("a value that the model changes", lambda: value)


def is_first_trace() -> bool:
    """False in the later calls of the enclosing shared function."""
    return not _is_replaying()


def only_if(is_wanted: bool, update: Callable[[], Any]) -> Any:
    """Runs an update that creates state, such as `minimize`, in only some calls of a shared function."""
    record = recorded("an update that some steps run", lambda: _Record("an update"))
    if not is_wanted:
        return tf.no_op()
    with _following_record(record):
        result = update()
    record.complete = True
    return result


@contextlib.contextmanager
def _new_trace() -> Iterator[None]:
    """Makes the next trace a separate one, even if another is in progress."""
    # Not tf.init_scope: it would keep the new trace's gradient tapes from recording.
    notes = _trace_notes(traces[0]) if (traces := _open_traces()) else {}
    notes["set aside"] = True
    store = current_store()
    outer, store.trace_prefix = store.trace_prefix, store.name_scope
    try:
        with outside_record():  # a Keras optimizer may create its slots, and the trace still runs only once
            yield
    finally:
        store.trace_prefix = outer
        notes["set aside"] = False


def _map_leaves(convert: Callable[[Any], Any], value: Any) -> Any:
    """tf.nest.map_structure, but for dicts with any keys, and it keeps what holds nothing to convert."""
    if not isinstance(value, dict | list | tuple):
        return convert(value)
    old = list(value.values() if isinstance(value, dict) else value)
    new = [_map_leaves(convert, part) for part in old]
    if all(a is b for a, b in zip(old, new, strict=True)):
        return value
    if isinstance(value, dict):
        result = value.copy()
        result.update(zip(value, new, strict=True))
        return result
    return type(value)(*new) if hasattr(value, "_fields") else type(value)(new)


def _spec_of(value: Any) -> Any:
    if isinstance(value, tf.Tensor | tf.SparseTensor | tf.RaggedTensor | tf.IndexedSlices):
        return tf.type_spec_from_value(value)
    return value


def _none_if_absent(value: Any) -> Any:
    """A signature cannot hold None, so () stands for an input that the model was built without."""
    return None if isinstance(value, tuple) and not value else value


def build(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Creates the variables of `function` by tracing it on the TensorSpecs among its arguments.

    Unlike building a Keras model by calling it, this computes nothing. It returns the function's result,
    with a spec in the place of each tensor.
    """
    specs: list[tf.TypeSpec] = []
    results = []

    def collect(value: Any) -> Any:
        if isinstance(value, tf.TypeSpec) and not any(value is spec for spec in specs):
            specs.append(value)
        return value

    def trace(*tensors: Any) -> None:
        by_spec = {id(spec): tensor for spec, tensor in zip(specs, tensors, strict=True)}
        inputs, named = _map_leaves(lambda value: by_spec.get(id(value), value), (args, kwargs))
        results.append(_map_leaves(_spec_of, function(*map(_none_if_absent, inputs), **named)))

    _map_leaves(collect, (args, kwargs))
    with _new_trace():
        tf.function(trace, autograph=False).get_concrete_function(*specs)
    return results[0]


def unfed(spec: Any) -> Any:
    """A stand-in for an input that this step does not have, and on which none of its results depends.

    It has the static shape and type of `spec`. Ops that nothing needs are dropped, but a tf.function still
    runs assertions and loops, so it has a value: zeros, sized like the step's other inputs.
    """
    spec = _none_if_absent(spec)
    if isinstance(spec, tf.SparseTensorSpec):
        rank = spec.shape.rank
        indices, values = tf.TensorSpec([None, rank], tf.int64), tf.TensorSpec([None], spec.dtype)
        shape = spec.shape.as_list() if spec.shape.is_fully_defined() else tf.TensorSpec([rank], tf.int64)
        return tf.SparseTensor(*unfed((indices, values, shape)))
    if not isinstance(spec, tf.TensorSpec):
        return _map_leaves(unfed, spec) if isinstance(spec, dict | list | tuple) else spec
    traces = _open_traces()
    inputs = [op.outputs[0] for t in traces[-1:] for op in t.get_operations() if op.type == "Placeholder"]

    def size_of(axis: int) -> Any:
        alike = [x for x in inputs if (x.shape.rank or 0) > axis and x.shape[axis] is None]
        return tf.shape(alike[0])[axis] if alike else 1

    sizes = [] if spec.shape.rank is None else spec.shape.as_list()
    zeros = tf.zeros([size_of(axis) if size is None else size for axis, size in enumerate(sizes)], spec.dtype)
    stand_in = tf.raw_ops.PlaceholderWithDefault(input=zeros, shape=spec.shape, name=spec.name or "unfed")
    if traces:
        _trace_notes(traces[-1]).setdefault("unfed", []).append(stand_in)
    return stand_in
