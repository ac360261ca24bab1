"""The global step: one counter for a model, where each Keras optimizer has its own `iterations`."""

from __future__ import annotations

import tensorflow as tf

from .replay import recorded
from .store import current_store
from .variables import get_variable


def get_global_step() -> tf.Variable | None:
    """The variable that was registered as the global step, or else the one named "global_step"."""
    store = current_store()

    def find() -> tf.Variable | None:
        registered = store.collections.get("global_step") or [store.variables.get("global_step")]
        step = registered[0] if len(registered) == 1 else None
        if step is not None and not (step.dtype.is_integer and step.shape.is_compatible_with([])):
            raise TypeError(f"The global step must be an integer scalar, not {step.dtype.name} {step.shape}.")
        return step

    return recorded("the global step", find)


def create_global_step() -> tf.Variable:
    if get_global_step() is not None:
        raise ValueError('"global_step" already exists.')
    keys = ["variables", "global_step"]
    once_for_all = tf.VariableAggregation.ONLY_FIRST_REPLICA
    return get_variable(
        "global_step", [], tf.int64, tf.zeros, trainable=False, collections=keys, aggregation=once_for_all
    )


def get_or_create_global_step() -> tf.Variable:
    step = get_global_step()
    return create_global_step() if step is None else step
