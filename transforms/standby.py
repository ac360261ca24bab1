"""Lets a second core get ready for a job while this one works out what the job is."""

from __future__ import annotations

import contextlib
import os
import pickle
import select
import signal
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn, TypeVar

from transforms import workers

_Request = TypeVar("_Request")
_Result = TypeVar("_Result")


@contextlib.contextmanager
def on_standby(
    job: Callable[[_Request], _Result], preparation: Iterable[object]
) -> Iterator[Callable[[_Request], _Result]]:
    """Gives a function that does what `job` does. Its request and result must pickle.

    A fork takes steps of `preparation` until the first call, and then answers it. If there is no fork, or
    it fails, this process does the job.
    """
    with contextlib.ExitStack() as stack:
        ends = None
        with contextlib.suppress(OSError):
            ends = _fork(job, preparation, stack) if workers.usable_cores() > 1 else None

        def ask(request: _Request) -> _Result:
            if ends and not ends[0].closed:
                with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                    with ends[0] as requests:
                        pickle.dump(request, requests)
                    return pickle.load(ends[1])
            return job(request)

        yield ask


def _fork(job: Callable[[Any], object], preparation: Iterable[object], stack: contextlib.ExitStack) -> Any:
    """Our ends of the pipes to it and from it. multiprocessing would take longer to import than it saves."""
    with contextlib.ExitStack() as theirs:
        read, write = os.pipe()
        from_us, requests = theirs.enter_context(open(read, "rb")), stack.enter_context(open(write, "wb"))
        read, write = os.pipe()
        results, to_us = stack.enter_context(open(read, "rb")), theirs.enter_context(open(write, "wb"))
        if not (process := os.fork()):
            _serve(job, preparation, from_us, to_us, requests)
    stack.callback(_end, process)
    return requests, results


def _serve(
    job: Callable[[Any], object], preparation: Iterable[object], requests: Any, results: Any, unused: Any
) -> NoReturn:
    try:
        unused.close()  # so that the pipe ends when the parent does
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # the parent reports it
        for _ in preparation:
            if select.select([requests], [], [], 0)[0]:
                break
        with results:
            pickle.dump(job(pickle.load(requests)), results)
    finally:
        os._exit(0)  # after an error, the parent does the job again, and so meets it itself


def _end(process: int) -> None:
    with contextlib.suppress(ProcessLookupError, ChildProcessError):  # where SIGCHLD is ignored
        os.kill(process, signal.SIGKILL)
        os.waitpid(process, 0)
