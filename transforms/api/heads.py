"""The heads of `tf.contrib.estimator`. passes/heads.py writes out the specs that they make."""

from __future__ import annotations

import functools

from transforms.api.builders import require, rewritten
from transforms.api.rows import Call, Kind, Row, Unsupported

_PARAMETERS = {
    "multi_class_head": "n_classes weight_column label_vocabulary loss_reduction loss_fn name",
    "binary_classification_head": "weight_column thresholds label_vocabulary loss_reduction loss_fn name",
    "regression_head": "weight_column label_dimension loss_reduction loss_fn inverse_link_fn name",
}
_NOT_KEPT = ("thresholds", "loss_fn", "inverse_link_fn", "name")
HEADS = tuple(f"tf.contrib.estimator.{name}" for name in _PARAMETERS)


def _head(name: str, call: Call) -> str:
    require(call)
    for key in _NOT_KEPT:
        if call.arguments.get(key, "None") != "None":
            raise Unsupported(f"this head has a {key}", "write its loss and metrics out in the model_fn")
    given = (f"{key}={text}" for key, text in call.arguments.items() if key not in _NOT_KEPT)
    return f"tf2_support.{name}({', '.join(given)})"


ROWS: list[Row] = [
    row
    for name, params in _PARAMETERS.items()
    for row in rewritten(f"contrib.estimator.{name}", params, functools.partial(_head, name), Kind.PYTHON)
]
