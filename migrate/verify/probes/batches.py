"""Gives a step of the migrated program the original's batch, and notes the examples that it came with."""

from __future__ import annotations

import zlib
from collections import defaultdict, deque
from typing import Any

import numpy as np

from .arrays import ArrayReader

_MOST_LENT = 32


class GivenBatch:
    """The batch of one recorded step. It has a group of arrays for each op that delivered some."""

    def __init__(self, recorded: dict[str, Any], arrays: ArrayReader) -> None:
        self._groups = [[arrays[recorded["feeds"][name]] for name in names] for names in recorded["batch"]]
        self._wanted = [
            (g, index, array) for g, group in enumerate(self._groups) for index, array in enumerate(group)
        ]
        self._own: dict[tuple[int, int], np.ndarray] = {}
        self._spare: list[np.ndarray] = []

    def swap(self, values: list[np.ndarray]) -> list[np.ndarray]:
        """Replaces each value that has a recorded counterpart: the first of its kind and size."""
        swapped = []
        for value in values:
            free = [part for part in self._wanted if part[:2] not in self._own and _alike(part[2], value)]
            if free:
                group, index, array = min(free, key=lambda part: part[2].shape != value.shape)
                self._own[group, index] = value.copy()
                swapped.append(array.reshape(value.shape).astype(value.dtype))
            else:
                self._spare.append(value)
                swapped.append(value)
        return swapped

    def describe(self) -> dict[str, Any]:
        missing = [array for group, index, array in self._wanted if (group, index) not in self._own]
        found: dict[str, Any] = {
            "missing": [[_kind(array), list(array.shape)] for array in missing],
            "spare": [[_kind(value), list(value.shape)] for value in self._spare],
            "ambiguous": any(
                _alike(a, b) for group in self._groups for i, a in enumerate(group) for b in group[:i]
            ),
            "groups": [],
        }
        for number, group in enumerate(() if missing else self._groups):
            lengths = {array.shape[0] if array.ndim else 1 for array in group}
            rows = max(lengths.pop(), 1) if len(lengths) == 1 else 1
            parts = [
                {
                    "kind": _kind(array),
                    "size": array.size // rows,
                    "original": _marks(array, rows),
                    "migrated": _marks(self._own[number, index], rows),
                }
                for index, array in enumerate(group)
            ]
            found["groups"].append(parts)
        return found


class LentBatches:
    """The original's summary thread took no batches, so those read between steps here are put back."""

    def __init__(self, result: dict[str, Any]) -> None:
        self._result = result
        self._waiting: dict[int, deque[list[np.ndarray]]] = defaultdict(deque)

    def lend(self, source: int, values: list[np.ndarray]) -> list[np.ndarray]:
        if len(self._waiting[source]) < _MOST_LENT:
            self._waiting[source].append([value.copy() for value in values])
            self._result["lent"] = max(map(len, self._waiting.values()))
        return values

    def take(self, source: int, values: list[np.ndarray]) -> list[np.ndarray]:
        self._waiting[source].append([value.copy() for value in values])
        return self._waiting[source].popleft()


def _kind(array: np.ndarray) -> str:
    return "float" if array.dtype.kind == "f" else "integer" if array.dtype.kind in "biu" else "text"


def _alike(a: np.ndarray, b: np.ndarray) -> bool:
    return _kind(a) == _kind(b) and a.size == b.size


def _marks(array: np.ndarray, rows: int) -> list[list[float]]:
    """Sums up each example: its mean, its deviation, and two weighted means that depend on the order."""
    if not array.size:
        return [[0.0] * 4] * rows
    if _kind(array) == "text":
        array = np.array([zlib.crc32(text) for text in array.flat])
    table = np.nan_to_num(array.reshape(rows, -1).astype(np.float64))
    places = np.arange(1, table.shape[1] + 1)
    weighted = [(table * wave(places)).sum(1) / np.sqrt(places.size) for wave in (np.sin, np.cos)]
    return np.stack([table.mean(1), table.std(1), *weighted], 1).tolist()
