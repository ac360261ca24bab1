"""A feed dict that only serves the next call becomes that call's keyword arguments."""

from __future__ import annotations

import ast
import itertools
import keyword

from transforms.refine.tidy.purity import is_evaluated_first
from transforms.refine.tidy.scopes import Scope
from transforms.refine.tidy.sheets import Edit, Round, Sheet, own_blocks
from transforms.refine.tidy.temporaries import is_private
from transforms.syntax import walk


def _feed_at(sheet: Sheet, statement: ast.stmt) -> tuple[str, dict[str, str]] | None:
    """The variable and the entries, if this is a dict of parameter names that the rewriter wrote."""
    match statement:
        case ast.Assign([ast.Name(name)], ast.Dict(keys, values)) if keys and sheet.is_new(statement):
            names = [key.value for key in keys if isinstance(key, ast.Constant) and _is_parameter(key.value)]
            is_plain = "#" not in sheet.whole_lines(statement) and all(_fits_a_call(sheet, v) for v in values)
            if is_plain and len(set(names)) == len(keys):
                return name, dict(zip(map(str, names), map(sheet.source, values), strict=True))
    return None


def _is_parameter(key: object) -> bool:
    return isinstance(key, str) and key.isidentifier() and not keyword.iskeyword(key)


def _fits_a_call(sheet: Sheet, value: ast.expr) -> bool:
    text = sheet.source(value)
    needs_brackets = isinstance(value, ast.NamedExpr | ast.Yield | ast.Tuple) and not text.startswith("(")
    return "\n" not in text and not needs_brackets


def join_entries(round_: Round, sheet: Sheet, scope: Scope) -> None:
    """An entry that is added right after the dict is made goes into the literal."""
    for statement, following in (pair for block in own_blocks(scope) for pair in itertools.pairwise(block)):
        match statement, following:
            case (
                ast.Assign([ast.Name(name)], ast.Dict(_, [*_, last])),
                ast.Assign([ast.Subscript(ast.Name(owner), ast.Constant() as key)], value),
            ) if owner == name and sheet.is_new(following) and (feed := _feed_at(sheet, statement)):
                is_adjacent = sheet.line_span(statement)[1] == sheet.line_span(following)[0]
                reads_itself = any(isinstance(node, ast.Name) and node.id == name for node in walk(value))
                end = sheet.span(last)[1]
                is_flat = statement.lineno == statement.end_lineno and sheet.text[end] == "}"
                is_entry = key.value not in feed[1] and _fits_a_call(sheet, value) and not reads_itself
                if is_adjacent and is_flat and is_entry and name not in sheet.names[scope].captured:
                    entry = Edit(sheet, end, end + 1, f", {sheet.source(key)}: {sheet.source(value)}}}")
                    round_.change([entry, sheet.removing(following)], [(scope, name)])


def pass_by_keyword(round_: Round, sheet: Sheet, scope: Scope) -> None:
    edits: dict[str, list[Edit | None]] = {}
    for statement, following in (pair for block in own_blocks(scope) for pair in itertools.pairwise(block)):
        if feed := _feed_at(sheet, statement):
            name, entries = feed
            for node in walk(following) if not hasattr(following, "body") else ():
                match node:
                    case ast.Call(_, [], [ast.keyword(None, ast.Name(given)) as spread]) if given == name:
                        if is_evaluated_first(sheet, spread, following):
                            arguments = ", ".join(f"{key}={value}" for key, value in entries.items())
                            pair = [sheet.removing(statement), sheet.replacing(spread, arguments)]
                            edits.setdefault(name, []).extend(pair)
    for name, found in edits.items():
        is_every_use = len(found) == 2 * len(sheet.names[scope].reads[name])
        if is_every_use and is_private(round_, sheet, scope, name):
            round_.change(found, [(scope, name)])
