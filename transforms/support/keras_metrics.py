"""Stock Keras metrics that may be made inside a step."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .store import current_store
from .tracing import once
from .variables import register_variable


def _lined_up(batch: dict[str, Any]) -> dict[str, Any]:
    """Where Keras would add an axis to one of labels and predictions, this takes it from the other."""
    batch = {name: tf.convert_to_tensor(value) for name, value in batch.items() if value is not None}
    for one, other in [("y_true", "y_pred"), ("y_pred", "y_true")] if "y_true" in batch else []:
        rank = batch[one].shape.rank
        if rank and rank - 1 == batch[other].shape.rank and batch[one].shape[-1] == 1:
            batch[one] = tf.squeeze(batch[one], -1)
    if "sample_weight" in batch and batch["sample_weight"].shape.rank == 0:  # Keras would count it once
        examples = tf.shape(next(iter(batch.values())))[:1]
        batch["sample_weight"] = tf.fill(examples, batch["sample_weight"])
    return batch


def keras_metric(make: Callable[..., keras.metrics.Metric], /, *args: Any, **kwargs: Any) -> Any:
    """`make(*args, **kwargs)`, once however often the step is traced. `initialize` can reset its variables.

    Unlike a plain Keras metric's, its `update_state` returns an op, and it still has `reset_states`.
    """

    def create() -> keras.metrics.Metric:
        metric, store = make(*args, **kwargs), current_store()
        for variable in metric.variables:
            name = store.claim_name(store.name_scope + variable.name)
            zeros = functools.partial(tf.zeros, variable.shape, variable.dtype)
            register_variable(variable.value, name, zeros, collections=[])
        update_state = metric.update_state

        def update(*batch: Any, **named: Any) -> Any:
            update_state(**_lined_up(inspect.signature(update_state).bind(*batch, **named).arguments))
            return tf.no_op()

        metric.update_state, metric.reset_states = update, metric.reset_state
        return metric

    return once(create)


def binary_accuracy_metric(name: str = "binary_accuracy", dtype: Any = None, threshold: float = 0.5) -> Any:
    """Unlike keras.metrics.BinaryAccuracy, this counts a batch of rank 1 as one row."""

    def row_accuracy(y_true: tf.Tensor, y_pred: tf.Tensor) -> tf.Tensor:
        correct = tf.equal(y_true, tf.cast(y_pred > threshold, y_true.dtype))
        return tf.reduce_mean(tf.cast(correct, tf.float32), axis=-1)

    return keras.metrics.MeanMetricWrapper(row_accuracy, name, dtype)


def mean_iou_metric(num_classes: int, name: str | None = None, dtype: Any = None) -> Any:
    """By default keras.metrics.MeanIoU rounds weights down to whole numbers."""
    return keras.metrics.MeanIoU(num_classes, name, dtype or "float32")
