"""Prepares contrib.learn's Experiments, by turning them into the arguments of `train_and_evaluate`."""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis.values import Node, is_none, options_of
from transforms.api.contrib_training import EXPERIMENT, RUN_EXPERIMENT
from transforms.editing import Editor
from transforms.lines import indent
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.context import Context
from transforms.passes.contrib_edits import (
    argument_text,
    is_made_by,
    named_arguments,
    replace_statement,
)

_EXPERIMENT = (
    *("estimator", "train_input_fn", "eval_input_fn", "eval_metrics", "train_steps", "eval_steps"),
    *("train_monitors", "eval_hooks"),
)
_RUN = ("experiment_fn", "output_dir", "schedule", "run_config", "hparams")
_TRAIN_SPEC = {"train_input_fn": "input_fn", "train_steps": "max_steps", "train_monitors": "hooks"}
_EVAL_SPEC = {"eval_input_fn": "input_fn", "eval_steps": "steps", "eval_hooks": "hooks"}
# These say only when to evaluate. The specs do so after every checkpoint, as an Experiment did by default.
_TIMING = {"min_eval_frequency", "eval_delay_secs", "continuous_eval_throttle_secs", "check_interval_secs"}
_SCHEDULE = "train_and_evaluate"


def use_specs(context: Context) -> None:
    """Rewrites all experiments or none, and only if all that they do is train and evaluate."""
    made = [(module, call, _settings(context, call)) for module, call in context.calls_of(EXPERIMENT)]
    if not made or not all(settings for _, _, settings in made):
        return
    runs = [
        (context.editors[module], call, _runner_experiment(context, context.editors[module], call))
        for module, call in context.calls_of(RUN_EXPERIMENT)
    ]
    for module in context.modules:
        for node in module.nodes_of(ast.Attribute):
            if is_made_by(context, node.value, EXPERIMENT):
                call, editor = module.parents[node], context.editors[module]
                if not (isinstance(call, ast.Call) and call.func is node and node.attr == _SCHEDULE):
                    return
                if any(node.value is experiment for _, experiment, _ in made):  # it needs a name first
                    _name(editor, node.value)
                    return
                runs.append((editor, call, editor.source(node.value)))
    if not runs or not all(source and _is_whole_statement(editor, call) for editor, call, source in runs):
        return
    for module, call, settings in made:
        _write_specs(context.editors[module], call, settings)
    for editor, call, source in runs:
        statement, taken = editor.module.statement_of(call), naming.variables(editor.scope_of(call))
        names = ", ".join(naming.fresh(name, taken) for name in ("estimator", "train_spec", "eval_spec"))
        start = editor.text[editor.span(statement)[0] : editor.span(call)[0]]
        run = f"{start}{tensorflow_name(editor)}.estimator.train_and_evaluate({names})"
        replace_statement(editor, statement, [f"{names} = {source}", run])


def _name(editor: Editor, experiment: ast.expr) -> None:
    name = naming.fresh("experiment", naming.variables(editor.scope_of(experiment)))
    editor.insert_before(
        editor.module.statement_of(experiment), f"{name} = {argument_text(editor, experiment)}\n"
    )
    editor.replace(experiment, name)


def _is_whole_statement(editor: Editor, call: ast.Call) -> bool:
    statement = editor.module.parents[call]
    is_last = editor.span(statement)[1] == editor.span(call)[1]
    return (
        isinstance(statement, ast.Expr | ast.Assign | ast.Return) and is_last and editor.owns_lines(statement)
    )


def _is_always_none(context: Context, expr: ast.expr) -> bool:
    values = context.facts.values_of(expr)
    return bool(values) and all(map(is_none, values))


def _given(context: Context, call: ast.Call, params: tuple[str, ...]) -> dict[str, ast.expr]:
    """The arguments that are not None. Nothing, if some are out of view."""
    given = (named_arguments(call, params) if len(call.args) <= len(params) else None) or {}
    return {
        name: value
        for name, value in given.items()
        if name == "eval_steps" or not _is_always_none(context, value)
    }


def _settings(context: Context, call: ast.Call) -> dict[str, ast.expr]:
    given = _given(context, call, _EXPERIMENT)
    if "estimator" not in given or not given.keys() <= {"estimator", *_TRAIN_SPEC, *_EVAL_SPEC, *_TIMING}:
        return {}
    options = [
        option for value in context.facts.values_of(given["estimator"]) for option in options_of(value)
    ]
    is_core = all(isinstance(option, Node) and option.name.startswith("tf.estimator.") for option in options)
    return given if options and is_core else {}


def _runner_experiment(context: Context, editor: Editor, call: ast.Call) -> str:
    """The call with which `learn_runner.run` makes its experiment, or "" if it has another schedule."""
    given = _given(context, call, _RUN)
    schedule = given.get("schedule", ast.Constant(_SCHEDULE))
    if "experiment_fn" not in given or not (
        isinstance(schedule, ast.Constant) and schedule.value == _SCHEDULE
    ):
        return ""
    text = {"hparams": "None"} | {name: argument_text(editor, value) for name, value in given.items()}
    names = ["run_config", "hparams"] if "run_config" in given else ["output_dir"]
    if not text.keys() >= set(names):
        return ""
    function = text["experiment_fn"]
    function = f"({function})" if isinstance(given["experiment_fn"], ast.Lambda) else function
    return f"{function}({', '.join(f'{name}={text[name]}' for name in names)})"


def _write_specs(editor: Editor, call: ast.Call, settings: dict[str, ast.expr]) -> None:
    def spec(name: str, fields: dict[str, str], *more: str) -> str:
        given = [
            f"{new}={argument_text(editor, settings[old])}" for old, new in fields.items() if old in settings
        ]
        return f"{tensorflow_name(editor)}.estimator.{name}({', '.join([*given, *more])})"

    parts = [
        argument_text(editor, settings["estimator"]),
        spec("TrainSpec", _TRAIN_SPEC),
        spec("EvalSpec", _EVAL_SPEC, "throttle_secs=0"),
    ]
    lines = editor.comment_lines(call) + "".join(f"{part},\n" for part in parts)
    margin = editor.indentation(editor.module.statement_of(call))
    editor.replace(call, f"(\n{indent(editor.indented(lines), margin)}{margin})")
