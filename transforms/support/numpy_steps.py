"""Steps that take and return NumPy values."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

from .store import current_store
from .switches import _in_use
from .traces import _WRITES, _open_traces, _trace_notes
from .tracing import _map_leaves, _new_trace, _none_if_absent


class SparseTensorValue(NamedTuple):
    indices: Any
    values: Any
    dense_shape: Any


class IndexedSlicesValue(NamedTuple):
    values: Any
    indices: Any
    dense_shape: Any


def _leaf_to_numpy(value: Any) -> Any:
    if isinstance(value, tf.Tensor | tf.Variable):
        return value.numpy()
    if isinstance(value, tf.SparseTensor):
        return to_numpy(SparseTensorValue(value.indices, value.values, value.dense_shape))
    if isinstance(value, tf.IndexedSlices):
        return to_numpy(IndexedSlicesValue(value.values, value.indices, value.dense_shape))
    return value.numpy() if hasattr(value, "__tf_tensor__") and hasattr(value, "numpy") else value


def to_numpy(value: Any) -> Any:
    """The same nest of lists, tuples and dicts, with NumPy values for its tensors and variables."""
    return _map_leaves(_leaf_to_numpy, value)


def _array_feeder(spec: tf.TensorSpec, name: str) -> Callable[[Any], Any]:
    dtype = spec.dtype.as_numpy_dtype
    fitting: set[tuple[int, ...]] = set()

    def feed(value: Any) -> Any:
        if isinstance(value, int) and spec.dtype.is_integer and not spec.dtype.min <= value <= spec.dtype.max:
            raise TypeError(f"{value} does not fit {name}, which is {spec.dtype.name}.")
        array = np.asarray(value, dtype=dtype)
        if array.shape not in fitting:
            if not spec.shape.is_compatible_with(array.shape):
                raise ValueError(
                    f"Cannot feed a value of shape {array.shape} for {name}, of shape {spec.shape}."
                )
            fitting.add(array.shape)
        return tf.constant(array, spec.dtype)

    return feed


def _sparse_feeder(spec: tf.SparseTensorSpec, name: str) -> Callable[[Any], Any]:
    rank = spec.shape.rank
    parts = [([None, rank], tf.int64), ([None], spec.dtype), ([rank], tf.int64)]
    feed_parts = _feeder([tf.TensorSpec(*part) for part in parts], name)
    return lambda value: value if isinstance(value, tf.SparseTensor) else tf.SparseTensor(*feed_parts(value))


def _for_unused_input(spec: Any, name: str, tensor: Any) -> Any:
    """As in TF1, an input needs no value if nothing is computed from it."""
    if tensor is None or any(map(_has_consequences, tf.nest.flatten(tensor, expand_composites=True))):
        raise ValueError(f"This step needs a value for {name}.")
    shape = [1 if size is None else size for size in spec.shape] if spec.shape.rank is not None else [1]
    zeros = tf.zeros(shape, spec.dtype)
    return zeros if isinstance(spec, tf.TensorSpec) else tf.sparse.from_dense(zeros)


def _feeder(spec: Any, name: str, tensor: Any = None) -> Callable[[Any], Any]:
    """A function that converts a value to what `spec` describes. `tensor` is the input in the trace."""
    if isinstance(spec, tf.TensorSpec | tf.SparseTensorSpec):
        convert = _array_feeder(spec, name) if isinstance(spec, tf.TensorSpec) else _sparse_feeder(spec, name)
        stand_in = functools.cache(lambda: _for_unused_input(spec, name, tensor))
        return lambda value: stand_in() if value is None else convert(value)
    if not isinstance(spec, dict | list | tuple):
        return lambda value: value
    keys = list(spec) if isinstance(spec, dict) else range(len(spec))
    feeders = [_feeder(spec[key], f"{name}[{key!r}]", tensor and tensor[key]) for key in keys]

    def feed(value: Any) -> Any:
        if value is None:
            value = dict.fromkeys(keys)
        elif isinstance(spec, tuple) and not spec:  # an input that this model was built without
            return ()
        elif not spec and np.size(value):
            raise ValueError(f"{name} cannot be fed: with these settings, the step computes it.")
        if len(value) != len(spec):
            raise ValueError(f"{name} has {len(spec)} parts, but the value for it has {len(value)}.")
        parts = [feeder(value[key]) for feeder, key in zip(feeders, keys, strict=True)]
        if isinstance(spec, dict):
            return type(spec)(zip(keys, parts, strict=True))
        return type(spec)(*parts) if hasattr(spec, "_fields") else type(spec)(parts)

    return feed


def _leaves_of(value: Any) -> list[Any]:
    if isinstance(value, dict | list | tuple):
        parts = value.values() if isinstance(value, dict) else value
        return [leaf for part in parts for leaf in _leaves_of(part)]
    return [value]


def _returning_none_for_effects(function: Any, texts: dict[int, str], inputs: list[Any]) -> Any:
    """The same tf.function, but one that may return operations such as tf.no_op(). They become None.

    `texts` receives the strs in the result, by position, since tf.function turns them into tensors.
    `inputs` receives the arguments of the trace.
    """

    @tf.autograph.experimental.do_not_convert
    def finished(result: Any) -> Any:
        for trace in _open_traces()[:1]:
            if give_out := _trace_notes(trace).get("give out metrics"):
                result = give_out(trace, result)
            if finish := _trace_notes(trace).get("finish"):
                finish(trace, result)
            _write_after_reading_input(trace)
        texts.update({i: leaf for i, leaf in enumerate(_leaves_of(result)) if isinstance(leaf, str)})
        return _map_leaves(lambda value: None if isinstance(value, tf.Operation) else value, result)

    @functools.wraps(function.python_function)
    def step(*args: Any, **kwargs: Any) -> Any:
        inputs[:] = args
        return finished(function.python_function(*map(_none_if_absent, args), **kwargs))

    return tf.function(
        step,
        input_signature=function.input_signature,
        autograph=getattr(function, "_autograph", False),
        jit_compile=getattr(function, "_jit_compile", None),
    )


def _write_after_reading_input(trace: Any) -> None:
    """A step that finds its input at an end changes nothing. tf.function orders only ops on one resource."""
    reads = []
    for op in trace.get_operations():
        if op.type == "IteratorGetNext":
            reads.append(op)
        elif op.type.startswith(_WRITES):
            for read in reads:
                op._add_control_input(read)


def _has_consequences(tensor: tf.Tensor, through_branches: bool = True) -> bool:
    """Whether a result of its trace, or a variable's new value, is computed from the tensor."""
    results = {output.op for output in tensor.graph.outputs}
    seen, waiting = set(), [tensor.op]
    while waiting:
        op = waiting.pop()
        changes_state = op.type.startswith(_WRITES)
        if op in results or changes_state or (through_branches and op.type in ("If", "While", "Case")):
            return True
        # Perhaps only some outputs of a branch or loop depend on it.
        if op not in seen and (through_branches or not any(a.type == "func" for a in op.op_def.attr)):
            seen.add(op)
            waiting += [user for output in op.outputs for user in output.consumers()]
    return False


def _flat_caller(concrete: Any) -> Callable[[list[Any]], Any]:
    if compiled := _trace_notes(concrete.graph).get("compile"):
        return compiled(concrete)
    call, captured = concrete.inference_fn.call_flat, concrete.captured_inputs
    return lambda tensors: call(*tensors, *captured)


def _runner(concrete: Any, signature: Any) -> Callable[[list[Any]], list[Any]]:
    """A function from converted arguments to the NumPy leaves of the result."""
    specs, outputs = _leaves_of(signature), _leaves_of(concrete.structured_outputs)
    if not all(leaf is None or isinstance(leaf, tf.TensorSpec | tf.Tensor) for leaf in specs + outputs):
        return lambda inputs: [_leaf_to_numpy(leaf) for leaf in _leaves_of(concrete(*inputs))]

    # With plain tensors on both sides, the checks of a normal call would only repeat the feeders' work,
    # and for a small model they take longer than the step.
    call = _flat_caller(concrete)
    position = {id(tensor): index for index, tensor in enumerate(concrete.graph.outputs)}
    positions = [None if leaf is None else position[id(leaf)] for leaf in outputs]

    def run(inputs: list[Any]) -> list[Any]:
        results = call(tf.nest.flatten(inputs))
        return [None if index is None else results[index].numpy() for index in positions]

    return run


class NumpyStep:
    """A traced tf.function that takes arrays and lists of any numeric type, and returns NumPy values."""

    def __init__(self, function: Any) -> None:
        if getattr(function, "input_signature", None) is None:
            raise TypeError("numpy_step needs a tf.function with an input_signature, which may be empty.")
        functools.update_wrapper(self, function.python_function, updated=())
        self._texts: dict[int, str] = {}
        if _in_use("collections"):
            self._store = current_store()  # a trace holds its variables only weakly
        self._signature = inspect.signature(function.python_function)
        names = list(self._signature.parameters)
        traced: list[Any] = []
        self.function = _returning_none_for_effects(function, self._texts, traced)
        self._unbuilt: Exception | None = None
        try:
            with _new_trace():
                concrete = self.function.get_concrete_function()
        except UnboundLocalError as error:  # with these settings, the model lacks what this step returns
            self._unbuilt = error
            return
        self._feeders = [
            _feeder(spec, names[i] if i < len(names) else f"argument {i}", tensor)
            for i, (spec, tensor) in enumerate(zip(function.input_signature, traced, strict=False))
        ]
        self.outputs = concrete.structured_outputs
        if _in_use("_step_traces"):
            self._store.collections.setdefault("steps", []).append(self)
        self._missing: str | None = None
        if stand_ins := _trace_notes(concrete.graph).get("unfed"):
            self._missing = next((x.op.name for x in stand_ins if _has_consequences(x, False)), None)
        self._run = _runner(concrete, function.input_signature)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._unbuilt:
            raise self._unbuilt
        if self._missing:
            raise ValueError(f"This step needs a value for {self._missing!r}, which is not among its inputs.")
        if not args and kwargs.keys() == self._signature.parameters.keys():  # much faster than `bind`
            args = tuple(kwargs[name] for name in self._signature.parameters)
        elif kwargs or len(args) != len(self._feeders):
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            args = bound.args
        with tf.device("CPU:0"):  # with no device named, each array would pass through an op of its own
            inputs = [feed(value) for feed, value in zip(self._feeders, args, strict=False)]
        values = self._run(inputs)
        for position, text in self._texts.items():
            values[position] = text
        remaining = iter(values)
        return _map_leaves(lambda _: next(remaining), self.outputs)


def numpy_step(function: Any) -> NumpyStep:
    """Traces a tf.function now, so that its variables exist, and makes it take and return NumPy values."""
    return NumpyStep(function)
