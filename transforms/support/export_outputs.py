"""What a model offers when it is exported: one signature for each named output."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

import tensorflow as tf


class _Signature(NamedTuple):
    method: str
    inputs: Mapping[str, Any]
    outputs: Mapping[str, tf.Tensor]


class ExportOutput(ABC):
    @abstractmethod
    def signature(self, inputs: Mapping[str, Any]) -> _Signature | None:
        """How this is served for these inputs. None if TensorFlow Serving has no such method."""


def _is_one_text(inputs: Mapping[str, Any]) -> bool:
    return [isinstance(x, tf.Tensor) and x.dtype == tf.string for x in inputs.values()] == [True]


class PredictOutput(ExportOutput):
    """Any tensors, for any inputs. A tensor that has no name is called "output"."""

    def __init__(self, outputs: Any) -> None:
        named = outputs if isinstance(outputs, dict) else {"output": outputs}
        self.outputs = {"/".join(key) if isinstance(key, tuple) else key: x for key, x in named.items()}
        for key, output in self.outputs.items():
            if not (isinstance(key, str) and isinstance(output, tf.Tensor)):
                raise ValueError(
                    f"An output must be a tensor with a str as its key, not {key!r}: {output!r}."
                )

    def signature(self, inputs: Mapping[str, Any]) -> _Signature | None:
        fits = inputs and self.outputs
        return _Signature(tf.saved_model.PREDICT_METHOD_NAME, inputs, self.outputs) if fits else None


class ClassificationOutput(ExportOutput):
    """Exported only if the input is a single string tensor, and the scores are float32."""

    def __init__(self, scores: Any = None, classes: Any = None) -> None:
        if scores is None and classes is None:
            raise ValueError("At least one of scores and classes must be given.")
        if scores is not None and not (isinstance(scores, tf.Tensor) and scores.dtype.is_floating):
            raise ValueError(f"Classification scores must be a float tensor, not {scores!r}.")
        if classes is not None and not (isinstance(classes, tf.Tensor) and classes.dtype == tf.string):
            raise ValueError(f"Classification classes must be a string tensor, not {classes!r}.")
        self.scores = scores
        self.classes = classes

    def signature(self, inputs: Mapping[str, Any]) -> _Signature | None:
        if not _is_one_text(inputs) or (self.scores is not None and self.scores.dtype != tf.float32):
            return None
        (examples,) = inputs.values()
        outputs = {key: x for key, x in [("classes", self.classes), ("scores", self.scores)] if x is not None}
        return _Signature(tf.saved_model.CLASSIFY_METHOD_NAME, {"inputs": examples}, outputs)


class RegressionOutput(ExportOutput):
    """Exported only if the input is a single string tensor, and the value is float32."""

    def __init__(self, value: Any) -> None:
        if not (isinstance(value, tf.Tensor) and value.dtype.is_floating):
            raise ValueError(f"A regression output must be a float tensor, not {value!r}.")
        self.value = value

    def signature(self, inputs: Mapping[str, Any]) -> _Signature | None:
        if not _is_one_text(inputs) or self.value.dtype != tf.float32:
            return None
        (examples,) = inputs.values()
        return _Signature(tf.saved_model.REGRESS_METHOD_NAME, {"inputs": examples}, {"outputs": self.value})


def _offered_outputs(export_outputs: Any, predictions: Any) -> dict[str, ExportOutput]:
    """An only output is the default one too. With none, the predictions are."""
    default = tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
    if export_outputs is None:
        return {default: PredictOutput(predictions)}
    if not (
        isinstance(export_outputs, dict) and all(isinstance(x, ExportOutput) for x in export_outputs.values())
    ):
        raise TypeError(f"export_outputs must be a dict of ExportOutput objects, not {export_outputs!r}.")
    if len(export_outputs) == 1:
        return {**export_outputs, default: next(iter(export_outputs.values()))}
    if export_outputs and default not in export_outputs:
        raise ValueError(f"There are several export_outputs, so one of them must be named {default!r}.")
    return export_outputs
