"""The loop of `slim.learning.train`."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable
from typing import Any

import absl.logging
import numpy as np
import tensorflow as tf

from .checkpoints import Checkpoints
from .global_step import get_or_create_global_step
from .startup import USE_DEFAULT, _refuse_arguments, _require_single_process
from .supervision import Supervision


def run_train_step(
    train_op: Callable[[], Any], global_step: tf.Variable, train_step_kwargs: dict[str, Any]
) -> tuple[Any, bool]:
    """Runs one step and logs it. Returns its loss, and whether training should stop."""
    _refuse_arguments(should_trace=train_step_kwargs.get("should_trace"))
    started = time.monotonic()
    loss = train_op()
    seconds = time.monotonic() - started
    is_shown = absl.logging.get_absl_logger().isEnabledFor(logging.INFO)
    if is_shown and "should_log" in train_step_kwargs and train_step_kwargs["should_log"]():
        shown = f"{loss:.4f}" if isinstance(loss, float | np.number) else loss
        absl.logging.info("global step %d: loss = %s (%.3f sec/step)", int(global_step), shown, seconds)
    return loss, "should_stop" in train_step_kwargs and bool(train_step_kwargs["should_stop"]())


class TrainingLoop:
    """Resumes from `logdir`, trains until the global step reaches `number_of_steps`, and saves.

    Unlike Keras's `fit`, it runs at least one step, even when it resumes past the end. `init_fn()`
    runs only when there is no checkpoint. There are no other workers or input threads, so
    `startup_delay_steps` and `session_config` have nothing to act on.
    """

    def __init__(
        self,
        logdir: Any,
        *,
        train_step_fn: Callable[..., tuple[Any, bool]] = run_train_step,
        train_step_kwargs: dict[str, Any] = USE_DEFAULT,
        log_every_n_steps: int = 1,
        master: str = "",
        is_chief: bool = True,
        global_step: tf.Variable | None = None,
        number_of_steps: int | None = None,
        init_op: Any = USE_DEFAULT,
        init_feed_dict: None = None,
        local_init_op: Any = USE_DEFAULT,
        init_fn: Callable[[], Any] | None = None,
        ready_op: Any = USE_DEFAULT,
        summary_op: Any = USE_DEFAULT,
        save_summaries_secs: float | None = 600,
        summary_writer: Any = USE_DEFAULT,
        startup_delay_steps: int = 0,
        saver: Checkpoints | None = None,
        save_interval_secs: float | None = 600,
        sync_optimizer: None = None,
        session_config: Any = None,
        session_wrapper: None = None,
        trace_every_n_steps: None = None,
        ignore_live_threads: bool = False,
        summary_step: Callable[[], Any] | None = None,
    ) -> None:
        _require_single_process(master, is_chief)
        _refuse_arguments(
            sync_optimizer=sync_optimizer,
            session_wrapper=session_wrapper,
            trace_every_n_steps=trace_every_n_steps,
        )
        if number_of_steps is not None and number_of_steps <= 0:
            raise ValueError("number_of_steps must be positive, or None to train without end.")
        if logdir is None and saver is not None:
            raise ValueError("A saver needs a logdir to save to.")
        step = get_or_create_global_step() if global_step is None else global_step
        self._supervision = Supervision(
            logdir=logdir,
            global_step=step,
            saver=saver or Checkpoints(),
            save_model_secs=save_interval_secs,
            init_op=init_op,
            init_feed_dict=init_feed_dict,
            local_init_op=local_init_op,
            init_fn=init_fn,
            ready_op=ready_op,
            summary_op=summary_op,
            summary_step=summary_step,
            summary_writer=summary_writer,
            save_summaries_secs=save_summaries_secs,
        )
        if train_step_kwargs is USE_DEFAULT:
            last = float("inf") if number_of_steps is None else number_of_steps
            train_step_kwargs = {"should_stop": lambda: int(step) >= last}
            if log_every_n_steps > 0:
                train_step_kwargs["should_log"] = lambda: int(step) % log_every_n_steps == 0
        if summary_writer is not None:
            train_step_kwargs["summary_writer"] = self._supervision.summary_writer
        self._train_step_fn = train_step_fn
        self._train_step_kwargs = train_step_kwargs
        self.last_loss: Any = None

    def __enter__(self) -> TrainingLoop:
        self._supervision.prepare_or_wait_for_session()
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> None:
        supervision = self._supervision
        supervision.stop()
        if error_type is None and supervision.saver and supervision.save_path:
            absl.logging.info("Finished training! Saving model to disk.")
            supervision.saver.save(supervision.save_path, global_step=supervision.global_step)

    def should_stop(self) -> bool:
        return self._supervision.should_stop()

    def run(self, train_step: Callable[[], Any]) -> Any:
        """Runs `train_step` through `train_step_fn`. Input that runs out ends the loop quietly."""
        step = self._supervision.global_step
        try:
            self.last_loss, finished = self._train_step_fn(train_step, step, self._train_step_kwargs)
        except tf.errors.OutOfRangeError:
            finished = True
        if finished:
            absl.logging.info("Stopping Training.")
            self._supervision.request_stop()
        return self.last_loss
