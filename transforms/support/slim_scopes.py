"""What all of slim's layers share: model variables, their collections, and the closing activation."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .collections_ import add_to_collection, get_collection
from .slim_outputs import collect_named_outputs
from .variables import get_variable


def _model_getter(**renames: str) -> Callable[..., Any]:
    """A custom getter that marks every variable as a model variable, and gives weights slim's names."""

    def get(getter: Callable[..., Any], name: str, *args: Any, **settings: Any) -> Any:
        scope, slash, short_name = name.rpartition("/")
        keys = dict.fromkeys([*(settings.get("collections") or ()), "variables", "model_variables"])
        name = scope + slash + renames.get(short_name, short_name)
        return getter(name, *args, **{**settings, "collections": list(keys)})

    return get


def _collect_weight(weight: Any, variables_collections: Any, role: str) -> None:
    by_role = isinstance(variables_collections, dict)
    for key in (variables_collections.get(role) if by_role else variables_collections) or ():
        if weight is not None and not any(weight is member for member in get_collection(key)):
            add_to_collection(key, weight)


def _model_weight(name: str, shape: Any, variables_collections: Any, role: str = "", **settings: Any) -> Any:
    weight = get_variable(name, shape, collections=["variables", "model_variables"], **settings)
    _collect_weight(weight, variables_collections, role or name)
    return weight


def _slim_output(outputs: tf.Tensor, activation_fn: Any, outputs_collections: Any, scope: Any) -> tf.Tensor:
    if activation_fn is not None:
        outputs = activation_fn(outputs)
    return collect_named_outputs(outputs_collections, scope.name, outputs)


def _keras_data_format(data_format: str | None) -> str:
    if data_format not in (None, "NWC", "NHWC", "NDHWC", "NCW", "NCHW", "NCDHW"):
        raise ValueError(f"Unknown data_format {data_format!r}.")
    return "channels_first" if data_format and data_format.startswith("NC") else "channels_last"
