"""Writes changes atomically, and keeps what it takes to undo them under `.tflift/undo/<number>/`.

Each entry holds `journal.json` and the earlier bytes of each file, named by their SHA-256. An entry is
complete before the first source file is touched, so an apply that was killed half way can be undone too.
"""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import shutil
import stat
import uuid
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from migrate.errors import InputError
from migrate.walking import folders_below

STATE_FOLDER = ".tflift"
_VERSION = 1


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


@dataclass(frozen=True)
class _Record:
    path: str
    before: bytes | None
    after_digest: str


@dataclass(frozen=True)
class _Entry:
    folder: Path
    records: list[_Record]
    new_folders: list[str]


def write_atomically(path: Path, content: bytes) -> None:
    """Replaces `path` in one step, keeping its mode and, where that is allowed, its owner."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".tflift-{uuid.uuid4().hex}.tmp")
    try:
        with temporary.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            old = path.stat()
            with contextlib.suppress(OSError, AttributeError):
                os.chown(temporary, old.st_uid, old.st_gid)
            temporary.chmod(stat.S_IMODE(old.st_mode))
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def apply(root: Path, changes: Sequence[Change]) -> None:
    """Writes all of `changes` below `root`, or none of them."""
    if not changes:
        return
    target = root / STATE_FOLDER
    entry = None
    try:
        for change in changes:
            if _content(root / change.path) != change.before:
                raise InputError(f"{root / change.path} changed while tflift ran; nothing was written")
        entry = _record(root, changes)
        for change in changes:
            target = root / change.path
            write_atomically(target.resolve(), change.after)
    except BaseException as error:
        if entry:
            _take_back(root, entry)
        if isinstance(error, OSError):
            raise InputError(f"cannot write {target}: {error.strerror}; nothing was changed") from error
        raise


def undo(path: str | os.PathLike[str] = ".", *, force: bool = False) -> list[Path]:
    """Takes back the last apply in the project that holds `path`, and returns the files concerned.

    If one of them was edited since, nothing is touched, unless `force` is set.
    """
    place = Path(path).resolve()
    if not place.exists():
        raise InputError(f"{path}: No such file or directory")
    try:
        root = next(iter(_journalled_roots(place)), None) or _only_root_below(place)
        entry = _read_entry(_entry_folders(root)[-1])
        edited = [record.path for record in entry.records if _was_edited(root, record)]
        if edited and not force:
            names = ", ".join(str(root / name) for name in edited)
            raise InputError(
                f"{names}: edited since the apply, so nothing was undone; --force drops the edits"
            )
        _take_back(root, entry)
    except OSError as error:
        raise InputError(f"cannot restore {error.filename}: {error.strerror}") from error
    return [root / record.path for record in entry.records]


def original_tree(path: str | os.PathLike[str]) -> OriginalTree | None:
    """The originals of the applied project that holds `path`, or None if nothing was applied there."""
    place = Path(path).resolve()
    trees = []
    for root in _journalled_roots(place):
        newest_first = map(_read_entry, reversed(_entry_folders(root)))
        files = {record.path: record.before for entry in newest_first for record in entry.records}
        trees.append(OriginalTree(root, files))
    rewrote_it = (tree for tree in trees if place.relative_to(tree.root).as_posix() in tree.files)
    return next(rewrote_it, trees[0] if trees else None)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _content(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _was_edited(root: Path, record: _Record) -> bool:
    now = _content(root / record.path)
    return now != record.before and (now is None or _digest(now) != record.after_digest)


def _entry_folders(root: Path) -> list[Path]:
    entries = (folder for folder in (root / STATE_FOLDER / "undo").glob("*") if folder.name.isdecimal())
    return sorted(entries, key=lambda folder: int(folder.name))


def _journalled_roots(place: Path) -> list[Path]:
    return [folder for folder in [place, *place.parents] if folder.is_dir() and _entry_folders(folder)]


def _only_root_below(place: Path) -> Path:
    """Lets a bare `tflift undo` follow `tflift apply some/folder`."""
    roots = [folder for folder in folders_below(place) if _entry_folders(folder)]
    if not roots:
        raise InputError(f"{place}: nothing to undo")
    if len(roots) > 1:
        raise InputError(f"several projects were migrated; name one of {', '.join(map(str, roots))}")
    return roots[0]


def _record(root: Path, changes: Sequence[Change]) -> _Entry:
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
    draft = root / STATE_FOLDER / "undo" / f"draft-{uuid.uuid4().hex}"
    try:
        write_atomically(root / STATE_FOLDER / ".gitignore", b"*\n")
        for content in (change.before for change in changes if change.before is not None):
            write_atomically(draft / _digest(content), content)
        write_atomically(draft / "journal.json", json.dumps(journal, indent=1).encode())
        return _read_entry(draft.rename(draft.with_name(f"{number:04}")))
    finally:
        shutil.rmtree(draft, ignore_errors=True)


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


def _take_back(root: Path, entry: _Entry) -> None:
    for record in entry.records:
        file = root / record.path
        if _content(file) == record.before:
            continue
        if record.before is None:
            file.unlink()
        else:
            write_atomically(file.resolve(), record.before)
    for name in reversed(entry.new_folders):
        shutil.rmtree(root / name / "__pycache__", ignore_errors=True)
        _remove_if_empty(root / name)
    shutil.rmtree(entry.folder)
    _remove_if_empty(entry.folder.parent)
    state = root / STATE_FOLDER
    if os.listdir(state) == [".gitignore"]:
        shutil.rmtree(state)


def _remove_if_empty(folder: Path) -> None:
    with contextlib.suppress(OSError):
        folder.rmdir()
