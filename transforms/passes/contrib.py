"""Simpler forms of tf.contrib code."""

from __future__ import annotations

import ast
import re

from transforms import api, naming
from transforms.analysis.project import Module
from transforms.analysis.values import Const, Container, Role, has_role, options_of
from transforms.api.contrib_sequences import LOG_LIKELIHOOD
from transforms.api.contrib_training import QUANTIZERS, SCIPY, TRAIN
from transforms.editing import Editor
from transforms.passes.context import Context
from transforms.rendering import constant

_Reference = ast.Name | ast.Attribute
_MINIMIZE = ("session", "feed_dict", "fetches", "step_callback", "loss_callback")


def prepare_contrib(context: Context) -> None:
    for module, call in context.calls_of(LOG_LIKELIHOOD):
        _name_transitions(context, module, call)
    for module, call in context.calls_of(TRAIN):
        _write_loop_out(context.editors[module], call)
    for module, call in context.calls_of(SCIPY):
        _fetch_objective(context, module, call)
    for module, statement in switched_quantizers(context):
        editor = context.editors[module]
        refusal = 'raise NotImplementedError("TensorFlow 2 cannot add quantization to a built graph.")\n'
        editor.replace(statement, editor.comment_lines(statement) + refusal)


def _arguments(call: ast.Call, params: tuple[str, ...]) -> dict[str, ast.expr] | None:
    """The arguments by name, if all are in view."""
    if any(isinstance(arg, ast.Starred) for arg in call.args) or not all(k.arg for k in call.keywords):
        return None
    return dict(zip(params, call.args, strict=False)) | {str(k.arg): k.value for k in call.keywords}


def _tensorflow(editor: Editor) -> str:
    """The module's name for TensorFlow. If it imports only parts, it gets one."""
    body = editor.module.tree.body
    for alias in (
        alias for statement in body if isinstance(statement, ast.Import) for alias in statement.names
    ):
        if alias.name in ("tensorflow", "tensorflow.compat.v1"):
            return alias.asname or alias.name
    imports = (
        s for s in body if isinstance(s, ast.Import | ast.ImportFrom) and "__future__" not in ast.unparse(s)
    )
    if not editor.before[first := next(imports, body[0])]:
        editor.insert_before(first, "import tensorflow as tf\n")
    return "tf"


def _text(editor: Editor, expr: ast.expr) -> str:
    """The source of an argument, fit to stand in a statement of its own."""
    text = editor.dedented(editor.source(expr), editor.module.statement_of(expr))
    return f"({text})" if "\n" in text and not isinstance(expr, ast.Call | ast.List | ast.Dict) else text


def _name_transitions(context: Context, module: Module, call: ast.Call) -> None:
    """The transitions come back beside the likelihood, but decoding them must not need the true tags."""
    editor, statement = context.editors[module], module.parents[call]
    given = _arguments(call, api.all_rows()[LOG_LIKELIHOOD].params)
    match statement:
        case ast.Assign([ast.Tuple([_, target]) | ast.List([_, target])]) if given and "inputs" in given:
            name = editor.source(target)
        case _:
            return
    if name == "_" or not editor.owns_lines(statement):
        return
    passed = given.get("transition_params")
    if passed is None or (isinstance(passed, ast.Constant) and passed.value is None):
        scores = _text(editor, given["inputs"])
        if not isinstance(given["inputs"], _Reference):
            hoisted = naming.fresh("tag_scores", naming.identifiers(editor.scope_of(statement)))
            editor.insert_before(statement, f"{hoisted} = {scores}\n")
            editor.replace(given["inputs"], scores := hoisted)
        value = f'{_tensorflow(editor)}.get_variable("transitions", [{scores}.shape[2]] * 2)'
    elif all(has_role(v, Role.VARIABLE, Role.TENSOR) for v in context.facts.values_of(passed)):
        value = _text(editor, passed)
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
    statement, given = editor.module.parents[call], _arguments(call, api.all_rows()[TRAIN].params)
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
    lines, train_op = [], _text(editor, given["train_op"])
    if not isinstance(given["train_op"], _Reference) or train_op == result:
        lines.append(f"{naming.fresh('train_op', taken)} = {train_op}")
        train_op = naming.fresh("train_op", taken)
    settings = ", ".join(
        f"{'checkpoint_dir' if name == 'logdir' else name}={_text(editor, value)}"
        for name, value in given.items()
        if name != "train_op"
    )
    session, unit = naming.fresh("session", taken), editor.indent_unit
    lines += [f"{result} = None"] if result else []
    lines += [
        f"with {_tensorflow(editor)}.train.MonitoredTrainingSession({settings}) as {session}:",
        f"{unit}while not {session}.should_stop():",
        f"{unit * 2}{result and f'{result} = '}{session}.run({train_op})",
    ]
    lines += [f"return {result}"] if isinstance(statement, ast.Return) else []
    editor.replace(statement, editor.comment_lines(statement) + "".join(f"{line}\n" for line in lines))


def _minimize_calls(context: Context, target: _Reference) -> list[tuple[Module, ast.Call, ast.expr]] | None:
    """The calls of `minimize` on SciPy optimizers of that name, or None if some go by another."""
    made = {
        naming.name_of(parent.targets[0])
        for module, call in context.calls_of(SCIPY)
        if isinstance(parent := module.parents[call], ast.Assign)
    }
    found = []
    for module in context.modules:
        for node in ast.walk(module.tree):
            match node:
                case ast.Call(ast.Attribute(owner, "minimize")) if any(
                    isinstance(option, Container) and option.origin == SCIPY
                    for value in context.facts.values_of(owner)
                    for option in options_of(value)
                ):
                    if not isinstance(owner, _Reference) or naming.name_of(owner) not in made:
                        return None
                    if naming.name_of(owner) == naming.name_of(target) and type(owner) is type(target):
                        found.append((module, node, owner))
    return found


def _fetch_objective(context: Context, module: Module, call: ast.Call) -> None:
    """In place of a session, `minimize` gets a function that runs the loss and its gradients."""
    editor, statement, given = (
        context.editors[module],
        module.parents[call],
        _arguments(call, ("loss", "var_list")),
    )
    if not (isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], _Reference)):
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
        isinstance(where.parents[use], ast.Expr) and set(_arguments(use, _MINIMIZE) or "?") <= set(_MINIMIZE)
        for where, use, _ in uses
        if use.args or use.keywords
    ):
        return
    name, tf = editor.source(target), _tensorflow(editor)
    chosen = given.get("var_list")
    is_all = chosen is None or all(isinstance(v, Const) for v in context.facts.values_of(chosen))
    variables = f"{tf}.trainable_variables()" if chosen is None or is_all else _text(editor, chosen)
    settings = [f"{key}={_text(editor, given[key])}" for key in given if key not in ("loss", "var_list")]
    lines = [
        f"{name}_loss = {_text(editor, given['loss'])}",
        f"{name}_gradients = {tf}.gradients({name}_loss, {variables})",
        f"{name} = {editor.source(call.func)}({', '.join([f'variables={variables}', *settings])})",
    ]
    editor.replace(statement, editor.comment_lines(statement) + "".join(f"{line}\n" for line in lines))
    for where, use, owner in uses:
        _run_objective(context.editors[where], use, owner)


def _run_objective(editor: Editor, call: ast.Call, owner: ast.expr) -> None:
    statement, name = editor.module.statement_of(call), editor.source(owner)
    given = {key: _text(editor, value) for key, value in (_arguments(call, _MINIMIZE) or {}).items()}
    session = given.pop("session", None) or f"{_tensorflow(editor)}.get_default_session()"
    fetches = ", ".join([f"{name}_loss", f"{name}_gradients", *filter(None, [given.pop("fetches", None)])])
    feed = f", feed_dict={given.pop('feed_dict')}" if "feed_dict" in given else ""
    function = naming.fresh("evaluate", naming.variables(editor.module.tree))
    arguments = ", ".join([function, *(f"{key}={text}" for key, text in given.items())])
    editor.replace(
        statement,
        f"def {function}():\n{editor.indent_unit}return {session}.run([{fetches}]{feed})\n\n"
        f"{editor.comment_lines(statement)}{name}.minimize({arguments})\n",
    )


def switched_quantizers(context: Context) -> list[tuple[Module, ast.Expr]]:
    """Calls that add quantization only if a setting asks for it, as most of slim's scripts have."""
    found = []
    for module, call in context.calls_of(*QUANTIZERS):
        statement, switches = module.parents[call], []
        for outer in module.ancestors(call):
            if isinstance(outer, ast.If) and re.search("quant", ast.unparse(outer.test), re.IGNORECASE):
                switches += context.facts.values_of(outer.test) if not outer.orelse else []
        if isinstance(statement, ast.Expr) and any(not (isinstance(v, Const) and v.value) for v in switches):
            found.append((module, statement))
    return found
