"""A step or a schedule that is built outside the estimator's graph, which TF1 answers with an error.

The schedule becomes a function of the training step, which is evaluated where it is used.
"""

from __future__ import annotations

import ast
import functools

from transforms import api
from transforms.analysis.facts import Facts, Read
from transforms.analysis.values import GRAPH_ROLES, Node, Role, nodes_in, upstream
from transforms.api.rows import Kind
from transforms.findings import Code
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.context import Context
from transforms.passes.hook_ops import around
from transforms.plan.decisions import Refusal
from transforms.syntax import walk


def outside_nodes(facts: Facts) -> list[Node]:
    """The variables of other graphs that an estimator uses, and what is computed from them."""
    used = [node for trace in facts.traces for node in trace.graph.nodes]
    for estimator in facts.estimators:
        used += nodes_in(*(value for key, value in estimator.arguments.items() if "optimizer" in key))
    found = (node for node in upstream(used) if node.site and not node.graph.is_traced)
    changing = (n for n in found if n.role is Role.VARIABLE or (n.varies and n.role in GRAPH_ROLES))
    return sorted(changing, key=lambda node: node.time)


def step_variables(facts: Facts, outside: list[Node]) -> list[Node]:
    rows = api.all_rows()
    nodes = [*outside, *(node for trace in facts.traces for node in trace.graph.nodes)]
    counters = [variable for node in nodes if node.role is Role.OPERATION for variable in node.changes]
    for node in nodes:
        if node.name in rows and rows[node.name].kind is Kind.SCHEDULE:
            counters += nodes_in(
                *(node.arguments[key] for key in ("global_step", "x") if key in node.arguments)
            )
    return [
        node
        for node in outside
        if node.role is Role.VARIABLE
        and (node in counters or (node.whole and node.whole is node.graph.global_step))
    ]


def defer_schedules(context: Context) -> None:
    """A preparation."""
    facts = context.facts
    outside = outside_nodes(facts)
    steps = step_variables(facts, outside)
    rates = [node for node in outside if node not in steps]
    if not outside or any(node.role is not Role.TENSOR or node.is_effect for node in rates):
        return
    if any(node.site and node.site.loops and not node.site.frame.parent for node in rates):
        return
    if not upstream(nodes_in(*(run.fetch for run in facts.runs))).isdisjoint(rates):
        return
    exprs = {node.expr: node.site for node in rates if node.site}
    inside = {inner for expr in exprs for inner in walk(expr)}
    reads: dict[ast.AST, Read] = {read.expr: read for site in facts.sites for read in site.reads}
    for expr, found in facts.values.items():
        site, value = found[0]
        editor, read = context.editor(site), reads.get(expr)
        is_taken_in = site.frame.traced and read and not any(w.site.frame.traced for w in read.writes)
        if expr in exprs or not (expr in inside or is_taken_in):
            continue
        if any(value is step for step in steps) and read:
            editor.replace(expr, f"{tensorflow_name(editor)}.train.get_global_step()")
        elif any(value is rate for rate in rates):
            editor.rewrites[expr] = functools.partial(around, "{}()", expr)
    for expr, site in exprs.items():
        if not any(outer in exprs for outer in site.frame.module.ancestors(expr)):
            context.editor(site).rewrites[expr] = functools.partial(around, "lambda: {}", expr)


def check_graphs_are_apart(context: Context) -> None:
    for node in outside_nodes(context.facts):
        assert node.site
        message = "this is made outside the estimator's graph and used inside it, which fails in TF1 too"
        raise Refusal(node.site, Code.UNSUPPORTED_SHAPE, message, "create it in the model_fn", node.expr)
