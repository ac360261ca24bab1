"""Finds or builds the interpreter that original programs run under: TensorFlow 1.15.5, if it exists here."""

from __future__ import annotations

import os
import platform
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from migrate.locks import try_lock

if TYPE_CHECKING:
    from rich.progress import Progress

INTERPRETER_VARIABLE = "TFLIFT_TF1_PYTHON"
CACHE_VARIABLE = "TFLIFT_CACHE_DIR"
TF1_VERSION = "1.15.5"
# The last TensorFlow with estimators and tf.layers.
FALLBACK_VERSION = "2.15.1"

# For each version of TensorFlow: its Python, and what pip installs with it.
_RECIPES = {TF1_VERSION: ("3.7", "protobuf<3.21"), FALLBACK_VERSION: ("3.11", "tf-slim==1.1.0")}
_SMOKE_TEST = "import tensorflow.compat.v1 as tf; tf.disable_v2_behavior(); tf.Session().run(tf.constant(1))"
_READY_MARK = ".tflift-ready"
_WAY_OUT = f"Pass --tf1-python, or set {INTERPRETER_VARIABLE}, to use an interpreter of your own."


class EnvironmentUnavailable(Exception):
    """An interpreter could not be found or built. The message says what to do."""


def cache_folder() -> Path:
    """Returns the folder that holds everything tflift keeps for this user."""
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).expanduser().absolute()
    base = os.environ.get("XDG_CACHE_HOME") or os.environ.get("LOCALAPPDATA") or Path.home() / ".cache"
    return Path(base, "tflift")


def reference_python() -> Path:
    """Returns a Python with TF 1.15: the one in TFLIFT_TF1_PYTHON, else tflift's own, built on first use."""
    if chosen := os.environ.get(INTERPRETER_VARIABLE):
        return find_interpreter(chosen, INTERPRETER_VARIABLE)
    if not _has_tf1_wheel():
        raise EnvironmentUnavailable(
            f"TensorFlow {TF1_VERSION} was never built for {platform.machine()}. {_WAY_OUT}"
        )
    return built_python(TF1_VERSION)


def python_for_originals() -> Path:
    """Returns `reference_python`, or one with the fallback version where there can be no such thing."""
    if os.environ.get(INTERPRETER_VARIABLE) or _has_tf1_wheel():
        return reference_python()
    return built_python(FALLBACK_VERSION)


def built_python(version: str) -> Path:
    """Returns tflift's own interpreter with that version of TensorFlow, which is built on first use."""
    prefix = cache_folder() / f"tensorflow-{version}"
    if not _is_ready(prefix):
        try:
            _build_once(prefix, version)
        except OSError as error:
            raise EnvironmentUnavailable(
                f"Cannot build TensorFlow {version} in {prefix}: {error}. "
                f"Set {CACHE_VARIABLE} to a writable folder with 2 GB free. {_WAY_OUT}"
            ) from error
    return _interpreter(prefix)


def find_interpreter(name: str | Path, source: str) -> Path:
    """Returns the absolute path of a command. Links are kept: a virtual environment's Python is one."""
    found = shutil.which(os.path.expanduser(name))
    if found is None:
        raise EnvironmentUnavailable(f"{source} is {str(name)!r}, which is not an executable file.")
    return Path(found).absolute()


def child_variables() -> dict[str, str]:
    """Returns the environment, less a switch that TensorFlow 2 sets on import and TF 1.15 obeys."""
    return {name: value for name, value in os.environ.items() if name != "TF2_BEHAVIOR"}


def pip_install(python: Path, arguments: Sequence[str]) -> None:
    """Runs `pip install` under that interpreter, with the user's own index settings."""
    _run(python, "-m", "pip", "install", "--quiet", "--no-input", "--no-warn-script-location", *arguments)


def _interpreter(prefix: Path) -> Path:
    return prefix / ("python.exe" if sys.platform == "win32" else "bin/python")


def _is_ready(prefix: Path) -> bool:
    return (prefix / _READY_MARK).exists() and _interpreter(prefix).exists()


def _has_tf1_wheel() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")


def _build_once(prefix: Path, version: str) -> None:
    """Builds in place, as a conda prefix cannot be moved. The mark comes last, so a torn build is redone."""
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    prefix.parent.mkdir(parents=True, exist_ok=True)
    columns = (SpinnerColumn(finished_text="✓"), TextColumn("{task.description}"), TimeElapsedColumn())
    console = Console(stderr=True)
    python, companion = _RECIPES[version]
    console.print(f"Setting up TensorFlow {version} in {prefix} (needed once)", highlight=False)
    with Progress(*columns, console=console) as progress, _locked(prefix, progress):
        if _is_ready(prefix):
            return
        if prefix.exists():
            shutil.rmtree(prefix)
        with _stage(progress, f"Installing Python {python} from conda-forge"):
            _install_python(prefix, python)
        with _stage(progress, f"Installing TensorFlow {version}"):
            pip_install(_interpreter(prefix), [f"tensorflow=={version}", companion])
        with _stage(progress, "Checking that it runs"):
            _run(_interpreter(prefix), "-c", _SMOKE_TEST)
        (prefix / _READY_MARK).touch()


@contextmanager
def _stage(progress: Progress, description: str) -> Iterator[None]:
    task = progress.add_task(description, total=1)
    yield
    progress.advance(task)


@contextmanager
def _locked(prefix: Path, progress: Progress) -> Iterator[None]:
    """Holds a lock that the system releases even when this process is killed."""
    with prefix.with_name(prefix.name + ".lock").open("a") as file:
        if not try_lock(file.fileno()):
            with _stage(progress, "Waiting for another tflift that is building it"):
                while not try_lock(file.fileno()):
                    time.sleep(0.2)
        yield


def _install_python(prefix: Path, version: str) -> None:
    import asyncio

    import rattler

    downloads = prefix.parent / "downloads"

    async def install() -> None:
        records = await rattler.solve(
            ["conda-forge"],
            [f"python {version}.*", "pip"],
            gateway=rattler.Gateway(cache_dir=downloads / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=False)

    try:
        asyncio.run(install())
    except Exception as error:  # rattler's errors share no base class
        raise EnvironmentUnavailable(
            f"Could not install Python {version} from conda-forge: {error}\nCheck the network. {_WAY_OUT}"
        ) from error


def _run(python: Path, *arguments: str) -> None:
    # These would make that Python load, or pip write to, packages outside the environment.
    foreign = ("PYTHONPATH", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX", "PIP_REQUIRE_VIRTUALENV")
    variables = {name: value for name, value in child_variables().items() if name not in foreign}
    variables |= {"PYTHONNOUSERSITE": "1", "PIP_USER": "0"}
    done = subprocess.run(
        [python, *arguments],
        env=variables,
        cwd=python.parent,
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        ending = "\n".join(done.stderr.strip().splitlines()[-8:])
        raise EnvironmentUnavailable(f"`{python} {' '.join(arguments)}` failed:\n{ending}")
