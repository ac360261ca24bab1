"""What can still be learnt from a file that does not parse."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

_IMPORT = re.compile(
    r"^[ \t]*(import[ \t]+[\w., \t]+|from[ \t]+[\w.]+[ \t]+import[ \t]*(?:\([^()]*\)|[\w, \t*]+))",
    re.MULTILINE,
)
_MERGE_MARKER = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)


def imports_in(text: str) -> str:
    """A module of just the imports, less TensorFlow's, so that what it imports is not migrated without it."""
    return "".join(f"{line}\n" for line in _valid_imports(text) if not re.search(r"\btensorflow\b", line))


def merge_marker_line(text: str) -> int | None:
    marker = _MERGE_MARKER.search(text)
    return text.count("\n", 0, marker.start()) + 1 if marker else None


def _valid_imports(text: str) -> Iterator[str]:
    for line in dict.fromkeys(_IMPORT.findall(text)):
        try:
            yield ast.unparse(ast.parse(line))
        except (SyntaxError, ValueError):
            continue
