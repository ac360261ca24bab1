"""Writes a migrated copy of a project, and leaves the project as it is."""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from migrate.errors import InputError
from migrate.files import Project
from migrate.journal import Change
from migrate.walking import walk
from migrate.writing import replace_all


def write_copy(project: Project, changes: Iterable[Change], folder: str | os.PathLike[str]) -> None:
    """A link within the project leads to the same place in the copy. Nothing is written through a link."""
    root, out = project.root, Path(folder).resolve()
    try:
        if out.exists() and (not out.is_dir() or any(out.iterdir())):
            raise InputError(f"{folder}: exists and is not an empty folder")
        waiting = [root / path for path in [*project.sources, *project.unread]]
        waiting += [file for given in project.folders for file in walk(given)]
        for file in waiting:
            place = _first_link(root, file) or file
            real, copy = Path(os.path.realpath(place)), out / place.relative_to(root)
            is_inner_link = real != place and real.is_relative_to(root)
            if is_inner_link and os.path.isfile(file) and root in file.resolve().parents:
                waiting.append(file.resolve())
            if os.path.lexists(copy):
                continue
            copy.parent.mkdir(parents=True, exist_ok=True)
            is_copied = os.path.isfile(file) or any(map(real.is_relative_to, project.folders))
            if is_inner_link and is_copied:
                copy.symlink_to(os.path.relpath(real, place.parent))
            elif os.path.isfile(place):
                shutil.copy2(place, copy)
            elif place.is_symlink():  # a linked folder is usually a data set
                copy.symlink_to(real)
        replace_all({out / change.path: change.after for change in changes})
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error}") from error


def _first_link(root: Path, file: Path) -> Path | None:
    below = (path for path in [*reversed(file.parents), file] if root in path.parents)
    return next(filter(os.path.islink, below), None)
