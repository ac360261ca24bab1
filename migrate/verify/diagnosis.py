"""Says why a step failed."""

from __future__ import annotations

import math

from migrate.verify.comparison import Comparison, Difference, Step, too_large
from migrate.verify.probes.limits import same_batch
from migrate.verify.report import Cause, Outcome, Verdict, listed


def diagnose(comparison: Comparison, step: Step) -> Outcome:
    """Looks at the step in the order in which it runs, since each fault spoils all that follows."""
    variables = comparison.variables(step.phase)
    updates = too_large(step.updates)
    weights = [d for d in updates if variables[d.name]["trainable"] or d.name in step.kind["trained"]]
    stray = [d for d in updates if d.name not in step.kind["written"]]
    trained = [d for d in step.updates if d.name in step.kind["trained"] and d.expected]
    frozen = [d for d in weights if not d.moved]

    def found(cause: Cause, reason: str, names: list[str], at_variable: bool = False) -> Outcome:
        lines = step.kind["line"], step.seen["line"]
        if at_variable:
            lines = variables[names[0]]["line"], comparison.links(step.phase)[names[0]]["line"]
        return Outcome(Verdict.DIVERGED, reason, cause, step.phase + 1, step.number, names, *lines)

    if names := step.wrong_start:
        cause = Cause.INITIALIZER if any(variables[name]["trainable"] for name in names) else Cause.STATE
        return found(cause, _describe_start(step, names), names, at_variable=True)
    if between := too_large(step.between):
        names = _names(between)
        reason = f"{listed(names)} changed differently since the step before, by {_share(between[0])}"
        if (
            not variables[names[0]]["shape"]
            and variables[names[0]]["float"]
            and names[0] in step.kind["feeding"]
        ):
            return found(Cause.SCHEDULE, reason, names, at_variable=True)
        return found(Cause.STATE, reason, names, at_variable=True)
    strays = [d.name for d in stray if variables[d.name]["trainable"] or not too_large(step.losses)]
    if any(variables[name]["trainable"] or _is_frozen_weight(step, name) for name in strays):
        return found(Cause.STRUCTURE, f"only the migrated program changes {listed(strays)} here", strays)
    if losses := too_large(step.losses):
        return found(*_describe_loss(step, f"the loss differs by {_share(losses[0])}"), _names(weights))
    if frozen and (len(frozen) < len(trained) or not step.seen["losses"] or not step.losses):
        return found(Cause.STRUCTURE, f"only the original trains {listed(_names(frozen))}", _names(frozen))
    if not weights:
        reason = f"loss and weights agree, but the update of {listed(_names(updates))} is off by "
        return found(Cause.STATE, reason + _share(updates[0]), _names(updates), at_variable=True)
    if step.recorded["losses"] and not step.losses and inputs_differ(step):
        return found(Cause.INPUT, "the programs were given different batches", _names(weights))
    agreeing = "the loss agrees, but " if step.losses else ""
    if (factor := _common_factor(trained)) is not None:
        reason = f"{agreeing}every update is {factor:.4g} times the original's, as with another learning rate"
        return found(Cause.SCHEDULE, reason, _names(weights))
    reason = f"{agreeing}the update of {listed(_names(weights))} is off by {_share(weights[0])}"
    return found(Cause.OPTIMIZER, reason, _names(weights))


def _is_frozen_weight(step: Step, name: str) -> bool:
    return name in step.kind["feeding"] and "moving_" not in name and "step" not in name


def inputs_differ(step: Step) -> bool:
    """Whether one of the original's batches has a counterpart of its size, but no equal one."""
    batches = sorted(step.recorded["inputs"])
    # If the first layer agrees, the features differ only because their preprocessing has moved.
    if layer_agrees(step, 0):
        batches = batches[:-1]
    for batch in batches:
        counterparts = [other for other in step.seen["inputs"] if other[0] == batch[0]]
        if counterparts and not any(same_batch(batch, other) for other in counterparts):
            return True
    sizes = [{batch[0] for batch in side["inputs"]} for side in (step.recorded, step.seen)]
    return bool(batches) and all(sizes) and not sizes[0] & sizes[1]


def layer_agrees(step: Step, index: int) -> bool:
    outputs, others = step.recorded["products"], step.seen["products"]
    return bool(outputs) and any(math.isclose(outputs[index], other, rel_tol=3e-6) for other in others)


def _describe_loss(step: Step, symptom: str) -> tuple[Cause, str]:
    if inputs_differ(step):
        return Cause.INPUT, f"{symptom}, and the programs were given different batches"
    for key, side in (("undrawn", "original"), ("extra_draws", "migrated program")):
        if draws := step.seen.get(key):
            kind, size = draws[0]
            return Cause.FORWARD, f"{symptom}, and only the {side} draws {size} {kind} random numbers"
    if not step.recorded["products"] or not step.seen["products"]:
        return Cause.LOSS, f"{symptom}; the fault may also be in the model"
    if layer_agrees(step, -1):
        return Cause.LOSS, f"{symptom}, although the network's last layer gives the same output"
    return Cause.FORWARD, f"{symptom}, and so does the output of the network's last layer"


def _describe_start(step: Step, names: list[str]) -> str:
    if step.start.get(names[0]) != "different":
        return f"{listed(names)} start as copies of each other in one program only"
    text = f"the starting value of {listed(names)} differs"
    if moments := step.seen["start"][names[0]].get("moments"):
        original, migrated = (f"mean {m[0]:.4g}, deviation {m[1]:.4g}" for m in moments)
        text += f" ({names[0]}: {original} in the original; {migrated} in the migrated program)"
    return text


def _common_factor(updates: list[Difference]) -> float | None:
    """Returns the number by which all the original's updates give the migrated ones, if there is one."""
    clear = [d for d in updates if d.allowed < 0.1 * d.expected] or updates
    if not clear or not all(math.isfinite(d.apart) for d in clear):
        return None
    best = min(clear, key=lambda d: d.allowed / d.expected)
    factor = (best.expected**2 + best.moved**2 - best.apart**2) / (2 * best.expected**2)
    for d in clear:
        product = (d.expected**2 + d.moved**2 - d.apart**2) / 2
        rest = math.sqrt(max(0, d.moved**2 - 2 * factor * product + (factor * d.expected) ** 2))
        if rest > 2 * d.allowed * max(1, abs(factor)) + 0.02 * d.apart:
            return None
    return factor if best.excess > 1 else None


def _names(differences: list[Difference]) -> list[str]:
    return [difference.name for difference in differences]


def _share(difference: Difference) -> str:
    if not math.isfinite(difference.apart):
        return "all of it: the migrated program's value is not finite"
    scale = difference.expected or difference.moved or 1
    share = 100 * difference.relative
    return f"{share:{',.0f' if share >= 100 else '.3g'}}% (threshold {100 * difference.allowed / scale:.2g}%)"
