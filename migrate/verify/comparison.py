"""Holds what the shadow run measured against thresholds, step by step."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from migrate.verify import starts
from migrate.verify.probes.limits import LOSS_ROUNDING, UPDATE_ROUNDING, WEIGHT_ROUNDING
from migrate.verify.processes import Result
from migrate.verify.recording import Recording

# A difference counts when it is this many times the noise measured for that variable around that step.
NOISE_FACTOR = 3
_NOISE_WINDOW = 2


@dataclass(frozen=True)
class Difference:
    """L2 norms: of the original's change, of the migrated program's, and of what lies between them."""

    name: str
    expected: float
    moved: float
    apart: float
    allowed: float

    @property
    def excess(self) -> float:
        """Above 1 is too much. So is NaN, which becomes infinity here."""
        if self.apart == 0:
            return 0.0
        ratio = self.apart / self.allowed if self.allowed else math.inf
        return math.inf if math.isnan(ratio) else ratio

    @property
    def relative(self) -> float:
        return (
            self.apart / (self.expected or self.moved) if self.apart and (self.expected or self.moved) else 0
        )


@dataclass
class Step:
    """One step that both programs took. `number` counts from 1 within the phase."""

    position: int
    phase: int
    number: int
    recorded: dict[str, Any]
    kind: dict[str, Any]
    seen: dict[str, Any]
    start: dict[str, starts.Agreement] = field(default_factory=dict)
    broken_ties: list[str] = field(default_factory=list)
    between: list[Difference] = field(default_factory=list)
    losses: list[Difference] = field(default_factory=list)
    updates: list[Difference] = field(default_factory=list)

    @property
    def wrong_start(self) -> list[str]:
        """After steps that were not compared, a different start may be mere drift."""
        different = [name for name, agreement in self.start.items() if agreement == "different"]
        return [] if self.recorded["resumes"] else different or self.broken_ties

    @property
    def excess(self) -> float:
        return max((d.excess for d in (*self.between, *self.losses, *self.updates)), default=0.0)

    @property
    def fails(self) -> bool:
        return bool(self.wrong_start) or self.excess > 1


def too_large(differences: list[Difference]) -> list[Difference]:
    """Returns those above their threshold, the worst first."""
    return sorted((d for d in differences if d.excess > 1), key=lambda d: -d.excess)


class Comparison:
    """`steps` ends before the first step in which the original itself was not finite."""

    def __init__(self, recording: Recording, shadow: Result, noises: Sequence[Result] = ()) -> None:
        self.recording, self.shadow, self.noises = recording, shadow, noises
        self._noises = [noise["steps"] for noise in noises]
        self.steps: list[Step] = []
        self.not_finite: Step | None = None
        numbers: Counter[int] = Counter()
        for position, recorded in enumerate(recording["steps"]):
            numbers[recorded["phase"]] += 1
            seen = shadow.get("steps", {}).get(str(position))
            if seen is None:
                continue
            kind = recording["kinds"][recorded["kind"]]
            step = Step(position, recorded["phase"], numbers[recorded["phase"]], recorded, kind, seen)
            sizes = [measure[3] for measure in seen["updates"].values()]
            if not all(map(math.isfinite, recorded["losses"] + sizes)):
                self.not_finite = step
                break
            self._measure(step)
            self.steps.append(step)

    @property
    def first_failure(self) -> Step | None:
        return next((step for step in self.steps if step.fails), None)

    @property
    def noise_measured(self) -> bool:
        return bool(self._noises)

    def variables(self, phase: int) -> dict[str, Any]:
        return self.recording["phases"][phase]["variables"]

    def links(self, phase: int) -> dict[str, Any]:
        return self.shadow["phases"][phase]["links"]

    def by_name(self, phase: int) -> bool:
        return all(link["how"] == "name" for link in self.links(phase).values())

    def _measure(self, step: Step) -> None:
        variables = self.variables(step.phase)
        carried = self._carried_noise()
        for name, start in step.seen["start"].items():
            slack = carried[tuple(variables[name]["shape"])]
            drawn = name in step.recorded["drawn"]
            step.start[name] = starts.agreement(start, drawn, slack, self._same_draws(start["count"]))
        step.broken_ties = starts.broken_ties(step.seen["start"])
        for name, measure in step.seen["between"].items():
            step.between.append(_difference(name, measure, carried[tuple(variables[name]["shape"])]))

        near = [
            found
            for noise in self._noises
            for position in range(step.position - _NOISE_WINDOW, step.position + _NOISE_WINDOW + 1)
            if (found := noise.get(str(position)))
            and self.recording["steps"][position]["phase"] == step.phase
        ]
        for name, measure in step.seen["updates"].items():
            noise = max((_finite(found["updates"].get(name, 0)) for found in near), default=0)
            step.updates.append(_difference(name, measure, NOISE_FACTOR * noise))
        original, migrated = sorted(step.recorded["losses"]), sorted(step.seen["losses"])
        if len(original) == len(migrated):
            # Where TF1 races, the losses that it gives with its ops in order are as good.
            ordered = sorted(
                self.recording.get("ordered", {}).get("losses", {}).get(str(step.position), original)
            )
            original = min(original, ordered, key=lambda losses: math.dist(losses, migrated))
            noise = max((_finite(loss) for found in near for loss in found["losses"]), default=0)
            for a, b in zip(original, migrated, strict=True):
                allowed = LOSS_ROUNDING * abs(a) + NOISE_FACTOR * noise
                step.losses.append(Difference("loss", abs(a), abs(b), abs(a - b), allowed))

    def _carried_noise(self) -> dict[tuple[int, ...], float]:
        """A copy made between steps inherits what rounding did to its source in the last one."""
        carried: dict[tuple[int, ...], float] = defaultdict(float)
        for step in self.steps[-1:]:
            for update in step.updates:
                shape = tuple(self.variables(step.phase)[update.name]["shape"])
                carried[shape] = max(carried[shape], 2 * min(update.apart, update.allowed))
        return carried

    def _same_draws(self, size: int) -> bool:
        """False if the programs drew samples of this size, but from different kinds of distribution."""
        original, migrated = (
            {kind for kind, drawn in side.get("idle_draws", ()) if drawn == size}
            for side in (self.recording, self.shadow)
        )
        return not original or not migrated or original == migrated


def _difference(name: str, measure: list[float], noise: float) -> Difference:
    expected, moved, apart, size = measure
    return Difference(
        name, expected, moved, apart, UPDATE_ROUNDING * expected + WEIGHT_ROUNDING * size + noise
    )


def _finite(noise: float) -> float:
    return noise if math.isfinite(noise) else 0.0
