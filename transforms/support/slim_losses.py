"""The losses of `slim.losses`: predictions come before labels, and weights match the leading axes."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .losses import (
    Reduction,
    _cast_alike,
    _softmax_losses,
    absolute_difference,
    add_loss,
    compute_weighted_loss,
    cosine_distance,
    hinge_loss,
    log_loss,
    mean_squared_error,
    sigmoid_cross_entropy,
)
from .scopes import name_scope

_ELEMENTWISE: dict[str, Any] = {"loss_collection": None, "reduction": Reduction.NONE}


def _on_leading_axes(weights: tf.Tensor, rank: int) -> tf.Tensor:
    for _ in range(rank - weights.shape.rank):
        weights = weights[..., None]
    return weights


def slim_compute_weighted_loss(losses: Any, weights: Any = 1.0, scope: str | None = None) -> tf.Tensor:
    """The mean over the elements whose weight is not 0. Unlike in Keras, it joins `get_total_loss`."""
    if isinstance(weights, (int, float)):
        return compute_weighted_loss(losses, weights, scope)
    losses, weights = tf.convert_to_tensor(losses), tf.cast(weights, tf.float32)
    if losses.shape.rank is None or weights.shape.rank is None:
        raise ValueError("The ranks of the losses and of the weights must be known.")
    if weights.shape.rank > 1 and weights.shape[-1] in (1, None):
        weights = tf.squeeze(weights, -1)
    # A weight that is broadcast along one of its own axes still counts once.
    repeats = tf.cast(tf.reduce_prod(tf.shape(losses)[weights.shape.rank :]), tf.float32)
    count = tf.math.count_nonzero(weights, dtype=tf.float32) * repeats
    total = tf.reduce_sum(tf.cast(losses, tf.float32) * _on_leading_axes(weights, losses.shape.rank))
    with name_scope(scope, "weighted_loss"):
        loss = tf.cast(tf.math.divide_no_nan(total, count), losses.dtype)
        add_loss(loss)
    return loss


def slim_absolute_difference(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None
) -> tf.Tensor:
    """`absolute_difference` with slim's argument order and weighting."""
    losses = absolute_difference(labels, predictions, **_ELEMENTWISE)
    return slim_compute_weighted_loss(losses, weights, scope or "absolute_difference")


def slim_mean_squared_error(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None
) -> tf.Tensor:
    """`mean_squared_error` with slim's argument order and weighting."""
    losses = mean_squared_error(labels, predictions, **_ELEMENTWISE)
    return slim_compute_weighted_loss(losses, weights, scope or "mean_squared_error")


def slim_log_loss(
    predictions: Any, labels: Any = None, weights: Any = 1.0, epsilon: float = 1e-7, scope: str | None = None
) -> tf.Tensor:
    """`log_loss` with slim's argument order and weighting."""
    losses = log_loss(labels, predictions, epsilon=epsilon, **_ELEMENTWISE)
    return slim_compute_weighted_loss(losses, weights, scope or "log_loss")


def slim_hinge_loss(logits: Any, labels: Any = None, scope: str | None = None) -> tf.Tensor:
    """The hinge loss of each element. It is not reduced, and does not join `get_total_loss`."""
    return hinge_loss(labels, logits, **_ELEMENTWISE)


def slim_cosine_distance(
    predictions: Any,
    labels: Any = None,
    axis: Any = None,
    weights: Any = 1.0,
    scope: str | None = None,
    dim: Any = None,
) -> tf.Tensor:
    """`cosine_distance` with slim's argument order and weighting."""
    losses = cosine_distance(labels, predictions, axis, dim=dim, **_ELEMENTWISE)
    losses = tf.squeeze(losses, dim if axis is None else axis)
    return slim_compute_weighted_loss(losses, weights, scope or "cosine_distance_loss")


def slim_sigmoid_cross_entropy(
    logits: Any,
    multi_class_labels: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
) -> tf.Tensor:
    """`sigmoid_cross_entropy` with slim's argument order and weighting."""
    losses = sigmoid_cross_entropy(multi_class_labels, logits, 1.0, label_smoothing, **_ELEMENTWISE)
    return slim_compute_weighted_loss(losses, weights, scope or "sigmoid_cross_entropy_loss")


def slim_softmax_cross_entropy(
    logits: Any, onehot_labels: Any, weights: Any = 1.0, label_smoothing: float = 0, scope: str | None = None
) -> tf.Tensor:
    """`softmax_cross_entropy` with slim's order and weighting. Smoothing counts the classes on axis 1."""
    losses = _softmax_losses(onehot_labels, logits, label_smoothing, class_axis=1)
    return slim_compute_weighted_loss(losses, weights, scope or "softmax_cross_entropy_loss")


def slim_sparse_softmax_cross_entropy(
    logits: Any, labels: Any, weights: Any = 1.0, scope: str | None = None
) -> tf.Tensor:
    """`sparse_softmax_cross_entropy` with slim's argument order and weighting."""
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(tf.reshape(labels, [-1]), logits)
    return slim_compute_weighted_loss(losses, weights, scope or "sparse_softmax_cross_entropy_loss")


def slim_mean_pairwise_squared_error(
    predictions: Any, labels: Any = None, weights: Any = 1.0, scope: str | None = None
) -> tf.Tensor:
    """Twice the variance of each example's errors, summed over the batch. Keras has no such loss."""
    labels, predictions = _cast_alike(labels, predictions)
    errors, weights = predictions - labels, tf.cast(weights, tf.float32)
    if weights.shape.rank not in (0, 1):
        raise ValueError("The weights must be one number, or one for each example.")
    variance = tf.math.reduce_variance(errors, tf.range(1, tf.rank(errors)))
    with name_scope(scope, "mean_pairwise_squared_error"):
        loss = tf.reduce_sum(2 * variance * tf.where(tf.equal(weights, 0), 0.0, weights))
        add_loss(loss)
    return loss
