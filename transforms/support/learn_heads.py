"""The losses, metrics and predictions of `tf.contrib.learn`'s canned models."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .heads import _class_losses, _label_rows, _logit_for_each_class
from .lookup_tables import index_table_from_tensor
from .mean_metrics import streaming_accuracy, streaming_mean
from .summaries import scalar_summary
from .threshold_metrics import (
    streaming_auc,
    streaming_precision_at_thresholds,
    streaming_recall_at_thresholds,
)


class LearnHead:
    """Trains on the mean of the weighted losses, and reports their sum over that of the weights."""

    scope: str
    default_key: str

    def __init__(self, width: int, weight_column_name: str | None) -> None:
        self.width, self.weight_column_name = width, weight_column_name

    def loss(self, features: Any, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        scalar_summary("loss", self.average_loss(features, labels, logits))
        return tf.reduce_mean(self.losses(labels, logits) * self.weights(features))

    def average_loss(self, features: Any, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        losses, weights = self.losses(labels, logits), self.weights(features)
        return tf.reduce_sum(losses * weights) / tf.reduce_sum(tf.ones_like(losses) * weights)

    def weights(self, features: Any) -> Any:
        if not self.weight_column_name:
            return 1.0
        weights = tf.cast(features[self.weight_column_name], tf.float32)
        return weights[:, None] if weights.shape.rank == 1 else weights

    def losses(self, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError


class LearnRegressionHead(LearnHead):
    scope, default_key = "regression_head", "scores"

    def losses(self, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        return tf.math.squared_difference(logits, tf.cast(_label_rows(labels, self.width), tf.float32))

    def metrics(self, features: Any, labels: Any, logits: tf.Tensor) -> dict[str, Any]:
        return {}

    def predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"scores": logits[:, 0] if self.width == 1 else logits}


class LearnClassificationHead(LearnHead):
    default_key = "classes"

    def __init__(self, n_classes: int, weight_column_name: str | None, label_keys: Any) -> None:
        if n_classes is None or n_classes < 2:
            raise ValueError(f"n_classes must be at least 2, not {n_classes}.")
        if label_keys and not 2 < len(label_keys) == n_classes:
            raise ValueError("label_keys needs more than two classes, and one key for each.")
        super().__init__(1 if n_classes == 2 else int(n_classes), weight_column_name)
        self.scope = "binary_logistic_head" if n_classes == 2 else "multi_class_head"
        self.label_keys = tuple(label_keys or ())

    def losses(self, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        classes = _label_rows(labels, 1)
        if self.label_keys:
            classes = index_table_from_tensor(self.label_keys).lookup(classes)
        return _class_losses(classes, logits)

    def metrics(self, features: Any, labels: Any, logits: tf.Tensor) -> dict[str, Any]:
        labels, weights, predicted = _label_rows(labels, 1), self.weights(features), self.predictions(logits)
        metrics = {"accuracy": streaming_accuracy(labels, predicted["classes"][:, None], weights)}
        if self.width > 1:
            return metrics
        logistic, positives = predicted["logistic"], streaming_mean(tf.cast(labels, tf.float32), weights)
        precision = streaming_precision_at_thresholds(labels, logistic, [0.5], weights)
        recall = streaming_recall_at_thresholds(labels, logistic, [0.5], weights)
        decided = tf.cast(logistic >= 0.5, tf.float32)
        return metrics | {
            "labels/prediction_mean": streaming_mean(logistic, weights),
            "labels/actual_label_mean": positives,
            "accuracy/baseline_label_mean": positives,
            "auc": streaming_auc(labels, logistic, weights),
            "auc_precision_recall": streaming_auc(labels, logistic, weights, curve="PR"),
            "accuracy/threshold_0.500000_mean": streaming_accuracy(labels, decided, weights),
            "precision/positive_threshold_0.500000_mean": tuple(map(tf.squeeze, precision)),
            "recall/positive_threshold_0.500000_mean": tuple(map(tf.squeeze, recall)),
        }

    def predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        scores = _logit_for_each_class(logits)
        chosen = tf.argmax(scores, 1)
        return {
            "logits": logits,
            **({"logistic": tf.sigmoid(logits)} if self.width == 1 else {}),
            "probabilities": tf.nn.softmax(scores),
            "classes": tf.gather(self.label_keys, chosen) if self.label_keys else chosen,
        }
