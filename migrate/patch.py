"""Changes as a unified diff, in each file's own encoding and line ends, so that `git apply` takes it."""

from __future__ import annotations

import difflib
import io
import os
from collections.abc import Iterable, Iterator

import unidiff

from migrate.journal import Change


def unified_diff(changes: Iterable[Change], prefix: str = "") -> bytes:
    """`prefix` goes in front of every path."""
    # An empty file has only a header, which would swallow the header of a file after it.
    ordered = sorted(changes, key=lambda change: (not change.after, change.path))
    return b"".join(line for change in ordered for line in _file_diff(change, prefix))


def count_lines(changes: Iterable[Change]) -> tuple[int, int]:
    """How many lines are added, and how many removed."""
    patch = unidiff.PatchSet(unified_diff(changes).decode("latin-1"))
    return patch.added, patch.removed


def _file_diff(change: Change, prefix: str) -> Iterator[bytes]:
    path = os.fsencode(prefix + change.path)
    if change.before is None and not change.after:
        yield b"diff --git a/%s b/%s\nnew file mode 100644\nindex 0000000..e69de29\n" % (path, path)
        return
    if b" " in path:
        path += b"\t"  # marks the end of the name
    old_name = b"/dev/null" if change.before is None else b"a/" + path
    old, new = (io.BytesIO(content).readlines() for content in (change.before or b"", change.after))
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, old_name, b"b/" + path):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"
