"""Splits a migration into parts that can each be written without the others."""

from __future__ import annotations

import posixpath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from migrate.journal import Change


@dataclass(frozen=True)
class Group:
    """Programs that share a changed file. Several groups may have the same `tf2_support.py`."""

    changes: tuple[Change, ...]
    files: frozenset[str]  # all the files of those programs, changed or not


def split(changes: Sequence[Change], programs: Iterable[frozenset[str]]) -> list[Group]:
    """`programs` has the paths that each program reads or needs written."""
    binding = {change.path for change in changes if not is_support(change.path)}
    parts: list[frozenset[str]] = []
    for files in [*programs, *(frozenset([path]) for path in binding)]:
        if changed := files & binding:
            joined = [part for part in parts if not part.isdisjoint(changed)]
            parts = [*(part for part in parts if part not in joined), files.union(*joined)]

    groups = []
    for files in sorted(parts, key=lambda part: min(part & binding)):
        own = [change for change in changes if change.path in files & binding]
        if any(b"tf2_support" in change.after for change in own):
            own += [change for change in changes if change.path in files - binding]
        groups.append(Group(tuple(own), files))
    return groups


def is_support(path: str) -> bool:
    return posixpath.basename(path) == "tf2_support.py"
