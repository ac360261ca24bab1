"""Losses on the distances between embeddings. Keras has none of them, and they join no collection."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def pairwise_distance(feature: Any, squared: bool = False) -> tf.Tensor:
    """The distances between all rows. Where one is 0, so is its gradient."""
    lengths = tf.reduce_sum(tf.square(feature), 1, keepdims=True)
    squares = tf.maximum(
        lengths + tf.transpose(lengths) - 2 * tf.matmul(feature, feature, transpose_b=True), 0
    )
    apart = tf.cast(squares > 0, squares.dtype)
    distances = squares if squared else tf.sqrt(squares + (1 - apart) * 1e-16)
    return distances * apart * (1 - tf.eye(tf.shape(feature)[0], dtype=squares.dtype))


def _same_labels(labels: Any) -> tf.Tensor:
    column = tf.reshape(labels, [-1, 1])
    return tf.cast(tf.equal(column, tf.transpose(column)), tf.float32)


def _largest_of(values: tf.Tensor, chosen: tf.Tensor) -> tf.Tensor:
    """The largest chosen entry along the last axis, or the smallest entry if none is chosen."""
    floor = tf.reduce_min(values, -1, keepdims=True)
    return tf.reduce_max((values - floor) * chosen, -1) + floor[..., 0]


def contrastive_loss(
    labels: Any, embeddings_anchor: Any, embeddings_positive: Any, margin: Any = 1.0
) -> tf.Tensor:
    """Pulls pairs labelled 1 together, and pushes those labelled 0 at least `margin` apart."""
    distances = tf.sqrt(tf.reduce_sum(tf.square(embeddings_anchor - embeddings_positive), 1))
    alike = tf.cast(labels, distances.dtype)
    return tf.reduce_mean(alike * distances**2 + (1 - alike) * tf.square(tf.maximum(margin - distances, 0)))


def triplet_semihard_loss(labels: Any, embeddings: Any, margin: Any = 1.0) -> tf.Tensor:
    """For each pair of one label, compares with the nearest other label beyond it, or else the farthest."""
    distances, same = pairwise_distance(embeddings, squared=True), _same_labels(labels)
    others = distances[:, None, :]  # by anchor, positive and negative
    beyond = tf.cast(others > distances[:, :, None], tf.float32) * (1 - same[:, None, :])
    nearest, farthest = -_largest_of(-others, beyond), _largest_of(distances, 1 - same)[:, None]
    negatives = tf.where(tf.reduce_sum(beyond, 2) > 0, nearest, farthest)
    positives = same - tf.eye(tf.size(labels))
    return tf.reduce_sum(tf.maximum((margin + distances - negatives) * positives, 0)) / tf.reduce_sum(
        positives
    )


def npairs_loss(
    labels: Any,
    embeddings_anchor: Any,
    embeddings_positive: Any,
    reg_lambda: Any = 0.002,
    print_losses: bool = False,
) -> tf.Tensor:
    """The cross entropy of picking each anchor's positives by dot product, plus a penalty on the lengths."""
    lengths = sum(
        tf.reduce_mean(tf.reduce_sum(tf.square(e), 1)) for e in (embeddings_anchor, embeddings_positive)
    )
    same, scores = _same_labels(labels), tf.matmul(embeddings_anchor, embeddings_positive, transpose_b=True)
    targets = same / tf.reduce_sum(same, 1, keepdims=True)
    entropy = tf.reduce_mean(tf.nn.softmax_cross_entropy_with_logits(targets, scores))
    penalty = 0.25 * reg_lambda * lengths
    if print_losses:
        tf.print("cross entropy:", entropy, "l2loss:", penalty)
    return entropy + penalty


def lifted_struct_loss(labels: Any, embeddings: Any, margin: Any = 1.0) -> tf.Tensor:
    """For each pair of one label, compares with a soft minimum over the negatives of both."""
    distances, same = pairwise_distance(embeddings), _same_labels(labels)
    closeness = margin - distances
    peaks = _largest_of(closeness, 1 - same)
    peaks = tf.maximum(peaks[:, None], peaks[None, :])
    sums = tf.reduce_sum(tf.exp(closeness[:, None, :] - peaks[:, :, None]) * (1 - same[:, None, :]), 2)
    positives = same - tf.eye(tf.size(labels))
    losses = (peaks + tf.math.log(sums + tf.transpose(sums)) + distances) * positives
    return tf.reduce_sum(tf.square(tf.maximum(losses, 0))) / (2 * tf.reduce_sum(positives))
