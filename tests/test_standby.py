"""A fork can stand by only in a process without threads, so each test starts one."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
START = """
import itertools, os, sys, time
from transforms import workers
from transforms.standby import on_standby
parent = os.getpid()
workers.usable_cores = lambda: 2
"""
SCRIPTS = {
    "answers although its preparation has no end": """
with on_standby(lambda request: (request, os.getpid() != parent), itertools.count()) as ask:
    assert ask("x" * 10**6) == ("x" * 10**6, True)
    assert ask(2) == (2, False)
""",
    "leaves the job to this process if it dies": """
with on_standby(lambda n: n if os.getpid() == parent else os.kill(os.getpid(), 9), []) as ask:
    assert ask(1) == 1
with on_standby(len, (1 / 0 for _ in "x")) as ask:
    assert ask("x" * 10**6) == 10**6
""",
    "loses no error": """
with on_standby(lambda n: 1 / n, []) as ask:
    try:
        sys.exit(f"it gave {ask(0)}")
    except ZeroDivisionError:
        pass
""",
    "leaves no process and no file open": """
files = os.listdir("/proc/self/fd")
with on_standby(print, itertools.count()):
    pass
assert os.listdir("/proc/self/fd") == files
assert not open(f"/proc/self/task/{parent}/children").read()
""",
    "ends with a parent that is killed": """
with on_standby(print, itertools.count()):
    os._exit(0)
""",
    "writes what one process writes": """
from migrate import api
with_fork = api.plan("tests/programs/slim_batchnorm_resnet").changes
workers.usable_cores = lambda: 1
assert api.plan("tests/programs/slim_batchnorm_resnet").changes == with_fork != ()
""",
}


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="only Linux forks")
@pytest.mark.parametrize("name", SCRIPTS)
def test_a_standby(name):
    # Reading its output to the end also waits for any fork that it leaves behind.
    command = [sys.executable, "-c", START + SCRIPTS[name]]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
