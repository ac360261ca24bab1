"""What a trainer needs in order to be called like an estimator of `tf.contrib.learn`."""

from __future__ import annotations

import copy
import inspect
import time
from collections import abc
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import absl.logging
import numpy as np

from .evaluation_runs import Evaluation, Prediction, unbatched
from .global_step import get_or_create_global_step
from .hooks import Hook, HookContext, HookValues
from .learn_inputs import learn_input
from .run_config import RunConfig
from .trainers import Trainer
from .training_runs import Training


class ArrayTrainer(Trainer):
    """The ways to call a subclass's `fit` and `predict_batches` loops."""

    metric_specs: Mapping[Any, Any] | None = None  # those of the evaluation in progress
    model: Any
    fit: Callable[..., Any]
    predict_batches: Callable[..., abc.Iterator[dict[str, np.ndarray]]]

    def partial_fit(
        self,
        x: Any = None,
        y: Any = None,
        input_fn: Any = None,
        steps: int = 1,
        batch_size: int | None = None,
        monitors: Any = None,
    ) -> Any:
        return self.fit(x, y, input_fn, steps, batch_size, monitors)

    def predict(
        self,
        x: Any = None,
        input_fn: Any = None,
        batch_size: int | None = None,
        outputs: Any = None,
        as_iterable: bool = True,
    ) -> Any:
        """Classes or scores; with `outputs`, dicts of the predictions that have these names."""
        if not outputs:
            return self._predicted(self.model.head.default_key, x, input_fn, batch_size, as_iterable)
        source = learn_input(x, None, input_fn, batch_size)
        keys = outputs if as_iterable or x is None else None
        batches = self.predict_batches(source, keys, self._required_checkpoint())
        if as_iterable:
            return (example for batch in batches for example in unbatched(batch))
        if x is None:
            return next(batches)
        every = list(batches)
        return {key: np.concatenate([batch[key] for batch in every]) for key in every[0]}

    def predict_classes(
        self, x: Any = None, input_fn: Any = None, batch_size: int | None = None, as_iterable: bool = True
    ) -> Any:
        return self._predicted("classes", x, input_fn, batch_size, as_iterable)

    def predict_proba(
        self, x: Any = None, input_fn: Any = None, batch_size: int | None = None, as_iterable: bool = True
    ) -> Any:
        return self._predicted("probabilities", x, input_fn, batch_size, as_iterable)

    def predict_scores(
        self, x: Any = None, input_fn: Any = None, batch_size: int | None = None, as_iterable: bool = True
    ) -> Any:
        return self._predicted("scores", x, input_fn, batch_size, as_iterable)

    def _predicted(self, key: str, x: Any, input_fn: Any, batch_size: int | None, as_iterable: bool) -> Any:
        found = self.predict(x, input_fn, batch_size, [key], as_iterable)
        return (example[key] for example in found) if as_iterable else found[key]

    def requested_metrics(self, features: Any, labels: Any, predictions: Mapping[str, Any]) -> dict[str, Any]:
        """The metrics that `evaluate` was given: specs, or functions under a (name, prediction) pair."""
        metrics = {}
        for key, metric in (self.metric_specs or {}).items():
            if isinstance(metric, MetricSpec):
                metrics[key] = metric.create_metric_ops(features, labels, predictions)
            else:
                name, source = key if isinstance(key, tuple) else (key, "scores")
                metrics[name] = metric(predictions[source], labels)
        return metrics


class LearnTraining(Training):
    """`Training` that tells each `ValidationMonitor` whom to evaluate."""

    def __init__(self, trainer: Any, input_fn: Any, monitors: Any, steps: Any, max_steps: Any) -> None:
        monitors = sorted(monitors or (), key=lambda monitor: hasattr(monitor, "set_trainer"))
        for monitor in monitors:
            if hasattr(monitor, "set_trainer"):
                monitor.set_trainer(trainer)
        super().__init__(trainer, input_fn, monitors, steps, max_steps)


class LearnEvaluation(Evaluation):
    """`Evaluation` with further metrics. It needs a checkpoint."""

    def __init__(
        self,
        trainer: Any,
        input_fn: Any,
        steps: Any,
        metrics: Any,
        hooks: Any,
        checkpoint_path: Any,
        name: Any,
    ) -> None:
        trainer.metric_specs = metrics
        path = checkpoint_path or trainer._required_checkpoint()
        super().__init__(trainer, input_fn, steps or None, hooks, path, name)


class LearnPrediction(Prediction):
    """As in TF1, stops after one batch unless the input is arrays or a data frame."""

    def batches(self) -> abc.Iterator[tuple[Any, Any]]:
        for batch in super().batches():
            yield batch
            if not self.store.collections.get("queue_runners"):
                return


@dataclass
class MetricSpec:
    """A metric function, and which prediction, label and weights it is given."""

    metric_fn: Callable[..., Any]
    prediction_key: str | None = None
    label_key: str | None = None
    weight_key: str | None = None

    def create_metric_ops(self, inputs: Any, labels: Any, predictions: Any) -> Any:
        """Passes each value under the name that the function has for it, or else by position."""
        offered = [
            ({"predictions", "prediction", "logits", "logit"}, _entry_of(predictions, self.prediction_key)),
            ({"labels", "label", "targets", "target"}, _entry_of(labels, self.label_key)),
        ]
        if self.weight_key:
            offered.append(({"weights", "weight"}, inputs[self.weight_key]))
        parameters = list(inspect.signature(self.metric_fn).parameters)
        named = {name: value for names, value in offered for name in names.intersection(parameters)}
        if not offered[0][0].intersection(parameters):
            named[next(name for name in parameters if name not in named)] = offered[0][1]
        if self.weight_key and not offered[2][0].intersection(parameters):
            raise ValueError(f"{self.metric_fn} has no parameter for the weights {self.weight_key!r}.")
        return self.metric_fn(**named)


def _entry_of(values: Any, key: str | None) -> Any:
    if key or not isinstance(values, dict):
        return values[key] if key else values
    if len(values) != 1:
        raise ValueError(f"The MetricSpec must say which of {list(values)} it needs.")
    return next(iter(values.values()))


@dataclass(eq=False)
class ValidationMonitor(Hook):
    """Every so many steps, evaluates the latest checkpoint if it is new, and may stop the training."""

    x: Any = None
    y: Any = None
    input_fn: Any = None
    batch_size: int | None = None
    eval_steps: int | None = None
    every_n_steps: int = 100
    metrics: Any = None
    hooks: Any = None
    early_stopping_rounds: int | None = None
    early_stopping_metric: str = "loss"
    early_stopping_metric_minimize: bool = True
    name: str | None = None
    check_interval_secs: float | None = 5

    def __post_init__(self) -> None:
        self.early_stopped = False
        self.best_step: Any = None
        self.best_value: Any = None
        self.best_metrics: Any = None
        self._last_due, self._last_look, self._last_path = 0, -np.inf, None

    def set_trainer(self, trainer: Any) -> None:
        self._trainer = trainer

    def after_create_session(self, coord: Any = None) -> None:
        self._counter = get_or_create_global_step()
        self._step = int(self._counter) + 1

    def after_run(self, run_context: HookContext, run_values: HookValues) -> None:
        step, self._step = self._step, run_context.step_reached(self._counter) + 1
        if step < self._last_due + self.every_n_steps:
            return
        self._last_due = step
        if self.check_interval_secs is not None and time.time() - self._last_look <= self.check_interval_secs:
            return
        self._last_look, path = time.time(), self._trainer.latest_checkpoint()
        if path not in (None, self._last_path):
            self._last_path = path
            if self._validate(step):
                self.early_stopped = True
                run_context.request_stop()

    def _validate(self, step: int) -> bool:
        """Returns whether it is time to stop."""
        source = {"x": self.x, "y": self.y, "input_fn": self.input_fn, "batch_size": self.batch_size}
        results = self._trainer.evaluate(
            **source, steps=self.eval_steps, metrics=self.metrics, hooks=self.hooks, name=self.name
        )
        absl.logging.info("Validation (step %d): %s", step, results)
        if self.early_stopping_rounds is None:
            return False
        value, sign = results[self.early_stopping_metric], 1 if self.early_stopping_metric_minimize else -1
        if self.best_value is None or sign * value < sign * self.best_value:
            self.best_step, self.best_value, self.best_metrics = step, value, copy.deepcopy(results)
        return step - self.best_step >= self.early_stopping_rounds


class SKCompat:
    """A trainer with scikit-learn's methods, which take batches of 128."""

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator

    def fit(
        self,
        x: Any,
        y: Any,
        batch_size: int | None = 128,
        steps: int | None = None,
        max_steps: int | None = None,
        monitors: Any = None,
    ) -> SKCompat:
        self._estimator.fit(x, y, None, steps, batch_size, monitors, max_steps)
        return self

    def score(
        self,
        x: Any,
        y: Any,
        batch_size: int | None = 128,
        steps: int | None = None,
        metrics: Any = None,
        name: str | None = None,
    ) -> dict[str, Any]:
        return self._estimator.evaluate(x, y, batch_size=batch_size, steps=steps, metrics=metrics, name=name)

    def predict(self, x: Any, batch_size: int | None = 128, outputs: Any = None) -> dict[str, np.ndarray]:
        every = self._estimator.predict(x, None, batch_size, [self._estimator.model.head.default_key], False)
        return {key: values for key, values in every.items() if not outputs or key in outputs}


def learn_run_config(
    master: str | None = None,
    num_cores: int = 0,
    log_device_placement: bool = False,
    gpu_memory_fraction: float = 1,
    tf_random_seed: int | None = None,
    save_summary_steps: int | None = 100,
    save_checkpoints_secs: float | None = 0,
    save_checkpoints_steps: int | None = None,
    keep_checkpoint_max: int | None = 5,
    keep_checkpoint_every_n_hours: float = 10000,
    log_step_count_steps: int | None = 100,
    protocol: str | None = None,
    evaluation_master: str = "",
    model_dir: Any = None,
    session_config: Any = None,
    session_creation_timeout_secs: float = 7200,
) -> RunConfig:
    """A `RunConfig` from the arguments of contrib.learn's. Those for threads and devices have no effect."""
    if master or evaluation_master:
        raise NotImplementedError("A trainer runs in this process, not on a master.")
    if save_checkpoints_secs == 0:
        save_checkpoints_secs = 600 if save_checkpoints_steps is None else None
    return RunConfig(
        model_dir,
        tf_random_seed,
        save_summary_steps,
        save_checkpoints_steps,
        save_checkpoints_secs,
        keep_checkpoint_max=keep_checkpoint_max,
        keep_checkpoint_every_n_hours=keep_checkpoint_every_n_hours,
        log_step_count_steps=log_step_count_steps,
    )
