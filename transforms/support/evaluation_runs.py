"""The surroundings of a trainer's evaluation and prediction loops."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import absl.logging
import keras
import numpy as np
import tensorflow as tf

from .event_files import _write_evaluation
from .hooks import HookContext, _fetch_for_hook
from .input_functions import _features_and_labels
from .store import VariableStore
from .trainer_runs import _checked_hooks, _require_steps, _Run
from .trainers import Mode, Outputs
from .variable_lists import global_variables
from .variables import variable_name


class Evaluation(_Run):
    """Evaluates a checkpoint, by default the latest, and leaves the metrics in `results`.

    Unlike Keras's `evaluate`, "loss" is the plain mean of the batches' losses, whatever their sizes.
    `checkpoint_path` may also be a `VariableStore`, whose variables are then copied.
    """

    mode = Mode.EVAL

    def __init__(
        self,
        trainer: Any,
        input_fn: Callable[..., Any],
        steps: int | None = None,
        hooks: Any = None,
        checkpoint_path: Any = None,
        name: str | None = None,
    ) -> None:
        _require_steps("steps", steps)
        super().__init__(trainer, input_fn, hooks, trainer.config.eval_distribute)
        self._source = checkpoint_path if isinstance(checkpoint_path, VariableStore) else None
        self._checkpoint_path = None if self._source else checkpoint_path or trainer.latest_checkpoint()
        self._directory = trainer.eval_dir(name)
        self._steps = steps
        self._total_loss = np.float32(0)
        self.results: dict[str, Any] = {}

    def _take_outputs(self, outputs: Outputs) -> dict[str, Any]:
        metrics = {} if outputs.eval_metric_ops is None else outputs.eval_metric_ops
        if not isinstance(metrics, dict):
            raise TypeError(f"The metrics must be a dict, not {metrics!r}.")
        if taken := sorted(metrics.keys() & {"loss", "global_step"}):
            raise ValueError(f"A metric cannot be named {taken[0]!r}: evaluation adds that result itself.")
        self._values: dict[str, Any] = {}
        self._always_computed, self._loss_name = [outputs.loss], outputs.loss.name
        for name, metric in metrics.items():
            if isinstance(metric, keras.metrics.Metric):
                self._values[name] = metric.result
            elif isinstance(metric, tuple) and len(metric) == 2:
                self._values[name] = metric[0]
                self._always_computed.append(metric[1])
            else:
                raise TypeError(f"The metric {name!r} must be a (value, update) tuple, not {metric!r}.")
        self._hooks += _checked_hooks(outputs.evaluation_hooks)
        self._from_batch = {name: value for name, value in self._values.items() if _needs_batch(value)}
        return {"of metrics": [self._always_computed, self._from_batch]}

    def _start_variables(self) -> None:
        if self._source is None:
            return super()._start_variables()
        if self.scaffold.saver or self.scaffold.init_fn:
            raise ValueError("Evaluating variables in memory cannot use a scaffold's saver or init_fn.")
        for variable in global_variables():
            if (trained := self._source.variables.get(variable_name(variable))) is not None:
                variable.assign(trained)

    def _result_of(self, context: HookContext) -> Any:
        loss = context.watched[self._loss_name]
        self._total_loss += np.float32(loss)
        if self._steps is not None:
            if (
                self._steps < 20
                or self.steps_done % (self._steps // 10) == 0
                or self.steps_done == self._steps
            ):
                absl.logging.info("Evaluation [%d/%d]", self.steps_done, self._steps)
            if self.steps_done >= self._steps:
                context.request_stop()
        return loss

    def _finish(self) -> None:
        results = {"loss": self._total_loss / np.float32(self.steps_done or 1), **self._final_values()}
        self.results = {**dict(sorted(results.items())), "global_step": self.global_step.numpy()}
        _write_evaluation(self._directory, self.results, self._checkpoint_path)

    def _final_values(self) -> dict[str, Any]:
        values = {name: value for name, value in self._values.items() if name not in self._from_batch}
        results = _fetch_for_hook(values, {})
        if self._from_batch:  # as in TF1, a value that is computed from the input takes one more batch
            if (element := next(self._elements, None)) is None:
                message = f"{list(self._from_batch)} are computed from a batch, but the input has run out."
                raise tf.errors.OutOfRangeError(None, None, message)
            watched, _ = self._step.run(_features_and_labels(element), self._step.names_in(self._from_batch))
            results |= _fetch_for_hook(self._from_batch, watched)
        return results


def _needs_batch(value: Any) -> bool:
    waiting = [leaf.op for leaf in tf.nest.flatten(value) if tf.is_symbolic_tensor(leaf)]
    seen = set(waiting)
    while waiting:
        op = waiting.pop()
        if op.type == "Placeholder" and op.name.startswith("batch_part_"):
            return True
        new = {tensor.op for tensor in op.inputs} - seen
        seen |= new
        waiting += new
    return False


class Prediction(_Run):
    """Predicts from a checkpoint, by default the latest. Only `predict_keys` are computed, if given."""

    mode = Mode.PREDICT

    def __init__(
        self,
        trainer: Any,
        input_fn: Callable[..., Any],
        predict_keys: Any = None,
        hooks: Any = None,
        checkpoint_path: Any = None,
    ) -> None:
        super().__init__(trainer, input_fn, hooks)
        self._checkpoint_path = checkpoint_path or trainer.latest_checkpoint()
        self._keys = predict_keys

    def _take_outputs(self, outputs: Outputs) -> dict[str, Any]:
        predictions = outputs.predictions
        if self._keys:
            if not isinstance(predictions, dict):
                raise ValueError("predict_keys can only be used when the predictions are a dict.")
            predictions = {key: value for key, value in predictions.items() if key in self._keys}
            if not predictions:
                raise ValueError(f"predict_keys {self._keys} names none of {list(outputs.predictions)}.")
        for value in predictions.values() if isinstance(predictions, dict) else [predictions]:
            if not tf.is_tensor(value):
                raise TypeError(f"Predictions must be a tensor or a dict of tensors, not {value!r}.")
        self._always_computed = dict(predictions) if isinstance(predictions, dict) else predictions
        self._hooks += _checked_hooks(outputs.prediction_hooks)
        return {"of predictions": [predictions]}

    def _result_of(self, context: HookContext) -> Any:
        return _fetch_for_hook(self._always_computed, context.watched)


def unbatched(batch: Any) -> Iterator[Any]:
    """The examples of a batch of predictions, which is an array or a dict of arrays."""
    if not isinstance(batch, dict):
        yield from batch
        return
    sizes = {key: value.shape[0] for key, value in batch.items()}
    if len(set(sizes.values())) > 1:
        raise ValueError(f"Batch length of predictions should be same, but they are {sizes}.")
    for index in range(max(sizes.values(), default=0)):
        yield {key: value[index] for key, value in batch.items()}
