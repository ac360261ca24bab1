"""Evaluation results in event files, written and read without TensorBoard."""

from __future__ import annotations

import os
from typing import Any

import absl.logging
import numpy as np
import tensorflow as tf

from .summaries import SummaryWriter


def _proto_fields(serialized: Any, message: str, **types: tf.DType) -> list[Any]:
    """For each named field of a serialized TensorFlow proto, the list of its values."""
    sizes, values = tf.io.decode_proto(serialized, f"tensorflow.{message}", list(types), list(types.values()))
    return [value.numpy()[:size] for size, value in zip(sizes.numpy(), values, strict=True)]


def _retagged(summary: bytes, name: str) -> bytes:
    def encode(message: str, field: str, value: Any) -> bytes:
        return tf.io.encode_proto([1], [tf.constant([value])], [field], f"tensorflow.{message}").numpy()

    # Joining serialized protos merges them: a later tag wins, and lists of values add up.
    (values,) = _proto_fields(summary, "Summary", value=tf.string)
    tagged = [value + encode("Summary.Value", "tag", f"{name}/{i}") for i, value in enumerate(values)]
    return b"".join(encode("Summary", "value", value) for value in tagged)


def _write_evaluation(directory: str, results: dict[str, Any], checkpoint_path: Any) -> None:
    def of_tensor(tag: str, value: Any) -> tf.Tensor:
        return tf.raw_ops.TensorSummaryV2(tag=tag, tensor=value, serialized_summary_metadata=b"")

    step = results["global_step"]
    text = ", ".join(f"{k} = {v!s}" for k, v in sorted(results.items()) if not isinstance(v, bytes))
    absl.logging.info("Saving dict for global step %d: %s", step, text)
    summary = b""
    for name, value in results.items():
        if isinstance(value, bytes):
            try:
                summary += _retagged(value, name)
            except tf.errors.DataLossError:
                absl.logging.warning("Skipping summary for %s, which is not a serialized Summary.", name)
        elif isinstance(value, np.ndarray):
            summary += of_tensor(name, value).numpy()
        elif name != "global_step" and isinstance(value, float | np.float32 | np.int32 | np.int64):
            summary += tf.raw_ops.ScalarSummary(tags=name, values=float(value)).numpy()
    with SummaryWriter(directory) as writer:
        writer.add_summary(summary, step)
        if checkpoint_path:
            writer.add_summary(of_tensor("checkpoint_path", os.fsdecode(checkpoint_path)), step)
