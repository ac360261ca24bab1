"""Functions of tf.nn whose TF2 namesakes take other arguments or compute something else."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def dropout_keeping(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> tf.Tensor:
    """tf.nn.dropout, but the second argument is the share to keep rather than the share to drop."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("dropout takes exactly one of keep_prob and rate")
    return tf.nn.dropout(x, 1 - keep_prob if rate is None else rate, noise_shape, seed, name)


def cross_entropy_with_fixed_labels(
    *, labels: Any, logits: Any, dim: int = -1, name: str | None = None, axis: int | None = None
) -> tf.Tensor:
    """tf.nn.softmax_cross_entropy_with_logits, but no gradient flows into the labels."""
    axis = dim if axis is None else axis
    return tf.nn.softmax_cross_entropy_with_logits(tf.stop_gradient(labels), logits, axis, name)


def shaped_conv2d_transpose(
    value: Any = None,
    filter: Any = None,
    output_shape: Any = None,
    strides: Any = None,
    padding: Any = "SAME",
    data_format: str = "NHWC",
    name: str | None = None,
    input: Any = None,
    filters: Any = None,
    dilations: Any = None,
) -> tf.Tensor:
    """tf.nn.conv2d_transpose, but the static batch size comes from `output_shape`, not from the input."""
    value, filter = (input if value is None else value), (filters if filter is None else filter)
    result = tf.nn.conv2d_transpose(
        value, filter, output_shape, strides, padding, data_format, dilations, name
    )
    sizes = tf.get_static_value(tf.convert_to_tensor(output_shape, tf.int32), partial=True)
    if sizes is not None and sizes[0] is not None and sizes[0] > 0:
        result.set_shape([int(sizes[0]), None, None, None])
    return result


def embedding_lookup(
    params: Any,
    ids: Any,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> tf.Tensor:
    """tf.nn.embedding_lookup, but a list of tables holds the ids round robin rather than in blocks."""
    if partition_strategy == "mod" and isinstance(params, list | tuple) and len(params) > 1:
        ids = tf.convert_to_tensor(ids)
        starts = tf.cumsum([tf.shape(table, ids.dtype)[0] for table in params], exclusive=True)
        ids = tf.gather(starts, ids % len(params)) + ids // len(params)
    return tf.nn.embedding_lookup(params, ids, max_norm, name)


def single_shard(weights: Any) -> Any:
    """Returns `weights`, unless it is a list of shards: TF2 would look its rows up in another order."""
    if isinstance(weights, list | tuple) and len(weights) > 1:
        raise NotImplementedError('TF2 has no "mod" partition strategy: keep these weights in one variable')
    return weights


def fused_batch_norm(
    x: Any,
    scale: Any,
    offset: Any,
    mean: Any = None,
    variance: Any = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Returns the output, the mean and the variance; unlike tf.nn.moments, the unbiased variance."""
    outputs = tf.raw_ops.FusedBatchNormV3(
        x=x,
        scale=scale,
        offset=offset,
        mean=tf.zeros([0]) if mean is None else mean,
        variance=tf.zeros([0]) if variance is None else variance,
        epsilon=max(epsilon, 1.001e-5),  # the least that cuDNN accepts
        data_format=data_format,
        is_training=is_training,
        name=name,
    )
    return outputs.y, outputs.batch_mean, outputs.batch_variance


def ctc_loss(
    labels: tf.SparseTensor,
    inputs: Any = None,
    sequence_length: Any = None,
    preprocess_collapse_repeated: bool = False,
    ctc_merge_repeated: bool = True,
    ignore_longer_outputs_than_inputs: bool = False,
    time_major: bool = True,
    logits: Any = None,
) -> tf.Tensor:
    """Unlike tf.nn.ctc_loss, takes the last class as the blank and has the options on repeats."""
    inputs = logits if inputs is None else inputs
    return tf.raw_ops.CTCLoss(
        inputs=inputs if time_major else tf.transpose(inputs, [1, 0, 2]),
        labels_indices=labels.indices,
        labels_values=labels.values,
        sequence_length=sequence_length,
        preprocess_collapse_repeated=preprocess_collapse_repeated,
        ctc_merge_repeated=ctc_merge_repeated,
        ignore_longer_outputs_than_inputs=ignore_longer_outputs_than_inputs,
    ).loss


def ctc_beam_search_decoder(
    inputs: Any, sequence_length: Any, beam_width: int = 100, top_paths: int = 1, merge_repeated: bool = True
) -> tuple[list[tf.SparseTensor], tf.Tensor]:
    """Unlike tf.nn.ctc_beam_search_decoder, merges repeated labels in the result by default."""
    *paths, log_probabilities = tf.raw_ops.CTCBeamSearchDecoder(
        inputs=inputs,
        sequence_length=sequence_length,
        beam_width=beam_width,
        top_paths=top_paths,
        merge_repeated=merge_repeated,
    )
    return [tf.SparseTensor(*path) for path in zip(*paths, strict=True)], log_probabilities
