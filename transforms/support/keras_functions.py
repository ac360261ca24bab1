"""The functions of tf.keras.backend and tf.keras.losses that are more than one TensorFlow op."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .dropout import _by_flag
from .keras_settings import _training_or_phase
from .store import current_store
from .tracing import once

_KERAS_EPSILON = 1e-7


def keras_epsilon() -> float:
    return _KERAS_EPSILON


def keras_mean(x: Any, axis: Any = None, keepdims: bool = False) -> tf.Tensor:
    """tf.reduce_mean, for booleans too."""
    return tf.reduce_mean(tf.cast(x, tf.float32) if x.dtype == tf.bool else x, axis, keepdims)


def keras_sqrt(x: Any) -> tf.Tensor:
    """tf.sqrt, which counts negative numbers as 0."""
    return tf.sqrt(tf.clip_by_value(x, 0.0, np.inf))


def keras_clip(x: Any, min_value: Any, max_value: Any) -> tf.Tensor:
    return tf.clip_by_value(x, min_value, np.inf if max_value is None else max(min_value, max_value))


def keras_dot(x: Any, y: Any) -> tf.Tensor:
    """Multiplies along the last axis of `x` and the last but one of `y`."""
    if isinstance(x, tf.SparseTensor):
        return tf.sparse.sparse_dense_matmul(x, y)
    return tf.matmul(x, y) if max(len(x.shape), len(y.shape)) <= 2 else tf.tensordot(x, y, [[-1], [-2]])


def in_train_phase(x: Any, alt: Any, training: Any = None) -> Any:
    """`x` in training, and otherwise `alt`. Either may be a function."""
    return _by_flag(
        _training_or_phase(training),
        lambda: x() if callable(x) else x,
        lambda: alt() if callable(alt) else alt,
    )


def _keras_seed(seed: int | None) -> int:
    """Keras took a missing seed from NumPy's stream, which moves what the program draws next."""
    return once(np.random.randint, 10_000_000) if seed is None else seed


def keras_normal_noise(
    shape: Any, mean: Any = 0.0, stddev: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> tf.Tensor:
    return tf.random.normal(shape, mean, stddev, dtype or tf.float32, _keras_seed(seed))


def keras_uniform_noise(
    shape: Any, minval: Any = 0.0, maxval: Any = 1.0, dtype: Any = None, seed: int | None = None
) -> tf.Tensor:
    return tf.random.uniform(shape, minval, maxval, dtype or tf.float32, _keras_seed(seed))


def keras_dropout(x: Any, level: Any, noise_shape: Any = None, seed: int | None = None) -> tf.Tensor:
    return tf.nn.dropout(x, level, noise_shape, _keras_seed(seed))


def _logits_behind(output: Any, from_logits: bool, op_type: str) -> Any:
    """The logits, if `output` is them or comes straight from them by this op."""
    if from_logits:
        return output
    return output.op.inputs[0] if tf.is_symbolic_tensor(output) and output.op.type == op_type else None


def _clipped_probabilities(output: Any) -> tf.Tensor:
    return tf.clip_by_value(output, _KERAS_EPSILON, 1 - _KERAS_EPSILON)


def backend_binary_crossentropy(target: Any, output: Any, from_logits: bool = False) -> tf.Tensor:
    """Unlike Keras 3's, adds the epsilon to the probabilities as well as clipping them."""
    if (logits := _logits_behind(output, from_logits, "Sigmoid")) is not None:
        return tf.nn.sigmoid_cross_entropy_with_logits(target, logits)
    p = _clipped_probabilities(output)
    return -(target * tf.math.log(p + _KERAS_EPSILON) + (1 - target) * tf.math.log(1 - p + _KERAS_EPSILON))


def backend_categorical_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> tf.Tensor:
    if (logits := _logits_behind(output, from_logits, "Softmax")) is not None:
        return tf.nn.softmax_cross_entropy_with_logits(target, logits, axis)
    p = _clipped_probabilities(output / tf.reduce_sum(output, axis, True))
    return -tf.reduce_sum(target * tf.math.log(p), axis)


def backend_sparse_crossentropy(
    target: Any, output: Any, from_logits: bool = False, axis: int = -1
) -> tf.Tensor:
    if (logits := _logits_behind(output, from_logits, "Softmax")) is None:
        logits = tf.math.log(_clipped_probabilities(output))
    logits, labels = tf.convert_to_tensor(logits), tf.cast(target, tf.int64)
    if rank := logits.shape.rank:
        logits = tf.transpose(logits, [*(i for i in range(rank) if i != axis % rank), axis % rank])
        labels = tf.reshape(labels, tf.shape(logits)[:-1])
    return tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)


def keras_sparse_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, axis: int = -1
) -> tf.Tensor:
    return backend_sparse_crossentropy(y_true, y_pred, from_logits, axis)


def _like_predictions(y_true: Any, y_pred: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike Keras 3, this squeezes neither: a vector and a column broadcast to a matrix."""
    y_pred = tf.convert_to_tensor(y_pred)
    return tf.cast(y_true, y_pred.dtype), y_pred


def keras_squared_error(y_true: Any, y_pred: Any) -> tf.Tensor:
    return tf.reduce_mean(tf.math.squared_difference(*_like_predictions(y_true, y_pred)), -1)


def keras_absolute_error(y_true: Any, y_pred: Any) -> tf.Tensor:
    return tf.reduce_mean(tf.abs(tf.subtract(*_like_predictions(y_true, y_pred))), -1)


def keras_kl_divergence(y_true: Any, y_pred: Any) -> tf.Tensor:
    p, q = (tf.clip_by_value(y, _KERAS_EPSILON, 1) for y in _like_predictions(y_true, y_pred))
    return tf.reduce_sum(p * tf.math.log(p / q), -1)


def keras_binary_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: Any = 0
) -> tf.Tensor:
    y_true, y_pred = _like_predictions(y_true, y_pred)
    y_true = y_true * (1.0 - label_smoothing) + 0.5 * label_smoothing
    return tf.reduce_mean(backend_binary_crossentropy(y_true, y_pred, from_logits), -1)


def keras_categorical_crossentropy(
    y_true: Any, y_pred: Any, from_logits: bool = False, label_smoothing: Any = 0
) -> tf.Tensor:
    """Unlike Keras 3's, spreads the smoothing over the size of the second axis, not the last."""
    y_true, y_pred = _like_predictions(y_true, y_pred)
    if tf.is_tensor(label_smoothing) or label_smoothing:
        y_true = y_true * (1.0 - label_smoothing) + label_smoothing / tf.cast(
            tf.shape(y_true)[1], y_true.dtype
        )
    return backend_categorical_crossentropy(y_true, y_pred, from_logits)


def _reduced_loss(function: Callable[..., tf.Tensor], reduction: str, *settings: Any) -> Callable[..., Any]:
    if reduction not in ("auto", "none", "sum", "sum_over_batch_size"):
        raise ValueError(f"Unknown reduction {reduction!r}.")

    def compute(y_true: Any, y_pred: Any, sample_weight: Any = None) -> tf.Tensor:
        losses = function(y_true, y_pred, *settings)
        weights = tf.cast(1.0 if sample_weight is None else sample_weight, tf.float32)
        if weights.shape.rank and losses.shape.rank is not None:
            surplus = weights.shape.rank - losses.shape.rank
            weights = (
                tf.squeeze(weights, -1) if surplus == 1 else weights[..., None] if surplus == -1 else weights
            )
        current_store().last_loss_was_summed = reduction == "sum"
        total = tf.cast(losses, tf.float32) * weights
        if reduction != "none":
            count = 1.0 if reduction == "sum" else tf.cast(tf.size(total), tf.float32)
            total = tf.math.divide_no_nan(tf.reduce_sum(total), count)
        return tf.cast(total, losses.dtype)

    return compute


def squared_error_loss(reduction: str = "auto", name: str | None = None) -> Callable[..., tf.Tensor]:
    """`keras.losses.MeanSquaredError`, which squeezes its arguments to one rank where this broadcasts."""
    return _reduced_loss(keras_squared_error, reduction)


def absolute_error_loss(reduction: str = "auto", name: str | None = None) -> Callable[..., tf.Tensor]:
    """`keras.losses.MeanAbsoluteError`, which squeezes its arguments to one rank where this broadcasts."""
    return _reduced_loss(keras_absolute_error, reduction)


def binary_crossentropy_loss(
    from_logits: bool = False, label_smoothing: Any = 0, reduction: str = "auto", name: str | None = None
) -> Callable[..., tf.Tensor]:
    return _reduced_loss(keras_binary_crossentropy, reduction, from_logits, label_smoothing)


def categorical_crossentropy_loss(
    from_logits: bool = False, label_smoothing: Any = 0, reduction: str = "auto", name: str | None = None
) -> Callable[..., tf.Tensor]:
    return _reduced_loss(keras_categorical_crossentropy, reduction, from_logits, label_smoothing)


def sparse_crossentropy_loss(
    from_logits: bool = False, reduction: str = "auto", name: str | None = None
) -> Callable[..., tf.Tensor]:
    return _reduced_loss(keras_sparse_crossentropy, reduction, from_logits)
