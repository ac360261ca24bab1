"""The learning rate decays of TF1 that Keras does not have."""

from __future__ import annotations

import dataclasses
import math
from typing import Any

import keras
import tensorflow as tf


@dataclasses.dataclass(eq=False)
class LinearCosineDecay(keras.optimizers.schedules.LearningRateSchedule):
    """A linear decay times a cosine decay."""

    initial_learning_rate: Any
    decay_steps: Any
    num_periods: Any = 0.5
    alpha: Any = 0.0
    beta: Any = 0.001

    def __call__(self, step: Any) -> tf.Tensor:
        rate = tf.convert_to_tensor(self.initial_learning_rate)
        steps, periods, alpha, beta = (
            tf.cast(value, rate.dtype)
            for value in (self.decay_steps, self.num_periods, self.alpha, self.beta)
        )
        done = tf.minimum(tf.cast(step, rate.dtype), steps)
        cosine = 0.5 * (1.0 + tf.cos(math.pi * (2.0 * periods * (done / steps))))
        return rate * ((alpha + self._linear_part(done, steps)) * cosine + beta)

    def _linear_part(self, done: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
        return (steps - done) / steps

    def get_config(self) -> dict[str, Any]:
        return dict(vars(self))


@dataclasses.dataclass(eq=False)
class NoisyLinearCosineDecay(LinearCosineDecay):
    """`LinearCosineDecay` with fading Gaussian noise on its linear part."""

    initial_variance: Any = 1.0
    variance_decay: Any = 0.55

    def _linear_part(self, done: tf.Tensor, steps: tf.Tensor) -> tf.Tensor:
        fading = tf.pow(1.0 + done, tf.cast(self.variance_decay, done.dtype))
        variance = tf.cast(self.initial_variance, done.dtype) / fading
        noise = tf.random.normal(done.shape, stddev=tf.sqrt(variance), dtype=done.dtype)
        return super()._linear_part(done, steps) + noise
