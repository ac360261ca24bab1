"""Initializer ops. Variables start out initialised, so only a second initialisation is left to do.

What was a variable initializer becomes the list of its variables; an iterator's becomes a function.
"""

from __future__ import annotations

import ast
import functools

from transforms import api, naming
from transforms.analysis.facts import Graph
from transforms.analysis.sessions import argument
from transforms.analysis.values import Choice, Method, Node, Role, Value, nodes_in, options_of, upstream
from transforms.api.rows import Kind
from transforms.findings import Code
from transforms.passes.context import Context
from transforms.passes.runs import feed_arguments, step_of
from transforms.plan.builds import has_iterator, is_first_initialization
from transforms.plan.decisions import Refusal
from transforms.plan.planner import Plan
from transforms.plan.requests import Form, Request
from transforms.rendering import Renderer
from transforms.syntax import receiver_of

_VARIABLE_LISTS = {
    "tf.global_variables_initializer": "tf2_support.global_variables()",
    "tf.local_variables_initializer": "tf2_support.local_variables()",
    "tf.tables_initializer": "[]",
}


def rewrite_initializers(context: Context, plan: Plan) -> None:
    for node in context.nodes:
        is_spelled = bool(node.name) and isinstance(node.expr, ast.Call | ast.Attribute)  # no part of a list
        if node.site and node.role is Role.INITIALIZER and is_spelled:
            context.take(node.site.frame.module, node.expr, functools.partial(_initializer, node))
        elif node.site and node.name == "make_initializable_iterator":
            context.take(node.site.frame.module, node.expr, functools.partial(_iterator, plan, node))
    for request in plan.requests:
        if any(node.role is Role.INITIALIZER for node in request.nodes):
            _run(context, plan, request)


def _initializer(node: Node, render: Renderer) -> str:
    expr = node.expr
    if node.whole and any(".lookup" in owner.name for owner in nodes_in(node.whole)):
        return "[]"  # a table is filled when it is made
    if isinstance(expr, ast.Attribute):
        return f"{render.operand(expr.value)}.restart" if has_iterator(node) else f"[{render(expr.value)}]"
    assert isinstance(expr, ast.Call)
    given = [*expr.args, *(keyword.value for keyword in expr.keywords if keyword.arg != "name")]
    if isinstance(expr.func, ast.Attribute) and node.name == "make_initializer":
        return f"functools.partial({render.operand(expr.func.value)}.restart_with, {render(given[0])})"
    if node.name == "tf.group":
        return f"tf.nest.flatten([{', '.join(map(render, given))}])"
    return _VARIABLE_LISTS.get(node.name) or render(given[0])


def _iterator(plan: Plan, node: Node, render: Renderer) -> str:
    call = node.expr
    assert isinstance(call, ast.Call)
    if route := plan.routes.get((call, "dataset")):
        return f"tf2_support.Iterator({step_of(route, render)})"
    is_method = any(
        isinstance(callee, Method) for v in plan.layout.facts.values_of(call.func) for callee in options_of(v)
    )
    dataset = receiver_of(call) if is_method else argument(call, ["dataset"], "dataset")
    assert dataset
    return f"tf2_support.Iterator({render(dataset)})"


def _run(context: Context, plan: Plan, request: Request) -> None:
    run = request.run
    editor = context.editor(run.site)
    statement = editor.module.statement_of(run.call)
    if is_first_initialization(context.facts, run):
        editor.replace(run.call, "None")
        if request.form is Form.DISCARDED:
            editor.delete(statement)
        return
    for fetch in request.fetches:
        nodes = upstream(nodes_in(fetch.value))
        restarts = [node for node in nodes if has_iterator(node)]
        is_mixed = any(node.role is not Role.INITIALIZER for node in nodes) or (
            restarts and restarts != [fetch.value] and not isinstance(fetch.value, Choice)
        )
        if is_mixed or (len(request.fetches) > 1 and request.form is not Form.DISCARDED):
            message = "initializers are fetched together with other ops"
            raise Refusal(run.site, Code.UNRESOLVED_FETCH, message, "run each in a call of its own", run.call)
        if not restarts and any(
            node.name not in ("tf.tables_initializer", "tf.local_variables_initializer") for node in nodes
        ):
            _redraw_initial_values(context, plan, nodes_in(fetch.value)[0].graph)
    spell = functools.partial(_calls, plan, request)
    if request.form is Form.DISCARDED:
        editor.rewrites[statement] = lambda render: "".join(
            f"{editor.dedented(call, statement)}\n" for call in spell(render)
        )
    else:
        editor.rewrites[run.call] = lambda render: spell(render)[0]


def _calls(plan: Plan, request: Request, render: Renderer) -> list[str]:
    calls = []
    for fetch in request.fetches:
        assert fetch.expr
        initializers = [node for node in nodes_in(fetch.value) if has_iterator(node)]
        if not initializers:
            text = render(fetch.expr)
            variables = text if isinstance(fetch.value, Node) else f"tf.nest.flatten({text})"
            calls.append(f"tf2_support.initialize({variables})")
            continue
        inputs = upstream(nodes_in(*filter(None, map(_dataset_of, initializers))))
        parameters = {plan.input_name(feed.key): feed.key for feed in request.feeds if feed.key in inputs}
        arguments = feed_arguments(plan, request, parameters, render)
        calls.append(f"{render.operand(fetch.expr)}({', '.join(arguments)})")
    return calls


def _dataset_of(initializer: Node) -> Value | None:
    """The dataset that an iterator's initializer was given, or else the one that made the iterator."""
    if not initializer.whole:
        return None
    return initializer.arguments.get("dataset") or nodes_in(initializer.whole)[0].whole


def _redraw_initial_values(context: Context, plan: Plan, graph: Graph) -> None:
    """A random initial value becomes a function, so that each initialisation draws anew."""
    rows = api.all_rows()
    for variable in graph.nodes:
        start = variable.arguments.get("initial_value") or variable.arguments.get("initializer")
        site = variable.site
        if variable.role is not Role.VARIABLE or not (start and site) or plan.layout.is_moved(site):
            continue
        draws = [n for n in upstream(nodes_in(start)) if n.name in rows and rows[n.name].kind is Kind.RANDOM]
        keyword = "initial_value" if "initial_value" in variable.arguments else "initializer"
        expr = argument(variable.expr, rows[variable.name].params, keyword) if draws else None
        if expr is None:
            continue
        writes = [write for read in site.reads if read.expr is expr for write in read.writes]
        if (
            len(writes) == 1
            and isinstance(writes[0].site.statement, ast.Assign)
            and len({r.expr for r in plan.layout.readers[writes[0]]}) == 1
        ):
            site, expr = writes[0].site, writes[0].site.statement.value
        if keyword == "initializer" or any(node.time < site.time for node in draws):
            message = (
                "this variable is initialised more than once, from a random value that is drawn elsewhere"
            )
            context.report(
                site.frame.module, expr, Code.UNSUPPORTED_ARGUMENT, message, "pass a function that draws it"
            )
            continue
        local = naming.variables(expr) & {
            str(w.slot[1]) for w in site.frame.writes if isinstance(w.target, ast.Name) and w.site.loops
        }
        captured = ",".join(f" {name}={name}" for name in sorted(local))
        context.wrap(site.frame.module, expr, f"lambda{captured}: {{}}")
