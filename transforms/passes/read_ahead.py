"""TF2's tf.data reads ahead unasked. That is kept, except where it would change the elements."""

from __future__ import annotations

import ast

from transforms.analysis.project import Module
from transforms.analysis.queues import SUPPORT
from transforms.analysis.values import Node, upstream
from transforms.passes.context import Context
from transforms.rendering import constant


def keep_on_demand(context: Context) -> None:
    """Marks the calls that bring in Python code or a variable. The mark holds for the whole pipeline."""
    for node in context.nodes:
        if node.shares_state and node.site and isinstance(node.expr, ast.Call) and not _was_queue(node):
            _mark(context, node.site.frame.module, node.expr)


def _mark(context: Context, module: Module, call: ast.Call) -> None:
    editor = context.editors[module]
    match module.parents[call]:
        case ast.Assign([ast.Name(name)]) as statement if editor.owns_lines(statement):
            editor.trailers[statement]["on demand"] = constant(f"{name} = tf2_support.on_demand({name})\n")
        case _:
            context.wrap(module, call, "{}.apply(tf2_support.on_demand)")


def _was_queue(dataset: Node) -> bool:
    """Queue runners read ahead in TF1 too."""
    return any(source.name.startswith(SUPPORT) for source in upstream([dataset]))
