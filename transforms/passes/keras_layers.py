"""Refuses the uses of tf.keras that have no exact form. The API tables translate the others."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from transforms.analysis import keras_layers
from transforms.analysis.facts import Facts
from transforms.analysis.project import Module
from transforms.analysis.values import (
    Instance,
    Method,
    Node,
    Role,
    Value,
    has_role,
    nodes_in,
    options_of,
    upstream,
)
from transforms.api import keras_layers as table
from transforms.findings import Code, Finding, finding_at
from transforms.passes.context import Context
from transforms.rendering import constant
from transforms.syntax import walk

_OWN_LOOP = frozenset(
    [
        *(
            "compile",
            "fit",
            "fit_generator",
            "evaluate",
            "evaluate_generator",
            "predict",
            "predict_generator",
        ),
        *("predict_classes", "predict_on_batch", "test_on_batch", "train_on_batch"),
    ]
)
_BY_SESSION = "restore or assign the variables, as for any other layer"
_ARGUMENTS = {
    "weights": "use a constant initializer: in TF1, initializing the variables overwrote these",
    "stateful": "pass initial_state, and feed back what return_state gives",
    "dynamic": "write the layer's call with TensorFlow ops",
    "autocast": "leave it out, and cast the inputs",
    "constants": "write the recurrence with tf.scan",
    "output_padding": "leave it out, and pad or crop the output",
    "interpolation": "use tf.image.resize_bilinear, which keeps TF1's pixel centres",
    **dict.fromkeys(("sparse", "ragged"), "call the layers on the tensor itself"),
    **dict.fromkeys(
        ("renorm", "virtual_batch_size", "adjustment"),
        "use keras.layers.BatchNormalization, and compare the training curves",
    ),
}
_HARMLESS = ("stateful=False", "renorm=False", "output_padding=None", "interpolation='nearest'")
_ATTRIBUTES = {
    **dict.fromkeys(
        ("input", "inputs", "output", "outputs"), "call the model on a tensor, and use its result"
    ),
    **dict.fromkeys(("get_weights", "set_weights", "load_weights", "save_weights", "save"), _BY_SESSION),
    **dict.fromkeys(("layers", "get_layer"), "keep the layer in a variable of its own"),
    "add_update": "return the update from call, and make the train op depend on it",
}
_TABLE_NAMES = frozenset(row.name for row in table.ROWS if row.target or row.rewrite)
_MADE_BY_LAYERS = (keras_layers.CALL, keras_layers.UPDATE, keras_layers.LOSS)
_MAX_POSITIONAL = 4  # Keras 3 orders later arguments differently


def rewrite_keras_layers(context: Context) -> None:
    if not any(name in _TABLE_NAMES for _, _, name in _symbols(context)):
        return
    uses = list(_inherited_attributes(context))
    loops = [(module, node) for module, node in uses if node.attr in _OWN_LOOP]
    for module, node in loops:
        message = f"a model that Keras runs by its own {node.attr} is mixed with graph code"
        advice = "tf.keras is left as it is: move the model away from graph code, or call it on tensors"
        context.report(module, node, Code.UNSUPPORTED_API, message, advice)
    if loops or any(context.calls_of("tf.keras.estimator.model_to_estimator")):
        for module, expr, name in _symbols(context):
            if name in _TABLE_NAMES:
                context.take(module, expr, constant(name))
        return
    _refuse_attributes(context, uses)
    _refuse_arguments(context)
    _refuse_late_freezing(context)
    _refuse_computing_on_inputs(context)
    _refuse_tests_of_inputs(context)


def _symbols(context: Context) -> Iterator[tuple[Module, ast.AST, str]]:
    for module in context.modules:
        for node in module.nodes_of(ast.Name, ast.Attribute):
            if (name := context.symbol(node)) and isinstance(getattr(node, "ctx", None), ast.Load):
                yield module, node, name


def _options(context: Context, expr: ast.AST) -> list[Value]:
    return [option for value in context.facts.values_of(expr) for option in options_of(value)]


def _inherited_attributes(context: Context) -> Iterator[tuple[Module, ast.Attribute]]:
    """The attributes of layers and models that neither the project nor the analysis gives a value."""
    for module in context.facts.project.modules.values():
        for node in module.nodes_of(ast.Attribute):
            if any(
                isinstance(value, Method) and keras_layers.is_layer(value.receiver)
                for value in _options(context, node)
            ):
                yield module, node


def _refuse_attributes(context: Context, uses: list[tuple[Module, ast.Attribute]]) -> None:
    assigned = {
        node.attr
        for module in context.modules
        for node in module.nodes_of(ast.Attribute)
        if isinstance(node.ctx, ast.Store)
    }
    for module, node in uses:
        is_own = node.attr in assigned and any(isinstance(v, Instance) for v in _options(context, node.value))
        is_saving = any(
            isinstance(outer, ast.FunctionDef) and outer.name in ("get_config", "compute_output_shape")
            for outer in module.ancestors(node)
        )
        if not (is_own or is_saving or node.attr in keras_layers.METHODS):
            message = f"{node.attr} of a Keras layer has no faithful translation in graph code"
            advice = _ATTRIBUTES.get(node.attr, "port this use by hand")
            context.report(module, node, Code.UNSUPPORTED_API, message, advice)


def _refuse_arguments(context: Context) -> None:
    for module, call, name in context.calls:
        if not (name.startswith(table.LAYERS) or name in table.INPUTS):
            continue
        for keyword in call.keywords:
            is_default = ast.unparse(keyword) in _HARMLESS
            if keyword.arg in _ARGUMENTS and not is_default:
                message = f"{name} with {keyword.arg} has no exact translation"
                context.report(module, call, Code.UNSUPPORTED_ARGUMENT, message, _ARGUMENTS[keyword.arg])
        limit = 2 if name.endswith(("RNN", "GRU", "LSTM", "Bidirectional")) else _MAX_POSITIONAL
        if len(call.args) > limit and not name.endswith("Embedding"):
            message = f"{name} is given more than {limit} arguments by position"
            context.report(module, call, Code.UNSUPPORTED_ARGUMENT, message, "give the later ones by keyword")


def _refuse_late_freezing(context: Context) -> None:
    """A step may be traced after the statement, and then see the layer frozen too early."""
    for site in context.facts.sites:
        if site.frame.traced or (site.frame.receiver and keras_layers.is_layer(site.frame.receiver)):
            continue
        for write in site.writes:
            owner, key = write.slot
            if key == "trainable" and isinstance(owner, Value) and keras_layers.is_layer(owner):
                message = "a Keras layer is frozen or thawed while the graph is being built"
                advice = "give `trainable` to its constructor, or choose the variables with var_list"
                context.report(site.frame.module, write.target, Code.UNSUPPORTED_API, message, advice)


def _refuse_tests_of_inputs(context: Context) -> None:
    """TF 1.15 ran a layer's own `call` through AutoGraph, which steps do not use."""
    for frame in context.facts.frames:
        if not (frame.receiver and keras_layers.is_layer(frame.receiver)):
            continue
        for node in walk(frame.node):
            if isinstance(node, ast.If | ast.IfExp | ast.While) and any(
                has_role(value, Role.INPUT) for value in _options(context, node.test)
            ):
                message = "a Keras layer tests a placeholder with a Python condition"
                context.report(frame.module, node, Code.UNSUPPORTED_SHAPE, message, "use tf.cond")


def _report_at(context: Context, node: Node, code: Code, message: str, advice: str) -> None:
    if node.site:
        context.report(node.site.frame.module, node.expr, code, message, advice)


def _refuse_computing_on_inputs(context: Context) -> None:
    """The input of a functional model has no value: only layers and a Model can take what comes of it."""
    outlines = {
        node for node in context.nodes if node.name == table.INPUTS[0] and "tensor" not in node.arguments
    }
    calls = {node.site for node in context.nodes if node.site and node.name == keras_layers.CALL}
    for node in sorted(context.nodes, key=lambda node: node.time):
        if outlines.isdisjoint(node.inputs) or node.name in (table.MODEL, table.SEQUENTIAL, "add"):
            continue
        frames = node.site.frame.callers() if node.site else []
        is_in_layer = any(frame.caller in calls and frame.call is None for frame in frames)
        if node.name in _MADE_BY_LAYERS or node.whole or is_in_layer:
            outlines.add(node)
        else:
            message = "an op is applied to what comes of a Keras Input, outside any layer"
            advice = "put the op in a Lambda layer, or apply it to the result of calling the model"
            _report_at(context, node, Code.UNSUPPORTED_API, message, advice)
    for run in context.facts.runs:
        given = nodes_in(*filter(None, (run.fetch, run.feed)))
        is_phase_fed = run.feed and any(node.name == table.LEARNING_PHASE for node in nodes_in(run.feed))
        if is_phase_fed or not outlines.isdisjoint(given):
            message = "Keras's own placeholders, an Input or the learning phase, cannot be fed or fetched"
            advice = "call the model on a tf.placeholder, and give it another as `training`"
            context.report(run.site.frame.module, run.call, Code.UNRESOLVED_FEED, message, advice)


def idle_updates(facts: Facts) -> Iterator[Finding]:
    """A warning for batch normalization that is trained while its moving statistics never move."""
    for graph in facts.graphs:
        trained = upstream(node for node in graph.nodes if node.takes_gradients)
        read = {member for node in graph.nodes for member in node.members}
        updates = [node for node in graph.nodes if node.name == keras_layers.UPDATE]
        idle = [node for node in updates if not trained.isdisjoint(node.inputs)]
        if idle and idle[0].site and read.isdisjoint(updates):
            message = (
                "Keras's BatchNormalization does not put its updates in UPDATE_OPS and nothing runs them, "
                "so in TF1 the moving statistics kept their initial values"
            )
            advice = "make the train op depend on the layer's or model's `updates`, and migrate again"
            yield finding_at(
                idle[0].site.frame.module.path, idle[0].expr, Code.UPDATES_NEVER_RUN, message, advice
            )
