"""Changes as a unified diff, in each file's own encoding and line ends, so that `git apply` takes it.

The headers are plain ones. With git's own, `git apply` in a subfolder of a repository would skip every file.
"""

from __future__ import annotations

import difflib
import functools
import io
import os
import re
from collections.abc import Iterable, Sequence

from migrate.journal import Change

_NEEDS_QUOTES = re.compile('[\x00-\x1f\x7f"\\\\\ud800-\udfff]')


def unified_diff(changes: Iterable[Change], prefix: str = "") -> bytes:
    """`prefix` goes in front of every path."""
    # An empty file has only a header, which would swallow the header of a file after it.
    ordered = sorted(changes, key=lambda change: (not change.after, change.path))
    return b"".join(_header(change, prefix) + b"".join(_hunks(change)) for change in ordered)


def count_lines(changes: Sequence[Change]) -> tuple[int, int]:
    """How many lines are added, and how many removed."""
    signs = b"".join(line[:1] for change in changes for line in _hunks(change))
    return signs.count(b"+"), signs.count(b"-")


def _header(change: Change, prefix: str) -> bytes:
    old, new = (_name(f"{side}/{prefix}{change.path}") for side in "ab")
    if change.before is None and not change.after:
        return b"diff --git %s %s\nnew file mode 100644\nindex 0000000..e69de29\n" % (old, new)
    end = b"\t" if b" " in new else b""  # marks the end of the name
    return b"--- %s\n+++ %s\n" % (b"/dev/null" if change.before is None else old + end, new + end)


def _name(path: str) -> bytes:
    raw = os.fsencode(path)
    if not _NEEDS_QUOTES.search(path):
        return raw
    return b'"%s"' % re.sub(rb'[^ -~]|["\\]', lambda odd: b"\\%03o" % ord(odd[0]), raw)


@functools.lru_cache(maxsize=4096)  # the patch and the summary both ask
def _hunks(change: Change) -> tuple[bytes, ...]:
    old, new = (io.BytesIO(content).readlines() for content in (change.before or b"", change.after))
    lines = list(difflib.diff_bytes(difflib.unified_diff, old, new))[2:]
    return tuple(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )
