"""What surrounds a trainer's loops: input, restoring, hooks, checkpoints and results."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import absl.logging
import tensorflow as tf

from .global_step import create_global_step
from .hooks import Hook, HookContext, HookValues, _fetch_for_hook
from .input_functions import _call_with_known, _features_and_labels
from .numpy_steps import _leaves_of
from .running_metrics import pending_metric_updates
from .seeds import set_random_seed
from .startup import Scaffold, _default_saver
from .store import VariableStore, current_store
from .traces import _open_traces
from .trainers import Mode, Outputs, Trainer, _as_outputs
from .warm_starts import warm_start
from .watched_steps import _WatchedStep


class _OneDevice:
    """How a run is placed if it has no strategy. A strategy's `replicas` has the same methods."""

    def scope(self) -> Any:
        return contextlib.nullcontext()

    def batches(self, call_input_fn: Callable[..., Any]) -> Any:
        return call_input_fn()

    def step(self, step: Any, mode: str) -> Any:
        return step


def _replicas_of(strategy: Any) -> Any:
    if strategy is None:
        return _OneDevice()
    if not hasattr(strategy, "replicas"):
        raise TypeError(f"A trainer needs one of tf2_support's strategies, not {strategy!r}.")
    return strategy.replicas()


def _checked_hooks(hooks: Iterable[Any] | None) -> list[Any]:
    hooks = list(hooks or ())
    for hook in hooks:
        if not isinstance(hook, Hook):
            raise TypeError(f"Hooks must be tf2_support.Hook objects, not {hook!r}.")
    return hooks


def _require_steps(name: str, steps: int | None) -> None:
    if steps is not None and steps <= 0:
        raise ValueError(f"Must specify {name} > 0, given: {steps}")


def _start_trainer_variables(trainer: Trainer, scaffold: Scaffold, checkpoint_path: Any) -> None:
    """Restores the checkpoint. Without one, warm-starts and runs the scaffold's initialisers."""
    scaffold.saver = scaffold.saver or _default_saver()
    scaffold.saver.build()
    if checkpoint_path:
        scaffold.saver.restore(os.fsdecode(checkpoint_path))
    else:
        if isinstance(source := trainer.warm_start_from, tuple):
            warm_start(*source)
        elif source is not None:
            exported = os.path.join(os.fsdecode(source), "variables", "variables")
            warm_start(exported if tf.io.gfile.exists(f"{exported}.index") else source)
        if callable(scaffold.init_op):
            scaffold.init_op()
        if scaffold.init_fn:
            scaffold.init_fn(scaffold)
    for starter in filter(callable, tf.nest.flatten(scaffold.local_init_op)):
        starter()


class _RunStore(VariableStore):
    keeps_eager_seed = False
    is_for_training = False


class _Run:
    """One call of a trainer's loop. It has a store of its own, which is current only while it works."""

    mode: str
    _always_computed: Any

    def __init__(self, trainer: Any, input_fn: Any, hooks: Any, strategy: Any = None) -> None:
        self.trainer = trainer
        self.store = _RunStore()
        self.store.is_for_training = self.mode == Mode.TRAIN
        self.steps_done = 0
        self._input_fn = input_fn
        self._hooks = _checked_hooks(hooks)
        self._replicas = _replicas_of(strategy)
        self._checkpoint_path: Any = None
        self._coord = tf.train.Coordinator(clean_stop_exception_types=[])
        self._started = False
        self._constants: list[tf.Tensor] = []
        self._asked: tuple[HookContext, list[Any]] | None = None

    def __enter__(self) -> Any:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *details: object) -> bool:
        finished = self._started and error_type in (None, tf.errors.OutOfRangeError, StopIteration)
        try:
            if finished:
                with self.store:
                    for hook in self._hooks:
                        hook.end()
                    self._finish()
        finally:
            self._coord.request_stop()
        return finished

    def prepare(self, step: Any) -> Callable[..., Any]:
        """Builds the input, traces `step` once, and restores its variables.

        The result calls the traced step between the hooks, and returns NumPy values.
        """
        # Setting TensorFlow's seed would restart the random ops of a loop whose hook has started this one.
        self.store.keeps_eager_seed = isinstance(current_store(), _RunStore)
        with self.store:
            self._trace(step)
            for hook in self._hooks:
                hook.begin()
            self._start_variables()
            self._started = True
            for hook in self._hooks:
                hook.after_create_session(self._coord)
        return self._run_step

    def batches(self) -> Iterator[tuple[Any, Any]]:
        """Features and labels from the start of the input, until it runs out or a hook asks to stop."""
        if self._started:
            self._elements = iter(self._input)
        while self._started and not self._coord.should_stop():
            with self.store:
                self._asked = self._ask_hooks()
            if (element := next(self._elements, None)) is None:
                break
            yield _features_and_labels(element)
        self._coord.raise_requested_exception()

    def _trace(self, step: Any) -> None:
        trainer, seed = self.trainer, self.trainer.config.tf_random_seed

        def call_input_fn(input_context: Any = None) -> Any:
            settings = {"params": trainer.params, "config": trainer.config, "input_context": input_context}
            source = _call_with_known(self._input_fn, mode=self.mode, **settings)
            if not hasattr(source, "element_spec"):
                raise TypeError(
                    f"The input function must return a dataset, not a {type(source).__name__}. "
                    "If it gives tensors, pass tf2_support.batches_from(input_fn)."
                )
            return source

        def finish(result: Any) -> dict[str, Any]:
            outputs = _as_outputs(result, self.mode)
            self.scaffold = outputs.scaffold or Scaffold()
            offered = self._take_outputs(outputs)
            effects = [list(op.inputs) for op in _open_traces()[0].get_operations() if op.op_def.is_stateful]
            for update in pending_metric_updates(self._always_computed, effects):
                update.apply()
            return {**offered, "of hooks": [self._hooks, self.scaffold]}

        earlier_mode, trainer.mode_in_progress = trainer.mode_in_progress, self.mode
        try:
            if not self.store.keeps_eager_seed:
                set_random_seed(seed)
            with self._replicas.scope():
                self.global_step = create_global_step()
            self._input = self._replicas.batches(call_input_fn)
            specs = _features_and_labels(self._input.element_spec)[: 1 if self.mode == Mode.PREDICT else 2]
            with self._replicas.scope():
                self._step = _WatchedStep(
                    self._replicas.step(step, self.mode), specs, finish, self.global_step
                )
        finally:
            trainer.mode_in_progress = earlier_mode
        self._own_names = self._step.names_in(self._always_computed)

    def _ask_hooks(self) -> tuple[HookContext, list[Any]]:
        context = HookContext()
        requests = [hook.before_run(context) for hook in self._hooks]
        fetches = [request and request.fetches for request in requests]
        if self.steps_done < 2:
            self._warn_of_constants(fetches)
        return context, fetches

    def _warn_of_constants(self, fetches: list[Any]) -> None:
        """An op outside the step ran once, where TF1 ran it on every request."""
        tensors = [leaf for leaf in _leaves_of(fetches) if isinstance(leaf, tf.Tensor)]
        earlier, self._constants = self._constants, [t for t in tensors if not tf.is_symbolic_tensor(t)]
        if any(tensor is known for tensor in self._constants for known in earlier):
            absl.logging.warning(
                "A hook asks for a tensor that was computed outside the step, so its value never changes. "
                "Compute it in the step, or ask for a function that computes it."
            )

    def _run_step(self, *arguments: Any) -> Any:
        with self.store:
            (context, fetches), self._asked = self._asked or self._ask_hooks(), None
            names = self._own_names
            if asked := [fetch for fetch in (*fetches, *context.also_wanted) if fetch is not None]:
                names = self._step.names_in([names, asked])
            context.watched, context.global_step = self._step.run(arguments, names)
            self.steps_done += 1
            result = self._result_of(context)
            values = [_fetch_for_hook(fetch, context.watched) for fetch in fetches]
            for hook, results in zip(self._hooks, values, strict=True):
                hook.after_run(context, HookValues(results))
        if context.stop_requested:
            self._coord.request_stop()
        return result

    def _take_outputs(self, outputs: Outputs) -> dict[str, Any]:
        """Called as the trace ends. Sets `_always_computed`, and returns what the step offers, by name."""
        raise NotImplementedError

    def _result_of(self, context: HookContext) -> Any:
        raise NotImplementedError

    def _start_variables(self) -> None:
        if not (path := self._checkpoint_path):
            absl.logging.info(
                "There is no checkpoint in %s, so initial values are used.", self.trainer.model_dir
            )
        _start_trainer_variables(self.trainer, self.scaffold, path)

    def _finish(self) -> None:
        """Called after the hooks' `end`."""
