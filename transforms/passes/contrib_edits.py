"""What the preparations of tf.contrib code share."""

from __future__ import annotations

import ast

from transforms.analysis.values import Container, options_of
from transforms.editing import Editor
from transforms.passes.context import Context

Reference = ast.Name | ast.Attribute


def named_arguments(call: ast.Call, params: tuple[str, ...]) -> dict[str, ast.expr] | None:
    """The arguments by name, if all are in view."""
    if any(isinstance(arg, ast.Starred) for arg in call.args) or not all(k.arg for k in call.keywords):
        return None
    return dict(zip(params, call.args, strict=False)) | {str(k.arg): k.value for k in call.keywords}


def argument_text(editor: Editor, expr: ast.expr) -> str:
    """The source of an argument, fit to stand in a statement of its own."""
    text = editor.dedented(editor.source(expr), editor.module.statement_of(expr))
    return f"({text})" if "\n" in text and not isinstance(expr, ast.Call | ast.List | ast.Dict) else text


def replace_statement(editor: Editor, statement: ast.stmt, lines: list[str]) -> None:
    """The comments inside the statement go above the new lines."""
    editor.replace(statement, editor.comment_lines(statement) + "".join(f"{line}\n" for line in lines))


def is_made_by(context: Context, expr: ast.AST, name: str) -> bool:
    """Whether an expression may give an object that this TensorFlow function made."""
    options = (option for value in context.facts.values_of(expr) for option in options_of(value))
    return any(isinstance(option, Container) and option.origin == name for option in options)
