"""State that lasts as long as one trace of a tf.function."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import tensorflow as tf

_WRITES = ("Assign", "ResourceApply", "ResourceS")  # how the names of ops that change variables start


def _open_traces() -> list[Any]:
    """The functions being traced, innermost (a branch, a loop body) first. Empty in eager code."""
    traces = []
    trace = None if tf.executing_eagerly() else tf.constant(0).graph
    while trace is not None and trace.building_function and not _trace_notes(trace).get("set aside"):
        traces.append(trace)
        trace = getattr(trace, "outer_graph", None)
    return traces


def _trace_notes(trace: Any) -> dict[Hashable, Any]:
    """Notes on a trace. They hold its tensors, so they are kept on it and are freed with it."""
    if not hasattr(trace, "tf2_support_notes"):
        trace.tf2_support_notes = {}
    return trace.tf2_support_notes
