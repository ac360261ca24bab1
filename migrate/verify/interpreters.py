"""Keeps interpreters that have imported TensorFlow ready to run probes."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from pathlib import Path

from migrate import environment
from migrate.errors import InputError

_LAUNCHER = Path(__file__).parent / "probes" / "launch.py"
# Windows has no fork, and macOS's libraries do not survive one.
FORKS = sys.platform == "linux"
_PATIENCE_SECONDS = 10
# A change in one of these calls for a new interpreter. Others stay as they were at its start.
_TELLING_VARIABLES = ("PYTHONPATH", "CUDA_VISIBLE_DEVICES")


class Interpreter:
    """A process that starts importing TensorFlow at once. Without `FORKS` it can run one probe only."""

    def __init__(self, python: Path, packages: Sequence[str]) -> None:
        self.python, self.forks = python, FORKS
        self._used = False
        self._folder = tempfile.TemporaryDirectory(prefix="tflift-")
        self.log = Path(self._folder.name, "log")
        settings = json.dumps({"packages": packages, "forks": self.forks})
        with self.log.open("wb") as log:
            try:
                self._process = subprocess.Popen(
                    [python, _LAUNCHER, settings],
                    cwd=self._folder.name,
                    env=probe_variables() | {"TMPDIR": self._folder.name},
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    bufsize=0,
                    start_new_session=True,
                )
            except OSError as error:
                self._folder.cleanup()
                raise InputError(f"cannot run {python}: {error.strerror}") from error

    @property
    def available(self) -> bool:
        return (self.forks or not self._used) and self._process.poll() is None

    def start(self, folder: Path) -> None:
        """Runs the probe whose job is in that folder."""
        self._used = True
        self._order("start", folder)

    def exit_code(self, folder: Path) -> int | None:
        try:
            return int((folder / "exit").read_text())
        except FileNotFoundError:
            return self._process.poll()

    def stop(self, folder: Path) -> None:
        """Ends that probe and whatever its program started."""
        if self.forks and (folder / "log").exists():
            self._order("stop", folder)
            for _ in range(100 * _PATIENCE_SECONDS):
                if self.exit_code(folder) is not None:
                    return
                with contextlib.suppress(subprocess.TimeoutExpired):
                    self._process.wait(0.01)
        self._kill()  # it is still importing, or is the probe itself

    def close(self) -> None:
        self._kill()
        self._folder.cleanup()

    def _kill(self) -> None:
        """Probes that are still running notice, and end themselves."""
        assert self._process.stdin
        if self._process.stdin.closed:
            return
        with contextlib.suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                self._process.kill()
            else:
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._process.stdin.close()

    def _order(self, order: str, folder: Path) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # it has ended already, and its log says why
            self._process.stdin.write(json.dumps([order, str(folder)]).encode() + b"\n")


class Interpreters:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack = stack
        self._ready: dict[object, Interpreter] = {}

    def get(self, python: Path, requirements: Sequence[str]) -> Interpreter:
        variables = probe_variables()
        key = (python, tuple(requirements), FORKS, *map(variables.get, _TELLING_VARIABLES))
        if key not in self._ready or not self._ready[key].available:
            self._ready[key] = Interpreter(python, _extra_packages(python, requirements))
            self._stack.callback(self._ready[key].close)
        return self._ready[key]


_shared: ContextVar[Interpreters | None] = ContextVar("interpreters", default=None)


@contextlib.contextmanager
def shared_interpreters() -> Iterator[Interpreters]:
    """Lets all verifications in the block share one import of each TensorFlow."""
    if outer := _shared.get():
        yield outer
        return
    with contextlib.ExitStack() as stack:
        interpreters = Interpreters(stack)
        stack.callback(_shared.reset, _shared.set(interpreters))
        yield interpreters


def probe_variables() -> dict[str, str]:
    variables = {"TF_CPP_MIN_LOG_LEVEL": "2"} | environment.child_variables()
    if variables.get("PYTHONPATH"):
        entries = variables["PYTHONPATH"].split(os.pathsep)
        variables["PYTHONPATH"] = os.pathsep.join(str(Path(entry).resolve()) for entry in entries)
    return variables | {
        "PYTHONHASHSEED": "0",
        "PYTHONUNBUFFERED": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "MPLBACKEND": "Agg",
        "TF_FORCE_GPU_ALLOW_GROWTH": "true",
    }


def _extra_packages(python: Path, requirements: Sequence[str]) -> list[str]:
    """Installs packages for an interpreter into tflift's cache, and returns the folders to import from."""
    if not requirements:
        return []
    digest = hashlib.sha256(repr((str(python), sorted(requirements))).encode()).hexdigest()[:16]
    folder = environment.cache_folder() / "packages" / digest
    if not folder.exists():
        folder.parent.mkdir(parents=True, exist_ok=True)
        asked = [str(python), "-c", "import numpy; print(numpy.__version__)"]
        numpy = subprocess.run(asked, capture_output=True, text=True, check=False).stdout.strip()
        with tempfile.TemporaryDirectory(dir=folder.parent) as draft:
            # The interpreter's own NumPy comes first on the path, so the packages must suit that one.
            Path(draft, "pins.txt").write_text(f"numpy=={numpy}" if numpy else "")
            place = ["--target", f"{draft}/packages", "--constraint", f"{draft}/pins.txt"]
            environment.pip_install(python, [*place, "--", *requirements])
            with contextlib.suppress(OSError):  # another tflift was faster
                Path(draft, "packages").rename(folder)
    return [str(folder)]
