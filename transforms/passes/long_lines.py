"""Breaks the lines that the rewrite made longer than the file's own."""

from __future__ import annotations

import ast

from transforms.analysis.project import parse
from transforms.editing import Editor
from transforms.syntax import blocks_of

_SHORTEST_LIMIT, _LONGEST_LIMIT = 88, 120
_MARGIN = 8  # a call that ends further from the limit is not what made its line long
_SHORT_ARGUMENTS = 24  # characters; so few stay on the line of their call


def wrap_long_lines(text: str, original: str) -> str:
    known = {line.strip() for line in original.split("\n")}
    limit = min(max([_SHORTEST_LIMIT, *map(len, original.split("\n"))]), _LONGEST_LIMIT)
    for _ in range(3):  # a broken line may leave an argument that is still too long
        editor = Editor(parse("", text))
        lines = text.split("\n")
        too_long = {n for n, line in enumerate(lines, 1) if len(line) > limit and line.strip() not in known}
        for call in _calls(editor.module.tree):
            given = editor.written_arguments(call)
            if call.lineno in too_long and _is_worth_breaking(editor, call, given, limit):
                _break(editor, call, given, limit)
                too_long.discard(call.lineno)
        if not editor.raw_edits:
            break
        text = editor.result()
    return text


def _is_worth_breaking(
    editor: Editor, call: ast.Call, given: list[ast.expr | ast.keyword], limit: int
) -> bool:
    if not given or call.lineno != call.end_lineno or "#" in editor.source(call):
        return False
    start, end = editor.span(call)
    reaches_margin = end - editor.line_start(start) > limit - _MARGIN
    has_long_arguments = end - editor.span(call.func)[1] > _SHORT_ARGUMENTS
    is_bare_generator = editor.span(given[-1])[1] >= end
    return reaches_margin and has_long_arguments and not is_bare_generator


def _calls(node: ast.AST) -> list[ast.Call]:
    """Outermost first, and none inside an f-string."""
    found = [node] if isinstance(node, ast.Call) else []
    children = [] if isinstance(node, ast.JoinedStr) else ast.iter_child_nodes(node)
    return found + [call for child in children for call in _calls(child)]


def _break(editor: Editor, call: ast.Call, given: list[ast.expr | ast.keyword], limit: int) -> None:
    """Starts the arguments on a new line, and fills lines from there."""
    opens_block = bool(blocks_of(editor.module.statement_of(call)))
    prefix = editor.indentation(call) + "    " * (1 + (opens_block and editor.indent_unit == "    "))
    position = editor.text.index("(", editor.span(call.func)[1]) + 1
    ends = [editor.text.index(",", editor.span(argument)[1]) + 1 for argument in given[:-1]]
    ends.append(editor.span(call)[1])
    width = limit
    for end in ends:
        piece = editor.text[position:end]
        if width + len(piece) > limit:
            editor.raw_edits[position, position + len(piece) - len(piece.lstrip())] = f"\n{prefix}"
            width, piece = len(prefix), piece.lstrip()
        width += len(piece)
        position = end
