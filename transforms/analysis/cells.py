"""The project's own RNN cells, attention mechanisms and decoding helpers, which keep tensors for later."""

from __future__ import annotations

import ast

from transforms.analysis import graphs
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    GRAPH_ROLES,
    Creates,
    Instance,
    Node,
    Role,
    Value,
    all_contents,
    contents,
    nodes_in,
)
from transforms.api.rows import Kind

_OBJECT = "<object>"


def _base_kinds(instance: Instance) -> set[Kind]:
    return {base.row.kind for base in instance.cls.external_bases() if base.row} & {Kind.CELL, Kind.LAYER}


def note_instance(machine: Machine, instance: Instance, arguments: Arguments, expr: ast.AST) -> None:
    """An object that keeps tensors has a node, so that it is made in the trace that they belong to."""
    if not (kinds := _base_kinds(instance)):
        return
    kept = with_nodes([*arguments.all(), *(binding.value for binding in instance.attributes.values())])
    held = [node for node in nodes_in(*kept) if node.role in GRAPH_ROLES or node.role is Role.CELL]
    if Kind.LAYER in kinds or any(node.varies for node in held):
        node = machine.node(Role.CELL, expr, held)
        node.arguments[_OBJECT], node.varies = instance, True
        node.creates = Creates.LAYER if Kind.LAYER in kinds else Creates.NAME


def with_nodes(values: list[Value]) -> list[Value]:
    """The values, and the nodes of such objects among them."""
    instances = [inner for inner in all_contents(values) if isinstance(inner, Instance)]
    if not instances:
        return list(values)
    made = (node for instance in instances if instance.site for node in instance.site.nodes)
    return [*values, *(node for node in made if node.arguments.get(_OBJECT) in instances)]


def callbacks_within(machine: Machine, values: list[Value]) -> Value:
    """The project's own code that a wrapper runs through the cells that it wraps, however deep."""
    wrapped = [inner for value in values for inner in contents(value)]
    cells = (cell for cell in wrapped if isinstance(cell, Node) and cell.role is Role.CELL)
    found = [callback for cell in cells for callback in graphs.callbacks(cell.arguments.values())]
    return machine.container("list", dict.fromkeys(found))
