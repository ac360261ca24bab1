"""Keeps the migrated program's place in the recording.

A step *opens* when a tf.function that trains is called, or an eager gradient tape is entered. It is *taken*
once it has changed something, and stays open until the next one, because eager code may still add to it.
One that closes without having been taken, as when its input runs out, leaves no trace.
"""

from __future__ import annotations

import json
import os
import time
from typing import Any

from .arrays import ArrayReader
from .batches import GivenBatch
from .host import Host
from .links import Candidate
from .matching import Matching
from .shadowing import Shadow, Urgency
from .step_draws import StepDraws
from .traces import Trace

# Past the compared steps, the migrated program gets this many times as long as the original had.
_PATIENCE = 3


class OpenStep:
    """`recorded` and `kind` are empty for a step beyond the recording's end."""

    def __init__(
        self, position: int, recorded: dict[str, Any], kind: dict[str, Any], draws: StepDraws
    ) -> None:
        self.position, self.recorded, self.kind, self.draws = position, recorded, kind, draws
        self.phase: int = recorded.get("phase", 0)
        self.compared = "before" in recorded
        self.taken = self.eager = False
        self.batch: GivenBatch | None = None
        self.written: set[int] = set()
        self.new_links: list[str] = []
        self.began = time.perf_counter()
        self.seen: dict[str, Any] = {"losses": [], "products": [], "inputs": [], "line": None}
        self.seen.update(start={}, between={}, updates={})


class Course:
    def __init__(self, host: Host) -> None:
        self._host, self._job = host, host.job
        folder = self._job["recording"]
        with open(os.path.join(folder, "recording.json"), encoding="utf-8") as file:
            self.recording = json.load(file)
        self._steps = self.recording["steps"]
        self.arrays = ArrayReader(os.path.join(folder, "arrays.bin"), self.recording["arrays"])
        self._ordered = self.recording.get("ordered", {"arrays": [], "steps": {}})
        self._ordered_arrays = ArrayReader(os.path.join(folder, "ordered.bin"), self._ordered["arrays"])
        self._last_steps = {step["phase"]: p for p, step in enumerate(self._steps) if "before" in step}
        self.last_compared = max(self._last_steps.values())
        self.matchings = [Matching(phase["variables"]) for phase in self.recording["phases"]]
        self._shadows = [Shadow(m.links, self.arrays, self._job["shadow"]) for m in self.matchings]
        self.candidates: dict[int, Candidate] = {}
        self.position = 0
        self.open: OpenStep | None = None
        self.next_draws = self._draws_here()
        self._read_ahead: GivenBatch | None = None
        self._kinds_taken: set[int] = set()
        self._unwatched_since: float | None = None
        self._result = host.result
        self._result.update(steps={}, extra_step=False)
        self._result["phases"] = [{"links": {}, "strangers": {}} for _ in self.matchings]

    def kind_at(self, position: int) -> dict[str, Any]:
        return self.recording["kinds"][self._steps[position]["kind"]] if position < len(self._steps) else {}

    def lacks_part(self) -> bool:
        """Whether the open step has done only some of the recorded one, as with one optimizer of two."""
        step = self.open
        if not step or not step.kind or not 0 < len(step.seen["losses"]) < len(step.kind["losses"]):
            return False
        return bool(self.matchings[step.phase].handles(step.kind["trained"]) - step.written)

    def begin(self, trace: Trace | None, differentiates: bool) -> OpenStep:
        self.close()
        if self.position >= self._job["stop_after"]:
            self._host.end("cut")
        if differentiates:
            self._pass_steps_without_gradients()
        if self.position > self.last_compared:
            self._stop_if_done()
        if trace:
            self.next_draws = self._draws_here()
        recorded = self._steps[self.position] if self.position < len(self._steps) else {}
        self.open = step = OpenStep(self.position, recorded, self.kind_at(self.position), self.next_draws)
        if step.compared:
            step.batch = self._read_ahead or self._batch_here()
            if recorded["resumes"]:
                self._shadows[step.phase].let_go()
            if recorded["kind"] not in self._kinds_taken:
                self._match(step, trace)
            names = [name for name in self.matchings[step.phase].links if name in recorded["before"]]
            self._shadows[step.phase].align(names, recorded["before"], step.seen)
            if recorded["resumes"]:
                self._resume_slots(step, trace)
        step.began = time.perf_counter()
        return step

    def align_new_variables(self, trace: Trace | None = None) -> None:
        step = self.open
        if step and step.compared and (trace or step.recorded["kind"] not in self._kinds_taken):
            self._shadows[step.phase].align(self._match(step, trace), step.recorded["before"], step.seen)

    def take(self) -> None:
        step = self.open
        assert step
        if not step.recorded:
            self._result["extra_step"] = True
            self._host.end("cut")
        if not step.taken:
            step.taken, self._read_ahead = True, None
            self.position = step.position + 1
            self.next_draws = self._draws_here()
            self._host.progress(self.position)
        if step.compared:
            step.seen["seconds"] = time.perf_counter() - step.began
            self._result["steps"][step.position] = step.seen
            self._shadows[step.phase].keep()
            self._expect(step)
            self._shadows[step.phase].settle(Urgency.IF_AGREEING)

    def settle_for_reading(self) -> None:
        """An evaluation or a checkpoint must see the recorded state, or it would inherit rounding noise."""
        if self.open and self.open.taken and self.open.compared:
            self._shadows[self.open.phase].settle(Urgency.IF_MOVED)

    def close(self) -> None:
        step, self.open = self.open, None
        if step is None or not step.compared:
            return
        if not step.taken:
            self._shadows[step.phase].undo()
            self.matchings[step.phase].forget(step.new_links)
            self.next_draws = self._draws_here()
            return
        self._expect(step)
        self._shadows[step.phase].settle(Urgency.ALWAYS)
        if step.batch:
            step.seen["batch"] = step.batch.describe()
        step.seen["undrawn"] = [draw[2:] for draw in step.draws.unclaimed]
        step.seen["extra_draws"] = step.draws.extra
        step.seen["eager"] = step.eager
        if step.recorded["kind"] not in self._kinds_taken or step.new_links:
            self._kinds_taken.add(step.recorded["kind"])
            self._note_links(step)
        self._note_strangers(step)
        if step.position == self._last_steps[step.phase]:
            self.matchings[step.phase].links.clear()  # lets the program free them

    def read_ahead(self) -> GivenBatch | None:
        """Eager code reads a batch before its step opens. The last one read is taken to be the step's."""
        if self.open and not self.open.taken:
            return self.open.batch
        self._read_ahead = self._batch_here()
        return self._read_ahead

    def _batch_here(self) -> GivenBatch | None:
        recorded = self._steps[self.position] if self.position < len(self._steps) else {}
        return GivenBatch(recorded, self.arrays) if self._job["given"] and recorded.get("batch") else None

    def _draws_here(self) -> StepDraws:
        recorded = self._steps[self.position] if self.position < len(self._steps) else {}
        kind = self.recording["kinds"][recorded["kind"]] if recorded else {}
        return StepDraws(self.position, recorded.get("draws", []), kind.get("draw_names"))

    def _match(self, step: OpenStep, trace: Trace | None) -> list[str]:
        before, candidates = step.recorded["before"], list(self.candidates.values())
        read, written = (trace.read, trace.written) if trace else (None, None)
        new = self.matchings[step.phase].extend(
            step.kind, lambda name: self.arrays[before[name]], list(before), candidates, read, written
        )
        step.new_links += new
        return new

    def _resume_slots(self, step: OpenStep, trace: Trace | None) -> None:
        """After steps that were not compared, the optimizer's slots have drifted like the weights."""
        slots = step.recorded.get("private", {})
        matching = Matching(self.matchings[step.phase].variables)
        if self.matchings[step.phase].by_name and trace:
            matching.match_names(list(slots), [c for c in self.candidates.values() if c.handle in trace.read])
        for name, link in matching.links.items():
            link.write(self.arrays[slots[name]])
        step.seen["own_slots"] = len(matching.links) < len(slots)

    def _expect(self, step: OpenStep) -> None:
        following = self._steps[step.position + 1] if step.position + 1 < len(self._steps) else {}
        later = following.get("before", {}) if following.get("phase") == step.phase else {}
        ordered = self._ordered["steps"].get(str(step.position), {})
        outcomes = {}
        for name, link in self.matchings[step.phase].links.items():
            after = step.recorded["after"].get(name)
            written = any(part.handle in step.written for part in link.parts)
            if after is None or name in step.seen["updates"]:
                continue
            if written or after != step.recorded["before"].get(name):
                outcomes[name] = [(self.arrays, after)]
                if later.get(name, after) != after:
                    outcomes[name].append((self.arrays, later[name]))
                if name in ordered:
                    outcomes[name].append((self._ordered_arrays, ordered[name]))
        self._shadows[step.phase].expect(outcomes, step.seen)

    def _pass_steps_without_gradients(self) -> None:
        """Plain eager code may have done them. What they changed is then checked before the next step."""
        phase = self.kind_at(self.position).get("phase")
        if phase is None or self.matchings[phase].by_name:
            return
        position, kind = self.position, self.kind_at(self.position)
        while kind.get("phase") == phase and not kind["losses"] and not kind["applies"]:
            position += 1
            kind = self.kind_at(position)
        if kind.get("phase") == phase and position > self.position:
            self.position = position
            self.next_draws = self._draws_here()

    def _stop_if_done(self) -> None:
        """If the original ran to its end, the migrated program should show that it can too."""
        self._unwatched_since = self._unwatched_since or time.monotonic()
        overdue = time.monotonic() - self._unwatched_since > _PATIENCE * self._job["search_seconds"]
        if overdue or not self._job["shadow"] or self.recording["ending"] != "finished":
            self._host.end("cut")

    def _note_links(self, step: OpenStep) -> None:
        matching, noted = self.matchings[step.phase], self._result["phases"][step.phase]
        for name in step.new_links:
            link = matching.links[name]
            noted["links"][name] = {
                "how": matching.how[name],
                "name": link.parts[0].name,
                "line": link.parts[0].line,
            }
            for part in link.parts:
                part.linked_before = True
        linked = matching.handles(matching.links)
        spare = (c for c in self.candidates.values() if c.variable() is not None and c.handle not in linked)
        noted["spare_shapes"] = [c.shape for c in spare if c.is_float and not c.is_private]

    def _note_strangers(self, step: OpenStep) -> None:
        """Notes the weights that the migrated program trains and the original does not have."""
        matching = self.matchings[step.phase]
        for handle in step.written.intersection(self.candidates) - matching.handles(matching.links):
            c = self.candidates[handle]
            is_slot = c.is_private or matching.variables.get(c.name, {}).get("private")
            if c.trainable and c.is_float and not is_slot:
                stranger = {"name": c.name, "shape": c.shape, "line": c.line, "position": step.position}
                self._result["phases"][step.phase]["strangers"].setdefault(c.order, stranger)
