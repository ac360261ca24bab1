"""Spreads independent jobs over the cores, where that is safe and pays."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_MAX_WORKERS = 8
_SIZE_FOR_A_WORKER = 60_000  # characters of source; less is done before a process has paid for itself
_work: Callable[[int], Any]  # set in workers only
sharing = 1  # how many processes are at work, this one included


def spread(work: Callable[[int], _Result], sizes: Sequence[int]) -> Iterator[tuple[int, _Result]]:
    """Each number below `len(sizes)` with its result, as they get done. Results must pickle.

    Workers are forks, so `work` may be a closure. What it changes stays in the worker.
    """
    waiting = dict.fromkeys(range(len(sizes)))
    if (count := _worker_count(sizes)) > 1:
        for number, result in _in_forks(work, sorted(waiting, key=lambda job: -sizes[job]), count):
            del waiting[number]
            yield number, result
    for number in waiting:
        yield number, work(number)


def _worker_count(sizes: Sequence[int]) -> int:
    """Only Linux says whether a process has threads, and one that has cannot safely fork."""
    try:
        cores = len(os.sched_getaffinity(0)) if len(os.listdir("/proc/self/task")) == 1 else 1
    except (AttributeError, OSError):
        return 1
    beside_largest = sum(sizes) - max(sizes, default=0)
    return min(cores, _MAX_WORKERS, len(sizes), 1 + beside_largest // _SIZE_FOR_A_WORKER)


def _in_forks(work: Callable[[int], _Result], jobs: list[int], count: int) -> Iterator[tuple[int, _Result]]:
    """Stops early if processes cannot be had, or one is killed, as for want of memory."""
    import multiprocessing
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

    if multiprocessing.current_process().daemon:
        return
    try:
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("fork"), _start_worker, (work, count))
    except (OSError, NotImplementedError):
        return
    try:
        futures = {pool.submit(_do, job): job for job in jobs}
        for future in as_completed(futures):
            yield futures[future], future.result()
    except (BrokenExecutor, OSError):
        return
    finally:
        pool.shutdown(cancel_futures=True)


def _start_worker(work: Callable[[int], object], count: int) -> None:
    global _work, sharing
    _work, sharing = work, count
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports it
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(job: int) -> Any:
    return _work(job)
