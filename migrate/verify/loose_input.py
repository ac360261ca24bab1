"""The verdict on programs whose batches cannot be aligned, as with several readers or random crops.

Training is then compared on the original's batches, and the pipelines by the examples that they deliver.
"""

from __future__ import annotations

import dataclasses

from migrate.verify.comparison import Comparison, Step, too_large
from migrate.verify.diagnosis import inputs_differ, layer_agrees
from migrate.verify.examples import Finding
from migrate.verify.probes.limits import same_batch
from migrate.verify.recording import Recording
from migrate.verify.report import Cause, Outcome, Report, Verdict, counted
from migrate.verify.verdict import outcome_at

# Every unit draw of a pipeline is held at each of these in turn. They lie on both sides of a coin's 0.5.
HELD_DRAWS = (0.2137, 0.8419)


def first_unaligned(comparison: Comparison) -> Step | None:
    """Returns the first step that fails on other batches, if chance could have caused that."""
    recording, failed = comparison.recording, comparison.first_failure
    noted = recording.get("pipeline", {})
    if not failed or failed.wrong_start or not (noted.get("any_order") or noted.get("draws")):
        return None
    if any(name not in comparison.links(failed.phase) for name in failed.kind["trained"]):
        return None
    return next((step for step in comparison.steps if step.fails and _other_batch(recording, step)), None)


def _other_batch(recording: Recording, step: Step) -> bool:
    if step.losses and not too_large(step.losses):
        return False
    wanted, got = step.recorded["inputs"], step.seen["inputs"]
    stored = (step.recorded["feeds"][name] for names in step.recorded["batch"] for name in names)
    has_text = any(recording["arrays"][number][0] == "bytes" for number in stored)
    found = bool(wanted) and not has_text and all(any(same_batch(a, b) for b in got) for a in wanted)
    return inputs_differ(step) or not (found or layer_agrees(step, 0))


def without_given_batches(finding: Finding, step: Step) -> Outcome:
    if finding.agreement == "different":
        return outcome_at(step, Verdict.DIVERGED, finding.reason, Cause.INPUT)
    reason = f"the batches differ, which threads or random ops in the input may explain, and {finding.reason}"
    return outcome_at(step, Verdict.INCONCLUSIVE, reason)


def combined(training: Outcome, comparison: Comparison, finding: Finding, step: Step) -> Outcome:
    """`step` is where the programs parted when each had its own batches."""
    failed = comparison.first_failure
    if training.verdict is Verdict.DIVERGED and failed and too_large(failed.losses):
        doubt = None
        if finding.agreement != "same":
            doubt = f"{finding.reason}. Preprocessing may have moved between the pipeline and the step"
        elif failed.seen.get("batch", {}).get("ambiguous"):
            doubt = "the batch has several parts of one size, which may have been mixed up"
        if doubt:
            reason = f"on the original's batches, {training.reason}; but {doubt}"
            return dataclasses.replace(training, verdict=Verdict.INCONCLUSIVE, cause=None, reason=reason)
    if training.verdict is not Verdict.EQUIVALENT:
        return training
    if finding.agreement == "same":
        reason = f"{training.reason} on the original's batches; the pipelines give the same examples"
        return dataclasses.replace(training, reason=reason)
    reason = f"training agrees on the original's batches, but {finding.reason}"
    return dataclasses.replace(without_given_batches(finding, step), reason=reason)


def add_coverage(report: Report, finding: Finding, held: bool) -> None:
    if finding.agreement == "same":
        text = f"the input, example by example in any order: {finding.matched:,} of "
        text += f"{counted(finding.total, 'example')} came in both programs"
        levels = " and then at ".join(f"{level:.2f}" for level in HELD_DRAWS)
        report.compared.append(text + (f", with each random draw held at {levels}" if held else ""))
    report.not_compared.append(
        "the order of the examples and how often each comes: the migrated steps were given the original's "
        "batches" + ("; nor what the input's random ops do with other draws" if held else "")
    )
