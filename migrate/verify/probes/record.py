"""Runs the original under TF 1.15 and records its steps: state before and after, batches, draws, losses."""

from __future__ import annotations

import os
import threading
import time
import weakref
from collections import Counter, deque
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.client import session as sessions
from tensorflow.python.util import nest

from . import boxes, draws, fallback, pipelines, tf1_hooks
from .arrays import ArrayWriter, fingerprints, length, sample_of
from .host import Host
from .limits import same_batch
from .patching import patch
from .plans import Plan, facts_of
from .queues import Queues

_SAMPLES_OF_EACH_EVALUATION = 4
_FETCHED_ARRAYS_KEPT = 64
_PIPELINE_NOTES = (
    "any_order",
    "like_readers",
    "unlike_readers",
    "summary_thread",
    "draws",
    "callbacks",
    "boxes",
)


class Phase:
    """The training that one session does."""

    def __init__(self, session: Any) -> None:
        self.session, self.graph = weakref.ref(session), session.graph
        self.number: int | None = None
        self.stored: dict[str, int] = {}
        self.stale: set[str] = set()
        self.drawn: set[str] = set()
        self.private: set[str] = set()
        self.kinds: dict[Plan, int] = {}
        self.updates_seen: set[frozenset[str]] = set()
        self.evaluations: Counter[Plan] = Counter()
        self.allowance = 0
        self.last_compared = -1
        self.private_known = False


class Recorder:
    def __init__(self, host: Host) -> None:
        self.host, self.job = host, host.job
        self.arrays = ArrayWriter(os.path.join(self.job["recording"], "arrays.bin"))
        self.phases: list[dict[str, Any]] = []
        self.kinds: list[dict[str, Any]] = []
        self.steps: list[dict[str, Any]] = []
        self.evaluations: list[dict[str, Any]] = []
        self._last_skipped = -1
        self._draws_made = 0
        self.caveats: set[str] = set()
        self.idle_keys = draws.IdleKeys()
        self.idle_draws: set[tuple[str, int]] = set()
        self._lock = threading.RLock()
        self._threads: set[int] = set()
        self._skipping_since: float | None = None
        self._running: Plan | None = None
        self._drawn: list[list[Any]] = []
        self._returned: dict[str, list[Any]] = {}
        self._site_numbers: dict[draws.Site, int] = {}
        self._site_calls: Counter[draws.Site] = Counter()
        self._sources: dict[bool, set[str]] = {True: set(), False: set()}  # of steps, and of other runs
        self._fetched: deque[list[float]] = deque(maxlen=_FETCHED_ARRAYS_KEPT)
        self.pipeline = dict.fromkeys(_PIPELINE_NOTES, False)
        host.result.update(
            pipeline=self.pipeline,
            phases=self.phases,
            kinds=self.kinds,
            steps=self.steps,
            evaluations=self.evaluations,
            arrays=self.arrays.index,
            shuffles=False,
            sorted_sets=True,
            seed=self.job["seed"],
        )
        self._held = draws.HeldDraws(self.job["held"], host.result) if self.job["held"] else None
        self.queues = Queues(host.result, self.job["one_reader"])

    def serve_draw(self, site: draws.Site, size: int) -> np.ndarray:
        running = self._running if site in self._site_numbers else None
        if running is None or running.fetches_batch:
            self.pipeline["draws"] = True
            if self._held:
                return self._held.draw(site.kind, size, site)
        if running is None:
            key = draws.pipeline_key(site)
        elif running.is_step:
            number, call = self._site_numbers[site], self._site_calls[site]
            self._site_calls[site] += 1
            self._drawn.append([number, call, site.kind, size])
            key = ("step", len(self.steps), number, call)
        else:
            self.idle_draws.add((site.kind, size))
            self._draws_made += 1
            key = self.idle_keys.key(site.kind, size, site)
        return draws.unit_draw(self.job["seed"], site.kind, size, key)

    def callback_returned(self, token: str, result: Any) -> None:
        running = self._running
        if running is not None and token in running.tokens and not running.fetches_batch:
            self._returned.setdefault(token, []).append(result)
        else:
            self.pipeline["callbacks"] = True

    def run(self, real: Any, session: Any, fetches: Any, feed_dict: Any = None, *args: Any, **kw: Any) -> Any:
        try:
            with session.graph.as_default():
                elements = sessions._FetchMapper.for_fetch(fetches).unique_fetches()
            feeds = _flat_feeds(session.graph, feed_dict)
        except Exception:
            # Most likely the program's own mistake, which TensorFlow now reports. If not, it is ours.
            real(session, fetches, feed_dict, *args, **kw)
            with self.host.guarded():
                raise
        with self.host.guarded():
            plan = self._plan(session.graph, elements, feeds)
            self.queues.note_run(plan.queues)
        if threading.current_thread() is threading.main_thread():
            watched = bool(plan.used or plan.sites or plan.fetches_batch)
        else:
            # A thread that fills a queue waits for room, so it must not hold the lock. It may count epochs.
            watched = bool(plan.used) and (plan.is_step or all(end != "adds" for _, end in plan.queues))
        if not watched:
            return real(session, fetches, feed_dict, *args, **kw)

        def execute(extra: Any) -> Any:
            self._site_numbers = {site: number for number, site in enumerate(plan.sites)}
            self._running, self._drawn, self._returned = plan, [], {}
            self._site_calls.clear()
            try:
                if extra is None:
                    return real(session, fetches, feed_dict, *args, **kw), None
                return real(session, (fetches, extra), feed_dict, *args, **kw)
            finally:
                self._running = None

        with self._lock:
            self._sources[plan.is_step].update(plan.batch)
            if not hasattr(session, "tflift_phase"):
                session.tflift_phase = Phase(session)
            if plan.is_step:
                return self._step(session.tflift_phase, plan, feeds, execute, real)
            return self._other_run(session.tflift_phase, plan, feeds, execute)

    def _plan(self, graph: Any, elements: list[Any], feeds: dict[str, Any]) -> Plan:
        plans = facts_of(graph).plans
        key = (frozenset(element.name for element in elements), frozenset(feeds))
        if key not in plans:
            plans[key] = Plan(graph, elements, key[1])
        return plans[key]

    def _other_run(self, phase: Phase, plan: Plan, feeds: dict[str, Any], execute: Any) -> Any:
        in_step = not self.steps or "before" in self.steps[-1]
        wanted = plan.is_evaluation and in_step and phase.evaluations[plan] < _SAMPLES_OF_EACH_EVALUATION
        wanted &= bool(plan.outputs or plan.products)
        self.idle_keys.start_run(plan.sites)
        draws_before = self._draws_made
        result, extra = execute((plan.inputs, plan.outputs, plan.products) if wanted else None)
        with self.host.guarded():
            if extra is not None:
                phase.evaluations[plan] += 1
                used = [
                    value for tensor, value in zip(plan.inputs, extra[0]) if tensor.name not in plan.unused
                ]
                ends = dict(zip(("first", "last"), ([int(value.size), length(value)] for value in extra[2])))
                self.evaluations.append(
                    {
                        "position": len(self.steps),
                        "inputs": fingerprints([feeds[name] for name in plan.feeds] + used),
                        "layers": ends and {**ends, "count": plan.layer_count},
                        "outputs": [[int(np.size(v)), self.arrays.add(sample_of(v))] for v in extra[1]],
                        "random": bool(self._draws_made > draws_before or plan.unaligned),
                        "drawn": bool(phase.drawn & plan.trainable),
                        "line": self.host.source_line(),
                    }
                )
            if plan.fetches_batch and in_step:
                self._fetched += fingerprints(v for v in nest.flatten(result) if isinstance(v, np.ndarray))
            phase.stale |= plan.changed
            phase.private |= plan.private
            phase.private_known &= not plan.changed & facts_of(plan.graph).slots
            if phase.number is None or phase.allowance:
                origins = {name: plan.origin_of(name) for name in plan.written}
                drawn = {name for name, (own, made_of) in origins.items() if own or made_of & phase.drawn}
                phase.drawn = (phase.drawn - plan.changed) | drawn
        return result

    def _step(self, phase: Phase, plan: Plan, feeds: dict[str, Any], execute: Any, real: Any) -> Any:
        with self.host.guarded():
            step = self._begin(phase, plan, real)
        compared = "before" in step
        started = time.perf_counter()
        result, extra = execute((plan.inputs, plan.losses, plan.products) if compared else None)
        seconds = time.perf_counter() - started
        with self.host.guarded():
            phase.stale |= plan.changed
            phase.drawn -= plan.changed
            if compared:
                phase.allowance -= 1
                phase.private_known = True
                inputs = {name: feeds[name] for name in plan.feeds}
                inputs.update(zip((tensor.name for tensor in plan.inputs), extra[0]))
                step.update(
                    after=self._snapshot(phase, real, private=False),
                    feeds={name: self.arrays.add(value) for name, value in inputs.items()},
                    inputs=fingerprints(value for name, value in inputs.items() if name not in plan.unused),
                    batch=list(plan.batch.values()) or self._fed_batch(plan, feeds),
                    losses=[sum(float(np.sum(v, dtype=np.float64)) for v in loss) for loss in extra[1]],
                    products=[length(value) for value in extra[2]],
                    draws=sorted(self._drawn),
                    returned={
                        token: [[self.arrays.add(part) for part in nest.flatten(r)] for r in results]
                        for token, results in self._returned.items()
                    },
                    seconds=seconds,
                )
            self.host.result.setdefault("first_draws", self.idle_keys.counts())
            self.steps.append(step)
            self.idle_keys.move_to(len(self.steps))
            self.host.progress(len(self.steps))
        return result

    def _fed_batch(self, plan: Plan, feeds: dict[str, Any]) -> list[list[str]]:
        """Returns the feeds that came out of a pipeline, or all arrays if Python has changed those."""
        arrays = [name for name in plan.feeds if feeds[name].ndim] if self._fetched else []
        fetched = [
            name
            for name in arrays
            if any(same_batch(mark, other) for mark in fingerprints([feeds[name]]) for other in self._fetched)
        ]
        return [fetched or arrays] if arrays else []

    def _begin(self, phase: Phase, plan: Plan, real: Any) -> dict[str, Any]:
        self._threads.add(threading.get_ident())
        if threading.current_thread() is not threading.main_thread():
            self.host.result["trains_in_threads"] = True
        if len(self._threads) > 1:
            self.caveats.add("it trains from several threads")
        if phase.number is None:
            phase.number = len(self.phases)
            self.phases.append({"variables": {}, "line": self.host.source_line()})
        if plan not in phase.kinds:
            self._add_kind(phase, plan)
        step: dict[str, Any] = {"phase": phase.number, "kind": phase.kinds[plan]}

        if self.arrays.size > self.job["max_bytes"]:
            self.host.end("cut", f"the recording reached {self.job['max_bytes'] / 2**30:g} GB")
        if len(self.steps) >= self.job["stop_after"]:
            self.host.end("cut")
        if not phase.allowance:
            # Run on for a while without recording, in case another phase follows.
            phase.private_known = False
            self._last_skipped = len(self.steps)
            self._skipping_since = self._skipping_since or time.monotonic()
            if time.monotonic() - self._skipping_since > self.job["search_seconds"]:
                self.host.end("cut", f"no other phase began within {self.job['search_seconds']:g} s")
            return step
        self._skipping_since = None
        step["resumes"] = self._last_skipped > phase.last_compared
        if step["resumes"]:
            phase.private_known = False
        phase.last_compared = len(self.steps)
        phase.stale.update(name for name in plan.used if name not in phase.stored)
        step["before"] = self._snapshot(phase, real, private=False)
        step["drawn"] = sorted(phase.drawn - phase.private)
        if not phase.private_known:
            step["private"] = self._snapshot(phase, real, private=True)
        return step

    def _add_kind(self, phase: Phase, plan: Plan) -> None:
        assert phase.number is not None
        phase.kinds[plan] = len(self.kinds)
        phase.private |= plan.private
        phase.private_known &= set(plan.used) & plan.private <= set(phase.stored)
        written = [name for name in plan.written if name not in plan.private]
        if not phase.allowance and frozenset(written) not in phase.updates_seen:
            phase.allowance = self.job["steps"]
        phase.updates_seen.add(frozenset(written))
        self.caveats.update(f"{op} draws its own random numbers" for op in plan.unaligned)
        self.kinds.append(
            {
                "phase": phase.number,
                "targets": plan.targets,
                "losses": [[tensor.name for tensor in loss] for loss in plan.losses],
                "used": [name for name in plan.used if name not in plan.private],
                "written": written,
                "trained": [name for name in written if name in plan.trainable],
                "feeding": sorted(plan.feeding_training()),
                "applies": plan.applies,
                "draw_tokens": plan.site_tokens,
                "draw_names": [site.name for site in plan.sites],
                "races": plan.races(),
                "line": plan.line or self.host.source_line(),
            }
        )
        path = os.path.join(self.job["recording"], f"graph-{phase.number}.pb")
        if len(phase.kinds) <= self.job["steps"]:
            with open(path, "wb") as file:
                file.write(plan.graph.as_graph_def().SerializeToString())

    def _snapshot(self, phase: Phase, real: Any, private: bool) -> dict[str, int]:
        """Stores the variables that may have changed, and returns where each one's value now is."""
        assert phase.number is not None
        facts, described = facts_of(phase.graph), self.phases[phase.number]["variables"]
        names = [
            name for name in facts.variables if name in phase.stale and (name in phase.private) == private
        ]
        values = real(phase.session(), [facts.variables[name] for name in names]) if names else []
        trainable = {v.op.name for v in phase.graph.get_collection("trainable_variables")} if names else ()
        order = {name: number for number, name in enumerate(facts.variables)}
        for name, value in zip(names, values):
            phase.stale.discard(name)
            phase.stored[name] = self.arrays.add(value)
            if name not in described:
                variable = facts.variables[name]
                described[name] = {
                    "order": order[name],
                    "shape": list(np.shape(value)),
                    "numeric": np.asarray(value).dtype.kind in "biuf",
                    "float": variable.dtype.base_dtype.is_floating,
                    "trainable": name in trainable,
                    "private": private,
                    "line": facts.lines[name],
                }
        return {name: number for name, number in phase.stored.items() if (name in phase.private) == private}

    def finish(self, ending: str) -> None:
        self.arrays.flush()
        self.pipeline["reads_between_steps"] = bool(self._sources[True] & self._sources[False])
        self.host.result.update(caveats=sorted(self.caveats), idle_draws=sorted(self.idle_draws))


def _flat_feeds(graph: Any, feed_dict: Any) -> dict[str, Any]:
    """Returns the fed arrays by tensor name, converted as Session.run converts them."""
    feeds = {}
    for key, value in nest.flatten_dict_items(feed_dict or {}).items():
        expand = next(row[2] for row in sessions._REGISTERED_EXPANSIONS if isinstance(key, row[0]))
        for part, part_value in expand(key, value):
            tensor = graph.as_graph_element(part, allow_operation=False)
            feeds[tensor.name] = np.asarray(part_value, dtype=tensor.dtype.as_numpy_dtype)
    return feeds


def main(host: Host) -> None:
    recorder = Recorder(host)
    host.before_ending = recorder.finish
    if not tf.__version__.startswith("1."):
        # It is recorded on the CPU, as TF 1.15 would be.
        tf.config.set_visible_devices([], "GPU")
        fallback.pose_as_tf1(host.job["root"])
    if host.job["resource_variables"]:
        # With reference variables a gradient may read a weight that the same run has already updated.
        tf.compat.v1.enable_resource_variables()
    tf1_hooks.install(host, recorder.serve_draw, recorder.callback_returned)
    patch(sessions.BaseSession, "run", recorder.run)
    pipelines.fix_order(lambda: host.result.update(shuffles=True))
    pipelines.fix_queues(recorder.queues.note_shuffling)
    recorder.queues.install()
    boxes.install(lambda: recorder.pipeline.update(boxes=True))
    pipelines.keep_windows_shut()
    draws.seed_samplers()
    draws.seed_python(host.job["seed"])
    host.sort_sets()
    host.run_program()
