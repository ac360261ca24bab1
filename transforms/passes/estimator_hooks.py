"""The hooks of an estimator: tensors that they find by name, and what they run on its session."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict

from transforms.analysis.facts import Frame, Run, Site
from transforms.analysis.sessions import BY_NAME, argument
from transforms.analysis.values import (
    GRAPH_ROLES,
    Instance,
    Node,
    Role,
    Value,
    contents,
    is_none,
    nodes_in,
    text_in,
    upstream,
)
from transforms.findings import Code
from transforms.passes.context import Context
from transforms.plan.decisions import Refusal
from transforms.plan.requests import made_in_call
from transforms.rendering import Renderer, filled
from transforms.syntax import argument_values

_REQUEST = "tf.train.SessionRunArgs"


def rewrite_hooks(context: Context) -> None:
    facts = context.facts
    names: dict[tuple[Frame, ast.ClassDef], list[str]] = defaultdict(list)
    for node in context.nodes:
        if node.name in BY_NAME and node.site and isinstance(node.expr, ast.Call):
            name = argument_values(node.expr)[0]
            context.take(node.site.frame.module, node.expr, filled("tf2_support.tensor_named({})", name))
            _note_names(names, node.site, facts.values_of(name))
    for module, call in context.calls_of(_REQUEST):
        fetches, feed = (argument(call, ("fetches", "feed_dict"), key) for key in ("fetches", "feed_dict"))
        for site, _ in facts.values.get(call, ()):
            if site.frame.traced and fetches:
                _note_names(names, site, facts.values_of(fetches))
        if feed and not all(map(is_none, facts.values_of(feed))):
            message = "a hook cannot feed tensors to a step"
            advice = "keep the value in a variable, and assign that in before_run"
            context.report(module, call, Code.UNRESOLVED_FEED, message, advice)
    _declare_names(context, names)
    for run in facts.hook_runs:
        _rewrite_run(context, run)
    _defer_ops(context)


def _note_names(names: dict[tuple[Frame, ast.ClassDef], list[str]], site: Site, values: list[Value]) -> None:
    hook = next((s.frame.receiver for s in site.stack() if isinstance(s.frame.receiver, Instance)), None)
    if isinstance(hook, Instance) and hook.cls.node and hook.cls.site:
        inner = (found for value in values for found in contents(value))
        in_methods = (v for v in inner if v.site and v.site.frame.traced and v.site.frame.receiver is hook)
        names[hook.cls.site.frame, hook.cls.node] += filter(None, map(text_in, in_methods))


def _declare_names(context: Context, names: dict[tuple[Frame, ast.ClassDef], list[str]]) -> None:
    """A step gives out only the tensors that its hooks are known to want when it is traced."""
    by_class: dict[ast.ClassDef, tuple[Frame, list[str]]] = {}
    for (frame, cls), found in names.items():
        by_class.setdefault(cls, (frame, []))[1].extend(found)
    for cls, (frame, found) in by_class.items():
        if found:
            method = next(member for member in cls.body if isinstance(member, ast.FunctionDef))
            context.editors[frame.module].insert_before(
                method, f"watches = {list(dict.fromkeys(found))!r}\n\n"
            )


def _rewrite_run(context: Context, run: Run) -> None:
    hook_graphs = context.facts.hook_graphs
    needed = upstream(nodes_in(run.fetch))
    from_step = [node for node in needed if node.graph not in hook_graphs]
    needs_batch = any(
        node.is_effect or node.name == "features" or node.name == "labels" for node in from_step
    )
    has_inputs = any(node.role in (Role.INPUT, Role.INITIALIZER) for node in needed)
    if run.fetch_expr is None or not is_none(run.feed) or needs_batch or has_inputs:
        message = "this hook runs a part of the graph by itself, outside the step"
        advice = "ask for tensors in before_run, and set variables with variable.load(value, session)"
        raise Refusal(run.site, Code.UNRESOLVED_FETCH, message, advice, run.call)
    context.take(run.site.frame.module, run.call, filled("tf2_support.current_value({})", run.fetch_expr))


def _defer_ops(context: Context) -> None:
    """An op that a hook makes once and runs later becomes a function that computes it."""
    facts = context.facts
    in_place = {node.expr for run in facts.hook_runs for node in made_in_call(run)}
    ops = [
        node
        for graph in facts.hook_graphs
        for node in graph.nodes
        if node.varies and node.role in GRAPH_ROLES - {Role.VARIABLE} and node.expr not in in_place
        if not (node.name in BY_NAME or node.collections_read or _only_picks(node))
    ]
    statements: dict[ast.Assign, Site] = {}
    for node in ops:
        site = next((s for s in (node.site.stack() if node.site else ()) if s.frame.receiver), None)
        sources = upstream([node])
        uses_step = any(n.name in (*BY_NAME, "features", "labels") or n.role is Role.INPUT for n in sources)
        if site is None or site.loops or uses_step or not isinstance(site.statement, ast.Assign):
            raise _cannot_defer(node.site, node.expr)
        statements[site.statement] = site
    deferred = {inner for statement in statements for inner in ast.walk(statement.value)}
    asked = [run.fetch_expr for run in facts.hook_runs]
    asked += [argument(call, ["fetches"], "fetches") for _, call in context.calls_of(_REQUEST)]
    handed_on = {part for expr in asked for part in _nested(expr)}
    for read in (read for site in facts.sites for read in site.reads):
        if any(write.site.statement in statements for write in read.writes) and read.expr not in handed_on:
            if read.expr not in deferred:
                raise _cannot_defer(read.site, read.expr)
            context.editor(read.site).rewrites[read.expr] = functools.partial(_called, read.expr)
    for statement, site in statements.items():
        context.wrap(site.frame.module, statement.value, "lambda: {}")


def _only_picks(node: Node) -> bool:
    """An entry of a collection or of a pair, which makes no op."""
    return node.whole is not None and all(source.collections_read or source.whole for source in node.inputs)


def _nested(expr: ast.expr | None) -> list[ast.expr | None]:
    parts = expr.values if isinstance(expr, ast.Dict) else getattr(expr, "elts", None)
    return [expr] if parts is None else [inner for part in parts for inner in _nested(part)]


def _called(expr: ast.expr, render: Renderer) -> str:
    return f"{render.unchanged(expr)}()"


def _cannot_defer(site: Site | None, expr: ast.AST) -> Refusal:
    assert site
    message = "this hook adds ops to the graph that cannot be computed from the variables when it runs them"
    advice = "create the op in the model_fn, and give it to the hook"
    return Refusal(site, Code.UNSUPPORTED_SHAPE, message, advice, expr)
