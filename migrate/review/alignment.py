"""Lays two versions of a file side by side."""

from __future__ import annotations

import difflib
import functools
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(r"\w+|\s+|.")
_ALIKE = 0.45  # the share of words that two lines have in common, if one is to stand as an edit of the other
_MOST_PAIRS = 40_000
_MOST_TOKENS = 400


@dataclass(frozen=True)
class Line:
    number: int
    text: str


@dataclass(frozen=True)
class Row:
    old: Line | None
    new: Line | None

    @property
    def texts(self) -> tuple[str, str]:
        return (self.old.text if self.old else "", self.new.text if self.new else "")

    @property
    def is_changed(self) -> bool:
        return not (self.old and self.new and self.old.text == self.new.text)


def align(before: str, after: str) -> list[Row]:
    """Every line of both, in order. Lines that only moved left or right share a row."""
    old, new = (_lines(text) for text in (before, after))
    # Blank lines would anchor unrelated stretches to each other.
    old_keys, new_keys = ([line.text.strip() for line in lines] for lines in (old, new))
    matcher = difflib.SequenceMatcher(lambda key: not key, old_keys, new_keys, autojunk=False)
    rows: list[Row] = []
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        sides = old[start:end], new[new_start:new_end]
        rows += map(Row, *sides) if kind == "equal" else _paired(*sides)
    return rows


def differences(row: Row) -> tuple[list[tuple[str, bool]], list[tuple[str, bool]]]:
    """Each side in pieces, and whether the piece is what the edit changed."""
    old, new = (_TOKEN.findall(text.lstrip()) for text in row.texts)
    if not (row.is_changed and are_alike(*row.texts)) or len(old) + len(new) > _MOST_TOKENS:
        return [(row.texts[0], False)], [(row.texts[1], False)]
    old_indent, new_indent = (text.removesuffix(text.lstrip()) for text in row.texts)
    blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return (
        [(old_indent, False), *(("".join(old[i:j]), kind != "equal") for kind, i, j, _, _ in blocks)],
        [(new_indent, False), *(("".join(new[i:j]), kind != "equal") for kind, _, _, i, j in blocks)],
    )


def are_alike(old: str, new: str) -> bool:
    return _likeness(old, new) >= _ALIKE


def _lines(text: str) -> list[Line]:
    lines = text.removesuffix("\n").split("\n") if text else []
    return [Line(number, line) for number, line in enumerate(lines, 1)]


@functools.lru_cache(maxsize=4096)
def _words(text: str) -> frozenset[str]:
    return frozenset(re.findall(r"\w+", text))


def _likeness(old: str, new: str) -> float:
    first, second = _words(old), _words(new)
    return 2 * len(first & second) / (len(first) + len(second) or 1)


def _paired(old: list[Line], new: list[Line]) -> Iterator[Row]:
    """Pairs the most alike lines first, then those on either side of them."""
    pairs = itertools.product(range(len(old)), range(len(new))) if len(old) * len(new) <= _MOST_PAIRS else ()
    scored = sorted((-_likeness(old[i].text, new[j].text), i, j) for i, j in pairs)
    chosen: list[tuple[int, int]] = []
    for score, i, j in scored:
        if -score >= _ALIKE and all((i - a) * (j - b) > 0 for a, b in chosen):
            chosen.append((i, j))
    done, new_done = 0, 0
    for i, j in [*sorted(chosen), (len(old), len(new))]:
        yield from itertools.starmap(Row, itertools.zip_longest(old[done:i], new[new_done:j]))
        yield from map(Row, old[i : i + 1], new[j : j + 1])
        done, new_done = i + 1, j + 1
