"""Steps that only read running metrics."""

from __future__ import annotations

from typing import Any

from .initial_values import _evaluate_now
from .numpy_steps import NumpyStep, to_numpy
from .tracing import _map_leaves


class _ReadingStep(NumpyStep):
    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        if self._unbuilt:
            raise self._unbuilt
        known: dict[Any, Any] = {}
        return to_numpy(_map_leaves(lambda output: _evaluate_now(output, known), self.outputs))


def reading_step(function: Any) -> NumpyStep:
    """A `numpy_step` that computes its results from variables alone.

    It traces the model only to find its metrics. A call takes no batch, and runs none of the model.
    """
    return _ReadingStep(function)
