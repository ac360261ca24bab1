"""Event files below the level of summaries, and the settings of a session's runs."""

from __future__ import annotations

from transforms.api.builders import refused, renamed, spelled_out
from transforms.api.rows import Kind, Row

PYTHON = Kind.PYTHON

ROWS: list[Row] = [
    *renamed(
        PYTHON,
        {
            "Event summary.Event": "tf2_support.Event",
            "LogMessage": "tf2_support.LogMessage",
            "SessionLog summary.SessionLog": "tf2_support.SessionLog",
            "train.summary_iterator": "tf2_support.read_events",
        },
    ),
    *spelled_out("summary.FileWriterCache.clear", "", "None", PYTHON),
    *refused(
        """summary.SummaryDescription summary.TaggedRunMetadata summary.all_v2_summary_ops
        summary.get_summary_description summary.initialize""",
        "TF2 keeps no summary ops to look into: delete it, or write with tf.summary directly",
        PYTHON,
    ),
    # These only go into a session's settings, which are dropped.
    *(
        Row(f"tf.{name}", PYTHON, "None")
        for name in (
            *(f"OptimizerOptions.{level}" for level in ("DEFAULT", "L0", "L1", "OFF", "ON_1", "ON_2")),
            *(f"RunOptions.{level}_TRACE" for level in ("FULL", "HARDWARE", "NO", "SOFTWARE")),
            *(f"core.protobuf.rewriter_config_pb2.RewriterConfig.{level}" for level in ("OFF", "ON")),
        )
    ),
    *spelled_out("OptimizerOptions", "", "None", PYTHON),
]

ALIASES = {"tf.core.protobuf.config_pb2": "tf", "tf.core.util.event_pb2": "tf"}
