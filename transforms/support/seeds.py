"""Random seeds."""

from __future__ import annotations

import itertools

import tensorflow as tf

from .store import current_store
from .traces import _open_traces, _trace_notes
from .tracing import once


class _SeedPerTrace(int):
    """A global seed that is a different number in each traced function.

    TensorFlow numbers the random ops of every function and branch from zero. With a plain seed, two steps
    would draw the same noise, and two dropout layers under tf.cond the same mask. TensorFlow reduces the
    seed with `%` for each op, which is where the trace's own number comes in.
    """

    def __init__(self, seed: int) -> None:
        self._numbers = itertools.count()

    def __mod__(self, modulus: int) -> int:
        traces = _open_traces()
        number = _trace_notes(traces[0]).setdefault("seed number", next(self._numbers)) if traces else 0
        return (int(self) + number * 1_000_003) % modulus


def set_random_seed(seed: int | None) -> None:
    """Makes TensorFlow's draws repeatable, and keeps those of different steps independent.

    Unlike keras.utils.set_random_seed, it leaves Python's and NumPy's streams alone.
    """
    current_store().seed = seed
    per_trace = None if seed is None else once(_SeedPerTrace, seed)
    if not getattr(current_store(), "keeps_eager_seed", False):  # that would restart a running step's draws
        once(tf.random.set_seed, per_trace)
    if not tf.executing_eagerly():
        tf.random.set_seed(per_trace)


def is_seeded(seed: int | None = None) -> bool:
    """Whether an op with this seed of its own draws the same on every run."""
    return seed is not None or current_store().seed is not None
