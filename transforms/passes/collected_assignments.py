"""Prepares a loop that reads variables and collects assignments, which one run then makes.

The loop runs the graph, so it cannot go into a step. It collects variables and values instead, and the run
makes the assignments, which then need no step.
"""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis.facts import Run, Site
from transforms.analysis.values import Container, Node, Role, nodes_in
from transforms.passes.context import Context
from transforms.syntax import walk

_Assignment = tuple[ast.Call, ast.expr, ast.expr]  # with its variable and its value


def collect_pairs(context: Context) -> None:
    for run in context.facts.runs:
        is_plain = isinstance(run.site.statement, ast.Expr) and run.site.statement.value is run.call
        if not (is_plain and isinstance(run.fetch_expr, ast.Name) and run.feed_expr is None):
            continue
        if assignments := _collected_for(context, run):
            editor = context.editor(run.site)
            for call, variable, value in assignments:
                editor.replace(call, f"({editor.source(variable)}, {editor.source(value)})")
            target, source = (naming.fresh(name, {run.fetch_expr.id}) for name in ("variable", "value"))
            pairs = f"for {target}, {source} in {run.fetch_expr.id}"
            editor.replace(run.fetch_expr, f"[{target}.assign({source}) {pairs}]")


def _collected_for(context: Context, run: Run) -> set[_Assignment]:
    """Empty unless the list holds nothing else, and nothing but this run uses it or them."""
    ops = run.fetch
    if not (isinstance(ops, Container) and ops.kind == "list" and ops.items):
        return set()
    found = set()
    for item in ops.items:
        loops = [loop for loop in item.site.loops if loop not in run.site.loops]
        if not (loops and loops[0].frame is item.site.frame is run.site.frame):
            return set()
        assignment = _as_assignment(context, item.value)
        if not (
            assignment
            and _runs_graph(context, loops[0])
            and _stays_as_it_is(context, assignment[2], loops[0])
        ):
            return set()
        found.add(assignment)
    held = {ops, *(item.value for item in ops.items)}
    users = {site.statement for site in context.facts.sites for read in site.reads if read.value in held}
    appending = {item.site.statement for item in ops.items if isinstance(item.site.statement, ast.Expr)}
    return found if users == {run.site.statement, *appending} else set()


def _as_assignment(context: Context, op: object) -> _Assignment | None:
    """`variable.assign(value)` or `tf.assign(variable, value)`, of a value from outside the graph."""
    if not isinstance(op, Node) or not isinstance(call := op.expr, ast.Call) or call.keywords or op.controls:
        return None
    match call:
        case ast.Call(ast.Attribute(variable, "assign"), [value]):
            pass
        case ast.Call(function, [variable, value]) if context.symbol(function) == "tf.assign":
            pass
        case _:
            return None
    is_plain = context.is_always(variable, Role.VARIABLE) and not nodes_in(*context.facts.values_of(value))
    return (call, variable, value) if is_plain else None


def _runs_graph(context: Context, loop: Site) -> bool:
    return any(loop in run.site.loops for run in context.facts.runs)


def _stays_as_it_is(context: Context, value: ast.expr, loop: Site) -> bool:
    """TF1 copied each value at once. Now it is kept until the run, so the next turn must not write to it."""
    is_new = all(each.time > site.loops[-1].time for site, each in context.facts.values[value] if site.loops)
    return is_new and not any(
        isinstance(node, ast.AugAssign) or (isinstance(node, ast.Subscript) and type(node.ctx) is ast.Store)
        for node in walk(loop.statement)
    )
