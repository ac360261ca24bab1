"""Optimizers, learning rate schedules and slim's gradient helpers."""

from __future__ import annotations

import ast
from collections.abc import Callable

from transforms.api.rows import Call, Kind, Row, Unsupported

_ADAM = "learning_rate beta1 beta2 epsilon use_locking name"
_MOMENTUM = "learning_rate momentum use_locking name use_nesterov"
_STRENGTHS = "l1_regularization_strength l2_regularization_strength use_locking name"
_OPTIMIZERS = {
    "tf.train": {
        "GradientDescent": "learning_rate use_locking name",
        "Momentum": _MOMENTUM,
        "Adam": _ADAM,
        "RMSProp": "learning_rate decay momentum epsilon use_locking centered name",
        "Adagrad": "learning_rate initial_accumulator_value use_locking name",
        "AdagradDA": f"learning_rate global_step initial_gradient_squared_accumulator_value {_STRENGTHS}",
        "Adadelta": "learning_rate rho epsilon use_locking name",
        "Ftrl": (
            f"learning_rate learning_rate_power initial_accumulator_value {_STRENGTHS} "
            "accum_name linear_name l2_shrinkage_regularization_strength"
        ),
        "ProximalGradientDescent": f"learning_rate {_STRENGTHS}",
        "ProximalAdagrad": f"learning_rate initial_accumulator_value {_STRENGTHS}",
    },
    "tf.contrib.opt": {
        "AdamW": f"weight_decay {_ADAM}",
        "MomentumW": f"weight_decay {_MOMENTUM}",
        "LazyAdam": _ADAM,
        "Nadam": _ADAM,
        "AdaMax": _ADAM,
        "LARS": "learning_rate momentum weight_decay eeta epsilon name skip_list use_nesterov",
    },
}


def _schedule(
    name: str,
    constructor: str,
    required: str,
    optional: str = "",
    adjust: Callable[[dict[str, str]], dict[str, str]] = dict,
) -> Row:
    """Optional parameters have the same names and defaults in the constructor."""
    needed = required.split()
    step = "global_step" if "global_step" in needed else "x"

    def rewrite(call: Call) -> str:
        if call.extra or not call.arguments.keys() >= set(needed):
            raise Unsupported(f"the arguments of {name} are not all in view", "pass each one by name")
        given = adjust(call.arguments)
        arguments = [given[parameter] for parameter in needed if parameter != step]
        arguments += [
            f"{parameter}={given[parameter]}" for parameter in optional.split() if parameter in given
        ]
        return f"{constructor}({', '.join(arguments)})({given[step]})"

    return Row(
        f"tf.train.{name}",
        Kind.SCHEDULE,
        params=(*needed, *optional.split(), "name"),
        rewrite=rewrite,
        advice="call it directly, inside a lambda if need be",
    )


def _natural_rate(arguments: dict[str, str]) -> dict[str, str]:
    rate = arguments["decay_rate"]
    is_simple = isinstance(ast.parse(f"({rate})", mode="eval").body, ast.Constant | ast.Name | ast.Attribute)
    return arguments | {"decay_rate": f"tf.exp(-{rate})" if is_simple else f"tf.exp(-({rate}))"}


_KERAS = "keras.optimizers.schedules."
_DECAY = "learning_rate global_step decay_steps"
_SCHEDULES = [
    _schedule("exponential_decay", f"{_KERAS}ExponentialDecay", f"{_DECAY} decay_rate", "staircase"),
    _schedule(
        "natural_exp_decay", f"{_KERAS}ExponentialDecay", f"{_DECAY} decay_rate", "staircase", _natural_rate
    ),
    _schedule("inverse_time_decay", f"{_KERAS}InverseTimeDecay", f"{_DECAY} decay_rate", "staircase"),
    _schedule("polynomial_decay", f"{_KERAS}PolynomialDecay", _DECAY, "end_learning_rate power cycle"),
    _schedule("piecewise_constant", f"{_KERAS}PiecewiseConstantDecay", "x boundaries values"),
    _schedule("piecewise_constant_decay", f"{_KERAS}PiecewiseConstantDecay", "x boundaries values"),
    _schedule("cosine_decay", f"{_KERAS}CosineDecay", _DECAY, "alpha"),
    _schedule(
        "cosine_decay_restarts",
        f"{_KERAS}CosineDecayRestarts",
        "learning_rate global_step first_decay_steps",
        "t_mul m_mul alpha",
    ),
    _schedule("linear_cosine_decay", "tf2_support.LinearCosineDecay", _DECAY, "num_periods alpha beta"),
    _schedule(
        "noisy_linear_cosine_decay",
        "tf2_support.NoisyLinearCosineDecay",
        _DECAY,
        "initial_variance variance_decay num_periods alpha beta",
    ),
]

_GRADIENT_HELPERS = [
    Row(f"{module}.{name}", Kind.OP, f"tf2_support.{name}", params)
    for module in ("tf.contrib.slim.learning", "tf.contrib.training")
    for name, params in {
        "clip_gradient_norms": ("gradients_to_variables", "max_norm"),
        "multiply_gradients": ("grads_and_vars", "gradient_multipliers"),
    }.items()
]

_WRAPPERS = [
    Row(name, Kind.OPTIMIZER, f"tf2_support.{target}", tuple(params.split()))
    for name, target, params in (
        ("tf.tpu.CrossShardOptimizer", "CrossShard", "opt reduction name group_assignment"),
        ("tf.contrib.estimator.clip_gradients_by_norm", "ClipByNorm", "optimizer clip_norm"),
        (
            "tf.contrib.opt.MovingAverageOptimizer",
            "MovingAverage",
            "opt average_decay num_updates sequential_update",
        ),
    )
]

ROWS: list[Row] = [
    *(
        Row(f"{module}.{name}Optimizer", Kind.OPTIMIZER, f"tf2_support.{name}", tuple(params.split()))
        for module, optimizers in _OPTIMIZERS.items()
        for name, params in optimizers.items()
    ),
    *(
        Row(f"tf.train.Optimizer.{gate}", Kind.PYTHON, f"tf2_support.Optimizer.{gate}")
        for gate in ("GATE_NONE", "GATE_OP", "GATE_GRAPH")
    ),
    Row("tf.train.Optimizer", Kind.OPTIMIZER, "tf2_support.Optimizer", ("use_locking", "name")),
    *_WRAPPERS,
    Row("tf.train.SyncReplicasOptimizer", Kind.OPTIMIZER, advice="train under a tf.distribute strategy"),
    *_SCHEDULES,
    *_GRADIENT_HELPERS,
    Row(
        "tf.contrib.opt.clip_gradients_by_global_norm",
        Kind.OP,
        "tf2_support.clip_gradients_by_global_norm",
        ("gradients_variables", "clip_norm"),
    ),
    Row("tf.contrib.training.clip_gradient_norms_fn", Kind.PYTHON, "tf2_support.clip_gradient_norms_fn"),
    Row(
        "tf.contrib.slim.learning.add_gradients_summaries",
        Kind.LAYER,
        "tf2_support.add_gradients_summaries",
        ("grads_and_vars",),
        adds_to=("summaries",),
    ),
    Row("tf.contrib.layers.OPTIMIZER_CLS_NAMES", Kind.PYTHON, "tf2_support.OPTIMIZER_CLS_NAMES"),
    Row("tf.contrib.layers.OPTIMIZER_SUMMARIES", Kind.PYTHON, "tf2_support.OPTIMIZER_SUMMARIES"),
]

_TRAINING_MODULES = (
    "adadelta adagrad adagrad_da adam ftrl gradient_descent learning_rate_decay momentum optimizer "
    "proximal_adagrad proximal_gradient_descent rmsprop training"
)
ALIASES: dict[str, str] = {
    **{f"tf.python.training.{module}": "tf.train" for module in _TRAINING_MODULES.split()},
    **{
        f"tf.contrib.opt.python.training.{module}": "tf.contrib.opt"
        for module in (
            "adamax",
            "external_optimizer",
            "lars_optimizer",
            "lazy_adam_optimizer",
            "moving_average_optimizer",
            "nadam_optimizer",
            "weight_decay_optimizers",
        )
    },
    **{
        f"tf.{module}.CrossShardOptimizer": "tf.tpu.CrossShardOptimizer"
        for module in ("contrib.tpu", "contrib.tpu.python.tpu.tpu_optimizer", "python.tpu.tpu_optimizer")
    },
    "tf.contrib.training.add_gradients_summaries": "tf.contrib.slim.learning.add_gradients_summaries",
    "tf.contrib.slim.python.slim.learning": "tf.contrib.slim.learning",
    "tf.contrib.training.python.training.training": "tf.contrib.training",
}
