"""Prints what is left of a definition, with its comments."""

from __future__ import annotations

import ast
import re
import textwrap
from collections.abc import Collection

from transforms.bundle import syntax
from transforms.bundle.layout import INDENT, STRING, WIDTH, laid_out
from transforms.bundle.parts import Definition
from transforms.bundle.reach import Reach
from transforms.bundle.spelling import Speller
from transforms.bundle.syntax import Piece, Statement
from transforms.bundle.units import Class, Unit

_COMMENT = re.compile(rf"{STRING}|(#.*)")
_DATACLASS = re.compile(r"^(@[\w.]*dataclass)(?:\((?!.*kw_only)(.*)\))?$")
_KEYWORDS = {"orelse": "else:", "finalbody": "finally:"}
_COMPARES_WITH_STOCK = re.compile(r"Keras|Unlike|`(?:tf|keras)\.")


def printed(reach: Reach, definition: Definition) -> str:
    """Raises SyntaxError if what had to be written anew does not compile."""
    printer, found = _Printer(definition), reach.catalogue.of(definition)
    lines = printer.whole_class(found) if isinstance(found, Class) else printer.unit(found, "")
    return "\n".join(lines) + "\n"


class _Printer:
    def __init__(self, definition: Definition) -> None:
        self._lines = definition.lines
        self._speller = Speller(self._lines)
        self._gone: Collection[str] = ()  # names that a docstring should no longer speak of

    def whole_class(self, owner: Class) -> list[str]:
        node, kept = owner.node, [unit for unit in owner.units if unit.piece]
        lines = self._lines[: self._header_end(node)]
        if not owner.name.startswith("_") and any(not unit.piece for unit in owner.fields):
            # A positional argument meant for a field that is gone would go to the next one.
            lines = [_DATACLASS.sub(_with_keywords_only, line) for line in lines]
        if syntax.is_docstring(node.body[0]):
            self._gone = {name for unit in owner.members.get("__init__", ()) for name in _dropped(unit)}
            self._gone |= owner.members.keys() - {name for unit in kept for name in unit.names}
            lines += self._docstring(node.body[0], INDENT)
        elif not kept:
            lines.append(f"{INDENT}pass")
        if lines != self._lines[: len(lines)]:
            _check([*lines, f"{INDENT}pass"])
        after_block = syntax.is_docstring(node.body[0])
        for unit in kept:
            is_first = unit is kept[0] and not after_block
            if not is_first and (after_block or unit.is_function or self._follows_blank(unit.node)):
                lines.append("")
            lines += self.unit(unit, INDENT)
            after_block = unit.is_function
        return lines

    def unit(self, unit: Unit, indent: str) -> list[str]:
        self._gone = _dropped(unit)
        lines = self._piece(unit.piece, indent) if unit.piece else []
        if lines != self._lines[self._top(unit.node) : unit.node.end_lineno]:
            _check(["class Owner:", *lines] if indent else lines)
        return lines

    def _block(self, pieces: list[Piece], indent: str) -> list[str]:
        lines: list[str] = []
        previous: Statement | None = None
        for piece in pieces:
            is_set_apart = self._follows_blank(piece.hoisted_from or piece.source)
            has_body = any(
                isinstance(each, ast.FunctionDef | ast.ClassDef) for each in (previous, piece.source)
            )
            if previous and (has_body or is_set_apart):
                lines.append("")
            lines += self._piece(piece, indent)
            previous = piece.source
        return lines or [f"{indent}pass"]

    def _piece(self, piece: Piece, indent: str, prefix: str = "") -> list[str]:
        sources = [each for each in (piece.hoisted_from, piece.source) if each]
        above = (self._lines[self._top(each) : _first_line(each) - 1] for each in sources)
        lines = [indent + line.strip() for comments in above for line in comments]
        if syntax.is_docstring(piece.source):
            return lines + self._docstring(piece.source, indent)
        lines += self._own_lines(piece, indent, prefix)
        for name, block in piece.blocks:
            if name == "body":
                lines += self._block(block, indent + INDENT)
            elif name == "handlers":
                lines += (line for handler in block for line in self._piece(handler, indent))
            elif self._is_elif(piece, name, block):
                lines += self._piece(block[0], indent, "el")
            elif block:
                written = self._lines[self._top(getattr(piece.source, name)[0]) - 1].strip()
                lines.append(indent + (written if written.startswith(_KEYWORDS[name]) else _KEYWORDS[name]))
                lines += self._block(block, indent + INDENT)
        return lines

    def _is_elif(self, piece: Piece, name: str, block: list[Piece]) -> bool:
        return isinstance(piece.node, ast.If) and len(block) == 1 and isinstance(block[0].node, ast.If)

    def _own_lines(self, piece: Piece, indent: str, prefix: str) -> list[str]:
        """The lines of a statement, less those of its blocks."""
        source, node = piece.source, piece.node
        last = self._header_end(source) if piece.blocks else source.end_lineno
        old = self._lines[_first_line(source) - 1 : last]
        margin = source.col_offset
        is_in_place = margin == len(indent) and old and old[0].lstrip().startswith("elif ") == bool(prefix)
        if piece.blocks and source.lineno == source.end_lineno:  # as in `def f(): ...`
            is_in_place = False
        if node is source and (is_in_place or (not piece.blocks and hasattr(source, "body"))):
            return [line and indent + line[margin:] for line in old]
        decorators = getattr(node, "decorator_list", [])
        lines = [f"{indent}@{self._speller.expression(each)}" for each in decorators]
        lines += laid_out(prefix + self._speller.statement(node), indent)
        comments = [text for line in old if "#" in line for text in _COMMENT.findall(line) if text]
        if len(comments) == len(lines) == 1 and len(f"{lines[0]}  {comments[0]}") <= WIDTH:
            return [f"{lines[0]}  {comments[0]}"]
        return [indent + comment for comment in comments] + lines

    def _docstring(self, node: Statement, indent: str) -> list[str]:
        lines = [
            line and indent + line[node.col_offset :]
            for line in self._lines[node.lineno - 1 : node.end_lineno]
        ]
        text = textwrap.dedent("\n".join(lines)).strip().removeprefix('"""').removesuffix('"""').strip()
        old = [re.split(r"(?<=\.)\s+(?=[A-Z`])", paragraph) for paragraph in text.split("\n\n")]
        new = [
            [each for each in sentences if each is old[0][0] or not self._is_outdated(each)]
            for sentences in old
        ]
        if new == old:
            return lines
        first, *rest = (" ".join(sentences) for sentences in new if sentences)
        if not rest:
            return [f'{indent}"""{first}"""']
        wrapper = textwrap.TextWrapper(
            WIDTH - 4, indent, indent, break_long_words=False, break_on_hyphens=False
        )
        paragraphs = [line for paragraph in rest for line in ["", *wrapper.wrap(paragraph)]]
        return [f'{indent}"""{first}', *paragraphs, f'{indent}"""']

    def _is_outdated(self, sentence: str) -> bool:
        """Whether all that it names has been left out. How a part differs from Keras is always told."""
        names = re.findall(r"`(\w+)[^`]*`", sentence)
        return (
            bool(names) and all(n in self._gone for n in names) and not _COMPARES_WITH_STOCK.search(sentence)
        )

    def _top(self, node: Statement) -> int:
        """The index of the first line of the comments above `node`, or of `node` itself."""
        index = _first_line(node) - 1
        while index and self._lines[index - 1].lstrip().startswith("#"):
            index -= 1
        return index

    def _follows_blank(self, node: Statement) -> bool:
        return not self._lines[self._top(node) - 1]

    def _header_end(self, node: Statement) -> int:
        end = self._top(getattr(node, "body", [node])[0])
        while end and not self._lines[end - 1]:
            end -= 1
        return end


def _check(lines: list[str]) -> None:
    compile("\n".join(lines), "tf2_support.py", "exec", dont_inherit=True)


def _with_keywords_only(decorator: re.Match[str]) -> str:
    return f"{decorator[1]}({', '.join(filter(None, [decorator[2], 'kw_only=True']))})"


def _first_line(node: Statement) -> int:
    decorators = getattr(node, "decorator_list", None)
    return decorators[0].lineno if decorators else node.lineno


def _dropped(unit: Unit) -> set[str]:
    return set(unit.parameters) - unit.kept
