"""Judges an input pipeline whose batches cannot be aligned, by the examples in them, in whatever order."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from migrate.verify.processes import Result
from migrate.verify.recording import Recording
from migrate.verify.report import counted

# Relative to an example's root mean square.
_TOLERANCE = {"float": 2e-5, "integer": 1e-13, "text": 1e-13}
_STANDARD_ERRORS = 6
_SIDES = ("original", "migrated")


@dataclass(frozen=True)
class Finding:
    """`matched` of the `total` examples of the original were found in the migrated program's batches."""

    agreement: Literal["same", "unknown", "different"]
    reason: str = ""
    matched: int = 0
    total: int = 0


def unpaired(shadow: Result) -> Finding | None:
    """Says what it means if some step could not be given the original's batch."""
    steps = list(shadow.get("steps", {}).values())
    batches = [step["batch"] for step in steps if "batch" in step]
    if batches and not any(batch["missing"] for batch in batches):
        return None
    for kind, shape in batches[0]["missing"] if len(batches) > 1 else ():
        others = [s for k, s in batches[0]["spare"] if k == kind and len(s) == len(shape)]
        # Padded batches change their shape with the order, and augmentation may have moved into the step.
        steady = all(
            [kind, shape] in batch["missing"] and others and [kind, others[0]] in batch["spare"]
            for batch in batches[: max(2, len(batches) // 4)]
        )
        moved = any(step.get("undrawn") or step.get("extra_draws") for step in steps)
        if steady and not moved:
            text = f"batches have the shape {shape} in the original, and {others[0]} in the migrated program"
            return Finding("different", text)
    return Finding("unknown", "the original's batches do not fit what the migrated program's steps read")


def judge(recording: Recording, shadow: Result, same_draws: bool) -> Finding:
    """Takes a run with given batches. With `same_draws`, both sides augmented each example alike."""
    if finding := unpaired(shadow):
        return finding
    streams = defaultdict(list)
    for position, step in shadow["steps"].items():
        for group in step.get("batch", {}).get("groups", ()):
            layout = tuple(part["kind"] for part in group)
            streams[recording["steps"][int(position)]["phase"], layout].append(group)
    in_order = not recording["pipeline"]["any_order"] and not recording["shuffles"]
    findings = [_Stream(groups).judge(same_draws, in_order) for groups in streams.values()]
    for agreement in ("different", "unknown"):
        if found := next((finding for finding in findings if finding.agreement == agreement), None):
            return found
    total = sum(finding.total for finding in findings)
    if _draws_less_often(recording, shadow, total):
        reason = "a random op in the migrated input seems to draw once for a batch, and not for each example"
        return Finding("unknown", reason)
    return Finding("same", "", sum(finding.matched for finding in findings), total)


def _draws_less_often(recording: Recording, shadow: Result, examples: int) -> bool:
    """Held draws hide how often an op draws. Pipelines read ahead, so the counts are rough."""
    steps = len(shadow["steps"])
    original, migrated = (
        [calls for calls, size in side.get("held_calls", ()) if calls >= steps and calls * size < examples]
        for side in (recording, shadow)
    )
    return not original and any(calls <= 2 * steps + 8 for calls in migrated)


class _Part:
    """One component of the examples, such as the images. Equal values have equal `numbers`, on both sides."""

    def __init__(self, batches: list[dict[str, Any]]) -> None:
        self.size = batches[0]["size"]
        self.marks = [np.concatenate([batch[side] for batch in batches]) for side in _SIDES]
        marks = np.concatenate(self.marks)
        slack = _TOLERANCE[batches[0]["kind"]] * np.hypot(marks[:, 0], marks[:, 1])
        numbers = np.zeros(len(marks), int)
        # Twice, since a run of close values in one column may span two values that a later one parts.
        for column in [*marks.T] * 2:
            order = np.lexsort((column, numbers))
            apart = (np.diff(numbers[order]) != 0) | (np.diff(column[order]) > slack[order][1:])
            numbers[order] = np.concatenate([[0], np.cumsum(apart)])
        self.numbers = [half.tolist() for half in np.split(numbers, 2)]

    @property
    def agrees_in_place(self) -> bool:
        return self.numbers[0] == self.numbers[1]

    @property
    def has_same_values(self) -> bool:
        return set(self.numbers[0]) == set(self.numbers[1])

    def has_other_distribution(self) -> bool:
        a, b = (
            marks[np.unique(numbers, return_index=True)[1], :2]
            for marks, numbers in zip(self.marks, self.numbers, strict=True)
        )
        error = np.sqrt(a.var(0) / len(a) + b.var(0) / len(b)) + 1e-4 * np.abs(a).mean()
        enough = min(len(a), len(b)) >= 16
        return enough and bool((np.abs(a.mean(0) - b.mean(0)) > _STANDARD_ERRORS * error).any())

    def __str__(self) -> str:
        original, migrated = (
            f"mean {m[:, 0].mean():.4g}, deviation {math.sqrt(m[:, 0].var() + (m[:, 1] ** 2).mean()):.4g}"
            for m in self.marks
        )
        return (
            f"the part with {counted(self.size, 'value')} for each example has {original} in the original; "
            f"{migrated} in the migrated program"
        )


class _Stream:
    """The examples that one pipeline delivered on each side, in their order."""

    def __init__(self, groups: list[list[dict[str, Any]]]) -> None:
        parts = (_Part(list(batches)) for batches in zip(*groups, strict=True))
        self._parts = sorted(parts, key=lambda part: -part.size)
        self._examples = [
            list(zip(*(part.numbers[side] for part in self._parts), strict=True)) for side in (0, 1)
        ]
        self._sets = [set(examples) for examples in self._examples]
        self._half = (len(self._examples[0]) + 1) // 2

    def judge(self, same_draws: bool, in_order: bool) -> Finding:
        total = len(self._examples[0])
        same = Finding("same", "", sum(example in self._sets[1] for example in self._examples[0]), total)
        if self._sets[0] == self._sets[1]:
            if in_order and self._examples[0] != self._examples[1]:
                return Finding("different", "the examples come in another order")
            return same
        if same_draws and (reason := self._exact_difference(in_order)):
            return Finding("different", reason)
        # Towards the end, one side has read examples that the other is yet to read.
        if not in_order and all(set(self._examples[s][: self._half]) <= self._sets[1 - s] for s in (0, 1)):
            return same
        if reason := self._rough_difference():
            return Finding("different", reason)
        reason = f"only {same.matched:,} of the original's {counted(total, 'example')} came in both programs"
        return Finding("unknown", reason)

    def _exact_difference(self, in_order: bool) -> str | None:
        wrong = next(part for part in self._parts if not part.agrees_in_place)
        if in_order or any(part.agrees_in_place and len(set(part.numbers[0])) > 1 for part in self._parts):
            return f"the examples differ: {wrong}"
        for side, name in enumerate(("original", "migrated program")):
            exhausted = set(self._examples[side][: self._half]) == self._sets[side]
            exhausted &= len(self._sets[side]) < self._half
            if exhausted and (absent := self._sets[1 - side] - self._sets[side]):
                wrong = next((part for part in self._parts if not part.has_same_values), wrong)
                return f"the {name} never gives {counted(len(absent), 'example')} of the other: {wrong}"
        return None

    def _rough_difference(self) -> str | None:
        largest, *others = self._parts
        unmatched, known = self._sets[0] - self._sets[1], set(largest.numbers[1])
        twins = {example[0] for example in unmatched if example[0] in known}
        if others and 2 * len(twins) > len(unmatched):
            wrong = next((part for part in others if not part.has_same_values), others[0])
            return f"the same examples come with other labels: {wrong}"
        # Other labels may only mean that the sides are in different places of sorted data.
        if all(part.has_same_values for part in others) and largest.has_other_distribution():
            return f"the examples have another distribution: {largest}"
        return None
