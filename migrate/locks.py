"""Locks that the system releases even when their process is killed."""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from migrate.errors import InputError

_PATIENCE_SECONDS = 30


def try_lock(descriptor: int, *, shared: bool = False) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


@contextlib.contextmanager
def locked_tree(root: Path) -> Iterator[None]:
    """Keeps other writers out of `root`, and out of the folders that hold it or lie in it.

    The folders themselves are locked, which leaves no file behind and works on a full disk.
    """
    if sys.platform == "win32":
        import tempfile

        places, flags = [Path(tempfile.gettempdir(), "tflift.lock")], os.O_RDWR | os.O_CREAT
    else:
        places, flags = [*reversed(root.parents), root], os.O_RDONLY
    deadline = time.monotonic() + _PATIENCE_SECONDS
    with contextlib.ExitStack() as stack:
        for place in places:
            # A folder above may be unreadable, and some network file systems have no locks.
            with contextlib.suppress(OSError):
                descriptor = os.open(place, flags)
                stack.callback(os.close, descriptor)
                while not try_lock(descriptor, shared=place != places[-1]):
                    if time.monotonic() > deadline:
                        raise InputError(f"{place} is locked by another process; nothing was changed")
                    time.sleep(0.02)
        yield
