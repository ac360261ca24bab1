"""Keras utilities whose results have changed."""

from __future__ import annotations

from typing import Any

import keras
import numpy as np


def to_categorical(y: Any, num_classes: int | None = None, dtype: Any = "float32") -> Any:
    """keras.utils.to_categorical, in float32 where that gives float64."""
    return keras.utils.to_categorical(np.asarray(y, int), num_classes).astype(dtype)
