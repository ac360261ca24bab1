"""Hooks: code that a `Monitor` or a trainer's loop calls around each step."""

from __future__ import annotations

import time
from typing import Any, NamedTuple

import absl.logging
import numpy as np
import tensorflow as tf

from .global_step import get_global_step
from .initial_values import _evaluate_now
from .numpy_steps import SparseTensorValue, to_numpy
from .store import current_store
from .tracing import _map_leaves


class Watched(NamedTuple):
    """What a step returns when hooks need some of its tensors: its result, and those tensors by name."""

    result: Any
    tensors: dict[str, Any]


class HookRequest(NamedTuple):
    """What a hook wants after the step: a nest of watched tensors, their names, variables and callables."""

    fetches: Any


class HookValues(NamedTuple):
    """The values for a `HookRequest`, in its structure."""

    results: Any


class HookContext:
    """Lets a hook end the loop. After the step, `watched` holds all of its watched tensors."""

    def __init__(self) -> None:
        self.stop_requested = False
        self.watched: dict[str, Any] = {}
        self.also_wanted: list[Any] = []  # to be in `watched`, if the step has them
        self.global_step: int | None = None

    def request_stop(self) -> None:
        self.stop_requested = True

    def step_reached(self, global_step: tf.Variable) -> int:
        """The global step after this step. It is read once for all hooks, as reading is slow."""
        if self.global_step is None:
            self.global_step = int(global_step)
        return self.global_step


class Hook:
    """Like a Keras callback, for a `Monitor` or a trainer. Override any of these methods."""

    def begin(self) -> None:
        """Called before the variables are restored."""

    def after_create_session(self, coord: Any = None) -> None:
        """Called once the variables are restored or initialised."""

    def before_run(self, run_context: HookContext) -> HookRequest | None:
        """Called before each step, to ask for values."""
        return None

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        """Called after each step that did not raise."""

    def end(self) -> None:
        """Called when the loop ends or its input runs out, but not after any other error."""


def _fetch_for_hook(fetches: Any, watched: dict[str, Any]) -> Any:
    def value(fetch: Any) -> Any:
        if tf.is_symbolic_tensor(fetch):
            return watched[fetch.name] if fetch.name in watched else _from_variables(fetch).numpy()
        if isinstance(fetch, tf.SparseTensor):
            return SparseTensorValue(*map(value, (fetch.indices, fetch.values, fetch.dense_shape)))
        if isinstance(fetch, tf.Operation):
            return None
        if not isinstance(fetch, str):
            return to_numpy(fetch() if callable(fetch) else fetch)
        bare = fetch.removesuffix(":0")
        for name in (fetch, bare, f"{bare}:0"):
            if name in watched:
                return watched[name]
        if bare in current_store().variables:
            return current_store().variables[bare].numpy()
        raise KeyError(f"A hook asks for {fetch!r}, but this step watches only {sorted(watched)}.")

    return None if fetches is None else _map_leaves(value, fetches)


def _from_variables(tensor: tf.Tensor) -> tf.Tensor:
    try:
        return _evaluate_now(tensor, {})
    except ValueError as error:
        raise ValueError(
            f"{tensor.name} cannot be computed from the variables alone. To get it from a step, a hook must "
            "hold it, or its name, in an attribute before the loop starts, and ask for it in before_run."
        ) from error


def current_value(fetches: Any) -> Any:
    """For a hook, between steps: NumPy values for a nest of variables, and of tensors computed from them."""
    return _fetch_for_hook(fetches, {})


def _required_global_step(hook: Hook) -> tf.Variable:
    if (step := get_global_step()) is None:
        raise RuntimeError(f"Global step should be created to use {type(hook).__name__}.")
    return step


class SecondOrStepTimer:
    """Triggers at once, and then every so many seconds or steps."""

    def __init__(self, every_secs: float | None = None, every_steps: int | None = None) -> None:
        if (every_secs is None) == (every_steps is None):
            raise ValueError("Give an interval either in seconds or in steps.")
        self._every_secs = every_secs
        self._every_steps = every_steps
        self._last: tuple[float, int] | None = None

    def reset(self) -> None:
        self._last = None

    def should_trigger_for_step(self, step: int) -> bool:
        if self._last is None:
            return True
        last_time, last_step = self._last
        if step == last_step:
            return False
        if self._every_steps is not None:
            return step >= last_step + self._every_steps
        return time.monotonic() >= last_time + (self._every_secs or 0)

    def update_last_triggered_step(self, step: int) -> tuple[Any, Any]:
        """Returns the seconds and steps since the last trigger, or None twice."""
        now = time.monotonic()
        last, self._last = self._last, (now, step)
        return (None, None) if last is None else (now - last[0], step - last[1])

    def last_triggered_step(self) -> int | None:
        return None if self._last is None else self._last[1]


class StopAtStepHook(Hook):
    """Stops after the step that reaches `last_step`, or `num_steps` past the restored global step."""

    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("Give either num_steps or last_step.")
        self._num_steps: Any = num_steps
        self._last_step: Any = last_step

    def begin(self) -> None:
        self._global_step = _required_global_step(self)

    def after_create_session(self, coord: Any = None) -> None:
        if self._last_step is None:
            self._last_step = int(self._global_step) + self._num_steps

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        if run_context.step_reached(self._global_step) >= self._last_step:
            run_context.request_stop()


class LoggingTensorHook(Hook):
    """Logs watched tensors and variables. With `at_end`, tensors have their values from the last step."""

    def __init__(
        self,
        tensors: Any,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Any = None,
    ) -> None:
        if every_n_iter is not None and every_n_iter <= 0:
            raise ValueError(f"every_n_iter must be positive, not {every_n_iter}.")
        if isinstance(tensors, dict):
            self._tensors = {tag: tensors[tag] for tag in sorted(tensors)}
        else:
            self._tensors = {getattr(tensor, "name", tensor): tensor for tensor in tensors}
        only_at_end = at_end and every_n_iter is None and every_n_secs is None
        self._timer = None if only_at_end else SecondOrStepTimer(every_n_secs, every_n_iter)
        self._at_end = at_end
        self._formatter = formatter

    def begin(self) -> None:
        self._calls = 0
        self._watched: dict[str, Any] = {}
        if self._timer:
            self._timer.reset()

    def before_run(self, run_context: HookContext) -> HookRequest | None:
        self._is_due = bool(self._timer and self._timer.should_trigger_for_step(self._calls))
        if self._at_end:
            run_context.also_wanted.append(self._tensors)
        return HookRequest(self._tensors) if self._is_due else None

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        self._watched = run_context.watched
        if self._timer and self._is_due:
            self._log(self._timer.update_last_triggered_step(self._calls)[0])
        self._calls += 1

    def end(self) -> None:
        if self._at_end and self._calls:
            self._log(None)

    def _log(self, seconds: float | None) -> None:
        values = _fetch_for_hook(self._tensors, self._watched)
        with np.printoptions(suppress=True):
            if self._formatter:
                text = self._formatter(values)
            else:
                text = ", ".join(f"{tag} = {values[tag]!s}" for tag in self._tensors)
                text += "" if seconds is None else f" ({seconds:.3f} sec)"
        absl.logging.info("%s", text)


class NanLossDuringTrainingError(RuntimeError):
    """Raised by `NanTensorHook`."""


class NanTensorHook(Hook):
    """Raises, or only stops the loop, when the watched tensor of that name is NaN."""

    def __init__(self, loss_tensor: Any, fail_on_nan_loss: bool = True) -> None:
        self._loss = loss_tensor
        self._fail = fail_on_nan_loss

    def before_run(self, run_context: HookContext) -> HookRequest:
        return HookRequest(self._loss)

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        if np.isnan(run_values.results):
            if self._fail:
                raise NanLossDuringTrainingError("NaN loss during training.")
            absl.logging.warning("Model diverged with loss = NaN.")
            run_context.request_stop()


class FinalOpsHook(Hook):
    """At the end, reads a nest of variables and zero-argument steps into `final_ops_values`."""

    def __init__(self, final_ops: Any, final_ops_feed_dict: None = None) -> None:
        if final_ops_feed_dict:
            raise NotImplementedError("Bind the final feeds to the step with functools.partial instead.")
        self._final_ops = final_ops
        self.final_ops_values: Any = None

    def end(self) -> None:
        self.final_ops_values = _fetch_for_hook(self._final_ops, {})
