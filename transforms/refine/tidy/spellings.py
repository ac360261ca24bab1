"""Plainer ways to write what the rewriter put together from parts."""

from __future__ import annotations

import ast
import re

from transforms.refine.draft import Draft, dotted
from transforms.refine.tidy.scopes import Scope
from transforms.refine.tidy.sheets import Edit, Round, Sheet, once, own_blocks
from transforms.syntax import walk

CLUMSY = re.compile(r"=\((not )?\w+\)|tuple\(\[| if \(?(True|False)\)? else |= \(iter\(")
_VARIABLE_LIST = re.compile(
    r"""\btf2_support\.get_collection\((['"])((?:trainable_|local_|model_)?variables)\1(?:, *|(?=\)))"""
)
_UPDATES = r"""get_collection\(['"]update_ops['"]"""
_MAY_ADD_UPDATES = (
    r"(?i)batch_?(re)?norm|add_to_collection|get_collection_ref|updates_collections|getattr\(tf2_support"
    r"""|(?<!get_collection\()['"]update_ops['"]"""
)


def name_variable_lists(draft: Draft) -> None:
    """`trainable_variables(scope)` for the collection of that name."""

    def named(call: re.Match[str]) -> str:
        return f"tf2_support.{'global_' * (call[2] == 'variables')}{call[2]}("

    texts = {
        module: _VARIABLE_LIST.sub(named, module.text)
        for module in draft.modules
        if "get_collection(" in module.text
    }
    draft.update({module.path: text for module, text in texts.items() if text != module.text})


def remove_empty_updates(draft: Draft) -> None:
    """In a program where nothing makes an update, there is none to apply."""
    once(draft, _remove_empty_updates)


def _remove_empty_updates(round_: Round) -> None:
    sheets = [sheet for sheet in round_.sheets.values() if re.search(_UPDATES, sheet.text)]
    is_whole = round_.draft.is_complete and round_.mentions(r"\.GradientTape\(")
    for sheet in sheets if sheets and is_whole and not round_.mentions(_MAY_ADD_UPDATES) else ():
        for statement in sheet.module.statements:
            match statement:
                case ast.Expr(ast.Call(function, [updates], [])):
                    is_applied = dotted(sheet.module, function) == "tf2_support.apply_updates"
                    if is_applied and _are_all_updates(sheet, updates):
                        round_.change([sheet.removing(statement)])


def _are_all_updates(sheet: Sheet, expr: ast.expr) -> bool:
    if isinstance(expr, ast.Name):
        names = sheet.names[sheet.scope_of(expr)]
        write = names.only_write(expr.id)
        statement = write and sheet.module.parents[write]
        if (
            not isinstance(statement, ast.Assign)
            or len(statement.targets) > 1
            or len(names.reads[expr.id]) > 1
        ):
            return False
        expr = statement.value
    return bool(re.fullmatch(rf"tf2_support\.{_UPDATES}\)", sheet.source(expr)))


def simplify_expressions(round_: Round, sheet: Sheet, scope: Scope) -> None:
    for statement in (s for block in own_blocks(scope) for s in block if not hasattr(s, "body")):
        if CLUMSY.search(sheet.source(statement)):
            for node in walk(statement):
                if (edit := _simpler(sheet, node)) and sheet.source(node) not in sheet.original.module.text:
                    round_.change([edit] if "#" not in sheet.source(node) else [None])


def _simpler(sheet: Sheet, node: ast.AST) -> Edit | None:
    match node:
        case ast.Assign([target], ast.Call(ast.Name("iter")) as value):
            text = f"{sheet.source(target)} = {sheet.source(value)}"
            return sheet.replacing(node, text) if text != sheet.source(node) else None
        case ast.keyword(str(name), ast.Name() | ast.Constant() | ast.UnaryOp() as value):
            text = sheet.source(value)
            return (
                sheet.replacing(node, f"{name}={text}") if sheet.source(node) == f"{name}=({text})" else None
            )
        case ast.Call(ast.Name("tuple"), [ast.List([_, _, *_]) as items], []):
            return sheet.replacing(node, f"({sheet.source(items)[1:-1]})")
        case ast.IfExp(ast.Constant(bool(is_true)), first, second):
            chosen = first if is_true else second
            is_atom = isinstance(chosen, ast.Name | ast.Constant | ast.Call | ast.Attribute)
            return (
                sheet.replacing(node, sheet.source(chosen))
                if is_atom and "\n" not in sheet.source(node)
                else None
            )
    return None


def align_docstrings(draft: Draft) -> None:
    """Strings keep their text when code moves, but a docstring is indented with its function."""
    once(draft, _align_docstrings)


def _align_docstrings(round_: Round) -> None:
    for sheet in round_.sheets.values():
        for definition in sheet.paths:
            first = definition.body[0]
            if first.lineno == first.end_lineno or ast.get_docstring(definition, clean=False) is None:
                continue
            text, new = sheet.source(first), sheet.indentation(first)
            for version in sheet.versions(definition):
                old = sheet.original.lines[version.body[0].lineno - 1][: version.body[0].col_offset]
                is_same = ast.get_docstring(version, clean=False) == ast.get_docstring(
                    definition, clean=False
                )
                if is_same and old != new and old.isspace() and "\\\n" not in text:
                    if (moved := re.sub(rf"\n{old}(?=.*\S)", f"\n{new}", text)) != text:
                        round_.change([sheet.replacing(first, moved)])
                    break
