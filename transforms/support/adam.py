"""Adam, its variants from `tf.contrib.opt`, and decoupled weight decay."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import absl.logging
import tensorflow as tf

from .optimizer_base import Optimizer
from .optimizers import Momentum
from .ordering import after
from .scopes import unique_name
from .variables import create_variable


class Adam(Optimizer):
    """Unlike Keras, has an epsilon of 1e-8 and sums a sparse gradient's repeated rows before squaring.

    Its bias correction lives in `beta1_power` and `beta2_power`, which advance on every update.
    """

    _use_nesterov = False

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
        for key in ("beta1", "beta2"):
            if key not in self._state.powers:
                self._state.powers[key] = create_variable(unique_name(f"{key}_power"), self._settings[key])
        for variable in variables:
            self._add_slot(variable, "m")
            self._add_slot(variable, "v")

    def _read_settings(self) -> dict[str, tf.Tensor]:
        powers = {f"{key}_power": power.read_value() for key, power in self._state.powers.items()}
        return super()._read_settings() | powers

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        if isinstance(gradient, tf.IndexedSlices):  # rows without a gradient keep moving
            gradient = tf.math.unsorted_segment_sum(gradient.values, gradient.indices, variable.shape[0])
        m, v = self._slots(variable, "m", "v")
        tf.raw_ops.ResourceApplyAdam(
            var=variable.handle,
            m=m.handle,
            v=v.handle,
            grad=gradient,
            use_locking=self._use_locking,
            use_nesterov=self._use_nesterov,
            **settings,
        )


class LazyAdam(Adam):
    """Adam that updates only a sparse gradient's rows, and their moments."""

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            super().update_step(gradient, variable, **settings)
            return
        rows, values = gradient.indices, gradient.values
        beta1, beta2 = settings["beta1"], settings["beta2"]
        m, v = self._slots(variable, "m", "v")
        mean = beta1 * tf.gather(m, rows) + (1 - beta1) * values
        square = beta2 * tf.gather(v, rows) + (1 - beta2) * tf.square(values)
        m.scatter_update(tf.IndexedSlices(mean, rows))
        v.scatter_update(tf.IndexedSlices(square, rows))
        variable.scatter_sub(tf.IndexedSlices(_adam_move(mean, square, settings), rows))


class Nadam(Adam):
    """Adam with Nesterov momentum. Unlike Keras's Nadam, it has no momentum schedule."""

    _use_nesterov = True

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            super().update_step(gradient, variable, **settings)
            return
        # Every moment decays, but only the gradient's rows move.
        rows, values = gradient.indices, gradient.values
        beta1, beta2 = after(settings["beta1"], values), after(settings["beta2"], values)
        m, v = self._slots(variable, "m", "v")
        m.assign(m * beta1)
        m.scatter_add(tf.IndexedSlices(values * (1 - beta1), rows))
        v.assign(v * beta2)
        v.scatter_add(tf.IndexedSlices(tf.square(values) * (1 - beta2), rows))
        ahead = values * (1 - beta1) + beta1 * tf.gather(m, rows)
        variable.scatter_sub(tf.IndexedSlices(_adam_move(ahead, tf.gather(v, rows), settings), rows))


def _adam_move(mean: tf.Tensor, square: tf.Tensor, settings: dict[str, tf.Tensor]) -> tf.Tensor:
    rate = settings["lr"] * tf.sqrt(1 - settings["beta2_power"]) / (1 - settings["beta1_power"])
    return rate * mean / (tf.sqrt(square) + settings["epsilon"])


class _DecoupledDecay(Optimizer):
    """Shrinks each variable by the setting `weight_decay`, then updates it as the next base class does."""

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
        self._settings["weight_decay"] = weight_decay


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
        self._settings["weight_decay"] = weight_decay
