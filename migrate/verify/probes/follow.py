"""Runs the migrated program along a recording, and pairs its steps with the recorded ones.

A step *opens* when a tf.function that trains is called, or an eager gradient tape is entered. It is *taken*
once it has changed something, and stays open until the next one, because eager code may still add to it.
"""

from __future__ import annotations

import functools
import json
import os
import threading
import time
from typing import Any, Callable

import numpy as np
import tensorflow as tf

from . import devices, draws, pipelines
from .arrays import ArrayReader, distance, fingerprints, length, sample_of
from .host import Host
from .limits import same_batch
from .links import Candidate
from .matching import Matching
from .operations import is_optimizer
from .shadowing import Shadow
from .step_draws import StepDraws
from .tf2_hooks import Hooks
from .traces import Trace


def _event(method: Callable[..., Any]) -> Callable[..., Any]:
    """Marks what the hooks call. The ops that it runs are ours, and so are its failures."""

    @functools.wraps(method)
    def handle(self: Follower, *args: Any, **kwargs: Any) -> Any:
        was_busy, self.busy = self.busy, True
        try:
            with self.host.guarded():
                return method(self, *args, **kwargs)
        finally:
            self.busy = was_busy

    return handle


class OpenStep:
    def __init__(self, position: int, recorded: dict[str, Any] | None, draws: StepDraws) -> None:
        self.position, self.recorded, self.draws = position, recorded, draws
        self.compared = recorded is not None and "before" in recorded
        self.taken = False
        self.written: set[int] = set()
        self.new_links: list[str] = []
        self.began = time.perf_counter()
        self.seen: dict[str, Any] = {"losses": [], "products": [], "inputs": []}
        self.seen.update(start={}, between={}, updates={})


class Follower:
    def __init__(self, host: Host) -> None:
        self.host, self.job = host, host.job
        folder = self.job["recording"]
        with open(os.path.join(folder, "recording.json"), encoding="utf-8") as file:
            self.recording = json.load(file)
        self.steps = self.recording["steps"]
        self.arrays = ArrayReader(os.path.join(folder, "arrays.bin"), self.recording["arrays"])
        self.ordered = self.recording.get("ordered", {"arrays": [], "steps": {}})
        self._last_steps = {step["phase"]: p for p, step in enumerate(self.steps) if "before" in step}
        self._names = {name for phase in self.recording["phases"] for name in phase["variables"]}
        self.ordered_arrays = ArrayReader(os.path.join(folder, "ordered.bin"), self.ordered["arrays"])
        self.last_compared = max(self._last_steps.values())
        self.matchings = [Matching(phase["variables"]) for phase in self.recording["phases"]]
        self.shadows = [Shadow(m.links, self.arrays, self.job["shadow"]) for m in self.matchings]
        self.candidates: list[Candidate] = []
        self.position = 0
        self.open: OpenStep | None = None
        self.busy = self.differentiating = False
        self.idle_keys = draws.IdleKeys()
        self._next_draws = self._draws_at(0)
        self._seeded_keys: dict[Any, Any] = {}
        self._batch: list[list[float]] = []
        self._call: Trace | None = None
        self._call_in_step = False
        self._call_inputs: list[list[float]] = []
        self._drawing = threading.Lock()
        self._free_since: float | None = None
        self.idle_draws: set[tuple[str, int]] = set()
        self.result = host.result
        self.result.update(steps={}, evaluations=[], shuffles=False, devices=[], extra_step=False)
        self.result["phases"] = [{"links": {}, "strangers": {}} for _ in self.matchings]

    # Variables

    @_event
    def variable_created(self, variable: Any, has_value: bool) -> None:
        self.candidates.append(Candidate(variable, len(self.candidates), self.host.source_line()))
        step = self.open
        # Eager layers make their variables in the middle of the first step.
        if has_value and step and step.compared and self._call is None and not self.candidates[-1].is_private:
            if not step.taken and tf.executing_eagerly():
                self._align(step, None, only_new=True)

    def _align(self, step: OpenStep, trace: Trace | None, only_new: bool = False) -> None:
        assert step.recorded
        recorded, phase = step.recorded, step.recorded["phase"]
        matching, kind = self.matchings[phase], self._kind(step)
        before = recorded["before"]
        first_of_kind = not any(
            s["kind"] == recorded["kind"] for s in self.steps[max(0, step.position - 3) : step.position]
        )
        new: list[str] = []
        if only_new or first_of_kind or recorded["resumes"] or trace is None:
            read, written = (trace.read, trace.written) if trace else (None, None)
            new = matching.extend(
                kind, lambda n: self.arrays[before[n]], list(before), self.candidates, read, written
            )
        step.new_links += new
        names = new if only_new else [name for name in matching.links if name in before]
        self.shadows[phase].align(names, before, step.seen)
        if recorded["resumes"] and not only_new:
            self._resume_slots(step, trace)

    def _resume_slots(self, step: OpenStep, trace: Trace | None) -> None:
        """After steps that were not compared, the optimizer's slots have drifted like the weights."""
        assert step.recorded
        slots = step.recorded.get("private", {})
        matching = Matching(self.matchings[step.recorded["phase"]].variables)
        if self.matchings[step.recorded["phase"]].by_name:
            read = trace.read if trace else None
            matching.extend(
                {"used": []}, lambda n: self.arrays[slots[n]], list(slots), self.candidates, read, None
            )
        for name, link in matching.links.items():
            link.write(self.arrays[slots[name]])
        step.seen["own_slots"] = len(matching.links) < len(slots)

    def _expect(self, step: OpenStep) -> None:
        assert step.recorded
        phase = step.recorded["phase"]
        following = self.steps[step.position + 1] if step.position + 1 < len(self.steps) else {}
        later = following.get("before", {}) if following.get("phase") == phase else {}
        ordered = self.ordered["steps"].get(str(step.position), {})
        outcomes = {}
        for name, link in self.matchings[phase].links.items():
            after = step.recorded["after"].get(name)
            written = any(part.handle in step.written for part in link.parts)
            if after is not None and (written or after != step.recorded["before"].get(name)):
                outcomes[name] = [(self.arrays, after)]
                if later.get(name, after) != after:
                    outcomes[name].append((self.arrays, later[name]))
                if name in ordered:
                    outcomes[name].append((self.ordered_arrays, ordered[name]))
        self.shadows[phase].expect(
            {k: v for k, v in outcomes.items() if k not in step.seen["updates"]}, step.seen
        )

    # Steps

    def _kind(self, step: OpenStep) -> dict[str, Any]:
        assert step.recorded
        return self.recording["kinds"][step.recorded["kind"]]

    def _next_kind(self) -> dict[str, Any] | None:
        position = self.open.position if self.open and not self.open.taken else self.position
        return self.recording["kinds"][self.steps[position]["kind"]] if position < len(self.steps) else None

    def _draws_at(self, position: int) -> StepDraws:
        return StepDraws(
            position, self.steps[position].get("draws", []) if position < len(self.steps) else []
        )

    def _lacks_part(self) -> bool:
        """Whether the open step has done only some of the recorded one, as with one optimizer of two."""
        step = self.open
        if not step or not step.recorded or not step.seen["losses"]:
            return False
        kind = self._kind(step)
        missing = self.matchings[kind["phase"]].handles(kind["trained"]) - step.written
        return bool(missing) and len(step.seen["losses"]) < len(kind["losses"])

    def _begin(self, trace: Trace | None, differentiates: bool) -> None:
        self._close()
        if differentiates:
            self._pass_steps_without_gradients()
        if self.position > self.last_compared:
            self._stop_if_done()
        recorded = self.steps[self.position] if self.position < len(self.steps) else None
        if trace is not None:
            self._next_draws = self._draws_at(self.position)
        self.open = step = OpenStep(self.position, recorded, self._next_draws)
        step.seen["inputs"], step.seen["line"] = self._batch, trace and trace.line
        if recorded and step.compared:
            if recorded["resumes"]:
                self.shadows[recorded["phase"]].let_go()
            self._align(step, trace)
        step.began = time.perf_counter()

    def _pass_steps_without_gradients(self) -> None:
        """Plain eager code may have done them. What they changed is then checked before the next step."""
        kinds = (
            self.recording["kinds"][step["kind"]] for step in self.steps[self.position : self.position + 1000]
        )
        for offset, kind in enumerate(kinds):
            if kind["phase"] != self.steps[self.position]["phase"] or self.matchings[kind["phase"]].by_name:
                return
            if kind["losses"] or kind["applies"]:
                if offset:
                    self.position += offset
                    self._next_draws = self._draws_at(self.position)
                return

    def _stop_if_done(self) -> None:
        if not self.job["shadow"] or self.recording["ending"] != "finished":
            self.host.end("cut")
        self._free_since = self._free_since or time.monotonic()
        if time.monotonic() - self._free_since > 3 * self.job["search_seconds"]:
            self.host.end("cut")

    def _take(self) -> None:
        step = self.open
        assert step
        if not step.taken:
            step.taken = True
            if step.recorded is None:
                self.result["extra_step"] = True
                self.host.end("cut")
            self.position = step.position + 1
            self.idle_keys.move_to(self.position)
            self._next_draws, self._batch = self._draws_at(self.position), []
            self.host.progress(self.position)
        if step.recorded and step.compared:
            step.seen["seconds"] = time.perf_counter() - step.began
            self.result["steps"][step.position] = step.seen
            shadow = self.shadows[step.recorded["phase"]]
            shadow.keep()
            self._note_variables(step)
            self._expect(step)
            shadow.settle(0)

    def _note_variables(self, step: OpenStep) -> None:
        assert step.recorded
        matching, noted = (
            self.matchings[step.recorded["phase"]],
            self.result["phases"][step.recorded["phase"]],
        )
        for name in step.new_links:
            parts = matching.links[name].parts
            noted["links"][name] = {"how": matching.how[name], "name": parts[0].name, "line": parts[0].line}
            for part in parts:
                part.linked_before = True
        linked = matching.handles(matching.links)
        if not step.new_links and noted["links"]:
            return
        for c in self.candidates:
            variable = c.variable()
            if variable is not None and c.handle in step.written and c.trainable and not c.is_private:
                self.result["devices"] = sorted({*self.result["devices"], devices.kind_of(variable.device)})
                if c.handle not in linked and c.is_float:
                    noted["strangers"][c.name] = {"shape": c.shape, "line": c.line, "position": step.position}
        live = (c for c in self.candidates if c.variable() is not None and c.handle not in linked)
        noted["spare_shapes"] = [c.shape for c in live if c.is_float and not c.is_private]

    def _close(self) -> None:
        step, self.open = self.open, None
        if step is None or step.recorded is None:
            return
        phase = step.recorded["phase"]
        if not step.taken:
            self.shadows[phase].undo()
            for name in step.new_links:
                del self.matchings[phase].links[name], self.matchings[phase].how[name]
            self._next_draws = self._draws_at(self.position)
        elif step.compared:
            self._expect(step)
            self.shadows[phase].settle(2)
            step.seen["undrawn"] = [draw[2:] for draw in step.draws.unclaimed]
            step.seen["extra_draws"] = step.draws.extra
        if step.taken and step.position == self._last_steps.get(phase):
            self.matchings[phase].links.clear()

    def _settle_for_reading(self) -> None:
        if self.open and self.open.taken and self.open.recorded and self.open.compared:
            self.shadows[self.open.recorded["phase"]].settle(1)

    # tf.function calls

    @_event
    def before_call(self, trace: Trace, inputs: Any, under_tape: bool) -> None:
        self._call = trace
        self._call_in_step = bool(self.open) and (under_tape or self.differentiating)
        if not self._call_in_step and self._is_step(trace):
            if self._lacks_part() or self._completes_open_step(trace):
                assert self.open
                if self.open.compared:
                    self._align(self.open, trace, only_new=True)
            else:
                self._begin(trace, trace.differentiates)
            self._call_in_step = True
        watched = self.open.compared if self.open and self._call_in_step else bool(self._evaluations_here())
        self._call_inputs = fingerprints(t.numpy() for t in inputs if _is_numeric(t)) if watched else []
        if self.open and self._call_in_step:
            self.open.draws.reserve(trace.sites)
        else:
            self.idle_keys.start_run(trace.sites)
            if trace.read and not trace.applies:
                self._settle_for_reading()

    def _completes_open_step(self, trace: Trace) -> bool:
        """Gradients were taken by one call or tape, and this call applies them."""
        step = self.open
        return bool(step and not step.taken and step.seen["losses"] and not trace.differentiates)

    def _is_step(self, trace: Trace) -> bool:
        kind = self._next_kind()
        floats = (
            [c for c in self.candidates if c.handle in trace.written and c.is_float] if trace.written else []
        )
        if floats and (trace.applies or (trace.differentiates and any(not c.is_private for c in floats))):
            return True
        if kind is None:
            return False
        matching = self.matchings[kind["phase"]]
        if trace.differentiates:
            named = any(m.by_name for m in self.matchings) and not floats
            return bool(kind["losses"]) and not named
        if kind["losses"] and not self._completes_open_step(trace):
            return False
        # With no gradient to go by, it is the step if it computes the state that the recorded step wrote.
        wanted = [name for name in kind["written"] if matching.variables.get(name, {}).get("float")]
        handles, shapes = matching.handles(wanted), [matching.variables[name]["shape"] for name in wanted]
        fits = any(c.handle in handles if handles else c.shape in shapes for c in floats if not c.is_private)
        return fits and (trace.mixes or kind["applies"])

    @_event
    def call_failed(self) -> None:
        if self._call_in_step and self.open and not self.open.taken:
            self._close()
        self._call = None

    @_event
    def after_call(self, trace: Trace, result: Any) -> None:
        self._call, step = None, self.open
        if step and self._call_in_step:
            step.seen["inputs"] = step.seen["inputs"] + self._call_inputs
            step.written |= trace.written
            if (
                trace.written
                and not self.differentiating
                and (trace.applies or trace.differentiates or not self._under_tape(step))
            ):
                self._take()
        elif trace.read and trace.mixes:
            self._compare_evaluation(result)

    def _under_tape(self, step: OpenStep) -> bool:
        return bool(step.seen.get("eager")) and not step.seen["losses"]

    def tap(self, what: str, value: np.ndarray) -> None:
        """Called by the running graph, from TensorFlow's threads."""
        step = self.open if self._call_in_step else None
        if self._call is None:
            return
        if what == "input":
            if step is None or step.compared:
                self._call_inputs += fingerprints([value])
        elif step and what == "loss":
            step.seen["losses"].append(float(value))
        elif step and step.compared:
            step.seen["products"].append(length(value))

    def serve_draw(self, site: draws.Site, size: int) -> np.ndarray:
        with self._drawing:
            if self._call is None or site not in self._call.sites:
                key = draws.pipeline_key(site)
            elif self.open and self._call_in_step:
                key = self.open.draws.claim(site.kind, size, site)
            elif not self._call.read and not self._call.written and self._next_draws.has(site.kind, size):
                key = self._next_draws.claim(site.kind, size)
            else:
                self.idle_draws.add((site.kind, size))
                key = self.idle_keys.key(site.kind, size, site)
        return draws.unit_draw(self.recording["seed"], site.kind, size, key)

    # Evaluations

    def _evaluations_here(self) -> list[int]:
        recorded = self.recording["evaluations"] if self.job["shadow"] else []
        return [number for number, run in enumerate(recorded) if run["position"] == self.position]

    def _compare_evaluation(self, result: Any) -> None:
        numbers = self._evaluations_here()
        tensors = tf.nest.flatten(result) if numbers else []
        outputs = [t.numpy() for t in tensors if _is_numeric(t) and t.dtype.is_floating]
        gaps = {}
        for number in numbers:
            recorded = self.recording["evaluations"][number]
            if not all(
                any(same_batch(a, b) for b in self._batch + self._call_inputs) for a in recorded["inputs"]
            ):
                continue
            found = []
            for size, stored in recorded["outputs"]:
                wanted = self.arrays[stored]
                scale = length(wanted) + 1e-3 * float(np.sqrt(wanted.size)) + 1e-30
                apart = [
                    distance(sample_of(value), wanted) / scale for value in outputs if np.size(value) == size
                ]
                found.append(min(apart, default=None))
            if None not in found:
                gaps[number] = max(found)  # type: ignore[type-var]
        if gaps and len(self.result["evaluations"]) < 10_000:
            self.result["evaluations"].append({"gaps": gaps, "line": self.host.source_line()})

    # Eager code

    @_event
    def tape_opened(self) -> None:
        if not self._lacks_part():
            self._begin(None, differentiates=True)
        assert self.open
        self.open.seen["eager"] = True

    @_event
    def eager_gradient(self, loss: float) -> None:
        step = self.open
        if step is None:
            return
        if step.compared:
            self._align(step, None, only_new=True)
        if loss not in step.seen["losses"]:
            step.seen["losses"].append(loss)
        step.seen["line"] = step.seen["line"] or self.host.source_line()
        if step.recorded and not self._kind(step)["trained"]:
            self._take()

    @_event
    def before_eager_update(self) -> None:
        kind = self._next_kind()
        waiting = self.open and (
            not self.open.taken or not self.open.recorded or self._kind(self.open)["trained"]
        )
        if kind and kind["applies"] and not kind["losses"] and not waiting:
            self._begin(None, differentiates=False)

    @_event
    def after_eager_update(self) -> None:
        if self.open:
            self._take()

    @_event
    def eager_write(self, handle: int, op_type: str) -> None:
        if is_optimizer(op_type):
            self.before_eager_update()
        step = self.open
        if step is None:
            return
        if not step.taken or step.seen.get("eager") or is_optimizer(op_type):
            if op_type != "AssignVariableOp" or not step.taken:
                step.written.add(handle)
        if not step.taken and (step.seen["losses"] or is_optimizer(op_type)):
            trained = any(c.handle == handle and c.trainable for c in self.candidates)
            if trained:
                self._take()

    @_event
    def eager_batch(self, tensors: Any) -> None:
        if self.position <= self.last_compared + 1:
            found = fingerprints(t.numpy() for t in tf.nest.flatten(tensors) if _is_numeric(t))
            self._batch = (self._batch + found)[-32:]

    @_event
    def eager_product(self, tensor: Any) -> None:
        if self.open and self.open.compared and not self.differentiating:
            self.open.seen["products"].append(length(tensor.numpy()))

    def eager_draw(self, kind: str, size: int, initial: bool, under_tape: bool, seed: Any) -> np.ndarray:
        if under_tape and self.open and not initial:
            key = self.open.draws.claim(kind, size)
        elif not initial and self.candidates and self._next_draws.has(kind, size) and not self._named():
            key = self._next_draws.claim(kind, size)
        else:
            self.idle_draws.add((kind, size))
            key = self.idle_keys.key(kind, size)
            if seed is not None:
                key = self._seeded_keys.setdefault((kind, size, seed), key)
        return draws.unit_draw(self.recording["seed"], kind, size, key)

    def _named(self) -> bool:
        return self.candidates[-1].name in self._names

    @_event
    def before_save(self) -> None:
        self._settle_for_reading()

    def finish(self, ending: str) -> None:
        self.busy = True
        if ending != "hung" and self._call is None:
            with tf.init_scope():
                self._close()
        self.result.update(position=self.position, idle_draws=sorted(self.idle_draws))


def _is_numeric(tensor: Any) -> bool:
    return isinstance(tensor, tf.Tensor) and (
        tensor.dtype.is_floating or tensor.dtype.is_integer or tensor.dtype.is_bool
    )


def main(host: Host) -> None:
    devices.choose(host)
    follower = Follower(host)
    host.before_ending = follower.finish
    host.result["versions"]["keras"] = __import__("keras").__version__
    Hooks(follower).install()
    pipelines.fix_order(lambda: host.result.update(shuffles=True))
    pipelines.keep_windows_shut()
    draws.seed_samplers()
    draws.seed_python(follower.recording["seed"])
    host.run_program()
