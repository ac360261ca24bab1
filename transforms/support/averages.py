"""Exponential moving averages of variables and of tensors."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from .ordering import after
from .pending_updates import _debias_variables, _move_average
from .replay import outside_record, recorded
from .slots import _create_slot
from .store import current_store
from .traces import _open_traces, _trace_notes
from .tracing import once
from .variable_lists import global_variables, moving_average_variables, trainable_variables
from .variables import variable_name


@dataclasses.dataclass(eq=False)
class _Averages:
    of_variables: dict[Any, tf.Variable] = dataclasses.field(default_factory=dict)
    of_formulas: dict[int, list[tf.Variable]] = dataclasses.field(default_factory=dict)
    debiasing: dict[Any, tuple[tf.Variable, tf.Variable]] = dataclasses.field(default_factory=dict)


class ExponentialMovingAverage:
    """Unlike TF2's class, also averages tensors, and keeps the averages under their TF1 names.

    A variable's average starts at its value when `apply` is first traced; a tensor's starts at zero.
    Each step has its own copy of a tensor, so the copies are matched by how they are computed.
    """

    def __init__(
        self,
        decay: Any,
        num_updates: Any = None,
        zero_debias: bool = False,
        name: str = "ExponentialMovingAverage",
    ) -> None:
        self.name = name
        self._decay = decay
        self._num_updates = num_updates
        self._zero_debias = zero_debias
        self._state = once(_Averages)

    def track(self, var_list: Iterable[Any] | None = None) -> list[tuple[Any, tf.Variable]]:
        """Creates the averages that do not exist yet, and moves none. Pairs each value with its average."""
        pairs = []
        for value in trainable_variables() if var_list is None else var_list:
            if not value.dtype.is_floating:
                raise TypeError(f"Only floats can be averaged, not {value!r}.")
            is_variable = isinstance(value, tf.Variable)
            pairs.append((value, self._track_variable(value) if is_variable else self._track_tensor(value)))
        return pairs

    def apply(self, var_list: Iterable[Any] | None = None) -> Any:
        """Moves the averages now."""
        replicas = current_store().replicas
        read = replicas.mean if replicas else tf.convert_to_tensor
        pairs = [(read(value), average) for value, average in self.track(var_list)]
        decay = tf.convert_to_tensor(self._decay)
        if self._num_updates is not None:
            updates = tf.cast(self._num_updates, tf.float32)
            decay = tf.minimum(decay, (1.0 + updates) / (10.0 + updates))
        share = after(1.0 - decay, [value for value, _ in pairs])
        for value, average in pairs:
            _move_average(
                average, value, tf.cast(share, average.dtype), self._state.debiasing.get(average.ref())
            )
        return tf.no_op()

    def average(self, var: Any) -> tf.Variable | None:
        if isinstance(var, tf.Variable):
            return self._state.of_variables.get(var.ref())
        return recorded("the average of a tensor", lambda: self._find_tensor(var))

    def average_name(self, var: Any) -> str:
        average = self.average(var)
        return f"{variable_name(var)}/{self.name}" if average is None else variable_name(average)

    def variables_to_restore(
        self, moving_avg_variables: Iterable[tf.Variable] | None = None
    ) -> dict[str, Any]:
        """Checkpoint names for all global variables, such that the averaged ones get their averages."""
        if moving_avg_variables is None:
            moving_avg_variables = trainable_variables() + moving_average_variables()
        by_name = {self.average_name(variable): variable for variable in moving_avg_variables}
        averaged = {variable.ref() for variable in by_name.values()}
        return {variable_name(v): v for v in global_variables() if v.ref() not in averaged} | by_name

    def _track_variable(self, variable: tf.Variable) -> tf.Variable:
        averages = self._state.of_variables
        if variable.ref() not in averages:
            with outside_record():
                name = f"{variable_name(variable)}/{self.name}"
                averages[variable.ref()] = _create_slot(name, variable.read_value)
                current_store().keep("moving_average_variables", variable)
        return averages[variable.ref()]

    def _tensors_of_this_step(self, tensor: Any) -> dict[Any, tf.Variable]:
        if not tf.is_symbolic_tensor(tensor):
            raise TypeError(f"Only a variable, or a tensor inside a step, has an average: not {tensor!r}.")
        return _trace_notes(_open_traces()[-1]).setdefault(self._state, {})

    def _track_tensor(self, tensor: tf.Tensor) -> tf.Variable:
        tracked = self._tensors_of_this_step(tensor)

        def find_or_create() -> tf.Variable:
            if tensor.ref() in tracked:
                return tracked[tensor.ref()]
            alike = self._state.of_formulas.setdefault(_formula_of(tensor), [])
            for average in alike:
                if not any(average is taken for taken in tracked.values()):
                    return average
            if not tensor.shape.is_fully_defined():
                raise ValueError(
                    f"{tensor.name} cannot be averaged, as its shape {tensor.shape} is not known."
                )
            shape, dtype = tensor.shape, tensor.dtype
            average = _create_slot(f"{tensor.op.name}/{self.name}", lambda: tf.zeros(shape, dtype))
            if self._zero_debias:
                self._state.debiasing[average.ref()] = _debias_variables(average)
            alike.append(average)
            return average

        tracked[tensor.ref()] = recorded("an averaged tensor", find_or_create)
        return tracked[tensor.ref()]

    def _find_tensor(self, tensor: Any) -> tf.Variable | None:
        tracked = self._tensors_of_this_step(tensor)
        if tensor.ref() in tracked or not self._state.of_formulas:
            return tracked.get(tensor.ref())
        alike = self._state.of_formulas.get(_formula_of(tensor), [])
        if len(alike) != 1:
            raise ValueError(
                f"{tensor.name} matches {len(alike)} of the averaged tensors. "
                "Ask for its average in the function that calls apply() or track() on it."
            )
        return alike[0]


def _formula_of(tensor: tf.Tensor) -> int:
    """A hash of the operations, constants, variables and step parameters that lead to `tensor`."""
    formula: list[Any] = []
    positions: dict[int, int] = {}
    captured: dict[Any, dict[int, Any]] = {}
    pending = [tensor]
    while pending:
        current = pending.pop()
        if id(current) in positions:
            formula.append(positions[id(current)])
            continue
        positions[id(current)] = len(positions)
        if not tf.is_symbolic_tensor(current):
            is_state = current.dtype in (tf.resource, tf.variant)
            formula.append(id(current) if is_state else repr(current.numpy()))
            continue
        op, graph = current.op, current.graph
        if graph not in captured:
            captured[graph] = {id(inner): outer for outer, inner in graph.captures}
        if id(current) in captured[graph]:
            pending.append(captured[graph][id(current)])
        elif op.type == "Const":
            formula.append(op.get_attr("value").SerializeToString())
        else:
            formula.append((op.name if op.type == "Placeholder" else op.type, current.value_index))
            pending += op.inputs
    return hash(tuple(formula))
