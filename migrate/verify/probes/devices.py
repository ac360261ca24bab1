"""Sets up the device that a probe trains on, and finds out where ops really ran."""

from __future__ import annotations

from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context

from .host import Host
from .operations import MIXING, is_optimizer


def choose(host: Host) -> None:
    """The runner has each process take GPU memory only as it needs it, so that they can share a card."""
    if tf.__version__.startswith("1."):
        return
    # TF32 keeps 10 bits of each factor, which would hide small slips.
    tf.config.experimental.enable_tensor_float_32_execution(False)
    if host.job["device"] == "cpu":
        tf.config.set_visible_devices([], "GPU")
        return
    gpus = tf.config.list_physical_devices("GPU")
    if gpus:
        host.result["gpu"] = tf.config.experimental.get_device_details(gpus[0]).get("device_name", "GPU")
    elif host.job["device"] == "gpu":
        host.end("no_gpu")


def main(host: Host) -> None:
    """As a probe of its own, this only checks that the device is there."""
    choose(host)


def has_gpu() -> bool:
    return not tf.__version__.startswith("1.") and bool(tf.config.get_visible_devices("GPU"))


def kind_of(device: str) -> str:
    return tf.DeviceSpec.from_string(device).device_type or "CPU"


def of_partitions(graphs: Any) -> list[str]:
    """Returns the kinds of device on which the heavy ops of a placed graph are."""
    nodes = [node for graph in graphs for node in graph.node]
    heavy = [node for node in nodes if any(word in node.op for word in ("MatMul", "Conv"))]
    heavy = heavy or [node for node in nodes if node.op in MIXING or is_optimizer(node.op)]
    return sorted({kind_of(node.device) for node in heavy})


class Placement:
    """Notes the kinds of device on which the migrated program's steps compute."""

    def __init__(self, host: Host) -> None:
        self._host = host
        self._watching = False
        host.result["devices"] = []

    def note(self, device: str) -> None:
        self._add([kind_of(device)])

    def watch_call(self, trace: Any) -> None:
        """TensorFlow tells where it placed a function's ops only while it prepares the first call."""
        if self._host.job["shadow"] and not self._host.result["devices"] and not trace.placed:
            self._watching = trace.placed = True
            context.enable_graph_collection()

    def call_ended(self) -> None:
        if self._watching:
            self._watching = False
            functions = context.export_run_metadata().function_graphs
            context.disable_graph_collection()
            self._add(of_partitions(graph for function in functions for graph in function.partition_graphs))

    def _add(self, kinds: list[str]) -> None:
        self._host.result["devices"] = sorted({*self._host.result["devices"], *kinds})
