"""Linear-chain conditional random fields. Scores are `[batch, time, tags]`. Keras has nothing like them."""

from __future__ import annotations

from typing import Any

import numpy as np
import tensorflow as tf

from .variables import get_variable


def _valid_tags(tag_indices: Any, sequence_lengths: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """The tags with 0 as padding, and which of them are not padding."""
    tags = tf.cast(tag_indices, tf.int32)
    valid = tf.sequence_mask(sequence_lengths, tf.shape(tags)[1])
    return tf.where(valid, tags, 0), valid


def crf_unary_score(tag_indices: Any, sequence_lengths: Any, inputs: Any) -> tf.Tensor:
    """The sum of the scores of the given tags."""
    tags, valid = _valid_tags(tag_indices, sequence_lengths)
    scores = tf.gather(tf.convert_to_tensor(inputs), tags, axis=2, batch_dims=2)
    return tf.reduce_sum(scores * tf.cast(valid, scores.dtype), 1)


def crf_binary_score(tag_indices: Any, sequence_lengths: Any, transition_params: Any) -> tf.Tensor:
    """The sum of the scores of the transitions between the given tags."""
    tags, valid = _valid_tags(tag_indices, sequence_lengths)
    pairs = tags[:, :-1] * tf.shape(transition_params)[0] + tags[:, 1:]
    scores = tf.gather(tf.reshape(transition_params, [-1]), pairs)
    return tf.reduce_sum(scores * tf.cast(valid[:, 1:], scores.dtype), 1)


def crf_sequence_score(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any
) -> tf.Tensor:
    """The score of the given tags, not normalized."""
    unary = crf_unary_score(tag_indices, sequence_lengths, inputs)
    return unary + crf_binary_score(tag_indices, sequence_lengths, transition_params)


def _crf_steps(inputs: tf.Tensor, lengths: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """The scores with time first, and for each whether a transition leads to it."""
    times = tf.range(tf.shape(inputs)[1])[:, None]
    follows = (times > 0) & (times < tf.reshape(tf.cast(lengths, tf.int32), [-1]))
    return tf.transpose(inputs, [1, 0, 2]), follows[:, :, None]


def crf_log_norm(inputs: Any, sequence_lengths: Any, transition_params: Any) -> tf.Tensor:
    """The log of the sum over all tag sequences. It is 0 for an empty sequence."""
    inputs, transitions = tf.convert_to_tensor(inputs), tf.convert_to_tensor(transition_params)

    def advance(totals: tf.Tensor, step: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        scores, follows = step
        advanced = scores + tf.reduce_logsumexp(totals[:, :, None] + transitions, 1)
        return tf.ensure_shape(tf.where(follows, advanced, totals), totals.shape)

    totals = tf.foldl(advance, _crf_steps(inputs, sequence_lengths), inputs[:, 0])
    is_filled = tf.reshape(sequence_lengths, [-1]) > 0
    return tf.where(is_filled, tf.reduce_logsumexp(totals, 1), tf.zeros([], totals.dtype))


def crf_log_likelihood(
    inputs: Any, tag_indices: Any, sequence_lengths: Any, transition_params: Any = None
) -> tuple[tf.Tensor, Any]:
    """The log-likelihood of each sequence of tags, and the transitions: a new variable unless given."""
    if transition_params is None:
        transition_params = get_variable("transitions", [inputs.shape[2]] * 2)
    score = crf_sequence_score(inputs, tag_indices, sequence_lengths, transition_params)
    return score - crf_log_norm(inputs, sequence_lengths, transition_params), transition_params


def crf_decode(potentials: Any, transition_params: Any, sequence_length: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """The best tags, padded with 0, and their score. An empty sequence counts as one step long."""
    potentials, transitions = tf.convert_to_tensor(potentials), tf.convert_to_tensor(transition_params)
    first = potentials[:, 0]
    unchanged = tf.zeros_like(first, tf.int32) + tf.range(tf.shape(first)[1])

    def advance(before: tuple[tf.Tensor, tf.Tensor], step: tuple[tf.Tensor, tf.Tensor]) -> Any:
        (best, _), (scores, follows) = before, step
        paths = best[:, :, None] + transitions
        best = tf.where(follows, scores + tf.reduce_max(paths, 1), best)
        sources = tf.where(follows, tf.argmax(paths, 1, tf.int32), unchanged)
        return tf.ensure_shape(best, first.shape), tf.ensure_shape(sources, unchanged.shape)

    best, sources = tf.scan(advance, _crf_steps(potentials, sequence_length), (first, unchanged))
    last = tf.argmax(best[-1], 1, tf.int32)
    earlier = tf.scan(
        lambda tags, source: tf.gather(source, tags, axis=1, batch_dims=1), sources, last, reverse=True
    )
    tags = tf.transpose(tf.concat([earlier[1:], last[None]], 0))
    tags, _ = _valid_tags(tags, tf.maximum(tf.reshape(sequence_length, [-1]), 1))
    return tf.ensure_shape(tags, potentials.shape[:2]), tf.reduce_max(best[-1], 1)


def viterbi_decode(score: Any, transition_params: Any) -> tuple[list[Any], Any]:
    """`crf_decode` for one `[time, tags]` array, in NumPy."""
    score = np.asarray(score)
    best, sources = score[0], []
    for row in score[1:]:
        paths = best[:, None] + transition_params
        best = (row + paths.max(0)).astype(score.dtype)
        sources.append(paths.argmax(0))
    tags = [int(best.argmax())]
    for source in reversed(sources):
        tags.append(int(source[tags[-1]]))
    return tags[::-1], best.max()
