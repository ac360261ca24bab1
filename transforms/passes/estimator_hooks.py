"""The hooks of an estimator: tensors that they find by name, and what they run on its session."""

from __future__ import annotations

import ast
from collections import defaultdict

from transforms.analysis.facts import Frame, Run, Site
from transforms.analysis.sessions import BY_NAME, argument
from transforms.analysis.values import (
    Instance,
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
from transforms.passes.hook_ops import REQUEST, check_none_left, needs_batch
from transforms.plan.builds import has_iterator
from transforms.plan.decisions import Refusal
from transforms.rendering import filled
from transforms.syntax import argument_values


def rewrite_hooks(context: Context) -> None:
    facts = context.facts
    names: dict[tuple[Frame, ast.ClassDef], list[str]] = defaultdict(list)
    for node in context.nodes:
        if node.name in BY_NAME and node.site and isinstance(node.expr, ast.Call):
            name = argument_values(node.expr)[0]
            context.take(node.site.frame.module, node.expr, filled("tf2_support.tensor_named({})", name))
            _note_names(names, node.site, facts.values_of(name))
    for module, call in context.calls_of(REQUEST):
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
    check_none_left(context)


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
    nodes = nodes_in(run.fetch)
    starts_variables = any(
        node.role is Role.INITIALIZER and not has_iterator(node) for node in upstream(nodes)
    )
    if run.fetch_expr is None or not is_none(run.feed) or any(map(needs_batch, nodes)) or starts_variables:
        message = "this hook runs a part of the graph by itself, outside the step"
        advice = "ask for tensors in before_run, and set variables with variable.load(value, session)"
        raise Refusal(run.site, Code.UNRESOLVED_FETCH, message, advice, run.call)
    context.take(run.site.frame.module, run.call, filled("tf2_support.current_value({})", run.fetch_expr))
