"""Watches steps that XLA compiles. They cannot call Python, so losses and draws pass through variables."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import control_flow_util, resource_variable_ops

from .draws import Site, from_unit_draws


class _Own(resource_variable_ops.ResourceVariable):
    """Neither tf.function nor the hooks take this kind for one of the program's variables."""


def _variable(value: np.ndarray, shape: Any) -> Any:
    with tf.init_scope():
        return _Own(value, trainable=False, shape=shape)


def is_in_xla(graph: Any) -> bool:
    """Whether the graph was traced for XLA. The ops of such a function keep its context."""
    contexts = {op._control_flow_context for op in graph.get_operations()}
    return control_flow_util.GraphOrParentsInXlaContext(graph) or any(
        map(control_flow_util.GetContainingXLAContext, contexts)
    )


def calls_xla(op: Any) -> bool:
    return op.type.endswith("PartitionedCall") and op.node_def.attr["_XlaMustCompile"].b


class LossMeter:
    def __init__(self, loss: Any) -> None:
        self._taken = np.zeros(2)
        self._sum_and_count = _variable(self._taken, [2])
        self._sum_and_count.assign_add(tf.stack([tf.stop_gradient(loss), 1]), read_value=False)

    def take(self) -> list[float]:
        """One entry for each time that the loss was computed since the last call."""
        earlier, self._taken = self._taken, self._sum_and_count.numpy()
        total, count = self._taken - earlier
        return [float(total / count) for _ in range(int(count))]


class DrawPool:
    """Holds all that one random op will draw during a call."""

    def __init__(self) -> None:
        self._length = 1
        self._values = _variable(np.zeros(1, np.float32), [None])
        self._used = _variable(np.zeros((), np.int64), [])

    def stand_in_for(self, op: Any) -> Any:
        def draw(shape: Any) -> Any:
            size = tf.reduce_prod(tf.cast(shape, tf.int64))
            places = self._used.assign_add(size) - size + tf.range(size)
            values = tf.stop_gradient(self._values.read_value())
            return tf.reshape(tf.gather(values, places % tf.size(values, tf.int64)), shape)

        result = from_unit_draws(op.type, list(op.inputs), op.outputs[0].dtype, draw)
        result.set_shape(op.outputs[0].shape)
        return result

    def fill(self, draws: list[np.ndarray]) -> None:
        values = np.concatenate([np.zeros(0, np.float32), *draws])
        self._length = max(self._length, len(values))  # each new length is compiled anew
        self._values.assign(np.resize(values, self._length), read_value=False)
        self._used.assign(0, read_value=False)


class DrawSizes:
    """How much each random op of each call draws. The run without XLA notes it for the run with XLA."""

    def __init__(self, known: list[list[list[int]]] | None) -> None:
        self.calls: list[list[list[int]]] = []
        self._known = known or []
        self._sizes: dict[Site, list[int]] = {}

    def begin(self, sites: list[Site], serve: Callable[[Site, int], np.ndarray]) -> None:
        self._sizes = {site: [] for site in sites}
        expected = self._known[len(self.calls)] if len(self.calls) < len(self._known) else []
        for site, sizes in zip(self._sizes, expected):
            if site.pool:
                site.pool.fill([serve(site, size) for size in sizes])

    def note(self, site: Site, size: int) -> None:
        self._sizes.get(site, []).append(size)

    def end(self) -> None:
        if self._sizes:
            self.calls.append(list(self._sizes.values()))
        self._sizes = {}
