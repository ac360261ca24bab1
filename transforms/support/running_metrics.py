"""The state of running metrics, which moves only in the steps that give out a metric's update."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, ValuesView
from typing import Any

import keras
import tensorflow as tf

from .initial_values import _rerun_op
from .store import current_store
from .traces import _open_traces, _trace_notes
from .tracing import _map_leaves, once
from .variables import register_variable


class RunningSums(keras.metrics.Metric):
    """A Keras metric that adds up some statistics of each batch, and gives a formula of the sums.

    Unlike those of a stock metric, its variables are local variables of the store, under their TF1 names.
    """

    def __init__(self, statistics: Mapping[str, tf.TensorSpec], formula: Callable[..., tf.Tensor]) -> None:
        super().__init__()
        self.formula = formula
        store = current_store()
        for name, spec in statistics.items():
            total = self.add_variable(tuple(spec.shape), "zeros", spec.dtype.name)
            zeros = functools.partial(tf.zeros, spec.shape, spec.dtype)
            full_name = store.claim_name(store.name_scope + name)
            register_variable(total.value, full_name, zeros, False, ["local_variables", "metric_variables"])

    def update_state(self, *increments: tf.Tensor) -> None:
        for total, increment in zip(self.variables, increments, strict=True):
            total.assign(total + increment)

    def result(self) -> tf.Tensor:
        return self.formula(*map(tf.convert_to_tensor, self.variables))


class MetricUpdate:
    """What one batch would add to a metric, given its sums. `check` asserts that the batch is fit for it."""

    def __init__(
        self,
        metric: RunningSums,
        increments: Callable[..., Iterable[tf.Tensor]],
        check: Callable[[], Any] | None,
    ) -> None:
        self.metric = metric
        self.check = check
        self.variables = [total.value for total in metric.variables]
        sums = [total.read_value() for total in self.variables]
        self.increments = [tf.stop_gradient(increment) for increment in increments(*sums)]
        self.new_values = metric.stateless_update_state(sums, *self.increments)
        self.value = tf.identity(metric.formula(*sums), name="value")
        traces = _open_traces()
        self._applied = _trace_notes(traces[0]).setdefault("applied metrics", set()) if traces else set()

    @property
    def applied(self) -> bool:
        return id(self.metric) in self._applied

    def apply(self) -> None:
        """Adds the batch, unless this trace has done so already."""
        if not self.applied:
            self._applied.add(id(self.metric))
            if self.check:
                self.check()
            for total, increment in zip(self.variables, self.increments, strict=True):
                total.assign_add(increment)


def running_metric(
    statistics: Mapping[str, tf.Tensor],
    formula: Callable[..., tf.Tensor],
    metrics_collections: Iterable[str] | None = None,
    updates_collections: Iterable[str] | None = None,
    *,
    update_formula: Callable[..., tf.Tensor] | None = None,
    check: Callable[[], Any] | None = None,
    increments: Callable[..., Iterable[tf.Tensor]] | None = None,
) -> tuple[tf.Tensor, tf.Tensor]:
    """`formula` of the sums of `statistics` so far, and the same with this batch added.

    Unlike calling a Keras metric, this changes nothing: see `pending_metric_updates`. If what a batch adds
    depends on the sums so far, `increments` computes it from them.
    """
    traces = _open_traces()
    if traces and getattr(traces[0], "is_control_flow_graph", False):
        raise NotImplementedError("A running metric cannot be made inside tf.cond or tf.while_loop.")
    specs = {name: tf.TensorSpec.from_tensor(statistic) for name, statistic in statistics.items()}
    metric = once(RunningSums, specs, formula)
    record = MetricUpdate(metric, increments or (lambda *_: statistics.values()), check)
    update = tf.identity((update_formula or formula)(*record.new_values), name="update_op")
    update.metric_update = record
    if traces:
        notes = _trace_notes(traces[0])
        notes.setdefault("metric updates", []).append(record)
        # Steps find these here, so that a program without metrics needs none of this code.
        notes["apply metrics"], notes["give out metrics"] = _apply_metric_updates, _give_out_metrics
    current_store().add_to_collections(metrics_collections or (), record.value)
    current_store().add_to_collections(updates_collections or (), update)
    if replicas := current_store().replicas:
        replicas.wait()  # as in TF1; it decides what a replica finds in the shared collections
    return record.value, update


def _traced_tensors_in(thing: Any) -> Iterator[tf.Tensor]:
    if isinstance(thing, Mapping):
        thing = thing.values()
    if isinstance(thing, list | tuple | set | frozenset | ValuesView):
        for part in thing:
            yield from _traced_tensors_in(part)
    elif tf.is_tensor(thing):
        yield from filter(tf.is_symbolic_tensor, tf.nest.flatten(thing, expand_composites=True))


def _ops_upstream(tensors: Iterable[tf.Tensor]) -> set[tf.Operation]:
    seen, waiting = set(), [tensor.op for tensor in tensors]
    while waiting:
        if (op := waiting.pop()) not in seen:
            seen.add(op)
            waiting += [source.op for source in op.inputs]
    return seen


def pending_metric_updates(*things: Any) -> list[MetricUpdate]:
    """The updates from which the tensors in `things` are computed. They are due if those are given out."""
    tensors = list(_traced_tensors_in(things))
    traces = dict.fromkeys(tensor.graph for tensor in tensors)
    records = [record for trace in traces for record in _trace_notes(trace).get("metric updates", ())]
    upstream = _ops_upstream(tensors) if records else set()
    return [record for record in records if any(new.op in upstream for new in record.new_values)]


def _apply_metric_updates(*things: Any) -> None:
    for record in pending_metric_updates(things):
        record.apply()


def _give_out_metrics(trace: Any, result: Any) -> Any:
    """Applies the updates that a step's result or effects need. Values in the result then include them."""
    operations = trace.get_operations()
    _apply_metric_updates(result, [list(op.inputs) for op in operations if op.op_def.is_stateful])
    moved = [record for record in _trace_notes(trace)["metric updates"] if record.applied]
    stored = {new.op for record in moved for new in record.new_values}
    newer = {record.value.op: [record.metric.formula(*record.new_values)] for record in moved}

    def newest(value: Any) -> Any:
        is_stale = tf.is_symbolic_tensor(value) and value.op in newer
        return newer[value.op][value.value_index] if is_stale else value

    for op in operations:
        if op not in newer and op not in stored and any(source.op in newer for source in op.inputs):
            is_plain = not op.op_def.is_stateful and all("func" not in a.type for a in op.op_def.attr)
            newer[op] = _rerun_op(op, list(map(newest, op.inputs))) if is_plain else op.outputs
    return _map_leaves(newest, result)
