"""The optimizers of `tf.contrib.opt` that are no variant of Adam's own rule."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import tensorflow as tf

from .optimizer_base import StockOptimizer
from .optimizers import Momentum
from .ordering import after
from .scopes import unique_name
from .variables import create_variable


class AdaMax(StockOptimizer):
    """Unlike Keras's Adamax, has an epsilon of 1e-8, and updates only a sparse gradient's rows."""

    _renamed: ClassVar = {"lr": "_lr"}
    _beta1: Any

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: Any = 0.9,
        beta2: Any = 0.999,
        epsilon: Any = 1e-8,
        use_locking: bool = False,
        name: str = "AdaMax",
    ) -> None:
        super().__init__(learning_rate, use_locking, name, beta1=beta1, beta2=beta2, epsilon=epsilon)

    def build(self, variables: list[tf.Variable]) -> None:
        super().build(variables)
        if "beta1_power" not in (powers := self._present_state().others):
            powers["beta1_power"] = create_variable(unique_name("beta1_power"), self._beta1)
        for variable in variables:
            self._add_slot(variable, "m")
            self._add_slot(variable, "v")

    def _read_powers(self) -> dict[str, tf.Tensor]:
        return {"beta1_power": self._present_state().others["beta1_power"].read_value()}

    def _advance_powers(self, settings: dict[str, tf.Tensor], applied: list[Any]) -> None:
        power = self._present_state().others["beta1_power"]
        power.assign(power * after(settings["beta1"], applied))

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        m, v = self._slots_of(variable, "m", "v")
        if not isinstance(gradient, tf.IndexedSlices):
            tf.raw_ops.ResourceApplyAdaMax(
                var=variable.handle, m=m.handle, v=v.handle, grad=gradient, **settings
            )
            return
        rows, values = gradient.indices, gradient.values
        mean = settings["beta1"] * tf.gather(m, rows) + (1 - settings["beta1"]) * values
        peak = tf.maximum(settings["beta2"] * tf.gather(v, rows), tf.abs(values))
        m.scatter_update(tf.IndexedSlices(mean, rows))
        v.scatter_update(tf.IndexedSlices(peak, rows))
        rate = settings["lr"] / (1 - settings["beta1_power"])
        variable.scatter_sub(tf.IndexedSlices(rate * mean / (peak + settings["epsilon"]), rows))


class LARS(Momentum):
    """Momentum with a rate for each variable, from its norm and its gradient's. Keras has no such optimizer.

    Variables with a name in `skip_list` get neither that nor decay. As in TF1, nor do sparse gradients.
    """

    def __init__(
        self,
        learning_rate: Any,
        momentum: Any = 0.9,
        weight_decay: Any = 0.0001,
        eeta: Any = 0.001,
        epsilon: Any = 0.0,
        name: str = "LARSOptimizer",
        skip_list: Sequence[str] | None = None,
        use_nesterov: bool = False,
    ) -> None:
        super().__init__(learning_rate, momentum, False, name, use_nesterov)
        self._add_settings(weight_decay=weight_decay, eeta=eeta, epsilon=epsilon)
        self._skip_list = skip_list or ()

    def update_step(self, gradient: Any, variable: tf.Variable, **settings: tf.Tensor) -> None:
        if not isinstance(gradient, tf.IndexedSlices):
            rate, decay = settings["lr"], settings["weight_decay"]
            if not any(part in variable.name for part in self._skip_list):
                size, slope = tf.norm(variable), tf.norm(gradient)
                trust = settings["eeta"] * size / (slope + decay * size + settings["epsilon"])
                rate *= tf.where((size > 0) & (slope > 0), trust, 1)
                gradient += decay * variable
            gradient, settings["lr"] = rate * gradient, tf.ones_like(rate)
        super().update_step(gradient, variable, **settings)


def clip_gradients_by_global_norm(
    gradients_variables: Iterable[tuple[Any, tf.Variable]], clip_norm: Any = 20.0
) -> tuple[list[tuple[Any, tf.Variable]], tf.Tensor]:
    """`tf.clip_by_global_norm` on pairs of a gradient and its variable."""
    grads, variables = zip(*gradients_variables, strict=True)
    clipped, norm = tf.clip_by_global_norm(grads, clip_norm)
    return list(zip(clipped, variables, strict=True)), norm
