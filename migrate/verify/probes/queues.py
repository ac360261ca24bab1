"""Puts the original's queues in order, and notes where a real run would have left the order to chance."""

from __future__ import annotations

import random
import threading
from collections import Counter, defaultdict, deque
from typing import Any

from tensorflow.python.client.session import BaseSession
from tensorflow.python.training import queue_runner_impl, supervisor
from tensorflow.python.util import nest

from .operations import ancestors, is_source, queue_used
from .patching import AfterImport, patch

_ARRAY_FEEDING = "tensorflow_estimator.python.estimator.inputs.queues.feeding_functions"
_OWN_TO_EACH_COPY = ("token", "seed", "seed2", "frame_name", "_class")


class Queues:
    """Each queue is filled by one thread, whose ops take turns. That is one way in which a real run may go.

    With `one_reader`, only the first of them runs. `result` is the recording.
    """

    def __init__(self, result: dict[str, Any], one_reader: bool) -> None:
        self._result, self._noted, self._one_reader = result, result["pipeline"], one_reader
        self._users: dict[tuple[Any, str], set[int]] = defaultdict(set)

    def install(self) -> None:
        AfterImport(_ARRAY_FEEDING, lambda module: patch(module, "_enqueue_data", self._feed_in_order))
        patch(BaseSession, "make_callable", _make_callable)
        patch(queue_runner_impl.QueueRunner, "create_threads", self._one_thread)
        patch(supervisor.SVSummaryThread, "run_loop", self._summarise)

    def note_shuffling(self) -> None:
        self._result["shuffles"] = self._noted["any_order"] = True

    def note_run(self, uses: list[tuple[Any, str]]) -> None:
        """Takes the ends of queues that a run uses. Two users of one end race."""
        for use in uses:
            self._users[use].add(threading.get_ident())
            if len(self._users[use]) > 1 or uses.count(use) > 1:
                self._noted["any_order"] = True

    def _one_thread(self, real: Any, runner: Any, *args: Any, **kwargs: Any) -> Any:
        ops = runner.enqueue_ops
        distinct = list(dict.fromkeys(ops))
        self._noted["any_order"] |= len(ops) > 1
        if len(distinct) > 1:
            first, *others = (_work_of(getattr(op, "op", op)) for op in distinct)
            self._noted["like_readers" if all(work == first for work in others) else "unlike_readers"] = True
        alone = self._one_reader or len(distinct) == 1
        runner._enqueue_ops = ops[:1] if alone else [_InTurn(ops, runner.queue_closed_exception_types)]
        try:
            return real(runner, *args, **kwargs)
        finally:
            runner._enqueue_ops = ops

    def _summarise(self, real: Any, thread: Any) -> None:
        """This thread takes batches away from training at times that the clock decides."""
        roots = [getattr(fetch, "op", fetch) for fetch in nest.flatten(thread._sv.summary_op)]
        if any(is_source(op.type) for op in ancestors(roots, control=True)):
            self._noted["any_order"] = self._noted["summary_thread"] = True
        else:
            real(thread)

    def _feed_in_order(self, real: Any, *args: Any, **kwargs: Any) -> Any:
        """Estimators' array inputs start at a random row, and each of their threads reads every epoch."""
        if kwargs.pop("shuffle", False):
            self._result["shuffles"] = True
        threads, epochs = kwargs.pop("num_threads", 1), kwargs.pop("num_epochs", None)
        state = random.getstate()  # it reseeds `random` from the system
        try:
            return real(*args, num_epochs=epochs and epochs * threads, **kwargs)
        finally:
            random.setstate(state)


class _InTurn:
    """Stands for several enqueue ops. One that runs out of input drops out."""

    def __init__(self, ops: list[Any], endings: tuple[type[Exception], ...]) -> None:
        self.name, self._waiting, self._endings = ops[0].name, deque(ops), endings

    def run_next(self, session: Any) -> None:
        op = self._waiting.popleft()
        try:
            session.run(op)
        except self._endings:
            if not self._waiting:
                raise
        else:
            self._waiting.append(op)


def _make_callable(real: Any, session: Any, fetches: Any, *args: Any, **kwargs: Any) -> Any:
    if isinstance(fetches, _InTurn):
        return lambda: fetches.run_next(session)
    return real(session, fetches, *args, **kwargs)


def _work_of(enqueue: Any) -> tuple[Any, ...]:
    """Is equal for ops that take from the same queues and treat what they take alike."""
    ops = ancestors([enqueue], control=True)
    kinds = Counter(
        (op.type, *sorted(_attributes(op.node_def)))  # `node_def` is built anew on each use
        for op in ops
    )
    return set(filter(None, map(queue_used, ops))), kinds


def _attributes(node: Any) -> list[tuple[str, bytes]]:
    return [(key, node.attr[key].SerializeToString()) for key in node.attr if key not in _OWN_TO_EACH_COPY]
