"""What TF1 did once, while it built the graph, must not happen again on each trace."""

from __future__ import annotations

import ast
import functools
from collections import Counter

from transforms.analysis.facts import Site
from transforms.analysis.project import Module
from transforms.analysis.queues import ITERATOR
from transforms.analysis.values import Container, Node, Role, nodes_in, upstream
from transforms.passes.context import Context
from transforms.plan.decisions import Once
from transforms.plan.planner import Plan
from transforms.rendering import Renderer, constant

_AS_LAMBDA = "tf2_support.once(lambda: {})"


def keep_to_once(context: Context, plan: Plan) -> None:
    traces = Counter(part.segment for body in plan.bodies() for part in body.parts)
    eager: dict[ast.AST, Module] = {}
    iterators: list[Node] = []
    repeated: dict[ast.AST, tuple[Site, Once]] = {}
    for unit, segment in plan.segmenter.segment_of.items():
        if traces[segment] > 1:
            repeated |= {node: (site, kind) for o in unit.occurrences for site, node, kind in o.side_effects}
        iterators += [node for node in unit.nodes if node.role is Role.ITERATOR]
    iterators += [node for node in context.nodes if node.role is Role.ITERATOR and node.graph.is_traced]
    iterators = [node for node in iterators if node.name != ITERATOR]  # that class is made once by itself
    # An iterator lasts across steps, so its dataset is made outside the trace.
    for node in (*iterators, *upstream(nodes_in(*(node.whole for node in iterators if node.whole)))):
        # An item that a call such as `map` gives is no op of that call.
        is_picked_by_call = isinstance(node.expr, ast.Call) and isinstance(node.whole, Container)
        is_op = isinstance(node.expr, ast.Call | ast.BinOp | ast.Subscript) and not is_picked_by_call
        if node.site and is_op and (node.site.frame.traced or plan.layout.step_occurrence(node.site)):
            eager[node.expr] = node.site.frame.module
    for effect, (site, kind) in repeated.items():
        if kind is Once.ASSIGNMENT:
            context.guard(site.frame.module, effect, constant("tf2_support.is_first_trace()"))
        elif kind is Once.READ:
            context.wrap(site.frame.module, effect, "tf2_support.as_first_traced({})")
        elif kind is Once.COPY:
            context.wrap(site.frame.module, effect, "tf2_support.as_first_traced({}, copied=True)")
        elif effect in context.editor(site).rewrites or not isinstance(effect, ast.Call):
            context.wrap(site.frame.module, effect, _AS_LAMBDA)
        else:
            context.editor(site).rewrites[effect] = functools.partial(_once, effect)
    for expr, module in eager.items():
        if not any(outer in eager for outer in module.ancestors(expr)):
            context.wrap(module, expr, _AS_LAMBDA)


def _once(call: ast.Call, render: Renderer) -> str:
    arguments = [render(call.func), *map(render, render.arguments(call))]
    return f"tf2_support.once({', '.join(arguments)})"
