"""What `train_and_evaluate` exports after an evaluation."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from .event_files import _scalars_in
from .exports import export_saved_model


class Exporter:
    """A subclass has a `name`, which is that of its folder below "export", and defines `export`."""

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: Any,
        eval_result: Any,
        is_the_final_export: bool,
    ) -> bytes | None:
        """`estimator` is the trainer. Returns the new folder, if there is one."""
        raise NotImplementedError


class LatestExporter(Exporter):
    """Exports after every evaluation, and keeps the newest `exports_to_keep`."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Any,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        if exports_to_keep is not None and exports_to_keep <= 0:
            raise ValueError(f"exports_to_keep must be positive or None, not {exports_to_keep}.")
        self.name = name
        self._settings = serving_input_receiver_fn, assets_extra, as_text
        self._exports_to_keep = exports_to_keep

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: Any,
        eval_result: Any,
        is_the_final_export: bool,
    ) -> bytes | None:
        directory = export_saved_model(estimator, export_path, *self._settings, checkpoint_path)
        versions = sorted(
            name for name in tf.io.gfile.listdir(export_path) if re.fullmatch(r"\d{10}/?", name)
        )
        for version in versions[: -self._exports_to_keep] if self._exports_to_keep else ():
            tf.io.gfile.rmtree(os.path.join(export_path, version))
        return directory


class FinalExporter(LatestExporter):
    """Exports only after the evaluation that ends the training."""

    def __init__(
        self,
        name: str,
        serving_input_receiver_fn: Any,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep=None)

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: Any,
        eval_result: Any,
        is_the_final_export: bool,
    ) -> bytes | None:
        if not is_the_final_export:
            return None
        return super().export(estimator, export_path, checkpoint_path, eval_result, is_the_final_export)


def _has_smaller_loss(best_eval_result: Any, current_eval_result: Any) -> bool:
    if not all(result and "loss" in result for result in (best_eval_result, current_eval_result)):
        raise ValueError("Evaluation results can only be compared if they have a loss.")
    return current_eval_result["loss"] < best_eval_result["loss"]


class BestExporter(LatestExporter):
    """Exports when an evaluation is better than all before it, those in the event files included.

    As in TF1, the first one is already in those files when they are read, so it does not beat itself.
    """

    def __init__(
        self,
        name: str = "best_exporter",
        serving_input_receiver_fn: Any = None,
        event_file_pattern: str | None = "eval/*.tfevents.*",
        compare_fn: Callable[..., bool] = _has_smaller_loss,
        assets_extra: Mapping[str, str] | None = None,
        as_text: bool = False,
        exports_to_keep: int | None = 5,
    ) -> None:
        super().__init__(name, serving_input_receiver_fn, assets_extra, as_text, exports_to_keep)
        self._event_file_pattern = event_file_pattern
        self._compare_fn = compare_fn
        self._model_dir: str | None = None
        self._best_eval_result: Any = None

    def export(
        self,
        estimator: Any,
        export_path: str,
        checkpoint_path: Any,
        eval_result: Any,
        is_the_final_export: bool,
    ) -> bytes | None:
        if self._event_file_pattern and self._model_dir != estimator.model_dir:
            self._model_dir, self._best_eval_result = estimator.model_dir, None
            for file in sorted(tf.io.gfile.glob(os.path.join(estimator.model_dir, self._event_file_pattern))):
                for _, result in _scalars_in(file):
                    self._keep_if_best(result)
        if not self._keep_if_best(eval_result):
            return None
        return super().export(estimator, export_path, checkpoint_path, eval_result, is_the_final_export)

    def _keep_if_best(self, result: Any) -> bool:
        best = self._best_eval_result
        if is_best := best is None or self._compare_fn(best_eval_result=best, current_eval_result=result):
            self._best_eval_result = result
        return is_best
