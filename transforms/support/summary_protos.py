"""The protos for summaries built by hand. TensorFlow 2 leaves them to TensorBoard."""

from __future__ import annotations

from tensorboard.compat.proto import summary_pb2

Summary = summary_pb2.Summary
SummaryMetadata = summary_pb2.SummaryMetadata
HistogramProto = summary_pb2.HistogramProto
