"""The less common distributions of tf.distributions, over the real line or a part of it."""

from __future__ import annotations

import math
from typing import Any

import numpy as np
import tensorflow as tf

from .distributions import Distribution, _if_defined, _parameters


class Uniform(Distribution):
    def __init__(
        self,
        low: Any = 0.0,
        high: Any = 1.0,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Uniform",
    ) -> None:
        self.low, self.high = _parameters(low, high)
        super().__init__(self.high - self.low, self.low.dtype, validate_args, name)

    def range(self, name: str | None = None) -> tf.Tensor:
        return self._like

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        return self.low + self.range() * tf.random.uniform(self._shape_of(count), dtype=self.dtype, seed=seed)

    def prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        value = self._value(value)
        density = tf.where((value < self.low) | (value >= self.high), self._value(0), 1 / self.range())
        return tf.where(tf.math.is_nan(value), value, density)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.math.log(self.prob(value))

    def cdf(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.clip_by_value((self._value(value) - self.low) / self.range(), 0, 1)

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return tf.math.log(self.range())

    def mean(self, name: str | None = None) -> tf.Tensor:
        return (self.low + self.high) / 2

    def variance(self, name: str | None = None) -> tf.Tensor:
        return tf.square(self.range()) / 12


class Laplace(Distribution):
    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Laplace",
    ) -> None:
        self.loc, self.scale = _parameters(loc, scale)
        super().__init__(self.loc + tf.zeros_like(self.scale), self.loc.dtype, validate_args, name)

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        lowest = np.nextafter(self.dtype.as_numpy_dtype(-1), self.dtype.as_numpy_dtype(0))
        uniform = tf.random.uniform(self._shape_of(count), lowest, 1.0, self.dtype, seed)
        return self.loc - self.scale * tf.sign(uniform) * tf.math.log1p(-tf.abs(uniform))

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return -tf.abs((self._value(value) - self.loc) / self.scale) - (math.log(2) + tf.math.log(self.scale))

    def cdf(self, value: Any, name: str | None = None) -> tf.Tensor:
        distance = (self._value(value) - self.loc) / self.scale
        return 0.5 + 0.5 * tf.sign(distance) * (1 - tf.exp(-tf.abs(distance)))

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return math.log(2) + 1 + tf.math.log(self.scale + tf.zeros_like(self.loc))

    def mean(self, name: str | None = None) -> tf.Tensor:
        return self._like

    mode = mean

    def variance(self, name: str | None = None) -> tf.Tensor:
        return 2 * tf.square(self.scale + tf.zeros_like(self.loc))


class Gamma(Distribution):
    def __init__(
        self,
        concentration: Any,
        rate: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Gamma",
    ) -> None:
        self.concentration, self.rate = _parameters(concentration, rate)
        super().__init__(self.concentration / self.rate, self.rate.dtype, validate_args, name)

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        return tf.random.gamma([count], self.concentration, self.rate, self.dtype, seed)

    def _log_normalizer(self) -> tf.Tensor:
        return tf.math.lgamma(self.concentration) - self.concentration * tf.math.log(self.rate)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        value = self._value(value)
        return tf.math.xlogy(self.concentration - 1, value) - self.rate * value - self._log_normalizer()

    def cdf(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.math.igamma(self.concentration, self.rate * self._value(value))

    def _expected_log(self) -> tf.Tensor:
        return tf.math.digamma(self.concentration) - tf.math.log(self.rate)

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return self.concentration + self._log_normalizer() - (self.concentration - 1) * self._expected_log()

    def mean(self, name: str | None = None) -> tf.Tensor:
        return self._like

    def variance(self, name: str | None = None) -> tf.Tensor:
        return self.concentration / tf.square(self.rate)

    def mode(self, name: str | None = None) -> tf.Tensor:
        return _if_defined(self.concentration > 1, (self.concentration - 1) / self.rate)

    def _divergence(self, other: Any) -> tf.Tensor:
        shift = (self.concentration - other.concentration) * self._expected_log()
        shift += (other.rate - self.rate) * self.mean()
        return shift - self._log_normalizer() + other._log_normalizer()


class Exponential(Gamma):
    def __init__(
        self, rate: Any, validate_args: bool = False, allow_nan_stats: bool = True, name: str = "Exponential"
    ) -> None:
        super().__init__(1.0, tf.convert_to_tensor(rate), validate_args, allow_nan_stats, name)

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        lowest = np.finfo(self.dtype.as_numpy_dtype).tiny
        return (
            -tf.math.log(tf.random.uniform(self._shape_of(count), lowest, 1.0, self.dtype, seed)) / self.rate
        )
