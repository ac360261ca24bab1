"""Serving input functions, and what exports a model with them."""

from __future__ import annotations

import ast

from transforms.analysis import graphs
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.project import Module, per_module
from transforms.analysis.values import Function, Value
from transforms.api import serving as api
from transforms.api.rows import Row
from transforms.syntax import last_name

_RECEIVER_NAMES = frozenset(name.rpartition(".")[2] for name in api.RECEIVERS)


def call(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    if row.name in (api.RAW_INPUT, api.PARSED_INPUT):
        machine.inspect(*arguments.all())  # only shapes and types are taken from the tensors
        return machine.opaque(origin=row.name)
    if row.name in api.RECEIVERS or row.name.endswith("Output"):
        return machine.opaque(arguments.all(), row.name)
    follow_input_functions(
        machine, Arguments(keywords=_without(given, "compare_fn"), spread=arguments.spread), expr
    )
    return machine.opaque(origin=row.name)


def _without(given: dict[str, Value], name: str) -> dict[str, Value]:
    return {key: value for key, value in given.items() if key != name}


def follow_input_functions(machine: Machine, arguments: Arguments, expr: ast.AST) -> None:
    for function in graphs.callbacks(arguments.all()):
        with machine.tracing():
            machine.call(function, Arguments(), expr)


def is_input_function(function: Function) -> bool:
    """By its looks, for a function that no estimator was seen to be given."""
    return function.node in _input_functions(function.scope.module)


@per_module
def _input_functions(module: Module) -> set[ast.AST]:
    """Those that make a receiver themselves."""
    calls = (call for call in module.nodes_of(ast.Call) if last_name(call.func) in _RECEIVER_NAMES)
    scopes = ast.FunctionDef | ast.Lambda | ast.ClassDef | ast.Module
    return {next(outer for outer in module.ancestors(call) if isinstance(outer, scopes)) for call in calls}
