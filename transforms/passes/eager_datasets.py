"""An iterator lasts across calls, so its dataset is made eagerly, even by code that a step traces."""

from __future__ import annotations

import ast
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator

from transforms.analysis import queues
from transforms.analysis.facts import Frame, Site
from transforms.analysis.project import Module
from transforms.analysis.values import Node, nodes_in, upstream
from transforms.editing import Editor
from transforms.passes.context import Context
from transforms.plan.units import Layout
from transforms.rendering import Renderer

# Making one of these again would give its consumers different objects to share.
_HAVE_IDENTITY = ("shared_records", queues.UNFILLED)


def make_eager(context: Context, layout: Layout, consumers: list[Node]) -> None:
    """Statements go into a `tf.init_scope` block where they can, and expressions into `once` otherwise."""
    finder = _Finder(context, layout)
    statements: dict[ast.stmt, Module] = {}
    expressions: dict[ast.AST, Module] = {}
    for consumer in consumers:
        sources = upstream(nodes_in(consumer.arguments["dataset"]))
        can_repeat = not any(node.name in _HAVE_IDENTITY for node in sources)
        for node in sources:
            site = node.site
            if site is None or not isinstance(node.expr, ast.Call | ast.BinOp | ast.Subscript):
                continue
            if not (site.frame.detached or site.frame.traced or layout.step_occurrence(site)):
                continue
            if can_repeat and (outer := finder.outermost(site)):
                statements[outer.statement] = outer.frame.module
            else:
                expressions[node.expr] = site.frame.module
    for expr, module in expressions.items():
        if not any(outer in expressions for outer in module.ancestors(expr)):
            context.wrap(module, expr, "tf2_support.once(lambda: {})")
    for editor, run in finder.runs(statements):
        editor.moved.update(run)
        editor.before[run[0]].append(functools.partial(_block, run))


def _block(run: list[ast.stmt], render: Renderer) -> str:
    return f"with tf.init_scope():\n{render.editor.indented(spaced(render, run))}"


def spaced(render: Renderer, statements: list[ast.stmt]) -> str:
    """The statements, to be put elsewhere, with a blank line wherever they had any."""
    editor = render.editor
    tops = (editor.line_span(statement)[0] for statement in statements)
    gaps = [not editor.text[editor.line_start(top - 1) : top].strip() for top in tops]
    return "".join("\n" * gap + render.statement(s) for s, gap in zip(statements, gaps, strict=True)).lstrip(
        "\n"
    )


class _Finder:
    def __init__(self, context: Context, layout: Layout) -> None:
        self.context, self.layout = context, layout
        facts = context.facts
        self._planned = {trace.frame.node for trace in facts.traces if trace.frame}
        values = (value for found in facts.values.values() for _, value in found)
        varying = {value.site for value in values if isinstance(value, Node) and value.varies and value.site}
        self._traced: set[ast.AST] = set()  # statements that build ops for a step or for an example
        for site in varying:
            for outer in site.stack():
                self._traced.update((outer.statement, *outer.frame.module.ancestors(outer.statement)))
                if _is_callback(outer.frame):
                    break

    def _can_be_eager(self, site: Site) -> bool:
        frame = site.frame
        is_helper = isinstance(frame.node, ast.FunctionDef) and frame.node not in self._planned
        is_helper &= not self.layout.is_open(frame)
        owns_lines = self.context.editor(site).owns_lines(site.statement)
        return is_helper and owns_lines and site.statement not in self._traced

    def outermost(self, site: Site) -> Site | None:
        """The statement to make eager, which may be the call of a function that only builds datasets."""
        found = None
        for outer in site.stack():
            if not self._can_be_eager(outer):
                break
            found = outer
            if _is_callback(outer.frame):
                break
        return found

    def runs(self, statements: dict[ast.stmt, Module]) -> Iterator[tuple[Editor, list[ast.stmt]]]:
        """From the first of the statements in a block to the last, except for those that must be traced."""
        blocks: dict[tuple[Editor, ast.stmt], set[ast.stmt]] = defaultdict(set)
        for statement, module in statements.items():
            editor = self.context.editors[module]
            outer = itertools.takewhile(
                lambda node: node not in self._traced and not isinstance(node, ast.FunctionDef),
                module.ancestors(statement),
            )
            whole = [statement, *(node for node in outer if isinstance(node, ast.stmt))][-1]
            whole = statement if editor.source(whole).startswith("elif") else whole
            blocks[editor, editor.block_of(whole)[0]].add(whole)
        for (editor, first), wanted in blocks.items():
            for is_traced, group in itertools.groupby(editor.block_of(first), self._stays_traced):
                run = list(group)
                places = [index for index, statement in enumerate(run) if statement in wanted]
                if places and not is_traced:
                    yield editor, run[places[0] : places[-1] + 1]

    def _stays_traced(self, statement: ast.stmt) -> bool:
        return statement in self._traced and not isinstance(statement, ast.FunctionDef)


def _is_callback(frame: Frame) -> bool:
    """A function of one example, which its dataset traces apart from the caller."""
    return frame.detached and frame.call is None
