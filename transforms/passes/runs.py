"""`sess.run`, `.eval()` and `.run()` become calls of steps, or plain reads."""

from __future__ import annotations

import ast
import functools
from collections.abc import Mapping

from transforms import naming
from transforms.analysis.facts import Run
from transforms.analysis.sessions import argument
from transforms.analysis.tensorflow import literal_default
from transforms.analysis.values import Node, Role, Value, has_role, nodes_in
from transforms.api import all_rows
from transforms.api.structure import MONITORED_SESSION
from transforms.editing import Editor
from transforms.passes.context import Context
from transforms.plan.needs import WITH_DEFAULT
from transforms.plan.planner import FED_STATE, Plan
from transforms.plan.requests import Fetch, Form, Request
from transforms.plan.routes import Route
from transforms.plan.steps import is_read_in_place
from transforms.rendering import Renderer, filled
from transforms.syntax import (
    has_calls,
    receiver_of,
    walk,
)


def rewrite_runs(context: Context, plan: Plan) -> None:
    for (call, style), route in plan.routes.items():
        if style in ("session", "eval"):
            request = route.invocations[0].request
            editor = context.editor(request.run.site)
            editor.rewrites[call] = functools.partial(_call_step, plan, route)
            if other := plan.routes.get((call, style + FED_STATE)):
                editor.rewrites[call] = functools.partial(_call_either, plan, other, route)
            parent = editor.module.parents[call]
            if request.form is Form.UNPACKED:
                editor.rewrites[parent] = functools.partial(_unpack, route)
            elif request.form is Form.INDEXED:
                editor.rewrites[parent] = functools.partial(_pick, route)
    for literal, (site, step_name) in plan.router.substituted.items():
        context.editor(site).replace(literal, step_name)
    for request in plan.in_place:
        if not any(node.role is Role.INITIALIZER for node in request.nodes):
            _read_in_place(context, request)
    for module, call in context.calls_of("tf.train.global_step"):
        if step := argument(call, all_rows()["tf.train.global_step"].params, "global_step_tensor"):
            context.take(module, call, filled("int({})", step))


def step_of(route: Route, render: Renderer) -> str:
    if route.table:
        keys = (", ".join(f'"{name}"' for name in key) for key in route.table)
        rows = (f"({key})" if len(route.keys) > 1 else key for key in keys)
        table = ", ".join(f"{row}: {step}" for row, step in zip(rows, route.table.values(), strict=True))
        return f"{{{table}}}[{', '.join(map(render, route.keys))}]"
    return render.operand(route.carrier) if route.carrier else str(route.text)


def _call_either(plan: Plan, fed: Route, computed: Route, render: Renderer) -> str:
    request = fed.invocations[0].request
    assert request.run.feed_expr
    condition = f'"{plan.input_name(request.feeds[-1].key)}" in {render(request.run.feed_expr)}'
    return f"({_call_step(plan, fed, render)} if {condition} else {_call_step(plan, computed, render)})"


def _call_step(plan: Plan, route: Route, render: Renderer) -> str:
    invocation = route.invocations[0]
    run = invocation.request.run
    parameters = {
        name: node for other in reversed(route.invocations) for node, name in other.parameters.items()
    }
    arguments = feed_arguments(plan, invocation.request, parameters, render)
    if run.session and run.session.name == MONITORED_SESSION:
        session = receiver_of(run.call)
        assert session
        return f"{render.operand(session)}.step({', '.join([step_of(route, render), *arguments])})"
    return f"{step_of(route, render)}({', '.join(arguments)})"


def feed_arguments(
    plan: Plan, request: Request, parameters: Mapping[str, Value], render: Renderer
) -> list[str]:
    expr = request.run.feed_expr
    if expr is None or not parameters:
        return []
    name_of = {node: name for name, node in parameters.items()}
    alike = [
        i.request
        for r in plan.routes.values()
        for i in r.invocations
        if i.request.run.call is request.run.call
    ]
    alike = alike or [other for other in plan.requests if other.run.call is request.run.call]
    if isinstance(expr, ast.Dict) and all(expr.keys):
        values = dict(zip(expr.keys, expr.values, strict=True))
        order = {key: index for index, key in enumerate(expr.keys)}
        feeds = sorted(
            (f for f in request.feeds if f.key in name_of), key=lambda f: order[f.items[-1].key_expr]
        )
        return [f"{name_of[feed.key]}={_argument(render, values[feed.items[-1].key_expr])}" for feed in feeds]
    is_exact = all(
        {plan.input_name(f.key) for f in other.feeds if f.is_sure and not f.is_by_id} == set(parameters)
        and len(other.feeds) == len(parameters)
        for other in alike
    )
    if is_exact or not isinstance(expr, ast.Name | ast.Attribute):
        return [f"**{render.operand(expr)}"]
    always = [{plan.input_name(feed.key) for feed in other.feeds if feed.is_sure} for other in alike]
    arguments = []
    for name in parameters:
        spec, node = plan.specs_at_runs.get((request.run.call, name)), nodes_in(parameters[name])[-1]
        if spec and node.is_input_list:
            value = f"[{render(expr)}.get(id(spec)) for spec in {spec}]"
        else:
            key = f"id({spec})" if spec else f'"{name}"'
            value = _entry(render(expr), key, node, all(name in names for names in always))
        arguments.append(f"{name}={value}")
    return arguments


def _argument(render: Renderer, value: ast.expr) -> str:
    text = render(value)
    return f"({text})" if isinstance(value, ast.NamedExpr) else text


def _entry(feed_dict: str, key: str, fed: Node, is_sure: bool) -> str:
    if is_sure or fed.role is not Role.INPUT:
        return f"{feed_dict}[{key}]"
    default = literal_default(fed.expr) if fed.name == WITH_DEFAULT else None
    return f"{feed_dict}.get({key}, {default.value!r})" if default else f"{feed_dict}.get({key})"


def _unpack(route: Route, render: Renderer) -> str:
    invocation = route.invocations[0]
    request = invocation.request
    statement = render.editor.module.statement_of(request.run.call)
    targets = ", ".join(render(fetch.target) for fetch in invocation.outputs if fetch.target)
    call = render.expression(request.run.call, statement)
    others = [fetch for fetch in request.fetches if fetch.is_wanted and fetch not in invocation.outputs]
    lines = [f"{targets} = {call}\n" if targets else f"{call}\n"]
    if others:  # in one assignment, since a target may be the name of what another one reads
        values = (numpy_value(render, fetch) if is_read_in_place(fetch) else "None" for fetch in others)
        lines.append(
            f"{', '.join(render(fetch.target) for fetch in others if fetch.target)} = {', '.join(values)}\n"
        )
    return "".join(lines)


def _pick(route: Route, render: Renderer) -> str:
    return render(route.invocations[0].request.run.call)


def numpy_value(render: Renderer, fetch: Fetch) -> str:
    assert fetch.expr
    value = fetch.value
    if has_role(value, Role.LOOP_CONDITION):
        return f"{render.operand(fetch.expr)}()"
    is_one_variable = isinstance(value, Node) and value.role is Role.VARIABLE and not value.is_list
    return (
        f"{render.operand(fetch.expr)}.numpy()"
        if is_one_variable
        else f"tf2_support.to_numpy({render(fetch.expr)})"
    )


def _read_in_place(context: Context, request: Request) -> None:
    run = request.run
    editor, expr = context.editor(run.site), run.fetch_expr
    assert expr
    if request.form is Form.DISCARDED and not has_calls(expr):
        editor.delete(editor.module.statement_of(run.call))
    elif request.form is Form.DISCARDED and isinstance(expr, ast.ListComp) and _can_be_loop(run, editor):
        editor.rewrites[run.site.statement] = functools.partial(_as_loop, expr)
    elif request.form is Form.DISCARDED:
        editor.rewrites[run.call] = filled("{}", expr)
    else:
        editor.rewrites[run.call] = lambda render: numpy_value(render, Fetch(expr, run.fetch))


def _can_be_loop(run: Run, editor: Editor) -> bool:
    """Whether a comprehension's variables, which a loop leaves behind, mean nothing else in its function."""
    match run.fetch_expr:
        case ast.ListComp(_, [ast.comprehension(target, _, [])]) if editor.owns_lines(run.site.statement):
            own, names = set(walk(run.fetch_expr)), naming.variables(target)
            others = (node for node in walk(run.site.frame.node) if node not in own)
            return names.isdisjoint(
                getattr(node, "id", None) or getattr(node, "arg", None) for node in others
            )
    return False


def _as_loop(comprehension: ast.ListComp, render: Renderer) -> str:
    [loop] = comprehension.generators
    source, body = (render.expression(part, comprehension) for part in (loop.iter, comprehension.elt))
    return f"for {render(loop.target)} in {source}:\n" + render.editor.indented(f"{body}\n")
