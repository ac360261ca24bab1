"""Keras's SGD in a trainer. The other optimizers have slots, which its checkpoints need by TF1's names."""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis.project import Module
from transforms.refine.stock import kinds, updates
from transforms.refine.stock.mentions import scopes_around
from transforms.refine.stock.program import Program, arguments
from transforms.rendering import Renderer
from transforms.syntax import walk

_OPTIMIZER = "self.optimizer"


def use_keras_descent(program: Program) -> None:
    if "Trainer" not in program.support or not program.is_whole:
        return
    calls = program.calls("GradientDescent")
    if calls and not program.says(r"[Ss]trategy|_distribute|self\.optimizer\b|def optimizer\("):
        trainers = [kinds.trainer_around(module, call) for module, call in calls]
        for (module, call), trainer in zip(calls, trainers, strict=True):
            members = trainer.body if trainer and trainers.count(trainer) == 1 else []
            methods = {member.name: member for member in members if isinstance(member, ast.FunctionDef)}
            if "train" in methods and methods.get("train_step") is scopes_around(module, call)[0]:
                _move_out(program, module, call, methods["train_step"], methods["train"])


def _move_out(
    program: Program, module: Module, call: ast.Call, step: ast.FunctionDef, loop: ast.FunctionDef
) -> None:
    """Each loop has variables of its own, so it needs an optimizer of its own too."""
    editor, statement = program.editors[module], module.statement_of(call)
    rate = (arguments(call, "learning_rate") or {}).get("learning_rate")
    is_named = isinstance(statement, ast.Assign) and statement.value is call
    mentions: list[ast.AST] = [call]
    if isinstance(statement, ast.Assign) and is_named:
        target = statement.targets[0]
        if len(statement.targets) > 1 or not isinstance(target, ast.Name):
            return
        mentions = [node for node in program.flows.same_variable(module, target) if node is not target]
    uses = updates.uses_of(program, module, mentions)
    if not rate or not uses or not editor.owns_lines(statement):
        return
    around = list(module.ancestors(uses.update))
    is_repeated = any(isinstance(outer, ast.For | ast.While) for outer in around[: around.index(step)])
    is_callable = any(isinstance(s.node, ast.Lambda | ast.FunctionDef) for s in program.sources(module, rate))
    if is_repeated or is_callable or scopes_around(module, uses.update)[0] is not step:
        return

    is_hidden = not naming.variables(rate).isdisjoint(naming.variables(loop) | naming.parameters(loop))
    is_fixed = kinds.is_float(program, module, rate) and not is_hidden
    is_fixed &= not _reads_locals(program, module, rate, step)

    def definition(render: Renderer) -> str:
        given = ("" if call.args else "learning_rate=") + render(rate) if is_fixed else ""
        return f"{_OPTIMIZER} = keras.optimizers.SGD({given})\n"

    def setting(render: Renderer) -> str:
        return "" if is_fixed else f"{_OPTIMIZER}.learning_rate = {render.expression(rate, rate)}\n"

    editor.before[loop.body[bool(ast.get_docstring(loop))]].append(definition)
    if is_named:
        editor.rewrites[statement] = setting
    else:
        editor.before[statement].append(setting)
    for mention in mentions:
        editor.replace(mention, _OPTIMIZER)
    updates.rewrite(program, module, uses)


def _reads_locals(program: Program, module: Module, expr: ast.expr, step: ast.FunctionDef) -> bool:
    names = (node for node in walk(expr) if isinstance(node, ast.Name))
    mentions = (mention for name in names for mention in program.flows.same_variable(module, name))
    return any(
        step in module.ancestors(node) and not isinstance(getattr(node, "ctx", None), ast.Load)
        for node in mentions
    )
