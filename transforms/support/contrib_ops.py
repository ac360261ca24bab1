"""Small functions of tf.contrib that TensorFlow 2 has no public name for."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf


def smart_constant_value(pred: Any) -> Any:
    """The value of `pred` if it is known while tracing, else None."""
    if isinstance(pred, (tf.Variable, tf.TensorSpec)):
        return None
    return tf.get_static_value(pred) if tf.is_tensor(pred) else pred


def smart_cond(
    pred: Any, true_fn: Callable[[], Any], false_fn: Callable[[], Any], name: str | None = None
) -> Any:
    """Unlike `tf.cond`, builds only one branch if `pred` is known while tracing."""
    known = smart_constant_value(pred)
    if known is None:
        return tf.cond(tf.convert_to_tensor(pred), true_fn, false_fn, name)
    return true_fn() if known else false_fn()


def scale_gradient(inputs: Any, gradient_multiplier: Any) -> tf.Tensor:
    """`inputs`, with their gradient multiplied."""
    inputs = tf.convert_to_tensor(inputs)
    factor = tf.stop_gradient(tf.cast(gradient_multiplier, inputs.dtype))
    return tf.custom_gradient(lambda x: (tf.identity(x), lambda gradient: gradient * factor))(inputs)


def reduce_sum_n(tensors: Iterable[Any], name: str | None = None) -> tf.Tensor:
    """The sum of all elements of all `tensors`."""
    return tf.add_n([tf.reduce_sum(tensor) for tensor in tensors], name)


def alpha_dropout(
    x: Any, keep_prob: Any, noise_shape: Any = None, seed: int | None = None, name: str | None = None
) -> tf.Tensor:
    """Unlike `keras.layers.AlphaDropout`, takes the share to keep, and is always on."""
    x = tf.convert_to_tensor(x)
    keep, floor = tf.convert_to_tensor(keep_prob, x.dtype), -1.7580993408473766  # where SELU saturates
    draws = tf.random.uniform(tf.shape(x) if noise_shape is None else noise_shape, dtype=x.dtype, seed=seed)
    scale = tf.math.rsqrt(keep + keep * (1 - keep) * floor**2)
    return scale * (tf.where(draws >= 1 - keep, x, floor) - floor * (1 - keep))
