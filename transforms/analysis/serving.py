"""Serving input functions, and what exports a model with them."""

from __future__ import annotations

import ast

from transforms.analysis import graphs
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import Value
from transforms.api.rows import Row


def call(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    follow_input_functions(machine, arguments, expr)
    return machine.opaque(arguments.all(), row.name)


def follow_input_functions(machine: Machine, arguments: Arguments, expr: ast.AST) -> None:
    for function in graphs.callbacks(arguments.all()):
        with machine.tracing():
            machine.call(function, Arguments(), expr)
