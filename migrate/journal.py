"""Writes changes, all or none, and keeps what it takes to undo them under `.tflift/undo/<number>/`.

An entry is complete before the first source file is touched, so an apply that was killed half way can be
undone too. docs/safety.md has the format.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from migrate.errors import InputError
from migrate.locks import locked_tree
from migrate.walking import folders_below
from migrate.writing import create, flush_folder, remove_staged, replace_all, why_unwritable, write_atomically

STATE_FOLDER = ".tflift"
_VERSION = 1
_UNFINISHED = "unfinished"  # in an entry, while its files are being written or restored
_UNCHANGED = "nothing was changed"
_DRAFT = "draft"  # an entry before it is complete, and while it is being removed


@dataclass(frozen=True)
class Change:
    """One file to write. `path` is POSIX style, below the project root; `before` is None for a new file."""

    path: str
    before: bytes | None
    after: bytes


@dataclass(frozen=True)
class OriginalTree:
    """What the files that tflift changed below `root` held at first; None for those that it created."""

    root: Path
    files: dict[str, bytes | None]

    def restore_into(self, copy: Path) -> None:
        """Turns `copy`, a copy of `root`, into the tree as it was before the first apply."""
        for path, content in self.files.items():
            if content is None:
                (copy / path).unlink(missing_ok=True)
            else:
                write_atomically(copy / path, content)


class _Record(NamedTuple):
    path: str
    before: bytes | None
    after_digest: str


class _Entry(NamedTuple):
    folder: Path
    records: list[_Record]
    new_folders: list[str]


def apply(root: Path, changes: Sequence[Change]) -> None:
    """Writes all of `changes` below `root`, or none of them."""
    if not changes:
        return
    with locked_tree(root):
        require_whole([root / STATE_FOLDER])
        is_started = False
        try:
            _settle(root)
            _require_unchanged(root, changes)
            for change in changes:
                if cause := why_unwritable(_target(root, change.path)):
                    raise InputError(f"{root / change.path} {cause}; nothing was changed")
            is_started = True
            folder = _record(root, changes)
            new_first = sorted(changes, key=lambda change: change.before is not None)
            contents = {_target(root, change.path): change.after for change in new_first}
            replace_all(contents, when_staged=lambda: _require_unchanged(root, changes))
            (folder / _UNFINISHED).unlink()
        except BaseException as error:
            state = _roll_back(root) if is_started else _UNCHANGED
            if isinstance(error, OSError):
                place = error.filename or root / STATE_FOLDER
                raise InputError(f"cannot write {place}: {error.strerror}; {state}") from error
            raise


def undo(path: str | os.PathLike[str] = ".", *, force: bool = False) -> list[Path]:
    """Takes back the last apply in the project that holds `path`, and returns the files concerned.

    If one of them was edited since, nothing is touched, unless `force` is set. No file is concerned if the
    last apply was killed before it wrote any.
    """
    place = Path(os.path.realpath(path))
    if not place.exists():
        raise InputError(f"{path}: No such file or directory")
    try:
        root = next(filter(_has_state, [place, *place.parents]), None) or _only_root_below(place)
        with locked_tree(root):
            if _drafts(root) or not _entry_folders(root):
                _remove_leftovers(root)
                return []
            entry = _read_entry(_entry_folders(root)[-1])
            edited = [record.path for record in entry.records if _was_edited(root, record)]
            if edited and not force:
                names = ", ".join(str(root / name) for name in edited)
                raise InputError(
                    f"{names}: edited since the apply, so nothing was undone; --force drops the edits"
                )
            _take_back(root, entry, entry.records)
    except OSError as error:
        place = error.filename or place
        raise InputError(f"cannot restore {place}: {error.strerror}; mend that, and undo again") from error
    return [root / record.path for record in entry.records]


def require_whole(files: Iterable[Path]) -> None:
    """Raises `InputError` if one of the files is in a project that is half way through an apply or undo."""
    for root in {
        folder for parent in {file.parent for file in files} for folder in (parent, *parent.parents)
    }:
        entry = _unfinished_entry(root)
        if entry and 0 < len(_written(root, entry)) < len(entry.records):
            raise InputError(
                f"{root} is half migrated: an apply or undo is running, or was interrupted. "
                f"`tflift undo {root}` makes it whole"
            )


def original_tree(path: str | os.PathLike[str]) -> OriginalTree | None:
    """The originals of the applied project that holds `path`, or None if nothing was applied there."""
    place = Path(path).resolve()
    trees = []
    for root in filter(_entry_folders, [place, *place.parents]):
        newest_first = map(_read_entry, reversed(_entry_folders(root)))
        files = {record.path: record.before for entry in newest_first for record in entry.records}
        trees.append(OriginalTree(root, files))
    rewrote_it = (tree for tree in trees if place.relative_to(tree.root).as_posix() in tree.files)
    return next(rewrote_it, trees[0] if trees else None)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _target(root: Path, path: str) -> Path:
    """Links are written through, but not out of the project."""
    real = Path(os.path.realpath(root / path))
    if not real.is_relative_to(root.resolve()):
        raise InputError(f"{root / path} is a link to {real}, outside the project; nothing was changed")
    return real


def _require_unchanged(root: Path, changes: Sequence[Change]) -> None:
    for change in changes:
        if _content(root / change.path) != change.before:
            raise InputError(f"{root / change.path} changed while tflift ran; nothing was written")


def _is_written(root: Path, record: _Record) -> bool:
    now = _content(root / record.path)
    return now is not None and _digest(now) == record.after_digest


def _written(root: Path, entry: _Entry) -> list[_Record]:
    return [record for record in entry.records if _is_written(root, record)]


def _was_edited(root: Path, record: _Record) -> bool:
    return _content(root / record.path) != record.before and not _is_written(root, record)


def _listed(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _entry_folders(root: Path) -> list[Path]:
    entries = (folder for folder in _listed(root / STATE_FOLDER / "undo") if folder.name.isdecimal())
    return sorted(entries, key=lambda folder: int(folder.name))


def _drafts(root: Path) -> list[Path]:
    return [folder for folder in _listed(root / STATE_FOLDER / "undo") if folder.name.startswith(_DRAFT)]


def _unfinished_entry(root: Path) -> _Entry | None:
    last = _entry_folders(root)[-1:]
    return _read_entry(last[0]) if last and os.path.exists(last[0] / _UNFINISHED) else None


def _has_state(root: Path) -> bool:
    """Whether there is a journal, or what a kill left of the first one."""
    names = {path.name for path in _listed(root / STATE_FOLDER)}
    return os.path.isdir(root / STATE_FOLDER) and ("undo" in names or names <= {".gitignore"})


def _only_root_below(place: Path) -> Path:
    """Lets a bare `tflift undo` follow `tflift apply some/folder`."""
    roots = sorted(filter(_has_state, folders_below(place)))
    if not roots:
        raise InputError(f"{place}: nothing to undo")
    if len(roots) > 1:
        raise InputError(f"several projects were migrated; name one of {', '.join(map(str, roots))}")
    return roots[0]


def _settle(root: Path) -> None:
    """Clears up after a kill that left the tree whole."""
    _remove_leftovers(root)
    if entry := _unfinished_entry(root):
        if _written(root, entry):
            remove_staged(_target(root, record.path) for record in entry.records)
            (entry.folder / _UNFINISHED).unlink()
        else:
            _take_back(root, entry, [])


def _record(root: Path, changes: Sequence[Change]) -> Path:
    parents = {parent for change in changes for parent in Path(change.path).parents}
    journal = {
        "version": _VERSION,
        "files": [
            {
                "path": change.path,
                "before": None if change.before is None else _digest(change.before),
                "after": _digest(change.after),
            }
            for change in changes
        ],
        "new_folders": sorted(parent.as_posix() for parent in parents if not (root / parent).exists()),
    }
    number = max((int(folder.name) for folder in _entry_folders(root)), default=0) + 1
    draft = root / STATE_FOLDER / "undo" / _DRAFT
    draft.mkdir(parents=True)
    if _content(ignore_file := root / STATE_FOLDER / ".gitignore") != b"*\n":
        ignore_file.write_bytes(b"*\n")
    for content, path in {change.before: change.path for change in changes}.items():
        if content is not None:
            create(draft / _digest(content), content, like=root / path)
    create(draft / "journal.json", json.dumps(journal, indent=1).encode())
    create(draft / _UNFINISHED, b"")
    flush_folder(draft)
    _read_entry(draft)  # what cannot be read back must not be relied on
    folder = draft.rename(draft.with_name(f"{number:04}"))
    for parent in (folder.parent, root / STATE_FOLDER, root):
        flush_folder(parent)
    return folder


def _read_entry(folder: Path) -> _Entry:
    def saved(digest: str | None) -> bytes | None:
        content = None if digest is None else (folder / digest).read_bytes()
        if content is not None and _digest(content) != digest:
            raise ValueError(f"the saved copy {digest} was altered")
        return content

    try:
        journal = json.loads((folder / "journal.json").read_bytes())
        if journal["version"] != _VERSION:
            raise InputError(f"{folder} has format {journal['version']}: use the tflift that wrote it")
        records = [_Record(_inside(f["path"]), saved(f["before"]), f["after"]) for f in journal["files"]]
        return _Entry(folder, records, [_inside(path) for path in journal["new_folders"]])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"the undo journal in {folder} is damaged: {error}") from error


def _inside(path: str) -> str:
    if Path(path).anchor or ".." in Path(path).parts:
        raise ValueError(f"{path} is outside the project")
    return path


def _roll_back(root: Path) -> str:
    """After a failed apply. Says what state that leaves. A file that someone else saved meanwhile stays."""
    try:
        if entry := _unfinished_entry(root):
            _take_back(root, entry, _written(root, entry))
        else:
            _remove_leftovers(root)
    except OSError:
        return f"mend that, and `tflift undo {root}` restores the files"
    return _UNCHANGED


def _take_back(root: Path, entry: _Entry, records: Sequence[_Record]) -> None:
    """Restores `records`, and removes the entry."""
    contents = {
        _target(root, record.path): record.before
        for record in sorted(records, key=lambda record: record.before is None)
        if _content(root / record.path) != record.before
    }
    remove_staged(Path(os.path.realpath(root / record.path)) for record in entry.records)
    with contextlib.suppress(OSError):
        (entry.folder / _UNFINISHED).touch()
    replace_all(contents)
    for folder in (root / name for name in reversed(entry.new_folders)):
        if not folder.is_symlink():
            shutil.rmtree(folder / "__pycache__", ignore_errors=True)
            _remove_if_empty(folder)
    entry.folder.rename(entry.folder.with_name(_DRAFT))
    _remove_leftovers(root)


def _remove_leftovers(root: Path) -> None:
    state = root / STATE_FOLDER
    for draft in _drafts(root):
        shutil.rmtree(draft)
    _remove_if_empty(state / "undo")
    if _listed(state) == [state / ".gitignore"]:
        (state / ".gitignore").unlink()
    _remove_if_empty(state)


def _remove_if_empty(folder: Path) -> None:
    if os.path.isdir(folder) and not (folder.is_symlink() or os.path.ismount(folder) or _listed(folder)):
        folder.rmdir()
