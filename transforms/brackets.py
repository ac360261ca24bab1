"""One logical line of code as a tree of brackets, with the white space that it was written with."""

from __future__ import annotations

import functools
import keyword
import re
from dataclasses import dataclass, field

from transforms.lines import STRING

_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
# Enough for code that is known to parse, and several times as fast as tokenize.
_TOKEN = re.compile(
    rf"""([ \t\f]*)([A-Za-z]{{0,2}}(?:{STRING})"""
    r"""|0[xX]\w+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][-+]?\d[\d_]*)?\w*|(?:\w+|[^\x00-\x7f])+"""
    r"""|\#.*|\.\.\.|->|(?:\*\*|//|<<|>>|[-+*/%@&|^<>=!:])=?|\S)"""
)


@dataclass(eq=False)
class Piece:
    """A token, or an opening bracket with all that it holds."""

    text: str
    gap: str = ""  # between it and the piece before, if they share a line
    column: int = 0
    indent: str | None = None  # if it began a line
    inside: list[Piece] = field(default_factory=list)
    closer: Piece | None = None

    @functools.cached_property
    def flat(self) -> str:
        if not self.closer:
            return self.text
        opening_gap = self.inside[0].gap if self.inside else ""
        return f"{self.text}{opening_gap}{flat(self.inside)}{self.closer.gap}{self.closer.text}"

    @property
    def is_operand(self) -> bool:
        is_word = self.text[-1].isalnum() or self.text[-1] in "_'\""
        return bool(self.closer) or (is_word and not keyword.iskeyword(self.text))

    @functools.cached_property
    def items(self) -> list[tuple[Piece, ...]]:
        """What the bracket holds, split after the commas that are its own."""
        if any(piece.text == "for" for piece in self.inside):
            return [tuple(self.inside)]
        found: list[list[Piece]] = [[]]
        in_lambda_head = False
        for piece in self.inside:
            found[-1].append(piece)
            in_lambda_head = piece.text == "lambda" or (in_lambda_head and piece.text != ":")
            if piece.text == "," and not in_lambda_head:
                found.append([])
        return [tuple(item) for item in found if item]

    @functools.cached_property
    def is_table(self) -> bool:
        """Whether it was written with a line for each item."""
        if not self.closer or not self.items:
            return False
        has_own_closer = self.closer.indent is not None and self.inside[0].indent is not None
        is_listed = all(item[0].indent is not None for item in self.items[1:])
        return is_listed and (has_own_closer or len(self.items) > 2)

    @functools.cached_property
    def holds_table(self) -> bool:
        return self.is_table or any(piece.holds_table for piece in self.inside if piece.inside)


def flat(pieces: list[Piece] | tuple[Piece, ...]) -> str:
    spaced = "".join([piece.gap + (piece.flat if piece.closer else piece.text) for piece in pieces])
    return spaced[len(pieces[0].gap) :] if pieces else ""


@dataclass
class LogicalLine:
    pieces: list[Piece]
    length: int  # in lines
    remark: str  # the comment at its end, with the space before it


def read_line(lines: list[str], first: int) -> LogicalLine | None:
    """The logical line that starts at this index. None if a comment or a string decides where it breaks."""
    open_brackets = [Piece("")]
    previous = ""
    for index in range(first, len(lines)):
        line, column, is_continued = lines[index], 0, False
        for gap, text in _TOKEN.findall(line):
            if text[0] == "#":
                is_last = len(open_brackets) == 1
                return (
                    LogicalLine(open_brackets[0].inside, index - first + 1, gap + text) if is_last else None
                )
            if text in ("'", '"'):  # a string that goes on in the next line
                return None
            if is_continued := text == "\\":
                break
            piece = Piece(text, gap, column + len(gap))
            if not column:
                is_tight = previous in (*_OPENERS, ".") or text in (*_CLOSERS, ".", ",")
                is_keyword_value = previous == "=" and len(open_brackets) > 1
                piece.gap, piece.indent = "" if is_tight or is_keyword_value else " ", gap
            if text in _CLOSERS:
                open_brackets.pop().closer = piece
            else:
                open_brackets[-1].inside.append(piece)
                if text in _OPENERS:
                    open_brackets.append(piece)
            previous, column = text, piece.column + len(text)
        if len(open_brackets) == 1 and not is_continued:
            return LogicalLine(open_brackets[0].inside, index - first + 1, "")
    return None
