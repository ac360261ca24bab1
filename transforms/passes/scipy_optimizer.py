"""Prepares a ScipyOptimizerInterface, so that what it ran becomes an ordinary run of the graph."""

from __future__ import annotations

import ast

from transforms import naming
from transforms.analysis.project import Module
from transforms.analysis.values import Const
from transforms.api.contrib_training import SCIPY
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

_MINIMIZE = ("session", "feed_dict", "fetches", "step_callback", "loss_callback")


def _minimize_calls(context: Context, target: Reference) -> list[tuple[Module, ast.Call, ast.expr]] | None:
    """The calls of `minimize` on SciPy optimizers of that name, or None if some go by another."""
    made = {
        naming.name_of(parent.targets[0])
        for module, call in context.calls_of(SCIPY)
        if isinstance(parent := module.parents[call], ast.Assign)
    }
    found: list[tuple[Module, ast.Call, ast.expr]] = []
    for module in context.modules:
        for node in module.nodes_of(ast.Call):
            match node:
                case ast.Call(ast.Attribute(owner, "minimize")) if is_made_by(context, owner, SCIPY):
                    if not isinstance(owner, Reference) or naming.name_of(owner) not in made:
                        return None
                    if naming.name_of(owner) == naming.name_of(target) and type(owner) is type(target):
                        found.append((module, node, owner))
    return found


def fetch_objective(context: Context, module: Module, call: ast.Call) -> None:
    """In place of a session, `minimize` gets a function that runs the loss and its gradients."""
    editor, statement, given = (
        context.editors[module],
        module.parents[call],
        named_arguments(call, ("loss", "var_list")),
    )
    if not (isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], Reference)):
        return
    if (
        not given
        or "loss" not in given
        or given.keys() & {"equalities", "inequalities"}
        or len(call.args) > 2
    ):
        return
    uses = _minimize_calls(context, target)
    if uses is None or not all(
        isinstance(where.parents[use], ast.Expr)
        and set(named_arguments(use, _MINIMIZE) or "?") <= set(_MINIMIZE)
        for where, use, _ in uses
        if use.args or use.keywords
    ):
        return
    name, tf = editor.source(target), tensorflow_name(editor)
    chosen = given.get("var_list")
    is_all = chosen is None or all(isinstance(v, Const) for v in context.facts.values_of(chosen))
    variables = f"{tf}.trainable_variables()" if chosen is None or is_all else argument_text(editor, chosen)
    settings = [
        f"{key}={argument_text(editor, given[key])}" for key in given if key not in ("loss", "var_list")
    ]
    lines = [
        f"{name}_loss = {argument_text(editor, given['loss'])}",
        f"{name}_gradients = {tf}.gradients({name}_loss, {variables})",
        f"{name} = {editor.source(call.func)}({', '.join([f'variables={variables}', *settings])})",
    ]
    replace_statement(editor, statement, lines)
    for where, use, owner in uses:
        _run_objective(context.editors[where], use, owner)


def _run_objective(editor: Editor, call: ast.Call, owner: ast.expr) -> None:
    statement, name = editor.module.statement_of(call), editor.source(owner)
    given = {
        key: argument_text(editor, value) for key, value in (named_arguments(call, _MINIMIZE) or {}).items()
    }
    session = given.pop("session", None) or f"{tensorflow_name(editor)}.get_default_session()"
    fetches = ", ".join([f"{name}_loss", f"{name}_gradients", *filter(None, [given.pop("fetches", None)])])
    feed = f", feed_dict={given.pop('feed_dict')}" if "feed_dict" in given else ""
    function = naming.fresh("evaluate", naming.variables(editor.module.tree))
    arguments = ", ".join([function, *(f"{key}={text}" for key, text in given.items())])
    editor.replace(
        statement,
        f"def {function}():\n{editor.indent_unit}return {session}.run([{fetches}]{feed})\n\n"
        f"{editor.comment_lines(statement)}{name}.minimize({arguments})\n",
    )
