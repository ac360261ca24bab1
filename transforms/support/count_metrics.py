"""Running counts of right and wrong decisions, and ratios of them."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .mean_metrics import _mean_of_sums
from .metric_inputs import _paired, _weight_of_each
from .running_metrics import running_metric
from .scopes import variable_scope


def _count_outcome(labels: Any, predictions: Any, weights: Any, actual: bool, predicted: bool) -> tf.Tensor:
    labels, predictions = _paired(labels, predictions, tf.bool)
    hits = tf.cast(tf.equal(labels, actual) & tf.equal(predictions, predicted), tf.float32)
    return tf.reduce_sum(hits * _weight_of_each(weights, hits))


def _share_of_first(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return _mean_of_sums(first, first + second)


def streaming_true_positives(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike in Keras, there is no threshold: any prediction but 0 is positive."""
    with variable_scope(name, "true_positives"):
        count = _count_outcome(labels, predictions, weights, actual=True, predicted=True)
        return running_metric({"count": count}, tf.identity, metrics_collections, updates_collections)


def streaming_false_positives(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike in Keras, there is no threshold: any prediction but 0 is positive."""
    with variable_scope(name, "false_positives"):
        count = _count_outcome(labels, predictions, weights, actual=False, predicted=True)
        return running_metric({"count": count}, tf.identity, metrics_collections, updates_collections)


def streaming_true_negatives(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike in Keras, there is no threshold: any prediction but 0 is positive."""
    with variable_scope(name, "true_negatives"):
        count = _count_outcome(labels, predictions, weights, actual=False, predicted=False)
        return running_metric({"count": count}, tf.identity, metrics_collections, updates_collections)


def streaming_false_negatives(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike in Keras, there is no threshold: any prediction but 0 is positive."""
    with variable_scope(name, "false_negatives"):
        count = _count_outcome(labels, predictions, weights, actual=True, predicted=False)
        return running_metric({"count": count}, tf.identity, metrics_collections, updates_collections)


def streaming_precision(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike in Keras, there is no threshold: any prediction but 0 is positive."""
    with variable_scope(name, "precision"):
        counts = {
            "true_positives/count": _count_outcome(labels, predictions, weights, True, True),
            "false_positives/count": _count_outcome(labels, predictions, weights, False, True),
        }
        return running_metric(counts, _share_of_first, metrics_collections, updates_collections)


def streaming_recall(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike in Keras, there is no threshold: any prediction but 0 is positive."""
    with variable_scope(name, "recall"):
        counts = {
            "true_positives/count": _count_outcome(labels, predictions, weights, True, True),
            "false_negatives/count": _count_outcome(labels, predictions, weights, True, False),
        }
        return running_metric(counts, _share_of_first, metrics_collections, updates_collections)


def _flat_weights(weights: Any, labels: tf.Tensor, dtype: tf.DType) -> tf.Tensor:
    weights = tf.reshape(tf.cast(1.0 if weights is None else weights, dtype), [-1])
    return tf.broadcast_to(weights, tf.shape(labels))


def _flat_classes(classes: Any) -> tf.Tensor:
    return tf.reshape(tf.cast(classes, tf.int64), [-1])


def _mean_iou_of(confusion: tf.Tensor) -> tf.Tensor:
    predicted, actual = (tf.cast(tf.reduce_sum(confusion, axis), tf.float32) for axis in (0, 1))
    both = tf.cast(tf.linalg.diag_part(confusion), tf.float32)
    either = predicted + actual - both
    seen = tf.math.count_nonzero(either, dtype=tf.float32)
    return tf.math.divide_no_nan(tf.reduce_sum(both / tf.where(either > 0, either, 1.0)), seen)


def streaming_mean_iou(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The mean over the classes that occur. The update is the confusion matrix, not the mean."""
    with variable_scope(name, "mean_iou"):
        labels, predictions = _flat_classes(labels), _flat_classes(predictions)
        cells = tf.stack([labels, predictions], axis=1)
        confusion = tf.scatter_nd(cells, _flat_weights(weights, labels, tf.float64), [num_classes] * 2)
        sums = {"total_confusion_matrix": confusion}
        return running_metric(
            sums, _mean_iou_of, metrics_collections, updates_collections, update_formula=tf.identity
        )


def streaming_mean_per_class_accuracy(
    labels: Any,
    predictions: Any,
    num_classes: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """A class that never occurs counts as 0. The update is the accuracy of each class, not their mean."""

    def each(total: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        return _mean_of_sums(count, total)

    with variable_scope(name, "mean_accuracy"):
        labels, predictions = _paired(_flat_classes(labels), _flat_classes(predictions))
        weights = _flat_weights(weights, labels, tf.float32)
        correct = tf.cast(tf.equal(labels, predictions), tf.float32)
        sums = {
            "total": tf.scatter_nd(labels[:, None], weights, [num_classes]),
            "count": tf.scatter_nd(labels[:, None], correct * weights, [num_classes]),
        }
        collections = metrics_collections, updates_collections
        return running_metric(
            sums, lambda *sums: tf.reduce_mean(each(*sums)), *collections, update_formula=each
        )
