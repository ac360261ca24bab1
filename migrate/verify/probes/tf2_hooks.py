"""Watches the migrated program: its variables, tf.functions, tapes, optimizers and eager ops."""

from __future__ import annotations

import contextlib
import threading
from typing import TYPE_CHECKING, Any, Callable

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python import pywrap_tfe
from tensorflow.python.checkpoint import checkpoint
from tensorflow.python.eager import context, execute
from tensorflow.python.eager.polymorphic_function import (
    atomic_function,
    concrete_function,
    polymorphic_function,
)
from tensorflow.python.framework import auto_control_deps, func_graph
from tensorflow.python.ops import resource_variable_ops, while_v2

from .draws import KIND_OF_OP, from_unit_draws
from .operations import ITERATOR_OUTPUTS, PRODUCTS, is_write
from .patching import called_from, patch
from .traces import Trace

if TYPE_CHECKING:
    from .follow import Follower


class Hooks:
    def __init__(self, follower: Follower) -> None:
        self._follower, self._host = follower, follower.host
        self._tapes = 0
        self._calling = threading.local()
        self._turn = threading.RLock()

    def install(self) -> None:
        patch(resource_variable_ops.BaseResourceVariable, "__init__", self._create_variable)
        patch(func_graph, "func_graph_from_py_func", self._trace)
        patch(concrete_function.ConcreteFunction, "_call_flat", self._call)
        # A concrete function's `inference_fn` can be called without passing through the function itself.
        concrete_function.ConcreteFunction.inference_fn = property(_marked_inference_function)
        patch(atomic_function.AtomicFunction, "call_flat", self._call_directly)
        patch(auto_control_deps, "op_is_stateful", _has_effect)
        patch(tf.GradientTape, "__enter__", self._enter_tape)
        patch(tf.GradientTape, "__exit__", self._exit_tape)
        patch(tf.GradientTape, "gradient", self._tape_gradient)
        patch(tf, "gradients", self._graph_gradients)
        patch(keras.optimizers.Optimizer, "apply", self._apply)
        patch(pywrap_tfe, "TFE_Py_FastPathExecute", self._fast_op)
        patch(execute, "execute", self._slow_op)
        patch(checkpoint.TrackableSaver, "save", self._save)
        patch(keras.Model, "save_weights", self._save)
        if self._host.job["compiled"] is None:
            patch(polymorphic_function.Function, "__init__", self._without_xla)
        # Several steps in one call hide the state between them.
        patch(keras.Model, "compile", self._one_step_a_call)
        patch(while_v2, "while_loop", self._loop_in_order)

    def _watching(self) -> bool:
        """False for our own ops, and inside tf.data's and tf.py_function's callbacks."""
        busy = self._follower.busy or getattr(self._calling, "active", False)
        return not busy and self._follower.watches_thread()

    def _create_variable(self, real: Any, variable: Any, *args: Any, **kwargs: Any) -> None:
        real(variable, *args, **kwargs)
        own = type(variable) in (resource_variable_ops.ResourceVariable, _UNLIFTED)
        if own and not tf.is_symbolic_tensor(variable.handle):
            with tf.init_scope():
                self._follower.variable_created(variable, type(variable) is not _UNLIFTED)

    def _trace(self, real: Any, name: Any, python_func: Any, *args: Any, **kwargs: Any) -> Any:
        """The parameters have TensorFlow's names, since it also passes them by keyword."""
        outer = _current_trace()
        swap = self._follower.swap_in_call if self._follower.swaps else None

        def traced(*inputs: Any, **named: Any) -> Any:
            graph = tf.compat.v1.get_default_graph()
            graph.tflift_trace = trace = Trace(graph)
            result = python_func(*inputs, **named)
            with self._host.guarded():
                result = trace.finish(result, self._follower.serve_draw, self._follower.tap, swap)
                if self._follower.evaluations.watches_layers and not called_from("/saved_model/", "/lite/"):
                    trace.tap_layers(self._follower.tap)
            if outer and getattr(graph, "is_control_flow_graph", False):
                outer.note_call(trace)
            return result

        return real(name, tf.__internal__.decorator.make_decorator(python_func, traced), *args, **kwargs)

    def _call(self, real: Any, function: Any, tensor_inputs: Any, captured_inputs: Any) -> Any:
        trace = getattr(function.graph, "tflift_trace", None)
        if not tf.executing_eagerly():
            outer = _current_trace()
            if outer and trace:
                outer.note_call(trace)
            return real(function, tensor_inputs, captured_inputs)
        return self._run(trace, tensor_inputs, lambda given: real(function, given, captured_inputs))

    def _call_directly(self, real: Any, function: Any, *inputs: Any) -> Any:
        trace, outer = getattr(function, "tflift_trace", None), _current_trace()
        if not tf.executing_eagerly():
            if outer and trace:
                outer.note_call(trace)
            return real(function, *inputs)
        arguments = inputs[: len(inputs) - len(trace.graph.captures)] if trace else ()
        return self._run(trace, arguments, lambda given: real(function, *given, *inputs[len(arguments) :]))

    def _run(self, trace: Trace | None, inputs: Any, call: Callable[[Any], Any]) -> Any:
        with self._turn if self._follower.watches_thread() else contextlib.nullcontext():
            return self._run_in_turn(trace, inputs, call)

    def _run_in_turn(self, trace: Trace | None, inputs: Any, call: Callable[[Any], Any]) -> Any:
        if trace is None or not self._watching():
            return call(inputs)
        inputs = self._follower.before_call(trace, inputs, under_tape=self._tapes > 0)
        self._calling.active = True
        try:
            result = call(inputs)
        except BaseException:
            self._follower.call_failed()
            raise
        finally:
            self._calling.active = False
        self._follower.after_call(trace, result)
        return result

    def _enter_tape(self, real: Any, tape: Any) -> Any:
        tape.tflift_eager = tf.executing_eagerly() and self._watching()
        if tape.tflift_eager:
            if not self._tapes:
                self._follower.tape_opened()
            self._tapes += 1
        return real(tape)

    def _exit_tape(self, real: Any, tape: Any, *error: Any) -> Any:
        self._tapes -= bool(getattr(tape, "tflift_eager", False))
        return real(tape, *error)

    def _tape_gradient(
        self, real: Any, tape: Any, target: Any, sources: Any, *args: Any, **kwargs: Any
    ) -> Any:
        self._follower.differentiating = True
        try:
            result = real(tape, target, sources, *args, **kwargs)
        finally:
            self._follower.differentiating = False
        self._note_gradients(target, sources, result)
        return result

    def _graph_gradients(self, real: Any, ys: Any, xs: Any, *args: Any, **kwargs: Any) -> Any:
        result = real(ys, xs, *args, **kwargs)
        self._note_gradients(ys, xs, result)
        return result

    def _note_gradients(self, target: Any, sources: Any, result: Any) -> None:
        if not any(isinstance(s, (tf.Variable, keras.Variable)) for s in tf.nest.flatten(sources)):
            return
        losses, trace = tf.nest.flatten(target), _current_trace()
        if trace:
            trace.note_gradients(losses, tf.nest.flatten(result), self._host.source_line())
        elif tf.executing_eagerly() and self._watching():
            self._follower.eager_gradient(sum(float(np.sum(loss, dtype=np.float64)) for loss in losses))

    def _apply(self, real: Any, optimizer: Any, *args: Any, **kwargs: Any) -> Any:
        trace = _current_trace()
        if trace:
            trace.applies = True
        if not tf.executing_eagerly() or not self._watching():
            return real(optimizer, *args, **kwargs)
        self._follower.before_eager_update()
        result = real(optimizer, *args, **kwargs)
        self._follower.after_eager_update()
        return result

    def _fast_op(self, real: Any, *args: Any) -> Any:
        result = real(*args)
        if args[1] in _WATCHED_OPS or is_write(args[1]):
            inputs = args[3:]
            inputs = inputs[: next((i for i, v in enumerate(inputs) if isinstance(v, str)), len(inputs))]
            return self._eager_op(args[1], inputs, result)
        return result

    def _slow_op(self, real: Any, op_name: Any, num_outputs: int, inputs: Any, *args: Any, **kw: Any) -> Any:
        result = real(op_name, num_outputs, inputs, *args, **kw)
        op_type = op_name.decode() if isinstance(op_name, bytes) else op_name
        if op_type in _WATCHED_OPS or is_write(op_type):
            single = len(result) == 1 and op_type not in ITERATOR_OUTPUTS
            changed = self._eager_op(op_type, inputs, result[0] if single else result)
            return [changed] if single else changed
        return result

    def _eager_op(self, op_type: str, inputs: Any, result: Any) -> Any:
        if not self._watching():
            return result
        if op_type in KIND_OF_OP:
            return self._eager_draw(op_type, inputs, result)
        if op_type in ITERATOR_OUTPUTS:
            return self._follower.eager_batch(result)
        if op_type in PRODUCTS:
            self._follower.eager_product(result, under_tape=self._tapes > 0)
        elif getattr(inputs[0], "dtype", None) == tf.resource:
            self._follower.eager_write(getattr(inputs[0], "handle", inputs[0])._id, op_type)
        return result

    def _eager_draw(self, op_type: str, inputs: Any, result: Any) -> Any:
        initial = called_from("/initializers/", "init_ops")
        # A stateless op repeats itself for the same seed, and so does a reused Keras initializer.
        seed = repr(np.asarray(inputs[1]).tolist()) if initial and op_type.startswith("Stateless") else None

        def draw(shape: Any) -> Any:
            shape = [int(length) for length in shape]
            size = int(np.prod(shape, dtype=np.int64))
            values = self._follower.eager_draw(KIND_OF_OP[op_type], size, initial, self._tapes > 0, seed)
            return tf.constant(values.reshape(shape))

        with self._host.guarded(), context.eager_mode():
            return from_unit_draws(op_type, inputs, result.dtype, draw)

    def _save(self, real: Any, *args: Any, **kwargs: Any) -> Any:
        if tf.executing_eagerly() and self._watching():
            self._follower.before_save()
        return real(*args, **kwargs)

    def _without_xla(self, real: Any, function: Any, *args: Any, **kwargs: Any) -> None:
        real(function, *args, **kwargs)
        # Keras compiles a few single ops that have no other kernel, such as grouped convolutions.
        module = getattr(function.python_function, "__module__", None) or ""
        single_op = module.startswith(("tensorflow.", "keras.")) and not module.endswith("trainer")
        if function._jit_compile and not single_op:
            function._jit_compile = False
            self._host.result["xla"] = True

    def _one_step_a_call(self, real: Any, model: Any, *args: Any, **kwargs: Any) -> Any:
        return real(model, *args, **{k: v for k, v in kwargs.items() if k != "steps_per_execution"})

    def _loop_in_order(self, real: Any, *args: Any, **kwargs: Any) -> Any:
        return real(*args, **{**kwargs, "parallel_iterations": 1} if len(args) < 5 else kwargs)


_UNLIFTED = polymorphic_function.UnliftedInitializerVariable
_WATCHED_OPS = frozenset(KIND_OF_OP) | ITERATOR_OUTPUTS | PRODUCTS


def _has_effect(real: Any, op: Any) -> bool:
    """Draws and given batches feed ops older than themselves, so they stay out of the chain of effects."""
    return real(op) and not hasattr(op, "tflift_site") and not hasattr(op, "tflift_swap")


def _marked_inference_function(function: Any) -> Any:
    function._inference_function.tflift_trace = getattr(function.graph, "tflift_trace", None)
    return function._inference_function


def _current_trace() -> Trace | None:
    return None if tf.executing_eagerly() else getattr(tf.compat.v1.get_default_graph(), "tflift_trace", None)
