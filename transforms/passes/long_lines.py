"""Lays out the statements that the rewrite made too long for their file, or left crooked."""

from __future__ import annotations

import ast
import itertools
from collections.abc import Iterator

from transforms import habits
from transforms.analysis.project import Module
from transforms.brackets import LogicalLine, Piece, flat, read_line
from transforms.layout import Layout, Run, Text, continuation_unit
from transforms.syntax import blocks_of

_MOST_LINES = 40  # a longer statement is data, in a layout of its own
_NEW_BRACKETS = 0.3  # in lines


def wrap_long_lines(module: Module, original: str, limit: int | None = None) -> list[str]:
    """The text that takes the place of each line. Without a limit, the original's own holds."""
    limit = limit or habits.line_length(original or module.text)
    lines = module.text.split("\n")
    result = [*(f"{line}\n" for line in lines[:-1]), lines[-1]]
    old_lines = set(original.split("\n"))
    known = {line.strip(): line for line in original.split("\n")}
    # A line that was only indented may have crossed the limit by that.
    is_new = [
        line not in old_lines
        and (line.strip() not in known or habits.width(known[line.strip()]) <= limit < habits.width(line))
        for line in lines
    ]
    indent_unit = _indent_unit(module, lines)
    for first, last in _spans(module, lines):
        if not any(is_new[first:last]) or (first + 1 == last and habits.width(lines[first]) <= limit):
            continue
        line = read_line(lines, first)
        if not line or line.length > _MOST_LINES or not any(is_new[first : first + line.length]):
            continue
        old = lines[first : first + line.length]
        old[-1] = old[-1].removesuffix(line.remark)
        excess = sum(max(habits.width(each) - limit, 0) for each in old)
        is_long = any(habits.width(each) > limit and is_new[n] for n, each in enumerate(old, first))
        is_needlessly_broken = is_new[first] and line.length == 2 and _now_fits(line, limit)
        if is_long or is_needlessly_broken or _is_askew(line.pieces, old):
            layout = Layout(limit, continuation_unit(indent_unit, line.pieces[-1].text == ":"))
            new = _laid_out(line, layout)
            if layout.rank(new)[0] < max(excess, 1):
                end = "\n" * (first + line.length < len(lines))
                result[first : first + line.length] = [
                    new.text + line.remark + end,
                    *[""] * (line.length - 1),
                ]
    return result


def _indent_unit(module: Module, lines: list[str]) -> str:
    starts = (block[0] for statement in module.tree.body for block in blocks_of(statement))
    prefixes = (lines[start.lineno - 1][: start.col_offset] for start in starts)
    return next((prefix for prefix in prefixes if prefix.isspace()), "    ")


def _spans(module: Module, lines: list[str]) -> Iterator[tuple[int, int]]:
    """The index of each logical line's first line, and one beyond its last or further."""
    for statement in module.statements:
        for decorator in getattr(statement, "decorator_list", ()):
            if lines[decorator.lineno - 1].lstrip().startswith("@"):
                yield decorator.lineno - 1, decorator.end_lineno
        if not lines[statement.lineno - 1][: statement.col_offset].strip():
            body: list[ast.stmt] = getattr(statement, "body", [])
            last = body[0].lineno - 1 if body else statement.end_lineno or 0
            yield statement.lineno - 1, max(last, statement.lineno)


def _now_fits(line: LogicalLine, limit: int) -> bool:
    is_table = any(piece.holds_table or piece.indent is not None for piece in line.pieces[1:])
    return not is_table and habits.width(f"{line.pieces[0].indent}{flat(line.pieces)}{line.remark}") <= limit


def _is_askew(pieces: list[Piece], lines: list[str]) -> bool:
    return _is_outdented(lines, pieces[0].indent or "") or _is_crooked(pieces) or _is_stranded(pieces)


def _is_crooked(pieces: list[Piece]) -> bool:
    """Whether lines that stood under a bracket now stand beyond it."""
    for bracket in (piece for piece in pieces if piece.inside):
        later = [piece for piece in bracket.inside if piece.indent is not None]
        is_aligned = (
            later and later[0] is not bracket.inside[0] and later[0].column > bracket.inside[0].column
        )
        starts = {item[0] for item in bracket.items} if is_aligned else set()
        if (is_aligned and (later[0] in starts or len(starts) == 1)) or _is_crooked(bracket.inside):
            return True
    return False


def _is_outdented(lines: list[str], indent: str) -> bool:
    """Whether a later line starts to the left of its statement."""
    return any(len(line) - len(line.lstrip(" \t\f")) < len(indent) for line in lines if line.strip())


def _is_stranded(pieces: list[Piece]) -> bool:
    """Whether a line ends after the name with which a chain of calls now starts."""
    if pieces[0].text == "(" and len(pieces) == 1:
        pieces = pieces[0].inside
    last = 2 * bool(len(pieces) > 4 and pieces[0].text == "self" and pieces[1].text == ".")
    following = pieces[last + 1 : last + 3]
    return len(following) == 2 and following[0].text == "." and any(p.indent is not None for p in following)


def _laid_out(line: LogicalLine, layout: Layout) -> Text:
    pieces, indent = line.pieces, line.pieces[0].indent or ""
    start = Text(indent, habits.width(indent))
    if _is_stranded(pieces):
        is_enclosed = len(pieces) == 1 and len(pieces[0].items) == 1 and all(map(_is_link, pieces[0].inside))
        run = tuple(pieces[0].inside if is_enclosed else pieces)
        return start + layout.best(run, start.end, indent, 0, False)
    starts = [index for index, piece in enumerate(pieces) if piece.indent is not None]
    if len(starts) == 1:
        options = [start + layout.best(tuple(pieces), start.end, indent, 0, False)]
        if enclosed := _with_value_enclosed(pieces):
            options.append(
                (start + layout.best(enclosed, start.end, indent, 0, False)).then("", _NEW_BRACKETS)
            )
        return min(options, key=layout.rank)
    text = start  # the backslashes stay
    for first, last in itertools.pairwise([*starts, len(pieces)]):
        indent = pieces[first].indent or ""
        if first:
            text = Text(f"{text.text} \\\n{indent}", habits.width(indent), layout.rank(text, 2)[0])
        text += layout.best(tuple(pieces[first:last]), text.end, indent, 2 * (last < len(pieces)), False)
    return text


def _is_link(piece: Piece) -> bool:
    return piece.is_operand or piece.text == "."


def _with_value_enclosed(pieces: list[Piece]) -> Run | None:
    """The statement with brackets around its value, so that it can break at an operator."""
    texts = [piece.text for piece in pieces]
    if not {";", ":", "yield"}.isdisjoint(texts) or not (texts[0] == "return" or texts.count("=") == 1):
        return None
    first = 1 if texts[0] == "return" else texts.index("=") + 1
    if all(map(_is_link, pieces[first:])):
        return None
    pieces[first].gap, gap = "", pieces[first].gap
    return (*pieces[:first], Piece("(", gap, inside=pieces[first:], closer=Piece(")")))
