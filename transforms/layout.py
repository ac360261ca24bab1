"""Chooses where a logical line breaks. Only white space changes."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from transforms.brackets import Piece, flat
from transforms.habits import TAB_WIDTH, width

Run = tuple[Piece, ...]

# From the loosest to the tightest.
_OPERATORS = (("for", "if", "else"), ("or",), ("and",), ("+", "-"), ("*", "/", "//", "%", "@"), (".",))
_ARITHMETIC = ("if", "or", "and", "+", "-", "*", "/")
# What each choice costs, in lines.
_ALIGNED, _AT_OPERATOR, _NESTED, _BEFORE_THE_LAST_BRACKET = 0.8, 0.5, 0.3, 0.1
_INSIDE_AN_OPERAND, _SUBSCRIPT = 1.4, 2.0
# The search grows fast with a statement's size. Past these it breaks only at operators, and then not at all.
_MOST_BRACKETS, _MOST_TRIES = 8, 20_000


@dataclass(eq=False, repr=False, slots=True)
class Text:
    """Code that has been laid out from some column."""

    text: str
    end: int  # the column after it
    excess: int = 0  # characters beyond the limit, on the lines before its last
    cost: float = 0

    def __add__(self, other: Text) -> Text:
        return Text(self.text + other.text, other.end, self.excess + other.excess, self.cost + other.cost)

    def then(self, text: str, cost: float = 0) -> Text:
        return Text(self.text + text, self.end + len(text), self.excess, self.cost + cost)


class Layout:
    def __init__(self, limit: int, unit: str) -> None:
        """`unit` is what a continued line is indented by."""
        self.limit, self.unit = limit, unit
        self._tries_left = _MOST_TRIES
        self.best = functools.cache(self._best)

    def rank(self, text: Text, tail: int = 0) -> tuple[int, float]:
        return text.excess + max(text.end + tail - self.limit, 0), text.cost

    def _best(self, run: Run, column: int, indent: str, tail: int, is_enclosed: bool) -> Text:
        """`indent` is that of the line on which the run starts; `tail` is the width of what follows it."""
        plain = Text("", column).then(flat(run))
        has_table = any(piece.holds_table for piece in run if piece.inside)
        self._tries_left -= 1
        if (plain.end + tail <= self.limit or self._tries_left < 0) and not has_table:
            return plain
        options = [] if has_table else [plain]
        if is_enclosed:
            options += self._at_operators(run, column, indent, tail)
        is_crowded = sum(bool(piece.inside) for piece in run) > _MOST_BRACKETS
        for index, piece in enumerate(run):
            if piece.holds_table or (piece.inside and not is_crowded):
                options += self._at_bracket(run, index, column, indent, tail, is_enclosed)
            if piece.holds_table:
                break
        return min(options, key=lambda option: self.rank(option, tail))

    def _new_line(self, text: Text, indent: str) -> Text:
        return Text(f"{text.text}\n{indent}", width(indent), self.rank(text)[0], text.cost + 1)

    def _at_bracket(
        self, run: Run, index: int, column: int, indent: str, tail: int, is_enclosed: bool
    ) -> Iterator[Text]:
        bracket, rest = run[index], run[index + 1 :]
        head = Text("", column).then(flat(run[:index]) + bracket.gap * bool(index) + bracket.text)
        later = [position for position, piece in enumerate(rest) if piece.inside]
        is_subscript = bracket.text == "[" and index > 0 and run[index - 1].is_operand
        cost = _SUBSCRIPT * is_subscript + _BEFORE_THE_LAST_BRACKET * bool(later) + _NESTED * is_enclosed
        cost += _INSIDE_AN_OPERAND * any(piece.text in _ARITHMETIC for piece in run[1:])
        gap = rest[0].gap if rest else ""
        tails = [len(gap + flat(rest)) + tail, *(len(gap + flat(rest[:n])) + 1 for n in later[:1])]
        for following in tails:
            for text in self._bracket_bodies(bracket, head, indent, following + 1):
                text = text.then(gap, cost)
                last_line = text.text.rpartition("\n")[2]
                is_closed = bracket.is_table or not last_line[:1].isspace()
                outer = indent if is_closed else last_line[: len(last_line) - len(last_line.lstrip())]
                yield text + self.best(rest, text.end, outer, tail, is_enclosed) if rest else text

    def _bracket_bodies(self, bracket: Piece, head: Text, indent: str, tail: int) -> Iterator[Text]:
        assert bracket.closer
        items, closer, deeper = bracket.items, bracket.closer.text, indent + self.unit
        if bracket.is_table and bracket.closer.indent is not None:
            body = self._filled(items, self._new_line(head, deeper), deeper, 0, apart=True)
            yield self._new_line(body, indent).then(closer)
            return
        yield self._filled(items, self._new_line(head, deeper), deeper, tail, bracket.is_table).then(closer)
        if any(piece.inside for piece in items[-1]) and not any(p.holds_table for p in bracket.inside[:-1]):
            # Only the last item is broken, at a bracket of its own.
            leading = flat([piece for item in items[:-1] for piece in item])
            start = head.then(leading + items[-1][0].gap * bool(leading), _NESTED * bool(leading))
            if not bracket.is_table:
                yield (start + self.best(items[-1], start.end, indent, tail, False)).then(closer, _NESTED)
        if "\t" not in deeper:
            body = self._filled(items, head, " " * head.end, tail, bracket.is_table)
            if "\n" in body.text:
                is_as_written = bracket.is_table and bracket.inside[0].indent is None
                yield body.then(closer, 0 if is_as_written else _ALIGNED * head.end / self.limit)

    def _filled(self, items: list[Run], text: Text, indent: str, tail: int, apart: bool = False) -> Text:
        """Puts as many items on each line as fit, or else each on its own."""
        was_broken = False
        for index, item in enumerate(items):
            following = tail * (index == len(items) - 1)
            fits = text.end + len(item[0].gap + flat(item)) + following <= self.limit
            if index and (apart or was_broken or not fits or any(piece.holds_table for piece in item)):
                text = self._new_line(text, indent)
            elif index:
                text = text.then(item[0].gap)
            laid_out = self.best(item, text.end, indent, following, True)
            text, was_broken = text + laid_out, "\n" in laid_out.text
        return text

    def _at_operators(self, run: Run, column: int, indent: str, tail: int) -> Iterator[Text]:
        for operators in _OPERATORS:
            starts = [
                index
                for index, piece in enumerate(run[1:], 1)
                if piece.text in operators
                and (run[index - 1].closer or piece.text.isalpha() or _is_binary(piece, run[index - 1]))
            ]
            if starts:
                parts = [run[a:b] for a, b in zip([0, *starts], [*starts, len(run)], strict=True)]
                yield self._filled(parts, Text("", column), indent, tail).then("", _AT_OPERATOR)
                return


def _is_binary(operator: Piece, before: Piece) -> bool:
    return operator.text != "." and before.is_operand


def continuation_unit(indent_unit: str, opens_block: bool) -> str:
    """A header's later lines must not line up with its block."""
    unit = "\t" if indent_unit == "\t" else " " * TAB_WIDTH
    return unit * (1 + (opens_block and unit == indent_unit))
