"""Keras's regularizers and initializers."""

from __future__ import annotations

import ast
import functools
import re

from transforms.analysis.project import Module
from transforms.refine.draft import dotted
from transforms.refine.stock import kinds
from transforms.refine.stock.mentions import last_name
from transforms.refine.stock.program import Program, arguments, is_literal
from transforms.refine.stock.sizes import can_afford_unfused
from transforms.rendering import Renderer
from transforms.syntax import callee_of

_HALVED = "Halved, because TF1's L2 penalty was scale * sum(w ** 2) / 2."
# By support function: the Keras class, and for each of TF1's parameters Keras's name.
_REGULARIZERS = {
    "l1_regularizer": ("L1", {"scale": "l1"}),
    "l2_regularizer": ("L2", {"scale": "l2"}),
    "l1_l2_regularizer": ("L1L2", {"scale_l1": "l1", "scale_l2": "l2"}),
}
# By support function: the Keras class, TF1's parameters, and those of TF1's defaults that Keras lacks.
_INITIALIZERS = {
    "truncated_normal_initializer": ("TruncatedNormal", "mean stddev", {"stddev": "1.0"}),
    "random_normal_initializer": ("RandomNormal", "mean stddev", {"stddev": "1.0"}),
    "random_uniform_initializer": ("RandomUniform", "minval maxval", {"minval": "0.0", "maxval": "1.0"}),
    "variance_scaling_initializer": ("VarianceScaling", "scale", {}),
    "xavier_initializer": ("GlorotUniform", "", {}),
    "glorot_uniform_initializer": ("GlorotUniform", "", {}),
    "glorot_normal_initializer": ("GlorotNormal", "", {}),
    "he_uniform_initializer": ("HeUniform", "", {}),
    "he_normal_initializer": ("HeNormal", "", {}),
    "lecun_uniform_initializer": ("LecunUniform", "", {}),
    "lecun_normal_initializer": ("LecunNormal", "", {}),
}
_USES_EACH_ONCE = re.compile(
    r"(tf2_support\.(get_variable|fully_connected|FullyConnected|conv2d(_transpose)?|Conv2D(Transpose)?)"
    r"|keras\.layers\.(Dense|Conv\dD(Transpose)?|Embedding))$"
)
# Keras initializers ignore TensorFlow's seed, draw their own from Python's, and repeat their one draw.
_NEEDS_FRESH_DRAWS = (
    r"random_seed|set_seed|(?<![\w.])random\.seed|from random import"
    r"|tf2_support\.(initialize|Monitor|Supervision|TrainingLoop|CheckpointEvaluation)\b|\.initial_value"
)


def use_keras_regularizers(program: Program) -> None:
    """With a scale of 0, TF1's gave None where Keras's give 0. That shows only to who lists the penalties."""
    if program.support.isdisjoint(_REGULARIZERS):
        return
    is_affordable = functools.cache(lambda: can_afford_unfused(program))
    lists_penalties = "get_regularization_losses" in program.support or program.may_read(
        "regularization_losses"
    )
    for name, (stock, parameters) in _REGULARIZERS.items():
        for module, call in program.calls(name):
            given = arguments(call, list(parameters))
            if not given or len(given) < len(parameters):
                continue
            if not all(kinds.is_number(program, module, scale) for scale in given.values()):
                continue
            sources = [source.node for scale in given.values() for source in program.sources(module, scale)]
            may_be_zero = not all(isinstance(node, ast.Constant) and node.value for node in sources)
            is_argument = isinstance(module.parents[call], ast.keyword)
            if may_be_zero and (lists_penalties or not is_argument or not program.is_whole):
                continue
            if stock == "L1" or is_affordable():
                scales = {parameters[key]: scale for key, scale in given.items()}
                program.editors[module].rewrites[call] = functools.partial(_regularizer, stock, scales)
                if "l2" in scales:
                    program.explain(module, call, _HALVED)


def _regularizer(stock: str, scales: dict[str, ast.expr], render: Renderer) -> str:
    def spelled(key: str, scale: ast.expr) -> str:
        if key == "l1":
            return render(scale)
        return f"{render(scale) if isinstance(scale, ast.Constant) else render.operand(scale)} / 2"

    parts = (f"{key}=" * (len(scales) > 1) + spelled(key, scale) for key, scale in scales.items())
    return f"keras.regularizers.{stock}({', '.join(parts)})"


def use_keras_initializers(program: Program) -> None:
    if program.support.isdisjoint(_INITIALIZERS) or not program.is_whole or program.says(_NEEDS_FRESH_DRAWS):
        return
    for name, (stock, parameters, defaults) in _INITIALIZERS.items():
        for module, call in program.calls(name):
            given = arguments(call, parameters)
            if given is None or not _serves_one_weight(module, call):
                continue
            if stock == "GlorotUniform" and _has_scope_initializer(program):
                continue  # a NamedModel takes Keras's default for no choice at all
            if all(kinds.is_number(program, module, setting) for setting in given.values()):
                missing = {key: value for key, value in defaults.items() if key not in given}
                program.editors[module].rewrites[call] = functools.partial(
                    _initializer, stock, given, missing
                )
                if missing:
                    program.explain(module, call, "TF1's default, which is wider than Keras's.")


def _has_scope_initializer(program: Program) -> bool:
    keywords = (pair for pair in program.flows.mentions("initializer") if isinstance(pair[1], ast.keyword))
    users = {last_name(callee_of(module.parents[keyword])) for module, keyword in keywords}
    return program.says("set_initializer") or not users <= {"get_variable", "add_weight"}


def _serves_one_weight(module: Module, initializer: ast.Call) -> bool:
    """A Keras initializer gives all weights of one shape the same values."""
    parent = module.parents[initializer]
    user = module.parents[parent] if isinstance(parent, ast.keyword) else parent
    if not isinstance(user, ast.Call) or user.func is initializer:
        return False
    name = dotted(module, user.func)
    if name == "tf2_support.layer" and len(user.args) > 1:
        name = dotted(module, user.args[1])
    types = [keyword.value for keyword in user.keywords if keyword.arg == "dtype"] + user.args[2:3] * (
        name == "tf2_support.get_variable"
    )
    is_float = all(dotted(module, dtype) == "tf.float32" or is_literal(dtype, None) for dtype in types)
    return is_float and bool(_USES_EACH_ONCE.match(name))


def _initializer(stock: str, given: dict[str, ast.expr], missing: dict[str, str], render: Renderer) -> str:
    settings = {key: render(expr) for key, expr in given.items()} | missing
    return f"keras.initializers.{stock}({', '.join(f'{key}={text}' for key, text in settings.items())})"
