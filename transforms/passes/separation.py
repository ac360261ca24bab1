"""Prepares a TF1 program for planning, by parting the statements that share a line."""

from __future__ import annotations

import ast

from transforms.analysis.values import External, Role, nodes_in
from transforms.api import is_tensorflow
from transforms.editing import Editor
from transforms.passes.context import Context
from transforms.syntax import blocks_of


def separate_statements(context: Context) -> None:
    """Gives a line of its own to each statement that may have to move, or to get lines before it."""
    crowded = {module for module in context.facts.project.modules.values() if module.has_crowded_lines}
    model_functions = {trace.frame for trace in context.facts.traces}
    for site in (site for site in context.facts.sites if site.frame.module in crowded):
        statement, editor = site.statement, context.editor(site)
        is_import = isinstance(statement, ast.Import | ast.ImportFrom) and any(
            isinstance(write.value, External) and is_tensorflow(write.value.name) for write in site.writes
        )
        has_effects = any(node.is_effect or node.role is Role.OPERATION for node in site.nodes)
        in_graph_code = site.nodes or site.callees or any(nodes_in(read.value) for read in site.reads)
        is_planned = site.frame in model_functions or (context.layout.is_open(site.frame) and in_graph_code)
        is_in_scope = site.nodes and isinstance(editor.module.parents[statement], ast.With)
        matters = is_import or site.is_root or has_effects or is_planned or is_in_scope
        if matters and not blocks_of(statement) and not editor.owns_lines(statement):
            _break_line(editor, statement)


def _break_line(editor: Editor, statement: ast.stmt) -> None:
    block = editor.block_of(statement)
    follows_header = not editor.starts_line(block[0])
    prefix = editor.indentation(block[0]) + editor.indent_unit * follows_header
    for previous, current in zip([None, *block], block, strict=False):
        if not editor.starts_line(current):
            start = editor.span(current)[0]
            gap = editor.span(previous)[1] if previous else len(editor.text[:start].rstrip())
            editor.raw_edits[gap, start] = f"\n{prefix}"
