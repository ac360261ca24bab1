"""Runs one probe in a process of its own, and makes sure that it does not outlive the verification."""

from __future__ import annotations

import contextlib
import json
import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from migrate.verify.interpreters import Interpreter, probe_variables
from migrate.verify.workspace import Program

# A probe ends itself when its program hangs. This much later, it is taken to be stuck as well.
_GRACE_SECONDS = 60
_CHATTER = re.compile(
    r"^[IWE]\d{4} \S+ +\d+ \S+\.cc:\d+\]|^WARNING: All log messages|^\s*$"
    r"|^=== Source Location Trace|^external/xla/"
)

Result = dict[str, Any]


class Probe:
    """A running probe. `program` is copied into `folder`, and runs there."""

    def __init__(
        self, interpreter: Interpreter, job: dict[str, Any], folder: Path, program: Program | None = None
    ) -> None:
        self._interpreter, self._folder, self._timeout = interpreter, folder, job["timeout"]
        self.python, self.major = interpreter.python, job["tensorflow_major"]
        (folder / "tmp").mkdir(parents=True)
        variables = {"PWD": str(folder), "TMPDIR": str(folder / "tmp")}
        job = {**job, "result": str(folder / "result.json"), "progress": str(folder / "progress")}
        job |= {"root": str(folder), "moved": {}, "variables": variables}
        if program:
            copy = program.copy_to(folder / "copy" / (program.root.name or "project"))
            job |= {"root": str(copy.root), "script": os.path.relpath(copy.script, copy.folder)}
            job["old_lines"] = {
                str(copy.root / path.relative_to(program.root)): lines
                for path, lines in program.ported.items()
            }
            variables["PWD"] = str(copy.folder)
            if search_path := probe_variables().get("PYTHONPATH"):
                job["moved"] = _moved(search_path, program.root, copy.root)
                variables["PYTHONPATH"] = os.pathsep.join(job["moved"].values())
        (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")
        interpreter.start(folder)

    def __enter__(self) -> Probe:
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    def result(self, on_steps: Callable[[int], None] = lambda steps: None) -> Result:
        """Waits for its end."""
        steps, changed_at, stuck = 0, time.monotonic(), False
        while self._interpreter.exit_code(self._folder) is None and not stuck:
            time.sleep(0.02)
            with contextlib.suppress(OSError, ValueError):
                if (now := int((self._folder / "progress").read_text())) != steps:
                    steps, changed_at = now, time.monotonic()
                    on_steps(steps)
            stuck = time.monotonic() - changed_at > self._timeout + _GRACE_SECONDS
        self.stop()
        try:
            result: Result = json.loads((self._folder / "result.json").read_text(encoding="utf-8"))
        except FileNotFoundError:
            code = self._interpreter.exit_code(self._folder) or 0
            how = f"killed by signal {-code}" if code < 0 else f"ended abruptly with exit code {code}"
            if code == -9:
                how += ", which often means that memory ran out"
            result = {"ending": "hung", "error": "no response"} if stuck else {"ending": "died", "error": how}
        return {**result, "log": self._end_of_log()}

    def stop(self) -> None:
        """Ends the probe and whatever its program started."""
        self._interpreter.stop(self._folder)

    def _end_of_log(self) -> str:
        own = self._folder / "log"
        with (own if own.exists() else self._interpreter.log).open("rb") as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - 20_000))
            text = file.read().decode(errors="replace").replace(f"{self._folder / 'copy'}{os.sep}", "")
        lines = [line[:300] for line in text.splitlines() if not _CHATTER.match(line)]
        return "\n".join(lines[-25:])


def _moved(search_path: str, root: Path, copy: Path) -> dict[str, str]:
    """Returns, for each folder of a search path, the one that stands for it while the copy runs."""
    entries = [Path(entry) for entry in search_path.split(os.pathsep)]
    moved = (copy / entry.relative_to(root) if entry.is_relative_to(root) else entry for entry in entries)
    return {str(old): str(new if new.exists() else old) for new, old in zip(moved, entries, strict=True)}
