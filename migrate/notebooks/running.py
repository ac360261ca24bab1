"""Lets `verify` start a notebook as it starts a script."""

from __future__ import annotations

from pathlib import Path

from migrate.errors import InputError, Unreadable
from migrate.notebooks.notebook import Notebook
from migrate.walking import is_notebook


def make_runnable(scratch_copy: Path) -> None:
    """Replaces a notebook by its code, under the same name, so that reports point into the notebook."""
    if not is_notebook(scratch_copy):
        return
    try:
        script = Notebook.decode(scratch_copy.read_bytes()).as_script()
    except Unreadable as error:
        raise InputError(f"{scratch_copy.name} {error}") from error
    scratch_copy.unlink()  # it may be a link to the user's file
    scratch_copy.write_text(script, encoding="utf-8", errors="backslashreplace")
