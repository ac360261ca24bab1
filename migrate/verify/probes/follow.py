"""Runs the migrated program along a recording: decides which of its doings are steps, and which are not."""

from __future__ import annotations

import functools
import itertools
import threading
import time
from typing import Any, Callable

import keras
import numpy as np
import tensorflow as tf

from . import boxes, devices, draws, pipelines
from .arrays import fingerprints, length
from .batches import GivenBatch, LentBatches
from .compiled import DrawSizes
from .course import Course
from .evaluations import Evaluations
from .host import Host
from .links import Candidate
from .operations import is_optimizer
from .tf2_hooks import Hooks
from .traces import Trace, is_numeric, is_plain

_BATCH_TENSORS_KEPT = 32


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


class Follower:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.course = Course(host)
        self.busy = self.differentiating = False
        self._recording = self.course.recording
        self._names = {name for phase in self._recording["phases"] for name in phase["variables"]}
        self._tf1_names = False
        self._idle_keys = draws.IdleKeys(self._recording.get("first_draws", ()))
        self._idle_draws: set[tuple[str, int]] = set()
        self._seeded_keys: dict[Any, Any] = {}
        self._drawing = threading.Lock()
        self._batch: list[list[float]] = []
        self._call: Trace | None = None
        self._call_in_step = False
        self._call_inputs: list[list[float]] = []
        self._call_layers: list[np.ndarray] = []
        self.evaluations = Evaluations(host, self._recording["evaluations"], self.course.arrays)
        self._held = draws.HeldDraws(host.job["held"], host.result) if host.job["held"] else None
        noted = self._recording.get("pipeline", {})
        lends = noted.get("summary_thread") and not noted.get("reads_between_steps")
        self._lent = LentBatches(host.result) if lends else None
        self.swaps = bool(self._lent or host.job["given"])
        self._draw_sizes = DrawSizes(host.job["compiled"])
        self._placement = devices.Placement(host)
        host.result["shuffles"] = False

    @_event
    def variable_created(self, variable: Any, has_value: bool) -> None:
        candidate = Candidate(variable, len(self.course.candidates), self.host.source_line())
        self.course.candidates[candidate.handle] = candidate
        self._tf1_names = not self._names.isdisjoint((candidate.name, f"{candidate.name}/part_0"))
        # Eager layers make their variables in the middle of the first step.
        step = self.course.open
        if has_value and step and step.eager and not step.taken and not candidate.is_private:
            self.course.align_new_variables()

    @_event
    def before_save(self) -> None:
        self.course.settle_for_reading()

    def watches_thread(self) -> bool:
        """The program's own threads count if the original trained in one. TensorFlow's never do."""
        thread = threading.current_thread()
        is_own = bool(self._recording.get("trains_in_threads")) and type(thread).__name__ != "_DummyThread"
        return is_own or thread is threading.main_thread()

    def finish(self, ending: str) -> None:
        self.busy = True
        if ending != "hung" and self.watches_thread():
            with tf.init_scope():
                self.course.close()
        self.host.result.update(position=self.course.position, idle_draws=sorted(self._idle_draws))
        if self.host.result.get("xla"):
            self.host.result["draw_sizes"] = self._draw_sizes.calls

    def _take(self) -> None:
        assert self.course.open
        if not self.course.open.taken:
            self._idle_keys.move_to(self.course.open.position + 1)
            self._batch = []
        self.course.take()

    # Calls of tf.functions

    @_event
    def before_call(self, trace: Trace, inputs: Any, under_tape: bool) -> Any:
        """Returns the inputs to call it with."""
        course = self.course
        self._call, earlier = trace, course.open
        self._call_in_step = bool(course.open) and (under_tape or self.differentiating)
        if not self._call_in_step and self._is_step(trace):
            self._call_in_step = True
            if course.lacks_part() or self._applies_earlier_gradients(trace):
                course.align_new_variables(trace)
            else:
                course.begin(trace, trace.differentiates).seen.update(inputs=self._batch, line=trace.line)
        step = course.open if self._call_in_step else None
        if step and step.batch and not step.eager:
            inputs = _given(step.batch, inputs)
        watched = step.compared if step else self.evaluations.any_at(course.position)
        self._call_inputs = _fingerprints(inputs) if watched else []
        self._call_layers = []
        if step:
            step.draws.reserve(trace.sites)
            self._placement.watch_call(trace)
        else:
            self._idle_keys.start_run(trace.sites)
            if trace.read:
                course.settle_for_reading()
        if course.position <= course.last_compared + 1:
            self._draw_sizes.begin(trace.sites, self.serve_draw)
        if step and step is not earlier:
            step.began = time.perf_counter()
        return inputs

    def swap_in_call(
        self, part: object, values: list[np.ndarray], used: list[bool], source: int | None
    ) -> list[np.ndarray]:
        """Called by the running graph, with what an iterator has delivered."""
        if self._call is None or part not in self._call.parts:
            return values
        step = self.course.open if self._call_in_step else None
        with self.host.guarded():
            if self._lent and source is not None:
                values = self._lent.take(source, values) if step else self._lent.lend(source, values)
            if not step or not step.batch:
                return values
            given = iter(step.batch.swap(list(itertools.compress(values, used))))
            return [next(given) if wanted else value for value, wanted in zip(values, used)]

    def _applies_earlier_gradients(self, trace: Trace) -> bool:
        step = self.course.open
        return bool(step and not step.taken and step.seen["losses"] and not trace.differentiates)

    def _is_step(self, trace: Trace) -> bool:
        course = self.course
        written = [course.candidates[handle] for handle in trace.written if handle in course.candidates]
        state = [c for c in written if c.is_float and not c.is_private]
        if state and (trace.applies or trace.differentiates):
            return True
        kind = course.kind_at(course.position)
        if not kind:
            return False
        if trace.differentiates and trace.gives_only_text:  # summaries of the gradients
            return False
        if trace.differentiates:
            # Hand-written code may apply them afterwards. With TF1's names, they go to a summary or the like.
            return bool(kind["losses"]) and not any(matching.by_name for matching in course.matchings)
        # With no gradient to go by, it is the step if it computes the state that the recorded step wrote.
        matching = course.matchings[kind["phase"]]
        wanted = [name for name in kind["written"] if matching.variables.get(name, {}).get("float")]
        handles, shapes = matching.handles(wanted), [matching.variables[name]["shape"] for name in wanted]
        fits = any(c.handle in handles if handles else c.shape in shapes for c in state)
        if kind["losses"]:
            return fits and self._applies_earlier_gradients(trace)
        return fits and (trace.mixes or kind["applies"])

    @_event
    def call_failed(self) -> None:
        self._placement.call_ended()
        if self._call_in_step and self.course.open and not self.course.open.taken:
            self.course.close()
        self._call = None

    @_event
    def after_call(self, trace: Trace, result: Any) -> None:
        self._call, step = None, self.course.open
        self._placement.call_ended()
        self._draw_sizes.end()
        has_run, trace.has_run = trace.has_run, True
        losses = [loss for meter in trace.meters for loss in meter.take()]
        if step and self._call_in_step:
            step.seen["losses"] += losses
            step.seen["warm"] = step.seen.get("warm", True) and has_run
            step.seen["xla"] = step.seen.get("xla") or trace.uses_xla
            step.seen["inputs"] = step.seen["inputs"] + self._call_inputs
            step.written |= trace.written
            forward_only = self.differentiating or (step.eager and not step.seen["losses"])
            if trace.written and not forward_only:
                self._take()
        elif trace.read and trace.mixes and self.evaluations.any_at(self.course.position):
            self._compare_evaluation(result)

    def tap(self, what: str, value: np.ndarray) -> None:
        """Called by the running graph, from TensorFlow's threads."""
        if self._call is None:
            return
        step = self.course.open if self._call_in_step else None
        if what == "input":
            if step is None or step.compared:
                self._call_inputs += fingerprints([value])
        elif what == "layer":
            self._call_layers.append(value.copy())
        elif step and what == "loss":
            step.seen["losses"].append(float(value))
        elif step and step.compared:
            step.seen["products"].append(length(value))

    def serve_draw(self, site: draws.Site, size: int) -> np.ndarray:
        call, course = self._call, self.course
        self._draw_sizes.note(site, size)
        augments = call is None or site not in call.sites or (not call.read and (call.fetches or self._batch))
        if self._held and augments:
            return self._held.draw(site.kind, size, site)
        with self._drawing:
            if call is None or site not in call.sites:
                key = draws.pipeline_key(site)
            elif course.open and self._call_in_step:
                key = course.open.draws.claim(site.kind, size, site)
            elif not call.read and course.next_draws.has(site.kind, size):
                key = course.next_draws.claim(site.kind, size)
            else:
                self._idle_draws.add((site.kind, size))
                key = self._idle_keys.key(site.kind, size, site)
        return draws.unit_draw(self._recording["seed"], site.kind, size, key)

    def _compare_evaluation(self, result: Any) -> None:
        position, line = self.course.position, self.host.source_line()
        outputs = [t.numpy() for t in tf.nest.flatten(result) if is_numeric(t) and t.dtype.is_floating]
        self.evaluations.compare_call(position, self._batch + self._call_inputs, outputs)
        for size, norm in self._call_layers:
            self.evaluations.note_layer(position, int(size), float(norm), line)

    # Eager code

    @_event
    def tape_opened(self) -> None:
        if not self.course.lacks_part():
            self.course.begin(None, differentiates=True).seen["inputs"] = self._batch
        assert self.course.open
        self.course.open.eager = True

    @_event
    def eager_gradient(self, loss: float) -> None:
        step = self.course.open
        if step is None:
            return
        self.course.align_new_variables()
        if loss not in step.seen["losses"]:
            step.seen["losses"].append(loss)
        step.seen["line"] = step.seen["line"] or self.host.source_line()
        if step.kind and not step.kind["trained"]:  # it only accumulates gradients
            self._take()

    @_event
    def before_eager_update(self) -> None:
        step, kind = self.course.open, self.course.kind_at(self.course.position)
        belongs_to_open_step = step and (not step.taken or step.kind["trained"])
        if kind and kind["applies"] and not kind["losses"] and not belongs_to_open_step:
            self.course.begin(None, differentiates=False).eager = True

    @_event
    def after_eager_update(self) -> None:
        if self.course.open:
            self._take()

    @_event
    def eager_write(self, handle: int, op_type: str) -> None:
        if is_optimizer(op_type):
            self.before_eager_update()
        step = self.course.open
        # Once the step is taken, a plain assignment is something that follows it, like a restore.
        if step is None or (step.taken and (op_type == "AssignVariableOp" or not step.eager)):
            return
        candidate = self.course.candidates.get(handle)
        if candidate and (step.seen["losses"] or op_type != "AssignVariableOp" or not candidate.trainable):
            step.written.add(handle)
            if not step.taken and candidate.trainable and (step.seen["losses"] or is_optimizer(op_type)):
                self._take()

    @_event
    def eager_batch(self, tensors: Any) -> Any:
        if self.host.job["given"] == "eagerly":
            batch = self.course.read_ahead()
            tensors = _given(batch, tensors) if batch else tensors
        if self.course.position <= self.course.last_compared + 1:
            self._batch = (self._batch + _fingerprints(tensors))[-_BATCH_TENSORS_KEPT:]
        return tensors

    @_event
    def eager_product(self, tensor: Any, under_tape: bool) -> None:
        step, position = self.course.open, self.course.position
        if self.differentiating:
            return
        if under_tape and step and step.compared:
            step.seen["products"].append(length(tensor.numpy()))
            self._placement.note(tensor.device)
        elif not under_tape and self.evaluations.any_at(position):
            self.course.settle_for_reading()
            value = tensor.numpy()
            self.evaluations.note_layer(position, value.size, length(value), self.host.source_line())

    def eager_draw(self, kind: str, size: int, initial: bool, under_tape: bool, seed: Any) -> np.ndarray:
        course = self.course
        if self._held and self._batch and not under_tape and not initial:
            return self._held.draw(kind, size)
        if under_tape and course.open and not initial:
            key = course.open.draws.claim(kind, size)
        elif not initial and course.candidates and not self._tf1_names and course.next_draws.has(kind, size):
            # Noise that TF1 drew inside the step is often drawn just before it by hand-written code.
            key = course.next_draws.claim(kind, size)
        else:
            self._idle_draws.add((kind, size))
            key = self._idle_keys.key(kind, size)
            if seed is not None:
                key = self._seeded_keys.setdefault((kind, size, seed), key)
        return draws.unit_draw(self._recording["seed"], kind, size, key)


def _given(batch: GivenBatch, tensors: Any) -> list[Any]:
    tensors = list(tensors)
    places = [i for i, t in enumerate(tensors) if isinstance(t, tf.Tensor) and is_plain(t) and t.shape.rank]
    for place, value in zip(places, batch.swap([tensors[place].numpy() for place in places])):
        tensors[place] = tf.constant(value, tensors[place].dtype)
    return tensors


def _fingerprints(tensors: Any) -> list[list[float]]:
    return fingerprints(tensor.numpy() for tensor in tf.nest.flatten(tensors) if is_numeric(tensor))


def main(host: Host) -> None:
    devices.choose(host)
    follower = Follower(host)
    host.before_ending = follower.finish
    host.result["versions"]["keras"] = keras.__version__
    Hooks(follower).install()
    pipelines.fix_order(lambda: host.result.update(shuffles=True))
    pipelines.fix_queues(lambda: host.result.update(shuffles=True))
    if host.job["one_reader"]:
        pipelines.read_in_turn()
    if "pipeline" in follower.course.recording:  # older recordings have the kernel's own boxes
        boxes.install(lambda: None)
    pipelines.keep_windows_shut()
    draws.seed_samplers()
    draws.seed_python(follower.course.recording["seed"])
    if follower.course.recording.get("sorted_sets"):
        host.sort_sets()
    host.run_program()
