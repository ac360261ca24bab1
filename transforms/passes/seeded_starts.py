"""In TF1 each op began its seed's stream anew, so variables that were drawn with one seed started alike."""

from __future__ import annotations

import ast
from collections import defaultdict

from transforms.analysis.values import Node, Role, nodes_in, upstream
from transforms.api import all_rows
from transforms.api.rows import Kind
from transforms.passes.context import Context
from transforms.plan.planner import Plan


def draw_starts_anew(context: Context, plan: Plan) -> None:
    """Only for draws outside the steps. `tf2_support` sees to those inside when it makes the variable."""
    variables = (node for node in context.nodes if node.role is Role.VARIABLE)
    starts = upstream(nodes_in(*(value for node in variables for value in node.arguments.values())))
    by_call: dict[ast.AST, list[Node]] = defaultdict(list)
    for node in filter(_is_seeded_draw, starts):
        by_call[node.expr].append(node)
    if sum(2 if node.site and node.site.loops else 1 for nodes in by_call.values() for node in nodes) < 2:
        return
    for call, nodes in by_call.items():
        if nodes[0].site and not any(plan.layout.step_occurrence(node.site) for node in nodes):
            context.wrap(nodes[0].site.frame.module, call, "tf2_support.drawn_anew(lambda: {})")


def _is_seeded_draw(node: Node) -> bool:
    row = all_rows().get(node.name)
    if not row or row.kind is not Kind.RANDOM or not isinstance(node.expr, ast.Call):
        return False
    seeds = (keyword.value for keyword in node.expr.keywords if keyword.arg == "seed")
    return any(not isinstance(seed, ast.Constant) or seed.value is not None for seed in seeds)
