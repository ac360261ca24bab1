"""What all TF1 optimizers share: their methods, and state under TF1's names."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import keras
import tensorflow as tf

from .gradients import _tape_paused, gradients
from .ordering import after
from .replay import outside_record
from .slots import _create_slot
from .tracing import once
from .variable_lists import trainable_variables
from .variables import variable_name


class _OptimizerState:
    """Not a dict, because Keras would store a copy of that."""

    def __init__(self) -> None:
        self.slots: dict[str, dict[Any, tf.Variable]] = {}
        self.powers: dict[str, tf.Variable] = {}


class Optimizer(keras.optimizers.Optimizer):
    """A Keras optimizer with TF1's methods.

    Unlike stock Keras, it takes any variables at any time, keeps its slots under their TF1 names,
    and counts steps only in the `global_step` that it is given. Each setting may be a number,
    variable, tensor or zero-argument callable, and is read once for each update.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = 0, 1, 2

    def __init__(self, learning_rate: Any, use_locking: bool, name: str, **settings: Any) -> None:
        with tf.init_scope(), outside_record():  # Keras creates its own counter here
            super().__init__(lambda: learning_rate() if callable(learning_rate) else learning_rate)
        self._state = once(_OptimizerState)
        self._slot_suffix = name
        self._use_locking = use_locking
        self._settings = settings

    def get_name(self) -> str:
        return self._slot_suffix

    def minimize(
        self,
        loss: Any,
        global_step: tf.Variable | None = None,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        name: str | None = None,
        grad_loss: Any = None,
        *,
        tape: tf.GradientTape | None = None,
    ) -> Any:
        with _tape_paused(tape):
            pairs = self.compute_gradients(loss, var_list, grad_loss=grad_loss, tape=tape)
            return self.apply_gradients(pairs, global_step=global_step, name=name)

    def compute_gradients(
        self,
        loss: Any,
        var_list: Any = None,
        gate_gradients: int = GATE_OP,
        aggregation_method: Any = None,
        colocate_gradients_with_ops: bool = False,
        grad_loss: Any = None,
        *,
        tape: tf.GradientTape | None = None,
    ) -> list[tuple[Any, tf.Variable]]:
        if callable(loss):
            with tf.GradientTape() as tape:
                loss = loss()
            if var_list is None:
                var_list = tape.watched_variables()
        variables = trainable_variables() if var_list is None else tf.nest.flatten(var_list)
        if not variables:
            raise ValueError("No variables to optimize.")
        return list(zip(gradients(loss, variables, grad_loss, tape=tape), variables, strict=True))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, tf.Variable]],
        global_step: tf.Variable | None = None,
        name: str | None = None,
    ) -> Any:
        """Updates the variables that have a gradient, then adds one to `global_step`."""
        given = list(grads_and_vars)
        pairs = [(_summed_gradient(grad, var), var) for grad, var in given if grad is not None]
        if not pairs:
            raise ValueError(f"No gradients provided for any variable: {[var.name for _, var in given]}.")
        with outside_record():
            self.build([variable for _, variable in pairs])
        settings = self._read_settings()
        for gradient, variable in pairs:
            typed = {key: tf.cast(value, variable.dtype) for key, value in settings.items()}
            self.update_step(gradient, variable, **typed)
            if variable.constraint is not None:
                if isinstance(gradient, tf.IndexedSlices):
                    raise RuntimeError(f"{variable.name} has a constraint, but its gradient is sparse.")
                variable.assign(variable.constraint(variable))
        applied = [gradient for gradient, _ in pairs]
        for key, power in self._state.powers.items():
            power.assign(power * after(settings[key], applied))
        if global_step is not None:
            global_step.assign_add(after(tf.ones([], global_step.dtype), applied))
        return tf.no_op()

    def apply(self, grads: Iterable[Any], trainable_variables: Iterable[tf.Variable]) -> None:
        self.apply_gradients(zip(grads, trainable_variables, strict=True))

    def build(self, variables: list[tf.Variable]) -> None:
        """Creates the slots that `variables` do not have yet."""
        self.built = True

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        return self._state.slots.get(name, {}).get(var.ref())

    def get_slot_names(self) -> list[str]:
        return sorted(self._state.slots)

    def variables(self) -> list[tf.Variable]:
        slots = [slot for by_variable in self._state.slots.values() for slot in by_variable.values()]
        return sorted([*self._state.powers.values(), *slots], key=lambda variable: variable.name)

    def _read_settings(self) -> dict[str, tf.Tensor]:
        settings = {"lr": self.learning_rate, **self._settings}
        return {
            key: tf.convert_to_tensor(value() if callable(value) else value)
            for key, value in settings.items()
        }

    def _add_slot(self, var: tf.Variable, name: str, fill: float = 0.0, suffix: str | None = None) -> None:
        slots = self._state.slots.setdefault(name, {})
        if var.ref() not in slots:
            slots[var.ref()] = _create_slot(
                f"{variable_name(var)}/{suffix or self._slot_suffix}",
                lambda: tf.fill(tf.shape(var), tf.constant(fill, var.dtype)),
            )

    def _slots(self, variable: tf.Variable, *names: str) -> list[tf.Variable]:
        return [self._state.slots[name][variable.ref()] for name in names]

    def _run_kernel(
        self,
        dense: Callable[..., Any],
        sparse: Callable[..., Any],
        gradient: Any,
        variable: tf.Variable,
        **arguments: Any,
    ) -> None:
        arguments.update(var=variable.handle, use_locking=self._use_locking)
        if isinstance(gradient, tf.IndexedSlices):
            sparse(grad=gradient.values, indices=gradient.indices, **arguments)
        else:
            dense(grad=gradient, **arguments)


def _summed_gradient(gradient: Any, variable: tf.Variable) -> tf.Tensor | tf.IndexedSlices:
    """A tensor, or slices that name each row once."""
    if not isinstance(gradient, tf.IndexedSlices):
        return tf.convert_to_tensor(gradient, variable.dtype)
    rows, positions = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, positions, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)
