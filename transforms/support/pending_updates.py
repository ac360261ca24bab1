"""Moving statistics that are updated only by the steps that ask for it."""

from __future__ import annotations

import itertools
from collections.abc import Callable, ValuesView
from typing import Any

import tensorflow as tf

from .ordering import after
from .replay import _following_record, recorded
from .scopes import variable_scope
from .store import TraceValue, current_store
from .traces import _WRITES, _open_traces, _trace_notes
from .variables import get_variable, variable_name


def _debias_variables(average: tf.Variable) -> tuple[tf.Variable, tf.Variable]:
    """The uncorrected average, and the number of updates that it has had."""

    def create(name: str, shape: Any) -> tf.Variable:
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(1)))
        taken = () if scope.reuse else current_store().variables
        free = next(name for name in names if f"{scope.name}/{name}" not in taken)
        return get_variable(free, shape, average.dtype, tf.zeros, trainable=False)

    with variable_scope(variable_name(average)) as scope:
        return recorded("debiasing", lambda: (create("biased", average.shape), create("local_step", [])))


def _move_average(average: tf.Variable, value: Any, rate: tf.Tensor, debias: Any) -> None:
    replicas = current_store().replicas
    if replicas:
        average = replicas.own_copy(average)
    if debias is None:
        average.assign_sub((average - value) * rate)
        return
    biased, count = map(replicas.own_copy, debias) if replicas else debias
    biased.assign_sub((biased - value) * rate)
    updates = count.assign_add(after(tf.ones_like(rate), rate))
    average.assign(biased / (1 - tf.pow(1.0 - rate, updates)))


class PendingUpdate(TraceValue):
    """A batch statistic, and the moving average that `apply_updates` will move towards it.

    Keras's BatchNormalization updates its averages on every training call. `when` may be a tensor.
    """

    def __init__(
        self, variable: tf.Variable, value: Any, decay: Any, zero_debias: bool = False, when: Any = True
    ) -> None:
        store = current_store()
        if store.replicas and variable.synchronization != tf.VariableSynchronization.ON_READ:
            value = store.replicas.mean(value)
        self.replica = store.replica
        self.variable = variable
        self.value = value
        self.decay = decay
        self.when = when
        self.name = current_store().name_scope + "AssignMovingAvg"
        self.debias = _debias_variables(variable) if zero_debias else None
        self.origin = recorded("a pending update", object)  # the same on every call of a shared function
        self.applied = False

    def apply(self) -> None:
        """Updates the average now."""
        traces = _open_traces()
        if len(traces) == 1 and (held_back := _trace_notes(traces[0]).get("held back")) is not None:
            held_back.append(self)
        elif tf.is_tensor(self.when):
            tf.cond(tf.convert_to_tensor(self.when), self._move, lambda: None)
        elif self.when:
            self._move()

    def _move(self) -> None:
        rate = tf.cast(tf.convert_to_tensor(1.0 - self.decay), self.variable.dtype)
        _move_average(self.variable, self.value, rate, self.debias)


def apply_updates(*things: Any) -> Any:
    """Applies the pending updates found anywhere in `things`, each at most once in a step."""
    store = current_store()
    for thing in things:
        if isinstance(thing, dict):
            apply_updates(*thing.values())
        elif isinstance(thing, list | tuple | set | frozenset | ValuesView):
            apply_updates(*thing)
        elif tf.is_symbolic_tensor(thing) and (apply := _trace_notes(thing.graph).get("apply metrics")):
            apply(thing)  # the updates of metrics that it is computed from
        elif update := getattr(thing, "metric_update", None):
            update.apply()
        elif isinstance(thing, PendingUpdate) and not (store.replicas and thing.replica != store.replica):
            done = [_trace_notes(trace).setdefault("applied updates", set()) for trace in _open_traces()]
            if any(thing.origin in origins for origins in done) if done else thing.applied:
                continue
            thing.apply()
            thing.applied = True
            if done:
                done[0].add(thing.origin)
    return tf.no_op()


def if_used(layer_call: Callable[[], tf.Tensor]) -> tf.Tensor:
    """For batch norm that updates its own averages: it does so only if the step uses its output.

    TF1 computed only what a run needed, while a tf.function runs every assignment in it.
    """
    traces = _open_traces()
    if len(traces) != 1:
        return layer_call()
    notes = _trace_notes(traces[0])
    notes["held back"] = []
    try:
        output = layer_call()
    finally:
        updates = notes.pop("held back")
    notes.setdefault("if used", []).append((output, updates))
    notes["finish"] = _apply_used_updates
    return output


def _apply_used_updates(trace: Any, result: Any) -> None:
    leaves = tf.nest.flatten(result, expand_composites=True)
    waiting = [leaf.op for leaf in leaves if tf.is_symbolic_tensor(leaf)]
    waiting += [op for op in trace.get_operations() if op.type.startswith(_WRITES)]
    used = set(waiting)
    while waiting:
        sources = {tensor.op for tensor in waiting.pop().inputs} - used
        used |= sources
        waiting += sources
    for output, updates in _trace_notes(trace)["if used"]:
        for update in updates if output.op in used else ():
            update.apply()


def assign_moving_average(
    variable: tf.Variable, value: Any, decay: Any, zero_debias: bool = True, name: str | None = None
) -> tf.Tensor:
    """Moves `variable` towards `value` by `1 - decay` of the way, and returns its new value."""
    with _following_record(None):  # some calls of a shared function may skip the update
        update = PendingUpdate(variable, value, decay)
    if zero_debias:  # on the record, so that every trace finds the same two variables
        update.debias = _debias_variables(variable)
    update.apply()
    return variable.read_value()
