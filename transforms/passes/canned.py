"""Canned estimators: a constructor call becomes a model, inside a trainer of the module's own."""

from __future__ import annotations

import ast
import functools
import re

from transforms import api, naming
from transforms.analysis import sessions
from transforms.analysis.project import Module
from transforms.analysis.values import Node, Role
from transforms.api.canned import CONSTRUCTORS, LEARN, TRAINER_PARAMETERS, model_class
from transforms.api.rows import Call
from transforms.editing import Editor
from transforms.findings import Code
from transforms.passes.canned_trainers import canned_trainer, learn_trainer
from transforms.passes.context import Context
from transforms.rendering import Renderer, constant
from transforms.syntax import Import

Argument = ast.expr | ast.keyword

_JOINT = ("keeps all linear weights in one variable", "remove it: the model computes the same without")
_REFUSED_SETTINGS = {
    "enable_centered_bias": (
        "adds an update that races with the model's own in TF1",
        "remove it: the last layer's bias learns the same offset",
    ),
    **dict.fromkeys(("_joint_weight", "_joint_weights", "_joint_linear_weights"), _JOINT),
}
_METRIC_PARAMETERS = ("predictions", "labels", "weights")
_LEARN_EXPORTS = ("export", "export_savedmodel")


def rewrite_canned(context: Context) -> None:
    for module in filter(_may_name_constructor, context.modules):
        mentions = _mentions(context, module)
        taken = naming.identifiers(module.tree)
        for is_learn, name, write in (
            (False, "CannedTrainer", canned_trainer),
            (True, "LearnTrainer", learn_trainer),
        ):
            own = {expr: symbol for expr, symbol in mentions.items() if symbol.startswith(LEARN) == is_learn}
            if not own:
                continue
            editor, trainer = context.editors[module], naming.fresh(name, taken)
            _insert_class(editor, min(own, key=editor.span), write(editor, trainer))
            for expr, symbol in own.items():
                _rewrite_mention(context, module, expr, symbol, trainer)
    _rewrite_metric_functions(context)
    _refuse_learn_exports(context)


def _may_name_constructor(module: Module) -> bool:
    return any(symbol.rpartition(".")[2] in module.text for symbol in CONSTRUCTORS)


def _mentions(context: Context, module: Module) -> dict[ast.expr, str]:
    """Where a constructor is named, as opposed to read from a variable that was given it."""
    imported = {
        alias.asname or alias.name
        for node in module.nodes_of(ast.ImportFrom)
        if (node.module or "").startswith("tensorflow")
        for alias in node.names
    }
    found: dict[ast.expr, str] = {}
    for node in module.nodes:
        if not (isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Load)):
            continue
        if (symbol := context.symbol(node)) not in CONSTRUCTORS or _is_used_as_type(module, node):
            continue
        if isinstance(node, ast.Attribute):
            is_named = context.symbol(node.value) is not None
        else:
            is_named = node.id in imported or ("*" in imported and symbol.endswith(f".{node.id}"))
        if is_named:
            found[node] = symbol
    return found


def _is_used_as_type(module: Module, expr: ast.AST) -> bool:
    parent = module.parents[expr]
    if isinstance(parent, ast.Tuple):
        return _is_used_as_type(module, parent)
    is_test = isinstance(parent, ast.Call) and ast.unparse(parent.func) in ("isinstance", "issubclass")
    return is_test or isinstance(parent, ast.ClassDef | ast.Attribute | ast.Compare)


def _insert_class(editor: Editor, first_use: ast.expr, text: str) -> None:
    """Before the function that first needs it; in a flat script, after the imports."""
    body = editor.module.tree.body
    user = next(statement for statement in body if editor.span(statement)[1] >= editor.span(first_use)[1])
    earlier = [statement for statement in body[: body.index(user)] if editor.owns_lines(statement)]
    if not isinstance(user, ast.FunctionDef | ast.ClassDef):
        earlier = [statement for statement in earlier if isinstance(statement, Import)] or earlier
    if not earlier:
        editor.insert_before(user, f"{text}\n\n")
        return
    following = editor.text[editor.line_span(earlier[-1])[2] :]
    blank_lines = len(following) - len(following.lstrip("\n"))
    editor.insert_after(earlier[-1], f"\n\n{text}" + "\n" * (2 - blank_lines))


def _rewrite_mention(context: Context, module: Module, expr: ast.expr, symbol: str, trainer: str) -> None:
    call, model = module.parents[expr], model_class(symbol)
    if isinstance(call, ast.Call) and call.func is expr:
        given = _by_parameter(context.editors[module], call, CONSTRUCTORS[symbol].params)
        _refuse_settings(context, module, symbol, given)
        if None not in given.values():
            context.take(module, call, functools.partial(_constructed, call, given, trainer, model))
            return
    context.take(module, expr, constant(f"tf2_support.trainer_maker({trainer}, {model})"))


def _by_parameter(editor: Editor, call: ast.Call, params: tuple[str, ...]) -> dict[Argument, str | None]:
    """The parameter that each argument is for; None from a `*` on, and for a `**`."""
    names = iter(params)
    given: dict[Argument, str | None] = {}
    for argument in editor.written_arguments(call):
        if isinstance(argument, ast.Starred):
            names = iter(())
        given[argument] = argument.arg if isinstance(argument, ast.keyword) else next(names, None)
    return given


def _refuse_settings(
    context: Context, module: Module, symbol: str, given: dict[Argument, str | None]
) -> None:
    for argument, name in given.items():
        value = argument.value if isinstance(argument, ast.keyword) else argument
        if name in _REFUSED_SETTINGS and not (isinstance(value, ast.Constant) and not value.value):
            reason, advice = _REFUSED_SETTINGS[name]
            context.report(module, value, Code.UNSUPPORTED_ARGUMENT, f"{symbol}: {name} {reason}", advice)


def _rewrite_metric_functions(context: Context) -> None:
    """A spec is given one of contrib's metrics itself, and those take their arguments in another order."""
    for module, call in context.calls_of(f"{LEARN}.MetricSpec"):
        function = sessions.argument(call, ("metric_fn",), "metric_fn")
        row = api.all_rows().get((function and context.symbol(function)) or "")
        if function and row and row.rewrite and row.params[:3] == _METRIC_PARAMETERS:
            body = row.rewrite(Call({name: name for name in _METRIC_PARAMETERS}))
            context.take(module, function, constant(f"lambda predictions, labels, weights=None: {body}"))


def _refuse_learn_exports(context: Context) -> None:
    for module, call, method, receivers in context.method_calls():
        estimators = (node for node in receivers if isinstance(node, Node) and node.role is Role.ESTIMATOR)
        if method.attr in _LEARN_EXPORTS and any(node.name.startswith(LEARN) for node in estimators):
            message = f"{LEARN}'s {method.attr} has no faithful TF2 translation in tflift"
            advice = "save a tf.function that calls the trainer's predict_step with tf.saved_model.save"
            context.report(module, call, Code.UNSUPPORTED_API, message, advice)


def _constructed(
    call: ast.Call, given: dict[Argument, str | None], trainer: str, model: str, render: Renderer
) -> str:
    editor = render.editor
    of_trainer = [argument for argument, name in given.items() if name in TRAINER_PARAMETERS]
    of_model = [argument for argument in given if argument not in of_trainer]

    def spelled(argument: Argument) -> str:
        needs_name = argument in of_trainer and not isinstance(argument, ast.keyword)
        return f"{given[argument]}={render(argument)}" if needs_name else render(argument)

    if call.lineno == call.end_lineno:
        inner = f"{model}({', '.join(map(spelled, of_model))})"
        return f"{trainer}({', '.join([inner, *map(spelled, of_trainer)])})"

    starts = [*(editor.span(argument)[0] for argument in given), editor.span(call)[1]]
    remarks = {
        argument: editor.comments_between(editor.span(argument)[1], end)
        for argument, end in zip(given, starts[1:], strict=True)
    }

    def lines(arguments: list[Argument], prefix: str) -> str:
        return "".join(
            f"{prefix}{_moved_to(editor, argument, spelled(argument), prefix)},"
            + "".join(f"  {remark}" for remark in remarks[argument])
            + "\n"
            for argument in arguments
        )

    outer = editor.indentation(call)
    middle = outer + editor.indent_unit
    return (
        f"{trainer}(\n{middle}{model}(\n{lines(of_model, middle + editor.indent_unit)}{middle}),\n"
        f"{lines(of_trainer, middle)}{outer})"
    )


def _moved_to(editor: Editor, argument: Argument, text: str, prefix: str) -> str:
    """The text of an argument that now starts a line, with its later lines as far in as they were."""
    start = editor.span(argument)[0]
    column = start - editor.line_start(start)
    depths = [len(indentation) for indentation in re.findall(r"\n([ \t]*)\S", text)]
    old = (
        column
        if all(depth >= column for depth in depths)
        else min(len(editor.indentation(argument)), *depths)
    )
    return re.sub(rf"\n[ \t]{{{old}}}", lambda _: "\n" + prefix, text)
