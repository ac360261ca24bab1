"""Resuming, with checkpoints and summaries on a timer, for a loop that has no hooks."""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Callable, Generator
from typing import Any

import absl.logging
import tensorflow as tf

from .global_step import get_global_step
from .startup import USE_DEFAULT, _default_saver, _refuse_arguments, _require_single_process, _start_variables
from .summaries import SummaryWriter
from .variables import variable_name


class Supervision:
    """Resumes from `logdir`, and writes checkpoints and `summary_step()` there at intervals.

    What is due is written in `should_stop()`, between steps. Only for a loop that never asks does a
    thread save checkpoints, as in TF1. `init_op`, `local_init_op` and `init_fn` take no arguments.
    """

    USE_DEFAULT = USE_DEFAULT

    def __init__(
        self,
        *,
        ready_op: Any = USE_DEFAULT,
        ready_for_local_init_op: Any = USE_DEFAULT,
        is_chief: bool = True,
        init_op: Any = USE_DEFAULT,
        init_feed_dict: None = None,
        local_init_op: Any = USE_DEFAULT,
        logdir: Any = None,
        summary_op: Any = USE_DEFAULT,
        saver: Any = USE_DEFAULT,
        global_step: Any = USE_DEFAULT,
        save_summaries_secs: float | None = 120,
        save_model_secs: float | None = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: None = None,
        summary_writer: Any = USE_DEFAULT,
        init_fn: Callable[[], Any] | None = None,
        local_init_run_options: None = None,
        summary_step: Callable[[], Any] | None = None,
    ) -> None:
        _require_single_process("", is_chief)
        _refuse_arguments(
            ready_op=ready_op,
            ready_for_local_init_op=ready_for_local_init_op,
            init_feed_dict=init_feed_dict,
            summary_op=summary_op,
            session_manager=session_manager,
            local_init_run_options=local_init_run_options,
        )
        if summary_writer is USE_DEFAULT:
            summary_writer = SummaryWriter(logdir) if logdir else None
        self.is_chief = is_chief
        self.coord = tf.train.Coordinator()
        self.saver = _default_saver() if saver is USE_DEFAULT else saver
        self.save_path = os.path.join(logdir, checkpoint_basename) if logdir else None
        self.global_step = get_global_step() if global_step is USE_DEFAULT else global_step
        self.summary_writer = summary_writer
        self.save_model_secs = save_model_secs
        self.save_summaries_secs = save_summaries_secs
        self._logdir = logdir
        self._starters = (init_op, init_fn, local_init_op)
        self._summary_step = None if summary_op is None else summary_step
        self._stop_grace_secs = stop_grace_secs
        self._checkpoint_due = self._summary_due = float("inf")
        self._last_summary: tuple[float, int] | None = None
        self._last_asked = 0.0
        self._saving = threading.Lock()

    def prepare_or_wait_for_session(
        self,
        master: str = "",
        config: Any = None,
        wait_for_checkpoint: bool = False,
        max_wait_secs: float = 7200,
        start_standard_services: bool = True,
    ) -> None:
        """Restores the latest checkpoint, or else initialises."""
        _require_single_process(master, True)
        _refuse_arguments(wait_for_checkpoint=wait_for_checkpoint or None)
        self.coord.clear_stop()
        if self.summary_writer:
            self.summary_writer.reopen()
        _start_variables(self._logdir, self.saver, *self._starters)
        if start_standard_services:
            self.start_standard_services()

    def start_standard_services(self) -> None:
        """Writes the first checkpoint and summary, and starts their timers."""
        if self._logdir and self.summary_writer and self.save_summaries_secs:
            self._summary_due = 0.0
        if self._logdir and self.saver and self.save_model_secs:
            self._checkpoint_due = 0.0
        self.should_stop()
        if self._checkpoint_due < float("inf"):
            thread = threading.Thread(target=self._save_while_unasked, daemon=True)
            self.coord.register_thread(thread)
            thread.start()

    @contextlib.contextmanager
    def managed_session(
        self,
        master: str = "",
        config: Any = None,
        start_standard_services: bool = True,
        close_summary_writer: bool = True,
    ) -> Generator[None, None, None]:
        """Prepares, and stops on leaving. Input that runs out ends the block quietly."""
        try:
            self.prepare_or_wait_for_session(master, config, start_standard_services=start_standard_services)
            with contextlib.suppress(tf.errors.OutOfRangeError):
                yield
        finally:
            self.stop(close_summary_writer=close_summary_writer)

    def should_stop(self) -> bool:
        self._last_asked = time.monotonic()
        if not self.coord.should_stop():
            self._save_if_due()
            self._summarize_if_due()
        return self.coord.should_stop()

    def request_stop(self, ex: Any = None) -> None:
        self.coord.request_stop(ex)

    def stop_on_exception(self) -> Any:
        return self.coord.stop_on_exception()

    def stop(
        self, threads: Any = None, close_summary_writer: bool = True, ignore_live_threads: bool = False
    ) -> None:
        """Waits for the threads, and raises the error that was passed to `request_stop`, if any."""
        self.coord.request_stop()
        try:
            self.coord.join(threads, self._stop_grace_secs, ignore_live_threads)
        finally:
            if close_summary_writer and self.summary_writer:
                self.summary_writer.close()

    def summary_computed(self, summary: Any, global_step: Any = None) -> None:
        if not self.summary_writer:
            raise RuntimeError("Writing a summary requires a summary writer.")
        self.summary_writer.add_summary(summary, self.global_step if global_step is None else global_step)

    def _save_if_due(self) -> None:
        with self._saving:
            if (now := time.monotonic()) >= self._checkpoint_due and self.saver:
                self._checkpoint_due = now + (self.save_model_secs or 0)
                absl.logging.info("Saving checkpoint to path %s", self.save_path)
                self.saver.save(self.save_path, global_step=self.global_step)

    def _save_while_unasked(self) -> None:
        interval = self.save_model_secs or 0
        with self.coord.stop_on_exception():
            asked = self._last_asked
            while not self.coord.wait_for_stop(interval):
                if asked == self._last_asked:
                    self._save_if_due()
                asked = self._last_asked

    def _summarize_if_due(self) -> None:
        if (now := time.monotonic()) < self._summary_due:
            return
        self._summary_due = now + (self.save_summaries_secs or 0)
        try:
            summary = self._summary_step() if self._summary_step else None
        except tf.errors.OutOfRangeError:
            self.request_stop()
            return
        if summary is not None:
            self.summary_computed(summary)
        if self.global_step is not None:
            last, self._last_summary = self._last_summary, (now, int(self.global_step))
            if last:
                tag = f"{variable_name(self.global_step)}/sec"
                rate = (int(self.global_step) - last[1]) / (now - last[0])
                self.summary_computed(tf.raw_ops.ScalarSummary(tags=tag, values=rate))
