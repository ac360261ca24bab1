"""Simpler forms of tf.contrib code."""

from __future__ import annotations

import ast

from transforms import api, naming
from transforms.analysis.project import Module
from transforms.analysis.values import Role, has_role
from transforms.api.contrib_sequences import LOG_LIKELIHOOD
from transforms.api.contrib_training import ADD_DECAY, SCIPY, TRAIN
from transforms.editing import Editor
from transforms.passes.added_imports import add_import, tensorflow_name
from transforms.passes.context import Context
from transforms.passes.contrib_edits import (
    Reference,
    argument_text,
    named_arguments,
    replace_statement,
)
from transforms.passes.experiments import use_specs
from transforms.passes.scipy_optimizer import fetch_objective
from transforms.rendering import constant
from transforms.syntax import walk

_ASSIGNERS = ("tf.contrib.framework.assign_from_checkpoint", "tf.contrib.framework.assign_from_values")


def prepare_contrib(context: Context) -> None:
    for module, call in context.calls_of(LOG_LIKELIHOOD):
        _name_transitions(context, module, call)
    for module, call in context.calls_of(TRAIN):
        _write_loop_out(context.editors[module], call)
    for module, call in context.calls_of(SCIPY):
        fetch_objective(context, module, call)
    for module, call in context.calls_of(ADD_DECAY):
        _use_decaying_class(context, module, call)
    for module, call in context.calls_of(*_ASSIGNERS):
        _use_assigning_function(context.editors[module], call)
    use_specs(context)


def _name_transitions(context: Context, module: Module, call: ast.Call) -> None:
    """The transitions come back beside the likelihood, but decoding them must not need the true tags."""
    editor, statement = context.editors[module], module.parents[call]
    given = named_arguments(call, api.all_rows()[LOG_LIKELIHOOD].params)
    match statement:
        case ast.Assign([ast.Tuple([_, target]) | ast.List([_, target])]) if given and "inputs" in given:
            name = editor.source(target)
        case _:
            return
    if name == "_" or not editor.owns_lines(statement):
        return
    passed = given.get("transition_params")
    if passed is None or (isinstance(passed, ast.Constant) and passed.value is None):
        scores = argument_text(editor, given["inputs"])
        if not isinstance(given["inputs"], Reference):
            hoisted = naming.fresh("tag_scores", naming.identifiers(editor.scope_of(statement)))
            editor.insert_before(statement, f"{hoisted} = {scores}\n")
            editor.replace(given["inputs"], scores := hoisted)
        value = f'{tensorflow_name(editor)}.get_variable("transitions", [{scores}.shape[2]] * 2)'
    elif all(has_role(v, Role.VARIABLE, Role.TENSOR) for v in context.facts.values_of(passed)):
        value = argument_text(editor, passed)
    else:
        return
    if value != name:
        editor.insert_before(statement, f"{name} = {value}\n")
    editor.replace(target, "_")
    if passed is None:
        editor.appended[call]["transition_params"] = constant(f"transition_params={name}")
    else:
        editor.replace(passed, name)


def _write_loop_out(editor: Editor, call: ast.Call) -> None:
    """`contrib.training.train` is a loop on a MonitoredTrainingSession."""
    statement, given = editor.module.parents[call], named_arguments(call, api.all_rows()[TRAIN].params)
    if not given or "run_metadata" in given or not given.keys() >= {"train_op", "logdir"}:
        return
    taken = naming.identifiers(editor.scope_of(call))
    match statement:
        case ast.Expr():
            result = ""
        case ast.Assign([ast.Name(result)]):
            pass
        case ast.Return():
            result = naming.fresh("last_loss", taken)
        case _:
            return
    if not editor.owns_lines(statement):
        return
    lines, train_op = [], argument_text(editor, given["train_op"])
    if not isinstance(given["train_op"], Reference) or train_op == result:
        lines.append(f"{naming.fresh('train_op', taken)} = {train_op}")
        train_op = naming.fresh("train_op", taken)
    settings = ", ".join(
        f"{'checkpoint_dir' if name == 'logdir' else name}={argument_text(editor, value)}"
        for name, value in given.items()
        if name != "train_op"
    )
    session, unit = naming.fresh("session", taken), editor.indent_unit
    lines += [f"{result} = None"] if result else []
    lines += [
        f"with {tensorflow_name(editor)}.train.MonitoredTrainingSession({settings}) as {session}:",
        f"{unit}while not {session}.should_stop():",
        f"{unit * 2}{result and f'{result} = '}{session}.run({train_op})",
    ]
    lines += [f"return {result}"] if isinstance(statement, ast.Return) else []
    replace_statement(editor, statement, lines)


def _use_decaying_class(context: Context, module: Module, call: ast.Call) -> None:
    """Adam and Momentum with decoupled weight decay exist already, but name their slots differently."""
    editor, base = context.editors[module], context.symbol(call.args[0]) if call.args else None
    if base in ("tf.train.AdamOptimizer", "tf.train.MomentumOptimizer"):
        name = base.removeprefix("tf.train.").removesuffix("Optimizer")
        add_import(editor, "import functools")
        decaying = f"{tensorflow_name(editor)}.contrib.opt.{name}WOptimizer"
        editor.replace(call, f'functools.partial({decaying}, name="{name}")')


def _use_assigning_function(editor: Editor, call: ast.Call) -> None:
    """An op and its feed, if they are only run together, are what the function's `_fn` form gives."""
    module = editor.module
    match module.parents[call], call.func:
        case ast.Assign([ast.Tuple([ast.Name(op), ast.Name(feed)]) as target]), ast.Attribute():
            pass
        case _:
            return
    runs = {}
    for node in walk(editor.scope_of(call)):
        if isinstance(node, ast.Name) and node.id in (op, feed) and node not in target.elts:
            run = next((outer for outer in module.ancestors(node) if isinstance(outer, ast.Call)), call)
            given = named_arguments(run, ("fetches", "feed_dict")) or {}
            is_pair = {key: ast.unparse(value) for key, value in given.items()} == {
                "fetches": op,
                "feed_dict": feed,
            }
            if not (is_pair and isinstance(run.func, ast.Attribute) and run.func.attr == "run"):
                return
            runs[run] = editor.source(run.func.value)
    if runs:
        editor.replace(target, op)
        editor.replace(call.func, f"{editor.source(call.func)}_fn")
    for run, session in runs.items():
        editor.replace(run, f"{op}({session})")
