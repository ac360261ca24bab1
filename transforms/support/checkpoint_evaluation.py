"""Evaluates checkpoints with the model that the program has built, as `slim.evaluation` did."""

from __future__ import annotations

import contextlib
import itertools
import time
from collections.abc import Callable, Generator, Iterable
from typing import Any, NamedTuple

import absl.logging
import tensorflow as tf

from .checkpoints import Checkpoints
from .global_step import get_global_step
from .startup import Scaffold, _require_single_process
from .store import current_store
from .summaries import SummaryWriter
from .variable_lists import local_variables
from .variables import initialize


class StopAfterNEvalsHook(NamedTuple):
    """Tells a `CheckpointEvaluation` how many batches to take."""

    num_evals: int | None
    log_progress: bool = True


class SummaryAtEndHook(NamedTuple):
    """Tells a `CheckpointEvaluation` where to write its summaries."""

    log_dir: Any = None
    summary_writer: SummaryWriter | None = None


class CheckpointEvaluation:
    """Restores checkpoints one by one, counts the batches of each, and writes summaries at its step.

    Unlike Keras's `evaluate`, it leaves the loop and the metrics to the caller.
    """

    def __init__(
        self,
        saver: Checkpoints,
        logdir: Any = None,
        num_evals: int | None = None,
        *,
        master: str = "",
        scaffold: Scaffold | None = None,
        hooks: Iterable[StopAfterNEvalsHook | SummaryAtEndHook] | None = None,
    ) -> None:
        _require_single_process(master, True)
        self._scaffold = scaffold or Scaffold()
        self._saver = self._scaffold.saver or saver
        self._store = current_store()
        self._writer: SummaryWriter | None = None
        self._logdir, self._num_evals = logdir, num_evals
        for hook in hooks or ():
            if isinstance(hook, StopAfterNEvalsHook):
                self._num_evals = hook.num_evals
            else:
                self._logdir, self._writer = hook

    def new_checkpoints(
        self,
        checkpoint_dir: Any,
        eval_interval_secs: float = 60,
        max_number_of_evaluations: int | None = None,
        timeout: float | None = None,
        timeout_fn: Callable[[], bool] | None = None,
    ) -> Iterable[str]:
        """The latest checkpoint, and then each newer one as training writes it."""
        paths = tf.train.checkpoints_iterator(checkpoint_dir, eval_interval_secs, timeout, timeout_fn)
        limit = None if max_number_of_evaluations is None else max(max_number_of_evaluations, 1)
        return itertools.islice(paths, limit)

    @contextlib.contextmanager
    def restored(self, checkpoint_path: Any) -> Generator[None, None, None]:
        """Starts the metrics and the input afresh. Input that runs out ends the block quietly."""
        with self._store:
            if checkpoint_path:
                self._saver.restore(checkpoint_path)
            else:
                initialize()
            initialize(local_variables())
            for restart in self._store.get_collection("iterator_restarts"):
                restart()
            for start in filter(callable, tf.nest.flatten(self._scaffold.local_init_op)):
                start()
        absl.logging.info("Starting evaluation at %s", time.strftime("%Y-%m-%d-%H:%M:%S"))
        with contextlib.suppress(tf.errors.OutOfRangeError):
            yield
        absl.logging.info("Finished evaluation at %s", time.strftime("%Y-%m-%d-%H:%M:%S"))

    def batches(self) -> Iterable[int]:
        """Counts up to `num_evals`, but at least to one, or without end if there is no such number."""
        total = self._num_evals
        for done in itertools.count(1):
            yield done
            if total is None:
                absl.logging.info("Evaluation [%d]", done)
            elif total < 20 or done % (total // 10) == 0 or done == total:
                absl.logging.info("Evaluation [%d/%d]", done, total)
            if total is not None and done >= total:
                return

    def add_summary(self, summary: Any) -> None:
        if summary is not None:
            self._writer = self._writer or SummaryWriter(self._logdir)
            with self._store:
                self._writer.add_summary(summary, get_global_step())
            self._writer.flush()


def wait_for_new_checkpoint(
    checkpoint_dir: Any,
    last_checkpoint: str | None = None,
    seconds_to_sleep: float = 1,
    timeout: float | None = None,
) -> str | None:
    """The latest checkpoint, once it is another than `last_checkpoint`; None after `timeout` seconds."""
    started = time.monotonic()
    while (path := tf.train.latest_checkpoint(checkpoint_dir)) in (None, last_checkpoint):
        if timeout is not None and time.monotonic() + seconds_to_sleep > started + timeout:
            return None
        time.sleep(seconds_to_sleep)
    return path
