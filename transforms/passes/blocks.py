"""`with` statements that lose some of their items, or all their statements."""

from __future__ import annotations

import ast
import functools

from transforms.editing import Editor
from transforms.lines import has_code
from transforms.rendering import Renderer


def drop_item(editor: Editor, item: ast.withitem) -> None:
    statement = editor.module.parents[item]
    assert isinstance(statement, ast.With)
    editor.dropped.add(item)
    editor.rewrites[statement] = functools.partial(spell_with, statement, True)


def header(render: Renderer, statement: ast.With) -> str:
    """Empty if no item is left."""
    items = []
    dropped = render.editor.dropped
    for item in statement.items:
        if item not in dropped:
            target = item.optional_vars
            binding = f" as {render(target)}" if target and target not in dropped else ""
            items.append(render.expression(item.context_expr, statement) + binding)
    return f"with {', '.join(items)}:\n" if items else ""


def spell_with(statement: ast.With, keep_if_empty: bool, render: Renderer) -> str:
    opening, body = header(render, statement), render.block(statement.body)
    if not opening or not (has_code(body) or keep_if_empty):
        return body
    return opening + render.editor.indented(body if has_code(body) else body + "pass\n")
