"""Breaks a long line of the bundle in the way that its sources are formatted."""

from __future__ import annotations

import re
from collections.abc import Iterator

WIDTH = 110
INDENT = "    "
STRING = r"""[rbf]{0,2}(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_STRINGS_AND_BRACKETS = re.compile(rf"{STRING}|[()\[\]{{}}]")
_LEAD = re.compile(r"(?:(?:el)?if|while|return|raise|with|yield|for .*? in) |.* [-+*/|&]?= ")
# Where a line may break, from the loosest to the tightest. Between quotes, strings are written side by side.
_BREAKS = [
    re.compile(pattern)
    for pattern in (
        r" (?=for )",
        r" (?=if |else )",
        r" (?=or )",
        r" (?=and )",
        r'(?<=") (?=")',
        r" (?=[-+|] )",
    )
]


def laid_out(line: str, indent: str) -> list[str]:
    if len(indent + line) <= WIDTH:
        return [indent + line]
    outline = _outline(line)
    if line.startswith("def "):
        start = outline.index("(")
        return _opened(line, start, outline.index(")", start), indent)
    if lead := _LEAD.match(outline):
        start, end = lead.end(), len(line) - line.endswith(":")
        is_list = "," in outline[start:end]
        is_compound = is_list or any(pattern.search(outline, start, end) for pattern in _BREAKS)
        wrapped = f"{line[:start]}({line[start:end]}){line[end:]}"
        opened = _at_last_bracket(line, indent, after=start)
        if is_compound or not opened:
            return _opened(wrapped, start, end + 1, indent)
        return opened
    return _at_last_bracket(line, indent) or [indent + line]


def _outline(text: str) -> str:
    """`text` with the inside of its outermost brackets blanked, and its strings filled with quotes."""
    outline, depth, position = "", 0, 0
    for found in _STRINGS_AND_BRACKETS.finditer(text):
        token = found[0]
        outline += "_" * (found.start() - position) if depth else text[position : found.start()]
        depth -= token in ")]}"
        outline += "_" * len(token) if depth else token if len(token) == 1 else '"' * len(token)
        depth += token in "([{"
        position = found.end()
    return outline + text[position:]


def _at_last_bracket(line: str, indent: str, after: int = 0) -> list[str] | None:
    pairs = [
        found.span() for found in re.finditer(r"[(\[{]_+[)\]}]", _outline(line)) if found.start() >= after
    ]
    for start, end in reversed(pairs):
        if len(indent) + start < WIDTH:
            return _opened(line, start, end - 1, indent)
    return None


def _opened(line: str, start: int, end: int, indent: str) -> list[str]:
    """`line` with the contents of the brackets at `start` and `end` on lines of their own."""
    inside, deeper = line[start + 1 : end], indent + INDENT
    outline = _outline(inside)
    separators = list(_commas(outline))
    is_call = line[start] == "(" and (line[start - 1].isalnum() or line[start - 1] in "_)]")
    is_list = bool(separators) or (
        " for " not in outline and (line[start] != "(" and not line[start - 1].isalnum())
    )
    if len(deeper + inside) <= WIDTH and (is_call or not is_list):
        lines = [deeper + inside + ("," if line.startswith("def ") and not separators else "")]
    elif separators or is_list:
        items = [inside[a:b].strip() for a, b in zip([0, *separators], [*separators, None], strict=True)]
        lines = [each for item in items if item for each in _continued(item.removesuffix(",") + ",", deeper)]
    else:
        lines = _continued(inside, deeper)
    return [indent + line[: start + 1], *lines, indent + line[end:]]


def _commas(outline: str) -> Iterator[int]:
    """The positions after the commas that separate items, and not those of a lambda or a loop."""
    return (
        found.end() for found in re.finditer(r"\blambda\b[^:]*:|\bfor .*? in |,", outline) if found[0] == ","
    )


def _continued(text: str, indent: str) -> list[str]:
    """The lines of an expression that stands inside brackets."""
    if len(indent + text) <= WIDTH:
        return [indent + text]
    outline = _outline(text)
    for pattern in _BREAKS:
        if cuts := [found.start() for found in pattern.finditer(outline)]:
            if pattern is _BREAKS[0]:  # the conditions of a comprehension get lines of their own too
                cuts = sorted(cuts + [found.start() for found in _BREAKS[1].finditer(outline, cuts[0])])
            parts = (text[a:b].strip() for a, b in zip([0, *cuts], [*cuts, None], strict=True))
            return [line for part in parts for line in _continued(part, indent)]
    return _at_last_bracket(text, indent) or [indent + text]
