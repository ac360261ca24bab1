"""slim's normalization layers."""

from __future__ import annotations

from typing import Any

import keras
import tensorflow as tf

from .arg_scopes import add_arg_scope
from .layers import _build_keras_layer
from .normalization import BatchNormalization, _fused_normalize, _offer_statistics, _plain_normalize
from .scopes import variable_scope
from .slim_scopes import _collect_weight, _keras_data_format, _model_getter, _model_weight, _slim_output


def _norm_weights(
    shape: Any, dtype: tf.DType, given: dict[str, Any], regularizers: Any = None, moving: bool = False
) -> dict[str, Any]:
    """beta and gamma, None if not wanted, and the moving averages. `given` holds the layer's arguments."""
    wanted = {
        "beta": given["center"],
        "gamma": given["scale"],
        "moving_mean": moving,
        "moving_variance": moving,
    }
    weights = dict.fromkeys(wanted)
    for name in filter(wanted.get, wanted):
        default = keras.initializers.Zeros() if name in ("beta", "moving_mean") else keras.initializers.Ones()
        learned = name in ("beta", "gamma")
        weights[name] = _model_weight(
            name,
            shape,
            given["variables_collections"],
            dtype=dtype,
            initializer=(given.get("param_initializers") or {}).get(name, default),
            regularizer=(regularizers or {}).get(name) if learned else None,
            trainable=learned and given["trainable"],
        )
    return weights


@add_arg_scope
def batch_norm(
    inputs: Any,
    decay: Any = 0.999,
    center: bool = True,
    scale: bool = False,
    epsilon: float = 0.001,
    activation_fn: Any = None,
    param_initializers: dict[str, Any] | None = None,
    param_regularizers: dict[str, Any] | None = None,
    updates_collections: Any = "update_ops",
    is_training: Any = True,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    batch_weights: Any = None,
    fused: bool | None = None,
    data_format: str = "NHWC",
    zero_debias_moving_mean: bool = False,
    scope: Any = None,
    renorm: bool = False,
    renorm_clipping: Any = None,
    renorm_decay: float = 0.99,
    adjustment: Any = None,
) -> tf.Tensor:
    """`BatchNormalization` with no gamma, a slower average and training mode by default.

    Unlike in Keras, the averages only move by themselves if `updates_collections` is None. The moving
    variance of vectors, too, is corrected by n / (n - 1), unless `fused` is False.
    """
    given = dict(locals())
    if renorm or adjustment is not None:
        raise NotImplementedError("Batch normalization has no renorm or adjustment.")
    inputs = tf.convert_to_tensor(inputs)
    rank = len(inputs.shape)
    axis = 1 if _keras_data_format(data_format) == "channels_first" else rank - 1
    fused = fused in (None, True) and rank in (2, 4) and batch_weights is None
    ordinary = updates_collections == "update_ops" and not zero_debias_moving_mean and batch_weights is None

    # slim had two implementations. They order their variables differently, and only the first stops its
    # averages when it is not trainable.
    if ordinary and not (fused and rank == 2):
        names = ("moving_mean", "moving_variance", "beta", "gamma")
        settings = {
            f"{name}_initializer": value
            for name, value in (param_initializers or {}).items()
            if name in names
        }
        settings |= {
            f"{name}_regularizer": (param_regularizers or {}).get(name) for name in ("beta", "gamma")
        }
        with variable_scope(scope, "BatchNorm", reuse=reuse, custom_getter=_model_getter()) as scope:
            instance = _build_keras_layer(
                BatchNormalization,
                inputs,
                axis,
                decay,
                epsilon,
                center,
                scale,
                fused=fused,
                trainable=trainable,
                **settings,
            )
            for name in names:
                _collect_weight(getattr(instance, name), variables_collections, name)
            return _slim_output(
                instance(inputs, training=is_training), activation_fn, outputs_collections, scope
            )

    with variable_scope(
        scope, "BatchNorm", reuse=reuse, custom_getter=None if fused else _model_getter()
    ) as scope:
        shape = [inputs.shape[axis]]
        if fused:
            weights = _norm_weights(shape, tf.float32, given, param_regularizers, moving=True)
            outputs, *statistics = _fused_normalize(inputs, weights, axis, epsilon, is_training)
        else:  # ignores param_regularizers, as slim did
            weights = _norm_weights(shape, inputs.dtype, given, moving=True)
            outputs, *statistics = _plain_normalize(
                inputs, weights, [axis], epsilon, is_training, batch_weights
            )
        _offer_statistics(
            weights, statistics, decay, is_training, updates_collections, zero_debias_moving_mean
        )
        return _slim_output(outputs, activation_fn, outputs_collections, scope)


@add_arg_scope
def layer_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    activation_fn: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    begin_norm_axis: int = 1,
    begin_params_axis: int = -1,
    scope: Any = None,
) -> tf.Tensor:
    """Unlike `keras.layers.LayerNormalization`, reduces all axes but the first, with epsilon 1e-12."""
    given = dict(locals())
    inputs = tf.convert_to_tensor(inputs)
    with variable_scope(scope, "LayerNorm", reuse=reuse) as scope:
        weights = _norm_weights(inputs.shape[begin_params_axis:], inputs.dtype, given)
        moments = tf.nn.moments(inputs, list(range(len(inputs.shape)))[begin_norm_axis:], keepdims=True)
        epsilon = 1e-3 if inputs.dtype == tf.float16 else 1e-12
        outputs = tf.nn.batch_normalization(inputs, *moments, weights["beta"], weights["gamma"], epsilon)
        return _slim_output(outputs, activation_fn, outputs_collections, scope)


def _normalize_groups(
    inputs: tf.Tensor, groups: int, axis: int, reduction_axes: Any, default_name: str, given: dict[str, Any]
) -> tf.Tensor:
    rank, channels = len(inputs.shape), inputs.shape[axis]
    axis %= rank
    if channels % groups:
        raise ValueError(f"{channels} channels do not split into {groups} groups.")
    sizes = [tf.shape(inputs)[i] if size is None else size for i, size in enumerate(inputs.shape)]
    split = [groups, channels // groups]
    grouped = tf.reshape(inputs, sizes[:axis] + split + sizes[axis + 1 :])
    axes = [axis + 1] + [other % rank + (other % rank > axis) for other in reduction_axes]
    with variable_scope(given["scope"], default_name, reuse=given["reuse"]) as scope:
        weights = _norm_weights([channels], inputs.dtype, given)
        shape = split + [1] * (rank - axis - 1)
        beta, gamma = (
            None if weights[key] is None else tf.reshape(weights[key], shape) for key in ("beta", "gamma")
        )
        moments = tf.nn.moments(grouped, axes, keepdims=True)
        outputs = tf.reshape(
            tf.nn.batch_normalization(grouped, *moments, beta, gamma, given["epsilon"]), sizes
        )
        return _slim_output(outputs, given["activation_fn"], given["outputs_collections"], scope)


@add_arg_scope
def instance_norm(
    inputs: Any,
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: dict[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> tf.Tensor:
    """Like `keras.layers.GroupNormalization(-1, epsilon=1e-6)`, with beta made before gamma."""
    given = dict(locals())
    inputs = tf.convert_to_tensor(inputs)
    axis = 1 if _keras_data_format(data_format) == "channels_first" else len(inputs.shape) - 1
    others = [other for other in range(1, len(inputs.shape)) if other != axis]
    return _normalize_groups(inputs, inputs.shape[axis], axis, others, "InstanceNorm", given)


@add_arg_scope
def group_norm(
    inputs: Any,
    groups: int = 32,
    channels_axis: int = -1,
    reduction_axes: Any = (-3, -2),
    center: bool = True,
    scale: bool = True,
    epsilon: float = 1e-6,
    activation_fn: Any = None,
    param_initializers: dict[str, Any] | None = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
    mean_close_to_zero: bool = False,
) -> tf.Tensor:
    """Unlike `keras.layers.GroupNormalization`, takes the axes to reduce, and has epsilon 1e-6.

    `mean_close_to_zero` chose a faster formula for the same variance, and has no effect.
    """
    given = dict(locals())
    return _normalize_groups(
        tf.convert_to_tensor(inputs), groups, channels_axis, reduction_axes, "GroupNorm", given
    )
