"""Dropout that a tensor can switch on and off."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf


def _known_flag(flag: Any) -> bool | None:
    """The value of a training flag, or None if it is only known when the step runs."""
    # Not even a constant tensor counts as known: another trace may be fed a value in its place.
    return None if tf.is_tensor(flag) and not tf.executing_eagerly() else bool(flag)


def _by_flag(flag: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    known = _known_flag(flag)
    if known is None:
        return tf.cond(tf.convert_to_tensor(flag), if_true, if_false)
    return if_true() if known else if_false()


def layers_dropout(
    inputs: Any,
    rate: Any = 0.5,
    noise_shape: Any = None,
    seed: int | None = None,
    training: Any = False,
    name: str | None = None,
) -> tf.Tensor:
    """Unlike `keras.layers.Dropout`, holds no state, and `rate` and `training` may be tensors."""
    inputs = tf.convert_to_tensor(inputs)
    if noise_shape is not None and not tf.is_tensor(noise_shape):
        sizes = tf.shape(inputs)
        noise_shape = tf.stack([sizes[i] if size is None else size for i, size in enumerate(noise_shape)])
    return _by_flag(
        training, lambda: tf.nn.dropout(inputs, rate, noise_shape, seed), lambda: tf.identity(inputs)
    )
