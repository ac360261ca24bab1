"""Graphs that are saved, loaded, or searched by name."""

from __future__ import annotations

import ast

from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import Value
from transforms.api.rows import Row


def call(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    return machine.op(expr, arguments.all(), row.name)
