"""Plain TensorFlow, for layers without weights whose settings are all in sight."""

from __future__ import annotations

import ast
from collections.abc import Callable

from transforms.analysis.project import Module
from transforms.refine.stock import kinds
from transforms.refine.stock.program import Program, arguments, is_literal
from transforms.rendering import Rewrite, filled

Given = dict[str, ast.expr]
Form = Callable[[Program, Module, Given], Rewrite | None]

# What finds tensors by their names, which have the layer's scope in them.
_FINDS_TENSORS = (
    r"tensor_named|traced_tensor|graph_def|graph_operations|frozen_|freeze_|LoggingTensorHook|watches"
)
_ADDS_UPDATES = r"(?i)batch_?norm|collections|stored|PendingUpdate|add_to_collection|collection_ref"


def _pooling(function: str) -> Form:
    def form(program: Program, module: Module, given: Given) -> Rewrite | None:
        padding = given.get("padding", ast.Constant("VALID"))
        if "kernel_size" not in given or not is_literal(padding, "VALID", "SAME"):
            return None
        assert isinstance(padding, ast.Constant)
        strides = [given["stride"]] if "stride" in given else []
        template = (
            f'tf.nn.{function}({{}}, {{}}, strides={"{}" if strides else 2}, padding="{padding.value!s}")'
        )
        return filled(template, given["inputs"], given["kernel_size"], *strides)

    return form


def _flatten(program: Program, module: Module, given: Given) -> Rewrite:
    return filled("keras.layers.Flatten(autocast=False)({})", given["inputs"])


def _one_hot(program: Program, module: Module, given: Given) -> Rewrite | None:
    return filled("tf.one_hot({}, {})", given["labels"], given["num_classes"]) if len(given) == 2 else None


def _softmax(program: Program, module: Module, given: Given) -> Rewrite:
    return filled("tf.nn.softmax({})", given["logits"])


def _slim_dropout(program: Program, module: Module, given: Given) -> Rewrite | None:
    keep = given.get("keep_prob")
    if (
        not keep
        or "noise_shape" in given
        or not is_literal(given.get("is_training", ast.Constant(True)), True)
    ):
        return None
    inputs, is_atom = given["inputs"], isinstance(keep, ast.Constant)
    return lambda r: f"tf.nn.dropout({r(inputs)}, rate=1 - {r(keep) if is_atom else r.operand(keep)})"


def _embedding_lookup(program: Program, module: Module, given: Given) -> Rewrite | None:
    """They differ only for a table in several shards."""
    is_plain = len(given) == 2 and kinds.is_variable(program, module, given["params"])
    return filled("tf.nn.embedding_lookup({}, {})", given["params"], given["ids"]) if is_plain else None


# By support function: its leading parameters, and its plain form.
_FORMS: dict[str, tuple[str, Form]] = {
    "max_pool2d": ("inputs kernel_size stride padding", _pooling("max_pool2d")),
    "avg_pool2d": ("inputs kernel_size stride padding", _pooling("avg_pool2d")),
    "flatten": ("inputs", _flatten),
    "one_hot_encoding": ("labels num_classes", _one_hot),
    "softmax": ("logits", _softmax),
    "dropout": ("inputs keep_prob noise_shape is_training", _slim_dropout),
    "embedding_lookup": ("params ids", _embedding_lookup),
}


def use_plain_operations(program: Program) -> None:
    if program.support.isdisjoint(_FORMS) or not program.is_whole or program.says(_FINDS_TENSORS):
        return
    for name, (spelled, form) in _FORMS.items():
        parameters = spelled.split()
        for module, call in program.calls(name) if program.is_only_called(name) else ():
            given = arguments(call, [*parameters, "scope"])
            if given and parameters[0] in given and len(call.args) <= len(parameters):
                given.pop("scope", None)
                if rewrite := form(program, module, given):
                    program.editors[module].rewrites[call] = rewrite


def drop_absent_updates(program: Program) -> None:
    """Many programs run UPDATE_OPS out of habit, with no layer that adds to them."""
    if "apply_updates" not in program.support or not program.is_whole or program.says(_ADDS_UPDATES):
        return
    for module, call in program.calls("apply_updates"):
        statement = module.parents[call]
        is_idle = ast.unparse(call) == "tf2_support.apply_updates(tf2_support.get_collection('update_ops'))"
        if is_idle and isinstance(statement, ast.Expr):
            program.editors[module].delete(statement)
