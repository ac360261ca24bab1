"""Variables that accompany another one: optimizer slots and moving averages."""

from __future__ import annotations

import itertools
from typing import Any

import tensorflow as tf

from .store import current_store
from .variables import create_variable


def _create_slot(name: str, initial_value: Any) -> tf.Variable:
    """TF1 put the open variable scope before `name`, even if that repeats it, and numbered namesakes."""
    store = current_store()
    base = f"{store.variable_scope.name}/{name}" if store.variable_scope.name else name
    names = itertools.chain([base], (f"{base}_{number}" for number in itertools.count(1)))
    free = next(candidate for candidate in names if candidate not in store.variables)
    store.shareable[free] = create_variable(free, initial_value)
    return store.shareable[free]
