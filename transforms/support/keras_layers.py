"""The built-in tf.keras layers: Keras 3's own where they are exact."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .dropout import _by_flag, layers_dropout
from .keras_base import StoredLayer
from .keras_settings import _training_or_phase, keras_activation, keras_initializer, keras_regularizer
from .normalization import _fused_normalize, _offer_statistics, _plain_normalize
from .store import current_store

_KEEPING_MASKS = "Activation Dense ELU LayerNormalization LeakyReLU PReLU Softmax"
_MERGING_MASKS = "Add Average Concatenate Maximum Minimum Multiply Subtract"


class _StockLayer(StoredLayer):
    stock: Any

    def __init__(self, *args: Any, **settings: Any) -> None:
        if len(args) > 4:
            raise TypeError("Keras 3 orders a layer's later arguments differently, so give them by keyword.")
        if "input_dim" in settings:
            settings.setdefault("input_shape", (settings.pop("input_dim"),))
        common = inspect.signature(StoredLayer).parameters.keys() & settings.keys()
        super().__init__(**{key: settings.pop(key) for key in common})
        accepted = inspect.signature(self.stock).parameters
        if "alpha" in settings and "negative_slope" in accepted:
            settings["negative_slope"] = settings.pop("alpha")
        settings.update(zip(accepted, args, strict=False))
        if settings.get("interpolation", "nearest") != "nearest" or settings.get("output_padding"):
            raise NotImplementedError("Keras 3 computes bilinear upsampling and output_padding differently.")
        for key, parameter in accepted.items():
            value = settings.get(key, parameter.default)
            if key.endswith("_initializer"):
                settings[key] = keras_initializer(value)
            elif key.endswith("_regularizer"):
                settings[key] = keras_regularizer(value)
            elif key == "activation":
                settings[key] = keras_activation(value)
            elif key in ("units", "filters"):
                settings[key] = int(value)
        self._settings = settings
        self.supports_masking = self.stock.__name__ in f"{_KEEPING_MASKS} {_MERGING_MASKS}".split()
        plain = self.stock(**settings, name="settings")
        vars(self).update(
            {
                key: getattr(plain, key)
                for key in accepted.keys() - common - {"name", "activity_regularizer"}
                if hasattr(plain, key)
            }
        )

    def __getattr__(self, name: str) -> Any:
        """A weight, by its own name."""
        weights = vars(self)["_kept"].weights if "_kept" in vars(self) else {}
        for full_name, weight in weights.items():
            if full_name.rpartition("/")[2] == f"{name}:0":
                return weight
        raise AttributeError(f"{type(self).__name__} has no attribute {name!r}.")

    def build(self, input_shape: Any) -> None:
        def add_weight(name: str, shape: Any, **options: Any) -> tf.Variable:
            if name == "kernel" and self.stock is keras.layers.DepthwiseConv2D:
                name = "depthwise_kernel"
            used = {key: options.get(key) for key in ("initializer", "regularizer", "constraint")}
            return self.add_weight(name, shape, **used)

        dtype = self.dtype if tf.as_dtype(self.dtype or tf.float32).is_floating else None
        made = self.stock(**self._settings, name="stock", dtype=dtype, autocast=False)
        made.add_weight = add_weight
        is_several = isinstance(input_shape, list | tuple) and isinstance(input_shape[0], tf.TensorShape)
        made.build([tuple(shape) for shape in input_shape] if is_several else tuple(input_shape))
        self._stock_call, self.built = made.call, True

    def call(self, inputs: Any) -> Any:
        if self.stock is keras.layers.Dense and inputs.shape.rank == 2:
            inputs = tf.cast(inputs, self.dtype)
        return self._stock_call(inputs)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        if mask is None or self.stock.__name__ not in _MERGING_MASKS.split():
            return super().compute_mask(inputs, mask)
        if self.stock is not keras.layers.Concatenate:
            return functools.reduce(tf.logical_and, [part for part in mask if part is not None])
        spread = [
            tf.ones_like(x, tf.bool)
            if part is None
            else part[..., None]
            if part.shape.rank < x.shape.rank
            else part
            for x, part in zip(inputs, mask, strict=True)
        ]
        return tf.reduce_all(tf.concat(spread, self.axis), -1)


@functools.cache
def stored(layer_class: type) -> type:
    """A Keras layer class that keeps its weights in the store, as `StoredLayer` does."""
    return type(layer_class.__name__, (_StockLayer,), {"stock": layer_class})


def merged_by(layer_class: type) -> Callable[..., Any]:
    """What `keras.layers.concatenate` is to Concatenate, for any merging layer."""
    return lambda inputs, *args, **settings: stored(layer_class)(*args, **settings)(inputs)


class StoredGlobalAveragePooling1D(StoredLayer):
    """Leaves masked steps out of the mean, as the Keras layer does."""

    def __init__(self, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.data_format = data_format

    def call(self, inputs: tf.Tensor, mask: Any = None) -> tf.Tensor:
        axis = 2 if self.data_format == "channels_first" else 1
        if mask is None:
            return tf.reduce_mean(inputs, axis)
        weights = tf.cast(mask, inputs.dtype)[..., None]
        return tf.reduce_sum(inputs * weights, axis) / tf.reduce_sum(weights, axis)


class StoredEmbedding(StoredLayer):
    """Unlike `keras.layers.Embedding`, rejects negative ids, and always knows its input shape."""

    def __init__(
        self,
        input_dim: int,
        output_dim: int,
        embeddings_initializer: Any = "uniform",
        embeddings_regularizer: Any = None,
        activity_regularizer: Any = None,
        embeddings_constraint: Any = None,
        mask_zero: bool = False,
        input_length: int | None = None,
        **kwargs: Any,
    ) -> None:
        defaults = {"input_shape": (input_length,), "dtype": tf.float32}
        super().__init__(activity_regularizer=activity_regularizer, **defaults | kwargs)
        self.input_dim, self.output_dim, self.mask_zero = input_dim, output_dim, mask_zero
        self._table = (embeddings_initializer, embeddings_regularizer, True, embeddings_constraint)

    @property
    def embeddings(self) -> tf.Variable:
        return next(iter(self._kept.weights.values()))

    def build(self, input_shape: Any) -> None:
        self.add_weight("embeddings", (self.input_dim, self.output_dim), None, *self._table)
        self.built = True

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        ids = inputs if inputs.dtype in (tf.int32, tf.int64) else tf.cast(inputs, tf.int32)
        return tf.gather(self.embeddings, ids)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return tf.not_equal(inputs, 0) if self.mask_zero else None


class StoredMasking(StoredLayer):
    """`keras.layers.Masking`, for the layers here."""

    def __init__(self, mask_value: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.mask_value = mask_value

    def call(self, inputs: tf.Tensor) -> tf.Tensor:
        return inputs * tf.cast(self.compute_mask(inputs)[..., None], inputs.dtype)

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return tf.reduce_any(tf.not_equal(inputs, self.mask_value), -1)


class StoredDropout(StoredLayer):
    """Unlike `keras.layers.Dropout`, holds no state, and `rate` and `training` may be tensors."""

    supports_masking = True

    def __init__(self, rate: Any, noise_shape: Any = None, seed: int | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.rate, self.noise_shape, self.seed = rate, noise_shape, seed

    def call(self, inputs: tf.Tensor, training: Any = None) -> tf.Tensor:
        return layers_dropout(inputs, self.rate, self.noise_shape, self.seed, _training_or_phase(training))


class StoredSpatialDropout1D(StoredDropout):
    def __init__(self, rate: Any, **kwargs: Any) -> None:
        super().__init__(rate, (None, 1, None), **kwargs)


class StoredSpatialDropout2D(StoredDropout):
    def __init__(self, rate: Any, data_format: str | None = None, **kwargs: Any) -> None:
        shape = (None, None, 1, 1) if data_format == "channels_first" else (None, 1, 1, None)
        super().__init__(rate, shape, **kwargs)


class StoredGaussianNoise(StoredLayer):
    """Unlike `keras.layers.GaussianNoise`, holds no state, and `training` may be a tensor."""

    supports_masking = True

    def __init__(self, stddev: Any, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stddev = stddev

    def call(self, inputs: tf.Tensor, training: Any = None) -> tf.Tensor:
        return _by_flag(
            _training_or_phase(training),
            lambda: inputs + tf.random.normal(tf.shape(inputs), 0.0, self.stddev, inputs.dtype),
            lambda: tf.identity(inputs),
        )


class StoredBatchNormalization(StoredLayer):
    """`keras.layers.BatchNormalization`, with these differences.

    A training call does not move the averages: it leaves that to whoever applies `updates`. On images the
    moving variance is corrected by n / (n - 1), unless `fused` is False. A frozen layer still normalizes by
    the batch in training.
    """

    supports_masking = True

    def __init__(
        self,
        axis: Any = -1,
        momentum: Any = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        *,
        fused: bool | None = None,
        renorm: bool = False,
        **kwargs: Any,
    ) -> None:
        if renorm:
            raise NotImplementedError("Batch normalization has no renorm.")
        starts = {"gamma": "ones", "beta": "zeros", "moving_mean": "zeros", "moving_variance": "ones"}
        self._options = {
            name: {
                key: kwargs.pop(f"{name}_{key}", default)
                for key, default in (("initializer", start), ("regularizer", None), ("constraint", None))
            }
            for name, start in starts.items()
        }
        for name in ("moving_mean", "moving_variance"):  # each replica of a strategy keeps its own
            self._options[name] |= {
                "synchronization": tf.VariableSynchronization.ON_READ,
                "aggregation": tf.VariableAggregation.MEAN,
            }
        super().__init__(**kwargs)
        self.axis, self.momentum, self.epsilon, self.fused = axis, momentum, epsilon, fused
        self.center, self.scale = center, scale

    def _weight(self, name: str) -> Any:
        return next((w for key, w in self._kept.weights.items() if key.endswith(f"{name}:0")), None)

    gamma = property(lambda self: self._weight("gamma"))
    beta = property(lambda self: self._weight("beta"))
    moving_mean = property(lambda self: self._weight("moving_mean"))
    moving_variance = property(lambda self: self._weight("moving_variance"))

    def build(self, input_shape: Any) -> None:
        self._axes = [axis % len(input_shape) for axis in tf.nest.flatten(self.axis)]
        shape = [size if axis in self._axes else 1 for axis, size in enumerate(input_shape)]
        shape = shape if len(self._axes) > 1 else [shape[self._axes[0]]]
        dtype = tf.float64 if self.dtype == "float64" else tf.float32
        self._made = {
            name: self.add_weight(name, shape, dtype, trainable=not name.startswith("moving"), **options)
            if {"gamma": self.scale, "beta": self.center}.get(name, True)
            else None
            for name, options in self._options.items()
        }
        self.built = True

    def call(self, inputs: tf.Tensor, training: Any = None) -> tf.Tensor:
        training, weights, axes = _training_or_phase(training), self._made, self._axes
        if self.fused in (None, True) and inputs.shape.rank == 4 and axes in ([1], [3]):
            outputs, *statistics = _fused_normalize(inputs, weights, axes[0], self.epsilon, training)
        else:
            outputs, *statistics = _plain_normalize(inputs, weights, axes, self.epsilon, training)
        _offer_statistics(weights, statistics, self.momentum, training, [(self._kept, "updates")])
        return outputs


class StoredLambda(StoredLayer):
    """`keras.layers.Lambda`, for the layers here."""

    def __init__(
        self,
        function: Callable[..., Any],
        output_shape: Any = None,
        mask: Any = None,
        arguments: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.function, self.mask, self.arguments = function, mask, arguments or {}

    def call(self, inputs: Any, mask: Any = None, training: Any = None) -> Any:
        accepted = inspect.getfullargspec(self.function).args
        modes = {key: value for key, value in (("mask", mask), ("training", training)) if key in accepted}
        count = len(current_store().variables)
        outputs = self.function(inputs, **self.arguments | modes)
        if len(current_store().variables) > count:
            raise NotImplementedError(f"The function of {self.name} creates variables. Make it a layer.")
        return outputs

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return self.mask(inputs, mask) if callable(self.mask) else self.mask


class StoredTimeDistributed(StoredLayer):
    """`keras.layers.TimeDistributed` around a built-in layer, which sees all steps as one batch."""

    supports_masking = True

    def __init__(self, layer: StoredLayer, **kwargs: Any) -> None:
        if not isinstance(layer, _StockLayer | StoredDropout | StoredBatchNormalization):
            raise NotImplementedError(f"TimeDistributed cannot wrap a {type(layer).__name__}.")
        super().__init__(**kwargs)
        self.layer = layer

    def build(self, input_shape: Any) -> None:
        self.layer._build_once(input_shape[:1].concatenate(input_shape[2:]), tf.float32)
        self.built = True

    def call(self, inputs: tf.Tensor, training: Any = None) -> tf.Tensor:
        def sizes(tensor: tf.Tensor) -> list[Any]:
            return [
                tf.shape(tensor)[axis] if size is None else size for axis, size in enumerate(tensor.shape)
            ]

        batch, steps, *rest = sizes(inputs)
        outputs = self.layer(tf.reshape(inputs, [-1, *rest]), training=training)
        return tf.reshape(outputs, [batch, steps, *sizes(outputs)[1:]])
