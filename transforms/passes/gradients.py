"""Calls that took gradients from the graph take them from the step's tape."""

from __future__ import annotations

import ast
import functools

from transforms.analysis.values import Node
from transforms.api import all_rows
from transforms.api.builders import spell
from transforms.api.structure import CONTRIB_CREATE_TRAIN_OP, CREATE_TRAIN_OP
from transforms.passes.api_calls import bind
from transforms.passes.context import Context
from transforms.passes.helper_inputs import HelperInputs
from transforms.plan.interfaces import TAPE
from transforms.plan.planner import Plan
from transforms.rendering import Renderer, call_as, constant

_TARGETS = {
    "tf.gradients": "tf2_support.gradients",
    CREATE_TRAIN_OP: "tf2_support.apply_training",
    CONTRIB_CREATE_TRAIN_OP: "tf2_support.apply_training",
    "tf.contrib.layers.optimize_loss": "tf2_support.optimize_loss",
}
_SHARED_ORDER = 5  # slim's and contrib's create_train_op agree on this many parameters


def rewrite_gradients(context: Context, plan: Plan, helper_inputs: HelperInputs) -> None:
    for module, call in context.calls_of("tf.gradients"):
        context.take(module, call, call_as("tf.gradients", call))
    for node in context.nodes:
        if not node.takes_gradients or not node.site or not isinstance(node.expr, ast.Call):
            continue
        editor = context.editor(node.site)
        in_step = plan.layout.is_moved(node.site)
        if in_step:
            helper_inputs.provide(node.site, TAPE)
        if in_step or TAPE not in editor.appended[node.expr]:  # without a tape, tf.gradients is used
            editor.appended[node.expr][TAPE] = constant(f"tape={TAPE if in_step else None}")
        if node.name in _TARGETS:
            context.take(editor.module, node.expr, functools.partial(_call, node, _is_plain(plan, node)))


def _is_plain(plan: Plan, node: Node) -> bool:
    """Whether `tape.gradient` does the same: one list of trainable variables, after the tape has closed."""
    call = node.expr
    if node.name != "tf.gradients" or not isinstance(call, ast.Call) or len(call.args) != 2 or call.keywords:
        return False
    sources = plan.layout.facts.values_of(call.args[1])
    is_taped = any(node in part.nodes for body in plan.bodies() for part in body.parts[: body.taped])
    is_trainable = all(
        isinstance(source, Node) and source.name.endswith("trainable_variables") for source in sources
    )
    return is_trainable and not is_taped and plan.layout.is_moved(node.site)


def _call(node: Node, is_plain: bool, render: Renderer) -> str:
    call = node.expr
    assert isinstance(call, ast.Call)
    if is_plain:
        return f"{TAPE}.gradient({', '.join(map(render, call.args))})"
    if node.name == CONTRIB_CREATE_TRAIN_OP and len(call.args) > _SHARED_ORDER:
        bound = bind(render, call, all_rows()[node.name].params)
        bound.extra += render.added(call)
        return spell(_TARGETS[node.name], bound, _SHARED_ORDER)
    return render.call(call, _TARGETS[node.name])
