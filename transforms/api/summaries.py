"""Summaries and their writer."""

from __future__ import annotations

from collections.abc import Callable

from transforms.api.builders import literal, spell
from transforms.api.rows import Call, Kind, Row, Unsupported

_SUMMARIES = {
    "scalar": "name tensor collections family",
    "histogram": "name values collections family",
    "image": "name tensor max_outputs collections family",
    "audio": "name tensor sample_rate max_outputs collections family",
    "text": "name tensor collections",
}
_SLIM = "tf.contrib.slim.summaries"
_SLIM_SUMMARIES = {
    "add_scalar_summary": ("tensor", "name", "prefix", "print_summary"),
    "add_image_summary": ("tensor", "name", "prefix", "print_summary"),
    "add_histogram_summary": ("tensor", "name", "prefix"),
    "add_histogram_summaries": ("tensors", "prefix"),
}


def _quiet(name: str) -> Callable[[Call], str]:
    def rewrite(call: Call) -> str:
        if literal(call.arguments.get("print_summary", "False")) is not False:
            raise Unsupported(
                "print_summary prints whenever summaries are written", "drop it, or call tf.print"
            )
        return spell(f"tf2_support.{name}", call, 3, {"print_summary": ""})

    return rewrite


def _writer(call: Call) -> str:
    if call.extra or "logdir" not in call.arguments:
        raise Unsupported("the arguments of FileWriter are not all in view", "pass each one by name")
    kept = [name for name in ("max_queue", "flush_secs", "filename_suffix") if name in call.arguments]
    arguments = [call.arguments["logdir"], *(f"{name}={call.arguments[name]}" for name in kept)]
    return f"tf2_support.SummaryWriter({', '.join(arguments)})"


ROWS: list[Row] = [
    *(
        Row(
            f"tf.summary.{kind}",
            Kind.LAYER,
            f"tf2_support.{kind}_summary",
            tuple(params.split()),
            adds_to=("summaries",),
        )
        for kind, params in _SUMMARIES.items()
    ),
    *(
        Row(
            f"{_SLIM}.{name}",
            Kind.LAYER,
            f"tf2_support.{name}",
            params,
            rewrite=_quiet(name),
            adds_to=("summaries",),
        )
        for name, params in _SLIM_SUMMARIES.items()
    ),
    Row(
        "tf.summary.tensor_summary",
        Kind.LAYER,
        "tf2_support.tensor_summary",
        (
            "name",
            "tensor",
            "summary_description",
            "collections",
            "summary_metadata",
            "family",
            "display_name",
        ),
        adds_to=("summaries",),
    ),
    Row("tf.summary.merge", Kind.OP, "tf2_support.merge_summaries", ("inputs", "collections", "name")),
    Row(
        "tf.summary.merge_all",
        Kind.OP,
        "tf2_support.merge_all_summaries",
        ("key", "scope", "name"),
        reads=("summaries",),
    ),
    Row(
        "tf.summary.FileWriter",
        Kind.PYTHON,
        "tf2_support.SummaryWriter",
        ("logdir", "graph", "max_queue", "flush_secs", "graph_def", "filename_suffix", "session"),
        rewrite=_writer,
    ),
    Row("tf.summary.FileWriterCache.get", Kind.PYTHON, "tf2_support.SummaryWriter"),
    *(
        Row(f"tf.{name}", Kind.PYTHON, f"tf2_support.{name}")
        for name in ("Summary", "SummaryMetadata", "HistogramProto")
    ),
]

ALIASES: dict[str, str] = {
    "tf.summary.Summary": "tf.Summary",
    "tf.contrib.slim.python.slim.summaries": _SLIM,
    "tf.core.framework.summary_pb2": "tf",
    "tf.python.summary.summary": "tf.summary",
    "tf.python.summary.writer.writer": "tf.summary",
}
