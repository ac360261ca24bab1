"""Keeps Python's garbage collector from taking most of the rewriter's time."""

from __future__ import annotations

import contextlib
import gc
from collections.abc import Iterator

_OBJECTS_BETWEEN_COLLECTIONS = 1_000_000


@contextlib.contextmanager
def rare_collections() -> Iterator[None]:
    """Trees and analyses are millions of objects that stay alive; Python would search them over and over."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS, 2, 2)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)
