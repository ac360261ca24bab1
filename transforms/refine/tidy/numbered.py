"""Takes the number off a new variable, where the plain name has turned out to be free."""

from __future__ import annotations

import ast
import functools
import itertools
import re
from collections import defaultdict

from transforms.refine.tidy.scopes import Scope
from transforms.refine.tidy.sheets import Round, Sheet
from transforms.refine.tidy.temporaries import is_private
from transforms.syntax import end_of, start_of

NUMBERED = re.compile(r"\b([A-Za-z]\w*)_[2-9]\d?\b")
_NUMBER = re.compile("_[2-9]")  # much quicker to search for
_Range = tuple[tuple[int, int], tuple[int, int]]


def drop_numbers(round_: Round, sheet: Sheet, scope: Scope) -> None:
    if all(name in sheet.original.variables for name in _numbered_words(sheet.text)):
        return
    own = sheet.original.variables
    names = sheet.names[scope]
    families: dict[str, list[str]] = defaultdict(list)
    for name, writes in names.writes.items():
        is_variable = all(isinstance(write, ast.Name) for write in writes)
        if is_variable and name not in own and (found := NUMBERED.fullmatch(name)):
            families[found[1]] += [name] * is_private(round_, sheet, scope, name)
    for plain, members in families.items():
        if plain not in names and (isinstance(scope, ast.FunctionDef) or plain not in own):
            renamed = members if _take_turns(sheet, scope, members) else members[:1]
        elif plain in names.writes and is_private(round_, sheet, scope, plain) and plain not in own:
            renamed = members * _take_turns(sheet, scope, [plain, *members])
        else:
            continue
        uses = {use for name in renamed for use in (*names.writes[name], *names.reads.get(name, ()))}
        if uses and all(
            sheet.binder(plain, use) is scope or not _is_inside(sheet, plain, use, scope) for use in uses
        ):
            round_.change(
                [sheet.replacing(use, plain) for use in uses], [(scope, n) for n in (plain, *renamed)]
            )


@functools.lru_cache(maxsize=1)  # each scope of a module asks
def _numbered_words(text: str) -> set[str]:
    lines = (line for line in text.split("\n") if _NUMBER.search(line))
    return {found.group() for line in lines for found in NUMBERED.finditer(line)}


def _is_inside(sheet: Sheet, name: str, use: ast.AST, scope: Scope) -> bool:
    """Whether an inner scope around the use has a variable of this name."""
    return scope in sheet.module.ancestors(sheet.binder(name, use))


def _take_turns(sheet: Sheet, scope: Scope, variables: list[str]) -> bool:
    """Whether each of the variables is last read before the next is assigned."""
    ranges = [_lifetime(sheet, scope, name) for name in variables]
    known = sorted(each for each in ranges if each)
    return len(known) == len(ranges) and all(a[1] <= b[0] for a, b in itertools.pairwise(known))


def _lifetime(sheet: Sheet, scope: Scope, name: str) -> _Range | None:
    """From the end of its only assignment to the end of the last statement in that block that reads it."""
    names = sheet.names[scope]
    write = names.only_write(name)
    statement = write and sheet.module.statement_of(write)
    if not isinstance(statement, ast.Assign) or name in names.read_later:
        return None
    block, last = sheet.block_of(statement), end_of(statement)
    for read in names.reads.get(name, ()):
        reader = next((outer for outer in sheet.module.ancestors(read) if outer in block), None)
        if not reader or start_of(reader) < end_of(statement):
            return None
        last = max(last, end_of(reader))
    return end_of(statement), last
