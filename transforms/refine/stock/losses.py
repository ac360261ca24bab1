"""Keras's losses, for a loss with no weights that nothing looks for in a collection."""

from __future__ import annotations

import ast
import functools
import re
from typing import NamedTuple

from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.refine.draft import dotted
from transforms.refine.stock import kinds
from transforms.refine.stock.flows import Source
from transforms.refine.stock.mentions import decorators, is_library, last_name, scopes_around
from transforms.refine.stock.program import Program, arguments, is_literal
from transforms.rendering import Renderer


class _Equivalent(NamedTuple):
    name: str
    parameters: str  # TF1's, in order
    activation: str = ""  # the one that it applies to its logits


_EQUIVALENTS = {
    "mean_squared_error": _Equivalent("MeanSquaredError", "labels predictions weights"),
    "absolute_difference": _Equivalent("MeanAbsoluteError", "labels predictions weights"),
    "huber_loss": _Equivalent("Huber", "labels predictions weights delta"),
    "sigmoid_cross_entropy": _Equivalent(
        "BinaryCrossentropy", "multi_class_labels logits weights label_smoothing", "sigmoid"
    ),
    "softmax_cross_entropy": _Equivalent(
        "CategoricalCrossentropy", "onehot_labels logits weights label_smoothing", "softmax"
    ),
    "sparse_softmax_cross_entropy": _Equivalent(
        "SparseCategoricalCrossentropy", "labels logits weights", "softmax"
    ),
    "slim_mean_squared_error": _Equivalent("MeanSquaredError", "predictions labels weights"),
    "slim_absolute_difference": _Equivalent("MeanAbsoluteError", "predictions labels weights"),
    "slim_sigmoid_cross_entropy": _Equivalent(
        "BinaryCrossentropy", "logits multi_class_labels weights", "sigmoid"
    ),
    "slim_softmax_cross_entropy": _Equivalent(
        "CategoricalCrossentropy", "logits onehot_labels weights", "softmax"
    ),
    "slim_sparse_softmax_cross_entropy": _Equivalent(
        "SparseCategoricalCrossentropy", "logits labels weights", "softmax"
    ),
}
_OBSTACLES = "|".join(
    [
        r"tf2_support\.(get_losses|get_total_loss)\b",
        r"Strategy|_distribute",  # replicas look at how the last loss was reduced
        r"\b(?<!np\.)(float16|float64|double|half|bfloat16)\b",  # Keras computes losses in float32
        r"mask_zero|Masking",  # Keras would weigh by the mask
        r"[\"'][\w/]*(_loss|_error|absolute_difference)\w*/value",  # the tensor is looked up by name
        # Keras needs the rank of the labels.
        r"TensorSpec\(None|py_func|numpy_function|from_generator|decode_image|parse_tensor|string_handle",
        r"from_structure|load_saved_model|import_graph",
    ]
)
_MAY_BE_EMPTY = r"boolean_mask|dynamic_partition|\.where\("  # the mean of nothing was 0 in TF1
_LAYERS = re.compile(
    r"keras\.layers\.(Dense|Conv)|tf\.(linalg\.)?matmul$|tf\.nn\.(conv\w+|bias_add)$|tf2_support\."
    r"(layer|named|fully_connected|FullyConnected|layers_dense|(layers_)?conv\dd\w*|Conv2D\w*|xw_plus_b)$"
)
_ELEMENTWISE = re.compile(r"tf\.(nn\.|math\.)?(add|identity|tanh|sigmoid|softmax|softplus|\w*elu6?|dropout)$")


def use_keras_losses(program: Program) -> None:
    if program.support.isdisjoint(_EQUIVALENTS) or not program.is_whole:
        return
    if program.may_read("losses") or program.says(_OBSTACLES) or _squeezes_blindly(program):
        return
    for name, stock in _EQUIVALENTS.items():
        for module, call in program.calls(name):
            given = arguments(call, [*stock.parameters.split(), "loss_collection"])
            if given and len(call.args) <= len(stock.parameters.split()):
                _replace(program, module, call, stock, given)


def _squeezes_blindly(program: Program) -> bool:
    """With no axis given, the result's rank is unknown if the batch size is."""
    for module, node in program.flows.mentions("squeeze"):
        call = module.parents[node]
        if dotted(module, node) == "tf.squeeze" and argument(call, ("input", "axis"), "axis") is None:
            return True
    return False


def _replace(
    program: Program, module: Module, call: ast.Call, stock: _Equivalent, given: dict[str, ast.expr]
) -> None:
    labels = next((given.pop(key) for key in list(given) if key.endswith("labels")), None)
    predictions = given.pop("logits", None) or given.pop("predictions", None)
    is_unweighted = is_literal(given.pop("weights", ast.Constant(1)), 1)
    is_uncollected = is_literal(given.pop("loss_collection", ast.Constant(None)), None, "losses")
    if not (labels and predictions and is_unweighted and is_uncollected):
        return
    if not all(kinds.is_number(program, module, setting) for setting in given.values()):
        return
    if stock.activation and not program.says(r"float32|[\"']f(loat)?[\"']"):
        return  # NumPy's default may have made the model float64, which TF1's cross-entropies kept
    if stock.activation != "softmax" and program.says(_MAY_BE_EMPTY):
        return
    sources = program.sources(module, labels)
    if any(isinstance(source.node, ast.List | ast.Tuple | ast.ListComp | ast.Constant) for source in sources):
        return  # Keras takes a list for several outputs
    if not _is_output_of_layer(program, Source(module, predictions), stock.activation):
        return
    stops_gradient = stock.name == "CategoricalCrossentropy" and not _is_data(program, Source(module, labels))
    spelled = functools.partial(_spelled, stock, given, labels, predictions, stops_gradient)
    program.editors[module].rewrites[call] = spelled


def _is_output_of_layer(program: Program, predictions: Source, activation: str) -> bool:
    """If so, it has an axis to average over. Keras would undo the loss's own activation, applied twice."""
    if activation and _may_end_a_layer(program, activation):
        return False

    def holds(source: Source, ask: kinds.Ask) -> bool:
        node = source.node
        if isinstance(node, ast.BinOp):
            return isinstance(node.op, ast.MatMult) or ask(source.at(node.left)) or ask(source.at(node.right))
        if not isinstance(node, ast.Call) or (activation and last_name(node.func) == activation):
            return False
        if _ELEMENTWISE.match(source.callee):
            return bool(node.args) and ask(source.at(node.args[0]))
        if source.callee == "tf.reshape":
            return len(node.args) == 2 and isinstance(node.args[1], ast.List) and bool(node.args[1].elts)
        return bool(_LAYERS.match(source.callee)) or program.flows.every(source.at(node.func), _makes_layer)

    return program.flows.every(predictions, holds)


def _may_end_a_layer(program: Program, activation: str) -> bool:
    """Whether the function is passed on: by name, as it is, or inside another."""
    for module, node in program.flows.mentions(activation):
        if isinstance(node, ast.alias):
            return True
        if isinstance(node, ast.Attribute) and is_library(dotted(module, node)):
            scope = scopes_around(module, node)[0]
            is_called = getattr(module.parents[node], "func", None) is node
            is_step = bool(decorators(module, scope)) or getattr(scope, "name", "") == "call"
            is_in_sight = scope is module.tree or is_step or program.flows.calls_of(module, scope) is not None
            if not (is_called and is_in_sight):
                return True
    return program.says(rf"activation\w*\s*[=(]\s*[\"']{activation}|Dense\(.*[\"']{activation}")


def _makes_layer(source: Source, ask: kinds.Ask) -> bool:
    return bool(_LAYERS.match(source.callee))


def _is_data(program: Program, labels: Source) -> bool:
    """Whether no gradient could pass through it to a variable."""

    def holds(source: Source, ask: kinds.Ask) -> bool:
        node = source.node
        if isinstance(node, ast.Subscript):
            return ask(source.at(node.value))
        if isinstance(node, ast.Call):
            is_fixed = last_name(node.func) in ("get_next", "one_hot", "one_hot_encoding", "stop_gradient")
            return is_fixed or source.callee.startswith("np.") or last_name(node.func) == "astype"
        return isinstance(node, ast.arg)

    return program.flows.every(labels, holds)


def _spelled(
    stock: _Equivalent,
    settings: dict[str, ast.expr],
    labels: ast.expr,
    predictions: ast.expr,
    stops_gradient: bool,
    render: Renderer,
) -> str:
    options = ["from_logits=True"] * bool(stock.activation)
    options += [f"{key}={render(expr)}" for key, expr in settings.items()]
    targets = f"tf.stop_gradient({render(labels)})" if stops_gradient else render(labels)
    return f"keras.losses.{stock.name}({', '.join(options)})({targets}, {render(predictions)})"
