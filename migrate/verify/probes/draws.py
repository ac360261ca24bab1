"""Gives both programs the same random numbers.

TensorFlow's random ops are replaced by *unit* draws made here, so each program still applies its own scale,
dropout rate and so on. A draw is named by a key, and the same key gives the same numbers on both sides.
"""

from __future__ import annotations

import itertools
import random
import sys
import threading
import zlib
from collections import Counter
from typing import Any, Callable, Iterable

import numpy as np
import tensorflow as tf
from tensorflow.python.ops import script_ops
from tensorflow.python.util import deprecation

from .limits import SHARED_SAMPLE_SIZE
from .patching import callers, patch

_RandomState = np.random.RandomState
_callbacks: list[Any] = []
_KINDS = {
    "RandomUniform": "uniform",
    "RandomUniformInt": "uniform",
    "Multinomial": "uniform",
    "RandomStandardNormal": "normal",
    "RandomNormal": "normal",
    "TruncatedNormal": "truncated",
}
KIND_OF_OP = {
    form.format(name): kind
    for name, kind in _KINDS.items()
    for form in ("{}", "Stateless{}", "Stateless{}V2")
}


def _sample(kind: str, size: int, *key: Any) -> np.ndarray:
    # RandomState's streams are frozen across NumPy versions; Generator's are not.
    state = _RandomState(zlib.crc32(repr((kind, size, *key)).encode()))
    count = min(size, 1_000_003)
    if kind == "uniform":
        values = np.floor(state.random_sample(count) * 2**23) / 2**23
    else:
        values = state.standard_normal(count)
        while kind == "truncated" and (np.abs(values) > 2).any():
            outside = np.abs(values) > 2
            values[outside] = state.standard_normal(int(outside.sum()))
    return values.astype(np.float32)


def unit_draw(seed: int, kind: str, size: int, key: Any) -> np.ndarray:
    if size < SHARED_SAMPLE_SIZE:
        return _sample(kind, size, seed, key)
    values = _sample(kind, size, seed)
    order = _RandomState(zlib.crc32(repr((seed, key)).encode()))
    if len(values) == size:
        order.shuffle(values)
        return values
    return np.roll(np.resize(values, size), order.randint(size))


class Site:
    """One random op in a graph."""

    def __init__(self, op: Any) -> None:
        self.kind, self.name = KIND_OF_OP[op.type], op.name
        self.shape = tf.TensorShape(None)
        self.calls = 0
        self.pool: Any = None  # where its draws wait, if XLA compiles it


class IdleKeys:
    """Names the draws made between two steps: initial weights, samples, dropout in an evaluation."""

    def __init__(self, first_counts: Iterable[Any] = ()) -> None:
        """`first_counts` are the original's `counts` before its first step."""
        self._first_counts = {(kind, size): count for kind, size, count in first_counts}
        self._position = 0
        self._used: Counter[tuple[str, int]] = Counter()
        self._bases: dict[tuple[str, int], int] = {}
        self._ranks: dict[Site, int] = {}

    def move_to(self, position: int) -> None:
        self._position = position
        self._used.clear()

    def start_run(self, sites: list[Site]) -> None:
        """The ops of one run draw in no fixed order, so they are ranked by when they were made."""
        seen: Counter[tuple[str, str]] = Counter()
        self._bases, self._ranks = dict(self._used), {}
        for site in sites:
            group = (site.kind, str(site.shape.num_elements() or site.shape))
            self._ranks[site] = seen[group]
            seen[group] += 1

    def key(self, kind: str, size: int, site: Site | None = None) -> tuple[Any, ...]:
        group = (kind, size)
        number = self._bases.get(group, 0) + self._ranks[site] if site else self._used[group]
        self._used[group] = max(self._used[group], number + 1)
        if not self._position and group in self._first_counts:
            number %= self._first_counts[group]  # a program that initialises twice starts as the original did
        return ("idle", self._position, number)

    def counts(self) -> list[tuple[str, int, int]]:
        return [(*group, count) for group, count in self._used.items() if count]


def pipeline_key(site: Site) -> tuple[Any, ...]:
    """Names a draw of an input pipeline, which runs ahead of the steps, by the example that it is for.

    The op is no part of the name, since a queue's ops cannot be paired with those of a dataset.
    """
    site.calls += 1
    return ("pipeline", site.calls)


class HeldDraws:
    """Are the same whichever op asks, and when. An example is then augmented alike in any order."""

    def __init__(self, level: float, result: dict[str, Any]) -> None:
        self._level = level
        self._calls: dict[Site | None, list[int]] = {}
        self._noted: list[list[int]] = result.setdefault("held_calls", [])
        _hold_callbacks(level)

    def draw(self, kind: str, size: int, site: Site | None = None) -> np.ndarray:
        if site not in self._calls:
            self._calls[site] = [0, size]
            self._noted.append(self._calls[site])
        self._calls[site][0] += 1
        return np.full(size, self._level if kind == "uniform" else 4 * (self._level - 0.5), np.float32)


def _hold_callbacks(level: float) -> None:
    """Each call of a Python function in a pipeline starts from one state of the generators."""
    turn = threading.RLock()

    def call_back(real: Any, registry: Any, token: Any, *args: Any) -> Any:
        if is_own_callback(registry, token):
            return real(registry, token, *args)
        with turn:
            states = np.random.get_state(), random.getstate()
            np.random.seed(int(1e4 * level))
            random.seed(level)
            try:
                return real(registry, token, *args)
            finally:
                np.random.set_state(states[0])
                random.setstate(states[1])

    patch(script_ops.FuncRegistry, "__call__", call_back)


def is_own_callback(registry: Any, token: Any) -> bool:
    function = registry._funcs.get(token)
    return (getattr(function, "__module__", None) or "").startswith(__package__)


def from_unit_draws(op_type: str, inputs: Any, dtype: Any, draw: Callable[[Any], Any]) -> Any:
    """Computes what the random op would, from `draw(shape)`, which gives float32 unit draws."""
    if "Multinomial" in op_type:
        cumulative = tf.cumsum(tf.nn.softmax(tf.cast(inputs[0], tf.float32)), axis=1)
        units = draw(tf.stack([tf.shape(cumulative)[0], inputs[1]]))
        passed = tf.cast(units[:, :, None] >= cumulative[:, None, :-1], dtype)
        return tf.reduce_sum(passed, axis=2)
    units = draw(inputs[0])
    if "Int" not in op_type:
        return tf.cast(units, dtype)
    low, high = tf.cast(inputs[-2], dtype), tf.cast(inputs[-1], dtype)
    return low + tf.cast(tf.floor(tf.cast(units, tf.float64) * tf.cast(high - low, tf.float64)), dtype)


def callback(function: Callable[[np.ndarray], Any], argument: Any, dtype: Any) -> Any:
    return callback_of_many(function, [argument], dtype)


def callback_of_many(function: Callable[..., Any], arguments: list[Any], dtypes: Any) -> Any:
    # TensorFlow keeps a function only as long as its graph, and a dataset may outlive that.
    _callbacks.append(function)
    with deprecation.silence():
        return tf.compat.v1.py_func(function, arguments, dtypes, name="tflift_callback")


def replace_in_graph(op: Any, site: Site, serve: Callable[[Site, int], np.ndarray]) -> Any:
    """Returns a tensor to use in place of the random op's, filled by `serve(site, size)` at run time."""
    real = op.outputs[0]
    site.shape = real.shape

    def values(shape: np.ndarray) -> np.ndarray:
        return serve(site, int(np.prod(shape, dtype=np.int64))).reshape(shape)

    def draw(shape: Any) -> Any:
        units = callback(values, shape, tf.float32)
        units.op.tflift_site = site
        return tf.reshape(units, shape)

    result = from_unit_draws(op.type, list(op.inputs), real.dtype, draw)
    result.set_shape(real.shape)
    return result


def seed_samplers() -> None:
    """Candidate samplers cannot be built from unit draws. The same seed gives the same candidates."""
    from tensorflow.python.ops import gen_candidate_sampling_ops as samplers

    def seeded(real: Any, *args: Any, **kwargs: Any) -> Any:
        return real(*args, **{**kwargs, "seed": 1, "seed2": 2})

    for name in dir(samplers):
        if name.endswith("_candidate_sampler"):
            patch(samplers, name, seeded)


def seed_python(seed: int) -> None:
    """Seeds NumPy and `random`, also where the program asks for a fresh, unseeded generator."""
    fresh_seeds = itertools.count(1000 * seed + 1)
    private = random.Random(seed)

    def in_library() -> bool:
        names = (frame.f_globals.get("__name__", "") for frame in callers())
        name = next(name for name in names if not name.startswith(__package__))
        # The tutorial data loaders reseed NumPy for the program's own batches.
        return name.startswith(("tensorflow", "keras")) and ".learn.datasets" not in name

    def given_or_fresh(given: Any) -> Any:
        return next(fresh_seeds) if given is None and not in_library() else given

    def with_seed(real: Any, seed: Any = None, *args: Any, **kwargs: Any) -> Any:
        return real(given_or_fresh(kwargs.pop("a", seed)), *args, **kwargs)

    def randint(real: Any, *args: Any, **kwargs: Any) -> Any:
        # Keras draws its layers' seeds here, which would shift the program's own stream on one side only.
        seed_for_layer = not kwargs and len(args) < 3 and args[-1] >= 1e6 if in_library() else False
        return private.randint(1, 10**6) if seed_for_layer else real(*args, **kwargs)

    class AnyRandomState(type):
        def __instancecheck__(cls, instance: Any) -> bool:
            return isinstance(instance, _RandomState)

    class RandomState(_RandomState, metaclass=AnyRandomState):
        def __init__(self, seed: Any = None) -> None:
            super().__init__(given_or_fresh(seed))

    np.random.seed(seed)
    random.seed(seed)
    sys.modules["numpy.random"].RandomState = RandomState  # type: ignore[attr-defined]
    for owner, name in ((np.random, "seed"), (np.random, "default_rng"), (random, "seed")):
        if hasattr(owner, name):
            patch(owner, name, with_seed)
    patch(np.random, "randint", randint)
    patch(random, "randint", randint)
