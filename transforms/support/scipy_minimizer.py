"""Trains variables with one of SciPy's methods, such as L-BFGS. Keras has nothing like it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import absl.logging
import numpy as np
import tensorflow as tf


def _flat_gradient(gradient: Any, variable: tf.Variable) -> np.ndarray:
    dense = np.zeros(variable.shape)
    if hasattr(gradient, "indices"):
        np.add.at(dense, gradient.indices, gradient.values)
    elif gradient is not None:
        dense += gradient
    return dense.ravel()


class ScipyMinimizer:
    """`settings` go to `scipy.optimize.minimize`. `var_to_bounds` gives variables a range."""

    def __init__(
        self,
        variables: Iterable[tf.Variable],
        var_to_bounds: Mapping[Any, Any] | None = None,
        **settings: Any,
    ) -> None:
        self.variables, self.optimizer_kwargs = list(variables), settings
        self._bounds = None
        if var_to_bounds is not None:
            limits = [(var_to_bounds.get(v, (-np.inf, np.inf)), v.shape) for v in self.variables]
            sides = (
                np.concatenate([np.broadcast_to(pair[i], shape).ravel() for pair, shape in limits])
                for i in (0, 1)
            )
            self._bounds = list(zip(*sides, strict=True))

    def _load(self, point: np.ndarray) -> None:
        ends = np.cumsum([variable.shape.num_elements() for variable in self.variables])
        for variable, part in zip(self.variables, np.split(point, ends[:-1]), strict=True):
            variable.assign(part.reshape(variable.shape).astype(variable.dtype.as_numpy_dtype))

    def minimize(
        self,
        evaluate: Callable[[], Sequence[Any]],
        step_callback: Callable[[np.ndarray], Any] | None = None,
        loss_callback: Callable[..., Any] | None = None,
    ) -> None:
        """`evaluate` gives the loss, its gradients, and perhaps a list of arguments for `loss_callback`."""
        import scipy.optimize

        start = np.concatenate([variable.numpy().ravel() for variable in self.variables])

        def objective(point: np.ndarray) -> tuple[Any, np.ndarray]:
            self._load(point)
            try:
                loss, gradients, *fetched = evaluate()
            finally:
                self._load(start)  # as in TF1, callbacks see the variables unchanged until the end
            if loss_callback:
                loss_callback(*(fetched[0] or () if fetched else ()))
            return loss, np.concatenate(list(map(_flat_gradient, gradients, self.variables)))

        settings = {"method": "L-BFGS-B", **self.optimizer_kwargs}
        result = scipy.optimize.minimize(
            objective, start, jac=True, bounds=self._bounds, callback=step_callback, **settings
        )
        absl.logging.info("Optimization terminated with: %s. The loss is %f.", result.message, result.fun)
        self._load(result.x)
