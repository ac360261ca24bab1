"""What a report says about steps that XLA compiles."""

from __future__ import annotations

import dataclasses

from migrate.verify.comparison import Comparison
from migrate.verify.report import Outcome, Report, Verdict, counted


def combined(plain: Outcome, compiled: Outcome) -> Outcome:
    """The verdict on a program that is equivalent without XLA."""
    if compiled.verdict is Verdict.EQUIVALENT:
        return dataclasses.replace(plain, reason=f"{plain.reason}, both without XLA and as written")
    return dataclasses.replace(
        compiled, reason=f"it is equivalent without XLA, but with it {compiled.reason}"
    )


def add_coverage(report: Report, compiled: Comparison | None) -> None:
    if compiled is None:
        report.not_compared.append("XLA's compiled code: jit_compile was switched off")
        return
    by_xla = sum(bool(step.seen.get("xla")) for step in compiled.steps)
    if by_xla:
        worst = max(step.excess for step in compiled.steps)
        report.compared.append(
            f"{counted(by_xla, 'step')} again, compiled by XLA: at most {worst:.2g} x the threshold"
        )
    if others := len(compiled.steps) - by_xla:
        report.not_compared.append(f"XLA's code for {counted(others, 'step')}, which ran without it")


def add_speed_up(report: Report) -> None:
    """The replay ran alone and on the same device, which the recorded original did not."""
    original, migrated = (report.sides.get(name) for name in ("original, replayed", "migrated"))
    if original and migrated and original.step_milliseconds and migrated.step_milliseconds:
        report.speed_up = original.step_milliseconds / migrated.step_milliseconds
