"""Stores and measures NumPy arrays."""

from __future__ import annotations

import zlib
from typing import Any

import numpy as np

_CHUNK = 1 << 20


class ArrayWriter:
    """Appends raw arrays to one file. `index` lists them, and a recording refers to them by position."""

    def __init__(self, path: str) -> None:
        self._file = open(path, "wb")  # noqa: SIM115  (open for the life of the process)
        self.index: list[list[Any]] = []
        self.size = 0

    def add(self, value: Any) -> int:
        array = np.asarray(value, dtype=object if isinstance(value, bytes) else None)
        place: Any = self.size
        if array.dtype.kind in "OSU":
            texts = (item if isinstance(item, bytes) else str(item).encode() for item in array.flat)
            self.index.append(["bytes", list(array.shape), [text.decode("latin-1") for text in texts]])
        else:
            self.index.append([array.dtype.str, list(array.shape), place])
            flat = np.ascontiguousarray(array).reshape(-1)
            self.size += self._file.write(flat.view(np.uint8).data if array.size else b"")
        return len(self.index) - 1

    def flush(self) -> None:
        self._file.flush()


class ArrayReader:
    def __init__(self, path: str, index: list[list[Any]]) -> None:
        self._path, self._index = path, index

    def __getitem__(self, number: int) -> np.ndarray:
        dtype, shape, place = self._index[number]
        if dtype == "bytes":
            return np.array([text.encode("latin-1") for text in place], dtype=object).reshape(shape)
        count = int(np.prod(shape, dtype=np.int64))
        with open(self._path, "rb") as file:
            file.seek(place)
            return np.fromfile(file, dtype, count).reshape(shape)


def norm(*terms: tuple[float, np.ndarray]) -> float:
    """Returns the L2 norm of a weighted sum of arrays, in float64 and in little memory."""
    flat = [(weight, np.ravel(array)) for weight, array in terms]
    total = 0.0
    with np.errstate(all="ignore"):
        for start in range(0, flat[0][1].size, _CHUNK):
            part = np.multiply(flat[0][1][start : start + _CHUNK], flat[0][0], dtype=np.float64)
            for weight, array in flat[1:]:
                piece = array[start : start + _CHUNK]
                part += piece if weight == 1 else np.multiply(piece, weight, dtype=np.float64)
            total += float(np.einsum("i,i->", part, part))
    return float(np.sqrt(total))


def length(array: np.ndarray) -> float:
    return norm((1, array))


def distance(a: np.ndarray, b: np.ndarray) -> float:
    return norm((-1, b), (1, a))


def moments(array: np.ndarray) -> list[float]:
    """Returns the mean, standard deviation, minimum and maximum."""
    mean = float(np.mean(array, dtype=np.float64))
    spread = distance(array, np.full(array.size, mean, array.dtype)) / float(np.sqrt(array.size))
    return [mean, spread, float(array.min()), float(array.max())]


def fingerprint(value: Any) -> list[float] | None:
    """Sums up a batch so that equal ones can be recognised across types. Scalars and text have none."""
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.size < 2:
        return None
    sample = array.reshape(-1)[:: 1 + array.size // 65536].astype(np.float64)
    weights = np.sin(np.arange(1, sample.size + 1))
    return [array.size, length(sample), float(np.sum(sample * weights))]


def fingerprints(values: Any) -> list[list[float]]:
    return [mark for mark in map(fingerprint, values) if mark]


def sample_of(array: np.ndarray) -> np.ndarray:
    """Returns at most 4096 evenly spread elements."""
    return np.ravel(array)[:: 1 + array.size // 4096].copy()


def describe_start(value: np.ndarray, wanted: np.ndarray, equal: bool, converted: bool) -> dict[str, Any]:
    """Sums up a variable's first value in the migrated program, and the recorded one."""
    if value.shape != wanted.shape or not value.size:
        return {"apart": 0.0 if equal else float("inf"), "size": 0.0, "count": 0, "converted": converted}
    return {
        "apart": 0.0 if equal else distance(value, wanted),
        "size": length(wanted),
        "count": int(value.size),
        "converted": converted,
        "moments": [moments(wanted), moments(value)],
        "checksums": [zlib.crc32(np.ascontiguousarray(array).data) for array in (wanted, value)],
    }
