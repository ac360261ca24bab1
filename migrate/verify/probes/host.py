"""A probe's life: runs the user's program, and writes one result however it ends."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import runpy
import signal
import sys
import threading
import time
import traceback
from typing import Any, Callable, Iterator, NoReturn

from . import sets

_PROBES = os.path.dirname(__file__)


class Host:
    def __init__(self, job: dict[str, Any]) -> None:
        self.job = job
        self.result: dict[str, Any] = {}
        self.before_ending: Callable[[str], None] = lambda ending: None
        self._folder = os.path.realpath(os.getcwd())
        self._extra_globals: dict[str, Any] = {}
        self._pid = os.getpid()
        self._ending = threading.RLock()
        self._ending_begun = False
        self._alive_at = self._reported_at = time.monotonic()

    def serve(self, lifeline: int) -> NoReturn:
        """`lifeline` is a pipe that closes when whoever started the probe has gone."""
        threading.Thread(target=self._listen, args=(lifeline,), daemon=True).start()
        try:
            import tensorflow as tf
        except Exception as error:
            self._fail("no_tensorflow", error)
        self.result["versions"] = {"python": sys.version.split()[0], "tensorflow": tf.__version__}
        major = self.job["tensorflow_major"]
        stands_in = major == 1 and tf.__version__ == self.job["fallback"]
        if not stands_in and not tf.__version__.startswith(f"{major}."):
            self.end("no_tensorflow", f"it has TensorFlow {tf.__version__}")
        with self.guarded():
            probe = importlib.import_module("." + self.job["probe"], __package__)
            self._alive_at = time.monotonic()
            threading.Thread(target=self._watch_for_hang, daemon=True).start()
            probe.main(self)
        self.end("finished")

    def sort_sets(self) -> None:
        self._extra_globals = sets.install(self.job["root"])

    def run_program(self) -> NoReturn:
        script = self.job["script"]
        sys.argv = [script, *self.job["arguments"]]
        sys.path.insert(0, os.path.dirname(os.path.abspath(script)))
        try:
            runpy.run_path(script, self._extra_globals, run_name="__main__")
        except SystemExit as error:
            if error.code:
                self._fail("crashed", error)
        except BaseException as error:
            self._fail("crashed", error)
        self.end("finished")

    @contextlib.contextmanager
    def guarded(self) -> Iterator[None]:
        """Around our own code, so that its failure is neither blamed on the program nor caught by it."""
        try:
            yield
        except Exception as error:
            self._fail("probe_failed", error)

    def progress(self, steps: int) -> None:
        self._alive_at = time.monotonic()
        if self._alive_at - self._reported_at > 0.2:
            self._reported_at = self._alive_at
            with open(self.job["progress"], "w") as file:
                file.write(str(steps))

    def source_line(self) -> str | None:
        """Returns `file:line` of the innermost caller in the user's own code."""
        line = self._line_in(sys._getframe(1))
        # A helper thread of a library has no such caller, but the main thread waits for it at one.
        return line or self._line_in(sys._current_frames().get(threading.main_thread().ident or 0))

    def _line_in(self, frame: Any) -> str | None:
        while frame:
            path = os.path.normpath(os.path.join(self._folder, frame.f_code.co_filename))
            own = path.startswith(self.job["root"] + os.sep) and path.endswith(".py")
            if own and "tf2_support" not in path:
                old_lines = self.job["old_lines"].get(path)
                line = old_lines[frame.f_lineno - 1] if old_lines else frame.f_lineno
                return f"{os.path.relpath(path, self._folder)}:{line}"
            frame = frame.f_back
        return None

    def end(self, ending: str, error: str | None = None) -> NoReturn:
        if os.getpid() != self._pid:  # a fork of the program
            os._exit(0 if ending == "finished" else 1)
        with self._ending:
            if not self._ending_begun:
                self._ending_begun = True
                with self.guarded():
                    self.before_ending(ending)
            self.result.update(ending=ending, error=error)
            with open(self.job["result"] + ".part", "w", encoding="utf-8") as file:
                json.dump(self.result, file)
            os.replace(file.name, self.job["result"])
            for stream in (sys.stdout, sys.stderr):
                with contextlib.suppress(Exception):
                    stream.flush()
            os._exit(0)

    def _fail(self, ending: str, error: BaseException) -> NoReturn:
        frames = traceback.extract_tb(error.__traceback__)
        if ending == "crashed":
            frames[:] = [
                f for f in frames if not f.filename.startswith(_PROBES) and "runpy" not in f.filename
            ]
        text = "".join(traceback.format_exception_only(type(error), error))
        os.write(2, ("Traceback:\n" + "".join(frames.format()) + text).encode(errors="replace"))
        if isinstance(error, ModuleNotFoundError):
            self.result["missing_module"] = error.name
        first_line = next((line.strip() for line in str(error).splitlines() if line.strip()), "")
        self.end(ending, f"{type(error).__name__}: {first_line[:300]}")

    def _listen(self, lifeline: int) -> None:
        os.read(lifeline, 1)
        if hasattr(os, "killpg"):
            os.killpg(0, signal.SIGKILL)
        os._exit(1)

    def _watch_for_hang(self) -> None:
        while time.monotonic() - self._alive_at < self.job["timeout"]:
            time.sleep(0.2)
        frames = traceback.extract_stack(sys._current_frames()[threading.main_thread().ident or 0])
        frames[:] = [f for f in frames if not f.filename.startswith(_PROBES) and "runpy" not in f.filename]
        os.write(2, ("Stopped at:\n" + "".join(frames.format()[-4:])).encode(errors="replace"))
        self.end("hung", f"no training step for {self.job['timeout']:g} s")
