"""Initializers and regularizers. Stock Keras serves only where it is exact however the object is shared."""

from __future__ import annotations

from transforms.api.builders import literal, spell
from transforms.api.rows import Call, Kind, Row


def _row(name: str, params: str, target: str = "") -> Row:
    target = target or name.rpartition(".")[2]
    return Row(f"tf.{name}", Kind.PYTHON, f"tf2_support.{target}", tuple(params.split()))


def _filled(name: str, params: str, keras_class: str) -> Row:
    """An initializer that is the Keras one if it is given nothing, or nothing but a number."""

    def rewrite(call: Call) -> str:
        numbers = all(
            key == "value" and isinstance(literal(text), int | float) for key, text in call.arguments.items()
        )
        stock = numbers and not call.extra
        return spell(f"keras.initializers.{keras_class}" if stock else f"tf2_support.{name}", call)

    return Row(f"tf.{name}", Kind.PYTHON, f"tf2_support.{name}", tuple(params.split()), rewrite=rewrite)


_CORE = [
    _filled("zeros_initializer", "dtype", "Zeros"),
    _filled("ones_initializer", "dtype", "Ones"),
    _filled("constant_initializer", "value dtype verify_shape", "Constant"),
    _row("random_uniform_initializer", "minval maxval seed dtype"),
    _row("random_normal_initializer", "mean stddev seed dtype"),
    _row("truncated_normal_initializer", "mean stddev seed dtype"),
    _row("variance_scaling_initializer", "scale mode distribution seed dtype"),
    _row("uniform_unit_scaling_initializer", "factor seed dtype"),
    _row("glorot_uniform_initializer", "seed dtype"),
    _row("glorot_normal_initializer", "seed dtype"),
    _row("orthogonal_initializer", "gain seed dtype"),
]
_BY_AUTHOR = ("he_normal", "he_uniform", "lecun_normal", "lecun_uniform")
_CONTRIB = [
    _row("contrib.layers.xavier_initializer", "uniform seed dtype"),
    _row("contrib.layers.xavier_initializer_conv2d", "uniform seed dtype", "xavier_initializer"),
    _row(
        "contrib.layers.variance_scaling_initializer",
        "factor mode uniform seed dtype",
        "slim_variance_scaling_initializer",
    ),
    _row("contrib.layers.l1_regularizer", "scale scope"),
    _row("contrib.layers.l2_regularizer", "scale scope"),
    _row("contrib.layers.l1_l2_regularizer", "scale_l1 scale_l2 scope"),
    _row("contrib.layers.sum_regularizer", "regularizer_list scope"),
    Row(
        "tf.contrib.layers.apply_regularization",
        Kind.OP,
        "tf2_support.apply_regularization",
        ("regularizer", "weights_list"),
        adds_to=("regularization_losses",),
        reads=("weights",),
    ),
]

ROWS: list[Row] = [
    *_CORE,
    *_CONTRIB,
    *(_row(f"initializers.{name}", "seed", f"{name}_initializer") for name in _BY_AUTHOR),
    _row("initializers.identity", "gain dtype", "identity_initializer"),
]

_PRIVATE = "tf.python.ops.init_ops"
_SHORT_NAMES = {row.name.removeprefix("tf.").removesuffix("_initializer"): row.name for row in _CORE}

ALIASES = {
    **{f"tf.contrib.slim.{row.name.rpartition('.')[2]}": row.name for row in _CONTRIB},
    **{f"tf.initializers.{short}": name for short, name in _SHORT_NAMES.items()},
    **{f"{_PRIVATE}.{short.title().replace('_', '')}": name for short, name in _SHORT_NAMES.items()},
    **{f"{_PRIVATE}.{name}": f"tf.initializers.{name}" for name in _BY_AUTHOR},
    f"{_PRIVATE}.identity_initializer": "tf.initializers.identity",
    _PRIVATE: "tf",
}
