"""Training that evaluates as it goes."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Any, NamedTuple

import absl.logging

from .hooks import Hook, HookContext, HookValues, SecondOrStepTimer
from .saving_hooks import CheckpointSaverListener
from .store import current_store
from .trainer_runs import _checked_hooks, _require_steps


def _require_input_function(input_fn: Any) -> None:
    if not callable(input_fn):
        raise TypeError(f"input_fn must be callable, not {input_fn!r}.")


class _TrainFields(NamedTuple):
    input_fn: Callable[..., Any]
    max_steps: int | None
    hooks: tuple[Hook, ...]


class TrainSpec(_TrainFields):
    """The training half of `train_and_evaluate`."""

    def __new__(cls, input_fn: Any, max_steps: int | None = None, hooks: Any = None) -> TrainSpec:
        _require_input_function(input_fn)
        _require_steps("max_steps", max_steps)
        return super().__new__(cls, input_fn, max_steps, tuple(_checked_hooks(hooks)))


class _EvalFields(NamedTuple):
    input_fn: Callable[..., Any]
    steps: int | None
    name: str | None
    hooks: tuple[Hook, ...]
    exporters: tuple[Any, ...]
    start_delay_secs: float
    throttle_secs: float


class EvalSpec(_EvalFields):
    """The evaluating half of `train_and_evaluate`. In one process, `start_delay_secs` never had an effect."""

    def __new__(
        cls,
        input_fn: Any,
        steps: int | None = 100,
        name: str | None = None,
        hooks: Any = None,
        exporters: Any = None,
        start_delay_secs: float = 120,
        throttle_secs: float = 600,
    ) -> EvalSpec:
        _require_input_function(input_fn)
        _require_steps("steps", steps)
        if not isinstance(name, str | None):
            raise TypeError(f"name must be a string, not {name!r}.")
        if min(start_delay_secs, throttle_secs) < 0:
            raise ValueError("start_delay_secs and throttle_secs must be >= 0.")
        exporters = (exporters,) if hasattr(exporters, "export") else tuple(exporters or ())
        if not all(hasattr(exporter, "export") for exporter in exporters):
            raise TypeError(f"exporters must be an exporter or a list of them, not {exporters!r}.")
        names = [exporter.name for exporter in exporters]
        if len({name for name in names if name and isinstance(name, str)}) < len(names):
            raise ValueError(f"Each exporter needs a name of its own, but they are {names}.")
        hooks = tuple(_checked_hooks(hooks))
        return super().__new__(cls, input_fn, steps, name, hooks, exporters, start_delay_secs, throttle_secs)


class _EvaluateAfterSaving(CheckpointSaverListener):
    def __init__(self, trainer: Any, spec: EvalSpec, max_steps: int | None) -> None:
        self._trainer = trainer
        self._spec = spec
        self._max_steps = max_steps
        self._timer = SecondOrStepTimer(every_secs=spec.throttle_secs)
        self._saves = 0
        self.metrics: Any = None
        self.exports: Any = None

    def after_save(self, global_step_value: int) -> None:
        self._saves += 1
        if self._saves == 1:  # nothing has been trained yet
            return
        if self._timer.should_trigger_for_step(global_step_value):
            self._evaluate(global_step_value)
        else:
            absl.logging.info(
                "This checkpoint is not evaluated, as throttle_secs is %s.", self._spec.throttle_secs
            )

    def end(self, global_step_value: int) -> None:
        if global_step_value != self._timer.last_triggered_step():
            self._evaluate(global_step_value)

    def _evaluate(self, step: int) -> None:
        trainer, spec = self._trainer, self._spec
        self._timer.update_last_triggered_step(step)
        if not (path := trainer.latest_checkpoint()):
            raise RuntimeError(f"Training has saved no checkpoint in {trainer.model_dir} to evaluate.")
        self.metrics = trainer.evaluate(
            input_fn=spec.input_fn, steps=spec.steps, name=spec.name, checkpoint_path=path, hooks=spec.hooks
        )
        is_final = bool(self._max_steps and self.metrics["global_step"] >= self._max_steps)
        folder = os.path.join(trainer.model_dir, "export")
        self.exports = [
            exporter.export(trainer, os.path.join(folder, exporter.name), path, self.metrics, is_final)
            for exporter in spec.exporters
        ]


def train_and_evaluate(estimator: Any, train_spec: TrainSpec, eval_spec: EvalSpec) -> tuple[Any, Any]:
    """Calls the trainer's `train`, and its `evaluate` and the exporters after each new checkpoint.

    Checkpoints within `throttle_secs` of an evaluation are passed over, except for the last one. Returns the
    last metrics and the exporters' results, or None twice if `max_steps` had been reached before.
    """
    if not isinstance(train_spec, TrainSpec) or not isinstance(eval_spec, EvalSpec):
        raise TypeError("train_and_evaluate takes a trainer, a TrainSpec and an EvalSpec.")
    listener = _EvaluateAfterSaving(estimator, eval_spec, train_spec.max_steps)
    estimator.train(
        input_fn=train_spec.input_fn,
        max_steps=train_spec.max_steps,
        hooks=list(train_spec.hooks),
        saving_listeners=[listener],
    )
    return listener.metrics, listener.exports


class InMemoryEvaluatorHook(Hook):
    """Evaluates the variables being trained, with no checkpoint: first, last, and at the interval."""

    def __init__(
        self,
        estimator: Any,
        input_fn: Any,
        steps: int | None = None,
        hooks: Any = None,
        name: str | None = None,
        every_n_iter: int = 100,
    ) -> None:
        if every_n_iter is None or every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, not {every_n_iter}.")
        _require_steps("steps", steps)
        self._trainer = estimator
        self._arguments = {"input_fn": input_fn, "steps": steps, "hooks": _checked_hooks(hooks), "name": name}
        self._interval = every_n_iter

    def after_create_session(self, coord: Any = None) -> None:
        self._calls = 0
        self._evaluate()

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        self._calls += 1
        if self._calls % self._interval == 0:
            self._evaluate()

    def end(self) -> None:
        self._evaluate()

    def _evaluate(self) -> None:
        self._trainer.evaluate(checkpoint_path=current_store(), **self._arguments)
