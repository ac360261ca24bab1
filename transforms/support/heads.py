"""From a canned model's logits to its loss, metrics and predictions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from .column_base import ColumnBatch
from .columns import NumericColumn
from .count_metrics import streaming_precision, streaming_recall
from .export_outputs import ClassificationOutput, PredictOutput, RegressionOutput
from .lookup_tables import index_table_from_tensor
from .losses import Reduction, compute_weighted_loss
from .mean_metrics import streaming_accuracy, streaming_mean
from .scopes import name_scope
from .summaries import scalar_summary
from .threshold_metrics import streaming_auc


def _label_rows(labels: Any, width: int) -> tf.Tensor:
    if labels is None or isinstance(labels, tf.SparseTensor | Mapping):
        raise ValueError(f"The labels must be one dense tensor, not {labels!r}.")
    labels = tf.convert_to_tensor(labels)
    labels = labels[:, None] if labels.shape.rank == 1 else labels
    if not labels.shape.is_compatible_with([None, width]):
        raise ValueError(f"The labels have the shape {labels.shape}, but the model needs (None, {width}).")
    return tf.ensure_shape(labels, [None, width])


def _class_losses(classes: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """One logit stands for two classes."""
    if logits.shape[1] == 1:
        return tf.nn.sigmoid_cross_entropy_with_logits(tf.cast(classes, tf.float32), logits)
    if not classes.dtype.is_integer:
        raise ValueError(f"The labels must be integers, not {classes.dtype.name}.")
    return tf.nn.sparse_softmax_cross_entropy_with_logits(tf.cast(classes[:, 0], tf.int64), logits)[:, None]


def _logit_for_each_class(logits: tf.Tensor) -> tf.Tensor:
    return tf.concat([tf.zeros_like(logits), logits], 1) if logits.shape[1] == 1 else logits


class Head:
    """Unlike a Keras loss, by default sums over the batch, so the step size grows with the batch."""

    def __init__(self, width: int, weight_column: Any, loss_reduction: str) -> None:
        if loss_reduction == Reduction.NONE:
            raise ValueError("loss_reduction cannot be NONE.")
        self.width, self.loss_reduction = width, loss_reduction
        self.weight_column = NumericColumn(weight_column) if isinstance(weight_column, str) else weight_column

    @property
    def logits_dimension(self) -> int:
        return self.width

    def loss(self, features: Any, labels: Any, logits: tf.Tensor) -> tf.Tensor:
        logits = tf.ensure_shape(logits, [None, self.width])
        losses, weights = self.losses(self.targets(labels), logits), self.weights(features)
        loss = compute_weighted_loss(losses, weights, reduction=self.loss_reduction)
        with name_scope(""):
            scalar_summary("loss", loss)
            if self.loss_reduction == Reduction.SUM:
                scalar_summary("average_loss", loss / tf.reduce_sum(weights * tf.ones_like(losses)))
        return loss

    def weights(self, features: Any) -> Any:
        return 1.0 if self.weight_column is None else ColumnBatch(features)[self.weight_column]

    def targets(self, labels: Any) -> tf.Tensor:
        raise NotImplementedError

    def losses(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        raise NotImplementedError


class RegressionHead(Head):
    """Squared error."""

    def targets(self, labels: Any) -> tf.Tensor:
        return tf.cast(_label_rows(labels, self.width), tf.float32)

    def losses(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return tf.math.squared_difference(logits, targets)

    def metrics(self, features: Any, labels: Any, logits: tf.Tensor) -> dict[str, Any]:
        targets, weights = self.targets(labels), self.weights(features)
        return {
            "average_loss": streaming_mean(self.losses(targets, logits), weights),
            "label/mean": streaming_mean(targets, weights),
            "prediction/mean": streaming_mean(logits, weights),
        }

    def predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"predictions": logits}

    def export_outputs(self, predictions: dict[str, tf.Tensor]) -> dict[str, Any]:
        value = RegressionOutput(predictions["predictions"])
        return {"serving_default": value, "regression": value, "predict": PredictOutput(predictions)}


class ClassificationHead(Head):
    """Cross-entropy: of one sigmoid for two classes, of a softmax for more."""

    def __init__(
        self, n_classes: int, weight_column: Any, label_vocabulary: Any, loss_reduction: str
    ) -> None:
        if n_classes is None or n_classes < 2:
            raise ValueError(f"n_classes must be at least 2, not {n_classes}.")
        super().__init__(1 if n_classes == 2 else int(n_classes), weight_column, loss_reduction)
        self.n_classes = int(n_classes)
        self.vocabulary = None if label_vocabulary is None else tuple(label_vocabulary)

    def targets(self, labels: Any) -> tf.Tensor:
        classes = _label_rows(labels, 1)
        if self.vocabulary:
            classes = index_table_from_tensor(self.vocabulary).lookup(classes)
        elif classes.dtype == tf.string:
            raise ValueError("Labels that are strings need a label_vocabulary.")
        numbers = tf.cast(classes, tf.float32)
        in_range = tf.reduce_all((numbers >= 0) & (numbers <= self.n_classes - 1))
        tf.Assert(in_range, [f"The labels must be classes from 0 to {self.n_classes - 1}:", classes])
        return numbers if self.width == 1 else classes

    def losses(self, targets: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
        return _class_losses(targets, logits)

    def metrics(self, features: Any, labels: Any, logits: tf.Tensor) -> dict[str, Any]:
        targets, weights, predicted = self.targets(labels), self.weights(features), self.predictions(logits)
        chosen = predicted["class_ids"]
        metrics = {
            "average_loss": streaming_mean(self.losses(targets, logits), weights),
            "accuracy": streaming_accuracy(targets, chosen, weights),
        }
        if self.width > 1:
            return metrics
        logistic, positives = predicted["logistic"], streaming_mean(targets, weights)
        return metrics | {
            "precision": streaming_precision(targets, chosen, weights),
            "recall": streaming_recall(targets, chosen, weights),
            "prediction/mean": streaming_mean(logistic, weights),
            "label/mean": positives,
            "accuracy_baseline": tuple(tf.maximum(share, 1 - share) for share in positives),
            "auc": streaming_auc(targets, logistic, weights),
            "auc_precision_recall": streaming_auc(targets, logistic, weights, curve="PR"),
        }

    def predictions(self, logits: tf.Tensor) -> dict[str, tf.Tensor]:
        names = tf.constant(self.vocabulary or [str(number) for number in range(self.n_classes)])
        scores = _logit_for_each_class(logits)
        chosen, copies = tf.argmax(scores, 1)[:, None], [tf.shape(logits)[0], 1]
        return {
            "logits": logits,
            **({"logistic": tf.sigmoid(logits)} if self.width == 1 else {}),
            "probabilities": tf.nn.softmax(scores),
            "class_ids": chosen,
            "classes": tf.gather(names, chosen),
            "all_class_ids": tf.tile(tf.range(self.n_classes)[None], copies),
            "all_classes": tf.tile(names[None], copies),
        }

    def export_outputs(self, predictions: dict[str, tf.Tensor]) -> dict[str, Any]:
        classes = ClassificationOutput(predictions["probabilities"], predictions["all_classes"])
        return {
            "serving_default": classes,
            "classification": classes,
            **({"regression": RegressionOutput(predictions["logistic"])} if self.width == 1 else {}),
            "predict": PredictOutput(predictions),
        }


def multi_class_head(
    n_classes: int,
    weight_column: Any = None,
    label_vocabulary: Any = None,
    loss_reduction: str = Reduction.SUM_OVER_BATCH_SIZE,
) -> ClassificationHead:
    if n_classes is None or n_classes <= 2:
        raise ValueError(f"n_classes must be more than 2, not {n_classes}; use binary_classification_head.")
    return ClassificationHead(n_classes, weight_column, label_vocabulary, loss_reduction)


def binary_classification_head(
    weight_column: Any = None,
    *,
    label_vocabulary: Any = None,
    loss_reduction: str = Reduction.SUM_OVER_BATCH_SIZE,
) -> ClassificationHead:
    return ClassificationHead(2, weight_column, label_vocabulary, loss_reduction)


def regression_head(
    weight_column: Any = None, label_dimension: int = 1, loss_reduction: str = Reduction.SUM_OVER_BATCH_SIZE
) -> RegressionHead:
    return RegressionHead(label_dimension, weight_column, loss_reduction)
