"""Running means. Each function gives the value so far, and the value with this batch added."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .metric_inputs import _paired, _ranked_like, _squeezed_towards, _weight_of_each
from .running_metrics import running_metric
from .scopes import variable_scope


def _mean_of_sums(total: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
    return tf.math.divide_no_nan(total, tf.maximum(count, 0))


def _running_mean(
    values: Any, weights: Any, name: str | None, *collections: Any, then: Callable[[Any], Any] = tf.identity
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "mean"):
        values = tf.cast(values, tf.float32)
        weights = _weight_of_each(weights, values)
        sums = {"total": tf.reduce_sum(values * weights), "count": tf.reduce_sum(weights)}
        return running_metric(sums, lambda total, count: then(_mean_of_sums(total, count)), *collections)


def streaming_mean(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike calling keras.metrics.Mean, this moves the metric only if a step gives out the update."""
    return _running_mean(values, weights, name, metrics_collections, updates_collections)


def streaming_mean_tensor(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """A mean for each element. The shape of `values` must be known."""
    with variable_scope(name, "mean"):
        values = tf.cast(values, tf.float32)
        values.shape.assert_is_fully_defined()
        weights = _weight_of_each(weights, values)
        sums = {"total_tensor": values * weights, "count_tensor": weights}
        return running_metric(sums, _mean_of_sums, metrics_collections, updates_collections)


def streaming_accuracy(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike keras.metrics.Accuracy, this casts the predictions to the type of the labels."""
    labels, predictions = _paired(labels, predictions)
    correct = tf.equal(tf.cast(predictions, labels.dtype), labels)
    return _running_mean(correct, weights, name or "accuracy", metrics_collections, updates_collections)


def streaming_mean_absolute_error(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike in Keras's error metrics, weights apply to elements, not to the means of rows."""
    labels, predictions = _paired(labels, predictions)
    errors = tf.abs(predictions - labels)
    return _running_mean(
        errors, weights, name or "mean_absolute_error", metrics_collections, updates_collections
    )


def streaming_mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike in Keras's error metrics, weights apply to elements, not to the means of rows."""
    errors = tf.math.squared_difference(*_paired(labels, predictions))
    return _running_mean(
        errors, weights, name or "mean_squared_error", metrics_collections, updates_collections
    )


def streaming_root_mean_squared_error(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The root of the running mean, not the mean of each batch's root."""
    errors = tf.math.squared_difference(*_paired(labels, predictions))
    name = name or "root_mean_squared_error"
    return _running_mean(errors, weights, name, metrics_collections, updates_collections, then=tf.sqrt)


def streaming_mean_relative_error(
    labels: Any,
    predictions: Any,
    normalizer: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """An element whose normalizer is 0 counts as no error."""
    labels, predictions = _paired(labels, predictions)
    normalizer = _squeezed_towards(tf.convert_to_tensor(normalizer), predictions)
    predictions.shape.assert_is_compatible_with(normalizer.shape)
    errors = tf.math.divide_no_nan(tf.abs(labels - predictions), normalizer)
    return _running_mean(
        errors, weights, name or "mean_relative_error", metrics_collections, updates_collections
    )


def streaming_mean_cosine_distance(
    labels: Any,
    predictions: Any,
    dim: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike keras.metrics.CosineSimilarity, this takes the vectors to be normalised already."""
    labels, predictions = _paired(labels, predictions)
    cosines = tf.reduce_sum(predictions * labels, dim, keepdims=True)
    weights, name = _ranked_like(weights, predictions), name or "mean_cosine_distance"
    return _running_mean(
        cosines, weights, name, metrics_collections, updates_collections, then=lambda mean: 1.0 - mean
    )


def streaming_percentage_below(
    values: Any,
    threshold: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """A fraction between 0 and 1, despite the name."""
    name = name or "percentage_below_threshold"
    return _running_mean(tf.less(values, threshold), weights, name, metrics_collections, updates_collections)
