"""Computes a variable's initial value at once, even from tensors of the trace in progress."""

from __future__ import annotations

import inspect
from typing import Any

import tensorflow as tf

from .traces import _trace_notes


def _rerun_op(op: tf.Operation, inputs: list[tf.Tensor]) -> list[tf.Tensor]:
    arguments: dict[str, Any] = {}
    implied = set()
    for argument in op.op_def.input_arg:
        implied |= {argument.type_attr, argument.number_attr, argument.type_list_attr}
        if argument.number_attr or argument.type_list_attr:
            attribute = op.get_attr(argument.number_attr or argument.type_list_attr)
            count = attribute if argument.number_attr else len(attribute)
            arguments[argument.name], inputs = inputs[:count], inputs[count:]
        else:
            arguments[argument.name], inputs = inputs[0], inputs[1:]
    for attribute in op.op_def.attr:
        if attribute.type in ("func", "list(func)"):
            raise ValueError(
                f"A value cannot be computed outside its step through {op.type} ({op.name}). "
                "For an initial value, pass a function instead."
            )
        if attribute.name not in implied:
            arguments[attribute.name] = op.get_attr(attribute.name)
    # The Python function renames a few arguments (`axis` for `squeeze_dims`), but keeps their order.
    run = raw = getattr(tf.raw_ops, op.type)
    parameters = [name for name in inspect.signature(run).parameters if name != "name"]
    renamed = iter(name for name in parameters if name not in arguments)
    arguments = {name if name in parameters else next(renamed): value for name, value in arguments.items()}
    if arguments.get("seed2") or ("seed2" in arguments and arguments["seed"]):
        # Eager ops with the same seeds go on with one stream. In a function of its own, each starts it anew.
        run = _trace_notes(op.graph).setdefault(
            op, tf.function(lambda **given: raw(**given), autograph=False)
        )
    return tf.nest.flatten(run(**arguments))


def _evaluate_now(tensor: Any, known: dict[Any, list[tf.Tensor]]) -> Any:
    """The value of a tensor that depends on no input. `known` holds the results of ops that have run."""
    if not tf.is_symbolic_tensor(tensor):
        return tensor
    op = tensor.op
    if op not in known:
        if op.type == "Const":
            known[op] = [tf.constant(tf.get_static_value(tensor), tensor.dtype)]
        elif op.type == "Placeholder":
            outer = [outer for outer, inner in tensor.graph.captures if inner is tensor]
            if not outer:
                raise ValueError(f"The initial value of a variable cannot depend on the input {op.name!r}.")
            known[op] = [_evaluate_now(outer[0], known)]
        elif op.type in ("If", "StatelessIf") and hasattr(op, "_true_graph") and tf.executing_eagerly():
            branch = op._true_graph if _evaluate_now(op.inputs[0], known) else op._false_graph
            known[op] = [_evaluate_now(output, known) for output in branch.outputs]
        else:
            known[op] = _rerun_op(op, [_evaluate_now(source, known) for source in op.inputs])
    return known[op][tensor.value_index]


def _initial_tensor(value: Any, dtype: Any, known: dict[Any, list[tf.Tensor]]) -> tf.Tensor:
    value = value() if callable(value) else value
    if isinstance(value, list | tuple) and any(map(tf.is_symbolic_tensor, tf.nest.flatten(value))):
        value = tf.nest.map_structure(lambda part: _evaluate_now(part, known), value)
    return tf.convert_to_tensor(_evaluate_now(value, known), dtype)
