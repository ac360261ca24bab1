"""Lists what a verification compared and what it did not, and gathers the figures for its report."""

from __future__ import annotations

from collections import Counter, defaultdict
from typing import Any

from migrate.verify.comparison import Comparison, Difference
from migrate.verify.evaluations import evaluations
from migrate.verify.processes import Result
from migrate.verify.recording import stand_in
from migrate.verify.report import Curve, Phase, VariableRow, counted, listed

# An update is resolved if, in some step, its threshold is below this share of it.
_RESOLVED = 0.25
_PIPELINE_LIMITS = {
    "draws": "whether the input's random ops draw independently of each other",
    "any_order": "how threads mix the input: each queue was filled by one, and readers took turns",
    "summary_thread": "the Supervisor's summary thread, which takes batches of its own: it was switched off",
    "boxes": "the kernel of sample_distorted_bounding_box: one stand-in served both programs",
}


def unmatched_state(comparison: Comparison, phase: int) -> list[str]:
    """Returns the float variables that change in the original's phase and have no counterpart."""
    steps = [step.recorded for step in comparison.steps if step.phase == phase]
    return [
        name
        for name, variable in comparison.variables(phase).items()
        if variable["float"]
        and name not in comparison.links(phase)
        and steps[0]["before"].get(name) != steps[-1]["after"].get(name)
    ]


def _updates(comparison: Comparison, phase: int) -> dict[str, list[Difference]]:
    updates = defaultdict(list)
    for step in comparison.steps:
        for update in step.updates if step.phase == phase else ():
            updates[update.name].append(update)
    return updates


def unresolved(comparison: Comparison, phase: int) -> list[str]:
    """Returns the variables whose updates never stood out from rounding noise."""
    updates = _updates(comparison, phase).items()
    return [name for name, found in updates if not any(d.allowed < _RESOLVED * d.expected for d in found)]


def lists(comparison: Comparison) -> tuple[list[str], list[str]]:
    """Returns what was compared, and what was not."""
    recording, steps = comparison.recording, comparison.steps
    numbers = sorted({step.phase for step in steps})
    compared, left = [], []

    def names(of: Any) -> list[str]:
        return list(dict.fromkeys(name for phase in numbers for name in of(phase)))

    if with_loss := sum(bool(step.losses) for step in steps):
        compared.append(f"the loss of {counted(with_loss, 'step')}")
    if without := sum(bool(step.recorded["losses"]) and not step.losses for step in steps):
        left.append(f"the loss of {counted(without, 'step')}, where the programs take different gradients")
    noisy = {(phase, name) for phase in numbers for name in unresolved(comparison, phase)}
    updated = {(step.phase, update.name) for step in steps for update in step.updates} - noisy
    weights = sum(comparison.variables(phase)[name]["trainable"] for phase, name in updated)
    if updated:
        others = f" and {counted(len(updated) - weights, 'other variable')}" if len(updated) > weights else ""
        compared.append(f"each update of {counted(weights, 'weight')}{others}")
    if noisy:
        left.append(f"updates lost in rounding noise, or zero: {listed(sorted({name for _, name in noisy}))}")
    if unmatched := names(lambda phase: unmatched_state(comparison, phase)):
        left.append(f"variables with no counterpart: {listed(unmatched)}")
    hows = Counter(link["how"] for phase in numbers for link in comparison.links(phase).values())
    if hows["order"]:
        compared.append(
            f"({counted(hows['order'], 'variable')} share a shape, and were paired by their order)"
        )

    agreements = [(name, how, step) for step in steps for name, how in step.start.items()]
    if exact := sum(how in ("equal", "rearranged") for _, how, _ in agreements):
        compared.append(f"the initial or restored value of {counted(exact, 'variable')}")
    if rough := [
        name for name, how, step in agreements if how == "plausible" and not step.recorded["resumes"]
    ]:
        left.append(f"the exact initializer of {listed(rough)}: the draws differ, plausibly by chance")
    drifted = {
        s.phase + 1 for _, how, s in agreements if s.recorded["resumes"] and how in ("different", "plausible")
    }
    if drifted:
        left.append(
            f"the starting state of phase {listed([*map(str, sorted(drifted))])}, after skipped steps"
        )
    noted = recording.get("pipeline", {})
    if any(step.recorded["inputs"] for step in steps) and not any("batch" in step.seen for step in steps):
        draws = ", with the same random draws for each example" if noted.get("draws") else ""
        compared.append(f"the input: each program ran its own pipeline{draws}")
    left += [text for key, text in _PIPELINE_LIMITS.items() if noted.get(key)]
    if recording["shuffles"]:
        left.append(
            "how well the input is shuffled: queue and tf.data shuffling was switched off on both sides"
        )
    if any(step.kind["races"] for step in steps):
        left.append("the order of a read and an update that race in TF1: either was accepted")

    _add_evaluations(comparison, compared, left)
    if skipped := len(recording["steps"]) - len(steps):
        left.append(f"{counted(skipped, 'further step')} of the original")
    if recording["ending"] != "finished":
        how = "was cut off" if recording["ending"] == "cut" else "failed"
        left.append(f"the rest of the run: the original {how} there ({recording['error']})")
    elif comparison.shadow["ending"] == "cut":
        left.append("the end of the migrated program, which was cut off")
    if version := stand_in(recording):
        left.append(f"what real TF1 does: TensorFlow {version} in v1 mode stood in for it")
    if ported := recording.get("python2_files"):
        left.append(f"what Python 2 itself does: {listed(ported)} ran as Python 3, with Python 2's division")
    left.append("what the programs print or write to files")
    return compared, left


def _add_evaluations(comparison: Comparison, compared: list[str], left: list[str]) -> None:
    runs = evaluations(comparison)
    for how, what in (("results", "the results of"), ("layers", "the norm of the last layer's output in")):
        if agreeing := sum(run.agreeing == how for run in runs):
            compared.append(f"{what} {counted(agreeing, 'evaluation')}")
    if any(run.agreeing == "layers" for run in runs):
        left.append("what evaluations compute from the last layer's output, such as metrics")
    doubtful = [run for run in runs if not run.agreeing and not run.differs]
    for unpaired, what in (
        (True, "evaluations with nothing to pair them with"),
        (False, "evaluations that differ, but may have other draws or weights, or return other things"),
    ):
        if lines := [run.recorded["line"] or "?" for run in doubtful if (run.gap is None) == unpaired]:
            left.append(f"{what}, at {listed(list(dict.fromkeys(lines)))}")


def phases(comparison: Comparison, free: Result) -> list[Phase]:
    recording = comparison.recording
    found = [Phase(0, 0, phase["line"]) for phase in recording["phases"]]
    curves: dict[Any, Curve] = {}
    for position, step in enumerate(recording["steps"]):
        phase, kind = found[step["phase"]], recording["kinds"][step["kind"]]
        phase.steps_run += 1
        if step.get("losses"):
            key = (step["phase"], *kind["written"])
            if key not in curves:
                curves[key] = Curve(f"loss at {kind['line']}" if kind["line"] else "loss")
                phase.curves.append(curves[key])
            losses = free.get("steps", {}).get(str(position), {}).get("losses")
            curves[key].steps.append(phase.steps_run)
            curves[key].original.append(sum(step["losses"]))
            curves[key].migrated.append(sum(losses) if losses else None)
    for compared in comparison.steps:
        found[compared.phase].steps_compared += 1
        found[compared.phase].deviations.append(compared.excess)
    return found


def matches(comparison: Comparison) -> list[VariableRow]:
    rows = []
    for phase in sorted({step.phase for step in comparison.steps}):
        updates = _updates(comparison, phase)
        for name, variable in comparison.variables(phase).items():
            link = comparison.links(phase).get(name, {})
            if variable["private"] or not (link or variable["float"]):
                continue
            row = VariableRow(phase + 1, name, link.get("name"), variable["shape"], link.get("how"))
            if moving := [d for d in updates[name] if d.expected or d.moved]:
                worst = max(moving, key=lambda d: d.excess)
                row.deviation, row.threshold = worst.relative, worst.allowed / (worst.expected or worst.moved)
            rows.append(row)
    return rows
