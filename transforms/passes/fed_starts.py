"""A variable that starts from a placeholder starts from zeros instead, and is loaded with the fed value."""

from __future__ import annotations

import ast

from transforms.analysis.facts import Run
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node, Role, has_role, nodes_in, upstream
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.context import Context
from transforms.plan.decisions import unsupported_shape
from transforms.syntax import has_calls, receiver_of

_STARTS = ("initial_value", "initializer")


def load_fed_starts(context: Context) -> None:
    for variable, start in _fed_starts(context):
        assert variable.site
        statement, editor = variable.site.statement, context.editor(variable.site)
        given = argument(variable.expr, _STARTS[:1], _STARTS[0]) or argument(variable.expr, (), _STARTS[1])
        runs = [run for run in context.facts.runs if _initializes(run, variable)]
        values = [_fed_value(context, run, start) for run in runs]
        others = (node for node in context.nodes if node.role is Role.VARIABLE)
        is_source = any(variable in upstream(_start_of(other)) for other in others)
        is_near = all(run.site.frame is variable.site.frame for run in runs)
        if not (given and runs and all(values) and is_near) or is_source or has_calls(given):
            continue
        if isinstance(statement, ast.Assign) and statement.value is variable.expr:
            spec, name = editor.source(given), editor.source(statement.targets[0])
            editor.replace(given, f"{tensorflow_name(editor)}.zeros({spec}.shape, {spec}.dtype)")
            for run, value in zip(runs, values, strict=True):
                session = receiver_of(run.call)
                assert value and session
                load = f"{name}.load({editor.source(value)}, {editor.source(session)})\n"
                editor.insert_after(run.site.statement, editor.dedented(load, run.site.statement))


def check_none_is_left(context: Context) -> None:
    for variable, _ in _fed_starts(context):
        assert variable.site
        advice = "start it from zeros, and load the value after initialising it"
        raise unsupported_shape(variable.site, "this variable starts from a placeholder", advice)


def _start_of(variable: Node) -> list[Node]:
    return nodes_in(*(variable.arguments[key] for key in _STARTS if key in variable.arguments))


def _fed_starts(context: Context) -> list[tuple[Node, Node]]:
    variables = (node for node in context.nodes if node.role is Role.VARIABLE and node.site)
    return [(v, start) for v in variables for start in _start_of(v)[:1] if has_role(start, Role.INPUT)]


def _initializes(run: Run, variable: Node) -> bool:
    in_collection = "collections" not in variable.arguments
    return run.style == "session" and any(
        node.whole is variable or (in_collection and node.name == "tf.global_variables_initializer")
        for node in upstream(nodes_in(run.fetch))
        if node.role is Role.INITIALIZER and node.graph is variable.graph and node.time > variable.time
    )


def _fed_value(context: Context, run: Run, start: Node) -> ast.expr | None:
    if not isinstance(run.feed_expr, ast.Dict):
        return None
    pairs = zip(run.feed_expr.keys, run.feed_expr.values, strict=True)
    return next(
        (value for key, value in pairs if key and context.facts.value_at(key, run.site) is start), None
    )
