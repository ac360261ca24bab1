"""Ops that are made once for a hook to run between steps become functions that it calls."""

from __future__ import annotations

import ast
import functools

from transforms.analysis.facts import Site
from transforms.analysis.sessions import BY_NAME, argument
from transforms.analysis.values import GRAPH_ROLES, Node, Role, Value, nodes_in, upstream
from transforms.passes.context import Context
from transforms.plan.decisions import unsupported_shape
from transforms.rendering import Renderer
from transforms.syntax import walk

REQUEST = "tf.train.SessionRunArgs"


def _asked(context: Context) -> list[ast.expr]:
    """The fetches that hooks run or ask for."""
    found = [run.fetch_expr for run in context.facts.hook_runs]
    for _, call in context.calls_of(REQUEST):
        if any(site.frame.traced for site, _ in context.facts.values.get(call, ())):
            found.append(argument(call, ["fetches"], "fetches"))
    return [expr for expr in found if expr]


def _is_op(node: Node) -> bool:
    is_picked = node.whole is not None and all(
        source.collections_read or source.whole for source in node.inputs
    )
    is_found = node.name in BY_NAME or node.collections_read or is_picked
    return node.role in GRAPH_ROLES - {Role.VARIABLE} and not is_found


def needs_batch(node: Node) -> bool:
    return any(
        source.name in ("features", "labels") or source.role is Role.INPUT for source in upstream([node])
    )


def _made_early(context: Context) -> dict[Node, Site | None]:
    """The ops that would run where they are made, with the statement of a hook or a model that makes each."""
    facts = context.facts
    in_place = {inner for expr in _asked(context) for inner in walk(expr)}
    run = upstream(nodes_in(*(run.fetch for run in facts.hook_runs)))
    for_hooks = upstream(node for node in run if node.is_effect and node.graph not in facts.hook_graphs)
    nodes = [node for graph in facts.hook_graphs for node in graph.nodes if node.varies]
    nodes += [node for node in run if not for_hooks.isdisjoint(upstream([node]))]
    found: dict[Node, Site | None] = {}
    for node in filter(_is_op, nodes):
        stack = list(node.site.stack()) if node.site else []
        if in_place.isdisjoint([node.expr, *(site.frame.call for site in stack)]):
            found[node] = next((site for site in stack if _is_outermost(site)), None)
    return found


def _is_outermost(site: Site) -> bool:
    """In a function that the estimator itself calls, or that keeps the op on an object."""
    return site.frame.call is None or any(write.slot[0] is site.frame.receiver for write in site.writes)


def defer_ops(context: Context) -> None:
    """A preparation."""
    facts, made = context.facts, _made_early(context)
    stepped = upstream(nodes_in(*(trace.fetch for trace in facts.traces)))
    sites = [
        site for site in made.values() if site and isinstance(site.statement, ast.Assign) and not site.loops
    ]
    uses_step = any(needs_batch(node) or any(n.name in BY_NAME for n in upstream([node])) for node in made)
    if len(sites) < len(made) or uses_step or not stepped.isdisjoint(made):
        return
    sources = {site.statement.value: site for site in sites if isinstance(site.statement, ast.Assign)}
    results: set[Value] = {value for expr in sources for value in facts.values_of(expr)}
    places = [inner for expr in (*sources, *_asked(context)) for inner in walk(expr)]
    for expr in places:
        if isinstance(expr, ast.Name | ast.Attribute) and not results.isdisjoint(facts.values_of(expr)):
            site = facts.values[expr][0][0]
            context.editor(site).rewrites[expr] = functools.partial(around, "{}()", expr)
    for expr, site in sources.items():
        context.editor(site).rewrites[expr] = functools.partial(around, "lambda: {}", expr)
    if any(not results.isdisjoint(site.inspected) for site in facts.sites):
        context.editors.clear()


def around(template: str, expr: ast.AST, render: Renderer) -> str:
    text = render.unchanged(expr)
    return template.format(f"({text})" if isinstance(expr, ast.Tuple) else text)


def check_none_left(context: Context) -> None:
    for node in _made_early(context):
        assert node.site
        message = "this makes an op for a hook to run later, and it cannot be put off until then"
        raise unsupported_shape(
            node.site, message, "make the op in the session.run call, from variables only"
        )
