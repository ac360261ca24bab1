"""Code that nothing was seen to call: the modules that hold nothing else, and the order to follow it in."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from transforms.analysis.project import Module, per_module
from transforms.analysis.values import Function, name_of_scope
from transforms.syntax import end_of, first_line, own_nodes

_TEST = re.compile(r"(^|/)tests?/|_test\.py$|(^|/)test_[^/]*$")
_DECLARATION = re.compile(r"test\.main$|\bDEFINE_\w+$|\.(dis|en)able_\w+$|\bnamedtuple$|\bgetLogger$")


def outermost_first(
    functions: list[Function], modules: set[Module], called: set[ast.AST]
) -> Iterator[Function]:
    """Each time one that no other uncalled function mentions; constructors before methods.

    `functions` and `called` grow as those that are given out are followed.
    """
    plain: dict[Function, str] = {}  # each with what its callers would name
    methods: dict[Function, str] = {}
    waiting: dict[ast.AST, list[Function]] = {}
    mentioned: Counter[str] = Counter()
    seen = 0
    while True:
        for function in functions[seen:]:
            if function.node not in called and function.scope.module in modules:
                name, owner = name_of_scope(function.node), function.owner
                if owner and name == "__init__":
                    plain[function] = owner.node.name if owner.node else name
                else:
                    (methods if owner else plain)[function] = name
                if function.node not in waiting:
                    mentioned.update(_mentions(function.scope.module)[function.node])
                waiting.setdefault(function.node, []).append(function)
        seen = len(functions)
        for node in called.intersection(waiting):
            mentioned.subtract(_mentions(waiting[node][0].scope.module)[node])
            for function in waiting.pop(node):
                del (plain if function in plain else methods)[function]
        if not (pending := plain or methods):
            return
        yield next((f for f, name in pending.items() if not mentioned.get(name)), next(iter(pending)))


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


@per_module
def only_defines(module: Module) -> bool:
    """Whether starting the module does no more than a test runner would by importing it."""
    top = [node for statement in module.tree.body for node in own_nodes(statement)]
    calls = (ast.unparse(node.func) for node in top if isinstance(node, ast.Call))
    stores = (n for n in top if isinstance(n, ast.Attribute | ast.Subscript) and isinstance(n.ctx, ast.Store))
    return not any(stores) and all(map(_DECLARATION.search, calls))


@per_module
def _mentions(module: Module) -> dict[ast.AST, set[str]]:
    """The names and attributes in each function."""
    by_line: dict[int, set[str]] = defaultdict(set)
    for name in module.nodes_of(ast.Name):
        by_line[name.lineno].add(name.id)
    for attribute in module.nodes_of(ast.Attribute):
        by_line[attribute.lineno].add(attribute.attr)
    lines = {each: range(first_line(each), end_of(each)[0] + 1) for each in module.nodes_of(ast.FunctionDef)}
    return {
        each: set().union(*(by_line[n] for n in numbers if n in by_line)) for each, numbers in lines.items()
    }
