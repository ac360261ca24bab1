"""`slim.learning.train` becomes a loop in plain view around the step that its train op became."""

from __future__ import annotations

import ast
import functools

from transforms import naming
from transforms.api import all_rows
from transforms.api.structure import SLIM_TRAIN
from transforms.passes.api_calls import bind, drop_session_arguments
from transforms.passes.context import Context
from transforms.passes.runs import step_of
from transforms.passes.session import graph_argument
from transforms.plan.planner import Plan
from transforms.plan.routes import Route
from transforms.rendering import Renderer, constant


def rewrite_slim_loops(context: Context, plan: Plan) -> None:
    for (call, style), route in plan.routes.items():
        if style != "slim":
            continue
        editor = context.editor(route.invocations[0].request.run.site)
        statement = editor.module.statement_of(call)
        loop = naming.fresh("loop", naming.identifiers(editor.module.tree))
        store = graph_argument(context, call) if call in context.facts.switched else None
        drop_session_arguments(context, editor, call)
        context.take(editor.module, call, constant(f"{loop}.last_loss"))
        editor.before[statement].append(functools.partial(_loop, route, call, loop, store))
        if isinstance(statement, ast.Expr) and statement.value is call:
            editor.delete(statement)


def _loop(route: Route, call: ast.Call, loop: str, store: ast.expr | None, render: Renderer) -> str:
    editor = render.editor
    bound = bind(render, call, all_rows()[SLIM_TRAIN].params)
    settings = {name: text for name, text in bound.arguments.items() if name != "train_op"}
    arguments = [settings.pop("logdir", "None"), *(f"{name}={text}" for name, text in settings.items())]
    arguments += [*render.added(call), *bound.extra]
    in_store = f"{render(store)}, " if store else ""
    opening = f"with {in_store}tf2_support.TrainingLoop({', '.join(arguments)}) as {loop}:\n"
    body = f"while not {loop}.should_stop():\n" + editor.indented(f"{loop}.run({step_of(route, render)})\n")
    return editor.dedented(opening, editor.module.statement_of(call)) + editor.indented(body)
