"""Hooks that stop training by what the evaluations so far have written."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import absl.logging

from .event_files import read_eval_metrics
from .hooks import Hook, HookContext, HookValues, SecondOrStepTimer, StopAtStepHook, _required_global_step


class _StopWhen(Hook):
    def __init__(self, should_stop: Callable[[], Any], timer: SecondOrStepTimer) -> None:
        self._should_stop = should_stop
        self._timer = timer

    def begin(self) -> None:
        self._global_step = _required_global_step(self)

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        step = run_context.step_reached(self._global_step)
        if self._timer.should_trigger_for_step(step):
            self._timer.update_last_triggered_step(step)
            if self._should_stop():
                absl.logging.info("Requesting early stopping at global step %d", step)
                run_context.request_stop()


def make_early_stopping_hook(
    estimator: Any,
    should_stop_fn: Callable[[], Any],
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Hook:
    """Asks `should_stop_fn` after the first step, and then at the interval.

    Unlike Keras's EarlyStopping, it restores no earlier weights.
    """
    if not callable(should_stop_fn):
        raise TypeError("should_stop_fn must be callable.")
    return _StopWhen(should_stop_fn, SecondOrStepTimer(run_every_secs, run_every_steps))


def _metric_history(directory: Any, metric_name: str, min_steps: int) -> list[tuple[int, float]]:
    evaluations = read_eval_metrics(directory).items()
    return [(step, metrics[metric_name]) for step, metrics in evaluations if step >= min_steps]


def _threshold_hook_maker(is_past: Callable[[float, float], bool]) -> Callable[..., Hook]:
    def make_hook(
        estimator: Any,
        metric_name: str,
        threshold: float,
        eval_dir: Any = None,
        min_steps: int = 0,
        run_every_secs: float | None = 60,
        run_every_steps: int | None = None,
    ) -> Hook:
        """Stops once an evaluation, from `min_steps` on, has the metric past the threshold."""

        def is_crossed() -> bool:
            history = _metric_history(eval_dir or estimator.eval_dir(), metric_name, min_steps)
            return any(is_past(value, threshold) for _, value in history)

        return make_early_stopping_hook(estimator, is_crossed, run_every_secs, run_every_steps)

    return make_hook


stop_if_higher_hook = _threshold_hook_maker(operator.gt)
stop_if_lower_hook = _threshold_hook_maker(operator.lt)


def _has_stalled(history: list[tuple[int, float]], is_better: Callable[..., bool], patience: int) -> bool:
    best = None
    for step, value in history:
        if best is None or is_better(value, best[1]):
            best = step, value
        if step - best[0] >= patience:
            return True
    return False


def stop_if_no_increase_hook(
    estimator: Any,
    metric_name: str,
    max_steps_without_increase: int,
    eval_dir: Any = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Hook:
    """Stops once an evaluation is that many training steps past the highest value before it."""

    def has_stalled() -> bool:
        history = _metric_history(eval_dir or estimator.eval_dir(), metric_name, min_steps)
        return _has_stalled(history, operator.gt, max_steps_without_increase)

    return make_early_stopping_hook(estimator, has_stalled, run_every_secs, run_every_steps)


def stop_if_no_decrease_hook(
    estimator: Any,
    metric_name: str,
    max_steps_without_decrease: int,
    eval_dir: Any = None,
    min_steps: int = 0,
    run_every_secs: float | None = 60,
    run_every_steps: int | None = None,
) -> Hook:
    """Stops once an evaluation is that many training steps past the lowest value before it."""

    def has_stalled() -> bool:
        history = _metric_history(eval_dir or estimator.eval_dir(), metric_name, min_steps)
        return _has_stalled(history, operator.lt, max_steps_without_decrease)

    return make_early_stopping_hook(estimator, has_stalled, run_every_secs, run_every_steps)


def make_stop_at_checkpoint_step_hook(
    estimator: Any, last_step: int, wait_after_file_check_secs: float = 30
) -> Hook:
    """Stops at `last_step`. There are no other workers to wait for."""
    return StopAtStepHook(last_step=last_step)
