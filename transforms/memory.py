"""The heap and the stack, as the rewriter needs them.

Trees and analyses are millions of objects that live long and die together. Left to itself, the garbage
collector would take a third of the time, so the rewriter says when to look.
"""

from __future__ import annotations

import contextlib
import gc
import sys
from collections.abc import Callable, Iterator
from typing import TypeVar

from transforms import workers

_OBJECTS_BETWEEN_COLLECTIONS = 6_000_000  # about 600 MB; most runs end before that
_WORKERS_WITH_FULL_SHARE = 2  # more divide the same memory among them
_YOUNG_COLLECTIONS_IN_A_ROW = 2
_RECURSION_LIMIT = 12_000
_FRAME_SLOTS = 2**17
_Result = TypeVar("_Result")


@contextlib.contextmanager
def collecting_on_request() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def deep_recursion() -> Iterator[None]:
    """Each level of a long sum, an elif chain or a chain of calls takes several of the rewriter's frames."""
    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(max(limit, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(limit)


def on_one_stack(work: Callable[[], _Result]) -> _Result:
    """Calls `work` with a megabyte of room for frames.

    From 3.11, CPython maps 16 kB for frames at a time, and unmaps it when its first frame returns. Recursion
    crosses such an edge all the time. A huge frame gets a block of twice its size, and the rest is ours.
    """

    def huge_frame() -> _Result:
        return work()

    huge_frame.__code__ = huge_frame.__code__.replace(co_stacksize=_FRAME_SLOTS)
    return huge_frame()


@contextlib.contextmanager
def keeping_what_exists() -> Iterator[None]:
    """Collections in the block pass over today's objects. So forked workers do not copy them, either."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


def is_half_full() -> bool:
    """A worker should then end: the system frees its garbage far sooner than the collector finds it."""
    return 2 * gc.get_count()[0] > _share()


def _share() -> int:
    return _OBJECTS_BETWEEN_COLLECTIONS * min(workers.sharing, _WORKERS_WITH_FULL_SHARE) // workers.sharing


def collect_if_worthwhile() -> None:
    """To be called when an analysis has just been dropped."""
    young, collections, _ = gc.get_count()
    if young > _share():
        gc.collect(0 if collections < _YOUNG_COLLECTIONS_IN_A_ROW else 2)
