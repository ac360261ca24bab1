"""Attributes and methods of TensorFlow's objects."""

from __future__ import annotations

import ast
import re

from transforms import api
from transforms.analysis import containers, graphs, keras_layers, queues, sessions
from transforms.analysis.facts import Style
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    GRAPH_ROLES,
    SHAPE,
    Container,
    Creates,
    Method,
    Node,
    Role,
    Value,
    has_role,
    nodes_in,
)
from transforms.api.rows import Kind

_CHANGES_SCOPE = re.compile(r"reuse_variables|set_(initializer|regularizer|custom_getter|dtype|partitioner)")
ELEMENT = "dataset element"  # the name of what a dataset gives to its function
_DESCRIPTIONS = frozenset(
    [
        *("shape", "dtype", "name", "device", "trainable", "state_size", "output_size", "output_types"),
        *("output_shapes", "output_classes", "element_spec", "original_name_scope", "reuse"),
    ]
)
_VARIABLE_LISTS = frozenset(["variables", "weights", "trainable_variables", "trainable_weights"])
_ASSIGNMENTS = re.compile(r"assign|scatter_")
_TENSOR_METHODS = frozenset(
    [
        *("eval", "run", "get_shape", "set_shape", "load", "initialized_value", "read_value", "value"),
        *("consumers", *containers.CHANGERS),
    ]
)
_SESSION_NAME = re.compile(r"sess(ion)?$", re.IGNORECASE)


def is_tensor(value: Value) -> bool:
    """One tensor for sure, as opposed to something that may be a list of them."""
    return isinstance(value, Node) and (
        value.role is Role.INPUT or (value.role is Role.VARIABLE and not value.is_list)
    )


def is_variable_list(value: Value) -> bool:
    return isinstance(value, Node) and value.is_list


def keywords_in(value: Value | None) -> dict[str, Value]:
    if not isinstance(value, Container) or value.kind != "dict":
        return {}
    return {str(key): items[-1].value for key, items in containers.entries(value).items()}


def attribute(machine: Machine, node: Node, name: str, expr: ast.AST) -> Value:
    if keras_layers.is_layer(node):
        return keras_layers.attribute(machine, node, name, expr)
    if name in _DESCRIPTIONS:
        machine.inspect(node)
        return machine.opaque(origin=SHAPE if name == "shape" else "")
    if name == "graph":
        if not isinstance(machine.frame.module.parents.get(expr), ast.Call | ast.keyword):
            machine.facts.tested.add(node)
        return sessions.graph_of(machine, node.graph, expr)
    if name == "initializer":
        machine.site.is_root = True
        initializer = machine.node(Role.INITIALIZER, expr, name=name)
        initializer.whole = node
        return initializer
    if node.role is Role.SESSION_CONFIG:
        return node
    if node.role is Role.CELL and name in _VARIABLE_LISTS:
        return graphs.existing_variables(machine, expr, [node])
    if node.role is Role.CELL and name == "updates":
        return graphs.read_collection(machine, graphs.UPDATE_OPS, None, expr)
    if node.role is Role.SUPERVISOR and name in ("saver", "global_step"):
        return machine.node(Role.CHECKPOINT if name == "saver" else Role.VARIABLE, expr)
    if node.role not in GRAPH_ROLES or name in _TENSOR_METHODS or _ASSIGNMENTS.match(name):
        return machine.made(Method(node, name))
    if name == "op" and not node.is_effect:
        machine.inspect(node)
        return machine.opaque()
    part = machine.node(Role.OPERATION if name == "op" else Role.TENSOR, expr, [node], name)
    part.whole = node
    return part


def call_method(machine: Machine, node: Node, name: str, arguments: Arguments, expr: ast.AST) -> Value:
    values = arguments.all()
    if keras_layers.is_layer(node):
        return keras_layers.call_method(machine, node, name, arguments, expr)
    if node.role in (Role.SESSION, Role.SUPERVISOR, Role.GRAPH, Role.CHECKPOINT) or name in ("eval", "run"):
        return sessions.call_method(machine, node, name, arguments, expr)
    if (found := queues.call_method(machine, node, name, arguments, expr)) is not None:
        return found
    match node.role:
        case Role.OPTIMIZER:
            return _optimizer(machine, node, name, arguments, expr)
        case Role.AVERAGE:
            return _average(machine, node, name, values, expr)
        case Role.DATASET if name.endswith("_iterator"):
            return iterator(machine, node, name, expr)
        case Role.DATASET:
            return dataset(machine, [node, *values], expr, name)
        case Role.ITERATOR if name == "make_initializer":
            machine.site.is_root = True
            initializer = machine.node(Role.INITIALIZER, expr, name=name)
            initializer.whole, initializer.arguments = node, arguments.named(["dataset"])
            return initializer
        case Role.ITERATOR:
            batch = machine.effect(expr, [], name)
            batch.whole = node
            return batch
        case Role.CELL:
            return _cell(machine, node, name, arguments, expr)
        case Role.SCOPE:  # reuse_variables and the like
            machine.site.needs_variables = True
            return machine.opaque()
        case Role.SESSION_CONFIG:
            return node
        case Role.REGULARIZER:
            return machine.op(expr, values, node.name)
    return _tensor_method(machine, node, name, values, expr)


def _tensor_method(machine: Machine, node: Node, name: str, values: list[Value], expr: ast.AST) -> Value:
    if _ASSIGNMENTS.match(name):
        assignment = machine.effect(expr, [node, *values], name)
        assignment.changes = [node]
        return assignment
    if name == "load":
        sessions.mark_root(machine)
        node.graph.restores.append(machine.site)
    if name in ("get_shape", "load", "consumers"):
        machine.inspect(node)
        return machine.opaque(origin=SHAPE if name == "get_shape" else "")
    if name in containers.CHANGERS:
        return containers.change_in_place(machine, node, values, expr)
    if name == "set_shape":  # whoever uses the node from now on needs this too
        machine.site.mutated.append((node, expr))
    return machine.op(expr, [node, *values], name)


def _optimizer(machine: Machine, optimizer: Value, name: str, arguments: Arguments, expr: ast.AST) -> Value:
    operands = [optimizer, *arguments.all()]
    if name == "minimize":
        given = arguments.named(["loss", "global_step", "var_list"])
        update = graphs.applying(
            machine.effect(expr, operands, name, Role.OPERATION), given.get("global_step")
        )
        return graphs.differentiate(update, given.get("loss"), given.get("var_list"))
    if name == "compute_gradients":
        given = arguments.named(["loss", "var_list"])
        return graphs.differentiate(
            machine.op(expr, operands, name), given.get("loss"), given.get("var_list")
        )
    if name == "apply_gradients":
        given = arguments.named(["grads_and_vars", "global_step"])
        return graphs.applying(machine.effect(expr, operands, name, Role.OPERATION), given.get("global_step"))
    if name in ("variables", "get_slot"):
        found = graphs.existing_variables(machine, expr, operands)
        found.is_list = name == "variables"
        return found
    machine.inspect(optimizer)
    return machine.opaque()


def _average(machine: Machine, average: Node, name: str, values: list[Value], expr: ast.AST) -> Value:
    if name == "apply":
        update = graphs.applying(machine.effect(expr, [average, *values], name, Role.OPERATION), None)
        update.creates |= Creates.ORDERED
        return update
    machine.inspect(average, *values)
    found = graphs.existing_variables(machine, expr)
    found.is_list = name != "average"
    tensors = [node for node in nodes_in(*values) if node.varies and node.role is not Role.VARIABLE]
    # The average of a tensor is found by that tensor, in the trace that applied it.
    appliers = [node for node in average.graph.nodes if node.name == "apply" and average in node.inputs]
    found.traced_with = [node for node in appliers if any(tensor in node.inputs for tensor in tensors)]
    return found if name != "average_name" else machine.opaque()


def _cell(machine: Machine, cell: Node, name: str, arguments: Arguments, expr: ast.AST) -> Value:
    results: list[Value] = []
    if name != "zero_state":
        inner_cells = [node for node in cell.inputs if node.role is Role.CELL]
        for callback in graphs.callbacks(v for c in (cell, *inner_cells) for v in c.arguments.values()):
            spread = Arguments(spread=[machine.op(expr, arguments.all())])
            results.append(
                machine.call(callback, arguments if cell.name == "tf.make_template" else spread, expr)
            )
    result = machine.op(expr, [cell, *arguments.all(), *results], name)
    result.varies = True
    if name != "zero_state":
        result.creates = Creates.LAYER
        row = api.all_rows().get(cell.name)
        if (
            row
            and graphs.UPDATE_OPS in row.adds_to
            and not graphs.is_false(arguments.keywords.get("training"))
        ):
            result.graph.collections[graphs.UPDATE_OPS].append(
                machine.node(Role.UPDATE, expr, [result], cell.name)
            )
    return result


def dataset(machine: Machine, operands: list[Value], expr: ast.AST, name: str) -> Node:
    captured: list[Value] = []
    first_inner, reads_variable = len(machine.detached_nodes), False
    for callback in graphs.callbacks(operands):
        element = Node(Role.DATASET if name == "apply" else Role.TENSOR, expr, machine.graph, ELEMENT)
        first_site = len(machine.facts.sites)
        captured += graphs.call_detached(machine, callback, element, expr)
        # A constant may also come inside a list or dict.
        held = nodes_in(*(read.value for site in machine.facts.sites[first_site:] for read in site.reads))
        captured += [n for n in held if n.role is Role.TENSOR and n.time < element.time and not n.varies]
        reads_variable |= any(node.role is Role.VARIABLE for node in held)
    inner = machine.detached_nodes[first_inner:]
    result = machine.node(Role.DATASET, expr, [*operands, *captured], name)
    # A variable is read when the iterator starts.
    result.varies |= any(node.role is Role.VARIABLE for node in nodes_in(*operands))
    result.shares_state = reads_variable or any(map(_shares_state, inner)) or name.endswith("from_generator")
    rows = (api.all_rows().get(node.name) for node in inner)
    result.draws = any(row and row.kind is Kind.RANDOM for row in rows)
    result.arguments = {str(index): operand for index, operand in enumerate(operands)}
    return result


def _shares_state(node: Node) -> bool:
    return node.shares_state or (node.is_effect and "assert" not in node.name.lower())


def iterator(machine: Machine, source: Value, name: str, expr: ast.AST) -> Node:
    result = machine.node(Role.ITERATOR, expr, name=name)
    result.whole = source
    if name == "make_initializable_iterator":
        machine.site.is_root = True
        if any(node.varies for node in nodes_in(source)):
            sessions.record(machine, expr, Style.DATASET, None, source)
    return result


def call_on_unknown(
    machine: Machine, receiver: Container, name: str, arguments: Arguments, expr: ast.AST
) -> Value | None:
    """Recognises TensorFlow's methods on an object whose origin was not seen."""
    if (found := queues.call_on_unknown(machine, receiver, name, arguments, expr)) is not None:
        return found
    values = arguments.all()
    has_tensors = any(node.role in GRAPH_ROLES for node in nodes_in(*values))
    if name in ("minimize", "compute_gradients", "apply_gradients") and has_tensors:
        return _optimizer(machine, receiver, name, arguments, expr)
    if name == "get_shape":
        return machine.opaque(origin=SHAPE)
    if _CHANGES_SCOPE.fullmatch(name):
        machine.site.needs_variables = True
    if not (isinstance(expr, ast.Call) and isinstance(expr.func, ast.Attribute)):
        return None
    feeds = "feed_dict" in arguments.keywords or any(has_role(value, Role.SESSION) for value in values)
    if name == "run" and (has_tensors or feeds or _SESSION_NAME.search(ast.unparse(expr.func.value))):
        return sessions.run(machine, None, arguments, expr)
    if name == "eval" and (feeds or receiver.items):
        return sessions.evaluate(machine, receiver, arguments, expr)
    return None
