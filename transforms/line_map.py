"""Finds the line in one version of a text that stands for a line of another."""

from __future__ import annotations

import bisect
import difflib
import functools
from collections import Counter
from dataclasses import replace

from transforms.findings import Finding

_Change = tuple[int, int, int, int, bool]  # the lines from and to in each text, and whether they are equal


def moved(finding: Finding, old: str, new: str) -> Finding:
    """The finding, which is at a line of `old`, at the corresponding line of `new`."""
    if old == new:
        return finding
    for start, end, new_start, new_end, is_equal in _changes(old, new):
        if start < finding.line <= end:
            line = min(new_start + finding.line - start, max(new_end, new_start + 1))
            return replace(finding, line=line, column=finding.column if is_equal else 1)
    return finding


@functools.lru_cache(maxsize=32)
def _changes(old: str, new: str) -> list[_Change]:
    """difflib takes quadratic time, so it only gets what lies between the lines that surely match."""
    before, after = old.split("\n"), new.split("\n")
    found: list[_Change] = []
    start = new_start = 0
    for end, new_end in [*_anchors(before, after), (len(before), len(after))]:
        ours, theirs = before[start:end], after[new_start:new_end]
        if ours == theirs:
            found.append((start, end, new_start, new_end, True))
        else:
            opcodes = difflib.SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
            found += [
                (start + a, start + b, new_start + c, new_start + d, kind == "equal")
                for kind, a, b, c, d in opcodes
            ]
        start, new_start = end, new_end
    return found


def _anchors(before: list[str], after: list[str]) -> list[tuple[int, int]]:
    """The longest run, in order, of the lines that each text has exactly once."""
    counts, new_counts = Counter(before), Counter(after)
    places = {line: number for number, line in enumerate(after) if new_counts[line] == 1}
    ends: list[int] = []  # the lowest place that a run of each length can end at
    runs: list[tuple[int, int, int]] = []  # a line's two places, and the length of the run before it
    for number, line in enumerate(before):
        if counts[line] == 1 and line in places:
            length = bisect.bisect_left(ends, places[line])
            ends[length : length + 1] = [places[line]]
            runs.append((number, places[line], length))
    chosen: list[tuple[int, int]] = []
    for number, place, length in reversed(runs):
        if length == len(ends) - 1 - len(chosen):
            chosen.append((number, place))
    return chosen[::-1]
