"""Closes the gaps around new statements, which were spaced as definitions or stood beside some."""

from __future__ import annotations

import ast
import itertools
import re

from transforms.refine.draft import Draft
from transforms.refine.tidy.sheets import Edit, Round, Sheet, once
from transforms.syntax import blocks_of

_SIMPLE = (ast.Assign, ast.Expr, ast.Return)


def close_gaps(draft: Draft) -> None:
    once(draft, _close_gaps)


def _close_gaps(round_: Round) -> None:
    for sheet in round_.sheets.values():
        owners = (sheet.module.tree, *(s for s in sheet.module.statements if hasattr(s, "body")))
        for block in (block for owner in owners for block in blocks_of(owner)):
            for above, below in itertools.pairwise(block):
                if isinstance(above, ast.Assign) and isinstance(below, _SIMPLE):
                    round_.change(_gap_edits(sheet, above, below))


def _gap_edits(sheet: Sheet, above: ast.Assign, below: ast.stmt) -> list[Edit]:
    between = sheet.lines[above.end_lineno : below.lineno - 1]
    if not between or any(line.strip() for line in between):
        return []
    start, end = sheet.line_span(above)[1], sheet.line_span(below)[0]
    is_alone = not sheet.lines[below.end_lineno or 0].strip()
    if is_alone and _is_added(sheet, below):
        return [Edit(sheet, start, end, "")]
    return [Edit(sheet, start, end, "\n")] if len(between) > 1 and _is_added(sheet, above) else []


def _is_added(sheet: Sheet, statement: ast.stmt) -> bool:
    """Whether it assigns a name that the user never did."""
    match statement:
        case ast.Assign([ast.Name(name)]) if sheet.is_new(statement):
            return not re.search(rf"\b{name}\b[\w., ]*= ", sheet.original.module.text)
    return False
