"""Imports TensorFlow once, which takes longer than most probes do, and forks a process for each probe.

It runs no op itself: neither TensorFlow's thread pools nor a GPU context survive a fork. Orders come as
lines on standard input, and when that closes, as it does however the runner ends, so does every probe.
"""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import select
import signal
import sys
import tempfile
import traceback
from typing import Any, NoReturn

from .host import Host


def serve(settings: dict[str, Any]) -> NoReturn:
    # The program gets an empty standard input, so input() cannot hang.
    orders = os.fdopen(os.dup(0), "rb", buffering=0)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    if settings["forks"] and os.nice(0) > 0:
        # Linux shares the CPU out among sessions first, and this is a new one, so `nice` would be lost.
        with contextlib.suppress(OSError), open("/proc/self/autogroup", "w") as file:
            file.write(str(os.nice(0)))
    sys.path += settings["packages"]
    with contextlib.suppress(Exception):  # the probe tries again, and reports why not
        if not importlib.import_module("tensorflow").__version__.startswith("1."):
            importlib.import_module("keras")
    gc.freeze()  # else each probe's collector walks, and so copies, all that TensorFlow imported
    if not settings["forks"]:
        _become_probe(json.loads(orders.readline())[1], orders.fileno())

    lifeline, held_end = os.pipe()
    running: dict[str, int] = {}
    while True:
        for folder in [folder for folder, pid in running.items() if _has_ended(pid)]:
            _end(folder, running.pop(folder))
        if not select.select([orders], [], [], 0.02 if running else None)[0]:
            continue
        line = orders.readline()
        if not line:
            break
        order, folder = json.loads(line)
        if order == "start":
            running[folder] = os.fork()
            if not running[folder]:
                os.close(held_end)
                orders.close()
                os.setpgid(0, 0)
                _become_probe(folder, lifeline)
            with contextlib.suppress(OSError):  # whichever of the two comes first makes the group
                os.setpgid(running[folder], running[folder])
        elif folder in running:
            _end(folder, running.pop(folder))
    for folder, pid in running.items():
        _end(folder, pid)
    os._exit(0)


def _has_ended(pid: int) -> bool:
    """Leaves the process unreaped, so that its number cannot pass to another before its group is ended."""
    return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is not None


def _end(folder: str, pid: int) -> None:
    """Ends a probe and whatever its program started, and leaves its exit code in its folder."""
    with contextlib.suppress(OSError):
        os.killpg(pid, signal.SIGKILL)
    with contextlib.suppress(OSError):  # the program may have left its group
        os.kill(pid, signal.SIGKILL)
    status = os.waitpid(pid, 0)[1]
    with contextlib.suppress(OSError):
        with open(os.path.join(folder, "exit.part"), "w") as file:
            file.write(str(os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)))
        os.replace(file.name, os.path.join(folder, "exit"))


def _become_probe(folder: str, lifeline: int) -> NoReturn:
    try:
        log = os.open(os.path.join(folder, "log"), os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        for descriptor in (1, 2):
            os.dup2(log, descriptor)
        with open(os.path.join(folder, "job.json"), encoding="utf-8") as file:
            job = json.load(file)
        os.chdir(job["variables"]["PWD"])
        os.environ.update(job["variables"])
        tempfile.tempdir = None
        sys.path[:] = [job["moved"].get(entry, entry) for entry in sys.path]
        importlib.invalidate_caches()
        Host(job).serve(lifeline)
    except BaseException:
        traceback.print_exc()
    os._exit(1)
