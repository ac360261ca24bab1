"""Spreads independent jobs over the cores, where that is safe and pays."""

from __future__ import annotations

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

_Result = TypeVar("_Result")
_MAX_WORKERS = 8
_SIZE_FOR_A_WORKER = 60_000  # characters of source; less is done before a process has paid for itself
sharing = 1  # how many processes are at work, this one included


def spread(
    work: Callable[[int], _Result], sizes: Sequence[int], is_spent: Callable[[], bool] = lambda: False
) -> Iterator[tuple[int, _Result]]:
    """Each number below `len(sizes)` with its result, as they get done. Results must pickle.

    Workers are forks, so `work` may be a closure. What it changes stays in the worker. One for which
    `is_spent` holds after a job gives way to a new one.
    """
    waiting = dict.fromkeys(range(len(sizes)))
    if (count := _worker_count(sizes)) > 1:
        for number, result in _in_forks(work, sorted(waiting, key=lambda job: -sizes[job]), count, is_spent):
            del waiting[number]
            yield number, result
    for number in waiting:
        yield number, work(number)


def usable_cores() -> int:
    """Only Linux says whether a process has threads, and one that has cannot safely fork."""
    try:
        return len(os.sched_getaffinity(0)) if len(os.listdir("/proc/self/task")) == 1 else 1
    except (AttributeError, OSError):
        return 1


def _worker_count(sizes: Sequence[int]) -> int:
    beside_largest = sum(sizes) - max(sizes, default=0)
    return min(usable_cores(), _MAX_WORKERS, len(sizes), 1 + beside_largest // _SIZE_FOR_A_WORKER)


def _in_forks(
    work: Callable[[int], _Result], jobs: list[int], count: int, is_spent: Callable[[], bool]
) -> Iterator[tuple[int, _Result]]:
    """Stops early if processes cannot be had, or one fails or is killed, as for want of memory."""
    import multiprocessing
    from multiprocessing.connection import wait

    if multiprocessing.current_process().daemon:
        return
    waiting = jobs[::-1]
    workers: dict[Any, multiprocessing.process.BaseProcess] = {}  # by our end of the pipe to each
    ended = []
    try:
        while waiting or workers:
            while waiting and len(workers) < count:
                ours, theirs = multiprocessing.Pipe()
                arguments = (work, waiting.pop(), theirs, count, is_spent)
                worker = multiprocessing.get_context("fork").Process(
                    target=_serve, args=arguments, daemon=True
                )
                with theirs:
                    worker.start()
                workers[ours] = worker
            pipe: Any
            for pipe in wait(workers):
                job, result, takes_more = pipe.recv()
                if waiting and takes_more:
                    pipe.send(waiting.pop())
                else:
                    ended.append(_end(workers.pop(pipe), pipe))
                yield job, result
    except (EOFError, OSError):
        return
    finally:
        for process in [*ended, *(_end(process, pipe) for pipe, process in workers.items())]:
            process.join()


def _end(worker: Any, pipe: Any) -> Any:
    """Waiting for it here would leave its core idle while the system frees its memory."""
    worker.kill()
    pipe.close()
    return worker


def _serve(
    work: Callable[[int], object], job: int, pipe: Any, count: int, is_spent: Callable[[], bool]
) -> None:
    global sharing
    sharing = count
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports it
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with contextlib.suppress(Exception):  # the parent does the job again, and so meets the error itself
        while True:
            pipe.send((job, work(job), not is_spent()))
            job = pipe.recv()


def _end_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
