"""TF1's optimizer methods, spelled with the tape and Keras's `apply_gradients`."""

from __future__ import annotations

import ast
import functools
from collections.abc import Sequence
from dataclasses import dataclass

from transforms import naming
from transforms.analysis.project import Module
from transforms.refine.draft import dotted
from transforms.refine.stock import kinds
from transforms.refine.stock.mentions import scopes_around
from transforms.refine.stock.program import Program, arguments, is_literal
from transforms.rendering import Renderer, filled
from transforms.syntax import COMPREHENSIONS, nodes_of_scope, walk

ALL_TRAINABLE = "tf2_support.trainable_variables()"
_PARAMETERS = {
    "minimize": "loss global_step var_list name tape",
    "compute_gradients": "loss var_list tape",
    "apply_gradients": "grads_and_vars global_step name",
}
_MAX_POSITIONAL = {"minimize": 3, "compute_gradients": 2, "apply_gradients": 3}


@dataclass
class Uses:
    calls: dict[ast.Call, dict[str, ast.expr]]  # with their arguments
    update: ast.Call  # the one that applies gradients


def uses_of(program: Program, module: Module, mentions: Sequence[ast.AST]) -> Uses | None:
    """None unless every mention of an optimizer is a call that has a Keras form, and just one updates."""
    calls = {}
    for mention in mentions:
        method = module.parents[mention]
        call = module.parents.get(method)
        if not (isinstance(method, ast.Attribute) and isinstance(call, ast.Call) and call.func is method):
            return None
        given = arguments(call, _PARAMETERS.get(method.attr, "")) if method.attr in _PARAMETERS else None
        if given is None or len(call.args) > _MAX_POSITIONAL[method.attr]:
            return None
        calls[call] = {key: expr for key, expr in given.items() if not is_literal(expr, None)}
        if not _has_keras_form(program, module, call, calls[call]):
            return None
    applying = [call for call in calls if _method(call) != "compute_gradients"]
    return Uses(calls, applying[0]) if len(applying) == 1 else None


def _method(call: ast.Call) -> str:
    assert isinstance(call.func, ast.Attribute)
    return call.func.attr


def _has_keras_form(program: Program, module: Module, call: ast.Call, given: dict[str, ast.expr]) -> bool:
    statement = module.statement_of(call)
    if not isinstance(statement, ast.Expr | ast.Assign) or not program.editors[module].owns_lines(statement):
        return False
    if not isinstance(scopes_around(module, call)[0], ast.FunctionDef):
        return False
    if _method(call) != "compute_gradients" and not (
        isinstance(statement, ast.Expr) and statement.value is call
    ):
        return False
    if "global_step" in given and not kinds.is_variable(program, module, given["global_step"]):
        return False
    if _method(call) == "apply_gradients":
        return "grads_and_vars" in given
    loops = [outer for outer in module.ancestors(call) if isinstance(outer, COMPREHENSIONS)]
    is_repeated = any(call not in walk(loop.generators[0].iter) for loop in loops)
    return not is_repeated and "loss" in given and _is_on_tape(program, module, call, given.get("var_list"))


def _is_on_tape(program: Program, module: Module, call: ast.Call, variables: ast.expr | None) -> bool:
    """Whether the call's tape is closed, and has watched the variables."""
    tape = next((keyword.value for keyword in call.keywords if keyword.arg == "tape"), None)
    if not isinstance(tape, ast.Name):
        return False
    openings = [
        node
        for node in nodes_of_scope(scopes_around(module, call)[0])
        if isinstance(node, ast.withitem)
        and node.optional_vars
        and dotted(module, node.optional_vars) == tape.id
    ]
    if openings:
        is_closed = {module.parents[item] for item in openings}.isdisjoint(module.ancestors(call))
    else:  # it is passed in. One that is not persistent closes itself
        is_closed = not program.says(r"persistent=True|tape=None")
    if variables is None:
        return is_closed and kinds.has_plain_trainables(program)
    return is_closed and kinds.is_trainable_list(program, module, variables)


def use_tapes_directly(program: Program) -> None:
    for module, call in program.calls("gradients"):
        given = arguments(call, "ys xs tape") if len(call.args) <= 2 else None
        if given and len(given) == 3 and _is_on_tape(program, module, call, given["xs"]):
            is_tuple = any(
                isinstance(source.node, ast.Tuple) for source in program.sources(module, given["xs"])
            )
            if not is_tuple:  # the tape would give a tuple back
                template = filled("{}.gradient({}, {})", given["tape"], given["ys"], given["xs"])
                program.editors[module].rewrites[call] = template


def rewrite(program: Program, module: Module, uses: Uses) -> None:
    editor = program.editors[module]
    for call, given in uses.calls.items():
        statement, variables = module.statement_of(call), given.get("var_list")
        name = ""
        if "loss" in given and not isinstance(variables, ast.Name | ast.Attribute):
            scope = scopes_around(module, call)[0]
            taken = naming.variables(scope) | naming.parameters(scope)
            name = naming.first_free(("variables", "weights"), taken, numbered="trained")
            editor.before[statement].append(functools.partial(_listed, name, variables))
        editor.rewrites[call] = functools.partial(_spelled, call, given, name)
        if step := given.get("global_step"):
            editor.after[statement].append(functools.partial(_counted, step))


def _listed(name: str, variables: ast.expr | None, render: Renderer) -> str:
    return f"{name} = {render.expression(variables, variables) if variables else ALL_TRAINABLE}\n"


def _counted(step: ast.expr, render: Renderer) -> str:
    return f"{render.operand(step)}.assign_add(1)\n"


def _spelled(call: ast.Call, given: dict[str, ast.expr], listed: str, render: Renderer) -> str:
    assert isinstance(call.func, ast.Attribute)
    if "loss" in given:
        variables = listed or render(given["var_list"])
        pairs = f"zip({render(given['tape'])}.gradient({render(given['loss'])}, {variables}), {variables})"
    else:
        pairs = render(given["grads_and_vars"])
    if call.func.attr == "compute_gradients":
        return f"list({pairs})"
    return f"{render(call.func.value)}.apply_gradients({pairs})"
