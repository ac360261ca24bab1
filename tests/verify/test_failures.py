"""Programs that crash, hang or are interrupted, and bad usage."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import time
import zipfile

import pytest

from migrate.verify import interpreters
from tests.verify.conftest import edit

STARTS_A_CHILD_AND_WAITS = """
import os, subprocess, time
child = subprocess.Popen(["sleep", "600"])
with open({path!r} + ".part", "w") as file:
    file.write("%d %d" % (os.getpid(), child.pid))
os.replace(file.name, {path!r})
time.sleep(600)
"""


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.1)
    return condition()


def all_ended(pid_file):
    listing = ["ps", "-o", "stat=", "-p", ",".join(pid_file.read_text().split())]
    states = subprocess.run(listing, capture_output=True, text=True, check=False).stdout.split()
    return all(state.startswith("Z") for state in states)


@pytest.fixture
def pid_file(project):
    path = project.parent / "pids"
    (project / "waits.py").write_text(STARTS_A_CHILD_AND_WAITS.format(path=str(path)))
    return path


def test_a_crash_after_training_is_the_migrated_programs(verify, project):
    edit(project / "migrated.py", 'os.makedirs("logs")', 'raise ValueError("no such plot")')
    result = verify("original.py", "migrated.py", "--", "2")
    assert (result.exit_code, result.report["verdict"]) == (1, "crashed")
    assert "ValueError: no such plot" in result.report["reason"]
    assert 'File "migrated.py"' in result.report["log"]


def test_a_missing_package_is_inconclusive_and_says_what_to_do(verify, project):
    edit(project / "original.py", "import os", "import os, absent_plotter")
    result = verify("original.py", "migrated.py")
    assert (result.exit_code, result.report["verdict"]) == (3, "inconclusive")
    assert "absent_plotter" in result.report["reason"]
    assert "--tf1-package" in result.report["reason"]


def test_a_program_that_is_killed_has_crashed(verify, project, recording):
    (project / "killed.py").write_text("import os\nprint('last words')\nos.kill(os.getpid(), 9)\n")
    result = verify(recording, "killed.py")
    assert (result.report["verdict"], result.report["log"]) == ("crashed", "last words")
    assert "signal 9" in result.report["reason"]


def test_an_original_that_never_trains_is_inconclusive(verify):
    result = verify("original.py", "migrated.py", "--", "0")
    assert result.exit_code == 3
    assert "no training step" in result.report["reason"]


def test_nan_in_both_programs_is_not_agreement(verify, project):
    edit(project / "original.py", "0.01 * tf.nn", "np.nan * tf.nn")
    edit(project / "migrated.py", "0.01 * tf.nn", "np.nan * tf.nn")
    result = verify("original.py", "migrated.py", "--", "2")
    assert result.exit_code == 3
    assert "NaN" in result.report["reason"]


@pytest.mark.parametrize("forks", [interpreters.FORKS, False])
def test_a_hang_is_reported_with_its_line_and_leaves_no_process(verify, pid_file, monkeypatch, forks):
    monkeypatch.setattr(interpreters, "FORKS", forks)
    result = verify("waits.py", "migrated.py", "--timeout", "1")
    assert result.exit_code == 3
    assert "hung" in result.report["reason"]
    assert "time.sleep(600)" in result.report["log"]
    assert wait_until(lambda: all_ended(pid_file), 10)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_verification_leaves_no_process(project, pid_file, tf1_python, how):
    scratch = project.parent / "scratch"
    scratch.mkdir()
    start = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); import migrate.cli as c"
    command = [sys.executable, "-c", f"{start}; c.main()", "verify", "waits.py", "migrated.py"]
    variables = {**os.environ, "TMPDIR": str(scratch), "TFLIFT_TF1_PYTHON": str(tf1_python)}
    with contextlib.ExitStack() as stack:
        process = stack.enter_context(
            subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True)
        )
        stack.callback(process.kill)
        assert wait_until(pid_file.exists)
        process.send_signal(how)
        output = process.communicate(timeout=30)[0]
    assert wait_until(lambda: all_ended(pid_file), 10)
    if how == signal.SIGINT:
        assert (process.returncode, output.strip()) == (3, "inconclusive: interrupted")
        assert not os.listdir(scratch)


def test_asking_for_a_gpu_without_one_is_an_error(verify, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    result = verify("original.py", "migrated.py", "--device", "gpu")
    assert result.exit_code == 2
    assert "sees no GPU" in result.output


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.py"], "absent.py: No such file"),
        ([".", "migrated.py"], "not a readable file"),
        (["original.py", "migrated.py", "--tf2-python", "absent/python"], "not an executable file"),
        (["original.py", "migrated.py", "--html", "migrated.py"], "is one of the programs"),
        (["original.py", "migrated.py", "--record", "absent/run"], "cannot write"),
        (["original.py", "--steps", "0"], "--steps"),
        (["newer.zip", "migrated.py"], "format 99"),
        (["newer.zip"], "name the migrated program"),
        (["torn.zip", "migrated.py"], "not a readable recording"),
        (["plain.py"], "nothing to migrate"),
    ],
)
def test_bad_input(verify, project, arguments, message):
    with zipfile.ZipFile(project / "newer.zip", "w") as archive:
        archive.writestr("recording.json", json.dumps({"format": 99}))
    (project / "torn.zip").write_bytes((project / "newer.zip").read_bytes()[:40])
    (project / "plain.py").write_text("print(1)\n")
    result = verify(*arguments)
    assert result.exit_code == 2
    assert message in result.output
