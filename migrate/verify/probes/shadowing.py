"""Holds the migrated program's variables to the recorded ones, and measures how far each step strays."""

from __future__ import annotations

import enum
from typing import Any

import numpy as np

from .arrays import ArrayReader, describe_start, distance, length
from .limits import UPDATE_ROUNDING, WEIGHT_ROUNDING
from .links import Link


class Urgency(enum.IntEnum):
    """Which variables `settle` replaces by the recorded ones."""

    IF_AGREEING = 0
    IF_MOVED = 1
    ALWAYS = 2


class Shadow:
    """The state of one phase. With `measuring` off it only sets the starting state, for a free run."""

    def __init__(self, links: dict[str, Link], arrays: ArrayReader, measuring: bool) -> None:
        self._links, self._arrays, self._measuring = links, arrays, measuring
        self._held: dict[str, int] = {}
        self._unsettled: dict[str, list[tuple[ArrayReader, int]]] = {}
        self._undo: list[tuple[str, np.ndarray, int | None]] = []
        self._updates: dict[str, list[float]] = {}

    def let_go(self) -> None:
        """The programs ran steps that were not compared, so their states have drifted apart."""
        self._held.clear()

    def align(self, names: list[str], before: dict[str, int], seen: dict[str, Any]) -> None:
        """Notes in `seen` how the variables differ from the recorded ones, and sets them to those."""
        for name in names:
            held = self._held.get(name)
            if held is not None and not self._measuring:
                continue
            link, wanted = self._links[name], self._arrays[before[name]]
            value = link.read()
            equal = value.shape == wanted.shape and np.array_equal(value, wanted)
            if self._measuring and held is None:
                seen["start"][name] = describe_start(value, wanted, equal, link.converted)
            elif self._measuring and held is not None and not equal:
                seen["between"][name] = _measure(self._arrays[held], wanted, value, link.converted)
            if not equal or held != before[name]:
                self._undo.append((name, value, held))
            if not equal:
                link.write(wanted)
            self._held[name] = before[name]

    def expect(self, outcomes: dict[str, list[tuple[ArrayReader, int]]], seen: dict[str, Any]) -> None:
        """Takes each variable's acceptable values after this step. The first is the recorded one."""
        if self._measuring:
            self._unsettled.update(outcomes)
            self._updates = seen["updates"]

    def keep(self) -> None:
        self._undo.clear()

    def undo(self) -> None:
        """What looked like a step was none, so gives the program its own values back."""
        for name, value, held in reversed(self._undo):
            if name in self._links and np.array_equal(
                self._links[name].read(), self._arrays[self._held[name]]
            ):
                self._links[name].write(value)
            if held is None:
                del self._held[name]
            else:
                self._held[name] = held
        self._undo.clear()
        self._unsettled.clear()

    def settle(self, urgency: Urgency) -> None:
        """Measures the step's updates, and replaces them by the recorded ones.

        A step has no clear end in eager code, so this is called several times and keeps the closest measure.
        """
        for name, outcomes in list(self._unsettled.items()):
            link, held = self._links[name], self._held[name]
            before, value = self._arrays[held], link.read()
            # The first look is at the step's own result. Later ones may also see what followed it.
            allowed = (
                outcomes if urgency else [o for o in outcomes if o[0] is not self._arrays or o is outcomes[0]]
            )
            measures = [_measure(before, source[number], value, link.converted) for source, number in allowed]
            best = min(range(len(allowed)), key=lambda index: measures[index][2])
            expected, moved, apart, size = measures[best]
            earlier = self._updates.get(name)
            if earlier is None or not earlier[1] or (moved and not earlier[2] <= apart):
                self._updates[name] = measures[best]
            agrees = apart <= UPDATE_ROUNDING * expected + WEIGHT_ROUNDING * size
            if urgency is Urgency.ALWAYS or (moved and (agrees or urgency is Urgency.IF_MOVED)):
                source, number = allowed[best] if allowed[best][0] is self._arrays else outcomes[0]
                if apart or number != allowed[best][1]:
                    link.write(source[number])
                self._held[name] = number
                del self._unsettled[name]


def _measure(before: np.ndarray, expected: np.ndarray, value: np.ndarray, converted: bool) -> list[float]:
    """Returns the norms of the recorded change, the migrated change, their difference, and the value."""
    if not before.shape == expected.shape == value.shape:
        return [length(expected), length(value), float("inf"), length(expected)]
    # Keras stores TF1's forget bias in the variable, which is then rounded at that larger size.
    size = length(expected) + (float(np.sqrt(value.size)) if converted and value.ndim == 1 else 0.0)
    if expected.dtype.kind != "f":
        size = 0.0
    change = distance(expected, before)
    if np.array_equal(value, expected):
        return [change, change, 0.0, size]
    return [change, distance(value, before), distance(value, expected), size]
