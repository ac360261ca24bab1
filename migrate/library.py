"""Reads files of TensorFlow 1.15, such as slim's networks, without importing it."""

from __future__ import annotations

import functools
import os
import shutil
from pathlib import Path

from migrate.errors import InputError

_LOCATE = (
    "import sys; sys.path = [folder for folder in sys.path if folder]; import importlib.util; "
    "print(importlib.util.find_spec('tensorflow_core').submodule_search_locations[0])"
)


class Library:
    """The rewriter's `library` callback. It finds or builds the TF1 environment on its first call."""

    def __init__(self, tf1_python: str | os.PathLike[str] | None = None) -> None:
        self._python = None if tf1_python is None else shutil.which(os.path.expanduser(tf1_python))
        if tf1_python is not None and self._python is None:
            raise InputError(f"{tf1_python}: not an executable file, so not a TensorFlow 1.15 interpreter")
        self.failure: str | None = None  # why the files are not available, once that is known

    def __call__(self, path: str) -> str | None:
        if self.package is None or not (file := self.package / path).is_file():
            return None
        return file.read_text(encoding="utf-8")

    @functools.cached_property
    def package(self) -> Path | None:
        import subprocess

        from migrate.environment import EnvironmentUnavailable, reference_python

        try:
            python = self._python or reference_python()
            result = subprocess.run([python, "-c", _LOCATE], capture_output=True, timeout=60, check=False)
        except (EnvironmentUnavailable, OSError, subprocess.TimeoutExpired) as error:
            self.failure = str(error)
            return None
        if result.returncode or not (lines := result.stdout.splitlines()):
            self.failure = f"{python} does not have TensorFlow 1.15: pass --tf1-python with one that does"
            return None
        return Path(os.fsdecode(lines[-1]))
