"""The metrics that only tf.contrib had. They take the predictions before the labels."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from .count_metrics import _count_outcome, _share_of_first
from .mean_metrics import streaming_mean
from .metric_inputs import _paired, _weight_of_each
from .running_metrics import running_metric
from .scopes import variable_scope
from .threshold_metrics import _at_thresholds, _padded_share


def aggregate_metrics(*value_update_tuples: tuple[Any, Any]) -> tuple[list[Any], list[Any]]:
    """The values of the metrics, and their updates."""
    values, updates = zip(*value_update_tuples, strict=True)
    return list(values), list(updates)


def aggregate_metric_map(names_to_tuples: Mapping[Any, Any]) -> tuple[dict[Any, Any], dict[Any, Any]]:
    """The values of the metrics by name, and their updates by name."""
    values, updates = aggregate_metrics(*names_to_tuples.values())
    return dict(zip(names_to_tuples, values, strict=True)), dict(zip(names_to_tuples, updates, strict=True))


def batch_accuracy(predictions: Any, labels: Any, weights: Any = None, name: str | None = None) -> tf.Tensor:
    """The accuracy of one batch. Unlike a Keras metric, it keeps no state."""
    correct = tf.cast(tf.equal(predictions, labels), tf.float32)
    if weights is None:
        return tf.reduce_mean(correct, name=name)
    weights = weights * tf.ones_like(correct)
    return tf.divide(tf.reduce_sum(correct * weights), tf.reduce_sum(weights), name=name)


def streaming_in_top_k(
    predictions: Any,
    labels: Any,
    k: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """How often an example's one label is among the best `k` classes. All that tie for a place count."""
    hits = tf.math.in_top_k(labels, predictions, k)
    return streaming_mean(hits, weights, metrics_collections, updates_collections, name or f"recall_at_{k}")


def streaming_count(
    values: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The number of elements so far, or the sum of their weights."""
    with variable_scope(name, "count"):
        count = tf.reduce_sum(_weight_of_each(weights, tf.ones_like(values, tf.float32)))
        return running_metric({"count": count}, tf.identity, metrics_collections, updates_collections)


def streaming_false_positive_rate(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "false_positive_rate"):
        counts = {
            "false_positives/count": _count_outcome(labels, predictions, weights, False, True),
            "true_negatives/count": _count_outcome(labels, predictions, weights, False, False),
        }
        return running_metric(counts, _share_of_first, metrics_collections, updates_collections)


def streaming_false_positive_rate_at_thresholds(
    predictions: Any,
    labels: Any,
    thresholds: Sequence[float],
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "false_positive_rate_at_thresholds"):
        batch, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
        outcomes = ["true_negatives", "false_positives"]
        return _at_thresholds(batch, thresholds, outcomes, _error_rate, *collections, checked=False)


def streaming_false_negative_rate(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "false_negative_rate"):
        counts = {
            "false_negatives/count": _count_outcome(labels, predictions, weights, True, False),
            "true_positives/count": _count_outcome(labels, predictions, weights, True, True),
        }
        return running_metric(counts, _share_of_first, metrics_collections, updates_collections)


def streaming_false_negative_rate_at_thresholds(
    predictions: Any,
    labels: Any,
    thresholds: Sequence[float],
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "false_negative_rate_at_thresholds"):
        batch, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
        outcomes = ["true_positives", "false_negatives"]
        return _at_thresholds(batch, thresholds, outcomes, _error_rate, *collections, checked=False)


def _error_rate(right: tf.Tensor, wrong: tf.Tensor) -> tf.Tensor:
    return _padded_share(wrong, right)


def streaming_outcomes_at_thresholds(
    outcome: str, predictions: Any, labels: Any, thresholds: Sequence[float], weights: Any = None
) -> tuple[tf.Tensor, tf.Tensor]:
    """Counts "true_positives" or the like. The predictions need not be probabilities."""
    return _at_thresholds((labels, predictions, weights), thresholds, [outcome], tf.identity, checked=False)


def _moment_increments(
    sums: Sequence[tf.Tensor], x: tf.Tensor, y: tf.Tensor, weights: tf.Tensor
) -> list[tf.Tensor]:
    """What a batch adds to the count, the two means and the co-moment, by Chan's pairwise formula."""
    count, mean_x, mean_y, _ = sums
    size = tf.reduce_sum(weights)
    own_x, own_y = (tf.math.divide_no_nan(tf.reduce_sum(part * weights), size) for part in (x, y))
    shift_x, shift_y, share = own_x - mean_x, own_y - mean_y, tf.math.divide_no_nan(size, count + size)
    within = tf.reduce_sum((x - own_x) * (y - own_y) * weights)
    between = shift_x * shift_y * (count * size / (count + size))
    return [size, shift_x * share, shift_y * share, within + between]


def _covariances(
    pairs: Mapping[str, tuple[tf.Tensor, tf.Tensor]],
    weights: tf.Tensor,
    formula: Callable[..., tf.Tensor],
    *collections: Any,
) -> tuple[tf.Tensor, tf.Tensor]:
    """`formula` of the running covariance of each pair. The keys are prefixes for the variables."""
    moments = ("count", "mean_prediction", "mean_label", "comoment")
    starts = range(0, 4 * len(pairs), 4)

    def increments(*sums: tf.Tensor) -> list[tf.Tensor]:
        each = zip(starts, pairs.values(), strict=True)
        return tf.nest.flatten([_moment_increments(sums[i : i + 4], x, y, weights) for i, (x, y) in each])

    def result(*sums: tf.Tensor) -> tf.Tensor:
        return formula(*(tf.where(sums[i] <= 1, float("nan"), sums[i + 3] / (sums[i] - 1)) for i in starts))

    scalars = {prefix + moment: tf.zeros([]) for prefix in pairs for moment in moments}
    return running_metric(scalars, result, *collections, increments=increments)


def streaming_covariance(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The unbiased covariance. It is NaN until the weights add up to more than 1."""
    with variable_scope(name, "covariance"):
        y, x = _paired(labels, predictions)
        return _covariances(
            {"": (x, y)}, _weight_of_each(weights, y), tf.identity, metrics_collections, updates_collections
        )


def streaming_pearson_correlation(
    predictions: Any,
    labels: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike keras.metrics.PearsonCorrelation, this is over all examples so far, not a mean over rows."""

    def correlation(covariance: tf.Tensor, of_x: tf.Tensor, of_y: tf.Tensor) -> tf.Tensor:
        return covariance / (tf.sqrt(of_x) * tf.sqrt(of_y))

    with variable_scope(name, "pearson_r"):
        y, x = _paired(labels, predictions)
        pairs = {"covariance/": (x, y), "variance_predictions/": (x, x), "variance_labels/": (y, y)}
        return _covariances(
            pairs, _weight_of_each(weights, y), correlation, metrics_collections, updates_collections
        )
