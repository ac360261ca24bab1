"""A trainer's step on each replica of a tf.distribute strategy, with the meaning that it had in TF1."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import tensorflow as tf

from .input_functions import _features_and_labels
from .keras_base import _training_flags
from .replay import _following_record, _Record, _replay, recorded
from .store import _surroundings, current_store
from .traces import _open_traces, _trace_notes
from .trainers import Mode, Outputs, _as_outputs

_ASSIGNING_METHODS = (
    *("assign", "assign_add", "assign_sub"),
    *(f"scatter_{how}" for how in ("add", "sub", "mul", "div", "min", "max", "update")),
)


class _Rounds:
    """Gives each replica a whole batch in turn. Batches that are too few for a last round are dropped."""

    def __init__(self, source: Any, count: int) -> None:
        self._source, self._count = source, count
        self.element_spec = self._round([source.element_spec] * count)

    def _round(self, batches: Any) -> tuple[Any, ...]:
        return tuple(zip(*map(_features_and_labels, batches), strict=True))

    def __iter__(self) -> Iterator[tuple[Any, ...]]:
        return map(self._round, zip(*[iter(self._source)] * self._count, strict=False))


def _in_replica() -> bool:
    return tf.distribute.has_strategy() and not tf.distribute.in_cross_replica_context()


@functools.cache
def _mirrored_variable_class(base: type) -> type:
    """Adds the conversions that a plain variable has, and TF1's refusal to let the copies drift apart."""

    def guarded(name: str) -> Callable[..., Any]:
        def method(variable: Any, *args: Any, **kwargs: Any) -> Any:
            is_own = variable.synchronization == tf.VariableSynchronization.ON_READ
            if _in_replica() and not is_own and variable.aggregation == tf.VariableAggregation.NONE:
                raise ValueError(
                    f"Each replica would give {variable.name} a value of its own. Create it with an "
                    "aggregation, such as tf.VariableAggregation.MEAN, or update it through an optimizer."
                )
            return getattr(base, name)(variable, *args, **kwargs)

        return method

    methods = {name: guarded(name) for name in _ASSIGNING_METHODS}
    methods["__int__"] = lambda variable: int(variable.numpy())
    methods["__float__"] = lambda variable: float(variable.numpy())
    methods["__array__"] = lambda variable, dtype=None, copy=None: np.asarray(variable.numpy(), dtype)
    return type(base.__name__, (base,), methods)


class Replicas:
    """Runs one training or evaluation under a strategy.

    Unlike in Keras, the input is not split: a step takes one whole batch for each replica. Gradients are
    added up. An optimizer that computes them first divides the loss by the number of replicas, unless the
    last of the `tf.losses` functions was told to sum.
    """

    def __init__(self, strategy: tf.distribute.Strategy) -> None:
        self.strategy = strategy
        self.count = strategy.num_replicas_in_sync
        self.variable_options: dict[str, Any] = {}  # for the variables that are created next
        self._is_training = False
        self._loss_was_scaled = False

    def scope(self) -> Any:
        current_store().replicas = self
        return self.strategy.scope()

    def batches(self, call_input_fn: Callable[..., Any]) -> _Rounds:
        with self.strategy.scope(), tf.device("CPU:0"):
            source = call_input_fn(tf.distribute.InputContext(num_replicas_in_sync=self.count))
        return _Rounds(source, self.count)

    def step(self, step: Any, mode: str) -> Callable[..., Outputs]:
        """The first replica creates the variables. The others find them by replay, as `shared` does."""
        self._is_training = mode == Mode.TRAIN
        function, record = getattr(step, "python_function", step), _Record("The step of a later replica")

        def on_all_replicas(features: tuple[Any, ...], labels: tuple[Any, ...]) -> Outputs:
            results: dict[int, Outputs] = {}

            def on_one_replica(index: int) -> None:
                restore_start()
                store = current_store()
                store.replica, store.variable_scope = index, dataclasses.replace(store.variable_scope)
                _trace_notes(_open_traces()[0]).update({"applied updates": set(), "applied metrics": set()})
                with _taking_turns(), _following_record(record):
                    results[index] = _as_outputs(function(features[index], labels[index]), mode)

            restore_start = _place_in_model()
            indices = self.strategy.experimental_distribute_values_from_function(
                lambda context: context.replica_id_in_sync_group
            )
            try:
                self.strategy.run(on_one_replica, (indices,))
            finally:
                restore_start()
            return self._merged([results[index] for index in range(self.count)])

        return on_all_replicas

    def _merged(self, results: list[Outputs]) -> Outputs:
        """One loss, and the metric updates of all replicas. Hooks and the rest are the first one's."""
        loss = tf.add_n([result.loss for result in results])
        if not self._is_training or (self._loss_was_scaled and self._averages_losses()):
            loss /= self.count
        metrics = results[0].eval_metric_ops
        if isinstance(metrics, dict) and not self._is_training:
            metrics = {
                name: (metric[0], [result.eval_metric_ops[name][1] for result in results])
                if isinstance(metric, tuple) and len(metric) == 2
                else metric
                for name, metric in metrics.items()
            }
        return results[0]._replace(loss=loss, eval_metric_ops=metrics)

    def _averages_losses(self) -> bool:
        return self._is_training and self.count > 1 and not current_store().last_loss_was_summed

    def create_variable(self, value: tf.Tensor, **options: Any) -> tf.Variable:
        """A variable with a copy on each device. In a thread of its own, so that no trace sees it made."""

        def create() -> tf.Variable:
            with self.strategy.scope():
                return tf.Variable(value, **options)

        with ThreadPoolExecutor(1) as thread:
            created = thread.submit(create).result()
        if isinstance(created, tf.distribute.DistributedValues):
            base: Any = type(created)
            created.__class__ = _mirrored_variable_class(base)
        return created

    @contextlib.contextmanager
    def averaging_on_read(self) -> Iterator[None]:
        """Each replica updates its own copy of the variables made in this block. Checkpoints get the mean."""
        self.variable_options = {
            "synchronization": tf.VariableSynchronization.ON_READ,
            "aggregation": tf.VariableAggregation.MEAN,
        }
        try:
            yield
        finally:
            self.variable_options = {}

    def loss_weight(self, loss: tf.Tensor, weight: Any) -> Any:
        """What an optimizer multiplies the gradient of `loss` by. `weight` is the caller's own, or None."""
        self._loss_was_scaled = self._averages_losses()
        if not self._loss_was_scaled:
            return weight
        return (tf.ones_like(loss) if weight is None else weight) * (1.0 / self.count)

    def apply_summed(self, apply: Callable[[Any], None], pairs: list[tuple[Any, tf.Variable]]) -> None:
        """Adds up the gradients, and calls the first replica's `apply` for each copy of the variables."""
        variables = [variable for _, variable in pairs]
        copies = self.strategy.experimental_local_results
        if single := [variable.name for variable in variables if len(copies(variable)) < self.count]:
            raise ValueError(f"{', '.join(single)} must be created in the step, to be mirrored.")
        record = recorded("an update of mirrored variables", lambda: _Record("An optimizer's update"))

        def on_one_copy(_: tf.Variable, *sums: Any) -> None:
            with _following_record(record):
                apply(list(zip(sums, variables, strict=True)))

        def merge(strategy: tf.distribute.Strategy, *gradients: Any) -> None:
            sums = strategy.extended.batch_reduce_to("SUM", list(zip(gradients, variables, strict=True)))
            strategy.extended.update(variables[0], on_one_copy, sums, group=False)

        tf.distribute.get_replica_context().merge_call(merge, [gradient for gradient, _ in pairs])

    def mean(self, value: Any) -> tf.Tensor:
        """The mean of the replicas' values. Those of a trainable variable are the same already."""
        tensor = tf.convert_to_tensor(value)
        if not _in_replica() or getattr(value, "trainable", False):
            return tensor
        return tf.distribute.get_replica_context().all_reduce("MEAN", tensor)

    def own_copy(self, variable: tf.Variable) -> tf.Variable:
        """The copy on this replica's device, for an update that every replica makes alike."""
        copies = self.strategy.experimental_local_results(variable)
        return copies[current_store().replica] if _in_replica() and len(copies) > 1 else variable

    def wait(self) -> None:
        """Lets the other replicas' steps be traced up to here."""
        if _in_replica():
            tf.distribute.get_replica_context().merge_call(lambda strategy: None)


def _place_in_model() -> Callable[[], None]:
    """A function that puts back the scopes, records and notes that are in force now."""
    store, notes = current_store(), _trace_notes(_open_traces()[-1])
    settings = store.variable_scope, store.name_scope, store.replica
    defaults, cursor = _surroundings.arg_scope, _replay.cursor
    stacks: list[Any] = [_surroundings.stores, _training_flags]
    contents = [stack[:] for stack in stacks]
    applied = {key: notes.setdefault(key, set()) for key in ("applied updates", "applied metrics")}

    def restore() -> None:
        store.variable_scope, store.name_scope, store.replica = settings
        _surroundings.arg_scope, _replay.cursor = defaults, cursor
        for stack, items in zip(stacks, contents, strict=True):
            stack[:] = items
        notes.update(applied)

    return restore


@contextlib.contextmanager
def _taking_turns() -> Iterator[None]:
    """Replicas are traced in turn, each up to its next `merge_call`, and must go on from where they were."""
    context = tf.distribute.get_replica_context()
    merge_call = context.merge_call

    def merge_and_return(merge: Callable[..., Any], args: Any = (), kwargs: Any = None) -> Any:
        restore = _place_in_model()

        def merge_from_here(*values: Any, **named: Any) -> Any:
            restore()
            return merge(*values, **named)

        try:
            return merge_call(merge_from_here, args, kwargs)
        finally:
            restore()

    context.merge_call = merge_and_return
    try:
        yield
    finally:
        del context.merge_call
