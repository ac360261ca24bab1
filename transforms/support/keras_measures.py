"""More of tf.keras's losses, metrics and backend, as TF 1.15 computed them."""

from __future__ import annotations

import math
from typing import Any

import tensorflow as tf

from .keras_functions import _KERAS_EPSILON, _like_predictions


def _hinge_margins(y_true: Any, y_pred: Any) -> tf.Tensor:
    y_true, y_pred = _like_predictions(y_true, y_pred)
    is_binary = tf.reduce_all(tf.equal(y_true, 0) | tf.equal(y_true, 1))
    return tf.maximum(1 - tf.where(is_binary, 2 * y_true - 1, y_true) * y_pred, 0)


def keras_hinge(y_true: Any, y_pred: Any) -> tf.Tensor:
    return tf.reduce_mean(_hinge_margins(y_true, y_pred), -1)


def keras_squared_hinge(y_true: Any, y_pred: Any) -> tf.Tensor:
    return tf.reduce_mean(tf.square(_hinge_margins(y_true, y_pred)), -1)


def keras_categorical_hinge(y_true: Any, y_pred: Any) -> tf.Tensor:
    y_true, y_pred = _like_predictions(y_true, y_pred)
    lead = tf.reduce_sum(y_true * y_pred, -1) - tf.reduce_max((1 - y_true) * y_pred, -1)
    return tf.maximum(tf.zeros_like(lead), 1 - lead)


def keras_cosine(y_true: Any, y_pred: Any, axis: int = -1) -> tf.Tensor:
    """Unlike Keras 3's loss, this is not negated."""
    return tf.reduce_sum(tf.nn.l2_normalize(y_true, axis) * tf.nn.l2_normalize(y_pred, axis), axis)


def keras_log_cosh(y_true: Any, y_pred: Any) -> tf.Tensor:
    y_true, y_pred = _like_predictions(y_true, y_pred)
    error = y_pred - y_true
    return tf.reduce_mean(error + tf.nn.softplus(-2 * error) - math.log(2), -1)


def keras_percentage_error(y_true: Any, y_pred: Any) -> tf.Tensor:
    y_true, y_pred = _like_predictions(y_true, y_pred)
    return 100 * tf.reduce_mean(tf.abs((y_true - y_pred) / tf.maximum(tf.abs(y_true), _KERAS_EPSILON)), -1)


def keras_logarithmic_error(y_true: Any, y_pred: Any) -> tf.Tensor:
    logs = (tf.math.log(tf.maximum(y, _KERAS_EPSILON) + 1) for y in _like_predictions(y_true, y_pred))
    return tf.reduce_mean(tf.math.squared_difference(*logs), -1)


def keras_poisson(y_true: Any, y_pred: Any) -> tf.Tensor:
    y_true, y_pred = _like_predictions(y_true, y_pred)
    return tf.reduce_mean(y_pred - y_true * tf.math.log(y_pred + _KERAS_EPSILON), -1)


def keras_binary_accuracy(y_true: Any, y_pred: Any, threshold: float = 0.5) -> tf.Tensor:
    hits = tf.equal(y_true, tf.cast(y_pred > threshold, y_pred.dtype))
    return tf.reduce_mean(tf.cast(hits, tf.float32), -1)


def keras_categorical_accuracy(y_true: Any, y_pred: Any) -> tf.Tensor:
    return tf.cast(tf.equal(tf.argmax(y_true, -1), tf.argmax(y_pred, -1)), tf.float32)


def _class_numbers(y_true: Any, y_pred: Any) -> tf.Tensor:
    """The labels, without a last axis of size 1."""
    y_true, rank = tf.convert_to_tensor(y_true), tf.convert_to_tensor(y_pred).shape.rank
    return tf.squeeze(y_true, -1) if rank is not None and y_true.shape.rank == rank else y_true


def keras_sparse_categorical_accuracy(y_true: Any, y_pred: Any) -> tf.Tensor:
    labels = _class_numbers(y_true, y_pred)
    return tf.cast(tf.equal(labels, tf.cast(tf.argmax(y_pred, -1), labels.dtype)), tf.float32)


def keras_top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> tf.Tensor:
    return tf.cast(tf.math.in_top_k(tf.argmax(y_true, -1), y_pred, k), tf.float32)


def keras_sparse_top_k_categorical_accuracy(y_true: Any, y_pred: Any, k: int = 5) -> tf.Tensor:
    return tf.cast(tf.math.in_top_k(tf.cast(_class_numbers(y_true, y_pred), tf.int32), y_pred, k), tf.float32)


def keras_all(x: Any, axis: Any = None, keepdims: bool = False) -> tf.Tensor:
    return tf.reduce_all(tf.cast(x, tf.bool), axis, keepdims)


def keras_any(x: Any, axis: Any = None, keepdims: bool = False) -> tf.Tensor:
    return tf.reduce_any(tf.cast(x, tf.bool), axis, keepdims)


def keras_batch_flatten(x: Any) -> tf.Tensor:
    return tf.reshape(x, [-1, tf.reduce_prod(tf.shape(x)[1:])])


def keras_repeat(x: Any, n: Any) -> tf.Tensor:
    return tf.tile(x[:, None], [1, n, 1])


def keras_reverse(x: Any, axes: Any) -> tf.Tensor:
    return tf.reverse(x, [axes] if isinstance(axes, int) else axes)


def keras_tile(x: Any, n: Any) -> tf.Tensor:
    return tf.tile(x, [n] if isinstance(n, int) else n)


def keras_switch(condition: Any, then_expression: Any, else_expression: Any) -> tf.Tensor:
    """A scalar picks a branch, which may be a function. Other conditions match the leading axes."""
    condition = tf.cast(condition, tf.bool)
    branches = [b if callable(b) else lambda b=b: b for b in (then_expression, else_expression)]
    if not condition.shape.rank:
        return tf.cond(condition, *branches)
    if_true, if_false = (branch() for branch in branches)
    return tf.where(
        condition[(..., *[None] * (len(if_true.shape) - len(condition.shape)))], if_true, if_false
    )


def keras_batch_dot(x: Any, y: Any, axes: Any = None) -> tf.Tensor:
    """Unlike Keras 3's, this takes all but the last two axes as batch axes."""
    x_rank, y_rank = len(x.shape), len(y.shape)
    axes = (axes, axes) if isinstance(axes, int) else axes or (x_rank - 1, y_rank - 2)
    rank, added = max(x_rank, y_rank), abs(x_rank - y_rank)
    x, y = (value[(..., *[None] * (rank - len(value.shape)))] for value in (x, y))
    if rank == 2:
        sums = (
            tf.reduce_sum(x * y, axes[0])
            if axes[0] == axes[1]
            else tf.reduce_sum(tf.transpose(x) * y, axes[1])
        )
        return sums[:, None]
    product = tf.matmul(x, y, adjoint_a=axes[0] != rank - 1, adjoint_b=axes[1] == rank - 1)
    if added:
        first = x_rank + y_rank - 3 if x_rank > y_rank else x_rank - 1
        product = tf.squeeze(product, list(range(first, first + added)))
    return product[:, None] if len(product.shape) == 1 else product
