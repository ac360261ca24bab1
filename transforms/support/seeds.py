"""Random seeds."""

from __future__ import annotations

import tensorflow as tf

from .store import current_store
from .tracing import once


def set_random_seed(seed: int | None) -> None:
    """Seeds TensorFlow. Unlike keras.utils.set_random_seed, it leaves Python's and NumPy's streams alone."""
    current_store().seed = seed
    once(tf.random.set_seed, seed)
    if not tf.executing_eagerly():
        tf.random.set_seed(seed)
