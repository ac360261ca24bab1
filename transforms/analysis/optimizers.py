"""Optimizer classes of the project's own."""

from __future__ import annotations

import ast

from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import Instance, Value, nodes_in


def call_inherited(
    machine: Machine, receiver: Instance, name: str, arguments: Arguments, expr: ast.AST
) -> Value:
    machine.inspect(*arguments.all())
    return machine.opaque(nodes_in(*arguments.all()))
