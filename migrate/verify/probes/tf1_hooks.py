"""Watches the original build its graphs: variables, gradients, random ops and Python callbacks."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import tensorflow as tf
from tensorflow.python.client.session import BaseSession
from tensorflow.python.ops import control_flow_ops, gen_random_ops, gradients_util, script_ops
from tensorflow.python.ops import gen_stateless_random_ops as stateless_ops

from .draws import Site, is_own_callback, replace_in_graph
from .host import Host
from .patching import callers, patch
from .plans import facts_of

_OPTIMIZER_METHODS = ("apply_gradients", "_create_slots", "get_updates")


def install(
    host: Host, serve_draw: Callable[[Site, int], np.ndarray], returned: Callable[[str, Any], None]
) -> None:
    def add_to_collection(real: Any, graph: Any, name: Any, value: Any) -> None:
        real(graph, name, value)
        # A variable joins its collections before its constructor has finished.
        if isinstance(value, tf.Variable):
            with host.guarded():
                _note_variable(host, graph, value)

    def gradients(real: Any, ys: Any, xs: Any, *args: Any, **kwargs: Any) -> Any:
        result = real(ys, xs, *args, **kwargs)
        with host.guarded():
            _note_gradients(host, tf.nest.flatten(ys), tf.nest.flatten(xs), result)
        return result

    def random_op(real: Any, *args: Any, **kwargs: Any) -> Any:
        tensor = real(*args, **kwargs)
        if tf.executing_eagerly():
            return tensor
        return replace_in_graph(tensor.op, Site(tensor.op), serve_draw)

    def call_back(real: Any, registry: Any, token: Any, *args: Any) -> Any:
        result = real(registry, token, *args)
        if not is_own_callback(registry, token):
            returned(token, result)
        return result

    def loop_in_order(real: Any, context: Any, *args: Any, **kwargs: Any) -> None:
        real(context, *args, **kwargs)
        context._parallel_iterations = 1

    def make_callable(real: Any, session: Any, fetches: Any, feed_list: Any = None, **_: Any) -> Any:
        return lambda *values, **kwargs: session.run(fetches, dict(zip(feed_list or (), values)), **kwargs)

    patch(tf.Graph, "add_to_collection", add_to_collection)
    patch(gradients_util, "_GradientsHelper", gradients)
    for name in ("random_uniform", "random_uniform_int", "truncated_normal", "multinomial"):
        patch(gen_random_ops, name, random_op)
        patch(stateless_ops, "stateless_" + name, random_op)
    patch(gen_random_ops, "random_standard_normal", random_op)
    patch(stateless_ops, "stateless_random_normal", random_op)
    patch(script_ops.FuncRegistry, "__call__", call_back)
    if host.job["loops_in_order"]:
        patch(control_flow_ops.WhileContext, "__init__", loop_in_order)
    patch(BaseSession, "make_callable", make_callable)


def _note_variable(host: Host, graph: Any, variable: Any) -> None:
    facts = facts_of(graph)
    if id(variable) not in facts.seen:
        facts.seen.add(id(variable))
        is_slot = any(frame.f_code.co_name in _OPTIMIZER_METHODS for frame in callers())
        facts.created.append((variable, host.source_line(), is_slot))


def _note_gradients(host: Host, losses: list[Any], sources: list[Any], gradients: list[Any]) -> None:
    ops = [getattr(gradient, "values", gradient).op for gradient in gradients if gradient is not None]
    if not ops:
        return
    graph = ops[0].graph
    handles = (getattr(source, "op", None) for source in sources)
    if any(op is not None and op.type in ("VarHandleOp", "VariableV2") for op in handles):
        tensors = [loss for loss in losses if isinstance(loss, tf.Tensor)]
        facts_of(graph).gradients.append((tensors, ops, host.source_line()))
