"""What TF1 did once, while it built the graph, must not happen again on each trace."""

from __future__ import annotations

import ast
import functools
from collections import Counter

from transforms.analysis.values import Role
from transforms.editing import Renderer
from transforms.passes.context import Context
from transforms.plan.planner import Plan
from transforms.plan.units import upstream


def keep_to_once(context: Context, plan: Plan) -> None:
    bodies = [step.body for step in plan.steps] + [build.body for build in plan.builds.values()]
    traces = Counter(part.segment for body in bodies for part in body.parts)
    eager: dict[ast.AST, object] = {}
    for unit, segment in plan.segmenter.segment_of.items():
        for site in unit.sites if traces[segment] > 1 else ():
            for call in site.side_effects if not site.frame.detached else ():
                context.editor(site).rewrites.setdefault(call, functools.partial(_once, call))
        # An iterator lasts across steps, so its dataset is made outside the trace.
        iterators = [node for node in unit.nodes if node.role is Role.ITERATOR]
        datasets = upstream(source for node in iterators for source in plan_sources(node))
        for node in (*iterators, *datasets):
            if node.site and plan.layout.step_occurrence(node.site) and isinstance(node.expr, ast.Call | ast.BinOp | ast.Subscript):
                eager[node.expr] = node.site.frame.module
    for expr, module in eager.items():
        if not any(outer in eager for outer in module.ancestors(expr)):  # type: ignore[attr-defined]
            context.wrap(module, expr, "tf2_support.once(lambda: {})")  # type: ignore[arg-type]


def plan_sources(iterator: object) -> list:
    from transforms.analysis.values import nodes_in

    return nodes_in(iterator.whole) if iterator.whole else []  # type: ignore[attr-defined]


def _once(call: ast.Call, render: Renderer) -> str:
    arguments = [render(call.func), *map(render, render.arguments(call))]
    return f"tf2_support.once({', '.join(arguments)})"
