"""`get_total_loss()` becomes a sum, where the losses in the collection are those of the lines just above."""

from __future__ import annotations

import ast
import functools
import re

from transforms import naming
from transforms.analysis.project import Module
from transforms.analysis.values import Node
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.context import Context
from transforms.rendering import Renderer
from transforms.syntax import nodes_of_scope

_TOTAL = "tf.losses.get_total_loss"


def add_losses_up(context: Context) -> None:
    """All such calls or none, since the losses become Keras's only if nothing reads their collection."""
    if not any("get_total_loss" in module.text for module in context.modules):
        return
    readers = [node for node in context.nodes if "losses" in node.collections_read]
    sums: dict[ast.AST, tuple[Module, list[ast.Expr | ast.Assign]]] = {}
    for reader in readers:
        statements = _adding_statements(context, reader)
        if not (statements and reader.site):
            return
        if sums.setdefault(reader.expr, (reader.site.frame.module, statements))[1] != statements:
            return
    adding = [statement for _, statements in sums.values() for statement in statements]
    if len(adding) > len(set(adding)):
        return
    has_penalties = any("regulariz" in m.text.lower() for m in context.facts.project.modules.values())
    for call, (module, statements) in sums.items():
        editor = context.editors[module]
        taken = naming.variables(editor.scope_of(call)) | naming.parameters(editor.scope_of(call))
        terms = []
        for statement in statements:
            if isinstance(statement, ast.Assign):
                terms.append(ast.unparse(statement.targets[0]))
            else:
                name = re.sub(r".*_(?=cross_entropy)", "", naming.name_of(statement.value))
                terms.append(naming.fresh(name, {*taken, *terms}))
                editor.rewrites[statement] = functools.partial(_assigned, terms[-1], statement.value)
        assert isinstance(call, ast.Call)
        if has_penalties and not any(_is_false(keyword.value) for keyword in call.keywords):
            terms.append(f"{tensorflow_name(editor)}.losses.get_regularization_loss()")
        is_operand = not isinstance(module.parents[call], ast.stmt | ast.Call | ast.keyword | ast.Tuple)
        total = " + ".join(terms)
        editor.replace(call, f"({total})" if is_operand and len(terms) > 1 else total)


def _assigned(name: str, value: ast.expr, render: Renderer) -> str:
    return f"{name} = {render.expression(value, value)}\n"


def _is_false(expr: ast.expr) -> bool:
    return isinstance(expr, ast.Constant) and expr.value is False


def _adding_statements(context: Context, reader: Node) -> list[ast.Expr | ast.Assign]:
    """None unless each loss in the collection is made by a statement in the same block as the reader."""
    site, call = reader.site, reader.expr
    if reader.name != _TOTAL or not site or not isinstance(call, ast.Call) or call.args:
        return []
    is_plain = all(
        k.arg == "add_regularization_losses" and isinstance(k.value, ast.Constant) for k in call.keywords
    )
    is_repeated = site.loops != (reader.graph.site.loops if reader.graph.site else ())
    may_be_named = any("total_loss:" in module.text for module in context.modules)
    if not is_plain or is_repeated or may_be_named or context.facts.uncalled_root(site):
        return []
    editor = context.editor(site)
    collections = reader.graph.collections
    statements: list[ast.Expr | ast.Assign] = []
    for loss in (node for node in reader.members if node not in collections["regularization_losses"]):
        statement = loss.site.statement if loss.site and loss.site.frame is site.frame else None
        is_loss_call = (
            loss.name.startswith(("tf.losses.", "tf.contrib.losses.")) and "add_loss" not in loss.name
        )
        if not isinstance(statement, ast.Expr | ast.Assign) or statement.value is not loss.expr:
            return []
        if (
            not is_loss_call
            or statement not in editor.block_of(site.statement)
            or not editor.owns_lines(statement)
        ):
            return []
        if "reduction" in loss.arguments or loss not in collections["losses"]:
            return []
        if isinstance(statement, ast.Assign) and not _is_only_assignment(editor.scope_of(call), statement):
            return []
        statements.append(statement)
    return statements


def _is_only_assignment(scope: ast.AST, statement: ast.Assign) -> bool:
    target = statement.targets[0]
    stores = (n for n in nodes_of_scope(scope) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store))
    return isinstance(target, ast.Name) and [n for n in stores if n.id == target.id] == [target]
