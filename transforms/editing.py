"""Edits to one module, applied by splicing text, so that every other byte stays as it was."""

from __future__ import annotations

import ast
import bisect
import functools
import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from transforms.analysis.project import Module

# Stands for a line end inside a string literal, which indenting must leave alone.
_STRING_NEWLINE = "\0"

# Lines that stand for vertical space until the file is complete.
_GAP = "\x01\n"  # a statement was here: keep the blank lines of one side only
SPACE = "\x02\n"  # next to a new definition
_ELSE_AT_END = re.compile(r"[ \t]*else:\s*\Z")
_MARKED_BLANKS = re.compile(r"(?:^[ \t]*[\x01\x02]?\n)+", re.MULTILINE)

Rewrite = Callable[["Renderer"], str]


def indent(text: str, prefix: str) -> str:
    return "".join(prefix + line if line.strip() else line for line in _lines(text))


def dedent(text: str, prefix: str) -> str:
    return "".join(line.removeprefix(prefix) for line in _lines(text))


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)  # str.splitlines also splits at form feeds


def has_code(text: str) -> bool:
    return any(line.strip(" \t\n\x01\x02") and not line.lstrip().startswith("#") for line in _lines(text))


def _settle_blank_lines(match: re.Match[str]) -> str:
    blanks, text = match.group(), match.string
    if "\x01" not in blanks and "\x02" not in blanks:
        return blanks
    previous = text[text.rfind("\n", 0, max(match.start() - 1, 0)) + 1 : match.start()]
    if match.start() == 0 or match.end() == len(text):
        return ""
    longest = max(run.count("\n") for run in re.split(r"[ \t]*[\x01\x02]\n", blanks))
    if previous.rstrip().endswith(":") and not previous.lstrip().startswith("#"):
        return ""
    if "\x02" in blanks:
        return "\n" * max(longest, 2 if re.search(r"^\x02", blanks, re.MULTILINE) else 1)
    return "\n" * longest


def blocks_of(statement: ast.AST) -> list[list[ast.stmt]]:
    owners = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    found = (getattr(owner, name, None) for owner in owners for name in ("body", "orelse", "finalbody"))
    return [block for block in found if isinstance(block, list) and block]


class Editor:
    """`rewrites` change what a node says, wherever it is rendered. The rest change the file around it.

    Statement rewrites and inserted code are whole lines with no indentation.
    """

    def __init__(self, module: Module) -> None:
        self.module = module
        self.rewrites: dict[ast.AST, Rewrite] = {}
        self.moved: set[ast.stmt] = set()  # leave their place, with their comments
        self.comments_stay: set[ast.stmt] = set()  # unless they are here
        self.before: dict[ast.stmt, list[Rewrite]] = defaultdict(list)
        self.after: dict[ast.stmt, list[Rewrite]] = defaultdict(list)
        self.notes: dict[ast.stmt, list[str]] = defaultdict(list)  # comment lines that go where it goes
        self.trailers: dict[ast.stmt, dict[str, Rewrite]] = defaultdict(dict)  # code that follows it there
        self.raw_edits: dict[tuple[int, int], str] = {}  # by offsets; not to be mixed with other edits
        self.dropped: set[ast.AST] = set()  # arguments, parameters and `with` items
        self.appended: dict[ast.AST, dict[str, Rewrite]] = defaultdict(
            dict
        )  # keyword arguments and parameters

        text = module.text if module.text.endswith("\n") else module.text + "\n"
        self._source_lines = _lines(text)
        self._starts = [0]
        for line in self._source_lines:
            self._starts.append(self._starts[-1] + len(line))
        self.comments: list[tuple[int, str]] = []
        characters = list(text)
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT:
                self.comments.append((self._starts[token.start[0] - 1] + token.start[1], token.string))
            elif token.type not in (tokenize.NL, tokenize.NEWLINE):
                for number in range(token.start[0], token.end[0]):
                    characters[self._starts[number] - 1] = _STRING_NEWLINE
        self.text = "".join(characters)

    @functools.cached_property
    def indent_unit(self) -> str:
        for node in self.module.tree.body:
            for block in blocks_of(node):
                if self.starts_line(block[0]):
                    return self.indentation(block[0])
        return "    "

    def span(self, node: ast.AST) -> tuple[int, int]:
        if isinstance(node, ast.withitem):
            return self.span(node.context_expr)[0], self.span(node.optional_vars or node.context_expr)[1]
        start = self._offset(node.lineno, node.col_offset)  # type: ignore[attr-defined]
        for decorator in getattr(node, "decorator_list", ())[:1]:
            start = self.text.rindex("@", 0, self.span(decorator)[0])
        return start, self._offset(node.end_lineno, node.end_col_offset)  # type: ignore[attr-defined]

    def _offset(self, line: int, column: int) -> int:
        return self._starts[line - 1] + len(
            self._source_lines[line - 1].encode()[:column].decode(errors="ignore")
        )

    def source(self, node: ast.AST) -> str:
        return self.text[slice(*self.span(node))]

    def line_start(self, offset: int) -> int:
        return self.text.rfind("\n", 0, offset) + 1

    def indentation(self, statement: ast.AST) -> str:
        line = self.text[self.line_start(self.span(statement)[0]) : self.span(statement)[0]]
        return line[: len(line) - len(line.lstrip())]

    def starts_line(self, statement: ast.AST) -> bool:
        start = self.span(statement)[0]
        return not self.text[self.line_start(start) : start].strip()

    def owns_lines(self, statement: ast.AST) -> bool:
        end = self.span(statement)[1]
        rest = self.text[end : self.text.index("\n", end)].strip().removeprefix(";").strip()
        return self.starts_line(statement) and (not rest or rest.startswith("#"))

    def line_span(self, statement: ast.stmt) -> tuple[int, int, int]:
        """Where the comments directly above the statement start, where its lines start, and where they end."""
        start, end = self.span(statement)
        top = first = self.line_start(start)
        is_first_of_file = statement is self.module.tree.body[0]
        while top and not is_first_of_file:
            line = self.text[self.line_start(top - 1) : top]
            if not line.lstrip().startswith("#") or _STRING_NEWLINE in line:
                break
            top = self.line_start(top - 1)
        return top, first, self.text.index("\n", end) + 1

    def comments_between(self, start: int, end: int) -> list[str]:
        low, high = (bisect.bisect_left(self.comments, (offset, "")) for offset in (start, end))
        return [text for _, text in self.comments[low:high]]

    def indented(self, text: str) -> str:
        return indent(text, self.indent_unit)

    def dedented(self, text: str, statement: ast.AST) -> str:
        """Text from inside a statement, with its continuation lines fit for a statement with no indentation."""
        first, newline, rest = text.partition("\n")
        return first + newline + dedent(rest, self.indentation(statement))

    def replace(self, node: ast.AST, text: str) -> None:
        self.rewrites[node] = lambda _: text

    def delete(self, statement: ast.stmt) -> None:
        self.replace(statement, "")

    def insert_before(self, statement: ast.stmt, text: str) -> None:
        self.before[statement].append(lambda _: text)

    def insert_after(self, statement: ast.stmt, text: str) -> None:
        self.after[statement].append(lambda _: text)

    def result(self) -> str:
        tree = self.module.tree
        text = Renderer(self).splice(0, len(self.text), tree.body)
        for (start, end), new in sorted(self.raw_edits.items(), reverse=True):
            text = text[:start] + new + text[end:]
        text = _MARKED_BLANKS.sub(_settle_blank_lines, text).replace(_STRING_NEWLINE, "\n")
        return text if self.module.text.endswith("\n") else text.removesuffix("\n")


class Renderer:
    """Gives the new text of nodes. `overrides` win over the editor's rewrites."""

    def __init__(self, editor: Editor, overrides: Mapping[ast.AST, Rewrite] | None = None) -> None:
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
            ast.parse(text.replace(_STRING_NEWLINE, "\n"), mode="eval")
        except SyntaxError:  # its line breaks relied on brackets around it
            return f"({text})"
        return text

    def unchanged(self, node: ast.AST) -> str:
        """The node's own text, with the edits inside it."""
        if isinstance(node, ast.Call):
            return self.call(node)
        start, end = self.editor.span(node)
        if (
            isinstance(node, ast.FunctionDef | ast.Lambda)
            and (signature := self._signature(node)) is not None
        ):
            first, last, text = signature
            children = [c for c in _children(node) if not first <= self.editor.span(c)[0] < last]
            heads = [c for c in children if self.editor.span(c)[0] < first]
            return self.splice(start, first, heads) + text + self.splice(last, end, children[len(heads) :])
        return self.splice(start, end, _children(node))

    def splice(self, start: int, end: int, children: Iterable[ast.AST]) -> str:
        editor, parts, position = self.editor, [], start
        empty_blocks = set()
        children = list(children)
        for child in children:
            if isinstance(child, ast.stmt) and editor.owns_lines(child):
                first, _, last = editor.line_span(child)
                text = self._in_place(child)
                block = (
                    next(b for b in blocks_of(editor.module.parents[child]) if child in b)
                    if not has_code(text)
                    else []
                )
                empty_blocks.add(child) if block else None
                if block and child is block[-1] and empty_blocks.issuperset(block) and child.col_offset:
                    else_line = _ELSE_AT_END.search(editor.text, position, first) if len(block) == 1 else None
                    if else_line and "#" not in text:
                        parts.append(editor.text[position : else_line.start()])
                        position = last
                        continue
                    text += f"{editor.indentation(child)}pass\n"
                text = text or _GAP
            else:
                (first, last), text = editor.span(child), self(child)
                text = text.rstrip("\n") or "pass" if isinstance(child, ast.stmt) else text
            parts += [editor.text[position:first], text]
            position = last
        if position > end:  # the last statement of a block brought the rest of its line
            return "".join(parts)
        return "".join(parts) + editor.text[position:end]

    def _in_place(self, statement: ast.stmt) -> str:
        editor = self.editor
        top, first, _ = editor.line_span(statement)
        prefix = editor.indentation(statement)
        before, after = (
            "".join(r(self) for r in rs.get(statement, ())) for rs in (editor.before, editor.after)
        )
        if statement in editor.moved:
            return editor.text[top:first] * (statement in editor.comments_stay) + indent(
                before + after, prefix
            )
        return (
            editor.text[top:first]
            + indent(before, prefix)
            + self._own_lines(statement)
            + indent(after, prefix)
        )

    def _own_lines(self, statement: ast.stmt) -> str:
        editor = self.editor
        _, first, last = editor.line_span(statement)
        start, end = editor.span(statement)
        prefix = editor.text[first:start]
        if rewrite := self.overrides.get(statement) or editor.rewrites.get(statement):
            text = indent(rewrite(self), prefix)
            remark = editor.text[end:last]
            if text.count("\n") == 1 and "#" in remark and not blocks_of(statement):
                text = text[:-1] + remark
        else:
            text = prefix + self.unchanged(statement)
            ends_in_block = any(
                editor.owns_lines(block[-1]) and editor.span(block[-1])[1] == end
                for block in blocks_of(statement)
            )
            text += "" if ends_in_block else editor.text[end:last]
        text += indent(
            "".join(trailer(self) for trailer in editor.trailers.get(statement, {}).values()), prefix
        )
        if blocks := blocks_of(statement):
            last = editor.line_span(blocks[0][0])[0] if editor.starts_line(blocks[0][0]) else last
        lost = [comment for comment in editor.comments_between(first, last) if comment not in text]
        return (
            indent("".join([*(f"{comment}\n" for comment in lost), *editor.notes.get(statement, ())]), prefix)
            + text
        )

    def statement(self, statement: ast.stmt, with_comments: bool = True) -> str:
        """The statement's lines with no indentation, to be put somewhere else."""
        top, first, _ = self.editor.line_span(statement)
        comments = (
            "".join(line.lstrip() for line in _lines(self.editor.text[top:first]))
            if with_comments and statement not in self.editor.comments_stay
            else ""
        )
        return comments + dedent(self._own_lines(statement), self.editor.indentation(statement))

    def block(self, statements: list[ast.stmt]) -> str:
        """A block as it stands in place, with no indentation. It may hold no code."""
        editor = self.editor
        start = editor.line_span(statements[0])[0]
        while (above := editor.text[editor.line_start(start - 1) : start].strip()) == "" or above.startswith(
            "#"
        ):
            start = editor.line_start(start - 1)
        prefix = editor.indentation(statements[0])
        text = dedent(self.splice(start, editor.line_span(statements[-1])[2], statements), prefix)
        was_empty = not any(isinstance(statement, ast.Pass) for statement in statements)
        return re.sub(r"^pass\n\Z", "", text, flags=re.MULTILINE) if was_empty else text

    def arguments(self, call: ast.Call) -> list[ast.expr | ast.keyword]:
        given: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
        kept = (
            a
            for a in given
            if a not in self.editor.dropped and getattr(a, "value", None) not in self.editor.dropped
        )
        return sorted(kept, key=self.editor.span)

    def added(self, node: ast.AST) -> list[str]:
        return [rewrite(self) for rewrite in self.editor.appended.get(node, {}).values()]

    def call(self, call: ast.Call, function: str | None = None) -> str:
        """The call with the editor's changes to its argument list, in the layout that it had."""
        editor = self.editor
        start, end = editor.span(call)
        given = sorted([*call.args, *call.keywords], key=editor.span)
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
        return f"{head}{opening}({', '.join([*map(self, kept), *added])})"

    def _signature(self, function: ast.FunctionDef | ast.Lambda) -> tuple[int, int, str] | None:
        """Where the parameters start and end, and their new text; None if they stay as they are."""
        editor, spec = self.editor, function.args
        positional = [*spec.posonlyargs, *spec.args]
        if function not in editor.appended and not editor.dropped.intersection(
            [*positional, *spec.kwonlyargs]
        ):
            return None
        defaults = dict(zip(reversed(positional), reversed(spec.defaults), strict=False))
        defaults |= {p: d for p, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d}

        def spell(parameters: Iterable[ast.arg]) -> list[str]:
            kept = (p for p in parameters if p not in editor.dropped)
            return [self(p) + (f"={self(defaults[p])}" if p in defaults else "") for p in kept]

        keyword_only = spell(spec.kwonlyargs)
        added = self.added(function)
        has_defaults = any(p in defaults and p not in editor.dropped for p in positional)
        needs_star = keyword_only or (added and has_defaults)
        star = [f"*{self(spec.vararg)}"] if spec.vararg else ["*"] * bool(needs_star)
        rest = [f"**{self(spec.kwarg)}"] if spec.kwarg else []
        text = ", ".join([*spell(positional), *star, *keyword_only, *added, *rest])
        if isinstance(function, ast.Lambda):
            first = editor.span(function)[0] + len("lambda")
            return first, editor.text.rindex(":", first, editor.span(function.body)[0]), f" {text}".rstrip()
        first = (
            editor.text.index(
                "(", editor.text.index("def", editor._offset(function.lineno, function.col_offset))
            )
            + 1
        )
        last = max([first, *(editor.span(child)[1] for child in _children(spec))])
        closing = re.compile(r"\)\s*(->|:)").search(editor.text, last)
        return first, closing.start() if closing else last, text


def _realigned(text: str, shift: int, editor: Editor, call: ast.Call) -> str:
    """Keeps arguments that were lined up under the bracket so, when the function's name changes length."""
    if not shift or "\n" not in text:
        return text
    bracket = editor.span(call.func)[1]
    column = bracket + 1 - editor.line_start(bracket)
    return re.sub(rf"\n {{{column}}}", "\n" + " " * (column + shift), text)


def _children(node: ast.AST) -> list[ast.AST]:
    """The nearest descendants that have a place in the text, in source order."""

    def placed(parent: ast.AST) -> Iterator[ast.AST]:
        for child in ast.iter_child_nodes(parent):
            if isinstance(parent, ast.JoinedStr) and isinstance(child, ast.Constant):
                continue
            is_format = isinstance(child, ast.FormattedValue) or (
                isinstance(parent, ast.FormattedValue) and child is parent.format_spec
            )
            if hasattr(child, "lineno") and not is_format:
                yield child
            else:
                yield from placed(child)

    return sorted(placed(node), key=lambda child: (child.lineno, child.col_offset))  # type: ignore[attr-defined]


class Editors(dict[Module, Editor]):
    def __missing__(self, module: Module) -> Editor:
        self[module] = Editor(module)
        return self[module]

    def results(self) -> dict[str, str]:
        texts = {module: editor.result() for module, editor in self.items()}
        return {module.path: text for module, text in texts.items() if text != module.text}
