"""Edits to one module, applied by splicing text, so that every other byte stays as it was."""

from __future__ import annotations

import ast
import bisect
import functools
import itertools
import re
from collections import defaultdict

from transforms.analysis.project import Module
from transforms.lines import COMMENT_OR_STRING, STRING_NEWLINE, dedent, finished, indent, split_lines
from transforms.rendering import Renderer, Rewrite, constant
from transforms.syntax import blocks_of, end_of, start_of

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_WITHOUT_BLOCKS = frozenset({ast.keyword, ast.arg, ast.Assign, ast.Expr, ast.Return})


@functools.lru_cache(maxsize=256)
def _scanned(source: str) -> tuple[list[str], list[int], list[tuple[int, str]], str]:
    """The lines, their offsets, the comments, and the text with the line ends inside strings marked."""
    text = source if source.endswith("\n") else source + "\n"
    lines = split_lines(text)
    starts = [0, *itertools.accumulate(map(len, lines))]
    comments = []

    def marked(match: re.Match[str]) -> str:
        if match[0][0] == "#":
            comments.append((match.start(), match[0]))
        return match[0].replace("\n", STRING_NEWLINE)

    return lines, starts, comments, COMMENT_OR_STRING.sub(marked, text)


class Editor:
    """`rewrites` change what a node says, wherever it is rendered. The rest change the file around it.

    Statement rewrites and inserted code are whole lines with no indentation.
    """

    def __init__(self, module: Module) -> None:
        self.module = module
        self.rewrites: dict[ast.AST, Rewrite] = {}
        self.moved: set[ast.stmt] = set()  # leave their place, with their comments
        self.comments_stay: set[ast.stmt] = set()  # unless they are here
        self.above: dict[ast.stmt, list[Rewrite]] = defaultdict(list)  # before its comments too
        self.before: dict[ast.stmt, list[Rewrite]] = defaultdict(list)
        self.after: dict[ast.stmt, list[Rewrite]] = defaultdict(list)
        self.notes: dict[ast.stmt, list[str]] = defaultdict(list)  # comment lines that go where it goes
        self.trailers: dict[ast.stmt, dict[str, Rewrite]] = defaultdict(dict)  # code that follows it there
        self.raw_edits: dict[tuple[int, int], str] = {}  # by offsets; not to be mixed with other edits
        self.dropped: set[ast.AST] = set()  # arguments, parameters and `with` items
        self.appended: dict[ast.AST, dict[str, Rewrite]] = defaultdict(dict)  # keywords and parameters

        self._source_lines, self._starts, self.comments, self.text = _scanned(module.text)
        self._is_ascii = module.text.isascii()
        self._spans: dict[ast.AST, tuple[int, int]] = {}
        self._line_spans: dict[ast.stmt, tuple[int, int, int]] = {}

    @functools.cached_property
    def indent_unit(self) -> str:
        for node in self.module.tree.body:
            for block in blocks_of(node):
                if self.starts_line(block[0]):
                    return self.indentation(block[0])
        return "    "

    def span(self, node: ast.AST) -> tuple[int, int]:
        if not (found := self._spans.get(node)):
            found = self._spans[node] = self._span(node)
        return found

    def _span(self, node: ast.AST) -> tuple[int, int]:
        if self._is_ascii and (isinstance(node, ast.expr) or type(node) in _WITHOUT_BLOCKS):
            (line, start), (last_line, end) = start_of(node), end_of(node)
            return self._starts[line - 1] + start, self._starts[last_line - 1] + end
        if isinstance(node, ast.withitem):
            return self.span(node.context_expr)[0], self.span(node.optional_vars or node.context_expr)[1]
        start = self.offset(*start_of(node))
        if isinstance(node, _DEFINITIONS) and node.decorator_list:
            start = self.text.rindex("@", 0, self.span(node.decorator_list[0])[0])
        end = self.offset(*end_of(node))
        if self.text[end - 1] == ";" and (blocks := blocks_of(node)):  # Python counts it to the block's owner
            end = max(self.span(block[-1])[1] for block in blocks)
        return start, end

    def offset(self, line: int, column: int) -> int:
        """The syntax tree counts columns in bytes; offsets count characters."""
        if self._source_lines[line - 1].isascii():
            return self._starts[line - 1] + column
        head = self._source_lines[line - 1].encode()[:column].decode(errors="ignore")
        return self._starts[line - 1] + len(head)

    def written_arguments(self, call: ast.Call) -> list[ast.expr | ast.keyword]:
        """In source order, the dropped ones included."""
        given: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        return sorted(given, key=start_of) if call.args and call.keywords else given

    def source(self, node: ast.AST) -> str:
        return self.text[slice(*self.span(node))]

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        return next(block for block in blocks_of(self.module.parents[statement]) if statement in block)

    def scope_of(self, node: ast.AST) -> ast.FunctionDef | ast.Module:
        functions = (outer for outer in self.module.ancestors(node) if isinstance(outer, ast.FunctionDef))
        return next(functions, None) or self.module.tree

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def indentation(self, statement: ast.AST) -> str:
        line = self.text[self.line_start(self.span(statement)[0]) : self.span(statement)[0]]
        return line[: len(line) - len(line.lstrip())].rpartition("\f")[2]  # a form feed resets the column

    def starts_line(self, statement: ast.AST) -> bool:
        start = self.span(statement)[0]
        return not self.text[self.line_start(start) : start].strip()

    def owns_lines(self, statement: ast.AST) -> bool:
        end = self.span(statement)[1]
        rest = self.text[end : self.text.index("\n", end)].strip().removeprefix(";").strip()
        return self.starts_line(statement) and (not rest or rest.startswith("#"))

    def line_span(self, statement: ast.stmt) -> tuple[int, int, int]:
        """Where the comments directly above the statement start, and where its lines start and end."""
        if not (found := self._line_spans.get(statement)):
            found = self._line_spans[statement] = self._line_span(statement)
        return found

    def _line_span(self, statement: ast.stmt) -> tuple[int, int, int]:
        start, end = self.span(statement)
        top = first = self.line_start(start)
        is_first_of_file = statement is self.module.tree.body[0]
        while top and not is_first_of_file:
            line = self.text[self.line_start(top - 1) : top]
            if not line.lstrip().startswith("#") or STRING_NEWLINE in line:
                break
            top = self.line_start(top - 1)
        return top, first, self.text.index("\n", end) + 1

    def comments_between(self, start: int, end: int) -> list[str]:
        low, high = (bisect.bisect_left(self.comments, (offset, "")) for offset in (start, end))
        return [text for _, text in self.comments[low:high]]

    def comment_lines(self, node: ast.AST) -> str:
        """The comments inside the node, each on a line of its own."""
        return "".join(f"{comment}\n" for comment in self.comments_between(*self.span(node)))

    def indented(self, text: str) -> str:
        return indent(text, self.indent_unit)

    def dedented(self, text: str, statement: ast.AST) -> str:
        """Text from inside a statement, with that statement's indentation taken off its later lines."""
        first, newline, rest = text.partition("\n")
        return first + newline + dedent(rest, self.indentation(statement))

    def replace(self, node: ast.AST, text: str) -> None:
        self.rewrites[node] = constant(text)

    def delete(self, statement: ast.stmt) -> None:
        self.replace(statement, "")

    def insert_before(self, statement: ast.stmt, text: str) -> None:
        self.before[statement].append(constant(text))

    def insert_after(self, statement: ast.stmt, text: str) -> None:
        self.after[statement].append(constant(text))

    def _edited(self) -> set[ast.AST]:
        """The nodes that have an edit in or at them."""
        tables = (
            self.rewrites,
            self.above,
            self.before,
            self.after,
            self.notes,
            self.trailers,
            self.appended,
        )
        nodes = {*self.moved, *self.dropped, *(node for table in tables for node in table)}
        parents, waiting = self.module.parents, list(nodes)
        for node in waiting:
            if (parent := parents.get(node)) and parent not in nodes:
                nodes.add(parent)
                waiting.append(parent)
        return nodes

    def result(self) -> str:
        tree = self.module.tree
        edited = self._edited()
        if not edited and not self.raw_edits:
            return self.module.text
        text = Renderer(self, edited=edited).splice(0, len(self.text), tree.body)
        for (start, end), new in sorted(self.raw_edits.items(), reverse=True):
            text = text[:start] + new + text[end:]
        text = finished(text)
        return text if self.module.text.endswith("\n") else text.removesuffix("\n")


class Editors(dict[Module, Editor]):
    def __missing__(self, module: Module) -> Editor:
        self[module] = Editor(module)
        return self[module]

    def results(self) -> dict[str, str]:
        texts = {module: editor.result() for module, editor in self.items()}
        return {module.path: text for module, text in texts.items() if text != module.text}
