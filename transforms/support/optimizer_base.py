"""What all TF1 optimizers share: their methods, and state under TF1's names."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

import keras
import tensorflow as tf

from .gradients import _tape_paused, gradients
from .ordering import after
from .replay import outside_record
from .slots import _create_slot
from .store import current_store
from .tracing import once
from .variable_lists import trainable_variables
from .variables import variable_name


@dataclass
class _OptimizerState:
    """The variables of one optimizer in one store."""

    slots: dict[str, dict[Any, tf.Variable]] = field(default_factory=dict)
    others: dict[str, tf.Variable] = field(default_factory=dict)


class Optimizer:
    """TF1's optimizer methods, around an update rule that a subclass supplies.

    Unlike a Keras optimizer, it takes any variables at any time, keeps its slots under their TF1 names,
    and counts steps only in the `global_step` that it is given. It has separate state in each store.
    """

    GATE_NONE, GATE_OP, GATE_GRAPH = 0, 1, 2
    _state_by_store: weakref.WeakKeyDictionary[Any, _OptimizerState]

    def __new__(cls, *args: Any, **kwargs: Any) -> Any:
        optimizer = super().__new__(cls)  # here, because wrappers often do not call __init__
        optimizer._state_by_store = once(weakref.WeakKeyDictionary)
        return optimizer

    def __init__(self, use_locking: bool, name: str) -> None:
        if not name:
            raise ValueError("An optimizer needs a name.")
        self._use_locking = use_locking
        self._name = name

    def __deepcopy__(self, memo: dict[int, Any]) -> Optimizer:
        """The same settings with no state. A trainer copies its `params`, which may hold an optimizer."""
        twin = memo[id(self)] = type(self).__new__(type(self))
        for key, value in vars(self).items():
            is_copied = isinstance(value, Optimizer) or type(value) in (list, dict, set)
            vars(twin).setdefault(key, _copied_setting(value, memo) if is_copied else value)
        return twin

    def get_name(self) -> str:
        return self._name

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
            pairs = self.compute_gradients(
                loss,
                var_list=var_list,
                gate_gradients=gate_gradients,
                aggregation_method=aggregation_method,
                colocate_gradients_with_ops=colocate_gradients_with_ops,
                grad_loss=grad_loss,
                tape=tape,
            )
            _with_gradients(pairs)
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
        if replicas := current_store().replicas:
            grad_loss = replicas.loss_weight(loss, grad_loss)
        return list(zip(gradients(loss, variables, grad_loss, tape=tape), variables, strict=True))

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, tf.Variable]],
        global_step: tf.Variable | None = None,
        name: str | None = None,
    ) -> Any:
        """Updates the variables that have a gradient, then adds one to `global_step`."""

        def update(pairs: list[tuple[Any, tf.Variable]]) -> None:
            self._update_variables(pairs, name)
            if global_step is not None:
                global_step.assign_add(after(tf.ones([], global_step.dtype), [grad for grad, _ in pairs]))

        if replicas := current_store().replicas:
            replicas.apply_summed(update, _with_gradients(list(grads_and_vars)))
        else:
            update(_with_gradients(list(grads_and_vars)))
        return tf.no_op()

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        found = (state.slots.get(name, {}).get(var.ref()) for state in self._state_by_store.values())
        return next((slot for slot in found if slot is not None), None)

    def get_slot_names(self) -> list[str]:
        return sorted({name for state in self._state_by_store.values() for name in state.slots})

    def variables(self) -> list[tf.Variable]:
        state = self._present_state()
        slots = [slot for by_variable in state.slots.values() for slot in by_variable.values()]
        return sorted([*state.others.values(), *slots], key=lambda variable: variable.name)

    def _update_variables(self, pairs: list[tuple[Any, tf.Variable]], name: str | None) -> None:
        raise NotImplementedError(f"{type(self).__name__} has no update rule.")

    def _present_state(self) -> _OptimizerState:
        return self._state_by_store.setdefault(current_store(), _OptimizerState())

    def _find_or_add_slot(self, var: tf.Variable, name: str, suffix: str, initial_value: Any) -> tf.Variable:
        slots = self._present_state().slots.setdefault(name, {})
        if var.ref() not in slots:
            slots[var.ref()] = _create_slot(f"{variable_name(var)}/{suffix}", initial_value)
        return slots[var.ref()]


def _copied_setting(value: Any, memo: dict[int, Any]) -> Any:
    return copy.deepcopy(value, memo) if isinstance(value, Optimizer) else copy.copy(value)


def _with_gradients(given: list[tuple[Any, tf.Variable]]) -> list[tuple[Any, tf.Variable]]:
    pairs = [
        (grad if isinstance(grad, tf.IndexedSlices) else tf.convert_to_tensor(grad, var.dtype), var)
        for grad, var in given
        if grad is not None
    ]
    if not pairs:
        raise ValueError(f"No gradients provided for any variable: {[var.name for _, var in given]}.")
    return pairs


def _summed_gradient(gradient: Any) -> tf.Tensor | tf.IndexedSlices:
    """A tensor, or slices that name each row once."""
    if not isinstance(gradient, tf.IndexedSlices):
        return gradient
    rows, positions = tf.unique(gradient.indices)
    values = tf.math.unsorted_segment_sum(gradient.values, positions, tf.size(rows))
    return tf.IndexedSlices(values, rows, gradient.dense_shape)


def _constrain(variable: tf.Variable, gradient: Any) -> None:
    if variable.constraint is not None:
        if isinstance(gradient, tf.IndexedSlices):
            raise RuntimeError(f"{variable.name} has a constraint, but its gradient is sparse.")
        variable.assign(variable.constraint(variable))


class StockOptimizer(Optimizer, keras.optimizers.Optimizer):
    """A Keras optimizer with TF1's methods.

    Each setting may be a number, variable, tensor or zero-argument callable, and is read once for each
    update. It is kept in the attribute that it had in TF1: `_<key>`, unless `_renamed` has another.
    """

    _renamed: ClassVar[Mapping[str, str]] = {}
    _adds_up_rows = False  # whether `update_step` takes a sparse gradient in which rows repeat
    __setattr__ = object.__setattr__  # Keras would track a copy of each list and dict

    def __init__(self, learning_rate: Any, use_locking: bool, name: str, **settings: Any) -> None:
        of_subclass = dict(vars(self))
        with tf.init_scope(), outside_record():  # Keras creates its own counter here
            keras.optimizers.Optimizer.__init__(
                self, lambda: learning_rate() if callable(learning_rate) else learning_rate
            )
        self.__dict__.update(of_subclass)
        Optimizer.__init__(self, use_locking, name)
        self._setting_attributes: dict[str, str] = {}
        self._add_settings(lr=learning_rate, **settings)

    def apply(self, grads: Iterable[Any], trainable_variables: Iterable[tf.Variable]) -> None:
        self.apply_gradients(zip(grads, trainable_variables, strict=True))

    def build(self, variables: list[tf.Variable]) -> None:
        """Creates the slots that `variables` do not have yet."""
        self.built = True

    def _add_settings(self, **settings: Any) -> None:
        for key, value in settings.items():
            default = "_learning_rate" if key == "lr" else f"_{key}"
            self._setting_attributes[key] = self._renamed.get(key, default)
            setattr(self, self._setting_attributes[key], value)

    def _read_settings(self) -> dict[str, tf.Tensor]:
        settings = {key: getattr(self, attribute) for key, attribute in self._setting_attributes.items()}
        return {
            key: tf.convert_to_tensor(value() if callable(value) else value)
            for key, value in settings.items()
        }

    def _read_powers(self) -> dict[str, tf.Tensor]:
        """The state that is shared by all variables."""
        return {}

    def _advance_powers(self, settings: dict[str, tf.Tensor], applied: list[Any]) -> None:
        pass

    def _update_variables(self, pairs: list[tuple[Any, tf.Variable]], name: str | None) -> None:
        with outside_record():
            self.build([variable for _, variable in pairs])
        settings = self._read_settings() | self._read_powers()
        for gradient, variable in pairs:
            summed = gradient if self._adds_up_rows else _summed_gradient(gradient)
            self._update_variable(summed, variable, settings)
            _constrain(variable, gradient)
        self._advance_powers(settings, [gradient for gradient, _ in pairs])

    def _update_variable(self, gradient: Any, variable: tf.Variable, settings: dict[str, tf.Tensor]) -> None:
        typed = {key: tf.cast(value, variable.dtype) for key, value in settings.items()}
        self.update_step(gradient, variable, **typed)

    def _add_slot(self, var: tf.Variable, name: str, fill: float = 0.0, suffix: str | None = None) -> None:
        self._find_or_add_slot(
            var, name, suffix or self._name, lambda: tf.fill(tf.shape(var), tf.constant(fill, var.dtype))
        )

    def _slots_of(self, variable: tf.Variable, *names: str) -> list[Any]:
        return [self.get_slot(variable, name) for name in names]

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
