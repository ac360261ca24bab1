"""One logical line of code as a tree of brackets, with the white space that it was written with."""

from __future__ import annotations

import functools
import keyword
import tokenize
from dataclasses import dataclass, field

_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_WHITE_SPACE = (tokenize.INDENT, tokenize.DEDENT, tokenize.NL)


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
        return self.is_table or any(piece.holds_table for piece in self.inside)


def flat(pieces: list[Piece] | tuple[Piece, ...]) -> str:
    return "".join(piece.gap * bool(index) + piece.flat for index, piece in enumerate(pieces))


@dataclass
class LogicalLine:
    pieces: list[Piece]
    length: int  # in lines
    remark: str  # the comment at its end, with the space before it


def read_line(lines: list[str], first: int) -> LogicalLine | None:
    """The logical line that starts at this index. None if a comment or a string decides where it breaks."""
    rest = (f"{lines[index]}\n" for index in range(first, len(lines)))
    open_brackets = [Piece("")]
    previous, end = "", (0, 0)
    remark, string_start, string_depth = "", (0, 0), 0
    for kind, text, start, stop, line in tokenize.generate_tokens(lambda: next(rest, "")):
        if kind == tokenize.NEWLINE:
            return LogicalLine(open_brackets[0].inside, start[0], remark)
        name = tokenize.tok_name[kind]
        if name.endswith("STRING_START"):  # since Python 3.12, an f-string is several tokens
            string_start, string_depth = string_start if string_depth else start, string_depth + 1
        elif name.endswith("STRING_END"):
            start, text, string_depth = string_start, line[string_start[1] : stop[1]], string_depth - 1
        if string_depth or kind in _WHITE_SPACE:
            continue
        if remark or start[0] != stop[0]:
            return None
        if kind == tokenize.COMMENT:
            remark = line[end[1] :].rstrip("\n")
            continue
        piece = Piece(text, line[end[1] : start[1]], start[1])
        if start[0] != end[0]:
            is_tight = previous in (*_OPENERS, ".") or text in (*_CLOSERS, ".", ",")
            is_keyword_value = previous == "=" and len(open_brackets) > 1
            piece.gap, piece.indent = "" if is_tight or is_keyword_value else " ", line[: start[1]]
        if text in _CLOSERS:
            open_brackets.pop().closer = piece
        else:
            open_brackets[-1].inside.append(piece)
            open_brackets += [piece] * (text in _OPENERS)
        previous, end = text, stop
    return None
