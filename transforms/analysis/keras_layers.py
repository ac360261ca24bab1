"""Keras layers and models inside graph code.

A built-in layer is a Node of Role.CELL, and one of the project's own is an Instance. Updates and losses
belong to a layer and not to a collection, so their nodes name it in `arguments`.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable

from transforms.analysis import graphs
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    Container,
    Creates,
    Instance,
    Method,
    Node,
    Role,
    Value,
    contents,
    is_none,
    nodes_in,
    upstream,
)
from transforms.api.keras_layers import (
    BATCH_NORM,
    INPUTS,
    LAYERS,
    LEARNING_PHASE,
    MERGE_FUNCTIONS,
    MODEL,
    SEQUENTIAL,
)
from transforms.api.rows import Kind, Row

CALL, UPDATE, LOSS = "call of a Keras layer", "update of a Keras layer", "loss of a Keras layer"
OWNER = "the layer"
VARIABLE_LISTS = frozenset(
    f"{prefix}{word}" for prefix in ("", "trainable_", "non_trainable_") for word in ("variables", "weights")
)
WEIGHTS = frozenset(
    [
        *("kernel", "bias", "embeddings", "gamma", "beta", "moving_mean", "moving_variance"),
        *("depthwise_kernel", "pointwise_kernel"),
    ]
)
METHODS = frozenset(
    [
        *("__init__", "__call__", "apply", "call", "build", "add", "add_weight", "add_variable", "add_loss"),
        *("get_updates_for", "get_losses_for", "compute_mask", "count_params", "summary"),
    ]
)
DESCRIPTIONS = frozenset(
    [
        *("name", "dtype", "trainable", "built", "supports_masking", "units", "filters", "kernel_size"),
        *("strides", "padding", "rate", "input_dim", "output_dim", "use_bias"),
    ]
)


def is_layer(value: Value) -> bool:
    if isinstance(value, Instance):
        return any(base.row and base.row.kind is Kind.KERAS for base in value.cls.external_bases())
    return (
        isinstance(value, Node)
        and value.role is Role.CELL
        and (value.name.startswith(LAYERS) or value.name in (MODEL, SEQUENTIAL))
    )


def call(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    values = arguments.all()
    if row.name in (*INPUTS, LEARNING_PHASE):
        result = machine.node(Role.TENSOR, expr, values, row.name)
        result.arguments = given
        # The input of a Sequential only tells it a shape; that of a functional model is computed on.
        result.varies |= row.name != INPUTS[1]
        return result
    if row.name in MERGE_FUNCTIONS:
        return _called(machine, None, values, expr)
    made = machine.node(Role.CELL, expr, values, row.name)
    if is_layer(made):  # the others are losses and activations, which are called like any object
        made.arguments = given | {
            str(i): value for i, value in enumerate([*arguments.args, *arguments.spread])
        }
        made.creates = Creates.LAYER if row.name == SEQUENTIAL else Creates.NAME | Creates.ORDERED
        _follow_settings(machine, made.arguments, expr)
    return made


def _follow_settings(machine: Machine, given: dict[str, Value], expr: ast.AST) -> None:
    for parameter, value in given.items():
        if parameter.endswith(("initializer", "regularizer", "constraint")):
            for callback in graphs.callbacks([value]):
                graphs.call_detached(machine, callback, machine.opaque(), expr)


def _layers_in(values: Iterable[Value]) -> list[Value]:
    return list(dict.fromkeys(inner for value in values for inner in contents(value) if is_layer(inner)))


def _parts(layer: Value) -> list[Value]:
    if not isinstance(layer, Node):
        return _layers_in(binding.value for binding in layer.attributes.values())
    if layer.name != MODEL:
        return _layers_in(layer.arguments.values())
    ends = upstream(layer.inputs, stop=[node for node in upstream(layer.inputs) if node.name in INPUTS])
    calls = sorted((node for node in ends if node.name == CALL), key=lambda node: node.time)
    return _layers_in(node.arguments[OWNER] for node in calls if OWNER in node.arguments)


def _family(layer: Value) -> list[Value]:
    found = [layer]
    for member in found:
        found += [part for part in _parts(member) if part not in found]
    return found


def _gathered(machine: Machine, layer: Value, kind: str, expr: ast.AST, source: Value | None = None) -> Value:
    """The updates or losses that calls have left in a layer; with `source`, those computed from it."""
    family = _family(layer)
    held = [node for node in machine.graph.nodes if node.name == kind and node.arguments[OWNER] in family]
    if source is not None:
        sources = set(nodes_in(source))
        held = [node for node in held if is_none(source) or sources & upstream([node])]
    if source is not None and is_none(source):
        held = [node for node in held if kind == LOSS and is_none(node.arguments.get("inputs"))]
    operands = [layer] if source is None else [layer, source]
    result = machine.node(Role.UPDATE if kind == UPDATE else Role.TENSOR, expr, operands, f"every {kind}")
    graphs.join(result, kind, held)
    result.creates |= Creates.STATE | Creates.ORDERED  # it sees only the layers that are built by now
    return machine.container("list", [result], exact=False)


def attribute(machine: Machine, layer: Value, name: str, expr: ast.AST) -> Value:
    if name in VARIABLE_LISTS or name in WEIGHTS:
        machine.inspect(layer)
        found = graphs.existing_variables(machine, expr, [layer])
        found.is_list = name in VARIABLE_LISTS
        return found
    if name in ("updates", "losses"):
        return _gathered(machine, layer, UPDATE if name == "updates" else LOSS, expr)
    if name in DESCRIPTIONS:
        machine.inspect(layer)
        return machine.opaque()
    return machine.made(Method(layer, name))


def inherited_attribute(machine: Machine, receiver: Instance, name: str, expr: ast.AST) -> Value | None:
    return attribute(machine, receiver, name, expr) if is_layer(receiver) else None


def _called(machine: Machine, layer: Value | None, operands: list[Value], expr: ast.AST) -> Node:
    result = machine.op(expr, operands, CALL)
    result.varies, result.creates = True, Creates.LAYER
    result.arguments = {} if layer is None else {OWNER: layer}
    return result


def _leave(machine: Machine, layer: Value, kind: str, source: Value, expr: ast.AST) -> Node:
    left = machine.node(Role.UPDATE if kind == UPDATE else Role.TENSOR, expr, [source], kind)
    left.arguments, left.varies = {OWNER: layer}, True
    return left


def _call_built_in(machine: Machine, layer: Node, arguments: Arguments, expr: ast.AST) -> Node:
    data = machine.op(expr, arguments.all(), CALL)
    mode = {key: value for key, value in arguments.keywords.items() if key == "training"}
    results: list[Value] = [machine.call(part, Arguments([data], mode), expr) for part in _parts(layer)]
    for parameter, value in layer.arguments.items():
        if not parameter.endswith(("initializer", "regularizer", "constraint")):
            callbacks = [callback for callback in graphs.callbacks([value]) if not is_layer(callback)]
            results += [machine.call(callback, Arguments(spread=[data]), expr) for callback in callbacks]
    result = _called(machine, layer, [layer, *arguments.all(), *results], expr)
    if layer.name == BATCH_NORM and not graphs.is_false(
        arguments.named(["inputs", "training"]).get("training")
    ):
        _leave(machine, layer, UPDATE, result, expr)
    if not is_none(layer.arguments.get("activity_regularizer")):
        _leave(machine, layer, LOSS, result, expr).arguments["inputs"] = data
    return result


def _call_own(machine: Machine, layer: Instance, arguments: Arguments, expr: ast.AST) -> Value:
    machine.call(machine.attribute(layer, "build", expr), Arguments([machine.opaque()]), expr)
    # Keras passes `training` and `mask` down by itself, so their defaults decide nothing.
    returned = machine.call(
        machine.attribute(layer, "call", expr), arguments.with_spread(machine.opaque()), expr
    )
    if any("compute_mask" in cls.attributes for cls in layer.cls.lineage()):
        masking = Arguments(arguments.args[:1], spread=[machine.opaque()])
        machine.call(machine.attribute(layer, "compute_mask", expr), masking, expr)
    result = _called(machine, layer, [*arguments.all(), returned], expr)
    if "activity_regularizer" in layer.attributes:
        _leave(machine, layer, LOSS, result, expr).arguments["inputs"] = result
    return result


def call_method(machine: Machine, layer: Value, name: str, arguments: Arguments, expr: ast.AST) -> Value:
    values = arguments.all()
    match name:
        case "__call__" | "apply" if isinstance(layer, Instance):
            return _call_own(machine, layer, arguments, expr)
        case "__call__" | "apply" | "call" if isinstance(layer, Node):
            return _call_built_in(machine, layer, arguments, expr)
        case "call":
            held = layer.attributes.get("_layers")
            parts = _layers_in([held.value]) if held else []
            return _called(
                machine, layer, [*values, *(machine.call(p, arguments, expr) for p in parts)], expr
            )
        case "__init__":
            _follow_settings(machine, arguments.keywords, expr)
            machine.node(Role.CELL, expr, values, MODEL).creates = Creates.NAME | Creates.ORDERED
            machine.store(layer, "_layers", machine.container("list", values, exact=False), expr)
            if "activity_regularizer" in arguments.keywords:
                machine.store(layer, "activity_regularizer", arguments.keywords["activity_regularizer"], expr)
        case "add" if values:
            _add(machine, layer, values[0], expr)
        case "build":
            machine.node(Role.CELL, expr, [layer, *values], "build").creates = Creates.LAYER
            if isinstance(layer, Node):
                machine.site.mutated.append((layer, expr))
        case "add_weight" | "add_variable":
            return graphs.variable(machine, "tf.get_variable", arguments.named(["name", "shape"]), expr)
        case "add_loss" if values:
            results = [machine.call(function, Arguments(), expr) for function in graphs.callbacks(values[:1])]
            if not results:
                loss = _leave(machine, layer, LOSS, values[0], expr)
                loss.arguments["inputs"] = arguments.named(["losses", "inputs"]).get(
                    "inputs"
                ) or machine.const(None)
                loss.creates = Creates.NAME
        case "get_updates_for" | "get_losses_for" if values:
            return _gathered(machine, layer, UPDATE if name == "get_updates_for" else LOSS, expr, values[0])
        case "compute_mask":
            return machine.op(expr, [layer, *values], name)
        case _:
            machine.site.needs_variables = True
            machine.inspect(layer, *values)
    return machine.opaque()


def _add(machine: Machine, model: Value, layer: Value, expr: ast.AST) -> None:
    added = machine.node(Role.CELL, expr, [layer], "add")
    added.creates = Creates.LAYER
    if isinstance(model, Node):
        machine.site.mutated.append((model, expr))
        model.arguments[f"layer {len(model.arguments)}"] = layer
        model.inputs += added.inputs
        model.varies |= added.varies
    elif (held := model.attributes.get("_layers")) and isinstance(held.value, Container):
        machine.call(machine.attribute(held.value, "append", expr), Arguments([layer]), expr)


def call_inherited(
    machine: Machine, receiver: Instance, name: str, arguments: Arguments, expr: ast.AST
) -> Value:
    return call_method(machine, receiver, name, arguments, expr)
