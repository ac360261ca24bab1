"""Running metrics of the k best predictions. The labels of an example are a set, dense or sparse."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .metric_inputs import _spread_over
from .running_metrics import running_metric
from .scopes import name_scope


def _name_at_k(name: str, k: int | None, class_id: int | None = None) -> str:
    return f"{name}_at_{'k' if k is None else k}" + ("" if class_id is None else f"_class{class_id}")


def _label_sets(labels: Any, chosen: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Dense labels with the rank of `chosen`, and which of them are given and are not padding."""
    shape = tf.concat([tf.shape(chosen)[:-1], [-1]], 0)
    if isinstance(labels, tf.SparseTensor):
        given = tf.sparse.to_dense(labels.with_values(tf.ones_like(labels.values, tf.bool)))
        labels = tf.sparse.to_dense(labels)
    else:
        given = tf.ones_like(labels, tf.bool)
    return tf.reshape(tf.cast(labels, tf.int64), shape), tf.reshape(given, shape)


def _is_among(classes: tf.Tensor, members: tf.Tensor, counted: tf.Tensor) -> tf.Tensor:
    matches = tf.equal(classes[..., :, None], members[..., None, :])
    return tf.reduce_any(matches & counted[..., None, :], axis=-1)


def _distinct(classes: tf.Tensor, counted: tf.Tensor) -> tf.Tensor:
    """`counted`, without the repeats of a class within a row."""
    places = tf.range(tf.shape(classes)[-1])
    earlier = counted[..., None, :] & (places < places[:, None])
    return counted & ~tf.reduce_any(tf.equal(classes[..., :, None], classes[..., None, :]) & earlier, axis=-1)


def _count_in_rows(flags: tf.Tensor) -> tf.Tensor:
    return tf.reduce_sum(tf.cast(flags, tf.float64), axis=-1)


def _share_at_k(
    mistake: str, batch: tuple[Any, Any, Any], k: int | None, class_id: int | None, *collections: Any
) -> tuple[tf.Tensor, tf.Tensor]:
    """The share of hits among hits and mistakes. `batch` is the labels, the chosen classes and weights."""
    chosen = tf.cast(batch[1], tf.int64)
    labels, given = _label_sets(batch[0], chosen)
    picked = tf.ones_like(chosen, tf.bool)
    if class_id is not None:
        given, picked = given & tf.equal(labels, class_id), tf.equal(chosen, class_id)
    given, picked = _distinct(labels, given), _distinct(chosen, picked)
    hits = _count_in_rows(picked & _is_among(chosen, labels, given))
    mistakes = _count_in_rows(picked if mistake == "false_positive" else given) - hits
    weights = _spread_over(batch[2], hits)
    sums = {
        _name_at_k("true_positive", k, class_id): tf.reduce_sum(hits * weights),
        _name_at_k(mistake, k, class_id): tf.reduce_sum(mistakes * weights),
    }
    return running_metric(sums, lambda right, wrong: right / (right + wrong), *collections)


def streaming_precision_at_top_k(
    labels: Any,
    predictions_idx: Any,
    k: int | None = None,
    class_id: int | None = None,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Precision of classes that are already chosen. Unlike in Keras, it is NaN while nothing is counted."""
    with name_scope(name, _name_at_k("precision", k, class_id)):
        batch = labels, predictions_idx, weights
        return _share_at_k("false_positive", batch, k, class_id, metrics_collections, updates_collections)


def streaming_precision_at_k(
    labels: Any,
    predictions: Any,
    k: int,
    class_id: int | None = None,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike keras.metrics.Precision with `top_k`, this takes class numbers as labels."""
    chosen = tf.math.top_k(predictions, k).indices
    return streaming_precision_at_top_k(
        labels, chosen, k, class_id, weights, metrics_collections, updates_collections, name
    )


def streaming_recall_at_top_k(
    labels: Any,
    predictions_idx: Any,
    k: int | None = None,
    class_id: int | None = None,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Recall of classes that are already chosen. Unlike in Keras, it is NaN while nothing is counted."""
    with name_scope(name, _name_at_k("recall", k, class_id)):
        batch = labels, predictions_idx, weights
        return _share_at_k("false_negative", batch, k, class_id, metrics_collections, updates_collections)


def streaming_recall_at_k(
    labels: Any,
    predictions: Any,
    k: int,
    class_id: int | None = None,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """Unlike keras.metrics.Recall with `top_k`, this takes class numbers as labels."""
    chosen = tf.math.top_k(predictions, k).indices
    return streaming_recall_at_top_k(
        labels, chosen, k, class_id, weights, metrics_collections, updates_collections, name
    )


def _average_precision(
    labels: Any, chosen: Any, weights: Any, classes: Any, *collections: Any
) -> tuple[tf.Tensor, tf.Tensor]:
    """If the number of `classes` is given, labels beyond it become -1."""
    chosen = tf.cast(chosen, tf.int64)
    k, is_sparse = chosen.shape[-1], isinstance(labels, tf.SparseTensor)
    if not k:
        raise ValueError(
            f"The number of chosen classes must be known and positive: the shape is {chosen.shape}."
        )
    labels, given = _label_sets(labels, chosen)
    if classes is not None:
        labels = tf.where(labels >= tf.cast(classes, tf.int64), tf.constant(-1, tf.int64), labels)
    hits = tf.cast(_is_among(chosen, labels, given), tf.float64)
    precisions = tf.cumsum(hits, axis=-1) / tf.range(1, k + 1, dtype=tf.float64)
    relevant = _count_in_rows(_distinct(labels, given) if is_sparse else labels >= 0)
    averages = tf.reduce_sum(precisions * hits, axis=-1) / tf.minimum(relevant, k)
    weights = _spread_over(weights, averages)
    divisor = "max" if classes is None else "max_1"  # in TF1, an op took the name first
    sums = {divisor: tf.reduce_sum(weights), "total": tf.reduce_sum(averages * weights)}
    return running_metric(sums, lambda most, total: tf.math.divide_no_nan(total, most), *collections)


def streaming_average_precision_at_k(
    labels: Any,
    predictions: Any,
    k: int,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """The mean, over examples, of the average precision at the places of the relevant classes."""
    with name_scope(name, _name_at_k("average_precision", k)):
        chosen, classes = tf.math.top_k(predictions, k).indices, tf.shape(predictions)[-1]
        return _average_precision(labels, chosen, weights, classes, metrics_collections, updates_collections)


def streaming_average_precision_at_top_k(
    labels: Any,
    predictions_idx: Any,
    weights: Any = None,
    metrics_collections: Any = None,
    updates_collections: Any = None,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """`streaming_average_precision_at_k` for classes that are already chosen, the best first."""
    with name_scope(name, "average_precision_at_top_k"):
        return _average_precision(
            labels, predictions_idx, weights, None, metrics_collections, updates_collections
        )
