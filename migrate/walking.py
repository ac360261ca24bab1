"""Finds the source files in a folder, less virtual environments and what git or the user excludes."""

from __future__ import annotations

import fnmatch
import itertools
import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

_SKIPPED_FOLDERS = {"__pycache__", "dist-packages", "node_modules", "site-packages"}
_ENVIRONMENT_MARKS = ("pyvenv.cfg", "conda-meta", "bin/activate_this.py")

_OnError = Callable[[OSError], None] | None


def is_notebook(file: PurePath) -> bool:
    return file.suffix.lower() == ".ipynb"


def has_source_name(file: PurePath) -> bool:
    return file.suffix.lower() == ".py" or is_notebook(file)


def walk(
    folder: Path, on_error: _OnError = None, is_pruned: Callable[[Path], bool] = lambda folder: False
) -> Iterator[Path]:
    """Every file and link below `folder`, outside hidden folders and virtual environments."""
    for parent, folders, names in os.walk(folder, onerror=on_error):
        below = [Path(parent, name) for name in sorted(folders)]
        links = [path.name for path in below if os.path.islink(path)]
        folders[:] = [path.name for path in below if not (_is_foreign(path) or is_pruned(path))]
        yield from (Path(parent, name) for name in sorted(names + links))


def folders_below(folder: Path) -> set[Path]:
    """The folders on the way to each file that `walk` finds."""
    return {parent for file in walk(folder) for parent in file.parents if folder in parent.parents}


def python_files(
    folder: Path, exclude: Sequence[str] = (), on_error: _OnError = None, most_entries: int | None = None
) -> Iterator[Path]:
    """The sources below `folder`, an absolute path, that neither git nor `exclude` leaves out."""
    ignores, is_excluded = _GitIgnores(folder), matcher(exclude, [folder, Path.cwd()])
    entries = walk(folder, on_error, lambda below: ignores.covers(below, "/") or is_excluded(below))
    for file in itertools.islice(entries, most_entries):
        if not has_source_name(file) or file.name.startswith("."):
            continue
        # A dangling link stays in, to be reported; a pipe would block the read.
        is_readable = os.path.isfile(file) or not os.path.exists(file)
        if is_readable and not ignores.covers(file) and not is_excluded(file):
            yield file


def matcher(patterns: Sequence[str], bases: Sequence[Path]) -> Callable[[Path], bool]:
    """Tests whether a glob pattern matches an absolute path, or a folder above it.

    A relative pattern is matched by name, and by the path from each of `bases`.
    """
    relative = [Path(pattern).as_posix() for pattern in patterns if not os.path.isabs(pattern)]
    absolute = [Path(pattern).as_posix() for pattern in patterns if os.path.isabs(pattern)]

    def matches(file: Path) -> bool:
        below = [file.relative_to(base) for base in bases if base in file.parents]
        steps = [step for path in below or [Path(file.name)] for step in [path, *path.parents][:-1]]
        names = {name for step in steps for name in (step.name, step.as_posix())}
        places = [path.as_posix() for path in (file, *file.parents)]
        return any(fnmatch.filter(names, p) for p in relative) or any(
            fnmatch.filter(places, p) for p in absolute
        )

    return matches if patterns else lambda file: False


def _is_foreign(folder: Path) -> bool:
    if folder.name.startswith(".") or folder.name in _SKIPPED_FOLDERS:
        return True
    return any(os.path.exists(folder / mark) for mark in _ENVIRONMENT_MARKS)


class _GitIgnores:
    """The ignore files that hold below a folder. Who names an ignored folder wants what is in it."""

    def __init__(self, start: Path) -> None:
        self._rules: dict[Path, list[tuple[Path, GitIgnoreSpec]]] = {}
        line = [start, *start.parents]
        self._top = next((folder for folder in line if os.path.exists(folder / ".git")), start)
        if any(self.covers(folder, "/") for folder in line[: line.index(self._top)]):
            self._top, self._rules = start, {}

    def covers(self, path: Path, ending: str = "") -> bool:
        """`ending` is a slash for a folder. The nearest file with a matching rule decides."""
        for base, rules in self._rules_in(path.parent):
            if (verdict := rules.check_file(path.relative_to(base).as_posix() + ending).include) is not None:
                return verdict
        return False

    def _rules_in(self, folder: Path) -> list[tuple[Path, GitIgnoreSpec]]:
        if folder not in self._rules:
            is_repository = os.path.exists(folder / ".git")
            files = [folder / ".gitignore", *[folder / ".git/info/exclude"] * is_repository]
            inherited = [] if is_repository or folder == self._top else self._rules_in(folder.parent)
            self._rules[folder] = [(folder, rules) for rules in map(_read_rules, files) if rules] + inherited
        return self._rules[folder]


def _read_rules(file: Path) -> GitIgnoreSpec | None:
    if not (os.path.isfile(file) and os.access(file, os.R_OK)):
        return None
    lines = file.read_text(encoding="utf-8-sig", errors="surrogateescape").splitlines()
    if not (lines := [line for line in lines if line.strip() and not line.startswith("#")]):
        return None
    from pathspec import GitIgnoreSpec

    def is_valid(line: str) -> bool:
        try:
            GitIgnoreSpec.from_lines([line])
        except (ValueError, re.error):  # git passes over such a line too
            return False
        return True

    return GitIgnoreSpec.from_lines(filter(is_valid, lines))
