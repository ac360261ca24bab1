"""Judges the original's evaluations: the runs between steps that compute something but train nothing."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

from migrate.verify.comparison import Comparison

TOLERANCE = 1e-3
# Layers are known by their norms alone, which say less, so they must agree more closely to count.
_SAME_LAYER, _SAME_LAYER_UNPAIRED = 1e-4, 1e-5


@dataclass(frozen=True)
class Evaluation:
    """`agreeing` is "results" or "layers". Else `proves` says whether a relative `gap` shows a fault."""

    recorded: dict[str, Any]
    agreeing: str | None = None
    gap: float | None = None
    line: str | None = None
    proves: bool = False

    @property
    def differs(self) -> bool:
        return self.proves and self.gap is not None


def evaluations(comparison: Comparison) -> list[Evaluation]:
    steps = {step.position: step for step in comparison.steps}
    # A call written by hand may return logits where the original fetched probabilities.
    mechanical = all(comparison.by_name(step.phase) for step in comparison.steps)
    found = []
    for number, recorded in enumerate(comparison.recording["evaluations"]):
        position = recorded["position"]
        following = steps.get(position)
        same_state = following is None or set(following.start.values()) <= {"equal"}
        in_step = position - 1 in steps or (position == 0 and following is not None)
        fair = in_step and same_state and not recorded["random"] and not recorded["drawn"]
        gap, line = _closest_call(comparison.shadow["evaluations"], str(number))
        layers = comparison.shadow["passes"].get(str(number), {"closest": math.inf, "paired": None})
        paired = layers["paired"]
        if gap is not None and gap <= TOLERANCE:
            found.append(Evaluation(recorded, "results"))
        elif gap is not None and mechanical:
            found.append(Evaluation(recorded, None, gap, line, fair))
        elif layers["closest"] <= _SAME_LAYER_UNPAIRED or (paired is not None and paired <= _SAME_LAYER):
            found.append(Evaluation(recorded, "layers"))
        elif paired is not None and paired > TOLERANCE and layers["closest"] > _SAME_LAYER:
            found.append(Evaluation(recorded, None, paired, layers["line"], fair))
        else:
            found.append(Evaluation(recorded, None, gap, line))
    return found


def _closest_call(calls: list[dict[str, Any]], key: str) -> tuple[float | None, str | None]:
    """A call that matches another evaluation with the same inputs is not held against this one."""
    own = [
        (call["gaps"][key], call["line"])
        for call in calls
        if key in call["gaps"]
        and (call["gaps"][key] <= TOLERANCE or not min(call["gaps"].values()) <= TOLERANCE)
    ]
    return min(own, key=lambda pair: pair[0], default=(None, None))
