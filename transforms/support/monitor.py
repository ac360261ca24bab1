"""A training loop's surroundings: restoring, hooks, checkpoints and summaries."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from .hooks import Hook, HookContext, HookValues, Watched, _fetch_for_hook
from .saving_hooks import CheckpointSaverHook, StepCounterHook, SummarySaverHook
from .startup import USE_DEFAULT, Scaffold, _default_saver, _require_single_process, _start_variables
from .summaries import SummaryWriter


class Monitor:
    """Resumes from `checkpoint_dir`, calls hooks around each step, and ends quietly when input runs out.

    It does for a hand-written loop what callbacks do for Keras's `fit`. There are no threads or other
    workers, so `config` and the waiting times have nothing to act on.
    """

    def __init__(
        self,
        master: str = "",
        is_chief: bool = True,
        checkpoint_dir: Any = None,
        scaffold: Scaffold | None = None,
        hooks: Iterable[Hook] | None = None,
        chief_only_hooks: Iterable[Hook] | None = None,
        save_checkpoint_secs: float | None = USE_DEFAULT,
        save_summaries_steps: int | None = USE_DEFAULT,
        save_summaries_secs: float | None = USE_DEFAULT,
        config: Any = None,
        stop_grace_period_secs: float = 120,
        log_step_count_steps: int | None = 100,
        max_wait_secs: float = 7200,
        save_checkpoint_steps: int | None = USE_DEFAULT,
        summary_dir: Any = None,
    ) -> None:
        _require_single_process(master, is_chief)
        scaffold = scaffold or Scaffold()
        summary_dir = summary_dir or checkpoint_dir
        self._writer = SummaryWriter(summary_dir) if summary_dir else None
        self._hooks = list(chief_only_hooks or ())
        if self._writer and (log_step_count_steps or 0) > 0:
            self._hooks.append(StepCounterHook(log_step_count_steps, summary_writer=self._writer))
        steps, secs = _intervals(save_summaries_steps, save_summaries_secs, default=(100, None))
        if self._writer and (steps or secs):
            self._hooks.append(SummarySaverHook(steps, secs, summary_writer=self._writer, scaffold=scaffold))
        steps, secs = _intervals(save_checkpoint_steps, save_checkpoint_secs, default=(None, 600))
        if checkpoint_dir and (steps or secs):
            self._hooks.append(CheckpointSaverHook(checkpoint_dir, secs, steps, scaffold=scaffold))
        self._hooks += hooks or ()
        self._coord = tf.train.Coordinator(clean_stop_exception_types=[])
        self._closed = False

        for hook in self._hooks:
            hook.begin()
        scaffold.saver = scaffold.saver or _default_saver()
        if scaffold.saver:
            scaffold.saver.build()
        init_fn = scaffold.init_fn and functools.partial(scaffold.init_fn, scaffold)
        _start_variables(checkpoint_dir, scaffold.saver, scaffold.init_op, init_fn, scaffold.local_init_op)
        for hook in self._hooks:
            hook.after_create_session(self._coord)

    def __enter__(self) -> Monitor:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> bool:
        finished = error_type in (None, tf.errors.OutOfRangeError, StopIteration)
        self._close(finished)
        return finished

    def should_stop(self) -> bool:
        self._coord.raise_requested_exception()
        return self._closed or self._coord.should_stop()

    def step(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        """Calls `function` between the hooks, and returns its result without the watched tensors."""
        if self.should_stop():
            raise RuntimeError("A step was run after the loop was asked to stop.")
        context = HookContext()
        requests = [hook.before_run(context) for hook in self._hooks]
        result = function(*args, **kwargs)
        if isinstance(result, Watched):
            result, context.watched = result
        values = [_fetch_for_hook(request and request.fetches, context.watched) for request in requests]
        for hook, results in zip(self._hooks, values, strict=True):
            hook.after_run(context, HookValues(results))
        if context.stop_requested:
            self._coord.request_stop()
        return result

    def close(self) -> None:
        self._close(finished=True)

    def _close(self, finished: bool) -> None:
        if self._closed:
            raise RuntimeError("This monitor is already closed.")
        self._closed = True
        try:
            for hook in self._hooks if finished else ():
                hook.end()
        finally:
            self._coord.request_stop()
            if self._writer:
                self._writer.close()


def _intervals(steps: Any, secs: Any, default: tuple[Any, Any]) -> tuple[Any, ...]:
    if steps is USE_DEFAULT and secs is USE_DEFAULT:
        return default
    return tuple(None if value in (USE_DEFAULT, None) or value <= 0 else value for value in (steps, secs))
