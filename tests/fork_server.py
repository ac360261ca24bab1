"""Imports TensorFlow once, then runs each requested script in a forked child.

It is started as a script, by either TensorFlow's interpreter, so it keeps to Python 3.7. It must run
no op itself: TensorFlow's thread pools do not survive a fork.
"""

import faulthandler
import importlib
import json
import os
import runpy
import signal
import sys
import traceback


def preload():
    import tensorflow as tf

    importlib.import_module("tensorflow.contrib.slim" if tf.__version__.startswith("1.") else "keras")


def run_script(request):
    """Does what `python script arguments` would do in the folder, and returns the exit status."""
    faulthandler.register(signal.SIGALRM, chain=True)  # a program that hangs says where
    signal.alarm(request["timeout"])
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, name in ((1, "stdout"), (2, "stderr")):
        os.dup2(os.open(request[name], os.O_WRONLY | os.O_CREAT), descriptor)
    os.chdir(request["folder"])
    sys.argv = request["command"]
    sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
    importlib.invalidate_caches()
    try:
        runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return stop.code or 0
        print(stop.code, file=sys.stderr)
        return 1
    except BaseException:
        traceback.print_exc()
        return 1
    return 0


def serve():
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # whatever an import prints must not pass for a reply
    preload()
    for line in sys.stdin:
        child = os.fork()
        if child == 0:
            status = 1
            try:
                status = run_script(json.loads(line))
                sys.stdout.flush()
                sys.stderr.flush()
            finally:
                os._exit(status)
        _, status = os.waitpid(child, 0)
        code = os.WEXITSTATUS(status) if os.WIFEXITED(status) else -os.WTERMSIG(status)
        print(code, file=replies, flush=True)


if __name__ == "__main__":
    serve()
