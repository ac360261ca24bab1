"""slim's dense and convolution layers, on top of Keras layers.

Unlike Keras layers they end in ReLU and pad to the same size by default, drop the bias when there is a
normalizer, call their variables weights and biases, and take defaults from `arg_scope`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .arg_scopes import add_arg_scope
from .initializers import xavier_initializer
from .layers import _build_keras_layer
from .scopes import variable_scope
from .slim_outputs import channel_dimension, two_element_tuple
from .slim_scopes import _collect_weight, _keras_data_format, _model_getter, _model_weight, _slim_output

_XAVIER = xavier_initializer()
_ZERO_BIASES = keras.initializers.Zeros()


def _slim_layer(
    layer_class: type,
    default_name: str,
    given: dict[str, Any],
    kernels: dict[str, Any] | None = None,
    **settings: Any,
) -> tf.Tensor:
    """Applies a Keras layer, a normalizer and an activation. `given` holds the arguments of slim's function.

    `kernels` gives the initializer of each kernel by its prefix, for layers that have several.
    """
    normalizer_fn, inputs = given["normalizer_fn"], tf.convert_to_tensor(given["inputs"])
    names = {"bias": "biases"}
    for prefix, initializer in (kernels or {"kernel": given["weights_initializer"]}).items():
        settings[f"{prefix}_initializer"] = initializer
        settings[f"{prefix}_regularizer"] = given["weights_regularizer"]
        names.update({f"{prefix}_kernel": f"{prefix}_weights"} if kernels else {"kernel": "weights"})
    getter = _model_getter(**names)
    with variable_scope(given["scope"], default_name, reuse=given["reuse"], custom_getter=getter) as scope:
        instance = _build_keras_layer(
            layer_class,
            inputs,
            given["num_outputs"],
            use_bias=not normalizer_fn and bool(given["biases_initializer"]),
            bias_initializer=given["biases_initializer"],
            bias_regularizer=given["biases_regularizer"],
            trainable=given["trainable"],
            **settings,
        )
        for name in sorted(names, key=lambda name: name == "bias"):
            role = "biases" if name == "bias" else "weights"
            _collect_weight(getattr(instance, name), given["variables_collections"], role)
        outputs = instance(inputs)
        if normalizer_fn is not None:
            outputs = normalizer_fn(outputs, **(given["normalizer_params"] or {}))
        return _slim_output(outputs, given["activation_fn"], given["outputs_collections"], scope)


def _window_settings(given: dict[str, Any]) -> dict[str, Any]:
    return {
        "kernel_size": given["kernel_size"],
        "strides": given["stride"],
        "padding": given["padding"].lower(),
        "data_format": _keras_data_format(given["data_format"]),
        "dilation_rate": given.get("rate", 1),
    }


@add_arg_scope
def fully_connected(
    inputs: Any,
    num_outputs: int,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: dict[str, Any] | None = None,
    weights_initializer: Any = _XAVIER,
    weights_regularizer: Any = None,
    biases_initializer: Any = _ZERO_BIASES,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    """`keras.layers.Dense`, then the normalizer or a bias, then ReLU by default."""
    return _slim_layer(keras.layers.Dense, "fully_connected", locals())


slim_linear = functools.partial(fully_connected, activation_fn=None)
slim_elu = functools.partial(fully_connected, activation_fn=tf.nn.elu)
slim_relu = functools.partial(fully_connected, activation_fn=tf.nn.relu)
slim_relu6 = functools.partial(fully_connected, activation_fn=tf.nn.relu6)


def _convolution_function(name: str, layer_classes: dict[int, type]) -> Callable[..., tf.Tensor]:
    """Makes one of slim's convolutions, for inputs of the given ranks. `arg_scope` tells them apart."""

    def convolve(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        rate: Any = 1,
        activation_fn: Any = tf.nn.relu,
        normalizer_fn: Any = None,
        normalizer_params: dict[str, Any] | None = None,
        weights_initializer: Any = _XAVIER,
        weights_regularizer: Any = None,
        biases_initializer: Any = _ZERO_BIASES,
        biases_regularizer: Any = None,
        reuse: Any = None,
        variables_collections: Any = None,
        outputs_collections: Any = None,
        trainable: bool = True,
        scope: Any = None,
    ) -> tf.Tensor:
        """A Keras convolution with same padding, then the normalizer or a bias, then ReLU by default."""
        given = dict(locals())
        layer_class = layer_classes.get(tf.convert_to_tensor(inputs).shape.rank)
        if layer_class is None:
            raise ValueError(f"{name} needs inputs of rank {' or '.join(map(str, layer_classes))}.")
        return _slim_layer(layer_class, "Conv", given, **_window_settings(given))

    convolve.__name__ = convolve.__qualname__ = name  # `repeat` and `stack` name their scopes after it
    return add_arg_scope(convolve)


conv1d = _convolution_function("convolution1d", {3: keras.layers.Conv1D})
conv2d = _convolution_function("convolution2d", {4: keras.layers.Conv2D})
conv3d = _convolution_function("convolution3d", {5: keras.layers.Conv3D})
convolution = _convolution_function(
    "convolution", {3: keras.layers.Conv1D, 4: keras.layers.Conv2D, 5: keras.layers.Conv3D}
)


def _transposed_function(name: str, layer_class: type, default_name: str) -> Callable[..., tf.Tensor]:
    def convolve(
        inputs: Any,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        activation_fn: Any = tf.nn.relu,
        normalizer_fn: Any = None,
        normalizer_params: dict[str, Any] | None = None,
        weights_initializer: Any = _XAVIER,
        weights_regularizer: Any = None,
        biases_initializer: Any = _ZERO_BIASES,
        biases_regularizer: Any = None,
        reuse: Any = None,
        variables_collections: Any = None,
        outputs_collections: Any = None,
        trainable: bool = True,
        scope: Any = None,
    ) -> tf.Tensor:
        """A transposed Keras convolution with same padding, a normalizer or bias, and ReLU by default."""
        given = dict(locals())
        return _slim_layer(layer_class, default_name, given, **_window_settings(given))

    convolve.__name__ = convolve.__qualname__ = name
    return add_arg_scope(convolve)


conv2d_transpose = _transposed_function(
    "convolution2d_transpose", keras.layers.Conv2DTranspose, "Conv2d_transpose"
)
conv3d_transpose = _transposed_function(
    "convolution3d_transpose", keras.layers.Conv3DTranspose, "Conv3d_transpose"
)


@add_arg_scope
def separable_convolution2d(
    inputs: Any,
    num_outputs: int | None,
    kernel_size: Any,
    depth_multiplier: int = 1,
    stride: Any = 1,
    padding: str = "SAME",
    data_format: str = "NHWC",
    rate: Any = 1,
    activation_fn: Any = tf.nn.relu,
    normalizer_fn: Any = None,
    normalizer_params: dict[str, Any] | None = None,
    weights_initializer: Any = _XAVIER,
    pointwise_initializer: Any = None,
    weights_regularizer: Any = None,
    biases_initializer: Any = _ZERO_BIASES,
    biases_regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    scope: Any = None,
) -> tf.Tensor:
    """`keras.layers.SeparableConv2D` with slim's defaults; its depthwise half if `num_outputs` is None."""
    given = dict(locals())
    if num_outputs is not None:
        kernels = {
            "depthwise": weights_initializer,
            "pointwise": pointwise_initializer or weights_initializer,
        }
        settings = {**_window_settings(given), "depth_multiplier": int(depth_multiplier)}
        return _slim_layer(keras.layers.SeparableConv2D, "SeparableConv2d", given, kernels, **settings)

    inputs = tf.convert_to_tensor(inputs)
    channels = channel_dimension(inputs.shape, _keras_data_format(data_format), min_rank=4)
    strides = (
        [1, 1, *two_element_tuple(stride)] if data_format == "NCHW" else [1, *two_element_tuple(stride), 1]
    )
    weight = functools.partial(
        _model_weight, variables_collections=variables_collections, dtype=inputs.dtype, trainable=trainable
    )
    with variable_scope(
        scope, "SeparableConv2d", reuse=reuse, custom_getter=_model_getter(bias="biases")
    ) as scope:
        shape = [*two_element_tuple(kernel_size), channels, int(depth_multiplier)]
        kernel = weight(
            "depthwise_weights",
            shape,
            role="weights",
            initializer=weights_initializer,
            regularizer=weights_regularizer,
        )
        outputs = tf.nn.depthwise_conv2d(
            inputs, kernel, strides, padding, data_format, two_element_tuple(rate)
        )
        if normalizer_fn is not None:
            outputs = normalizer_fn(outputs, **(normalizer_params or {}))
        elif biases_initializer is not None:
            biases = weight(
                "biases",
                [channels * shape[-1]],
                initializer=biases_initializer,
                regularizer=biases_regularizer,
            )
            outputs = tf.nn.bias_add(outputs, biases, data_format)
        return _slim_output(outputs, activation_fn, outputs_collections, scope)


separable_conv2d = separable_convolution2d


@add_arg_scope
def bias_add(
    inputs: Any,
    activation_fn: Any = None,
    initializer: Any = _ZERO_BIASES,
    regularizer: Any = None,
    reuse: Any = None,
    variables_collections: Any = None,
    outputs_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
    scope: Any = None,
) -> tf.Tensor:
    """Adds a learned bias to each channel. Keras has no such layer."""
    inputs = tf.convert_to_tensor(inputs)
    channels = channel_dimension(inputs.shape, _keras_data_format(data_format))
    with variable_scope(scope, "BiasAdd", reuse=reuse) as scope:
        biases = _model_weight(
            "biases",
            [channels],
            variables_collections,
            dtype=inputs.dtype,
            initializer=initializer,
            regularizer=regularizer,
            trainable=trainable,
        )
        return _slim_output(
            tf.nn.bias_add(inputs, biases, data_format), activation_fn, outputs_collections, scope
        )
