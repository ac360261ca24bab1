"""Turns a comparison into a verdict. `equivalent` is what is left when nothing speaks against it."""

from __future__ import annotations

import math

from migrate.verify import coverage
from migrate.verify.comparison import Comparison, Step, too_large
from migrate.verify.diagnosis import diagnose, inputs_differ
from migrate.verify.evaluations import evaluations
from migrate.verify.processes import Result
from migrate.verify.report import Cause, Outcome, Verdict, counted, listed

# Without measured noise, a smaller difference than this may be rounding.
_BEYOND_DOUBT = 0.05


def decide(comparison: Comparison) -> Outcome:
    shadow = comparison.shadow
    if shadow["ending"] == "probe_failed" or "steps" not in shadow:
        return failure(shadow, original=False)
    failed = comparison.first_failure
    if outcome := _unmatched_weights(comparison):
        return outcome
    if failed:
        return _doubt_about(comparison, failed) or diagnose(comparison, failed)
    if shadow["ending"] not in ("finished", "cut") and not _original_failed_there_too(comparison):
        return failure(shadow, original=False)
    checks = (_not_finite, _step_counts, _unmatched_state, _shuffling, _evaluations, _nothing_resolved)
    if outcome := next(filter(None, (check(comparison) for check in checks)), None):
        return outcome
    steps, phases = len(comparison.steps), len({step.phase for step in comparison.steps})
    scope = counted(steps, "step") + (f" in {phases} phases" if phases > 1 else "")
    return Outcome(Verdict.EQUIVALENT, f"{scope} compared, and each agrees within rounding noise")


def failure(result: Result, original: bool) -> Outcome:
    """The verdict when a program could not be run to its end."""
    side, flag = ("original", "--tf1") if original else ("migrated program", "--tf2")
    verdict = Verdict.INCONCLUSIVE if original else Verdict.CRASHED
    reason = f"the {side} failed: {result['error']}"
    module = result.get("missing_module") or ""
    if result["ending"] == "probe_failed":
        verdict = Verdict.INCONCLUSIVE
        reason = f"the verifier failed while watching the {side}: {result['error']}. Please report this"
    elif result["ending"] == "hung":
        reason = f"the {side} hung: {result['error']}. If it is only slow, raise --timeout"
    elif module not in ("", "tf2_support") and "." not in module:
        verdict = Verdict.INCONCLUSIVE
        reason = (
            f"the {side} imports {module}, which its interpreter lacks. Add {flag}-package NAME, with "
            f"the name of the package that provides it, to install that in tflift's cache; or name an "
            f"interpreter that has it with {flag}-python"
        )
    return Outcome(verdict, reason, log=result["log"])


def _original_failed_there_too(comparison: Comparison) -> bool:
    recording = comparison.recording
    reached = comparison.shadow["position"] >= len(recording["steps"])
    return reached and recording["ending"] not in ("finished", "cut")


def outcome_at(step: Step, verdict: Verdict, reason: str, cause: Cause | None = None) -> Outcome:
    return Outcome(
        verdict, reason, cause, step.phase + 1, step.number, [], step.kind["line"], step.seen["line"]
    )


def _doubt_about(comparison: Comparison, step: Step) -> Outcome | None:
    """A difference is no proof of a fault if the two steps could not be given the same conditions."""
    if step.wrong_start:
        return None
    recording, doubt = comparison.recording, None
    differences = too_large([*step.losses, *step.updates])
    same_loss = bool(step.losses) and not too_large(step.losses)
    following = recording["steps"][step.position + 1 : step.position + 2]
    later = {name for other in following for name in recording["kinds"][other["kind"]]["trained"]}
    early = {d.name for d in step.updates if d.moved and d.name not in step.kind["written"]}
    drifted = any(
        earlier.seen.get("own_slots") and "different" in earlier.start.values()
        for earlier in comparison.steps
        if earlier.phase == step.phase and earlier.position <= step.position
    )
    if len(step.seen["losses"]) > len(step.recorded["losses"]) > 0 and early & later:
        doubt = "the migrated program does several of the original's steps in one call"
    elif recording["caveats"] and not same_loss:
        doubt = f"the original cannot be aligned: {'; '.join(recording['caveats'])}"
    elif recording["shuffles"] != comparison.shadow["shuffles"] and not same_loss and inputs_differ(step):
        doubt = "the programs shuffle in different ways, which cannot be aligned"
    elif step.kind["races"] and "ordered" not in recording:
        doubt = "the original's step has a race, and its graph could not be replayed in the program's order"
    elif drifted and same_loss:
        doubt = "the optimizers' states drifted in earlier steps that were not compared; raise --steps"
    elif (
        differences and not comparison.noise_measured and all(d.relative < _BEYOND_DOUBT for d in differences)
    ):
        doubt = "it is small, and the original's graph could not be replayed to measure its rounding noise"
    if doubt is None:
        return None
    return outcome_at(step, Verdict.INCONCLUSIVE, f"{diagnose(comparison, step).reason}; but {doubt}")


def _unmatched_weights(comparison: Comparison) -> Outcome | None:
    failed = comparison.first_failure
    for step in comparison.steps:
        if failed and step.position > failed.position:
            return None
        variables, links = comparison.variables(step.phase), comparison.links(step.phase)
        strangers = comparison.shadow["phases"][step.phase]["strangers"]
        missing = [name for name in step.kind["trained"] if name not in links]
        strangers = [stranger for stranger in strangers.values() if stranger["position"] == step.position]
        extra = [stranger["name"] for stranger in strangers]
        if not missing and not extra:
            continue
        parts = [f"nothing in the migrated program matches {listed(missing)}"] if missing else []
        parts += [f"only the migrated program trains {listed(extra)}"] if extra else []
        outcome = outcome_at(step, Verdict.DIVERGED, "; ".join(parts), Cause.STRUCTURE)
        outcome.variables = missing + extra
        outcome.original_line = variables[missing[0]]["line"] if missing else outcome.original_line
        outcome.migrated_line = strangers[0]["line"] if extra else outcome.migrated_line
        lost = sum(math.prod(variables[name]["shape"]) for name in missing)
        if lost == sum(math.prod(stranger["shape"] or ()) for stranger in strangers):
            outcome.verdict, outcome.cause = Verdict.INCONCLUSIVE, None
            outcome.reason += ". They may be the same weights in another layout, which verify cannot convert"
        return outcome
    return None


def _not_finite(comparison: Comparison) -> Outcome | None:
    if step := comparison.not_finite:
        return outcome_at(
            step, Verdict.INCONCLUSIVE, "the original's own loss or weights became NaN or infinite"
        )
    return None


def _step_counts(comparison: Comparison) -> Outcome | None:
    recording, shadow = comparison.recording, comparison.shadow
    total, taken = len(recording["steps"]), shadow["position"]
    if shadow["extra_step"] and recording["ending"] == "finished":
        reason = f"the migrated program goes on training after the original's {counted(total, 'step')}"
        return Outcome(Verdict.DIVERGED, reason, Cause.STRUCTURE)
    # Batches that went to summaries are missing at the end of the data.
    spent = shadow.get("lent", 0) if recording["ending"] == "finished" else 0
    if shadow["ending"] != "finished" or taken + spent >= total:
        return None
    left = [recording["kinds"][step["kind"]] for step in recording["steps"][taken:]]
    reason = f"the migrated program ended after {counted(taken, 'step')}; the original took {total:,}"
    reason += "" if recording["ending"] == "finished" else " or more"
    if any(kind["losses"] or kind["applies"] for kind in left):
        return Outcome(Verdict.DIVERGED, reason, Cause.STRUCTURE, original_line=left[0]["line"])
    reason += ". The rest take no gradient, and are not recognised in eager code"
    return Outcome(Verdict.INCONCLUSIVE, reason, original_line=left[0]["line"])


def _unmatched_state(comparison: Comparison) -> Outcome | None:
    """State that training does not read, such as a moving average, leaves no other trace if it is lost."""
    for phase in sorted({step.phase for step in comparison.steps}):
        variables = comparison.variables(phase)
        kinds = [kind for kind in comparison.recording["kinds"] if kind["phase"] == phase]
        feeding = {name for kind in kinds for name in kind["feeding"]}
        unmatched = coverage.unmatched_state(comparison, phase)
        names = [name for name in unmatched if variables[name]["shape"] and name not in feeding]
        if names:
            spare = comparison.shadow["phases"][phase].get("spare_shapes", [])
            absent = [name for name in names if variables[name]["shape"] not in spare]
            reason = f"the original keeps up {listed(absent or names)}, and nothing in the migrated program "
            outcome = Outcome(Verdict.DIVERGED, reason + "does", Cause.STATE)
            if not absent:
                outcome = Outcome(Verdict.INCONCLUSIVE, reason + "could be matched with that")
            outcome.phase, outcome.variables = phase + 1, absent or names
            outcome.original_line = variables[outcome.variables[0]]["line"]
            return outcome
    return None


def _shuffling(comparison: Comparison) -> Outcome | None:
    if comparison.recording["shuffles"] == comparison.shadow["shuffles"]:
        return None
    side = "original" if comparison.recording["shuffles"] else "migrated program"
    return Outcome(Verdict.DIVERGED, f"only the {side} shuffles its input", Cause.INPUT)


def _evaluations(comparison: Comparison) -> Outcome | None:
    for run in evaluations(comparison):
        if run.differs:
            reason = (
                f"training agrees, but an evaluation after {counted(run.recorded['position'], 'step')} "
                f"differs by {100 * (run.gap or 0):.3g}%"
            )
            lines = {"original_line": run.recorded["line"], "migrated_line": run.line}
            return Outcome(Verdict.DIVERGED, reason, Cause.FORWARD, **lines)
    return None


def _nothing_resolved(comparison: Comparison) -> Outcome | None:
    if not comparison.steps:
        return Outcome(Verdict.INCONCLUSIVE, "no step of the migrated program could be compared")
    for phase in sorted({step.phase for step in comparison.steps}):
        steps = [step for step in comparison.steps if step.phase == phase]
        trained = {name for step in steps for name in step.kind["trained"]}
        watched = trained or {update.name for step in steps for update in step.updates}
        if not watched - set(coverage.unresolved(comparison, phase)):
            reason = (
                f"no weight of phase {phase + 1} moved by more than rounding noise, so there was no update "
                "to compare. Another --seed may help"
            )
            return Outcome(Verdict.INCONCLUSIVE, reason, phase=phase + 1)
    return None
