"""Running metrics."""

from __future__ import annotations

import ast

from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import Creates, Role, Value
from transforms.api.rows import Row


def call(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    """The value depends only on the metric's variables, and the update on the batch too."""
    value = machine.node(Role.TENSOR, expr, name=row.name)
    update = machine.op(expr, arguments.all(), row.name)
    value.varies = update.varies = update.moves_metric = True
    value.creates = update.creates = Creates.NAME | Creates.STATE
    return machine.container("tuple", [value, update])
