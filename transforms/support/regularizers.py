"""slim's regularizers: functions from weights to a penalty, or to None when their scale is 0."""

from __future__ import annotations

import numbers
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from .collections_ import add_to_collection, get_collection


def _scaled_penalty(scale: Any, penalty: Callable[[Any], tf.Tensor]) -> Callable[[Any], Any]:
    if isinstance(scale, numbers.Real) and float(scale) < 0:
        raise ValueError(f"The scale of a regularizer cannot be negative: {scale}.")
    if isinstance(scale, numbers.Real) and scale == 0:
        return lambda weights: None
    return lambda weights: tf.convert_to_tensor(scale, weights.dtype) * penalty(weights)


def l1_regularizer(scale: Any, scope: str | None = None) -> Callable[[Any], Any]:
    """Like `keras.regularizers.L1`, but `scale` may be a tensor."""
    return _scaled_penalty(scale, lambda weights: tf.reduce_sum(tf.abs(weights)))


def l2_regularizer(scale: Any, scope: str | None = None) -> Callable[[Any], Any]:
    """Half of `keras.regularizers.L2(scale)`; `scale` may be a tensor."""
    return _scaled_penalty(scale, tf.nn.l2_loss)


def sum_regularizer(regularizer_list: Iterable[Any], scope: str | None = None) -> Callable[[Any], Any] | None:
    """Adds regularizers up, leaving out those that are None or give None."""
    regularizers = [regularizer for regularizer in regularizer_list if regularizer is not None]

    def total(weights: Any) -> tf.Tensor | None:
        penalties = [penalty for each in regularizers if (penalty := each(weights)) is not None]
        return tf.add_n(penalties) if penalties else None

    return total if regularizers else None


def l1_l2_regularizer(
    scale_l1: Any = 1.0, scale_l2: Any = 1.0, scope: str | None = None
) -> Callable[[Any], Any] | None:
    """The same as `keras.regularizers.L1L2(scale_l1, scale_l2 / 2)`."""
    return sum_regularizer([l1_regularizer(scale_l1), l2_regularizer(scale_l2)])


def apply_regularization(regularizer: Callable[[Any], Any], weights_list: Any = None) -> tf.Tensor:
    """Returns the penalty on all of `weights_list`, and adds it to the regularization losses."""
    weights_list = weights_list or get_collection("weights")
    if not weights_list:
        raise ValueError("There are no weights to regularize.")
    penalties = [regularizer(weights) for weights in weights_list]
    total = tf.add_n([tf.constant(0.0) if penalty is None else penalty for penalty in penalties])
    add_to_collection("regularization_losses", total)
    return total
