"""The inputs of metrics, and how they are lined up when their ranks differ by one."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .tracing import unfed


def next_if(iterator: Any, wanted: bool) -> Any:
    """The next batch; or a stand-in, for a step that only reads the value of a metric of the batches."""
    return iterator.get_next() if wanted else unfed(iterator.element_spec)


def _squeezed_towards(tensor: tf.Tensor, other: tf.Tensor) -> tf.Tensor:
    """`tensor` without its last axis, which must have size 1, if it has one axis more than `other`."""
    if tensor.shape.rank is not None and other.shape.rank is not None:
        return tf.squeeze(tensor, -1) if tensor.shape.rank == other.shape.rank + 1 else tensor
    if tensor.shape.rank is not None and (tensor.shape.rank == 0 or tensor.shape[-1] not in (1, None)):
        return tensor
    surplus = tf.cast(tf.rank(tensor) == tf.rank(other) + 1, tf.int32)
    return tf.reshape(tensor, tf.shape(tensor)[: tf.rank(tensor) - surplus])


def _paired(labels: Any, predictions: Any, dtype: Any = None) -> tuple[tf.Tensor, tf.Tensor]:
    """Labels and predictions of one shape, and of `dtype` if it is given."""
    labels, predictions = tf.convert_to_tensor(labels), tf.convert_to_tensor(predictions)
    if dtype is not None:
        labels, predictions = tf.cast(labels, dtype), tf.cast(predictions, dtype)
    labels, predictions = _squeezed_towards(labels, predictions), _squeezed_towards(predictions, labels)
    predictions.shape.assert_is_compatible_with(labels.shape)
    return labels, predictions


def _spread_over(weights: Any, values: tf.Tensor) -> tf.Tensor:
    """One weight for each of `values`, from a scalar or a tensor of the same rank."""
    if weights is None:
        return tf.ones_like(values)
    weights = tf.cast(tf.convert_to_tensor(weights, dtype_hint=values.dtype), values.dtype)
    if weights.shape.rank and values.shape.rank not in (None, weights.shape.rank):
        raise ValueError(f"Weights of shape {weights.shape} do not fit values of shape {values.shape}.")
    return tf.broadcast_to(weights, tf.shape(values))


def _ranked_like(weights: Any, values: tf.Tensor) -> Any:
    """`weights` with a last axis of size 1 added or removed, if that gives them the rank of `values`."""
    if weights is None:
        return None
    weights = _squeezed_towards(tf.convert_to_tensor(weights), values)
    if weights.shape.rank == 0:
        return weights
    if weights.shape.rank is not None and values.shape.rank is not None:
        return weights[..., None] if weights.shape.rank + 1 == values.shape.rank else weights
    missing = tf.cast(tf.rank(weights) + 1 == tf.rank(values), tf.int32)
    return tf.reshape(weights, tf.concat([tf.shape(weights), tf.ones([missing], tf.int32)], 0))


def _weight_of_each(weights: Any, values: tf.Tensor) -> tf.Tensor:
    """Unlike in NumPy's broadcasting, weights that lack one axis lack the last."""
    return _spread_over(_ranked_like(weights, values), values)
