"""Works out which two programs are meant, and makes the scratch copies that they run in."""

from __future__ import annotations

import difflib
import os
import shutil
import stat
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from migrate import api, journal
from migrate.errors import InputError
from migrate.notebooks.running import make_runnable
from migrate.walking import is_notebook

_LINKED_FROM_BYTES = 64 << 20
_COPIED_BYTES = 1 << 30
_MOST_FILES = 20_000
_LEFT_OUT = frozenset({".git", ".hg", "__pycache__", "node_modules", journal.STATE_FOLDER})


@dataclass(frozen=True)
class Program:
    """A script below `root`, started from `folder`. `replaced` overlays files; None removes one.

    `ported` has, for each file that was turned from Python 2 into 3, the line that each new line was on.
    """

    root: Path
    folder: Path
    script: Path
    replaced: Mapping[Path, bytes | None] = field(default_factory=dict)
    ported: Mapping[Path, list[int]] = field(default_factory=dict)

    @classmethod
    def at(cls, script: Path, replaced: Mapping[Path, bytes | None] | None = None) -> Program:
        """Starts it from the current folder if it is a script below that, else from its own."""
        script = script.parent.resolve() / script.name
        here = Path.cwd().resolve()
        folder = here if script.is_relative_to(here) and not is_notebook(script) else script.parent
        # The whole repository is copied if it is small, so that paths like ../data keep working.
        repository = next((p for p in (folder, *folder.parents) if (p / ".git").exists()), folder)
        root = repository if repository == folder or _is_small(repository) else folder
        root = Path(os.path.commonpath([root, *(path.parent for path in replaced or ())]))
        return cls(root, folder, script, replaced or {})

    def in_python3(self) -> Program:
        """TF 1.15.5 runs on Python 3.7 here, so a Python 2 original gets that one step of the migration."""
        if not (sources := api.python3_sources(self.script, self.replaced)):
            return self
        ported = {
            path: _old_lines(self.replaced.get(path) or path.read_bytes(), content)
            for path, content in sources.items()
        }
        return replace(Program.at(self.script, {**self.replaced, **sources}), ported=ported)

    def copy_to(self, target: Path) -> Program:
        try:
            _copy_tree(self.root, target)
            for path, content in self.replaced.items():
                copy = target / path.relative_to(self.root)
                if not copy.parent.resolve().is_relative_to(target):
                    raise InputError(f"{path} is in a linked folder, which verify cannot copy")
                copy.unlink(missing_ok=True)
                if content is not None:
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    copy.write_bytes(content)
            make_runnable(target / self.script.relative_to(self.root))
        except OSError as error:
            raise InputError(f"cannot make a scratch copy of {self.root}: {error}") from error
        folder, script = (target / path.relative_to(self.root) for path in (self.folder, self.script))
        return Program(target, folder, script)


class NotMigrated(Exception):
    """tflift could not migrate the program completely, so there is nothing to run."""


def both_versions(
    script: Path,
    tf1_python: str | Path | None,
    options: api.Options | None = None,
    plan: api.Plan | None = None,
) -> tuple[Program, Program]:
    """Takes the original from the undo journal if the project was applied, else migrates a copy."""
    tree = None if plan else journal.original_tree(script)
    originals = {tree.root / path: content for path, content in tree.files.items()} if tree else {}
    if script.resolve() in originals:
        return Program.at(script, originals), Program.at(script)
    plan = plan or api.plan([script], tf1_python=tf1_python, options=options, in_place=False)
    if plan.unusable:
        raise InputError("; ".join(map(str, plan.findings)))
    runs = any(entry.runs and plan.root / entry.path == script.resolve() for entry in plan.entry_points)
    if not plan.complete and not runs:
        raise NotMigrated("\n".join(map(str, plan.left)))
    changes = {plan.root / change.path: change.after for change in plan.changes}
    if changes:
        return Program.at(script), Program.at(script, changes)
    if any(plan.root / path in originals for path in plan.project.sources):
        return Program.at(script, originals), Program.at(script)
    raise InputError(
        f"{script} has nothing to migrate, and no undo journal holds an original of it; "
        "name both programs: tflift verify ORIGINAL MIGRATED"
    )


def _old_lines(old: bytes, new: bytes) -> list[int]:
    before, after = ([line.strip() for line in text.splitlines()] for text in (old, new))
    blocks = difflib.SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    # Lines are mostly added above the ones that change, so each block is counted from its end.
    return [
        max(end - (stop - 1 - line), start + 1)
        for _, start, end, first, stop in blocks
        for line in range(first, stop)
    ]


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if entry.name not in _LEFT_OUT and not _is_environment(entry)]


def _is_environment(entry: os.DirEntry[str]) -> bool:
    marks = ("pyvenv.cfg", "conda-meta")
    return entry.is_dir() and any(os.path.exists(os.path.join(entry.path, mark)) for mark in marks)


def _is_inner_link(entry: os.DirEntry[str], root: Path) -> bool:
    return entry.is_symlink() and Path(os.path.realpath(entry)).is_relative_to(root)


def _is_small(root: Path) -> bool:
    waiting, count = [root], 0
    while waiting and count <= _MOST_FILES:
        try:
            entries = _entries(waiting.pop())
        except OSError:
            continue
        count += len(entries)
        waiting += [Path(entry) for entry in entries if entry.is_dir(follow_symlinks=False)]
    return count <= _MOST_FILES


def _copy_tree(root: Path, target: Path) -> None:
    """Folders are always real, so new files stay in the copy. Large files are linked: they are data."""
    waiting, room, count = [root], _COPIED_BYTES, 0
    while waiting:
        folder = waiting.pop(0)
        (target / folder.relative_to(root)).mkdir(parents=True)
        for entry in _entries(folder) if os.access(folder, os.R_OK | os.X_OK) else ():
            source, copy = Path(entry), target / Path(entry).relative_to(root)
            count += 1
            if entry.is_dir(follow_symlinks=False):
                waiting.append(source)
            elif entry.is_dir() or not entry.is_file() or _is_inner_link(entry, root):
                real = Path(os.path.realpath(source))
                copy.symlink_to(target / real.relative_to(root) if real.is_relative_to(root) else real)
            elif not os.access(source, os.R_OK):
                continue
            elif source.suffix != ".py" and (
                count > _MOST_FILES or entry.stat().st_size > min(room, _LINKED_FROM_BYTES)
            ):
                copy.symlink_to(source)
            else:
                room -= entry.stat().st_size
                shutil.copy2(source, copy)
                copy.chmod(copy.stat().st_mode | stat.S_IWUSR)
