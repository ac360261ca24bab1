"""Running metrics: the pairs that tf.metrics gives, and Keras's metric objects."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from transforms.analysis import containers, graphs
from transforms.analysis.facts import Binding
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    Bound,
    Container,
    Creates,
    External,
    Item,
    Node,
    Role,
    Value,
    is_none,
    upstream,
)
from transforms.api import metrics as api
from transforms.api.rows import Row


def call(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    if row.name == api.AGGREGATE:
        pairs = machine.container("list", arguments.all(), exact=not arguments.spread)
        return _unzipped(machine, pairs, expr)
    if row.name == api.AGGREGATE_MAP:
        return _unzipped(machine, given.get("names_to_tuples") or machine.opaque(arguments.all()), expr)
    if row.name in api.KERAS_METHODS:
        return _keras_method(machine, row.name, arguments.all(), expr)
    if row.name.startswith(api.KERAS):
        return _keras_metric(machine, row.name, expr)
    return _pair(machine, row.name, given, arguments, expr)


def updates_behind(nodes: Iterable[Node]) -> set[Node]:
    """The updates of metrics that running these nodes would run."""
    return {node for node in upstream(nodes) if node.moves_metric and node.name in api.PAIRS}


def is_value(node: Node) -> bool:
    """Whether the node is the value of a metric, which can be read without a batch."""
    return node.name in api.PAIRS and not node.moves_metric


def _pair(machine: Machine, name: str, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    """The value depends only on the metric's variables, and the update on the batch too."""
    value = machine.node(Role.TENSOR, expr, name=name)
    update = machine.op(expr, arguments.all(), name)
    value.varies = update.varies = update.moves_metric = True
    value.creates = update.creates = Creates.LAYER
    for node, keys in ((value, given.get("metrics_collections")), (update, given.get("updates_collections"))):
        if keys is not None and not is_none(keys):
            is_listed = isinstance(keys, Container) and keys.is_exact()
            for key in (
                [item.value for item in keys.items] if isinstance(keys, Container) and is_listed else [keys]
            ):
                machine.graph.collections[graphs.collection_key(key)].append(node)
    return machine.container("tuple", [value, update])


def _unzipped(machine: Machine, pairs: Value, expr: ast.AST) -> Value:
    """A list or dict of the values, and one of the updates."""

    def half(pair: Value, index: int) -> Value:
        if isinstance(pair, Container) and pair.is_exact() and len(pair.items) == 2:
            return pair.items[index].value
        return containers.part_of(machine, pair, [pair], expr)

    if not isinstance(pairs, Container) or pairs.kind == "opaque":
        return machine.container("tuple", [half(pairs, 0), half(pairs, 1)])
    halves = [machine.container(pairs.kind, exact=pairs.is_exact()) for _ in range(2)]
    for index, result in enumerate(halves):
        result.items = [Item(half(i.value, index), machine.site, i.guards, i.key) for i in pairs.items]
    return machine.container("tuple", halves)


def _keras_metric(machine: Machine, name: str, expr: ast.AST) -> Node:
    """Like a variable, it is made once, and steps change it."""
    metric = machine.node(Role.VARIABLE, expr, name=name)
    metric.creates = Creates.NAME | Creates.STATE
    for method in api.KERAS_METHODS:
        function = External("tensorflow" + method.removeprefix("tf"))
        metric.attributes[method.rpartition(".")[2]] = Binding(machine.made(Bound(function, [metric])))
    variables = Binding(graphs.variable_list(machine, expr))
    metric.attributes |= {"variables": variables, "weights": variables}
    return metric


def _keras_method(machine: Machine, name: str, values: list[Value], expr: ast.AST) -> Value:
    metric = values[0] if values else None
    if name == api.KERAS_RESET or not isinstance(metric, Node):
        machine.inspect(*values)
        return machine.opaque()
    if name == api.KERAS_RESULT:
        result = machine.op(expr, [], name)
        result.varies, result.traced_with = True, [metric]
        return result
    update = machine.effect(expr, values[1:], name, Role.TENSOR if name == api.KERAS_CALL else Role.OPERATION)
    update.changes = update.traced_with = [metric]
    if machine.graph.is_traced:  # an estimator that is given the metric runs its update
        metric.inputs.append(update)
        metric.certain_effects |= update.certain_effects
    return update
