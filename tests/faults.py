"""Runs an apply or an undo in a forked process, and makes it fail or kills it."""

import errno
import os
import random
import signal
import sys
import time
import traceback

from migrate import journal
from migrate.errors import InputError
from tests.trees import snapshot

DONE, REFUSED, INTERRUPTED, NO_SUCH_STEP, CRASHED = range(5)
_WRITES = {"os.chmod", "os.chown", "os.mkdir", "os.remove", "os.rename", "os.rmdir", "os.utime", "fsync"}


def start(action):
    """The child exits with what `action` returns, or with one of the codes above."""
    if child := os.fork():
        return child
    code = CRASHED
    try:
        code = action() or DONE
    except InputError:
        code = REFUSED
    except KeyboardInterrupt:
        code = INTERRUPTED
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(code)


def finish(child):
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def with_fault(action, step, fault):
    """Calls `fault(event, is_first)` in front of that write of the action, and of every later one.

    The writes are those that Python's audit events report, so none can be forgotten here.
    """

    def run():
        count, fsync = 0, os.fsync

        def audit(event, arguments):
            nonlocal count
            if event in _WRITES or (event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)):
                count += 1
                if count > step:
                    fault(event, count == step + 1)

        os.fsync = lambda descriptor: sys.audit("fsync") or fsync(descriptor)
        sys.addaudithook(audit)
        action()
        return DONE if count > step else NO_SUCH_STEP

    return finish(start(run))


def io_error(event, is_first):
    if is_first:
        raise OSError(errno.EIO, os.strerror(errno.EIO))


def full_disk(event, is_first):
    if event in ("open", "os.mkdir", "fsync"):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def disk_gone(event, is_first):
    raise OSError(errno.EROFS, os.strerror(errno.EROFS))


def ctrl_c(event, is_first):
    if is_first:
        raise KeyboardInterrupt


def kill(event, is_first):
    os.kill(os.getpid(), signal.SIGKILL)


def own_files(root):
    """The snapshot, less tflift's state and staged files."""
    return {path: value for path, value in snapshot(root).items() if ".tflift" not in path}


def state_of(root, before, after):
    """`old`, `new` or `mixed`. Fails unless each file has exactly its old or its new bytes and mode."""
    now = own_files(root)
    files = [path for path in {*before, *after, *now} if (now.get(path) or after[path])[1] is not None]
    for path in files:
        assert now.get(path) in (before.get(path), after.get(path)), f"{path} is torn or lost"
    for name, whole in (("old", before), ("new", after)):
        if all(now.get(path) == whole.get(path) for path in files):
            return name
    return "mixed"


def assert_undo_restores(root, before):
    if (root / journal.STATE_FOLDER).exists():
        journal.undo(root)
    assert snapshot(root) == before


def random_kills(root, changes, count, seed):
    """Sends SIGKILL at a random time of an apply or, one time in four, of an undo. Yields what each left."""

    def apply():
        journal.apply(root, changes)

    def undo():
        journal.undo(root)

    def timed(action):
        began = time.perf_counter()
        assert finish(start(action)) == DONE
        return time.perf_counter() - began

    before, seconds = snapshot(root), {apply: timed(apply)}
    after, seconds[undo] = own_files(root), timed(undo)
    choices = random.Random(seed)
    while count:
        if (action := choices.choice([apply, apply, apply, undo])) is undo:
            apply()
        child = start(action)
        time.sleep(choices.uniform(0, seconds[action]))
        os.kill(child, signal.SIGKILL)
        code = finish(child)
        assert code in (DONE, -signal.SIGKILL)
        state = state_of(root, before, after)
        assert_undo_restores(root, before)
        # The window follows the machine's load, so that kills keep landing from start to end.
        seconds[action] *= 0.8 if code == DONE else 1.03
        if code != DONE:
            count -= 1
            yield state
