"""Removes the variables that the rewrite left unread, and the statements that it left with nothing to do."""

from __future__ import annotations

import ast
import re

from transforms.analysis.project import Module
from transforms.refine.tidy.purity import is_pure
from transforms.refine.tidy.scopes import Scope
from transforms.refine.tidy.sheets import Edit, Round, Sheet, own_blocks
from transforms.syntax import blocks_of

_NOTHING = ("None", "tf.no_op()")
_DISCARDS = re.compile(r"_(, _)+ = (?=\w)")


def remove_unread_variables(round_: Round, sheet: Sheet, scope: Scope) -> None:
    if isinstance(scope, ast.Module):
        return
    names = sheet.names[scope]
    for name in [name for name in names.writes if name not in names.reads and name != "_"]:
        earlier = [sheet.original.names[version] for version in sheet.versions(scope)]
        unread = [write for each in earlier if name not in each.reads for write in each.writes.get(name, ())]
        # Nobody minds an unread name among others that are unpacked, as in `_, loss = sess.run(...)`.
        was_unpacked = all(_is_unpacked(sheet.original.module, write) for write in unread)
        if names.is_plain(name) and was_unpacked:
            for target in names.writes[name]:
                if isinstance(target, ast.Name) and not (unread and _is_unpacked(sheet.module, target)):
                    edit = _without(round_, sheet, target, "_" not in names.reads)
                    round_.change([edit], [(scope, name)])


def _can_go(round_: Round, sheet: Sheet, value: ast.expr) -> bool:
    """In a `try`, an expression may be there for the error that it raises."""
    is_probe = any(isinstance(outer, ast.Try) for outer in sheet.module.ancestors(value))
    return is_pure(round_, sheet, value) and (not is_probe or isinstance(value, ast.Constant))


def _is_unpacked(module: Module, target: ast.AST) -> bool:
    return isinstance(module.parents[target], ast.Tuple | ast.List)


def _without(round_: Round, sheet: Sheet, target: ast.Name, may_discard: bool) -> Edit | None:
    parent = sheet.module.parents[target]
    statement = sheet.module.statement_of(target)
    if isinstance(parent, ast.withitem):
        start, end = sheet.span(parent.context_expr)[1], sheet.span(target)[1]
        is_plain = sheet.text[start:end].split() == ["as", target.id]
        return Edit(sheet, start, end, "") if is_plain else None
    if not isinstance(statement, ast.Assign):
        return None
    if parent is statement and len(statement.targets) > 1:
        following = [*statement.targets, statement.value][statement.targets.index(target) + 1]
        start = sheet.span(target)[0]
        rest = sheet.text[sheet.text.index("=", start) + 1 :].lstrip(" ")
        return (
            Edit(sheet, start, len(sheet.text) - len(rest), "") if following.lineno == target.lineno else None
        )
    value = paired_value(sheet, statement, target)
    if value and _can_go(round_, sheet, value) and (edit := without_pair(sheet, statement, target)):
        return edit
    if parent is statement and isinstance(value, ast.Call) and value.lineno == statement.lineno:
        equals = sheet.text.index("=", sheet.span(target)[1]) + 1
        return Edit(sheet, sheet.span(target)[0], equals + (sheet.text[equals] == " "), "")
    is_left_over = parent is statement or sheet.is_new(statement) or value or _was_read(sheet, target.id)
    return sheet.replacing(target, "_") if may_discard and is_left_over else None


def _was_read(sheet: Sheet, name: str) -> bool:
    return any(
        node.id == name and isinstance(node.ctx, ast.Load)
        for node in sheet.original.module.nodes_of(ast.Name)
    )


def paired_value(sheet: Sheet, statement: ast.Assign, target: ast.AST) -> ast.expr | None:
    """What `a = x` or `a, b = x, y` gives to one of its targets."""
    match statement:
        case ast.Assign([only], value) if only is target:
            return value
        case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if target in targets:
            is_plain = not any(isinstance(each, ast.Starred) for each in (*targets, *values))
            return values[targets.index(target)] if is_plain and len(targets) == len(values) else None
    return None


def without_pair(sheet: Sheet, statement: ast.Assign, target: ast.AST) -> Edit | None:
    """Takes out a target that has a `paired_value`, and that value."""
    targets, values = statement.targets[0], statement.value
    if not (isinstance(targets, ast.Tuple) and isinstance(values, ast.Tuple)) or len(targets.elts) == 1:
        return sheet.removing(statement)
    kept = [pair for pair in zip(targets.elts, values.elts, strict=True) if pair[0] is not target]
    text = " = ".join(", ".join(map(sheet.source, side)) for side in zip(*kept, strict=True))
    return None if "\n" in sheet.source(statement) else sheet.replacing(statement, text)


def remove_idle_statements(round_: Round, sheet: Sheet, scope: Scope) -> None:
    before = sheet.original.module.text if isinstance(scope, ast.Module) else ""
    if isinstance(scope, ast.FunctionDef):
        before = "\n".join(map(sheet.original.text_of, sheet.versions(scope)))
    may_drop_pass = "pass" not in before.split()
    for block in own_blocks(scope):
        for statement in block:
            if isinstance(statement, ast.Assign):
                _drop_discards(round_, sheet, statement)
                continue
            if isinstance(statement, ast.Expr):
                is_text = isinstance(getattr(statement.value, "value", None), str | type(...))
                # At the top level of a notebook, a value is there to be shown.
                may_go = isinstance(scope, ast.FunctionDef) or sheet.source(statement) in _NOTHING
                is_idle = (
                    may_go
                    and not is_text
                    and sheet.is_new(statement)
                    and _can_go(round_, sheet, statement.value)
                )
            elif isinstance(statement, ast.Pass):
                is_idle = may_drop_pass and len(block) > 1
            else:
                is_idle = may_drop_pass and _is_hollow(round_, sheet, statement)
            if is_idle:
                round_.change([sheet.removing(statement)])


def _drop_discards(round_: Round, sheet: Sheet, statement: ast.Assign) -> None:
    start = sheet.span(statement)[0]
    if isinstance(statement.value, ast.Call) and (found := _DISCARDS.match(sheet.text, start)):
        is_read = "_" in sheet.names[sheet.scope_of(statement)].reads
        if len(statement.targets) == 1 and sheet.is_new(statement) and not is_read:
            round_.change([Edit(sheet, start, found.end(), "")])


def _is_hollow(round_: Round, sheet: Sheet, statement: ast.stmt) -> bool:
    if not isinstance(statement, ast.If | ast.Try) or sheet.source(statement).startswith("elif"):
        return False
    is_empty = all(isinstance(inner, ast.Pass) for block in blocks_of(statement) for inner in block)
    return is_empty and (isinstance(statement, ast.Try) or is_pure(round_, sheet, statement.test))
