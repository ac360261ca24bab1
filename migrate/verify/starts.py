"""Judges the state that a phase starts from. Shadowing overwrites it, and would hide a wrong initializer."""

from __future__ import annotations

import math
from collections import defaultdict
from typing import Any, Literal

from migrate.verify.probes.limits import SHARED_SAMPLE_SIZE

Start = dict[str, Any]
Agreement = Literal["equal", "rearranged", "plausible", "different"]

_TOLERANCE = 1e-5
_STANDARD_ERRORS = 5


def agreement(start: Start, drawn: bool, slack: float, same_draws: bool) -> Agreement:
    """Compares one variable. `drawn` says that TF1 initialised it at random.

    `same_draws` says that both programs drew samples of its size, from the same kinds of distribution.
    """
    if start["apart"] <= _TOLERANCE * start["size"] + slack + 1e-7 * start["converted"]:
        return "equal"
    if not drawn or not start["count"]:
        return "different"
    original, migrated = start["moments"]
    if start["count"] < SHARED_SAMPLE_SIZE:
        # Too few numbers to judge by, unless they are the same draws at another scale.
        rescaled = start["count"] > 2 and _same(_standardised(original), _standardised(migrated))
        constant = migrated[1] == 0 and (start["count"] > 1 or migrated[0] == 0)
        return "different" if rescaled or constant else "plausible"
    if _same(original, migrated):
        return "rearranged"
    if _same(_standardised(original), _standardised(migrated)) or not (same_draws or start["converted"]):
        return "different"
    error = _STANDARD_ERRORS * min(original[1], migrated[1]) / math.sqrt(start["count"])
    close = abs(original[0] - migrated[0]) <= math.sqrt(2) * error and abs(original[1] - migrated[1]) <= error
    return "plausible" if close else "different"


def broken_ties(starts: dict[str, Start]) -> list[str]:
    """Returns variables that start as copies of each other on one side only, such as a target network."""
    broken: set[str] = set()
    for side in (0, 1):
        twins = defaultdict(list)
        for name, start in starts.items():
            if start["count"] >= SHARED_SAMPLE_SIZE and start["moments"][side][1] > 0:
                twins[start["checksums"][side]].append(name)
        for names in twins.values():
            differ = len({starts[name]["checksums"][1 - side] for name in names}) > 1
            if differ and any(starts[name]["apart"] > _TOLERANCE * starts[name]["size"] for name in names):
                broken.update(names)
    return sorted(broken)


def _standardised(moments: list[float]) -> list[float]:
    mean, spread, low, high = moments
    return [(low - mean) / spread, (high - mean) / spread] if spread else [math.nan, math.nan]


def _same(a: list[float], b: list[float]) -> bool:
    scale = max(map(abs, a))
    return all(abs(x - y) <= _TOLERANCE * scale for x, y in zip(a, b, strict=True))
