"""The surroundings of a trainer's training loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import absl.logging
import numpy as np
import tensorflow as tf

from .checkpoint_reader import saved_step
from .checkpoints import Checkpoints
from .collections_ import add_to_collection, get_collection
from .hooks import (
    Hook,
    HookContext,
    HookValues,
    LoggingTensorHook,
    NanLossDuringTrainingError,
    StopAtStepHook,
)
from .saving_hooks import CheckpointSaverHook, CheckpointSaverListener, StepCounterHook, SummarySaverHook
from .summaries import SummaryWriter, merge_all_summaries
from .trainer_runs import _checked_hooks, _require_steps, _Run, _start_trainer_variables
from .trainers import Mode, Outputs


class _NanGuard(Hook):
    def __init__(self, loss_name: str) -> None:
        self._loss_name = loss_name

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        if np.isnan(run_context.watched[self._loss_name]):
            raise NanLossDuringTrainingError("NaN loss during training.")


class Training(_Run):
    """Resumes from the trainer's `model_dir`, and saves, logs and stops as its config says.

    `steps` counts from the restored global step, and `max_steps` from zero. Unlike Keras's `fit`, it has
    no epochs: it also ends, quietly, when the input runs out.
    """

    mode = Mode.TRAIN

    def __init__(
        self,
        trainer: Any,
        input_fn: Callable[..., Any],
        hooks: Any = None,
        steps: int | None = None,
        max_steps: int | None = None,
        saving_listeners: Any = None,
    ) -> None:
        if steps is not None and max_steps is not None:
            raise ValueError("Can not provide both steps and max_steps.")
        _require_steps("steps", steps)
        _require_steps("max_steps", max_steps)
        super().__init__(trainer, input_fn, hooks, trainer.config.train_distribute)
        if steps or max_steps:
            self._hooks.append(StopAtStepHook(steps, max_steps))
        self._listeners = list(saving_listeners or ())
        if not all(isinstance(listener, CheckpointSaverListener) for listener in self._listeners):
            raise TypeError(f"saving_listeners must be CheckpointSaverListener objects: {self._listeners}")
        self._max_steps = max_steps
        self._writer: SummaryWriter | None = None
        self.last_loss: Any = None

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> bool:
        try:
            return super().__exit__(error_type, *details)
        finally:
            if self._writer:
                self._writer.close()

    def prepare(self, step: Any) -> Callable[..., Any]:
        if self._max_steps is not None and self._max_steps <= saved_step(self.trainer.model_dir):
            absl.logging.info("Skipping training since max_steps has already saved.")
            return step
        return super().prepare(step)

    def _take_outputs(self, outputs: Outputs) -> dict[str, Any]:
        config, loss = self.trainer.config, outputs.loss
        self._always_computed, self._loss_name = loss, loss.name
        # TF1 numbered this tag if the model had used the name for anything else.
        if not any(_scalar_tag(summary) == b"loss" for summary in get_collection("summaries")):
            is_taken = any(op.name == "loss" for op in loss.graph.get_operations())
            tag = self.store.claim_name("loss")
            tag = self.store.claim_name("loss") if is_taken and tag == "loss" else tag
            add_to_collection("summaries", tf.raw_ops.ScalarSummary(tags=tag, values=loss))
        add_to_collection("losses", loss)

        own = [*self._hooks, _NanGuard(loss.name)]
        if config.log_step_count_steps is not None:
            own.append(
                LoggingTensorHook({"loss": loss, "step": self.global_step}, config.log_step_count_steps)
            )
        own += _checked_hooks(outputs.training_hooks) + self.trainer.training_hooks()
        first = _checked_hooks(outputs.training_chief_hooks)
        savers = [hook for hook in own + first if isinstance(hook, CheckpointSaverHook)]
        secs, steps = config.save_checkpoints_secs, config.save_checkpoints_steps
        if not savers and (secs or steps):
            savers = [CheckpointSaverHook(config.model_dir, secs, steps, scaffold=self.scaffold)]
            first = savers + first
        if self._listeners and not savers:
            raise ValueError("saving_listeners need save_checkpoints_steps or save_checkpoints_secs.")
        for listener in self._listeners:
            savers[0].add_listener(listener)
        self._hooks = [*first, *self._summary_hooks(config), *own]
        if not (self.scaffold.saver or get_collection("savers")):
            saver = Checkpoints(
                max_to_keep=config.keep_checkpoint_max,
                keep_checkpoint_every_n_hours=config.keep_checkpoint_every_n_hours,
                defer_build=True,
                save_relative_paths=True,
            )
            add_to_collection("savers", saver)
        return {"summaries": merge_all_summaries()}

    def _summary_hooks(self, config: Any) -> list[Hook]:
        hooks: list[Hook] = []
        if config.log_step_count_steps or config.save_summary_steps:
            self._writer = SummaryWriter(config.model_dir)
        if config.log_step_count_steps:
            hooks.append(StepCounterHook(config.log_step_count_steps, summary_writer=self._writer))
        if config.save_summary_steps:
            every = config.save_summary_steps
            hooks.append(SummarySaverHook(every, summary_writer=self._writer, scaffold=self.scaffold))
        return hooks

    def _start_variables(self) -> None:
        state = tf.train.get_checkpoint_state(self.trainer.model_dir)
        _start_trainer_variables(self.trainer, self.scaffold, state and state.model_checkpoint_path)
        if state:
            self.scaffold.saver.recover_last_checkpoints(state.all_model_checkpoint_paths)

    def _result_of(self, context: HookContext) -> Any:
        self.last_loss = context.watched[self._loss_name]
        return self.last_loss

    def _finish(self) -> None:
        if not self.steps_done:
            absl.logging.warning("Training made no steps. Perhaps the input is empty.")
        absl.logging.info("Loss for final step: %s.", self.last_loss)


def _scalar_tag(summary: Any) -> Any:
    is_scalar = tf.is_symbolic_tensor(summary) and summary.op.type in ("ScalarSummary", "HistogramSummary")
    return tf.get_static_value(summary.op.inputs[0]) if is_scalar else None
