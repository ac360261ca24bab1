"""Batch normalization that leaves it to each step whether the moving averages move."""

from __future__ import annotations

import contextlib
from typing import Any

import keras
import tensorflow as tf

from .collections_ import add_to_collections
from .dropout import _by_flag, _known_flag
from .pending_updates import PendingUpdate
from .store import current_store

_SMALLEST_FUSED_EPSILON = 1.001e-5


def _fused_normalize(
    inputs: tf.Tensor, weights: dict[str, Any], axis: int, epsilon: float, training: Any
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The output, the mean, and the variance with its n / (n - 1) correction."""
    size = weights["moving_mean"].shape
    gamma = tf.ones(size) if weights["gamma"] is None else tf.convert_to_tensor(weights["gamma"])
    beta = tf.zeros(size) if weights["beta"] is None else tf.convert_to_tensor(weights["beta"])
    images = inputs[:, None, None, :] if inputs.shape.rank == 2 else inputs

    def normalize(is_training: bool) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
        keys = ("moving_mean", "moving_variance")
        mean, variance = (
            tf.zeros([0]) if is_training else tf.convert_to_tensor(weights[key]) for key in keys
        )
        results = tf.raw_ops.FusedBatchNormV3(
            x=images,
            scale=gamma,
            offset=beta,
            mean=mean,
            variance=variance,
            epsilon=max(epsilon, _SMALLEST_FUSED_EPSILON),
            data_format="NHWC" if axis == inputs.shape.rank - 1 else "NCHW",
            is_training=is_training,
        )
        return results[:3] if is_training else (results[0], mean, variance)

    outputs, mean, variance = _by_flag(training, lambda: normalize(True), lambda: normalize(False))
    return tf.squeeze(outputs, [1, 2]) if inputs.shape.rank == 2 else outputs, mean, variance


def _plain_normalize(
    inputs: tf.Tensor,
    weights: dict[str, Any],
    axes: list[int],
    epsilon: Any,
    training: Any,
    batch_weights: Any = None,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """The output, the mean and the variance. `axes` are those that keep statistics of their own."""
    mean, variance = weights["moving_mean"], weights["moving_variance"]
    rank, known = inputs.shape.rank, _known_flag(training)
    if known is not False:
        values, others = tf.cast(inputs, mean.dtype), [axis for axis in range(rank) if axis not in axes]
        if batch_weights is None:
            batch = tf.nn.moments(values, others, keepdims=len(axes) > 1)
        else:
            batch = tf.nn.weighted_moments(values, others, tf.reshape(batch_weights, [-1] + [1] * (rank - 1)))
        if known:
            mean, variance = batch
        else:
            flag = tf.reshape(training, [])  # a flag of unknown shape would hide the shape of the output
            mean, variance = tf.where(flag, batch[0], mean), tf.where(flag, batch[1], variance)

    def spread(value: Any) -> tf.Tensor | None:
        if value is not None and axes != [rank - 1]:
            value = tf.reshape(value, [inputs.shape[axis] if axis in axes else 1 for axis in range(rank)])
        return None if value is None else tf.cast(value, inputs.dtype)

    statistics = map(spread, (mean, variance, weights["beta"], weights["gamma"]))
    return tf.nn.batch_normalization(inputs, *statistics, epsilon), mean, variance


def _offer_statistics(
    weights: dict[str, Any],
    statistics: Any,
    decay: Any,
    training: Any,
    collections: Any,
    zero_debias: bool = False,
) -> None:
    """Puts the updates of both averages in `collections`; with None, applies them now."""
    known = _known_flag(training)
    if known is False:
        return
    for key, value in zip(("moving_mean", "moving_variance"), statistics, strict=True):
        debias = zero_debias and key == "moving_mean"
        update = PendingUpdate(weights[key], value, decay, debias, when=known or training)
        if collections is None:
            update.apply()
        else:
            add_to_collections(collections, update)


class BatchNormalization(keras.layers.Layer):
    """`keras.layers.BatchNormalization`, with these differences.

    A training call does not move the averages: it puts the updates in "update_ops", for `apply_updates`.
    On images the moving variance is corrected by n / (n - 1), unless `fused` is False. A layer that is not
    trainable still normalizes by the batch in training. `training` and `momentum` may be tensors.
    """

    def __init__(
        self,
        axis: Any = -1,
        momentum: Any = 0.99,
        epsilon: float = 1e-3,
        center: bool = True,
        scale: bool = True,
        beta_initializer: Any = "zeros",
        gamma_initializer: Any = "ones",
        moving_mean_initializer: Any = "zeros",
        moving_variance_initializer: Any = "ones",
        beta_regularizer: Any = None,
        gamma_regularizer: Any = None,
        beta_constraint: Any = None,
        gamma_constraint: Any = None,
        renorm: bool = False,
        renorm_clipping: Any = None,
        renorm_momentum: float = 0.99,
        fused: bool | None = None,
        virtual_batch_size: int | None = None,
        adjustment: Any = None,
        **kwargs: Any,
    ) -> None:
        if renorm or virtual_batch_size is not None or adjustment is not None:
            raise NotImplementedError("Batch normalization has no renorm, virtual_batch_size or adjustment.")
        super().__init__(**kwargs)
        self.axis, self.momentum, self.epsilon, self.fused = axis, momentum, epsilon, fused
        self.gamma = self.beta = None
        self._wanted = (
            ("gamma", scale, gamma_initializer, gamma_regularizer, gamma_constraint),
            ("beta", center, beta_initializer, beta_regularizer, beta_constraint),
            ("moving_mean", True, moving_mean_initializer, None, None),
            ("moving_variance", True, moving_variance_initializer, None, None),
        )

    def _axes(self, rank: int) -> list[int]:
        return [axis % rank for axis in tf.nest.flatten(self.axis)]

    def build(self, input_shape: tuple[int | None, ...]) -> None:
        axes = self._axes(len(input_shape))
        shape = [size if axis in axes else 1 for axis, size in enumerate(input_shape)]
        for name, wanted, initializer, regularizer, constraint in self._wanted:
            if not wanted:
                continue
            replicas, learns = current_store().replicas, not name.startswith("moving")
            with replicas.averaging_on_read() if replicas and not learns else contextlib.nullcontext():
                weight = self.add_weight(
                    name=name,
                    shape=shape if len(axes) > 1 else [shape[axes[0]]],
                    dtype="float64" if self.dtype == "float64" else "float32",
                    initializer=keras.initializers.get(initializer),
                    regularizer=keras.regularizers.get(regularizer),
                    constraint=constraint,
                    trainable=learns,
                )
            setattr(self, name, weight)

    def call(self, inputs: tf.Tensor, training: Any = False) -> tf.Tensor:
        weights = {name: getattr(self, name) for name, *_ in self._wanted}
        axes = self._axes(inputs.shape.rank)
        if self.fused in (None, True) and inputs.shape.rank == 4 and axes in ([1], [3]):
            outputs, *statistics = _fused_normalize(inputs, weights, axes[0], self.epsilon, training)
        else:
            outputs, *statistics = _plain_normalize(inputs, weights, axes, self.epsilon, training)
        if self.trainable:
            _offer_statistics(weights, statistics, self.momentum, training, "update_ops")
        return outputs
