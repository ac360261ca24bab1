"""Which statements of a function may have given a local name its value."""

from __future__ import annotations

import ast
import functools
import itertools
from collections import defaultdict

from transforms.refine.declared.effects import changed_object
from transforms.refine.declared.functions import Function
from transforms.syntax import end_of, start_of, walk

LOOPS = (ast.For, ast.While)
JUMPS = (ast.Return, ast.Break, ast.Continue)


class Reaching:
    def __init__(self, function: Function) -> None:
        self._function = function

    @functools.cached_property
    def _changes(self) -> dict[str, list[ast.AST]]:
        found = defaultdict(list)
        for node in self._function.nodes:
            if isinstance(target := changed_object(node), ast.Name):
                found[target.id].append(node)
        return found

    def is_in_closure(self, node: ast.AST) -> bool:
        return any(isinstance(outer, ast.Lambda | ast.FunctionDef) for outer in self._function.around(node))

    def loops_around(self, node: ast.AST) -> list[ast.For | ast.While]:
        """Outermost first. The iterable of a `for` is not in its loop."""
        pairs = itertools.pairwise([*reversed(self._function.around(node)), node])
        return [o for o, inner in pairs if isinstance(o, LOOPS) and inner is not getattr(o, "iter", None)]

    def may_precede(self, earlier: ast.AST, later: ast.AST) -> bool:
        shares_loop = not set(self.loops_around(earlier)).isdisjoint(self.loops_around(later))
        return end_of(earlier) <= start_of(later) or shares_loop

    def definitions(self, name: ast.Name) -> list[ast.arg | ast.stmt]:
        """Parameters, and statements that bind the name or change its object. A loop binds its target."""
        bindings = self._function.bindings.get(name.id, [])
        nodes = [*bindings, *self._changes.get(name.id, ())] if bindings else []
        if not self.is_in_closure(name):
            ends = {node: self._takes_effect(node) for node in nodes}
            sure = [node for node in bindings if ends[node] <= start_of(name) and self._dominates(node, name)]
            last = max(sure, key=ends.__getitem__, default=None)
            loops = set(self.loops_around(name)).difference(self.loops_around(last) if last else ())
            since = ends[last] if last else (0, 0)
            nodes = [
                n for n in nodes if since <= ends[n] <= start_of(name) or loops & {*self.loops_around(n)}
            ]
        statement_of = self._function.module.statement_of
        return list(dict.fromkeys(n if isinstance(n, ast.arg) else statement_of(n) for n in nodes))

    def _takes_effect(self, node: ast.AST) -> tuple[int, int]:
        if isinstance(node, ast.arg):
            return end_of(node)
        statement = self._function.module.statement_of(node)
        if isinstance(statement, ast.For):
            return end_of(statement.iter)
        return end_of(node if isinstance(statement, ast.With) else statement)

    def _dominates(self, binding: ast.AST, use: ast.AST) -> bool:
        if isinstance(binding, ast.arg):
            return True
        statement = self._function.module.statement_of(binding)
        around_use = self._function.around(use)
        if isinstance(statement, ast.For):
            return any(inner in around_use for inner in statement.body)
        while (
            isinstance(parent := self._function.module.parents[statement], ast.With)
            and parent not in around_use
        ):
            statement = parent
        blocks = (getattr(parent, field, None) or [] for field in ("body", "orelse"))
        is_whole = isinstance(self._function.module.statement_of(binding), ast.Assign | ast.FunctionDef)
        return is_whole and any(
            statement in block and not {*block}.isdisjoint(around_use) for block in blocks
        )

    def is_bound_once(self, name: str) -> bool:
        """In the function and in everything nested in it."""
        nodes = walk(self._function.node)
        bound = (
            n
            for n in nodes
            if isinstance(n, ast.arg) or not isinstance(getattr(n, "ctx", ast.Load()), ast.Load)
        )
        spelled = sum(getattr(n, "arg", getattr(n, "id", None)) == name for n in bound)
        return spelled == 1 == len(self._function.bindings.get(name, ()))
