"""A decay becomes a schedule object, made once, which the optimizer reads at the step that drove it."""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass, field

from transforms import api, naming
from transforms.analysis import graphs
from transforms.analysis.facts import Facts
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node, Role, has_role, nodes_in, upstream
from transforms.api.builders import expression
from transforms.api.rows import Kind
from transforms.passes.context import Context
from transforms.plan.planner import Plan
from transforms.plan.units import Layout
from transforms.rendering import Renderer, Rewrite, filled


@dataclass
class Schedule:
    """A statement `rate = tf.train.<decay>(...)` whose only changing argument is a step variable."""

    nodes: list[Node]
    step: ast.expr
    # The arguments of the optimizers that can read it themselves.
    rates: list[ast.expr] = field(default_factory=list)


def find_schedules(layout: Layout) -> list[Schedule]:
    """Also cuts the edges to those optimizers, so that they can be made outside the steps."""
    facts, rows = layout.facts, api.all_rows()
    by_call: dict[ast.AST, list[Node]] = {}
    for node in (node for graph in facts.graphs for node in graph.nodes):
        if node.name in rows and rows[node.name].kind is Kind.SCHEDULE:
            by_call.setdefault(node.expr, []).append(node)
    found = []
    for call, nodes in by_call.items():
        params = rows[nodes[0].name].params
        step = argument(call, params, "global_step" if "global_step" in params else params[0])
        if isinstance(step, ast.Name | ast.Attribute) and all(
            _is_simple(layout, node, step) for node in nodes
        ):
            found.append(Schedule(nodes, step))
            _detach_optimizers(facts, found[-1])
    return found


def _is_simple(layout: Layout, node: Node, step: ast.expr) -> bool:
    occurrence = layout.occurrence(node.site)
    if occurrence is None or node.site is not occurrence.site:
        return False
    statement = occurrence.site.statement
    if not isinstance(statement, ast.Assign) or statement.value is not node.expr:
        return False
    counter = layout.facts.value_at(step, occurrence.site)
    if not isinstance(counter, Node) or counter.role is not Role.VARIABLE:
        return False
    maker = layout.occurrence(counter.site)
    assignments = [
        w
        for w in occurrence.frame.writes
        if ast.unparse(w.target) == ast.unparse(step) and isinstance(w.target, ast.expr)
    ]
    return (
        all(
            source is counter or not (source.varies or source.role is Role.VARIABLE) for source in node.inputs
        )
        and maker is not None
        and not any(other.varies for other in maker.nodes)
        and len({write.target for write in assignments}) <= 1
    )


def _detach_optimizers(facts: Facts, schedule: Schedule) -> None:
    users: dict[ast.AST, list[tuple[Node, Node]]] = {}
    for rate in schedule.nodes:
        for node in rate.graph.nodes:
            if node.role is Role.OPTIMIZER and rate in node.inputs:
                users.setdefault(node.expr, []).append((node, rate))
    for call, pairs in users.items():
        expr = argument(call, ["learning_rate"], "learning_rate")
        is_everywhere = len(pairs) == len(facts.values_of(call))
        if expr is not None and is_everywhere and all(_can_read_it(facts, expr, *pair) for pair in pairs):
            schedule.rates.append(expr)
            for optimizer, rate in pairs:
                optimizer.inputs = [source for source in optimizer.inputs if source is not rate]
                optimizer.varies = False


def _can_read_it(facts: Facts, expr: ast.expr, optimizer: Node, rate: Node) -> bool:
    """The optimizer reads the step as it updates, so nothing may change the step before that in any run."""
    assert optimizer.site and rate.site
    is_plain = facts.value_at(expr, optimizer.site) is rate and optimizer.site.frame is rate.site.frame
    if not is_plain or any(source.varies and source is not rate for source in optimizer.inputs):
        return False
    counters = {graphs.identity(source) for source in rate.inputs if has_role(source, Role.VARIABLE)}
    for run in rate.graph.runs:
        effects = sorted(
            (node for node in upstream(nodes_in(run.fetch)) if node.is_effect), key=lambda node: node.time
        )
        last_use = max((i for i, node in enumerate(effects) if _uses(node, optimizer)), default=0)
        if any(counters & set(map(graphs.identity, node.changes)) for node in effects[:last_use]):
            return False
        if run.feed and rate in nodes_in(run.feed):
            return False
    return True


def _uses(node: Node, optimizer: Node) -> bool:
    """Directly, or through optimizers that wrap it."""
    return any(n is optimizer or (n.role is Role.OPTIMIZER and _uses(n, optimizer)) for n in node.inputs)


def rewrite_schedules(context: Context, plan: Plan, schedules: list[Schedule]) -> None:
    """Runs after the API tables, whose rows spell a decay as `Schedule(...)(step)`."""
    needed = {
        occurrence.unit for step in plan.steps for i in step.invocations for occurrence in i.needs.occurrences
    }
    taken: set[tuple[ast.AST, str]] = set()
    for schedule in schedules:
        call, site = schedule.nodes[0].expr, schedule.nodes[0].site
        assert site and isinstance(site.statement, ast.Assign)
        editor, statement = context.editor(site), site.statement
        if call not in editor.rewrites:
            continue
        in_use = naming.identifiers(editor.module.tree) | {
            name for scope, name in taken if scope is site.frame.node
        }
        name = naming.fresh(f"{naming.name_of(statement.targets[0])}_schedule", in_use)
        taken.add((site.frame.node, name))
        editor.before[statement].append(
            functools.partial(_definition, name, statement, editor.rewrites[call])
        )
        editor.rewrites[call] = filled(f"{name}({{}})", schedule.step)
        editor.comments_stay.add(statement)
        for rate in schedule.rates:
            editor.rewrites[rate] = filled(f"lambda: {name}({{}})", schedule.step)
        unit = plan.layout.units[statement]
        if unit not in needed and not any(target in plan.interfaces.used for target in statement.targets):
            editor.delete(statement)


def _definition(name: str, statement: ast.stmt, decay: Rewrite, render: Renderer) -> str:
    text = decay(render)
    call = expression(text)
    if isinstance(call, ast.Call) and isinstance(call.func, ast.Call):
        constructor = str(ast.get_source_segment(f"(\n{text}\n)", call.func))
    else:
        constructor = f"lambda _: {text}"
    return f"{name} = {render.editor.dedented(constructor, statement)}\n"
