"""Gives the new text of a module's nodes, from its editor's changes."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from transforms.lines import GAP, STRING_NEWLINE, dedent, has_code, indent, split_lines
from transforms.shared_lines import on_shared_line
from transforms.syntax import blocks_of, placed_children

if TYPE_CHECKING:
    from transforms.editing import Editor

Rewrite = Callable[["Renderer"], str]

_FUNCTIONS = (ast.FunctionDef, ast.Lambda)
_ELSE_AT_END = re.compile(r"[ \t]*else:\s*\Z")
_PARAMETERS_END = re.compile(r"\)\s*(->|:)")


def constant(text: str) -> Rewrite:
    return lambda _: text


def filled(template: str, *nodes: ast.AST) -> Rewrite:
    """Puts the nodes' new texts into the template's fields."""
    return lambda render: template.format(*map(render, nodes))


def call_as(function: str, call: ast.Call) -> Rewrite:
    """The call, of another function."""
    return lambda render: render.call(call, function)


class Renderer:
    """Gives the new text of nodes. `overrides` win over the editor's rewrites.

    If `edited` is given, nodes that are not in it are copied without a look inside.
    """

    def __init__(
        self,
        editor: Editor,
        overrides: Mapping[ast.AST, Rewrite] | None = None,
        edited: set[ast.AST] | None = None,
    ) -> None:
        self._edited = edited
        self.editor = editor
        self.overrides = overrides or {}

    def __call__(self, node: ast.AST) -> str:
        rewrite = self.overrides.get(node) or self.editor.rewrites.get(node)
        return rewrite(self) if rewrite else self.unchanged(node)

    def operand(self, node: ast.AST) -> str:
        """The node's text, fit to stand before a dot."""
        text = self(node)
        is_atom = isinstance(node, ast.Name | ast.Attribute | ast.Call | ast.Subscript | ast.List)
        return text if is_atom else f"({text})"

    def expression(self, node: ast.AST, within: ast.AST) -> str:
        """The node's text, fit for a new statement with no indentation."""
        text = self.editor.dedented(self(node), self.editor.module.statement_of(within))
        try:
            ast.parse(text.replace(STRING_NEWLINE, "\n"), mode="eval")
        except SyntaxError:  # its line breaks relied on brackets around it
            return f"({text})"
        return text

    def unchanged(self, node: ast.AST) -> str:
        """The node's own text, with the edits inside it."""
        start, end = self.editor.span(node)
        if self._edited is not None and node not in self._edited and isinstance(node, ast.expr):
            return self.editor.text[start:end]
        if isinstance(node, ast.Call):
            return self.call(node)
        if isinstance(node, _FUNCTIONS) and (signature := self._signature(node)):
            first, last, text = signature
            children = [c for c in placed_children(node) if not first <= self.editor.span(c)[0] < last]
            heads = [c for c in children if self.editor.span(c)[0] < first]
            return self.splice(start, first, heads) + text + self.splice(last, end, children[len(heads) :])
        return self.splice(start, end, placed_children(node))

    def splice(self, start: int, end: int, children: Iterable[ast.AST]) -> str:
        """The text between two offsets, with these nodes in it rendered."""
        editor, position = self.editor, start
        parts: list[str] = []
        emptied: set[ast.stmt] = set()
        for child in children:
            if not isinstance(child, ast.stmt):
                (first, last), text = editor.span(child), self(child)
            elif self._can_be_copied(child, end):
                continue
            elif editor.owns_lines(child):
                first, _, last = editor.line_span(child)
                text = self._in_place(child)
                if not has_code(text):
                    emptied.add(child)
                    block = editor.block_of(child)
                    if child is block[-1] and emptied.issuperset(block) and child.col_offset:
                        else_line = _ELSE_AT_END.search(editor.text, position, first)
                        if else_line and len(block) == 1 and "#" not in text:
                            first, text = else_line.start(), ""
                        else:
                            text += f"{editor.indentation(child)}pass\n"
                    else:
                        text = text or GAP
            else:
                (first, text), last = on_shared_line(self, child), editor.span(child)[1]
            parts += [editor.text[position:first], text]
            position = last
        if position > end:  # the last statement of a block brought the rest of its line
            return "".join(parts)
        return "".join(parts) + editor.text[position:end]

    def _can_be_copied(self, statement: ast.stmt, end: int) -> bool:
        """The last statement of a block has to bring the rest of its line."""
        is_untouched = self._edited is not None and statement not in self._edited
        if is_untouched and self.editor.module.has_crowded_lines and not self.editor.owns_lines(statement):
            return False  # a neighbour may need the line parted
        return is_untouched and self.editor.span(statement)[1] < end

    def _in_place(self, statement: ast.stmt) -> str:
        editor = self.editor
        top, first, _ = editor.line_span(statement)
        prefix = editor.indentation(statement)
        comments = editor.text[top:first]
        before = self._rendered(editor.before.get(statement, ()))
        after = self._rendered(editor.after.get(statement, ()))
        above = indent(self._rendered(editor.above.get(statement, ())), prefix)
        if statement in editor.moved:
            return above + comments * (statement in editor.comments_stay) + indent(before + after, prefix)
        return above + comments + indent(before, prefix) + self._own_lines(statement) + indent(after, prefix)

    def _rendered(self, rewrites: Iterable[Rewrite]) -> str:
        return "".join([rewrite(self) for rewrite in rewrites]) if rewrites else ""

    def _own_lines(self, statement: ast.stmt) -> str:
        editor = self.editor
        _, first, last = editor.line_span(statement)
        start, end = editor.span(statement)
        prefix = editor.text[first:start].rpartition("\f")[2]
        if rewrite := self.overrides.get(statement) or editor.rewrites.get(statement):
            text = indent(rewrite(self), prefix)
            remark = editor.text[end:last]
            if text.count("\n") == 1 and "#" in remark and not blocks_of(statement):
                text = text[:-1] + remark
        else:
            text = editor.text[first:start] + self.unchanged(statement)
            ends_in_block = any(
                editor.owns_lines(block[-1]) and editor.span(block[-1])[1] == end
                for block in blocks_of(statement)
            )
            text += "" if ends_in_block else editor.text[end:last]
        text += indent(self._rendered(editor.trailers.get(statement, {}).values()), prefix)
        if blocks := blocks_of(statement):
            last = editor.line_span(blocks[0][0])[0] if editor.starts_line(blocks[0][0]) else last
        lost = [f"{comment}\n" for comment in editor.comments_between(first, last) if comment not in text]
        return indent("".join([*lost, *editor.notes.get(statement, ())]), prefix) + text

    def statement(self, statement: ast.stmt, with_comments: bool = True) -> str:
        """The statement's lines with no indentation, to be put somewhere else."""
        top, first, _ = self.editor.line_span(statement)
        comments = ""
        if with_comments and statement not in self.editor.comments_stay:
            comments = "".join(line.lstrip() for line in split_lines(self.editor.text[top:first]))
        return comments + dedent(self._own_lines(statement), self.editor.indentation(statement))

    def block(self, statements: list[ast.stmt]) -> str:
        """A block as it stands in place, with no indentation. It may hold no code."""
        editor = self.editor
        start = editor.line_span(statements[0])[0]
        while editor.text[editor.line_start(start - 1) : start].strip()[:1] in ("", "#"):
            start = editor.line_start(start - 1)
        prefix = editor.indentation(statements[0])
        text = dedent(self.splice(start, editor.line_span(statements[-1])[2], statements), prefix)
        was_empty = not any(isinstance(statement, ast.Pass) for statement in statements)
        return re.sub(r"^pass\n\Z", "", text, flags=re.MULTILINE) if was_empty else text

    def arguments(self, call: ast.Call) -> list[ast.expr | ast.keyword]:
        """Those that the editor keeps, in source order."""
        dropped = self.editor.dropped
        return [
            given
            for given in self.editor.written_arguments(call)
            if given not in dropped
            and not (isinstance(given, ast.keyword | ast.Starred) and given.value in dropped)
        ]

    def added(self, node: ast.AST) -> list[str]:
        return [rewrite(self) for rewrite in self.editor.appended.get(node, {}).values()]

    def call(self, call: ast.Call, function: str | None = None) -> str:
        """The call with the editor's changes to its argument list, in the layout that it had."""
        editor = self.editor
        start, end = editor.span(call)
        given = editor.written_arguments(call)
        kept, added = self.arguments(call), self.added(call)
        function_start, function_end = editor.span(call.func)
        head = editor.text[start:function_start] + (function or self(call.func))
        is_bare_generator = len(given) == 1 and editor.span(given[0])[1] == end
        if len(kept) == len(given) and not (added and (is_bare_generator or not given)):
            last = editor.span(given[-1])[1] if given and added else end
            closing = re.match(r"[\s)]*(?=[\s,]*\)\Z)", editor.text[last:end]) if added else None
            last += len(closing.group().rstrip()) if closing else 0
            inside = self.splice(function_end, last, given)
            text = inside + "".join(f", {argument}" for argument in added) + editor.text[last:end]
            return head + _realigned(text, len(head) - (function_end - start), editor, call)
        opening = editor.text[function_end:end].partition("(")[0]
        starts = self._line_starts(given, kept)
        inside = _listed([*(starts.get(each, "") + self(each) for each in kept), *added])
        closing_line = editor.text[editor.line_start(end - 1) : end - 1]
        if kept and kept[0] in starts and not closing_line.strip():
            inside += f"{',' * (not is_bare_generator)}\n{closing_line}"
        return head + _realigned(f"{opening}({inside})", len(head) - (function_end - start), editor, call)

    def _line_starts(self, given: Sequence[ast.AST], kept: Sequence[ast.AST]) -> dict[ast.AST, str]:
        """The line break before each item that is kept and begins a line, or now comes first on it."""
        editor, found, waiting = self.editor, {}, ""
        opens_below = bool(given) and editor.starts_line(given[0])
        for item in given:
            if editor.starts_line(item):
                waiting = f"\n{editor.indentation(item)}"
            if item in kept:
                if waiting and (opens_below or item is not kept[0]):
                    found[item] = waiting
                waiting = ""
        return found

    def _signature(self, function: ast.FunctionDef | ast.Lambda) -> tuple[int, int, str] | None:
        """Where the parameters start and end, and their new text; None if they stay as they are."""
        editor, spec = self.editor, function.args
        positional = [*spec.posonlyargs, *spec.args]
        loses_some = not editor.dropped.isdisjoint([*positional, *spec.kwonlyargs])
        if function not in editor.appended and not loses_some:
            return None
        defaults = dict(zip(reversed(positional), reversed(spec.defaults), strict=False))
        defaults |= {p: d for p, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d}

        named = [*positional, *spec.kwonlyargs]
        starts = self._line_starts(named, [p for p in named if p not in editor.dropped])
        starts = starts if isinstance(function, ast.FunctionDef) else {}

        def spell(parameters: Iterable[ast.arg]) -> list[str]:
            kept = (p for p in parameters if p not in editor.dropped)
            return [
                starts.get(p, "") + self(p) + (f"={self(defaults[p])}" if p in defaults else "") for p in kept
            ]

        by_position, keyword_only = spell(spec.posonlyargs), spell(spec.kwonlyargs)
        added = self.added(function)
        has_defaults = any(p in defaults and p not in editor.dropped for p in positional)
        needs_star = keyword_only or (added and has_defaults)
        star = [f"*{self(spec.vararg)}"] if spec.vararg else ["*"] * bool(needs_star)
        rest = [f"**{self(spec.kwarg)}"] if spec.kwarg else []
        text = _listed(
            [*by_position, *["/"] * bool(by_position), *spell(spec.args), *star, *keyword_only, *added, *rest]
        )
        if isinstance(function, ast.Lambda):
            first = editor.span(function)[0] + len("lambda")
            return first, editor.text.rindex(":", first, editor.span(function.body)[0]), f" {text}".rstrip()
        keyword = editor.text.index("def", editor.offset(function.lineno, function.col_offset))
        first = editor.text.index("(", keyword) + 1
        last = max([first, *(editor.span(child)[1] for child in placed_children(spec))])
        closing = _PARAMETERS_END.search(editor.text, last)
        return first, closing.start() if closing else last, text


def _listed(items: list[str]) -> str:
    """With commas. An item may begin with a line break."""
    return "".join(
        ("," if item.startswith("\n") else ", ") * bool(index) + item for index, item in enumerate(items)
    )


def _realigned(text: str, shift: int, editor: Editor, call: ast.Call) -> str:
    """Keeps arguments that were lined up under the bracket so, when the function's name changes length."""
    if not shift or "\n" not in text:
        return text
    bracket = editor.span(call.func)[1]
    column = bracket + 1 - editor.line_start(bracket)
    return re.sub(rf"\n {{{column}}}", "\n" + " " * (column + shift), text)
