"""The losses of `tf.losses`.

Unlike Keras losses they work element by element, divide by the number of nonzero weights rather than by
the batch size, and join the collection that `get_total_loss` adds up.
"""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .collections_ import add_to_collection, get_collection
from .scopes import name_scope
from .store import current_store
from .switches import _in_use


class Reduction:
    """How weighted losses become one number. Keras has no division by the number of nonzero weights."""

    NONE = "none"
    SUM = "weighted_sum"
    MEAN = "weighted_mean"
    SUM_OVER_BATCH_SIZE = "weighted_sum_over_batch_size"
    SUM_BY_NONZERO_WEIGHTS = SUM_OVER_NONZERO_WEIGHTS = "weighted_sum_by_nonzero_weights"


def add_loss(loss: Any, loss_collection: str | None = "losses") -> None:
    """Makes `loss` part of `get_total_loss`."""
    if loss_collection and _in_use("get_collection", "get_collection_ref"):
        add_to_collection(loss_collection, loss)


def get_losses(scope: str | None = None, loss_collection: str = "losses") -> list[Any]:
    """The losses computed so far in this step."""
    return get_collection(loss_collection, scope)


def get_regularization_losses(scope: str | None = None) -> list[Any]:
    """Like `keras.Model.losses`, for every variable built so far. Call it inside the tape."""
    return get_collection("regularization_losses", scope)


def get_regularization_loss(scope: str | None = None, name: str = "total_regularization_loss") -> tf.Tensor:
    """The sum of `get_regularization_losses`, or 0."""
    return tf.add_n(get_regularization_losses(scope) or [tf.constant(0.0)], name=name)


def get_total_loss(
    add_regularization_losses: bool = True, name: str = "total_loss", scope: str | None = None
) -> tf.Tensor:
    """The sum of the losses computed so far in this step, and of the regularization losses."""
    penalties = get_regularization_losses(scope) if add_regularization_losses else []
    return tf.add_n(get_losses(scope) + penalties, name=name)


def _reduce_losses(losses: tf.Tensor, weights: Any, reduction: str) -> tf.Tensor:
    unweighted = isinstance(weights, (int, float)) and weights == 1
    weights = tf.cast(weights, tf.float32)
    if losses.shape.rank is not None and weights.shape.rank not in (None, 0, losses.shape.rank):
        raise ValueError(f"Weights of shape {weights.shape} do not fit losses of shape {losses.shape}.")
    weighted = losses if unweighted else losses * weights
    if reduction == Reduction.NONE:
        return weighted
    if reduction == Reduction.SUM:
        return tf.reduce_sum(weighted)
    if reduction not in (Reduction.MEAN, Reduction.SUM_OVER_BATCH_SIZE, Reduction.SUM_BY_NONZERO_WEIGHTS):
        raise ValueError(f"Unknown reduction {reduction!r}.")
    if unweighted or reduction == Reduction.SUM_OVER_BATCH_SIZE:
        count = tf.cast(tf.size(losses), tf.float32)
    else:
        counted = weights if reduction == Reduction.MEAN else tf.cast(tf.not_equal(weights, 0), tf.float32)
        count = tf.reduce_sum(tf.ones_like(losses) * counted)
    return tf.math.divide_no_nan(tf.reduce_sum(weighted), count)


def compute_weighted_loss(
    losses: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    """Weighs and reduces `losses` in float32, and adds the result to `loss_collection`.

    Unlike Keras, divides by the number of nonzero weights, not by the batch size.
    """
    current_store().last_loss_was_summed = reduction == Reduction.SUM
    with name_scope(scope, "weighted_loss"):
        losses = tf.convert_to_tensor(losses)
        loss = tf.cast(_reduce_losses(tf.cast(losses, tf.float32), weights, reduction), losses.dtype)
        add_loss(loss, loss_collection)
    return loss


def _cast_alike(labels: Any, predictions: Any, dtype: tf.DType = tf.float32) -> tuple[tf.Tensor, tf.Tensor]:
    labels, predictions = tf.cast(labels, dtype), tf.cast(predictions, dtype)
    # Broadcasting labels against predictions is never what a loss means.
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def absolute_difference(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    """Unlike `keras.losses.MeanAbsoluteError`, is reduced by `compute_weighted_loss`."""
    labels, predictions = _cast_alike(labels, predictions)
    losses = tf.abs(predictions - labels)
    return compute_weighted_loss(losses, weights, scope or "absolute_difference", loss_collection, reduction)


def mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    """Unlike `keras.losses.MeanSquaredError`, is reduced by `compute_weighted_loss`."""
    labels, predictions = _cast_alike(labels, predictions)
    losses = tf.math.squared_difference(predictions, labels)
    return compute_weighted_loss(losses, weights, scope or "mean_squared_error", loss_collection, reduction)


def huber_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    delta: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    """Unlike `keras.losses.Huber`, is reduced by `compute_weighted_loss`."""
    labels, predictions = _cast_alike(labels, predictions)
    error = tf.abs(predictions - labels)
    within = tf.minimum(error, delta)
    losses = 0.5 * within * within + delta * (error - within)
    return compute_weighted_loss(losses, weights, scope or "huber_loss", loss_collection, reduction)


def log_loss(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    epsilon: float = 1e-7,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    """Unlike `keras.losses.BinaryCrossentropy`, adds `epsilon` without clipping."""
    labels, predictions = _cast_alike(labels, predictions)
    losses = -labels * tf.math.log(predictions + epsilon)
    losses -= (1 - labels) * tf.math.log(1 - predictions + epsilon)
    return compute_weighted_loss(losses, weights, scope or "log_loss", loss_collection, reduction)


def hinge_loss(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    """Unlike `keras.losses.Hinge`, always takes the labels to be 0 or 1."""
    labels, logits = _cast_alike(labels, logits)
    losses = tf.nn.relu(1 - (2 * labels - 1) * logits)
    return compute_weighted_loss(losses, weights, scope or "hinge_loss", loss_collection, reduction)


def cosine_distance(
    labels: Any,
    predictions: Any,
    axis: int | None = None,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
    dim: int | None = None,
) -> tf.Tensor:
    """Unlike `keras.losses.CosineSimilarity`, is 1 minus the product, and does not normalize its inputs."""
    if (axis is None) == (dim is None):
        raise ValueError("cosine_distance needs either axis or dim.")
    labels, predictions = _cast_alike(labels, predictions)
    losses = 1 - tf.reduce_sum(predictions * labels, dim if axis is None else axis, keepdims=True)
    return compute_weighted_loss(losses, weights, scope or "cosine_distance_loss", loss_collection, reduction)


def sigmoid_cross_entropy(
    multi_class_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    """Unlike `keras.losses.BinaryCrossentropy`, takes logits and is reduced by `compute_weighted_loss`."""
    logits = tf.convert_to_tensor(logits)
    labels, logits = _cast_alike(multi_class_labels, logits, logits.dtype)
    if label_smoothing > 0:
        labels = labels * (1 - label_smoothing) + 0.5 * label_smoothing
    losses = tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)
    return compute_weighted_loss(
        losses, weights, scope or "sigmoid_cross_entropy_loss", loss_collection, reduction
    )


def _softmax_losses(labels: Any, logits: Any, label_smoothing: float, class_axis: int) -> tf.Tensor:
    logits = tf.convert_to_tensor(logits)
    labels, logits = _cast_alike(labels, logits, logits.dtype)
    if label_smoothing > 0:
        classes = tf.cast(tf.shape(labels)[class_axis], logits.dtype)
        labels = labels * (1 - label_smoothing) + label_smoothing / classes
    return tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits)


def softmax_cross_entropy(
    onehot_labels: Any,
    logits: Any,
    weights: Any = 1.0,
    label_smoothing: float = 0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    """Unlike `keras.losses.CategoricalCrossentropy`, takes logits and sends no gradient to the labels."""
    losses = _softmax_losses(onehot_labels, logits, label_smoothing, class_axis=-1)
    return compute_weighted_loss(
        losses, weights, scope or "softmax_cross_entropy_loss", loss_collection, reduction
    )


def sparse_softmax_cross_entropy(
    labels: Any,
    logits: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
    reduction: str = Reduction.SUM_BY_NONZERO_WEIGHTS,
) -> tf.Tensor:
    """Unlike `keras.losses.SparseCategoricalCrossentropy`, takes logits and skips zero weights."""
    labels, logits = tf.convert_to_tensor(labels), tf.convert_to_tensor(logits)
    # Labels and weights may come with a last dimension of 1.
    if labels.shape.rank is None or logits.shape.rank is None:
        labels = tf.reshape(labels, tf.shape(logits)[:-1])
    elif labels.shape.rank == logits.shape.rank:
        labels = tf.squeeze(labels, -1)
    elif labels.shape.rank == logits.shape.rank - 2:
        logits = tf.squeeze(logits, -1)
    if not isinstance(weights, (int, float)):
        weights = tf.convert_to_tensor(weights)
        if weights.shape.rank is None or labels.shape.rank is None:
            weights = tf.reshape(weights, tf.shape(weights)[: tf.rank(labels)])
        elif weights.shape.rank == labels.shape.rank + 1:
            weights = tf.squeeze(weights, -1)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)
    return compute_weighted_loss(
        losses, weights, scope or "sparse_softmax_cross_entropy_loss", loss_collection, reduction
    )


def mean_pairwise_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = 1.0,
    scope: str | None = None,
    loss_collection: str | None = "losses",
) -> tf.Tensor:
    """Twice the sample variance of each example's errors, summed over the batch. Keras has no such loss."""
    labels, predictions = _cast_alike(labels, predictions)
    errors, weights = predictions - labels, tf.cast(weights, tf.float32)

    def per_example(values: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum(values, tf.range(1, tf.rank(errors)), keepdims=True)

    count = per_example(tf.ones_like(errors) * tf.cast(tf.not_equal(weights, 0), tf.float32))
    others = tf.maximum(count - 1, 0)
    squares = tf.math.divide_no_nan(per_example(tf.square(errors)), others)
    offset = tf.math.divide_no_nan(tf.square(per_example(errors)), count * others)
    with name_scope(scope, "mean_pairwise_squared_error"):
        loss = tf.reduce_sum(2 * (squares - offset) * weights)
        add_loss(loss, loss_collection)
    return loss
