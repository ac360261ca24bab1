"""Starts probes in their own processes, and makes sure that none outlives the verification."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from migrate import environment
from migrate.errors import InputError
from migrate.verify.workspace import Program

_LAUNCHER = Path(__file__).parent / "probes" / "launch.py"
# A probe ends itself when its program hangs. This much later, it is taken to be stuck as well.
_GRACE_SECONDS = 60
_CHATTER = re.compile(
    r"^[IWE]\d{4} \S+ +\d+ \S+\.cc:\d+\]|^WARNING: All log messages|^\s*$"
    r"|^=== Source Location Trace|^external/xla/"
)

Result = dict[str, Any]


class Probe:
    """A probe process. It imports TensorFlow at once, but runs nothing until `start`."""

    def __init__(
        self, python: Path, job: dict[str, Any], folder: Path, program: Program | None = None
    ) -> None:
        self._folder, self._timeout = folder, job["timeout"]
        self.python, self.major = python, job["tensorflow_major"]
        folder.mkdir()
        (folder / "tmp").mkdir()
        variables = dict(os.environ)
        variables.pop("TF2_BEHAVIOR", None)  # importing TensorFlow 2 sets it, and TF 1.15 obeys it
        job = {**job, "result": str(folder / "result.json"), "progress": str(folder / "progress")}
        job["root"], start = str(folder), folder
        if program:
            copy = program.copy_to(folder / (program.root.name or "project"))
            job |= {"root": str(copy.root), "script": os.path.relpath(copy.script, copy.folder)}
            start = copy.folder
            if "PYTHONPATH" in variables:
                variables["PYTHONPATH"] = _moved(variables["PYTHONPATH"], program.root, copy.root)
        variables.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")
        variables |= {
            "PWD": str(start),
            "TMPDIR": str(folder / "tmp"),
            "PYTHONHASHSEED": "0",
            "PYTHONUNBUFFERED": "1",
            "PYTHONDONTWRITEBYTECODE": "1",
            "MPLBACKEND": "Agg",
            "TF_FORCE_GPU_ALLOW_GROWTH": "true",
        }
        (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
        with (folder / "log").open("wb") as log:
            try:
                self._process = subprocess.Popen(
                    [python, _LAUNCHER, folder / "job.json"],
                    cwd=start,
                    env=variables,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    bufsize=0,
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(f"cannot run {python}: {error.strerror}") from error

    def __enter__(self) -> Probe:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def start(self) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError):  # it has ended already, and its result says why
            self._process.stdin.write(b"\n")

    def result(self, on_steps: Callable[[int], None] = lambda steps: None) -> Result:
        """Starts it if need be, and waits for its end."""
        self.start()
        steps, changed_at, stuck = 0, time.monotonic(), False
        while self._process.poll() is None and not stuck:
            time.sleep(0.05)
            with contextlib.suppress(OSError, ValueError):
                if (now := int((self._folder / "progress").read_text())) != steps:
                    steps, changed_at = now, time.monotonic()
                    on_steps(steps)
            stuck = time.monotonic() - changed_at > self._timeout + _GRACE_SECONDS
        self.stop()
        try:
            result: Result = json.loads((self._folder / "result.json").read_text(encoding="utf-8"))
        except FileNotFoundError:
            code = self._process.returncode
            how = f"killed by signal {-code}" if code < 0 else f"ended abruptly with exit code {code}"
            if code == -9:
                how += ", which often means that memory ran out"
            result = {"ending": "hung", "error": "no response"} if stuck else {"ending": "died", "error": how}
        return {**result, "log": self._end_of_log()}

    def stop(self) -> None:
        """Ends the probe and whatever its program started."""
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

    def _end_of_log(self) -> str:
        with (self._folder / "log").open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 20_000))
            text = file.read().decode(errors="replace").replace(f"{self._folder}{os.sep}", "")
        lines = [line[:300] for line in text.splitlines() if not _CHATTER.match(line)]
        return "\n".join(lines[-25:])


def _moved(search_path: str, root: Path, copy: Path) -> str:
    entries = [Path(entry).resolve() for entry in search_path.split(os.pathsep)]
    moved = (copy / entry.relative_to(root) if entry.is_relative_to(root) else entry for entry in entries)
    return os.pathsep.join(str(new if new.exists() else old) for new, old in zip(moved, entries, strict=True))


def extra_packages(python: Path, requirements: Sequence[str]) -> list[str]:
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
