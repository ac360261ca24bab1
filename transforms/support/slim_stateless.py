"""slim's layers that have no weights, and its two ways to chain layers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import keras
import tensorflow as tf

from .arg_scopes import add_arg_scope
from .dropout import layers_dropout
from .scopes import name_scope, variable_scope
from .slim_outputs import collect_named_outputs
from .slim_scopes import _keras_data_format


def _pooling_function(name: str, layer_class: type, default_name: str) -> Callable[..., tf.Tensor]:
    def pooling(
        inputs: Any,
        kernel_size: Any,
        stride: Any = 2,
        padding: str = "VALID",
        data_format: str | None = None,
        outputs_collections: Any = None,
        scope: str | None = None,
    ) -> tf.Tensor:
        """Keras pooling, but the stride defaults to 2 rather than to the size of the window."""
        layout = _keras_data_format(data_format)
        with name_scope(scope, default_name) as alias:
            instance = layer_class(kernel_size, stride, padding.lower(), layout, autocast=False)
            return collect_named_outputs(outputs_collections, alias, instance(tf.convert_to_tensor(inputs)))

    pooling.__name__ = pooling.__qualname__ = name
    return add_arg_scope(pooling)


max_pool2d = _pooling_function("max_pool2d", keras.layers.MaxPooling2D, "MaxPool2D")
max_pool3d = _pooling_function("max_pool3d", keras.layers.MaxPooling3D, "MaxPool3D")
avg_pool2d = _pooling_function("avg_pool2d", keras.layers.AveragePooling2D, "AvgPool2D")
avg_pool3d = _pooling_function("avg_pool3d", keras.layers.AveragePooling3D, "AvgPool3D")


@add_arg_scope
def dropout(
    inputs: Any,
    keep_prob: Any = 0.5,
    noise_shape: Any = None,
    is_training: Any = True,
    outputs_collections: Any = None,
    scope: Any = None,
    seed: int | None = None,
) -> tf.Tensor:
    """Unlike `keras.layers.Dropout`, takes the share to keep, is on by default, and accepts tensors."""
    with variable_scope(scope, "Dropout") as scope:
        outputs = layers_dropout(inputs, 1 - keep_prob, noise_shape, seed, is_training)
        return collect_named_outputs(outputs_collections, scope.name, outputs)


@add_arg_scope
def flatten(inputs: Any, outputs_collections: Any = None, scope: str | None = None) -> tf.Tensor:
    """`keras.layers.Flatten`, keeping the dtype."""
    with name_scope(scope, "Flatten") as alias:
        outputs = keras.layers.Flatten(autocast=False)(tf.convert_to_tensor(inputs))
        return collect_named_outputs(outputs_collections, alias, outputs)


@add_arg_scope
def one_hot_encoding(
    labels: Any,
    num_classes: Any,
    on_value: Any = 1.0,
    off_value: Any = 0.0,
    outputs_collections: Any = None,
    scope: str | None = None,
) -> tf.Tensor:
    """`tf.one_hot`, with defaults from `arg_scope`."""
    with name_scope(scope, "OneHotEncoding") as alias:
        outputs = tf.one_hot(labels, num_classes, on_value, off_value)
        return collect_named_outputs(outputs_collections, alias, outputs)


@add_arg_scope
def softmax(logits: Any, scope: Any = None) -> tf.Tensor:
    """`tf.nn.softmax`, taking a scope."""
    with variable_scope(scope, "softmax"):
        return tf.nn.softmax(logits)


@add_arg_scope
def unit_norm(inputs: Any, dim: int, epsilon: float = 1e-7, scope: Any = None) -> tf.Tensor:
    """Unlike `keras.layers.UnitNormalization`, adds `epsilon` to the squared length."""
    with variable_scope(scope, "UnitNorm"):
        return inputs / tf.sqrt(epsilon + tf.reduce_sum(tf.square(inputs), dim, keepdims=True))


@add_arg_scope
def maxout(inputs: Any, num_units: int, axis: int = -1, scope: Any = None) -> tf.Tensor:
    """The largest of each of `num_units` groups of features. Keras has no such layer."""
    inputs = tf.convert_to_tensor(inputs)
    sizes = [tf.shape(inputs)[i] if size is None else size for i, size in enumerate(inputs.shape)]
    group, left_over = divmod(inputs.shape[axis], num_units)
    if left_over:
        raise ValueError(f"{inputs.shape[axis]} features do not split into {num_units} groups.")
    sizes[axis] = num_units
    with variable_scope(scope, "MaxOut"):
        return tf.reduce_max(tf.reshape(inputs, [*sizes, group]), -1)


def _chain_layers(
    inputs: Any, layer: Any, arguments: Sequence[Sequence[Any]], default_name: str, settings: dict[str, Any]
) -> tf.Tensor:
    scope = settings.pop("scope", None)
    named = layer if hasattr(layer, "__name__") else getattr(layer, "func", None)
    prefix = getattr(named, "__name__", default_name.lower()) if scope is None else scope
    with variable_scope(scope, default_name):
        outputs = tf.convert_to_tensor(inputs)
        for number, args in enumerate(arguments, 1):
            outputs = layer(outputs, *args, **settings, scope=f"{prefix}_{number}")
        return outputs


def repeat(inputs: Any, repetitions: int, layer: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
    """Applies `layer` several times in a row, each time in a scope, and so with weights, of its own."""
    return _chain_layers(inputs, layer, [args] * repetitions, "Repeat", kwargs)


def stack(inputs: Any, layer: Any, stack_args: Sequence[Any], **kwargs: Any) -> tf.Tensor:
    """Applies `layer` once for each item of `stack_args`, which gives its positional arguments."""
    arguments = [args if isinstance(args, (list, tuple)) else [args] for args in stack_args]
    return _chain_layers(inputs, layer, arguments, "Stack", kwargs)
