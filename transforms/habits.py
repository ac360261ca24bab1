"""How a file is written: its line length and its quotes."""

from __future__ import annotations

import re
from collections import Counter

from transforms.lines import COMMENT_OR_STRING

_PLAIN_WORD = re.compile(r"""(['"])[\w./:-]*\1""")
_NARROW_LIMITS, _WIDE_LIMITS = (79, 80), (88, 100, 120)
_NEAR_THE_MARGIN = 72
_LINES_THAT_SHOW_A_MARGIN = 3
_LINES_PER_OUTLIER = 50
TAB_WIDTH = 4


def width(line: str) -> int:
    return len(line.expandtabs(TAB_WIDTH))


def line_length(text: str) -> int:
    """The narrowest usual limit that the file keeps, a few lines aside. Short lines alone show no limit."""
    lines = text.expandtabs(TAB_WIDTH).split("\n")
    widths = sorted((len(line) for line in lines if line and "://" not in line), reverse=True)
    kept = widths[len(widths) // _LINES_PER_OUTLIER :] or [0]
    shows_margin = sum(each >= _NEAR_THE_MARGIN for each in kept) >= _LINES_THAT_SHOW_A_MARGIN
    limits = (*_NARROW_LIMITS, *_WIDE_LIMITS) if shows_margin else _WIDE_LIMITS
    return next((limit for limit in limits if kept[0] <= limit), limits[-1])


def with_quotes_of(original: str, text: str) -> str:
    """The text, with the strings that are new in it in the quotes that the original mostly has."""
    new_lines = "\n".join(set(text.split("\n")).difference(original.split("\n")))
    if not _PLAIN_WORD.search(new_lines):
        return text
    literals = COMMENT_OR_STRING.findall(original)
    counts = Counter(each[0] for each in literals if not each.startswith(("#", '"""', "'''")))
    if counts["'"] == counts['"']:
        return text
    quote, known = max("'\"", key=counts.__getitem__), set(literals)

    def requoted(match: re.Match[str]) -> str:
        literal = match.group()
        is_new = literal[0] != quote and literal not in known and _PLAIN_WORD.fullmatch(literal)
        return f"{quote}{literal[1:-1]}{quote}" if is_new else literal

    return COMMENT_OR_STRING.sub(requoted, text)
