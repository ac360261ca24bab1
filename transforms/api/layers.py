"""tf.layers: each call becomes the Keras layer of the same name, spelled out where it is called."""

from __future__ import annotations

from collections.abc import Iterator

from transforms.api.builders import literal, require, spell
from transforms.api.rows import Call, Kind, Row, Unsupported

_KERNEL = """activation use_bias kernel_initializer bias_initializer kernel_regularizer bias_regularizer
    activity_regularizer kernel_constraint bias_constraint"""
_WINDOW = "filters kernel_size strides padding data_format"
_CONV = f"{_WINDOW} dilation_rate {_KERNEL}"
_SEPARABLE = f"""{_WINDOW} dilation_rate depth_multiplier activation use_bias depthwise_initializer
    pointwise_initializer bias_initializer depthwise_regularizer pointwise_regularizer bias_regularizer
    activity_regularizer depthwise_constraint pointwise_constraint bias_constraint"""
_NORM = """axis momentum epsilon center scale beta_initializer gamma_initializer moving_mean_initializer
    moving_variance_initializer beta_regularizer gamma_regularizer beta_constraint gamma_constraint"""
_RENORM = "renorm renorm_clipping renorm_momentum fused"
_POOL = "pool_size strides padding data_format name"


def refuse_rare_batch_norm(call: Call) -> None:
    """Refuses the variants of batch normalization that tf2_support does not have."""
    for name in ("renorm", "virtual_batch_size", "adjustment"):
        # A value that is only known at run time is checked then.
        if literal(call.arguments.get(name, "None")) not in (None, False, ...):
            raise Unsupported(
                f"batch normalization with {name} has no exact translation",
                "use keras.layers.BatchNormalization, and compare the training curves",
            )


def _settings(call: Call, leading: tuple[str, ...], skipped: tuple[str, ...]) -> list[str]:
    """The arguments of the Keras class. Those of `leading` stay positional if they were."""
    by_position = list(call.arguments)[: call.positional]
    return [
        text if name in leading and name in by_position else f"{name}={text}"
        for name, text in call.arguments.items()
        if name not in skipped
    ]


def _function(name: str, layer: str, params: str, leading: int, adds_to: tuple[str, ...] = ()) -> Row:
    names, target = ("inputs", *params.split()), f"tf2_support.layers_{name}"

    def rewrite(call: Call) -> str:
        refuse_rare_batch_norm(call)
        if call.extra:
            return spell(target, call)
        require(call, "inputs")
        given = call.arguments
        settings = _settings(call, names[1 : 1 + leading], ("inputs", "name", "training"))
        mode = f", training={given['training']}" if "training" in given else ""
        made = ", ".join([given.get("name", "None"), layer, *settings])
        return f"tf2_support.layer({made})({given['inputs']}{mode})"

    return Row(f"tf.layers.{name}", Kind.LAYER, target, names, rewrite=rewrite, adds_to=adds_to)


def _class(name: str, layer: str, params: str, leading: int, adds_to: tuple[str, ...] = ()) -> Row:
    names = tuple(params.split())

    def rewrite(call: Call) -> str:
        refuse_rare_batch_norm(call)
        if not all(text.startswith("**") for text in call.extra):
            require(call)
        return (
            f"tf2_support.KeptLayer({', '.join([layer, *_settings(call, names[:leading], ()), *call.extra])})"
        )

    advice = "call the class directly, or subclass tf2_support.ScopedLayer"
    row = Row(f"tf.layers.{name}", Kind.CELL, None, names, rewrite=rewrite, adds_to=adds_to, advice=advice)
    made = f"functools.partial(tf2_support.KeptLayer, {layer})"
    return row._replace(stand_in=f'tf2_support.with_parameters({made}, "{" ".join(names)}")')


def _weighted(function: str, class_name: str, params: str, leading: int) -> Iterator[Row]:
    layer = f"keras.layers.{class_name}"
    yield _function(function, layer, f"{params} trainable name reuse", leading)
    yield _class(class_name, layer, f"{params} trainable name", leading)


def _stateless(function: str, class_name: str, params: str, class_params: str) -> Iterator[Row]:
    target, layer = f"tf2_support.layers_{function}", f"keras.layers.{class_name}"

    def rewrite(call: Call) -> str:
        if call.extra:
            return spell(target, call)
        require(call, "inputs")
        settings = _settings(call, ("pool_size", "strides"), ("inputs", "name"))
        # Keras would cast float64 inputs down to float32.
        return f"{layer}({', '.join([*settings, 'autocast=False'])})({call.arguments['inputs']})"

    yield Row(f"tf.layers.{function}", Kind.OP, target, ("inputs", *params.split()), rewrite=rewrite)
    yield _class(class_name, layer, class_params, 2)


def _rows() -> Iterator[Row]:
    yield from _weighted("dense", "Dense", f"units {_KERNEL}", 1)
    for rank in (1, 2, 3):
        yield from _weighted(f"conv{rank}d", f"Conv{rank}D", _CONV, 2)
        for kind in ("max", "average"):
            yield from _stateless(f"{kind}_pooling{rank}d", f"{kind.title()}Pooling{rank}D", _POOL, _POOL)
    for rank in (2, 3):
        yield from _weighted(f"conv{rank}d_transpose", f"Conv{rank}DTranspose", f"{_WINDOW} {_KERNEL}", 2)
    for rank in (1, 2):
        yield from _weighted(f"separable_conv{rank}d", f"SeparableConv{rank}D", _SEPARABLE, 2)
    yield from _stateless("flatten", "Flatten", "name data_format", "data_format")

    norm, rare, updates = "tf2_support.BatchNormalization", "virtual_batch_size adjustment", ("update_ops",)
    yield _function(
        "batch_normalization", norm, f"{_NORM} training trainable name reuse {_RENORM} {rare}", 0, updates
    )
    yield _class("BatchNormalization", norm, f"{_NORM} {_RENORM} trainable {rare} name", 0, updates)

    dropout = ("rate", "noise_shape", "seed")
    yield Row(
        "tf.layers.dropout",
        Kind.RANDOM,
        "tf2_support.layers_dropout",
        ("inputs", *dropout, "training", "name"),
    )
    yield Row("tf.layers.Dropout", Kind.CELL, "tf2_support.DropoutLayer", (*dropout, "name"))
    yield Row("tf.layers.Layer", Kind.CELL, "tf2_support.ScopedLayer", ("trainable", "name", "dtype"))


ROWS: list[Row] = list(_rows())

_MODULES = ("base", "convolutional", "core", "layers", "normalization", "pooling")
_CONVOLUTIONS = ("1D", "2D", "3D", "2DTranspose", "3DTranspose")

ALIASES = {
    **{f"tf.python.layers.{module}": "tf.layers" for module in _MODULES},
    **{f"tf.python.layers.convolutional.Convolution{end}": f"tf.layers.Conv{end}" for end in _CONVOLUTIONS},
    "tf.python.layers.convolutional.SeparableConvolution2D": "tf.layers.SeparableConv2D",
    "tf.layers.InputSpec": "tf.keras.layers.InputSpec",
}
