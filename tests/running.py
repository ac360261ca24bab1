"""Runs whole programs without paying for the import of TensorFlow each time."""

import atexit
import functools
import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from migrate.environment import child_variables

TIMEOUT_SECONDS = 180


@dataclass(frozen=True)
class Run:
    returncode: int  # negative when a signal ended it, as the timeout does
    stdout: str
    stderr: str

    def results(self) -> list[str]:
        """The printed lines that begin with RESULT. Fails if the program did."""
        last_words = self.stderr.strip().rpartition("\n")[2]
        assert self.returncode == 0, f"exit {self.returncode}: {last_words}\n{self.stderr[-6000:]}"
        return [line for line in self.stdout.splitlines() if line.startswith("RESULT ")]


class Runner:
    """One long-lived interpreter that forks a child for each program."""

    def __init__(self, python: Path) -> None:
        environment = child_variables() | {"TF_CPP_MIN_LOG_LEVEL": "2", "PYTHONDONTWRITEBYTECODE": "1"}
        if python != Path(sys.executable):  # with one thread, TF1's races always end the same way
            environment["TF_NUM_INTEROP_THREADS"] = "1"
        self._log = tempfile.TemporaryFile("w+")  # noqa: SIM115
        self._server = subprocess.Popen(
            [python, Path(__file__).with_name("fork_server.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env=environment,
            text=True,
        )

    def run(self, folder: Path, script: str = "train.py", *arguments: str) -> Run:
        with tempfile.TemporaryDirectory() as scratch:
            stdout, stderr = Path(scratch, "stdout"), Path(scratch, "stderr")
            request = {
                "folder": str(folder.resolve()),
                "command": [script, *arguments],
                "stdout": str(stdout),
                "stderr": str(stderr),
                "timeout": TIMEOUT_SECONDS,
            }
            print(json.dumps(request), file=self._server.stdin, flush=True)
            if not (reply := self._server.stdout.readline()):
                self._log.seek(0)
                raise RuntimeError(f"the fork server stopped:\n{self._log.read()[-3000:]}")
            return Run(int(reply), stdout.read_text(), stderr.read_text())

    def close(self) -> None:
        self._server.communicate()
        self._log.close()


@functools.cache
def runner(python: Path = Path(sys.executable)) -> Runner:
    """The runner that all tests share for an interpreter; by default the one with TensorFlow 2."""
    started = Runner(python)
    atexit.register(started.close)
    return started
