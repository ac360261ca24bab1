"""Evaluation results in event files, written and read without TensorBoard."""

from __future__ import annotations

import functools
import os
from collections.abc import Iterator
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
        return tf.io.encode_proto([[1]], [tf.constant([[value]])], [field], f"tensorflow.{message}").numpy()[
            0
        ]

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


def _scalars_in(event_file: str) -> Iterator[tuple[int, dict[str, float]]]:
    """The step and the scalar summaries of each event that has some."""
    for event in tf.data.TFRecordDataset(event_file):
        steps, summaries = _proto_fields(event, "Event", step=tf.int64, summary=tf.string)
        scalars = {}
        for summary in summaries:
            for value in _proto_fields(summary, "Summary", value=tf.string)[0]:
                tags, numbers = _proto_fields(value, "Summary.Value", tag=tf.string, simple_value=tf.float32)
                scalars.update({tag.decode(): float(number) for tag in tags for number in numbers})
        if scalars:
            yield int(steps.sum()), scalars  # a step of 0 is left out of the proto


@functools.lru_cache(maxsize=4096)
def _scalars_of_version(event_file: str, *version: int) -> list[tuple[int, dict[str, float]]]:
    return list(_scalars_in(event_file))


def _order_of_writing(event_file: str) -> list[int]:
    """An event file's name has the time first, and a serial number last."""
    return [int(part) for part in os.path.basename(event_file).split(".") if part.isdigit()]


def read_eval_metrics(eval_dir: Any) -> dict[int, dict[str, float]]:
    """The scalar results of the evaluations in a directory, by global step, in order."""
    by_step: dict[int, dict[str, float]] = {}
    names = tf.io.gfile.listdir(eval_dir) if tf.io.gfile.exists(eval_dir) else []
    files = [os.path.join(eval_dir, name) for name in names if name.startswith("events.out.tfevents.")]
    for file in sorted(files, key=_order_of_writing):  # so the latest evaluation of a step counts
        status = tf.io.gfile.stat(file)
        for step, scalars in _scalars_of_version(file, status.mtime_nsec, status.length):
            by_step.setdefault(step, {}).update(scalars)
    return dict(sorted(by_step.items()))
