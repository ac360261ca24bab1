"""Keras's optimizers, for an optimizer that is applied in one place and whose state nothing else sees."""

from __future__ import annotations

import ast
import functools
import re
from dataclasses import dataclass, field
from typing import NamedTuple

from transforms.analysis.project import Module
from transforms.lines import SPACE
from transforms.refine.draft import dotted
from transforms.refine.stock import kinds, updates
from transforms.refine.stock.mentions import decorators, scopes_around
from transforms.refine.stock.program import Program, arguments, is_literal
from transforms.refine.stock.sizes import can_afford_unfused
from transforms.rendering import Renderer
from transforms.syntax import walk

# What may give a variable a sparse gradient, whose repeated and missing rows Keras treats differently.
MAY_BE_SPARSE = (
    r"(?i)gather|embed|lookup|sparse(?!_softmax_cross|categorical)|sampled_|nce_loss|crf_|column|_model\b.*features"
    r"|boolean_mask|IndexedSlices|tf\.repeat|image_warp|bow_encoder|tile_batch|seq2seq|with_buckets|BlockFused"
)


class _Equivalent(NamedTuple):
    name: str
    parameters: dict[str, str]  # TF1's, in order, with Keras's name for each. "" if it has none
    epsilon: str = ""  # TF1's default, if Keras's differs
    follows_rate: bool = True  # whether it stays the same when the rate changes
    has_slots: bool = True


def _parameters(spelled: str) -> dict[str, str]:
    pairs = (word.partition("=") for word in f"learning_rate {spelled}".split())
    return {old: new if separator else old for old, separator, new in pairs}


_EQUIVALENTS = {
    "GradientDescent": _Equivalent("SGD", _parameters(""), has_slots=False),
    "Momentum": _Equivalent(
        "SGD", _parameters("momentum use_locking= name= use_nesterov=nesterov"), follows_rate=False
    ),
    "Adam": _Equivalent("Adam", _parameters("beta1=beta_1 beta2=beta_2 epsilon"), "1e-8"),
    "Adagrad": _Equivalent("Adagrad", _parameters("initial_accumulator_value"), "0.0"),
    "Adadelta": _Equivalent("Adadelta", _parameters("rho epsilon"), "1e-8"),
}


@dataclass
class _Constructor:
    statement: ast.Assign
    stock: _Equivalent
    given: dict[str, ast.expr]
    rate: str = "{}"  # how the rate is passed
    step: ast.FunctionDef | None = field(default=None)  # if it stands in one, and has to move out


def use_keras_optimizers(program: Program) -> None:
    if not program.is_whole or program.support.isdisjoint(_EQUIVALENTS) or program.says("[Ss]trategy"):
        return
    allows_slots = functools.cache(lambda: _allows_slots(program))
    seen: set[ast.AST] = set()
    for module, call in (found for name in _EQUIVALENTS for found in program.calls(name)):
        statement = module.parents[call]
        if not isinstance(statement, ast.Assign) or len(statement.targets) > 1 or statement in seen:
            continue
        mentions = _mentions(program, module, statement.targets[0])
        stores = [node for node in mentions if not isinstance(getattr(node, "ctx", None), ast.Load)]
        seen.update(module.parents[node] for node in stores)
        found = [_constructor(program, module, module.parents[node]) for node in stores]
        constructors = [each for each in found if each]
        if not constructors or len(constructors) < len(found):
            continue
        uses = updates.uses_of(program, module, [node for node in mentions if node not in stores])
        if not uses or not all(_is_made_for(module, each, uses.update) for each in constructors):
            continue
        if any(each.step for each in constructors) and not _can_move(program, module, constructors):
            continue
        if not any(each.stock.has_slots for each in constructors) or allows_slots():
            for constructor in constructors:
                _rewrite(program, module, constructor)
            updates.rewrite(program, module, uses)


def _allows_slots(program: Program) -> bool:
    return not (program.sees_all_variables or program.says(MAY_BE_SPARSE)) and can_afford_unfused(program)


def _mentions(program: Program, module: Module, target: ast.expr) -> list[ast.AST]:
    """Of a variable or an attribute of self. None if another module or object may have it too."""
    if isinstance(target, ast.Name):
        is_global = len(scopes_around(module, target)) == 1
        others = (
            node
            for owner, node in program.flows.mentions(target.id)
            if isinstance(node, ast.alias) or (isinstance(node, ast.Attribute) and owner is not module)
        )
        is_exported = is_global and (next(others, None) or program.says(r"import \*"))
        return [] if is_exported else program.flows.same_variable(module, target)
    if not isinstance(target, ast.Attribute) or dotted(module, target) != f"self.{target.attr}":
        return []
    found = [(m, node) for m, node in program.flows.mentions(target.attr) if isinstance(node, ast.Attribute)]
    is_own = all(owner is module and dotted(owner, node) == f"self.{target.attr}" for owner, node in found)
    return [node for _, node in found] if is_own else []


def _constructor(program: Program, module: Module, statement: ast.AST) -> _Constructor | None:
    if not isinstance(statement, ast.Assign) or not isinstance(call := statement.value, ast.Call):
        return None
    stock = _EQUIVALENTS.get(dotted(module, call.func).removeprefix("tf2_support."))
    given = arguments(call, list(stock.parameters)) if stock else None
    if not stock or given is None or len(statement.targets) > 1:
        return None
    if not program.editors[module].owns_lines(statement):
        return None
    for key, expr in given.items():
        is_switch = key == "use_nesterov" and is_literal(expr, True, False)
        is_setting = stock.parameters[key] and (is_switch or kinds.is_float(program, module, expr))
        if key != "learning_rate" and not is_setting:
            return None
    found, rate = _Constructor(statement, stock, given), given.get("learning_rate")
    scope = scopes_around(module, statement)[0]
    if isinstance(scope, ast.FunctionDef) and "tf2_support.numpy_step" in decorators(module, scope):
        found.step = scope
        return found if stock.follows_rate and rate and not isinstance(rate, ast.Lambda) else None
    if rate is None or kinds.is_float(program, module, rate):
        return found
    if kinds.is_number(program, module, rate):
        found.rate = "{}.0" if isinstance(rate, ast.Constant) else "float({})"  # Keras takes no int
        return found
    if kinds.is_variable(program, module, rate):
        found.rate = "lambda: {}"
    return found if stock.follows_rate and (found.rate != "{}" or isinstance(rate, ast.Lambda)) else None


def _is_made_for(module: Module, constructor: _Constructor, update: ast.Call) -> bool:
    """Whether each optimizer that it makes meets one list of variables, the first time in a fresh trace."""
    step, *outer = scopes_around(module, update)
    if not decorators(module, step) & {"tf2_support.numpy_step", "tf2_support.shared"}:
        return False
    if constructor.step:
        return constructor.step is step and not _loops(module, update) - _loops(module, step)
    is_beside = outer[0] is scopes_around(module, constructor.statement)[0]
    is_traced = any(decorators(module, scope) - {"staticmethod", "classmethod"} for scope in outer)
    return is_beside and not is_traced and _loops(module, update) <= _loops(module, constructor.statement)


def _loops(module: Module, node: ast.AST) -> set[ast.AST]:
    return {outer for outer in module.ancestors(node) if isinstance(outer, ast.For | ast.While)}


def _can_move(program: Program, module: Module, constructors: list[_Constructor]) -> bool:
    """Out of its step, to stand before it."""
    first = constructors[0]
    target = first.statement.targets[0]
    if len(constructors) > 1 or not first.step or not isinstance(target, ast.Name):
        return False
    settings = (expr for key, expr in first.given.items() if key != "learning_rate")
    inside = set(walk(first.step))
    around = set(walk(scopes_around(module, first.step)[0])) - inside
    namesakes = (node for _, node in program.flows.mentions(target.id) if node in around)
    return (
        all(isinstance(a, ast.With) for a in module.ancestors(first.statement) if a in inside - {first.step})
        and all(isinstance(expr, ast.Constant) for expr in settings)
        and all(isinstance(node, ast.keyword | ast.Attribute) for node in namesakes)
    )


def _rewrite(program: Program, module: Module, constructor: _Constructor) -> None:
    editor, statement, stock = program.editors[module], constructor.statement, constructor.stock
    remark = ""
    if stock.epsilon and "epsilon" not in constructor.given:
        remark = "TF1's epsilon, where Keras has 1e-7."
    if not constructor.step:
        editor.rewrites[statement.value] = functools.partial(_spelled, constructor)
        if remark:
            program.explain(module, statement, remark)
        return
    name, rate = ast.unparse(statement.targets[0]), constructor.given["learning_rate"]
    comment = f"# {remark}\n" if remark else ""
    editor.before[constructor.step].append(lambda r: f"{comment}{name} = {_spelled(constructor, r)}\n{SPACE}")
    editor.rewrites[statement] = lambda r: (
        f"{name}.learning_rate = {_as_scalar(program, r.expression(rate, rate))}\n"
    )


def _as_scalar(program: Program, rate: str) -> str:
    """Keras compares shapes, which an input that was declared without one does not have."""
    return f"tf.reshape({rate}, [])" if re.search(r"TensorSpec\(None", program.code) else rate


def _spelled(constructor: _Constructor, render: Renderer) -> str:
    stock, call = constructor.stock, constructor.statement.value
    assert isinstance(call, ast.Call)
    parts = []
    for key, expr in constructor.given.items():
        if key != "learning_rate":
            parts.append(f"{stock.parameters[key]}={render(expr)}")
        elif not constructor.step:
            parts.append(
                f"{'' if expr in call.args else 'learning_rate='}{constructor.rate.format(render(expr))}"
            )
    if stock.epsilon and "epsilon" not in constructor.given:
        parts.append(f"epsilon={stock.epsilon}")
    return f"keras.optimizers.{stock.name}({', '.join(parts)})"
