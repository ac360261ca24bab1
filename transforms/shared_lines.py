"""Renders a statement that shares its line, after a semicolon or a block's colon."""

from __future__ import annotations

import ast
from typing import TYPE_CHECKING

from transforms.lines import indent

if TYPE_CHECKING:
    from transforms.rendering import Renderer


def on_shared_line(render: Renderer, statement: ast.stmt) -> tuple[int, str]:
    """Where its new text starts, and that text. Its block's lines are parted if any are to go between."""
    editor, block = render.editor, render.editor.block_of(statement)
    start, text = editor.span(statement)[0], render(statement).rstrip("\n") or "pass"

    def around(node: ast.stmt) -> tuple[str, str]:
        earlier = [*editor.above.get(node, ()), *editor.before.get(node, ())]
        before = [rewrite(render) for rewrite in earlier] + editor.notes.get(node, [])
        after = [*editor.trailers.get(node, {}).values(), *editor.after.get(node, ())]
        return "".join(before), "".join(rewrite(render) for rewrite in after)

    if not any(any(around(node)) for node in _on_same_line(render, block, statement)):
        return start, text
    prefix = editor.indentation(block[0]) + editor.indent_unit * (not editor.starts_line(block[0]))
    before, after = around(statement)
    lines = indent(before, prefix) + prefix + text + ("\n" + indent(after, prefix)).rstrip("\n")
    if editor.starts_line(statement):
        return editor.line_start(start), lines
    index = block.index(statement)
    return editor.span(block[index - 1])[1] if index else len(editor.text[:start].rstrip()), "\n" + lines


def _on_same_line(render: Renderer, block: list[ast.stmt], statement: ast.stmt) -> list[ast.stmt]:
    first = last = block.index(statement)
    while first and not render.editor.starts_line(block[first]):
        first -= 1
    while last + 1 < len(block) and not render.editor.starts_line(block[last + 1]):
        last += 1
    return block[first : last + 1]
