"""Removes what only carried sessions and tensors to the run calls, and adds what now carries steps."""

from __future__ import annotations

import ast

from transforms.analysis.facts import Frame
from transforms.passes.context import Context
from transforms.plan.access import PARTS
from transforms.plan.decisions import unsupported_shape
from transforms.plan.planner import Plan
from transforms.rendering import constant


def remove_dead_names(context: Context, plan: Plan) -> None:
    liveness = plan.liveness
    for module in context.modules:
        editor = context.editors[module]
        for node in (*module.nodes_of(ast.arg), *module.nodes_of(ast.alias), *module.statements):
            if not liveness.is_dead(node):
                continue
            if isinstance(node, ast.arg):
                editor.dropped.add(node)
                for frame, expr in liveness.arguments[node]:
                    assert frame.caller
                    context.editor(frame.caller).dropped.add(expr)
            elif isinstance(node, ast.alias):
                editor.dropped.add(node)
            elif isinstance(node, ast.stmt) and not _is_in_steps(plan, node):
                editor.delete(node)


def _is_in_steps(plan: Plan, statement: ast.stmt) -> bool:
    return statement in plan.layout.units and plan.layout.units[statement].in_steps


def hand_over_definitions(context: Context, plan: Plan) -> None:
    access = plan.access
    for (module, statement), names in access.imports.items():
        source = "." * statement.level + (statement.module or "")
        context.editors[module].insert_after(statement, f"from {source} import {', '.join(sorted(names))}\n")
    for site, name in access.collectors.values():
        context.editor(site).insert_before(site.statement, f"{name} = types.SimpleNamespace()\n")
    for frame in context.facts.frames:
        if frame.node in access.collecting:
            _add_parameter(context, frame, PARTS, _parts_argument(plan, frame))
        for name, given in access.passed.get(frame.node, {}).items():
            if frame.call and frame.caller and frame.call not in given:
                raise unsupported_shape(
                    frame.caller,
                    "this call is given a graph that is built differently from that of the other calls",
                    "give it a function of its own",
                )
            _add_parameter(context, frame, name, given.get(frame.call, "") if frame.call else "")


def _parts_argument(plan: Plan, frame: Frame) -> str:
    if frame.call in plan.access.collectors:
        return plan.access.collectors[frame.call][1]
    return (
        PARTS
        if frame.caller and frame.caller.frame.node in plan.access.collecting
        else "types.SimpleNamespace()"
    )


def _add_parameter(context: Context, frame: Frame, name: str, argument: str) -> None:
    context.editors[frame.module].appended[frame.node][name] = constant(name)
    if frame.call and frame.caller:
        context.editor(frame.caller).appended[frame.call][name] = constant(f"{name}={argument}")
