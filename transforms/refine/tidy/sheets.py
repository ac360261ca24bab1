"""Small edits to rewritten modules, made in rounds: an edit that meets another waits for the next round."""

from __future__ import annotations

import ast
import functools
import itertools
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple

from transforms.analysis.project import Module, per_module
from transforms.lines import GAP, finished
from transforms.refine.draft import Draft
from transforms.refine.tidy.originals import Definition, Original, definitions
from transforms.refine.tidy.scopes import INNER_SCOPES, NamesByScope, Scope
from transforms.syntax import blocks_of, end_of, first_line, start_of

_MOST_ROUNDS = 24
_original = per_module(Original)


class Edit(NamedTuple):
    sheet: Sheet
    start: int
    end: int
    text: str
    removed: ast.stmt | None = None


class Sheet:
    """One module in one round. Unlike an `Editor`, it costs next to nothing until there is an edit."""

    def __init__(self, module: Module, original: Module) -> None:
        self.module, self.original = module, _original(original)
        self.text = module.text if module.text.endswith("\n") else module.text + "\n"
        self.lines = self.text.split("\n")
        self.names = NamesByScope()
        self.edits: list[Edit] = []

    @functools.cached_property
    def _starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self.lines)]

    @functools.cached_property
    def paths(self) -> dict[Definition, tuple[str, ...]]:
        return {definition: path for path, definition in definitions(self.module.tree)}

    @functools.cached_property
    def methods(self) -> set[ast.stmt]:
        return {member for owner in self.paths if isinstance(owner, ast.ClassDef) for member in owner.body}

    def versions(self, definition: Definition) -> list[Definition]:
        return self.original.versions(self.paths[definition], definition in self.methods)

    def is_generated(self, scope: ast.AST) -> bool:
        """Whether the rewriter wrote the function, though its statements may be the user's."""
        return isinstance(scope, ast.FunctionDef) and not self.versions(scope)

    def is_new(self, node: ast.AST) -> bool:
        lines = self.lines[start_of(node)[0] - 1 : end_of(node)[0]]
        return any(line.strip() not in self.original.known_lines for line in lines)

    def offset(self, line: int, column: int = 0) -> int:
        """The syntax tree counts columns in bytes."""
        return self._starts[line - 1] + len(self.lines[line - 1].encode()[:column].decode(errors="ignore"))

    def span(self, node: ast.AST) -> tuple[int, int]:
        return self.offset(*start_of(node)), self.offset(*end_of(node))

    def source(self, node: ast.AST) -> str:
        return self.text[slice(*self.span(node))]

    def line_span(self, statement: ast.stmt) -> tuple[int, int]:
        return self.offset(first_line(statement)), self.offset(end_of(statement)[0] + 1)

    def comments_start(self, statement: ast.stmt) -> int:
        """Where the comments begin that stand directly above the statement."""
        line = first_line(statement)
        while line > 1 and self.lines[line - 2].startswith(f"{self.indentation(statement)}#"):
            line -= 1
        return self.offset(line)

    def whole_lines(self, statement: ast.stmt) -> str:
        return self.text[slice(*self.line_span(statement))]

    def indentation(self, statement: ast.stmt) -> str:
        line = self.lines[statement.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def owns_lines(self, statement: ast.stmt) -> bool:
        rest = self.text[self.span(statement)[1] : self.line_span(statement)[1]].strip()
        return len(self.indentation(statement)) == statement.col_offset and rest[:1] in ("", "#")

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        return next(block for block in blocks_of(self.module.parents[statement]) if statement in block)

    def scope_of(self, node: ast.AST) -> ast.AST:
        scopes = (outer for outer in self.module.ancestors(node) if isinstance(outer, INNER_SCOPES))
        return next(scopes, self.module.tree)

    def binder(self, name: str, place: ast.AST) -> ast.AST:
        """The scope whose variable the name would mean at this place."""
        scopes = (outer for outer in self.module.ancestors(place) if isinstance(outer, INNER_SCOPES))
        binding = (s for s in scopes if not isinstance(s, ast.ClassDef) and name in self.names[s].writes)
        return next(binding, self.module.tree)

    def is_repeated(self, node: ast.AST, scope: ast.AST) -> bool:
        """Whether a loop or an inner scope lies between the scope and the node."""
        between = itertools.takewhile(lambda outer: outer is not scope, self.module.ancestors(node))
        return any(isinstance(outer, (ast.For, ast.While, *INNER_SCOPES)) for outer in between)

    def replacing(self, node: ast.AST, text: str) -> Edit:
        return Edit(self, *self.span(node), text)

    def removing(self, statement: ast.stmt, keeps_remark: bool = True) -> Edit | None:
        """None if it shares a line with other code, or may hold a comment."""
        if not self.owns_lines(statement) or (keeps_remark and "#" in self.source(statement)):
            return None
        start, end = self.line_span(statement)
        remark = self.text[self.span(statement)[1] : end].lstrip() * keeps_remark
        return Edit(self, start, end, self.indentation(statement) + remark if remark else GAP, statement)

    def result(self) -> str:
        removed = {edit.removed for edit in self.edits}
        parts, position = [], 0
        for edit in sorted(self.edits, key=lambda edit: (edit.start, edit.end)):
            parts += [self.text[position : edit.start], edit.text]
            block = self.block_of(edit.removed) if edit.removed else []
            if edit.removed and edit.removed is block[-1] and removed.issuperset(block):
                parts.append(f"{self.indentation(edit.removed)}pass\n")
            position = edit.end
        text = finished("".join(parts) + self.text[position:])
        return text if self.module.text.endswith("\n") else text.removesuffix("\n")


class Round:
    """The sheets of the user's modules that the rewriter has changed."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        originals = draft.original.modules
        self.sheets = {m.path: Sheet(m, originals[m.path]) for m in draft.modules if m.path in originals}
        self._claimed: set[Hashable] = set()

    def change(self, edits: Iterable[Edit | None], claims: Iterable[Hashable] = ()) -> bool:
        """Makes all the edits or none. `claims` are what they rely on, and no other edit may then rely on."""
        wanted, claimed = list(edits), set(claims)
        possible = [edit for edit in wanted if edit]
        meets = (a.start < b.end and b.start < a.end for a in possible for b in a.sheet.edits)
        if len(possible) < len(wanted) or not self._claimed.isdisjoint(claimed) or any(meets):
            return False
        self._claimed |= claimed
        for edit in possible:
            edit.sheet.edits.append(edit)
        return True

    def mentions(self, pattern: str) -> bool:
        """Whether any module of the program has a match."""
        return any(re.search(pattern, module.text) for module in self.draft.project.modules.values())


def once(draft: Draft, rule: Callable[[Round], None]) -> bool:
    """Returns whether the rule changed anything."""
    rule(round_ := Round(draft))
    texts = {path: sheet.result() for path, sheet in round_.sheets.items() if sheet.edits}
    draft.update(texts)
    return bool(texts)


def until_settled(draft: Draft, rule: Callable[[Round], None]) -> None:
    for _ in range(_MOST_ROUNDS):
        if not once(draft, rule):
            return


def own_blocks(scope: Scope | ast.stmt) -> Iterator[list[ast.stmt]]:
    """The blocks of statements in a scope, less those of its functions and classes."""
    for block in blocks_of(scope):
        yield block
        for statement in block:
            if hasattr(statement, "body") and not isinstance(statement, INNER_SCOPES):
                yield from own_blocks(statement)
