"""Replaces files so that each holds its old bytes or its new ones, whenever the process ends."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH


def why_unwritable(file: Path) -> str | None:
    """A rename would get past a read-only file, as would root, but its owner has said not to."""
    folder = next(folder for folder in file.parents if os.path.exists(folder))
    if os.path.exists(file) and _is_read_only(file):
        return "is read-only"
    return "is in a read-only folder" if folder.is_dir() and _is_read_only(folder) else None


def write_atomically(path: Path, content: bytes) -> None:
    replace_all({path: content})


def replace_all(
    contents: Mapping[Path, bytes | None], when_staged: Callable[[], None] = lambda: None
) -> None:
    """Gives each file its content, or removes it for None. A file keeps its mode and, if allowed, its owner.

    All are written beside their files before the first is renamed, so a full disk changes nothing.
    """
    try:
        for path, content in contents.items():
            if content is not None:
                with _naming(path):
                    path.parent.mkdir(parents=True, exist_ok=True)
                    _staged(path).unlink(missing_ok=True)
                    create(_staged(path), content, like=path)
        when_staged()
        for path, content in contents.items():
            with _naming(path):
                if content is None:
                    path.unlink(missing_ok=True)
                else:
                    _staged(path).replace(path)
    except BaseException:
        remove_staged(contents)
        raise
    for folder in {path.parent for path in contents}:
        flush_folder(folder)


def remove_staged(paths: Iterable[Path]) -> None:
    """Removes what an interrupted `replace_all` left beside these files."""
    for path in paths:
        with contextlib.suppress(OSError):
            _staged(path).unlink()


def create(path: Path, content: bytes, like: Path | None = None) -> None:
    """Writes a new file through to the disk, with the permissions of `like` if that exists."""
    with path.open("xb") as file:
        if like and like.exists():
            _copy_permissions(like, path)
        file.write(content)
        file.flush()
        os.fsync(file.fileno())


def flush_folder(folder: Path) -> None:
    """Makes its renames survive a power cut, where the system offers that."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _is_read_only(path: Path) -> bool:
    return not (path.stat().st_mode & _WRITE_BITS and os.access(path, os.W_OK))


def _staged(path: Path) -> Path:
    """The name follows from the file's, so that `undo` finds it after a kill."""
    return path.with_name(f".tflift-{hashlib.sha256(os.fsencode(path.name)).hexdigest()[:16]}.tmp")


@contextlib.contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    if sys.platform != "win32":
        for owner in ((-1, status.st_gid), (status.st_uid, -1)):
            with contextlib.suppress(OSError):
                os.chown(new, *owner)
    if sys.platform == "linux":  # access control lists are among these
        with contextlib.suppress(OSError):
            for name in os.listxattr(old):
                with contextlib.suppress(OSError):
                    os.setxattr(new, name, os.getxattr(old, name))
    new.chmod(stat.S_IMODE(status.st_mode))
