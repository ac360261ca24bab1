"""Moves an expression into a statement of its own, under a free name."""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis.facts import Site
from transforms.analysis.project import Module
from transforms.analysis.values import Const, External, Instance, Node
from transforms.editing import Editor
from transforms.passes.context import Context
from transforms.syntax import COMPREHENSIONS, walk

_LAZY = (ast.Lambda, ast.IfExp, ast.BoolOp, ast.While, *COMPREHENSIONS)


class Hoister:
    def __init__(self, context: Context) -> None:
        self.context = context
        self._taken: dict[ast.AST, set[str]] = {}
        self._busy: set[ast.AST] = set()

    def hoist(self, site: Site, expr: ast.expr, names: list[str], wrap: str = "{}", use: str = "{}") -> None:
        """Evaluates the expression in a statement of its own, just before."""
        editor = self.context.editor(site)
        statement = editor.module.statement_of(expr)
        between = _up_to_statement(editor.module, expr)
        is_elif = isinstance(statement, ast.If) and editor.source(statement).startswith("elif")
        is_nested = any(node in self._busy for node in (*between, *walk(expr)))
        if is_nested or is_elif or is_lazy(editor.module, expr) or not editor.starts_line(statement):
            return
        self._busy.add(expr)
        name = self._take_name(editor.scope_of(statement), names)
        line = f"{name} = {wrap.format(standing_alone(editor, expr))}\n"
        editor.insert_before(self._outside_loops(site, expr, statement), line)
        editor.replace(expr, use.format(name))

    def _take_name(self, scope: ast.FunctionDef | ast.Module, names: list[str]) -> str:
        """The first of the names that is free in the scope, or else the last with a number."""
        if scope not in self._taken:
            if isinstance(scope, ast.Module):
                self._taken[scope] = naming.identifiers(scope)
            else:
                self._taken[scope] = naming.variables(scope) | naming.parameters(scope)
        taken = self._taken[scope]
        name = naming.first_free(names, taken, numbered=names[-1])
        taken.add(name)
        return name

    def _outside_loops(self, site: Site, expr: ast.expr, statement: ast.stmt) -> ast.stmt:
        """An op that is the same on every turn of a loop is made, and so traced, once before it."""
        inside = set(walk(expr))
        reads = [read for read in site.reads if read.expr in inside]
        is_pure = not site.callees and not any(node.creates for node in site.nodes if node.expr in inside)
        calls = (node.func for node in inside if isinstance(node, ast.Call))
        if not is_pure or not site.is_root or not all(map(self.context.symbol, calls)):
            return statement
        for outer in site.frame.module.ancestors(statement):
            if not isinstance(outer, ast.For | ast.While | ast.If):
                break
            changed = {ast.unparse(n) for n in walk(outer) if isinstance(getattr(n, "ctx", None), ast.Store)}
            is_fixed = all(isinstance(read.value, Node | External | Const | Instance) for read in reads)
            if not is_fixed or not changed.isdisjoint(ast.unparse(read.expr) for read in reads):
                break
            statement = statement if isinstance(outer, ast.If) else outer
        return statement


def standing_alone(editor: Editor, expr: ast.expr) -> str:
    """Its text, for use without the brackets that were around it."""
    text = editor.source(expr)
    is_broken_outside = isinstance(expr, ast.Call) and expr.func.lineno != expr.func.end_lineno
    if "\n" in text and (is_broken_outside or not isinstance(expr, ast.Call | ast.List)):
        text = f"({text})"
    return editor.dedented(text, editor.module.statement_of(expr))


def _up_to_statement(module: Module, expr: ast.expr) -> list[ast.AST]:
    """The nodes around the expression, as far as its statement."""
    ancestors = list(module.ancestors(expr))
    return ancestors[: ancestors.index(module.statement_of(expr)) + 1]


def is_lazy(module: Module, expr: ast.expr) -> bool:
    """Whether its statement may evaluate the expression never, later or many times."""
    around = _up_to_statement(module, expr)
    return any(isinstance(n, _LAZY) and _evaluated_first(n) not in (expr, *around) for n in around)


def _evaluated_first(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return node.generators[0].iter
        case ast.IfExp(test) | ast.BoolOp(_, [test, *_]):
            return test
    return None
