"""Adam, its variants from `tf.contrib.opt`, and decoupled weight decay."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar

import absl.logging
import tensorflow as tf

from .optimizer_base import StockOptimizer
from .optimizers import Momentum
from .ordering import after
from .scopes import unique_name
from .variables import create_variable


class Adam(StockOptimizer):
    """Unlike Keras, has an epsilon of 1e-8 and sums a sparse gradient's repeated rows before squaring.

    Its bias correction lives in `beta1_power` and `beta2_power`, which advance on every update.
    """

    _renamed: ClassVar = {"lr": "_lr"}
    _shares_sparse_rule = True  # a subclass may put its own in _apply_sparse_shared
    _adds_up_rows = True
    _looks_ahead = False
    _beta1: Any
    _beta2: Any

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "Adam",
    ) -> None:
        super().__init__(learning_rate, use_locking, name, beta1=beta1, beta2=beta2, epsilon=epsilon)

    def build(self, variables: list[tf.Variable]) -> None:
        super().build(variables)
        powers = self._present_state().others
        for name, beta in (("beta1_power", self._beta1), ("beta2_power", self._beta2)):
            if name not in powers:
                powers[name] = create_variable(unique_name(name), beta)
        for variable in variables:
            self._add_slot(variable, "m")
            self._add_slot(variable, "v")

    def _get_beta_accumulators(self) -> tuple[tf.Variable, tf.Variable]:
        powers = self._present_state().others
        return powers["beta1_power"], powers["beta2_power"]

    def _read_powers(self) -> dict[str, tf.Tensor]:
        first, second = self._get_beta_accumulators()
        return {"beta1_power": first.read_value(), "beta2_power": second.read_value()}

    def _advance_powers(self, settings: dict[str, tf.Tensor], applied: list[Any]) -> None:
        for key, power in zip(("beta1", "beta2"), self._get_beta_accumulators(), strict=True):
            power.assign(power * after(settings[key], applied))

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        if isinstance(gradient, tf.IndexedSlices):  # rows without a gradient keep moving
            gradient = tf.math.unsorted_segment_sum(gradient.values, gradient.indices, variable.shape[0])
        m, v = self._slots_of(variable, "m", "v")
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=m.handle,
            v=v.handle,
            grad=gradient,
            use_locking=self._use_locking,
            use_nesterov=self._looks_ahead,
            **settings,
        )


class LazyAdam(Adam):
    """Adam that updates only a sparse gradient's rows, and their moments."""

    _shares_sparse_rule = _adds_up_rows = False

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            super().update_step(gradient, variable, **settings)
            return
        rows, values = gradient.indices, gradient.values
        beta1, beta2 = settings["beta1"], settings["beta2"]
        m, v = self._slots_of(variable, "m", "v")
        mean = beta1 * tf.gather(m, rows) + (1 - beta1) * values
        square = beta2 * tf.gather(v, rows) + (1 - beta2) * tf.square(values)
        m.scatter_update(tf.IndexedSlices(mean, rows))
        v.scatter_update(tf.IndexedSlices(square, rows))
        variable.scatter_sub(tf.IndexedSlices(_adam_move(mean, square, settings), rows))


class Nadam(Adam):
    """Adam with Nesterov momentum. Unlike Keras's Nadam, it has no momentum schedule."""

    _adds_up_rows = False
    _looks_ahead = True

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            super().update_step(gradient, variable, **settings)
            return
        # Every moment decays, but only the gradient's rows move.
        rows, values = gradient.indices, gradient.values
        beta1, beta2 = after(settings["beta1"], values), after(settings["beta2"], values)
        m, v = self._slots_of(variable, "m", "v")
        m.assign(m * beta1)
        m.scatter_add(tf.IndexedSlices(values * (1 - beta1), rows))
        v.assign(v * beta2)
        v.scatter_add(tf.IndexedSlices(tf.square(values) * (1 - beta2), rows))
        ahead = values * (1 - beta1) + beta1 * tf.gather(m, rows)
        variable.scatter_sub(tf.IndexedSlices(_adam_move(ahead, tf.gather(v, rows), settings), rows))


def _adam_move(mean: tf.Tensor, square: tf.Tensor, settings: dict[str, tf.Tensor]) -> tf.Tensor:
    rate = settings["lr"] * tf.sqrt(1 - settings["beta2_power"]) / (1 - settings["beta1_power"])
    return rate * mean / (tf.sqrt(square) + settings["epsilon"])


class _DecoupledDecay(StockOptimizer):
    """Shrinks each variable by the setting `weight_decay`, then updates it as the next base class does."""

    _adds_up_rows = False

    def minimize(self, *args: Any, decay_var_list: Any = None, **kwargs: Any) -> Any:
        if decay_var_list:
            absl.logging.warning("As in TF 1.15, minimize ignores decay_var_list and decays everything.")
        return super().minimize(*args, **kwargs)

    def apply_gradients(
        self,
        grads_and_vars: Iterable[tuple[Any, tf.Variable]],
        global_step: tf.Variable | None = None,
        name: str | None = None,
        decay_var_list: Iterable[tf.Variable] | None = None,
    ) -> Any:
        self._decayed = frozenset(id(variable) for variable in decay_var_list or ())
        return super().apply_gradients(grads_and_vars, global_step, name)

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        decay = after(settings.pop("weight_decay"), gradient)
        if not self._decayed or id(variable) in self._decayed:
            if isinstance(gradient, tf.IndexedSlices):
                rows = gradient.indices
                variable.scatter_sub(tf.IndexedSlices(decay * tf.gather(variable, rows), rows))
            else:
                variable.assign_sub(decay * variable)
        super().update_step(gradient, variable, **settings)


class AdamW(_DecoupledDecay, Adam):
    """Unlike Keras, does not multiply the decay by the rate, and decays only a sparse gradient's rows."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdamW",
    ) -> None:
        Adam.__init__(self, learning_rate, beta1, beta2, epsilon, use_locking, name)
        self._add_settings(weight_decay=weight_decay)


class MomentumW(_DecoupledDecay, Momentum):
    """Unlike Keras's SGD, does not multiply the decay by the rate; otherwise see `Momentum`."""

    def __init__(
        self,
        weight_decay: Any,
        learning_rate: Any,
        momentum: Any,
        use_locking: bool = False,
        name: str = "MomentumW",
        use_nesterov: bool = False,
    ) -> None:
        Momentum.__init__(self, learning_rate, momentum, use_locking, name, use_nesterov)
        self._add_settings(weight_decay=weight_decay)
