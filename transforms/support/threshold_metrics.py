"""Running metrics over a list of thresholds. Predictions are probabilities."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import tensorflow as tf

from .metric_inputs import _paired, _weight_of_each
from .running_metrics import running_metric
from .scopes import variable_scope

# The label and the decision that each count is of.
_OUTCOMES = {
    "true_positives": (True, True),
    "false_negatives": (True, False),
    "true_negatives": (False, False),
    "false_positives": (False, True),
}


def _at_thresholds(
    batch: tuple[Any, Any, Any],
    thresholds: Sequence[float],
    outcomes: Sequence[str],
    formula: Callable[..., tf.Tensor],
    *collections: Any,
    checked: bool = True,
) -> tuple[tf.Tensor, tf.Tensor]:
    """`formula` of the running counts of `outcomes`. `batch` is the labels, predictions and weights."""
    labels, scores = _paired(tf.cast(batch[0], tf.bool), tf.cast(batch[1], tf.float32))
    weights = tf.reshape(_weight_of_each(batch[2], scores), [-1])
    labels, scores = tf.reshape(labels, [-1]), tf.reshape(scores, [-1])
    decisions = scores > tf.constant(thresholds, tf.float32)[:, None]

    def count(actual: bool, predicted: bool) -> tf.Tensor:
        hits = tf.equal(labels, actual) & tf.equal(decisions, predicted)
        return tf.reduce_sum(tf.cast(hits, tf.float32) * weights, axis=1)

    def check() -> None:
        tf.Assert(tf.reduce_all((scores >= 0) & (scores <= 1)), ["predictions must be in [0, 1]", scores])

    counts = {outcome: count(*_OUTCOMES[outcome]) for outcome in outcomes}
    return running_metric(counts, formula, *collections, check=check if checked else None)


def _even_thresholds(count: int, last: float = 1 + 1e-7) -> list[float]:
    return [-1e-7, *(index / (count - 1) for index in range(1, count - 1)), last]


def _interpolated_pr_area(tp: tf.Tensor, fn: tf.Tensor, fp: tf.Tensor) -> tf.Tensor:
    """Between two thresholds, true positives are taken to grow linearly with the predicted ones."""
    predicted = tp + fp
    more, fewer = predicted[:-1], predicted[1:]
    gained = tp[:-1] - tp[1:]
    slope = tf.math.divide_no_nan(gained, tf.maximum(more - fewer, 0))
    growth = tf.where((more > 0) & (fewer > 0), tf.math.divide_no_nan(more, fewer), 1.0)
    strips = slope * (gained + (tp[1:] - slope * fewer) * tf.math.log(growth))
    return tf.reduce_sum(tf.math.divide_no_nan(strips, tf.maximum(tp[1:] + fn[1:], 0)))


def streaming_auc(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    curve: str = "ROC",
    name: str | None = None,
    summation_method: str = "trapezoidal",
    thresholds: Sequence[float] | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike keras.metrics.AUC, this adds 1e-6 to the counts, and can sum a PR curve by trapezoids."""
    if curve not in ("ROC", "PR"):
        raise ValueError(f"curve must be ROC or PR, not {curve!r}.")
    if summation_method not in ("trapezoidal", "careful_interpolation", "minoring", "majoring"):
        raise ValueError(f"Unknown summation_method {summation_method!r}.")
    height = {"minoring": tf.minimum, "majoring": tf.maximum}.get(summation_method, lambda a, b: (a + b) / 2)

    def area(tp: tf.Tensor, fn: tf.Tensor, tn: tf.Tensor, fp: tf.Tensor) -> tf.Tensor:
        if (curve, summation_method) == ("PR", "careful_interpolation"):
            return _interpolated_pr_area(tp, fn, fp)
        recall = (tp + 1e-6) / (tp + fn + 1e-6)
        x, y = (fp / (fp + tn + 1e-6), recall) if curve == "ROC" else (recall, (tp + 1e-6) / (tp + fp + 1e-6))
        return tf.reduce_sum((x[:-1] - x[1:]) * height(y[:-1], y[1:]))

    cuts = _even_thresholds(num_thresholds) if thresholds is None else [-1e-7, *sorted(thresholds), 1 + 1e-7]
    with variable_scope(name, "auc"):
        batch = labels, predictions, weights
        return _at_thresholds(batch, cuts, list(_OUTCOMES), area, metrics_collections, updates_collections)


def streaming_f1_score(
    labels: Any,
    predictions: Any,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike keras.metrics.F1Score, this is the best score over evenly spaced thresholds."""

    def best(tp: tf.Tensor, fn: tf.Tensor, fp: tf.Tensor) -> tf.Tensor:
        precision, recall = tp / (1e-7 + tp + fp), tp / (1e-7 + tp + fn)
        return tf.reduce_max(2 * precision * recall / (precision + recall + 1e-7))

    outcomes = ["true_positives", "false_negatives", "false_positives"]
    with variable_scope(name, "f1"):
        batch, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
        return _at_thresholds(batch, _even_thresholds(num_thresholds), outcomes, best, *collections)


def streaming_true_positives_at_thresholds(
    labels: Any,
    predictions: Any,
    thresholds: Sequence[float],
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "true_positives"):
        batch, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
        return _at_thresholds(batch, thresholds, ["true_positives"], tf.identity, *collections)


def streaming_false_positives_at_thresholds(
    labels: Any,
    predictions: Any,
    thresholds: Sequence[float],
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "false_positives"):
        batch, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
        return _at_thresholds(batch, thresholds, ["false_positives"], tf.identity, *collections)


def streaming_true_negatives_at_thresholds(
    labels: Any,
    predictions: Any,
    thresholds: Sequence[float],
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "true_negatives"):
        batch, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
        return _at_thresholds(batch, thresholds, ["true_negatives"], tf.identity, *collections)


def streaming_false_negatives_at_thresholds(
    labels: Any,
    predictions: Any,
    thresholds: Sequence[float],
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "false_negatives"):
        batch, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
        return _at_thresholds(batch, thresholds, ["false_negatives"], tf.identity, *collections)


def _padded_share(first: tf.Tensor, second: tf.Tensor) -> tf.Tensor:
    return first / (1e-7 + first + second)


def streaming_precision_at_thresholds(
    labels: Any,
    predictions: Any,
    thresholds: Sequence[float],
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "precision_at_thresholds"):
        batch, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
        return _at_thresholds(
            batch, thresholds, ["true_positives", "false_positives"], _padded_share, *collections
        )


def streaming_recall_at_thresholds(
    labels: Any,
    predictions: Any,
    thresholds: Sequence[float],
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    with variable_scope(name, "recall_at_thresholds"):
        batch, collections = (labels, predictions, weights), (metrics_collections, updates_collections)
        return _at_thresholds(
            batch, thresholds, ["true_positives", "false_negatives"], _padded_share, *collections
        )


def streaming_sensitivity_at_specificity(
    labels: Any,
    predictions: Any,
    specificity: float,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Uses the first threshold that comes nearest to `specificity`. Keras uses the best that reaches it."""
    if not 0 <= specificity <= 1:
        raise ValueError(f"specificity must be in [0, 1], not {specificity}.")

    def sensitivity(tp: tf.Tensor, fn: tf.Tensor, tn: tf.Tensor, fp: tf.Tensor) -> tf.Tensor:
        nearest = tf.argmin(tf.abs(tn / (tn + fp + 1e-7) - specificity))
        return tf.gather(tp / (tp + fn + 1e-7), nearest)

    with variable_scope(name, "sensitivity_at_specificity"):
        batch, cuts = (labels, predictions, weights), _even_thresholds(num_thresholds)
        return _at_thresholds(
            batch, cuts, list(_OUTCOMES), sensitivity, metrics_collections, updates_collections
        )


def streaming_specificity_at_sensitivity(
    labels: Any,
    predictions: Any,
    sensitivity: float,
    weights: Any = None,
    num_thresholds: int = 200,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Uses the last threshold that comes nearest to `sensitivity`. Keras uses the best that reaches it."""
    if not 0 <= sensitivity <= 1:
        raise ValueError(f"sensitivity must be in [0, 1], not {sensitivity}.")

    def specificity(tp: tf.Tensor, fn: tf.Tensor, tn: tf.Tensor, fp: tf.Tensor) -> tf.Tensor:
        nearest = tf.argmin(tf.abs(tp / (tp + fn + 1e-7) - sensitivity)[::-1])
        return tf.gather((tn / (tn + fp + 1e-7))[::-1], nearest)

    with variable_scope(name, "specificity_at_sensitivity"):
        batch, cuts = (labels, predictions, weights), _even_thresholds(num_thresholds, last=1 - 1e-7)
        return _at_thresholds(
            batch, cuts, list(_OUTCOMES), specificity, metrics_collections, updates_collections
        )
