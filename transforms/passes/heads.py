"""`head.create_estimator_spec(...)` becomes the specs of the three modes, written out."""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis.project import Module
from transforms.api.heads import HEADS
from transforms.editing import Editor
from transforms.passes.added_imports import tensorflow_name
from transforms.passes.context import Context
from transforms.passes.contrib_edits import (
    Reference,
    argument_text,
    is_made_by,
    named_arguments,
    replace_statement,
)
from transforms.plan.decisions import unsupported_shape

_METHOD = "create_estimator_spec"
_PARAMETERS = ("features", "mode", "logits", "labels", "optimizer", "train_op_fn", "regularization_losses")
_KEPT = ("logits_dimension", "loss", "metrics", "predictions", "export_outputs")  # as in tf2_support
_SPECS = """\
if {mode} == {tf}.estimator.ModeKeys.PREDICT:
    {predictions} = {head}.predictions({logits})
    return {tf}.estimator.EstimatorSpec({mode}, predictions={predictions}, export_outputs={head}.export_outputs({predictions}))
{loss} = {head}.loss({features}, {labels}, {logits})
if {mode} == {tf}.estimator.ModeKeys.EVAL:
    {metrics} = {head}.metrics({features}, {labels}, {logits})
    return {tf}.estimator.EstimatorSpec({mode}, loss={loss}, eval_metric_ops={metrics})
{train_op} = {minimize}
{train_op} = {tf}.group({train_op}, {tf}.get_collection({tf}.GraphKeys.UPDATE_OPS))
return {tf}.estimator.EstimatorSpec({mode}, loss={loss}, train_op={train_op})
"""  # noqa: E501


def write_specs_out(context: Context) -> None:
    if not any("_head" in module.text for module in context.modules) or not any(context.calls_of(*HEADS)):
        return
    for module in context.facts.project.modules.values():
        for node in module.nodes_of(ast.Attribute):
            is_head = node.attr not in _KEPT and any(is_made_by(context, node.value, name) for name in HEADS)
            if is_head and not (node.attr == _METHOD and _write_out(context, module, node)):
                raise unsupported_shape(
                    context.facts.values[node.value][0][0],
                    f"only `return head.{_METHOD}(...)` is known of a head, with no regularization_losses",
                    "write the head's loss and metrics out in the model_fn",
                )


def _write_out(context: Context, module: Module, method: ast.Attribute) -> bool:
    editor, call = context.editors[module], module.parents[method]
    statement = module.parents[call]
    if not (
        isinstance(call, ast.Call) and isinstance(statement, ast.Return) and editor.owns_lines(statement)
    ):
        return False
    written = named_arguments(call, _PARAMETERS) or {}
    given = {key: expr for key, expr in written.items() if ast.unparse(expr) != "None"}
    if (
        given.keys() - {"optimizer", "train_op_fn"} != {"features", "mode", "logits", "labels"}
        or len(given) != 5
    ):
        return False
    taken = naming.identifiers(editor.scope_of(call))
    lines, names = _named(editor, {"head": method.value} | given, taken)
    names |= {name: naming.fresh(name, taken) for name in ("predictions", "loss", "metrics", "train_op")}
    tf = tensorflow_name(editor)
    minimize = (
        "{optimizer}.minimize({loss}, {tf}.train.get_global_step())"
        if "optimizer" in given
        else "{train_op_fn}({loss})"
    )
    specs = _SPECS.replace("    ", editor.indent_unit).replace("{minimize}", minimize).format(tf=tf, **names)
    replace_statement(editor, statement, [*lines, *specs.splitlines()])
    return True


def _named(editor: Editor, given: dict[str, ast.expr], taken: set[str]) -> tuple[list[str], dict[str, str]]:
    """The assignments that compute each argument once, and what each is then called."""
    lines, names = [], {}
    for key, expr in given.items():
        names[key] = argument_text(editor, expr)
        if not isinstance(expr, Reference):
            name = naming.fresh(key, taken)
            lines.append(f"{name} = {names[key]}")
            names[key] = name
    return lines, names
