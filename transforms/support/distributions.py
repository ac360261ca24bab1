"""tf.distributions, which TF2 leaves to TensorFlow Probability. Each draws as TF1's did."""

from __future__ import annotations

import hashlib
import math
from typing import Any

import numpy as np
import tensorflow as tf

_HALF_LOG_TWO_PI = 0.5 * math.log(2 * math.pi)


def _parameters(*values: Any) -> list[tf.Tensor]:
    """As tensors of one type: that of the first one that has a type."""
    dtype = next((value.dtype for value in values if hasattr(value, "dtype")), None)
    return [tf.convert_to_tensor(value, dtype and tf.as_dtype(dtype)) for value in values]


class Distribution:
    """A batch of distributions. `like` has the batch's shape, followed by `event_rank` axes for one draw."""

    def __init__(
        self, like: tf.Tensor, dtype: Any, validate_args: bool, name: str, event_rank: int = 0
    ) -> None:
        if validate_args:
            raise NotImplementedError("Distributions do not check their arguments; drop validate_args.")
        self._like, self._event_rank, self.dtype, self.name = like, event_rank, tf.as_dtype(dtype), name

    @property
    def batch_shape(self) -> tf.TensorShape:
        return self._like.shape[: -self._event_rank or None]

    @property
    def event_shape(self) -> tf.TensorShape:
        return self._like.shape[-1:] if self._event_rank else tf.TensorShape([])

    def batch_shape_tensor(self, name: str | None = None) -> tf.Tensor:
        return tf.shape(self._like)[: -self._event_rank or None]

    def event_shape_tensor(self, name: str | None = None) -> tf.Tensor:
        return tf.shape(self._like)[-1:] if self._event_rank else tf.zeros([0], tf.int32)

    def _shape_of(self, count: Any) -> tf.Tensor:
        return tf.concat([[count], tf.shape(self._like)], 0)

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        raise NotImplementedError

    def _value(self, value: Any) -> tf.Tensor:
        return tf.convert_to_tensor(value, self._like.dtype)

    def sample(self, sample_shape: Any = (), seed: int | None = None, name: str | None = None) -> tf.Tensor:
        leading = tf.reshape(tf.convert_to_tensor(sample_shape, tf.int32), [-1])
        draws = self._draw(tf.reduce_prod(leading), seed)
        draws = tf.reshape(draws, tf.concat([leading, tf.shape(draws)[1:]], 0))
        known = tf.get_static_value(leading)
        static = tf.TensorShape([None] * leading.shape[0] if known is None else known)
        draws.set_shape(static.concatenate(self.batch_shape).concatenate(self.event_shape))
        return draws

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        raise NotImplementedError

    def prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.exp(self.log_prob(value))

    def entropy(self, name: str | None = None) -> tf.Tensor:
        raise NotImplementedError

    def variance(self, name: str | None = None) -> tf.Tensor:
        raise NotImplementedError

    def stddev(self, name: str | None = None) -> tf.Tensor:
        return tf.sqrt(self.variance())

    def kl_divergence(self, other: Any, name: str | None = None) -> tf.Tensor:
        if not (isinstance(other, type(self)) or isinstance(self, type(other))):
            raise NotImplementedError(
                f"No KL divergence from {type(self).__name__} to {type(other).__name__}."
            )
        return self._divergence(other)

    def _divergence(self, other: Any) -> tf.Tensor:
        raise NotImplementedError(f"No KL divergence between {type(self).__name__} distributions.")

    def cross_entropy(self, other: Any, name: str | None = None) -> tf.Tensor:
        return self.entropy() + self.kl_divergence(other)


def kl_divergence(
    distribution_a: Distribution,
    distribution_b: Distribution,
    allow_nan_stats: bool = True,
    name: str | None = None,
) -> tf.Tensor:
    divergence = distribution_a.kl_divergence(distribution_b)
    return divergence if allow_nan_stats else tf.debugging.check_numerics(divergence, "KL divergence")


class Normal(Distribution):
    def __init__(
        self,
        loc: Any,
        scale: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Normal",
    ) -> None:
        self.loc, self.scale = _parameters(loc, scale)
        super().__init__(self.loc * tf.ones_like(self.scale), self.loc.dtype, validate_args, name)

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        return tf.random.normal(self._shape_of(count), dtype=self.dtype, seed=seed) * self.scale + self.loc

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        distance = (self._value(value) - self.loc) / self.scale
        return -0.5 * tf.square(distance) - (_HALF_LOG_TWO_PI + tf.math.log(self.scale))

    def cdf(self, value: Any, name: str | None = None) -> tf.Tensor:
        return 0.5 * tf.math.erfc((self.loc - self._value(value)) / self.scale * math.sqrt(0.5))

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return 0.5 + _HALF_LOG_TWO_PI + tf.math.log(self.stddev())

    def mean(self, name: str | None = None) -> tf.Tensor:
        return self._like

    mode = mean

    def stddev(self, name: str | None = None) -> tf.Tensor:
        return self.scale * tf.ones_like(self.loc)

    def variance(self, name: str | None = None) -> tf.Tensor:
        return tf.square(self.stddev())

    def _divergence(self, other: Any) -> tf.Tensor:
        spread = tf.square(other.scale)
        ratio = tf.square(self.scale) / spread
        shift = tf.math.squared_difference(self.loc, other.loc) / (2 * spread)
        return shift + 0.5 * (ratio - 1 - tf.math.log(ratio))


class MultivariateNormalDiag(Distribution):
    """Independent normals along the last axis."""

    def __init__(
        self,
        loc: Any = None,
        scale_diag: Any = None,
        scale_identity_multiplier: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "MultivariateNormalDiag",
    ) -> None:
        if scale_identity_multiplier is not None:
            added = _parameters(scale_identity_multiplier, scale_diag if loc is None else loc)[0][..., None]
            scale_diag = added if scale_diag is None else scale_diag + added
        self._parts = Normal(0.0 if loc is None else loc, 1.0 if scale_diag is None else scale_diag)
        self.loc = None if loc is None else self._parts.loc
        super().__init__(self._parts.mean(), self._parts.dtype, validate_args, name, event_rank=1)

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        return self._parts._draw(count, seed)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.reduce_sum(self._parts.log_prob(value), -1)

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return tf.reduce_sum(self._parts.entropy(), -1)

    def mean(self, name: str | None = None) -> tf.Tensor:
        return self._like

    mode = mean

    def stddev(self, name: str | None = None) -> tf.Tensor:
        return tf.abs(self._parts.stddev())

    def variance(self, name: str | None = None) -> tf.Tensor:
        return self._parts.variance()

    def _divergence(self, other: Any) -> tf.Tensor:
        return tf.reduce_sum(self._parts.kl_divergence(other._parts), -1)


class Categorical(Distribution):
    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Categorical",
    ) -> None:
        if (logits is None) == (probs is None):
            raise ValueError("Give either logits or probs.")
        self.logits = tf.math.log(probs) if logits is None else tf.convert_to_tensor(logits)
        self.probs = tf.nn.softmax(self.logits) if probs is None else tf.convert_to_tensor(probs)
        self.event_size = tf.shape(self.logits)[-1]
        super().__init__(self.logits[..., 0], dtype, validate_args, name)

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        rows = tf.reshape(self.logits, [-1, self.event_size])
        draws = tf.random.categorical(rows, count, tf.int64 if self.dtype.size > 4 else tf.int32, seed)
        return tf.cast(tf.reshape(tf.transpose(draws), self._shape_of(count)), self.dtype)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        labels = tf.cast(value, tf.int32)
        logits = self.logits * tf.ones_like(labels, self.logits.dtype)[..., None]
        labels *= tf.ones_like(self._like, tf.int32)
        return -tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits)

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return -tf.reduce_sum(tf.nn.log_softmax(self.logits) * self.probs, -1)

    def mode(self, name: str | None = None) -> tf.Tensor:
        return tf.cast(tf.argmax(self.logits, -1), self.dtype)

    def _divergence(self, other: Any) -> tf.Tensor:
        difference = tf.nn.log_softmax(self.logits) - tf.nn.log_softmax(other.logits)
        return tf.reduce_sum(tf.nn.softmax(self.logits) * difference, -1)


class Bernoulli(Distribution):
    def __init__(
        self,
        logits: Any = None,
        probs: Any = None,
        dtype: Any = tf.int32,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Bernoulli",
    ) -> None:
        if (logits is None) == (probs is None):
            raise ValueError("Give either logits or probs.")
        self.probs = tf.sigmoid(logits) if probs is None else tf.convert_to_tensor(probs)
        if logits is None:
            logits = tf.math.log(self.probs) - tf.math.log1p(-self.probs)
        self.logits = tf.convert_to_tensor(logits)
        super().__init__(self.logits, dtype, validate_args, name)

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        uniform = tf.random.uniform(self._shape_of(count), dtype=self.probs.dtype, seed=seed)
        return tf.cast(uniform < self.probs, self.dtype)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        labels = tf.cast(value, self.logits.dtype)
        labels, logits = labels * tf.ones_like(self.logits), self.logits * tf.ones_like(labels)
        return -tf.nn.sigmoid_cross_entropy_with_logits(labels, logits)

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return self.logits * (1 - tf.sigmoid(self.logits)) + tf.nn.softplus(-self.logits)

    def mean(self, name: str | None = None) -> tf.Tensor:
        return self.probs

    def variance(self, name: str | None = None) -> tf.Tensor:
        return self.probs * (1 - self.probs)

    def mode(self, name: str | None = None) -> tf.Tensor:
        return tf.cast(self.probs > 0.5, self.dtype)

    def _divergence(self, other: Any) -> tf.Tensor:
        mine, theirs = self.logits, other.logits
        if_one = tf.sigmoid(mine) * (tf.nn.softplus(-theirs) - tf.nn.softplus(-mine))
        return if_one + tf.sigmoid(-mine) * (tf.nn.softplus(theirs) - tf.nn.softplus(mine))


def _if_defined(condition: tf.Tensor, value: tf.Tensor) -> tf.Tensor:
    return tf.where(condition, value, tf.constant(np.nan, value.dtype))


class Dirichlet(Distribution):
    def __init__(
        self,
        concentration: Any,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Dirichlet",
    ) -> None:
        self.concentration = tf.convert_to_tensor(concentration)
        self.total_concentration = tf.reduce_sum(self.concentration, -1)
        super().__init__(self.concentration, self.concentration.dtype, validate_args, name, event_rank=1)

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        draws = tf.random.gamma([count], self.concentration, dtype=self.dtype, seed=seed)
        return draws / tf.reduce_sum(draws, -1, keepdims=True)

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        density = tf.reduce_sum(tf.math.xlogy(self.concentration - 1, self._value(value)), -1)
        return density - tf.math.lbeta(self.concentration)

    def _expected_logs(self) -> tf.Tensor:
        return tf.math.digamma(self.concentration) - tf.math.digamma(self.total_concentration)[..., None]

    def entropy(self, name: str | None = None) -> tf.Tensor:
        density = tf.reduce_sum((self.concentration - 1) * self._expected_logs(), -1)
        return tf.math.lbeta(self.concentration) - density

    def mean(self, name: str | None = None) -> tf.Tensor:
        return self.concentration / self.total_concentration[..., None]

    def variance(self, name: str | None = None) -> tf.Tensor:
        return self.mean() * (1 - self.mean()) / (1 + self.total_concentration[..., None])

    def mode(self, name: str | None = None) -> tf.Tensor:
        excess = self.concentration - 1
        mode = excess / tf.reduce_sum(excess, -1, keepdims=True)
        return _if_defined(tf.reduce_all(excess > 0, -1, keepdims=True), mode)

    def _divergence(self, other: Any) -> tf.Tensor:
        shift = tf.reduce_sum((self.concentration - other.concentration) * self._expected_logs(), -1)
        return shift - tf.math.lbeta(self.concentration) + tf.math.lbeta(other.concentration)


class Beta(Distribution):
    def __init__(
        self,
        concentration1: Any = None,
        concentration0: Any = None,
        validate_args: bool = False,
        allow_nan_stats: bool = True,
        name: str = "Beta",
    ) -> None:
        self.concentration1, self.concentration0 = _parameters(concentration1, concentration0)
        self.total_concentration = total = self.concentration1 + self.concentration0
        self._both = [part * tf.ones_like(total) for part in (self.concentration1, self.concentration0)]
        self._pair = Dirichlet(tf.stack(self._both, -1))
        super().__init__(total, total.dtype, validate_args, name)

    def _draw(self, count: Any, seed: int | None) -> tf.Tensor:
        # With one seed for both, the two draws would be alike.
        other = None if seed is None else int(hashlib.md5(f"{seed}beta".encode()).hexdigest()[:8], 16) % 2**31
        one = tf.random.gamma([count], self._both[0], dtype=self.dtype, seed=seed)
        return one / (one + tf.random.gamma([count], self._both[1], dtype=self.dtype, seed=other))

    def log_prob(self, value: Any, name: str | None = None) -> tf.Tensor:
        value = self._value(value)
        density = tf.math.xlogy(self.concentration1 - 1, value)
        density += (self.concentration0 - 1) * tf.math.log1p(-value)
        return density - tf.math.lbeta(self._pair.concentration)

    def cdf(self, value: Any, name: str | None = None) -> tf.Tensor:
        return tf.math.betainc(self.concentration1, self.concentration0, self._value(value))

    def entropy(self, name: str | None = None) -> tf.Tensor:
        return self._pair.entropy()

    def mean(self, name: str | None = None) -> tf.Tensor:
        return self.concentration1 / self.total_concentration

    def variance(self, name: str | None = None) -> tf.Tensor:
        return self._pair.variance()[..., 0]

    def mode(self, name: str | None = None) -> tf.Tensor:
        return self._pair.mode()[..., 0]

    def _divergence(self, other: Any) -> tf.Tensor:
        return self._pair.kl_divergence(other._pair)
