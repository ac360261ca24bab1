"""Serving input functions, and what exports a model with them."""

from __future__ import annotations

import ast
import functools

from transforms.analysis import graphs
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import Function, Value
from transforms.api import serving as api
from transforms.api.rows import Row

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
    return _makes_receiver(function.node)


@functools.lru_cache(maxsize=4096)
def _makes_receiver(scope: ast.AST) -> bool:
    waiting = list(ast.iter_child_nodes(scope))
    while waiting:
        node = waiting.pop()
        if isinstance(node, ast.Call) and ast.unparse(node.func).rpartition(".")[2] in _RECEIVER_NAMES:
            return True
        if not isinstance(node, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            waiting += ast.iter_child_nodes(node)
    return False
