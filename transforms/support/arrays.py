"""What NumPy did in the days of TensorFlow 1."""

from __future__ import annotations

from typing import Any

import numpy as np


def uneven_array(items: Any) -> np.ndarray:
    """`np.array`, but items of different shapes give an array of objects, as they did before NumPy 1.24."""
    try:
        return np.array(items)
    except ValueError:
        return np.array(items, dtype=object)
