"""Pairs what the migrated program computes between steps with the original's evaluations at that point.

A call's results are compared if it got the same inputs. Programs need not return the same things, though, so
the outputs of the layers are watched too: if the first agrees, so must the last.
"""

from __future__ import annotations

from collections import defaultdict, deque
from typing import Any

import numpy as np

from .arrays import ArrayReader, distance, length, sample_of
from .host import Host
from .limits import same_batch

_MOST_CALLS = 10_000
_SAME_FIRST_LAYER = 1e-5


class Evaluations:
    def __init__(self, host: Host, recorded: list[dict[str, Any]], arrays: ArrayReader) -> None:
        self._host, self._recorded, self._arrays = host, recorded if host.job["shadow"] else [], arrays
        self._numbers = defaultdict(list)
        for number, run in enumerate(self._recorded):
            self._numbers[run["position"]].append(number)
        self.watches_layers = any(run.get("layers") for run in self._recorded)
        self._layers: deque[tuple[int, float]] = deque(maxlen=_MOST_CALLS)
        self._position = -1
        self._passes: dict[int, dict[str, Any]] = {}
        host.result.update(evaluations=[], passes=self._passes)

    def any_at(self, position: int) -> bool:
        return position in self._numbers

    def compare_call(self, position: int, inputs: list[list[float]], outputs: list[np.ndarray]) -> None:
        """Notes how far the call's results are from each recorded evaluation that had its inputs."""
        gaps = {}
        for number in self._numbers.get(position, ()):
            recorded = self._recorded[number]
            same_inputs = all(any(same_batch(a, b) for b in inputs) for a in recorded["inputs"])
            if same_inputs and recorded["outputs"] and self._has_all(recorded["outputs"], outputs):
                gaps[number] = max(
                    min(_gap(value, self._arrays[stored]) for value in outputs if np.size(value) == size)
                    for size, stored in recorded["outputs"]
                )
        if gaps and len(self._host.result["evaluations"]) < _MOST_CALLS:
            self._host.result["evaluations"].append({"gaps": gaps, "line": self._host.source_line()})

    def _has_all(self, wanted: list[list[int]], outputs: list[np.ndarray]) -> bool:
        return {size for size, _ in wanted} <= {np.size(value) for value in outputs}

    def note_layer(self, position: int, size: int, norm: float, line: str | None) -> None:
        """Takes the output of each matrix product or convolution, in the order in which they run."""
        if position != self._position:
            self._position = position
            self._layers.clear()
        self._layers.append((size, norm))
        for number in self._numbers.get(position, ()):
            layers = self._recorded[number].get("layers")
            if not layers or layers["last"][0] != size or not 0 < layers["last"][1] < np.inf:
                continue
            gap = _relative(norm, layers["last"][1])
            first = self._layers[-layers["count"]] if 0 < layers["count"] <= len(self._layers) else (0, 0.0)
            paired = (
                first[0] == layers["first"][0]
                and _relative(first[1], layers["first"][1]) <= _SAME_FIRST_LAYER
            )
            found = self._passes.setdefault(number, {"closest": gap, "paired": None, "line": None})
            found["closest"] = min(found["closest"], gap)
            if paired and (found["paired"] is None or gap < found["paired"]):
                found.update(paired=gap, line=line)


def _relative(value: float, wanted: float) -> float:
    return abs(value - wanted) / wanted if 0 < wanted < np.inf and np.isfinite(value) else float("inf")


def _gap(value: np.ndarray, wanted: np.ndarray) -> float:
    """Returns a relative difference. Values near zero are measured against 1e-3 instead."""
    sample = sample_of(value)
    both_finite = np.isfinite(sample) & np.isfinite(wanted)
    if not np.array_equal(np.isfinite(sample), np.isfinite(wanted)):
        return float("inf")
    scale = length(wanted[both_finite]) + 1e-3 * float(np.sqrt(max(1, wanted.size)))
    return distance(sample[both_finite], wanted[both_finite]) / scale
