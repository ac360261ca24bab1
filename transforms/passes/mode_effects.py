"""Gives a trainer's helpers the tape, and keeps their effects to the modes in which TF1 ran them."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict

from transforms.analysis.values import Node, Role
from transforms.api.estimator import MODES
from transforms.passes.context import Context
from transforms.passes.helper_inputs import HelperInputs
from transforms.plan.folding import can_be_left_out, spelled
from transforms.plan.interfaces import TAPE
from transforms.plan.modes import entangled, is_average_update
from transforms.plan.trainers import ModeStep, TrainerPlan
from transforms.rendering import Renderer, Rewrite, constant
from transforms.syntax import walk

STEP_MODE = "step_mode"
Overrides = dict[str, dict[ast.AST, Rewrite]]  # by mode


class ModeEffects:
    def __init__(self, context: Context, plans: list[TrainerPlan], helper_inputs: HelperInputs) -> None:
        self.context, self.plans, self.helper_inputs = context, plans, helper_inputs
        # For each effect in a helper: its nodes, by mode and by whether TF1 ran them.
        self._effects: dict[ast.AST, dict[tuple[str, bool], list[Node]]] = defaultdict(dict)

    def run(self) -> dict[TrainerPlan, Overrides]:
        found = {plan: {mode: self._step(step) for mode, step in plan.steps.items()} for plan in self.plans}
        for expr, cases in self._effects.items():
            if not all(is_run for _, is_run in cases):
                self._switch(expr, cases)
        return found

    def _step(self, step: ModeStep) -> dict[ast.AST, Rewrite]:
        view, key = step.view, self.helper_inputs.key
        overrides = {
            key(TAPE): constant(TAPE if step.taped else "None"),
            key(STEP_MODE): constant(spelled(view.mode)),
        }
        built = [node for piece in step.pieces for node in step.nodes(piece)]
        left_out = {inner for node in built if node.expr in step.folds.texts for inner in walk(node.expr)}
        skipped = _inside_unasked_calls(step, built)
        for node in built:
            is_unasked = node.is_effect and node not in view.reached
            if node in skipped:
                continue
            if is_unasked and not is_average_update(node):
                _check_unused(node, [other for other in built if other not in skipped])
            if node.expr in left_out:
                continue
            if node.takes_gradients:
                self._pass_tape(step, node)
            if is_unasked and view.is_own(node) and is_average_update(node):
                assert isinstance(node.expr, ast.Call)
                overrides[node.expr.func] = functools.partial(_track, node.expr.func)
            elif is_unasked and view.is_own(node):
                raise _mixed(node)
            elif node.is_effect and not view.is_own(node):
                self._effects[node.expr].setdefault((view.mode, not is_unasked), []).append(node)
        return overrides

    def _pass_tape(self, step: ModeStep, node: Node) -> None:
        """Without a tape, as where it cannot be handed down, tf.gradients is used."""
        assert node.site
        if isinstance(node.expr, ast.Call) and self.helper_inputs.provide_in_trace(node.site, TAPE):
            argument = functools.partial(self.helper_inputs.argument, node.site, node.expr, TAPE)
            self.context.editor(node.site).appended[node.expr][TAPE] = argument

    def _switch(self, expr: ast.AST, cases: dict[tuple[str, bool], list[Node]]) -> None:
        nodes = [node for made in cases.values() for node in made]
        modes = [mode for mode in MODES if (mode, True) in cases]
        elsewhere = any(node.expr is expr and not node.graph.is_traced for node in self.context.nodes)
        if elsewhere or any((mode, False) in cases for mode in modes):
            raise _mixed(nodes[0])
        for node in nodes if modes else ():
            assert node.site
            if not self.helper_inputs.provide_in_trace(node.site, STEP_MODE):
                raise _mixed(node)
        site = nodes[0].site
        assert site
        condition = functools.partial(self._condition, modes)
        rewrites = self.context.editor(site).rewrites
        if is_average_update(nodes[0]) and isinstance(expr, ast.Call):
            rewrites[expr.func] = functools.partial(_apply_or_track, expr.func, condition)
        else:
            self.context.guard(site.frame.module, expr, condition)

    def _condition(self, modes: list[str], render: Renderer) -> str:
        given = render.overrides.get(self.helper_inputs.key(STEP_MODE))  # in a function within the step
        mode = given(render) if given else STEP_MODE
        if len(modes) == 1:
            return f"{mode} == {spelled(modes[0])}"
        return f"{mode} != {spelled(next(m for m in MODES if m not in modes))}" if modes else "False"


def _inside_unasked_calls(step: ModeStep, built: list[Node]) -> set[Node]:
    """What an optimizer of the project's own does within an update that is switched off as a whole."""
    updates = [node for node in built if node.is_effect and node not in step.view.reached and node.site]
    return {
        node
        for update in updates
        if update.site and update.role is Role.OPERATION
        for callee in update.site.callees
        if callee.call is None and callee.receiver is not None
        for site in callee.all_sites()
        for node in site.nodes
    }


def _check_unused(effect: Node, built: list[Node]) -> None:
    is_operand = any(
        effect in node.inputs and effect not in node.controls and node.role is not Role.OPERATION
        for node in built
    )
    if is_operand or not can_be_left_out(effect):
        raise _mixed(effect)


def _mixed(node: Node) -> Exception:
    message = "in some mode the estimator does not run this op, but needs the statement that makes it"
    return entangled(node, message, "create the op only in the modes that run it")


def _track(method: ast.expr, render: Renderer) -> str:
    return f"{render.unchanged(method).removesuffix('apply')}track"


def _apply_or_track(method: ast.expr, condition: Rewrite, render: Renderer) -> str:
    return f"({render.unchanged(method)} if {condition(render)} else {_track(method, render)})"
