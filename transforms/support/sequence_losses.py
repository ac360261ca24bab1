"""Cross entropy over sequences, with a weight for each step."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import tensorflow as tf


def _token_losses(labels: Any, logits: Any) -> tf.Tensor:
    return tf.nn.sparse_softmax_cross_entropy_with_logits(tf.reshape(labels, [-1]), logits)


def sequence_loss_by_example(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """The weighted cross entropy of each sequence, from lists with one tensor for each time step."""
    loss, steps = softmax_loss_function or _token_losses, zip(logits, targets, weights, strict=True)
    total = tf.add_n([loss(labels=labels, logits=scores) * weight for scores, labels, weight in steps])
    return total / (tf.add_n(weights) + 1e-12) if average_across_timesteps else total


def sequence_loss(
    logits: Any,
    targets: Any,
    weights: Any,
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    sum_over_timesteps: bool = False,
    sum_over_batch: bool = False,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """The weighted cross entropy of `[batch, time, classes]` logits.

    An average divides by the sum of the weights; a "sum" divides by how many of them are not 0.
    """
    averaged = [
        axis for axis, wanted in enumerate([average_across_batch, average_across_timesteps]) if wanted
    ]
    summed = [axis for axis, wanted in enumerate([sum_over_batch, sum_over_timesteps]) if wanted]
    if set(averaged) & set(summed):
        raise ValueError("An axis cannot be both averaged and summed.")
    loss, scores = softmax_loss_function or _token_losses, tf.reshape(logits, [-1, tf.shape(logits)[2]])
    losses = loss(labels=tf.reshape(targets, [-1]), logits=scores) * tf.reshape(weights, [-1])
    losses = tf.reshape(losses, tf.shape(logits)[:2])
    if not (axes := averaged or summed):
        return losses
    counted = weights if averaged else tf.cast(tf.not_equal(weights, 0), losses.dtype)
    return tf.math.divide_no_nan(tf.reduce_sum(losses, axes), tf.reduce_sum(counted, axes))


def legacy_sequence_loss(
    logits: Sequence[Any],
    targets: Sequence[Any],
    weights: Sequence[Any],
    average_across_timesteps: bool = True,
    average_across_batch: bool = True,
    softmax_loss_function: Any = None,
    name: str | None = None,
) -> tf.Tensor:
    """`sequence_loss_by_example`, summed or averaged over the batch."""
    total = tf.reduce_sum(
        sequence_loss_by_example(logits, targets, weights, average_across_timesteps, softmax_loss_function)
    )
    return total / tf.cast(tf.shape(targets[0])[0], total.dtype) if average_across_batch else total
