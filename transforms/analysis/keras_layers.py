"""Keras layers and models inside graph code."""

from __future__ import annotations

import ast

from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import Instance, Value
from transforms.api.rows import Row


def call(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    return machine.opaque(arguments.all())


def call_inherited(
    machine: Machine, receiver: Instance, name: str, arguments: Arguments, expr: ast.AST
) -> Value:
    return machine.opaque(arguments.all())
