"""The order in which to follow the functions that nothing was seen to call."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator

from transforms.analysis.project import Module, per_module
from transforms.analysis.values import Function, name_of_scope
from transforms.syntax import last_name, walk


def outermost_first(
    functions: list[Function], modules: set[Module], called: set[ast.AST]
) -> Iterator[Function]:
    """Each time one that no other uncalled function mentions; constructors before methods.

    `functions` and `called` grow as those that are given out are followed.
    """
    pending: list[tuple[Function, bool, str]] = []
    counted: dict[ast.AST, set[str]] = {}
    mentioned: Counter[str] = Counter()
    seen = 0
    while True:
        for function in functions[seen:]:
            if function.node not in called and function.scope.module in modules:
                pending.append((function, *_kind_and_name(function)))
                if function.node not in counted:
                    counted[function.node] = _mentions(function.scope.module)[function.node]
                    mentioned.update(counted[function.node])
        seen = len(functions)
        for node in called.intersection(counted):
            mentioned.subtract(counted.pop(node))
        pending = [each for each in pending if each[0].node not in called]
        if not pending:
            return
        yield min(pending, key=lambda each: (each[1], mentioned.get(each[2], 0) > 0))[0]


def _kind_and_name(function: Function) -> tuple[bool, str]:
    """Whether it is a method other than a constructor, and what callers would name."""
    name = name_of_scope(function.node)
    is_constructor = name == "__init__" and function.owner is not None
    if is_constructor and function.owner and function.owner.node:
        name = function.owner.node.name
    return function.owner is not None and not is_constructor, name


@per_module
def _mentions(module: Module) -> dict[ast.AST, set[str]]:
    return {
        function: {last_name(node) for node in walk(function)}
        for function in module.statements
        if isinstance(function, ast.FunctionDef)
    }
