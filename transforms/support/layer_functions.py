"""The classes and functions of `tf.layers`, for uses that cannot spell out a Keras layer."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .dropout import layers_dropout
from .layer_objects import ScopedLayer
from .layers import _build_keras_layer, _count_unnamed_layer, _default_layer_name, _penalize_activity, layer
from .normalization import BatchNormalization

# The order of positional arguments, which is not quite that of Keras.
_KERNEL_ARGUMENTS = (
    "activation use_bias kernel_initializer bias_initializer kernel_regularizer bias_regularizer "
    "activity_regularizer kernel_constraint bias_constraint trainable name reuse"
)
_WINDOW_ARGUMENTS = "filters kernel_size strides padding data_format"
_DENSE_ARGUMENTS = f"units {_KERNEL_ARGUMENTS}"
_CONV_ARGUMENTS = f"{_WINDOW_ARGUMENTS} dilation_rate {_KERNEL_ARGUMENTS}"
_TRANSPOSED_ARGUMENTS = f"{_WINDOW_ARGUMENTS} {_KERNEL_ARGUMENTS}"
_SEPARABLE_ARGUMENTS = (
    f"{_WINDOW_ARGUMENTS} dilation_rate depth_multiplier activation use_bias depthwise_initializer "
    "pointwise_initializer bias_initializer depthwise_regularizer pointwise_regularizer bias_regularizer "
    "activity_regularizer depthwise_constraint pointwise_constraint bias_constraint trainable name reuse"
)
_NORM_ARGUMENTS = (
    "axis momentum epsilon center scale beta_initializer gamma_initializer moving_mean_initializer "
    "moving_variance_initializer beta_regularizer gamma_regularizer beta_constraint gamma_constraint"
)
_POOL_ARGUMENTS = "pool_size strides padding data_format name"


def _by_keyword(names: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
    if len(args) > len(names.split()):
        raise TypeError(f"Too many positional arguments; expected {names}.")
    return dict(**dict(zip(names.split(), args, strict=False)), **kwargs)


def _layer_function(layer_class: type, names: str) -> Callable[..., tf.Tensor]:
    def apply(inputs: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
        """Applies a `layer` to `inputs`."""
        settings = _by_keyword(names, args, kwargs)
        call_arguments = {"training": settings.pop("training")} if "training" in settings else {}
        return layer(settings.pop("name", None), layer_class, **settings)(inputs, **call_arguments)

    apply.__name__ = _default_layer_name(layer_class)
    return apply


def _stateless_function(layer_class: type, names: str) -> Callable[..., tf.Tensor]:
    def apply(inputs: Any, *args: Any, **kwargs: Any) -> tf.Tensor:
        """Applies a Keras layer that has no weights to `inputs`, in their own dtype."""
        settings = {**_by_keyword(names, args, kwargs), "name": None}
        return layer_class(**settings, autocast=False)(tf.convert_to_tensor(inputs))

    return apply


class KeptLayer(ScopedLayer):
    """`layer_class(*args, **settings)`, with weights named after the scope in which it is first called.

    Unlike a bare Keras layer, it follows that scope's initializer and regularizer, and the input's dtype.
    """

    def __init__(
        self, layer_class: type, /, *args: Any, activity_regularizer: Any = None, **settings: Any
    ) -> None:
        own = {
            key: settings.pop(key)
            for key in ("trainable", "name", "dtype", "_reuse", "_scope")
            if key in settings
        }
        super().__init__(**own)
        if not self._name:
            self._name = _default_layer_name(layer_class)
            _count_unnamed_layer(self._name)
        self._make = lambda spec: _build_keras_layer(
            layer_class, spec, *args, trainable=self.trainable, **settings
        )
        self._settings, self._activity_regularizer = settings, activity_regularizer
        self._unbuilt = lambda: layer_class(*args, **settings)

    def compute_output_shape(self, input_shape: Any) -> tf.TensorShape:
        return tf.TensorShape(self._unbuilt().compute_output_shape(tuple(tf.TensorShape(input_shape))))

    def build(self, input_shape: tf.TensorShape) -> None:
        self.keras_layer = self._make(tf.TensorSpec(input_shape, self._dtype))

    def call(self, inputs: tf.Tensor, training: Any = False) -> tf.Tensor:
        return _penalize_activity(self.keras_layer(inputs, training=training), self._activity_regularizer)

    def __getattr__(self, name: str) -> Any:
        """Gives `kernel`, `units` and the like."""
        if "keras_layer" in vars(self):
            return getattr(self.keras_layer, name)
        if name in vars(self).get("_settings", ()):
            return self._settings[name]
        raise AttributeError(f"The layer has no {name!r}, at least until it is called.")


class DropoutLayer(ScopedLayer):
    """Unlike `keras.layers.Dropout`, holds no state, and `rate` and `training` may be tensors."""

    def __init__(
        self, rate: Any = 0.5, noise_shape: Any = None, seed: int | None = None, name: str | None = None
    ) -> None:
        super().__init__(name=name or "dropout")
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: tf.Tensor, training: Any = False) -> tf.Tensor:
        return layers_dropout(inputs, self.rate, self.noise_shape, self.seed, training)


layers_dense = _layer_function(keras.layers.Dense, _DENSE_ARGUMENTS)
layers_conv1d = _layer_function(keras.layers.Conv1D, _CONV_ARGUMENTS)
layers_conv2d = _layer_function(keras.layers.Conv2D, _CONV_ARGUMENTS)
layers_conv3d = _layer_function(keras.layers.Conv3D, _CONV_ARGUMENTS)
layers_conv2d_transpose = _layer_function(keras.layers.Conv2DTranspose, _TRANSPOSED_ARGUMENTS)
layers_conv3d_transpose = _layer_function(keras.layers.Conv3DTranspose, _TRANSPOSED_ARGUMENTS)
layers_separable_conv1d = _layer_function(keras.layers.SeparableConv1D, _SEPARABLE_ARGUMENTS)
layers_separable_conv2d = _layer_function(keras.layers.SeparableConv2D, _SEPARABLE_ARGUMENTS)
layers_batch_normalization = _layer_function(
    BatchNormalization, f"{_NORM_ARGUMENTS} training trainable name reuse"
)
layers_max_pooling1d = _stateless_function(keras.layers.MaxPooling1D, _POOL_ARGUMENTS)
layers_max_pooling2d = _stateless_function(keras.layers.MaxPooling2D, _POOL_ARGUMENTS)
layers_max_pooling3d = _stateless_function(keras.layers.MaxPooling3D, _POOL_ARGUMENTS)
layers_average_pooling1d = _stateless_function(keras.layers.AveragePooling1D, _POOL_ARGUMENTS)
layers_average_pooling2d = _stateless_function(keras.layers.AveragePooling2D, _POOL_ARGUMENTS)
layers_average_pooling3d = _stateless_function(keras.layers.AveragePooling3D, _POOL_ARGUMENTS)
layers_flatten = _stateless_function(keras.layers.Flatten, "name data_format")
