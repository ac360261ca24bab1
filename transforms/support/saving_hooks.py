"""The hooks that write files: checkpoints, summaries and the step rate."""

from __future__ import annotations

import os
from collections.abc import Iterable
from typing import Any

import absl.logging
import tensorflow as tf

from .checkpoints import Checkpoints
from .hooks import Hook, HookContext, HookValues, SecondOrStepTimer, _fetch_for_hook, _required_global_step
from .startup import Scaffold, _default_saver
from .summaries import SummaryWriter
from .variables import variable_name


class CheckpointSaverListener:
    """Called around each save of a `CheckpointSaverHook`. Override any of these methods."""

    def begin(self) -> None:
        """Called before the variables are restored."""

    def before_save(self, global_step_value: int) -> None:
        """Called before each save."""

    def after_save(self, global_step_value: int) -> bool | None:
        """Called after each save; return True to stop training."""
        return None

    def end(self, global_step_value: int) -> None:
        """Called after the last save."""


class CheckpointSaverHook(Hook):
    """Saves before the first step, at the interval, and at the end."""

    def __init__(
        self,
        checkpoint_dir: Any,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Checkpoints | None = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Scaffold | None = None,
        listeners: Iterable[CheckpointSaverListener] | None = None,
    ) -> None:
        if saver is not None and scaffold is not None:
            raise ValueError("Give either saver or scaffold, not both.")
        self._given_saver = saver
        self._saver: Any = None
        self._scaffold = scaffold
        self._save_path = os.path.join(checkpoint_dir, checkpoint_basename)
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._listeners = list(listeners or ())

    def add_listener(self, listener: CheckpointSaverListener) -> None:
        if listener not in self._listeners:
            self._listeners.append(listener)

    def begin(self) -> None:
        self._global_step = _required_global_step(self)
        for listener in self._listeners:
            listener.begin()

    def after_create_session(self, coord: Any = None) -> None:
        self._saver = self._given_saver or (self._scaffold and self._scaffold.saver) or _default_saver()
        self._save(int(self._global_step))

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        step = run_context.step_reached(self._global_step)
        if self._timer.should_trigger_for_step(step) and self._save(step):
            run_context.request_stop()

    def end(self) -> None:
        step = int(self._global_step)
        if step != self._timer.last_triggered_step():
            self._save(step)
        for listener in self._listeners:
            listener.end(step)

    def _save(self, step: int) -> bool:
        """Returns whether a listener wants to stop."""
        self._timer.update_last_triggered_step(step)
        absl.logging.info("Saving checkpoints for %d into %s.", step, self._save_path)
        for listener in self._listeners:
            listener.before_save(step)
        self._saver.save(self._save_path, global_step=step)
        answers = [listener.after_save(step) for listener in self._listeners]
        return any(answers)


class SummarySaverHook(Hook):
    """Writes the watched tensors that `summary_op` names; with a scaffold, "summaries" if there is one."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: SummaryWriter | None = None,
        scaffold: Scaffold | None = None,
        summary_op: Any = None,
    ) -> None:
        if (scaffold is None) == (summary_op is None):
            raise ValueError("Give either scaffold or summary_op.")
        self._wanted = summary_op if scaffold is None else scaffold.summary_op
        self._timer = SecondOrStepTimer(save_secs, save_steps)
        self._output_dir = output_dir
        self._writer = summary_writer

    def begin(self) -> None:
        self._global_step = _required_global_step(self)
        if self._writer is None and self._output_dir:
            self._writer = SummaryWriter(self._output_dir)
        self._next_step: int | None = None

    def before_run(self, run_context: HookContext) -> None:
        self._is_due = self._next_step is None or self._timer.should_trigger_for_step(self._next_step)
        if self._is_due:
            run_context.also_wanted.append("summaries" if self._wanted is None else self._wanted)

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        step = run_context.step_reached(self._global_step)
        self._next_step = step + 1
        if self._writer is None or not self._is_due:
            return
        if self._wanted is None and run_context.watched.get("summaries") is None:
            return
        self._timer.update_last_triggered_step(step)
        wanted = "summaries" if self._wanted is None else self._wanted
        for summary in tf.nest.flatten(_fetch_for_hook(wanted, run_context.watched)):
            if summary is not None:
                self._writer.add_summary(summary, step)

    def end(self) -> None:
        if self._writer:
            self._writer.flush()


class StepCounterHook(Hook):
    """Logs the steps per second, and writes them as a summary if it has somewhere to write."""

    def __init__(
        self,
        every_n_steps: int | None = 100,
        every_n_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: SummaryWriter | None = None,
    ) -> None:
        self._timer = SecondOrStepTimer(every_n_secs, every_n_steps)
        self._output_dir = output_dir
        self._writer = summary_writer

    def begin(self) -> None:
        self._global_step = _required_global_step(self)
        if self._writer is None and self._output_dir:
            self._writer = SummaryWriter(self._output_dir)

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        step = run_context.step_reached(self._global_step)
        if not self._timer.should_trigger_for_step(step):
            return
        seconds, steps = self._timer.update_last_triggered_step(step)
        if seconds:
            self._report(f"{variable_name(self._global_step)}/sec", steps / seconds, step)

    def _report(self, tag: str, rate: float, step: int) -> None:
        absl.logging.info("%s: %g", tag, rate)
        if self._writer:
            self._writer.add_summary(tf.raw_ops.ScalarSummary(tags=tag, values=rate), step)

    def end(self) -> None:
        if self._writer:
            self._writer.flush()
