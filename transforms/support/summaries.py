"""Summaries as TF1 had them: serialized protos that a step returns and a writer stores."""

from __future__ import annotations

import os
import re
import warnings
from collections.abc import Iterable
from typing import Any

import absl.logging
import tensorflow as tf

from .collections_ import add_to_collection, get_collection
from .scopes import unique_name


def scalar_summary(
    name: str, tensor: Any, collections: Iterable[str] | None = None, family: str | None = None
) -> tf.Tensor:
    """Unlike `tf.summary.scalar`, writes nothing: it returns the serialized summary and collects it."""
    return _collected(tf.raw_ops.ScalarSummary(tags=_summary_tag(name, family), values=tensor), collections)


def histogram_summary(
    name: str, values: Any, collections: Iterable[str] | None = None, family: str | None = None
) -> tf.Tensor:
    """Unlike `tf.summary.histogram`, writes nothing: it returns the serialized summary and collects it."""
    return _collected(tf.raw_ops.HistogramSummary(tag=_summary_tag(name, family), values=values), collections)


def image_summary(
    name: str,
    tensor: Any,
    max_outputs: int = 3,
    collections: Iterable[str] | None = None,
    family: str | None = None,
) -> tf.Tensor:
    """Unlike `tf.summary.image`, rescales float images, and returns the serialized summary."""
    tag = _summary_tag(name, family)

    def encode() -> tf.Tensor:
        return tf.raw_ops.ImageSummary(tag=tag, tensor=tensor, max_images=max_outputs)

    # This op has an attribute that is a tensor, which eager execution cannot pass.
    summary = tf.function(encode, autograph=False)() if tf.executing_eagerly() else encode()
    return _collected(summary, collections)


def audio_summary(
    name: str,
    tensor: Any,
    sample_rate: Any,
    max_outputs: int = 3,
    collections: Iterable[str] | None = None,
    family: str | None = None,
) -> tf.Tensor:
    """Unlike `tf.summary.audio`, writes nothing: it returns the serialized summary and collects it."""
    summary = tf.raw_ops.AudioSummaryV2(
        tag=_summary_tag(name, family),
        tensor=tensor,
        sample_rate=tf.cast(sample_rate, tf.float32),
        max_outputs=max_outputs,
    )
    return _collected(summary, collections)


def text_summary(name: str, tensor: Any, collections: Iterable[str] | None = None) -> tf.Tensor:
    """Unlike `tf.summary.text`, writes nothing: it returns the serialized summary and collects it."""
    summary = tf.raw_ops.TensorSummaryV2(
        tag=_summary_tag(name, None),
        tensor=tf.convert_to_tensor(tensor, tf.string),
        serialized_summary_metadata=b"\n\x06\n\x04text",  # plugin_data {plugin_name: "text"}
    )
    return _collected(summary, collections)


def tensor_summary(
    name: str,
    tensor: Any,
    summary_description: str | None = None,
    collections: Iterable[str] | None = None,
    summary_metadata: Any = None,
    family: str | None = None,
    display_name: str | None = None,
) -> tf.Tensor:
    """Unlike `tf.summary.write`, writes nothing: it returns the serialized summary and collects it."""
    texts = {"display_name": display_name, "summary_description": summary_description}
    with tf.init_scope():
        sizes = [[int(bool(text)) for text in texts.values()]]
        fields = [tf.constant([[text or ""]]) for text in texts.values()]
        labels = tf.io.encode_proto(sizes, fields, list(texts), "tensorflow.SummaryMetadata").numpy()[0]
    metadata = (summary_metadata.SerializeToString() if summary_metadata else b"") + labels
    tag = _summary_tag(name, family)
    summary = tf.raw_ops.TensorSummaryV2(tag=tag, tensor=tensor, serialized_summary_metadata=metadata)
    return _collected(summary, collections)


def merge_summaries(
    inputs: Iterable[Any], collections: Iterable[str] | None = None, name: str | None = None
) -> tf.Tensor:
    """One serialized summary with the values of all `inputs`."""
    return _collected(tf.raw_ops.MergeSummary(inputs=list(inputs)), collections or ())


def merge_all_summaries(key: str = "summaries", scope: str | None = None, name: str | None = None) -> Any:
    """Merges the summaries that this step has collected so far; None if there are none."""
    summaries = get_collection(key, scope)
    if (
        tf.executing_eagerly()
        and (key, scope) == ("summaries", None)
        and any(map(tf.is_symbolic_tensor, summaries))
    ):
        return key  # in a hook, after the trace: the name under which a trainer's step offers them
    return merge_summaries(summaries) if summaries else None


def _summary_tag(name: str, family: str | None) -> str:
    def clean(text: str) -> str:
        return re.sub(r"[^-/\w.]", "_", text).lstrip("/")

    if family is None:
        return unique_name(clean(name))
    return f"{clean(family)}/{unique_name(f'{clean(family)}/{clean(name)}')}"


def _collected(summary: tf.Tensor, collections: Iterable[str] | None) -> tf.Tensor:
    for key in ["summaries"] if collections is None else collections:
        add_to_collection(key, summary)
    return summary


class SummaryWriter:
    """Writes summaries that were computed earlier, through a `tf.summary` file writer."""

    def __init__(
        self, logdir: Any, max_queue: int = 10, flush_secs: float = 120, filename_suffix: str | None = None
    ) -> None:
        self._logdir = os.fspath(logdir)
        self._options = (max_queue, int(flush_secs * 1000), filename_suffix)
        self._writer: Any = None
        self.reopen()

    def __enter__(self) -> SummaryWriter:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def get_logdir(self) -> str:
        return self._logdir

    def add_summary(self, summary: Any, global_step: Any = None) -> None:
        """`summary` is a `Summary` proto, or one that has been serialized."""
        if self._writer is None:
            warnings.warn("This summary writer is closed; reopen() it to write again.", stacklevel=2)
            return
        serialized = summary.SerializeToString() if hasattr(summary, "SerializeToString") else summary
        step = 0 if global_step is None else int(global_step)
        with self._writer.as_default(), tf.summary.record_if(True):
            tf.summary.experimental.write_raw_pb(serialized, step)

    def add_event(self, event: Any) -> None:
        if event.HasField("summary"):
            self.add_summary(event.summary, event.step)

    def add_session_log(self, session_log: Any, global_step: Any = None) -> None:
        """TensorBoard no longer needs these to discard what a restarted run wrote before."""

    def add_graph(self, *args: Any, **kwargs: Any) -> None:
        absl.logging.warning("There is no graph to write; see tf.summary.trace_on to show a step's.")

    def flush(self) -> None:
        if self._writer is not None:
            self._writer.flush()

    def close(self) -> None:
        if self._writer is not None:
            self._writer.close()
            self._writer = None

    def reopen(self) -> None:
        if self._writer is None:
            with tf.init_scope():
                self._writer = tf.summary.create_file_writer(self._logdir, *self._options)
