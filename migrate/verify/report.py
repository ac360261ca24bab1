"""What a verification found."""

from __future__ import annotations

import dataclasses
import json
import math
from dataclasses import dataclass, field
from enum import Enum
from typing import Any


class Verdict(str, Enum):
    EQUIVALENT = "equivalent"
    DIVERGED = "diverged"
    CRASHED = "crashed"
    INCONCLUSIVE = "inconclusive"

    @property
    def exit_code(self) -> int:
        return {"equivalent": 0, "inconclusive": 3}.get(self.value, 1)


class Cause(str, Enum):
    OPTIMIZER = "optimizer"
    SCHEDULE = "schedule"
    LOSS = "loss"
    FORWARD = "forward"
    STATE = "state"
    INITIALIZER = "initializer"
    INPUT = "input"
    STRUCTURE = "structure"


@dataclass
class Outcome:
    """A verdict and its grounds. `step` counts from 1 within `phase`, which does too."""

    verdict: Verdict
    reason: str
    cause: Cause | None = None
    phase: int | None = None
    step: int | None = None
    variables: list[str] = field(default_factory=list)
    original_line: str | None = None
    migrated_line: str | None = None
    log: str | None = None


@dataclass
class Curve:
    """One loss of one phase, in both programs running freely from the same start."""

    title: str
    steps: list[int] = field(default_factory=list)
    original: list[float] = field(default_factory=list)
    migrated: list[float | None] = field(default_factory=list)


@dataclass
class Phase:
    """`deviations` has, for each compared step, its largest difference as a share of that one's threshold."""

    steps_run: int
    steps_compared: int
    line: str | None
    curves: list[Curve] = field(default_factory=list)
    deviations: list[float] = field(default_factory=list)


@dataclass
class VariableRow:
    """`deviation` and `threshold` are relative to the update, at the step where they came closest."""

    phase: int
    name: str
    migrated_name: str | None
    shape: list[int]
    matched_by: str | None
    deviation: float | None = None
    threshold: float | None = None


@dataclass
class Side:
    versions: dict[str, str] = field(default_factory=dict)
    device: str | None = None
    step_milliseconds: float | None = None


@dataclass
class Report:
    outcome: Outcome
    compared: list[str] = field(default_factory=list)
    not_compared: list[str] = field(default_factory=list)
    phases: list[Phase] = field(default_factory=list)
    matches: list[VariableRow] = field(default_factory=list)
    sides: dict[str, Side] = field(default_factory=dict)
    speed_up: float | None = None  # with XLA: the original's step time over the migrated program's

    @property
    def verdict(self) -> Verdict:
        return self.outcome.verdict

    @property
    def cause(self) -> Cause | None:
        return self.outcome.cause

    def to_json(self) -> str:
        fields = dataclasses.asdict(self)
        return json.dumps(_finite({"format": 1, **fields.pop("outcome"), **fields}), indent=1) + "\n"


def _finite(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def listed(names: list[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
