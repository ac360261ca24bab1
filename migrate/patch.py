"""Changes as a unified diff, in each file's own encoding and line ends, so that `git apply` takes it.

The headers are plain ones. With git's own, `git apply` in a subfolder of a repository would skip every file.
"""

from __future__ import annotations

import difflib
import io
import os
import re
import weakref
from collections.abc import Iterable, Sequence

from migrate.journal import Change
from transforms import workers

_NEEDS_QUOTES = re.compile('[\x00-\x1f\x7f"\\\\\ud800-\udfff]')
_MIGRATING_OVER_COMPARING = 20  # in time, for one text
# The patch and the summary both ask.
_known_hunks: weakref.WeakKeyDictionary[Change, tuple[bytes, ...]] = weakref.WeakKeyDictionary()


def unified_diff(changes: Iterable[Change], prefix: str = "") -> bytes:
    """`prefix` goes in front of every path."""
    # An empty file has only a header, which would swallow the header of a file after it.
    ordered = sorted(changes, key=lambda change: (not change.after, change.path))
    pairs = zip(ordered, _hunks_of(ordered), strict=True)
    return b"".join(_header(change, prefix) + b"".join(hunks) for change, hunks in pairs)


def count_lines(changes: Sequence[Change]) -> tuple[int, int]:
    """How many lines are added, and how many removed."""
    signs = b"".join(line[:1] for hunks in _hunks_of(changes) for line in hunks)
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


def _hunks_of(changes: Sequence[Change]) -> list[tuple[bytes, ...]]:
    new = [change for change in changes if change not in _known_hunks]
    sizes = [len(change.before or b"") // _MIGRATING_OVER_COMPARING for change in new]
    for number, hunks in workers.spread(lambda number: _hunks(new[number]), sizes):
        _known_hunks[new[number]] = hunks
    return [_known_hunks[change] for change in changes]


def _hunks(change: Change) -> tuple[bytes, ...]:
    old, new = (io.BytesIO(content).readlines() for content in (change.before or b"", change.after))
    if new and not old:
        lines = [b"@@ -0,0 +1%s @@\n" % (b",%d" % len(new) * (len(new) > 1)), *(b"+" + line for line in new)]
    else:
        lines = list(difflib.diff_bytes(difflib.unified_diff, old, new))[2:]
    return tuple(
        line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n" for line in lines
    )
