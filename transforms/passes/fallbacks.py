"""Code for other versions of TensorFlow gives way to the code that TF 1.15 ran."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable

from transforms import api
from transforms.analysis import versions
from transforms.analysis.project import Module
from transforms.analysis.values import External
from transforms.analysis.version_tests import RELEASE, VersionTests
from transforms.editing import Editor
from transforms.passes.context import Context
from transforms.passes.looked_up import spell_out_lookup
from transforms.rendering import Renderer, filled
from transforms.syntax import Import, children_of, walk

_SIGNS = ("__version__", "VERSION", "hasattr(", "getattr(", "dir(", "except")
_MISSING_NAME = {"AttributeError", "ImportError", "ModuleNotFoundError", "Exception", "BaseException"}


def remove_fallbacks(context: Context) -> None:
    modules = [module for module in context.modules if any(sign in module.text for sign in _SIGNS)]
    is_for_tf2 = bool(modules) and versions.is_written_for_tf2(context.modules)
    for module in modules:
        tests = VersionTests(module, functools.partial(path_of, context))
        if tests.sources and not is_for_tf2:
            _fold(context.editors[module], tests, module.tree)
            _drop_parsers(context.editors[module])
        for node in () if is_for_tf2 else module.nodes_of(ast.Try):
            if context.editors[module].owns_lines(node):
                _settle_try(context, module, node)
        for call in module.nodes_of(ast.Call) if "getattr" in module.text else ():
            match call:
                case ast.Call(ast.Name("getattr"), [owner, *_]) if path := path_of(context, owner):
                    spell_out_lookup(context, module, call, path)


def path_of(context: Context, expr: ast.AST) -> str | None:
    """The import path of the part of TensorFlow that an expression always gives."""
    names = {value.name if isinstance(value, External) else "" for value in context.facts.values_of(expr)}
    return name if len(names) == 1 and api.is_tensorflow(name := names.pop()) else None


def _fold(editor: Editor, tests: VersionTests, node: ast.AST) -> None:
    holds = tests.outcome(node.test) if isinstance(node, ast.If | ast.IfExp | ast.Assert) else None
    if isinstance(node, ast.If) and holds is not None and editor.owns_lines(node):
        editor.rewrites[node] = functools.partial(_branch, node, holds)
    elif isinstance(node, ast.IfExp) and holds is not None:
        taken = node.body if holds else node.orelse
        is_atom = isinstance(taken, ast.Name | ast.Attribute | ast.Call | ast.Constant)
        editor.rewrites[node] = filled("{}" if is_atom else "({})", taken)
    elif isinstance(node, ast.Assert) and holds:
        editor.delete(node)
    elif isinstance(node, ast.expr) and (holds := tests.outcome(node)) is not None:
        if not isinstance(node, ast.Name):
            editor.replace(node, str(holds))
        return
    elif tests.is_compared_version(node):
        editor.replace(node, f'"{RELEASE}"')
    for child in children_of(node):
        _fold(editor, tests, child)


def _drop_parsers(editor: Editor) -> None:
    """Drops the import of distutils, which Python has lost, if only the folded tests used it."""
    folded = (getattr(node, "test", node) for node in editor.rewrites)
    gone = {inner for node in folded for inner in walk(node)}
    nodes = list(editor.module.nodes)
    used = {node.id for node in nodes if isinstance(node, ast.Name) and node not in gone}
    for node in (node for node in nodes if isinstance(node, Import) and "distutils" in ast.unparse(node)):
        if gone and used.isdisjoint((alias.asname or alias.name).partition(".")[0] for alias in node.names):
            editor.delete(node)


def _lines(statements: list[ast.stmt], render: Renderer) -> str:
    if statements and render.editor.starts_line(statements[0]):
        return render.block(statements)
    return "".join(render(statement).rstrip("\n") + "\n" for statement in statements)


def _branch(node: ast.If, holds: bool, render: Renderer) -> str:
    editor = render.editor
    is_elif = editor.source(node).startswith("elif")
    if not holds and node.orelse and editor.source(node.orelse[0]).startswith("elif"):
        rest = render.statement(node.orelse[0], with_comments=False)
        if is_elif or not rest:
            return rest
        if rest.startswith("elif"):
            return rest.removeprefix("el")
        return "".join(line.removeprefix(editor.indent_unit) for line in rest.splitlines(True)[1:])
    text = _lines(node.body if holds else node.orelse, render)
    return f"else:\n{editor.indented(text)}" if is_elif and text else text


def _paths(context: Context, statements: Iterable[ast.stmt]) -> list[str]:
    """The parts of TensorFlow that the statements name."""
    found: list[str | None] = []
    for node in (node for statement in statements for node in walk(statement)):
        if isinstance(node, Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            found += [prefix + alias.name for alias in node.names if api.is_tensorflow(prefix + alias.name)]
        elif isinstance(node, ast.Attribute):
            found.append(path_of(context, node))
    return list(filter(None, found))


def _lacks_a_name(context: Context, statements: list[ast.stmt]) -> bool:
    return any(api.is_in_tf1(path) is False for path in _paths(context, statements))


def _only_names(context: Context, statement: ast.stmt) -> bool:
    """Whether all that a statement does is to give a part of TensorFlow a name."""
    if isinstance(statement, Import):
        return len(_paths(context, [statement])) == len(statement.names)
    if isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Call):
        return ".disable_" in (context.symbol(statement.value.func) or "")
    return isinstance(statement, ast.Assign) and path_of(context, statement.value) is not None


def _catches_missing_names(handler: ast.ExceptHandler) -> bool:
    caught = handler.type.elts if isinstance(handler.type, ast.Tuple) else [handler.type]
    return any(kind is None or ast.unparse(kind) in _MISSING_NAME for kind in caught)


def _settle_try(context: Context, module: Module, node: ast.Try) -> None:
    if len(node.handlers) != 1 or node.finalbody or not _catches_missing_names(handler := node.handlers[0]):
        return
    first, paths = node.body[0], _paths(context, node.body)
    is_simple = isinstance(first, ast.Assign | ast.Expr | ast.Return | Import) and not any(
        isinstance(inner, ast.Lambda | ast.IfExp | ast.BoolOp) for inner in walk(first)
    )
    reads_error = any(isinstance(n, ast.Name) and n.id == handler.name for n in walk(handler))
    if is_simple and _lacks_a_name(context, [first]) and not reads_error:
        blocks = [handler.body]
    elif not paths or not all(map(api.is_in_tf1, paths)):
        return
    elif _lacks_a_name(context, handler.body) or (
        all(_only_names(context, statement) for statement in node.body)
        # Without another TensorFlow to fall back on, the import is of an optional dependency.
        and (_paths(context, handler.body) or all(api.canonical(path) != "tf" for path in paths))
    ):
        blocks = [node.body, node.orelse]
    else:
        return
    context.editors[module].rewrites[node] = lambda render: "".join(_lines(b, render) for b in blocks)
