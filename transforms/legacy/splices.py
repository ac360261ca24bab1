"""Small edits to a text, with a record of where each line came from."""

from __future__ import annotations

import bisect
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Splice = tuple[int, int, str]  # the offsets of the old text, and the new


class Fix(NamedTuple):
    """Splices that are made together or not at all."""

    splices: Sequence[Splice]
    imports: Sequence[str] = ()  # statements that the new text needs


def compatible(fixes: Iterable[Fix]) -> list[Fix]:
    """Drops each fix that touches an earlier one. It will be found again in the new text."""
    taken: list[tuple[int, int]] = []
    kept = []
    for fix in fixes:
        places = [(bisect.bisect_left(taken, (end + 1, 0)), start) for start, end, _ in fix.splices]
        if not any(place and taken[place - 1][1] >= start for place, start in places):
            kept.append(fix)
            for start, end, _ in fix.splices:
                bisect.insort(taken, (start, end))
    return kept


def spliced(text: str, origins: Sequence[int], splices: Iterable[Splice]) -> tuple[str, list[int]]:
    """The new text and its origins: for each line, its number in the user's file."""
    pieces: list[str] = []
    new_origins = [origins[0]]
    position = line = 0
    for start, end, new in [*sorted(splices, key=lambda splice: splice[:2]), (len(text), len(text), "")]:
        kept, removed = text.count("\n", position, start), text.count("\n", start, end)
        new_origins += origins[line + 1 : line + 1 + kept]
        line += kept
        new_origins += (origins[line + min(n + 1, removed)] for n in range(new.count("\n")))
        line += removed
        if new.endswith("\n") or (not new and text[start - 1 : start] in ("", "\n")):
            new_origins[-1] = origins[line]
        pieces += [text[position:start], new]
        position = end
    return "".join([*pieces, text[position:]]), new_origins


def own_lines(text: str) -> list[int]:
    """The origins of a text that has not been edited."""
    return list(range(1, text.count("\n") + 2))
