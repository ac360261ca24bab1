"""Writes `tf2_support.py` anew, for files that have been edited since they were migrated."""

from __future__ import annotations

import difflib
from collections.abc import Sequence

from migrate.errors import InputError
from migrate.files import load_project
from transforms import bundle
from transforms.passes.imports import SUPPORT, support_names


def whole_support(paths: Sequence[str]) -> str:
    """The whole definitions of all that the files, and the modules that they import, take from it."""
    project = load_project(paths)
    if unread := next(iter(project.findings), None):
        raise InputError(f"{project.root / unread.path}: {unread.message}")
    names: set[str] = set()
    for path, source in project.sources.items():
        if bundle.is_bundle(source.text):
            continue
        used = support_names(source.text) - {"py"}
        if unknown := min(used - bundle.public_names(), default=None):
            advice = "".join(
                f"; did you mean {n}?" for n in difflib.get_close_matches(unknown, bundle.public_names(), 1)
            )
            raise InputError(f"{project.root / path}: there is no {SUPPORT}.{unknown}{advice}")
        names |= used
    if not names:
        raise InputError(f"{', '.join(paths)}: nothing here uses {SUPPORT}")
    return bundle.bundle(names)
