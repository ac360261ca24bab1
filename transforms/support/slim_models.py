"""slim's layers as objects, to be declared in a NamedModel.

Unlike Keras layers they end in ReLU and pad to the same size by default, drop the bias when there is a
normalizer, call their variables weights and biases, and take defaults from the `arg_scope` around them.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import tensorflow as tf

from .arg_scopes import current_arg_scope
from .initializers import xavier_initializer
from .layers import _layer_weight
from .named_models import NamedModel, _Scope, _with_named_weights
from .normalization import _fused_normalize, _offer_statistics, _plain_normalize
from .replay import outside_record
from .slim_scopes import _keras_data_format
from .variables import get_variable

_MODEL_COLLECTIONS = ("variables", "model_variables")
_GLOROT = xavier_initializer()
_ZEROS = keras.initializers.Zeros()


def _takes_arg_scope(layer_class: Any) -> Any:
    initialize = layer_class.__init__

    def with_defaults(self: Any, *args: Any, **settings: Any) -> None:
        initialize(self, *args, **{**current_arg_scope().get(layer_class.__name__, {}), **settings})

    layer_class.__init__, layer_class.arg_scope_key = with_defaults, layer_class.__name__
    return layer_class


class _KernelLayer(NamedModel):
    """A Keras layer, then a normalizer or a bias, then an activation."""

    default_name: str

    def __init__(
        self,
        layer_class: type,
        window: dict[str, Any],
        num_outputs: int,
        activation_fn: Any = tf.nn.relu,
        normalizer_fn: Any = None,
        normalizer_params: dict[str, Any] | None = None,
        weights_initializer: Any = _GLOROT,
        weights_regularizer: Any = None,
        biases_initializer: Any = _ZEROS,
        biases_regularizer: Any = None,
        reuse: Any = None,
        trainable: bool = True,
        scope: Any = None,
    ) -> None:
        super().__init__(scope, self.default_name, reuse=reuse)
        self.linear = _with_named_weights(layer_class)(
            int(num_outputs),
            use_bias=not normalizer_fn and bool(biases_initializer),
            kernel_initializer=weights_initializer,
            kernel_regularizer=weights_regularizer,
            bias_initializer=biases_initializer,
            bias_regularizer=biases_regularizer,
            trainable=bool(trainable),
            **window,
        )
        self.linear.scope, self.linear.add_weight = _Scope(), self._add_slim_weight
        self.normalizer = normalizer_fn and normalizer_fn(**(normalizer_params or {}))
        self.activation_fn = activation_fn

    def _add_slim_weight(self, name: str, shape: Any, initializer: Any, **options: Any) -> Any:
        return _layer_weight(
            "biases" if name == "bias" else "weights",
            shape,
            options.get("regularizer"),
            dtype=tf.as_dtype(self.linear.dtype),
            initializer=initializer,
            trainable=self.linear.trainable,
            collections=_MODEL_COLLECTIONS,
        )

    def call(self, inputs: Any, **mode: Any) -> tf.Tensor:
        """`training=` goes to the normalizer."""
        outputs = self.linear(inputs)
        if self.normalizer is not None:
            outputs = self.normalizer(outputs, **mode)
        return outputs if self.activation_fn is None else self.activation_fn(outputs)


@_takes_arg_scope
class FullyConnected(_KernelLayer):
    """`keras.layers.Dense` with slim's defaults and names."""

    default_name, function_name = "fully_connected", "fully_connected"

    def __init__(self, num_outputs: int, *args: Any, **settings: Any) -> None:
        super().__init__(keras.layers.Dense, {}, num_outputs, *args, **settings)


def _window(kernel_size: Any, stride: Any, padding: str, data_format: str | None) -> dict[str, Any]:
    layout = _keras_data_format(data_format)
    return {"kernel_size": kernel_size, "strides": stride, "padding": padding.lower(), "data_format": layout}


@_takes_arg_scope
class Conv2D(_KernelLayer):
    """`keras.layers.Conv2D` with slim's defaults and names."""

    default_name, function_name = "Conv", "convolution2d"

    def __init__(
        self,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        rate: Any = 1,
        *args: Any,
        **settings: Any,
    ) -> None:
        window = _window(kernel_size, stride, padding, data_format) | {"dilation_rate": rate}
        super().__init__(keras.layers.Conv2D, window, num_outputs, *args, **settings)


@_takes_arg_scope
class Conv2DTranspose(_KernelLayer):
    """`keras.layers.Conv2DTranspose` with slim's defaults and names."""

    default_name, function_name = "Conv2d_transpose", "convolution2d_transpose"

    def __init__(
        self,
        num_outputs: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: str = "SAME",
        data_format: str | None = None,
        *args: Any,
        **settings: Any,
    ) -> None:
        window = _window(kernel_size, stride, padding, data_format)
        super().__init__(keras.layers.Conv2DTranspose, window, num_outputs, *args, **settings)


@_takes_arg_scope
class BatchNorm(NamedModel):
    """Unlike `keras.layers.BatchNormalization`: no gamma, a slower average and training mode by default.

    The averages move by themselves only if `updates_collections` is None. The moving variance is corrected
    by n / (n - 1), unless `fused` is False.
    """

    def __init__(
        self,
        decay: float = 0.999,
        center: bool = True,
        scale: bool = False,
        epsilon: float = 0.001,
        activation_fn: Any = None,
        param_initializers: dict[str, Any] | None = None,
        param_regularizers: dict[str, Any] | None = None,
        updates_collections: Any = "update_ops",
        is_training: Any = True,
        reuse: Any = None,
        *,
        trainable: bool = True,
        fused: bool | None = None,
        data_format: str = "NHWC",
        scope: Any = None,
    ) -> None:
        super().__init__(scope, "BatchNorm", reuse=reuse)
        self.decay, self.epsilon, self.activation_fn = decay, epsilon, activation_fn
        self.center, self.scale, self.learns, self.may_fuse = center, scale, trainable, fused in (None, True)
        self.initializers, self.regularizers = param_initializers or {}, param_regularizers or {}
        self.updates_collections, self.is_training = updates_collections, is_training
        self.channels_first = _keras_data_format(data_format) == "channels_first"
        self.parameters: dict[str, Any] | None = None

    def _create_parameters(self, size: int, dtype: tf.DType, is_layer: bool, fused: bool) -> dict[str, Any]:
        wanted = {"gamma": self.scale, "beta": self.center}
        parameters = dict.fromkeys(wanted)
        for name in [*(wanted if is_layer else reversed(wanted)), "moving_mean", "moving_variance"]:
            default = _ZEROS if name in ("beta", "moving_mean") else keras.initializers.Ones()
            if wanted.get(name, True):
                parameters[name] = (_layer_weight if is_layer else get_variable)(
                    name,
                    [size],
                    dtype=tf.float32 if fused or (is_layer and dtype != tf.float64) else dtype,
                    initializer=self.initializers.get(name, default),
                    regularizer=self.regularizers.get(name)
                    if name in wanted and (is_layer or fused)
                    else None,
                    trainable=name in wanted and self.learns,
                    collections=_MODEL_COLLECTIONS,
                )
        return parameters

    def call(self, inputs: Any, training: Any = None) -> tf.Tensor:
        inputs = tf.convert_to_tensor(inputs)
        training = self.is_training if training is None else training
        rank = len(inputs.shape)
        axis, fused = 1 if self.channels_first else rank - 1, self.may_fuse and rank in (2, 4)
        # slim had two implementations. They differ in the order of variables, and in what `trainable` stops.
        is_layer = self.updates_collections == "update_ops" and not (fused and rank == 2)
        if self.parameters is None:
            with outside_record():
                self.parameters = self._create_parameters(inputs.shape[axis], inputs.dtype, is_layer, fused)
        if fused:
            outputs, *statistics = _fused_normalize(inputs, self.parameters, axis, self.epsilon, training)
        else:
            outputs, *statistics = _plain_normalize(inputs, self.parameters, [axis], self.epsilon, training)
        if self.learns or not is_layer:
            _offer_statistics(self.parameters, statistics, self.decay, training, self.updates_collections)
        return outputs if self.activation_fn is None else self.activation_fn(outputs)


@_takes_arg_scope
class LayerNorm(NamedModel):
    """Unlike `keras.layers.LayerNormalization`, reduces all axes but the first, with epsilon 1e-12."""

    def __init__(
        self,
        center: bool = True,
        scale: bool = True,
        activation_fn: Any = None,
        reuse: Any = None,
        *,
        trainable: bool = True,
        begin_norm_axis: int = 1,
        begin_params_axis: int = -1,
        scope: Any = None,
    ) -> None:
        super().__init__(scope, "LayerNorm", reuse=reuse)
        self.center, self.scale, self.activation_fn, self.learns = center, scale, activation_fn, trainable
        self.begin_norm_axis, self.begin_params_axis = begin_norm_axis, begin_params_axis
        self.parameters: tuple[Any, Any] | None = None

    def _parameter(self, name: str, initializer: Any, inputs: tf.Tensor) -> tf.Variable:
        shape = inputs.shape[self.begin_params_axis :]
        return get_variable(name, shape, inputs.dtype, initializer, None, self.learns, _MODEL_COLLECTIONS)

    def call(self, inputs: Any) -> tf.Tensor:
        inputs = tf.convert_to_tensor(inputs)
        if self.parameters is None:
            with outside_record():
                beta = self._parameter("beta", _ZEROS, inputs) if self.center else None
                gamma = self._parameter("gamma", keras.initializers.Ones(), inputs) if self.scale else None
            self.parameters = beta, gamma
        moments = tf.nn.moments(inputs, list(range(len(inputs.shape)))[self.begin_norm_axis :], keepdims=True)
        epsilon = 1e-3 if inputs.dtype == tf.float16 else 1e-12
        outputs = tf.nn.batch_normalization(inputs, *moments, *self.parameters, epsilon)
        return outputs if self.activation_fn is None else self.activation_fn(outputs)


class Stack(NamedModel):
    """One layer for each item of `stack_args`, which gives its positional arguments, applied in a row."""

    default_name = "Stack"

    def __init__(
        self, layer_class: Any, stack_args: Sequence[Any], scope: Any = None, **settings: Any
    ) -> None:
        super().__init__(scope, self.default_name)
        prefix = layer_class.function_name if scope is None else scope
        arguments = [args if isinstance(args, list | tuple) else [args] for args in stack_args]
        self.chain = [
            layer_class(*args, **settings, scope=f"{prefix}_{number}")
            for number, args in enumerate(arguments, 1)
        ]

    def call(self, inputs: Any, **mode: Any) -> tf.Tensor:
        for link in self.chain:
            inputs = link(inputs, **mode)
        return inputs


class Repeat(Stack):
    """Several layers in a row that differ only in their weights."""

    default_name = "Repeat"

    def __init__(self, repetitions: int, layer_class: Any, *args: Any, **settings: Any) -> None:
        super().__init__(layer_class, [args] * repetitions, **settings)
