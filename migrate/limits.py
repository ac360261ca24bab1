"""How large and how deeply nested a source may be. Past these limits, parsing alone could exhaust memory."""

from __future__ import annotations

import ast
import itertools
import re

from migrate.errors import Unreadable

MAX_CODE_BYTES = 5_000_000
MAX_NOTEBOOK_BYTES = 50_000_000
MAX_TOKENS = 1_000_000  # Python's parser takes about 600 bytes for each
MAX_DEPTH = 500

_TOKEN = re.compile(r'''""".*?"""|\'\'\'.*?\'\'\'|"[^"\n]*"|'[^'\n]*'|#[^\n]*|\w+|\S''', re.DOTALL)
_SPLIT_IT = "split it, or leave it out with --exclude"


def check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Unreadable(f"is too large: over the limit of {limit // 1_000_000} MB", _SPLIT_IT)


def check_code(text: str) -> None:
    check_size(len(text), MAX_CODE_BYTES)
    if len(text) > MAX_TOKENS and any(itertools.islice(_TOKEN.finditer(text), MAX_TOKENS, None)):
        raise Unreadable(f"is too large: over the limit of {MAX_TOKENS:,} tokens", _SPLIT_IT)


def check_nesting(tree: ast.Module, text: str) -> None:
    """Each level takes a character or more, so only long statements need a look."""
    starts = [0, *itertools.accumulate(len(line) + 1 for line in text.split("\n"))]

    def length(node: ast.AST) -> int:
        last = getattr(node, "end_lineno", None)
        return starts[last] - starts[getattr(node, "lineno", 1) - 1] if last else len(text)

    level: list[ast.AST] = [tree]
    for room in range(MAX_DEPTH, -1, -1):
        deep = [node for node in level if length(node) >= room]
        if not (level := [child for node in deep for child in ast.iter_child_nodes(node) if child._fields]):
            return
    raise too_deep(max(getattr(node, "lineno", 1) for node in level))


def too_deep(line: int = 1) -> Unreadable:
    message = f"is nested too deeply: over the limit of {MAX_DEPTH} levels of syntax"
    return Unreadable(message, "split the long expression or elif chain, or use --exclude", line)
