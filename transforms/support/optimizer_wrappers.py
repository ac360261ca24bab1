"""Optimizers that leave the update itself to another one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from .averages import ExponentialMovingAverage
from .checkpoints import Checkpoints
from .optimizer_base import Optimizer
from .variable_lists import global_variables
from .variables import variable_name


class _OptimizerWrapper(Optimizer):
    def __init__(self, optimizer: Optimizer, name: str) -> None:
        super().__init__(False, name)
        self._optimizer = optimizer

    def compute_gradients(self, *args: Any, tape: tf.GradientTape | None = None, **kwargs: Any) -> Any:
        return self._optimizer.compute_gradients(*args, tape=tape, **kwargs)

    def get_slot(self, var: tf.Variable, name: str) -> tf.Variable | None:
        return self._optimizer.get_slot(var, name)

    def get_slot_names(self) -> list[str]:
        return self._optimizer.get_slot_names()


class ClipByNorm(_OptimizerWrapper):
    """Scales the gradients to a global norm of at most `clip_norm`, like Keras's `global_clipnorm`."""

    def __init__(self, optimizer: Optimizer, clip_norm: Any) -> None:
        super().__init__(optimizer, f"ClipByNorm{optimizer.get_name()}")
        self._clip_norm = clip_norm

    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: tf.Variable | None = None, name: str | None = None
    ) -> Any:
        grads, variables = zip(*grads_and_vars, strict=True)
        clipped, _ = tf.clip_by_global_norm(grads, self._clip_norm)
        return self._optimizer.apply_gradients(list(zip(clipped, variables, strict=True)), global_step, name)


class CrossShard(_OptimizerWrapper):
    """Summed gradients over the cores of a TPU. As in TF1, it can be made without one, but not applied."""

    def __init__(
        self,
        opt: Optimizer,
        reduction: str = "weighted_mean",
        name: str = "CrossShardOptimizer",
        group_assignment: Any = None,
    ) -> None:
        super().__init__(opt, name)

    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: tf.Variable | None = None, name: str | None = None
    ) -> Any:
        raise NotImplementedError(
            "CrossShard sums gradients over TPU cores, and this program runs on CPU or GPU. "
            "Use the optimizer that it wraps."
        )


class MovingAverage(_OptimizerWrapper):
    """Also keeps a moving average of each variable that it updates, under its TF1 name."""

    def __init__(
        self,
        opt: Optimizer,
        average_decay: Any = 0.9999,
        num_updates: Any = None,
        sequential_update: bool = True,
    ) -> None:
        super().__init__(opt, "MovingAverage")
        self._ema = ExponentialMovingAverage(average_decay, num_updates)

    def apply_gradients(
        self, grads_and_vars: Iterable[Any], global_step: tf.Variable | None = None, name: str | None = None
    ) -> Any:
        self._optimizer.apply_gradients(grads_and_vars, global_step=global_step, name=name)
        # As in TF1, an iterator of pairs is spent by now, and then nothing is averaged.
        return self._ema.apply([variable for gradient, variable in grads_and_vars if gradient is not None])

    def swapping_saver(
        self, var_list: Any = None, name: str = "swapping_saver", **kwargs: Any
    ) -> Checkpoints:
        """Checkpoints in which each averaged variable and its average have changed places."""
        partners = {}
        for variable in global_variables():
            if (average := self._ema.average(variable)) is not None:
                partners[variable_name(variable)] = variable_name(average)
                partners[variable_name(average)] = variable_name(variable)
        if not partners:
            raise RuntimeError("Call minimize or apply_gradients before swapping_saver.")
        chosen = global_variables() if var_list is None else var_list
        by_name = chosen if isinstance(chosen, Mapping) else {variable_name(v): v for v in chosen}
        if missing := [partners[key] for key in by_name if partners.get(key, key) not in by_name]:
            raise ValueError(f"swapping_saver also needs {', '.join(missing)} among the variables to save.")
        return Checkpoints({key: by_name[partners.get(key, key)] for key in by_name}, name=name, **kwargs)
