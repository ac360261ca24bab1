"""Steps that XLA compiles."""

from __future__ import annotations

import functools
import itertools
import re
from collections.abc import Callable
from typing import Any

import absl.logging
import numpy as np
import tensorflow as tf

from .traces import _open_traces, _trace_notes
from .watched_steps import _flat_call, _has_seeded_draws

_MOST_COMPILED_SHAPES = 8  # XLA compiles anew for each, which takes as long as hundreds of steps


def xla_with_fallback(function: Any) -> Any:
    """Runs a step with `jit_compile=True` uncompiled, and warns, if XLA turns out not to take it."""
    if not function._jit_compile:
        return function

    @functools.wraps(function.python_function)
    def step(*args: Any, **kwargs: Any) -> Any:
        compile_trace = functools.cache(functools.partial(_CompiledCall, step.__name__))
        _trace_notes(_open_traces()[0])["compile"] = compile_trace
        return function.python_function(*args, **kwargs)

    return tf.function(step, function.input_signature, autograph=False, jit_compile=True)


def get_next(iterator: Any) -> Any:
    """`iterator.get_next()`. XLA cannot read input, so a compiled step gets the batch before it starts."""
    traces = _open_traces()
    is_made_in_step = any(map(tf.is_symbolic_tensor, tf.nest.flatten(iterator, expand_composites=True)))
    if len(traces) != 1 or "compile" not in _trace_notes(traces[0]) or is_made_in_step:
        return iterator.get_next()
    return traces[0].capture_call_time_value(iterator.get_next, iterator.element_spec)


def _numerics_message(tensor: tf.Tensor) -> str | None:
    """What `tf.debugging.check_numerics` would say, if the tensor is its result."""
    while tensor.op.type == "Identity":
        tensor = tensor.op.inputs[0]
    return tensor.op.get_attr("message").decode() if tensor.op.type == "CheckNumerics" else None


class _CompiledCall:
    """Calls a trace on a flat list of tensors. Outputs that are not among the `wanted` come back as zeros."""

    def __init__(self, name: str, concrete: Any, wanted: tuple[int, ...] | None = None) -> None:
        self._name, self._graph = name, concrete.graph
        self._function = type(concrete).from_func_graph(self._graph, concrete.function_type, attrs={})
        self._wanted = range(len(self._graph.outputs)) if wanted is None else wanted
        captured = {id(place) for place in self._graph.internal_captures}
        places = [place for place in self._graph.inputs if id(place) not in captured]
        self._is_used = [bool(place.consumers()) for place in places]  # batches often carry unused strings
        self._inputs = list(itertools.compress(places, self._is_used))
        self._zeros = [tf.zeros([], output.dtype) for output in self._graph.outputs]
        self._checks = {i: text for i in self._wanted if (text := _numerics_message(self._graph.outputs[i]))}
        self._calls: dict[bool, Callable[[Any], Any]] = {}
        self._shapes: set[tuple[tf.TensorShape, ...]] = set()
        self._compiles = True
        if _has_seeded_draws(self._graph):
            self._stop_compiling("it would ignore the random seed")

    def __call__(self, tensors: list[tf.Tensor]) -> list[tf.Tensor]:
        batches = [read() for read in self._graph.deferred_external_captures]
        tensors = [*tensors, *tf.nest.flatten(batches, expand_composites=True)]
        tensors = list(itertools.compress(tensors, self._is_used))
        outputs = self._zeros.copy()
        for index, result in zip(self._wanted, self._run(tensors) or (), strict=True):
            outputs[index] = result
        for index, message in self._checks.items():  # XLA drops these checks
            if not np.isfinite(outputs[index].numpy()).all():
                tf.debugging.check_numerics(outputs[index], message)
        return outputs

    def _run(self, tensors: list[tf.Tensor]) -> Any:
        shapes = tuple(tensor.shape for tensor in tensors)
        if self._compiles and shapes not in self._shapes and len(self._shapes) == _MOST_COMPILED_SHAPES:
            self._stop_compiling("its inputs keep changing shape")
        if self._compiles or shapes in self._shapes:
            try:
                results = self._call(jit_compile=True)(tensors)
                self._shapes.add(shapes)
                return results
            except tf.errors.ResourceExhaustedError:
                raise
            except tf.errors.OpError as error:  # from the compiler, so nothing has run yet
                self._shapes.clear()
                lacking = re.search(r"No registered '\w+' OpKernel", error.message)
                self._stop_compiling(lacking[0] if lacking else error.message.strip().partition("\n")[0])
        return self._call(jit_compile=False)(tensors)

    def _call(self, jit_compile: bool) -> Callable[[Any], Any]:
        def call(*tensors: tf.Tensor) -> list[tf.Tensor]:
            given = {id(place): tensor for place, tensor in zip(self._inputs, tensors, strict=True)}
            given.update({id(place): outer for outer, place in self._graph.captures})
            inputs = [
                tf.convert_to_tensor(given[id(place)]) if id(place) in given else tf.zeros([], place.dtype)
                for place in self._graph.inputs
            ]
            outputs = self._function.inference_fn.call_flat(*inputs)
            return [outputs[index] for index in self._wanted]

        if jit_compile not in self._calls:
            specs = [tf.TensorSpec(place.shape, place.dtype) for place in self._inputs]
            self._calls[jit_compile] = _flat_call(call, specs, jit_compile)
        return self._calls[jit_compile]

    def _stop_compiling(self, reason: str) -> None:
        self._compiles = False
        absl.logging.warning("%s runs without XLA: %s", self._name, reason)
