"""Initializers with TF1's defaults.

A stock Keras initializer draws once, so two weights of one shape that share it start out identical,
and its default ranges are 20 times narrower. These draw afresh on each call.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .traces import _open_traces, _trace_notes

# The standard deviation of a unit normal that is cut off at two standard deviations.
_TRUNCATED_STDDEV = 0.87962566103423978


def drawn_anew(draw: Callable[[], tf.Tensor]) -> tf.Tensor:
    """The first numbers of a seed, as each TF1 op gave. Eager ops with one seed go on with one stream."""
    if not tf.executing_eagerly():
        return draw()

    def first_draw() -> tf.Tensor:
        _trace_notes(_open_traces()[0])["seed number"] = 0  # the program's seed as it was given
        return draw()

    return tf.function(first_draw, autograph=False).get_concrete_function()()


class _Initializer:
    """Subclasses also serve without brackets: a class given as an initializer is instantiated."""

    def __init__(
        self, make: Callable[[Any, tf.DType], tf.Tensor], dtype: Any, seed: int | None = None
    ) -> None:
        self._make, self.dtype, self.seed = make, tf.as_dtype(dtype), seed

    def __call__(self, shape: Any, dtype: Any = None, partition_info: Any = None) -> tf.Tensor:
        dtype = tf.as_dtype(dtype or self.dtype)
        if self.seed is None:
            return self._make(shape, dtype)
        return drawn_anew(lambda: self._make(shape, dtype))


class zeros_initializer(_Initializer):
    """Unlike `keras.initializers.Zeros`, has a dtype of its own."""

    def __init__(self, dtype: Any = tf.float32) -> None:
        super().__init__(tf.zeros, dtype)


class ones_initializer(_Initializer):
    """Unlike `keras.initializers.Ones`, has a dtype of its own."""

    def __init__(self, dtype: Any = tf.float32) -> None:
        super().__init__(tf.ones, dtype)


class constant_initializer(_Initializer):
    """Unlike `keras.initializers.Constant`, reshapes `value`, and repeats its last element if it is short."""

    def __init__(self, value: Any = 0, dtype: Any = tf.float32, verify_shape: bool = False) -> None:
        def make(shape: Any, dtype: tf.DType) -> tf.Tensor:
            given, shape = np.asarray(value, dtype.as_numpy_dtype), tuple(int(size) for size in shape)
            missing = math.prod(shape) - given.size
            if given.ndim == 0 and not verify_shape:
                return tf.fill(shape, given)
            if missing < 0 or (verify_shape and given.shape != shape):
                raise ValueError(f"A value of shape {given.shape} cannot initialize shape {shape}.")
            return tf.constant(np.pad(given.ravel(), (0, missing), "edge").reshape(shape))

        super().__init__(make, dtype)


class random_uniform_initializer(_Initializer):
    """Draws from [0, 1) by default, where Keras draws from [-0.05, 0.05)."""

    def __init__(
        self, minval: Any = 0, maxval: Any = None, seed: int | None = None, dtype: Any = tf.float32
    ) -> None:
        super().__init__(
            lambda shape, dtype: tf.random.uniform(shape, minval, maxval, dtype, seed), dtype, seed
        )


class random_normal_initializer(_Initializer):
    """The default `stddev` is 1, where Keras has 0.05."""

    def __init__(
        self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = tf.float32
    ) -> None:
        super().__init__(lambda shape, dtype: tf.random.normal(shape, mean, stddev, dtype, seed), dtype, seed)


class truncated_normal_initializer(_Initializer):
    """The default `stddev` is 1, where Keras has 0.05."""

    def __init__(
        self, mean: Any = 0.0, stddev: Any = 1.0, seed: int | None = None, dtype: Any = tf.float32
    ) -> None:
        super().__init__(
            lambda shape, dtype: tf.random.truncated_normal(shape, mean, stddev, dtype, seed), dtype, seed
        )


class variance_scaling_initializer(_Initializer):
    """Like `keras.initializers.VarianceScaling`, but can be shared between layers."""

    def __init__(
        self,
        scale: float = 1.0,
        mode: str = "fan_in",
        distribution: str = "truncated_normal",
        seed: int | None = None,
        dtype: Any = tf.float32,
    ) -> None:
        distribution = distribution.lower()
        if mode not in ("fan_in", "fan_out", "fan_avg"):
            raise ValueError(f"Unknown mode {mode!r}: use fan_in, fan_out or fan_avg.")
        if distribution not in ("uniform", "normal", "truncated_normal", "untruncated_normal"):
            raise ValueError(f"Unknown distribution {distribution!r}.")

        def make(shape: Any, dtype: tf.DType) -> tf.Tensor:
            sizes = [int(size) for size in shape] or [1]
            window = math.prod(sizes[:-2])
            fan_in, fan_out = sizes[-2:][0] * window, sizes[-1] * window
            fan = {"fan_in": fan_in, "fan_out": fan_out, "fan_avg": (fan_in + fan_out) / 2}[mode]
            stddev = math.sqrt(scale / max(1.0, fan))
            if distribution == "uniform":
                return tf.random.uniform(shape, -math.sqrt(3) * stddev, math.sqrt(3) * stddev, dtype, seed)
            if distribution == "untruncated_normal":
                return tf.random.normal(shape, 0.0, stddev, dtype, seed)
            return tf.random.truncated_normal(shape, 0.0, stddev / _TRUNCATED_STDDEV, dtype, seed)

        super().__init__(make, dtype, seed)


class glorot_uniform_initializer(variance_scaling_initializer):
    """Like `keras.initializers.GlorotUniform`, but can be shared between layers."""

    def __init__(self, seed: int | None = None, dtype: Any = tf.float32) -> None:
        super().__init__(1.0, "fan_avg", "uniform", seed, dtype)


class glorot_normal_initializer(variance_scaling_initializer):
    """Like `keras.initializers.GlorotNormal`, but can be shared between layers."""

    def __init__(self, seed: int | None = None, dtype: Any = tf.float32) -> None:
        super().__init__(1.0, "fan_avg", "truncated_normal", seed, dtype)


def he_uniform_initializer(seed: int | None = None) -> Callable[..., tf.Tensor]:
    """Like `keras.initializers.HeUniform`, but can be shared between layers."""
    return variance_scaling_initializer(2.0, "fan_in", "uniform", seed)


def he_normal_initializer(seed: int | None = None) -> Callable[..., tf.Tensor]:
    """Like `keras.initializers.HeNormal`, but can be shared between layers."""
    return variance_scaling_initializer(2.0, "fan_in", "truncated_normal", seed)


def lecun_uniform_initializer(seed: int | None = None) -> Callable[..., tf.Tensor]:
    """Like `keras.initializers.LecunUniform`, but can be shared between layers."""
    return variance_scaling_initializer(1.0, "fan_in", "uniform", seed)


def lecun_normal_initializer(seed: int | None = None) -> Callable[..., tf.Tensor]:
    """Like `keras.initializers.LecunNormal`, but can be shared between layers."""
    return variance_scaling_initializer(1.0, "fan_in", "truncated_normal", seed)


def slim_variance_scaling_initializer(
    factor: float = 2.0,
    mode: str = "FAN_IN",
    uniform: bool = False,
    seed: int | None = None,
    dtype: Any = tf.float32,
) -> Callable[..., tf.Tensor]:
    """Close to `keras.initializers.HeNormal` by default, but makes up for truncation with a round 1.3."""
    if uniform:
        return variance_scaling_initializer(factor, mode.lower(), "uniform", seed, dtype)
    scale = factor * 1.3 * _TRUNCATED_STDDEV**2
    return variance_scaling_initializer(scale, mode.lower(), "truncated_normal", seed, dtype)


def xavier_initializer(
    uniform: bool = True, seed: int | None = None, dtype: Any = tf.float32
) -> Callable[..., tf.Tensor]:
    """By default like `keras.initializers.GlorotUniform`, but can be shared between layers."""
    return slim_variance_scaling_initializer(1.0, "FAN_AVG", uniform, seed, dtype)


class uniform_unit_scaling_initializer(_Initializer):
    """Unlike `keras.initializers.LecunUniform`, counts one input for a vector."""

    def __init__(self, factor: float = 1.0, seed: int | None = None, dtype: Any = tf.float32) -> None:
        def make(shape: Any, dtype: tf.DType) -> tf.Tensor:
            limit = factor * math.sqrt(3 / max(1, math.prod(int(size) for size in shape[:-1])))
            return tf.random.uniform(shape, -limit, limit, dtype, seed)

        super().__init__(make, dtype, seed)


class orthogonal_initializer(_Initializer):
    """Like `keras.initializers.Orthogonal`, but can be shared between layers."""

    def __init__(self, gain: float = 1.0, seed: int | None = None, dtype: Any = tf.float32) -> None:
        def make(shape: Any, dtype: tf.DType) -> tf.Tensor:
            if len(shape) < 2:
                raise ValueError(
                    f"An orthogonal initializer needs two dimensions or more, not shape {shape}."
                )
            rows, columns = math.prod(int(size) for size in shape[:-1]), int(shape[-1])
            q, r = tf.linalg.qr(tf.random.normal([max(rows, columns), min(rows, columns)], 0, 1, dtype, seed))
            q *= tf.sign(tf.linalg.diag_part(r))
            return gain * tf.reshape(tf.transpose(q) if rows < columns else q, shape)

        super().__init__(make, dtype, seed)


class identity_initializer(_Initializer):
    """Unlike `keras.initializers.Identity`, has a dtype of its own."""

    def __init__(self, gain: float = 1.0, dtype: Any = tf.float32) -> None:
        def make(shape: Any, dtype: tf.DType) -> tf.Tensor:
            rows, columns = shape
            return gain * tf.eye(rows, columns, dtype=dtype)

        super().__init__(make, dtype)
