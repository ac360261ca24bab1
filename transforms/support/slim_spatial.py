"""slim's rarer layers for images."""

from __future__ import annotations

import functools
from typing import Any

import keras
import tensorflow as tf

from .arg_scopes import add_arg_scope
from .rnn_loops import _known_size
from .scopes import name_scope, variable_scope
from .slim_layers import _XAVIER, _ZERO_BIASES
from .slim_outputs import collect_named_outputs, last_dimension, two_element_tuple
from .slim_scopes import _keras_data_format, _model_weight, _slim_output


@add_arg_scope
def slim_pool(
    inputs: Any,
    kernel_size: Any,
    pooling_type: str,
    padding: str = "VALID",
    data_format: str | None = None,
    dilation_rate: Any = 1,
    stride: Any = 1,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> tf.Tensor:
    """`tf.nn.pool`, taking one number for all axes."""
    inputs = tf.convert_to_tensor(inputs)
    window, strides, dilations = (
        [size] * (inputs.shape.rank - 2) if isinstance(size, int) else list(size)
        for size in (kernel_size, stride, dilation_rate)
    )
    with name_scope(scope, f"{pooling_type.lower()}_pool") as alias:
        outputs = tf.nn.pool(inputs, window, pooling_type, strides, padding, data_format, dilations)
        return collect_named_outputs(outputs_collections, alias, outputs)


@add_arg_scope
def convolution2d_in_plane(
    inputs: Any,
    kernel_size: Any,
    stride: Any = 1,
    padding: str = "SAME",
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
    """Convolves every channel with one and the same filter. Keras has no such layer."""
    channels = last_dimension(inputs.shape, 4)
    weight = functools.partial(
        _model_weight, variables_collections=variables_collections, dtype=inputs.dtype, trainable=trainable
    )
    with variable_scope(scope, "ConvInPlane", reuse=reuse) as scope:
        shape = [*two_element_tuple(kernel_size), 1, 1]
        kernel = weight("weights", shape, initializer=weights_initializer, regularizer=weights_regularizer)
        strides = [1, *two_element_tuple(stride), 1]
        outputs = tf.nn.depthwise_conv2d(inputs, tf.tile(kernel, [1, 1, channels, 1]), strides, padding)
        if normalizer_fn is not None:
            outputs = normalizer_fn(outputs, **(normalizer_params or {}))
        elif biases_initializer is not None:
            outputs += weight(
                "biases", [channels], initializer=biases_initializer, regularizer=biases_regularizer
            )
        return _slim_output(outputs, activation_fn, outputs_collections, scope)


def _channels_last(images: Any, data_format: str) -> tf.Tensor:
    is_first = _keras_data_format(data_format) == "channels_first"
    return tf.transpose(images, [0, 2, 3, 1]) if is_first else tf.convert_to_tensor(images)


@add_arg_scope
def spatial_softmax(
    features: Any,
    temperature: float | None = None,
    name: Any = None,
    variables_collections: Any = None,
    trainable: bool = True,
    data_format: str = "NHWC",
) -> tf.Tensor:
    """The expected row and column of each channel, from -1 to 1, under a softmax of learned temperature."""
    features = _channels_last(features, data_format)
    height, width, channels = (
        _known_size(features, 1),
        _known_size(features, 2),
        last_dimension(features.shape),
    )
    with variable_scope(name, "spatial_softmax"):
        start = keras.initializers.Constant(1.0 if temperature is None else temperature)
        keys = variables_collections if trainable else None
        learned = _model_weight(
            "temperature", [], keys, dtype=tf.float32, initializer=start, trainable=trainable
        )
    shares = tf.nn.softmax(tf.reshape(features, [-1, height * width, channels]) / learned, 1)
    grid = tf.meshgrid(tf.linspace(-1.0, 1.0, height), tf.linspace(-1.0, 1.0, width), indexing="ij")
    points = tf.einsum("bpc,pa->bca", shares, tf.reshape(tf.stack(grid, -1), [-1, 2]))
    return tf.reshape(points, [-1, 2 * channels])


@add_arg_scope
def images_to_sequence(
    inputs: Any, data_format: str = "NHWC", outputs_collections: Any = None, scope: str | None = None
) -> tf.Tensor:
    """Each row of each image as a sequence: `[width, batch * height, channels]`."""
    with name_scope(scope, "ImagesToSequence") as alias:
        columns = tf.transpose(_channels_last(inputs, data_format), [2, 0, 1, 3])
        outputs = tf.reshape(columns, [columns.shape[0], -1, columns.shape[3]])
        return collect_named_outputs(outputs_collections, alias, outputs)


@add_arg_scope
def sequence_to_images(
    inputs: Any,
    height: int,
    output_data_format: str = "channels_last",
    outputs_collections: Any = None,
    scope: str | None = None,
) -> tf.Tensor:
    """Undoes `images_to_sequence`."""
    with name_scope(scope, "SequenceToImages") as alias:
        columns = tf.reshape(inputs, [inputs.shape[0], -1, height, inputs.shape[2]])
        outputs = tf.transpose(
            columns, [1, 3, 2, 0] if output_data_format == "channels_first" else [1, 2, 0, 3]
        )
        return collect_named_outputs(outputs_collections, alias, outputs)
