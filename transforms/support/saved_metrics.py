"""Running metrics that carry on when training resumes."""

from __future__ import annotations

from typing import Any

import tensorflow as tf

from .store import current_store


def checkpointed(metric: tuple[Any, Any]) -> tuple[tf.Tensor, tf.Tensor]:
    """Makes checkpoints hold the sums of a running metric. A trainer's evaluation still starts from zero."""
    store = current_store()
    if getattr(store, "is_for_training", True):
        for total in metric[1].metric_update.variables:
            total.may_be_missing = True
            store.add_to_collection("saved_metrics", total)
    return metric
