import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest
from click.testing import CliRunner

from migrate.cli import main
from migrate.verify import shared_interpreters

PROGRAMS = Path(__file__).parents[1] / "programs" / "verify"


@dataclass(frozen=True)
class Verified:
    exit_code: int
    output: str
    report: dict[str, Any]


def run_verify(report_file: Path, *arguments: object) -> Verified:
    report_file.unlink(missing_ok=True)
    result = CliRunner().invoke(main, ["verify", "--json", str(report_file), *map(str, arguments)])
    report = json.loads(report_file.read_text()) if report_file.exists() else {}
    return Verified(result.exit_code, result.output, report)


def edit(path: Path, old: str, new: str) -> None:
    text = path.read_text()
    assert text.count(old) == 1
    path.write_text(text.replace(old, new))


@pytest.fixture(scope="package", autouse=True)
def interpreters() -> Iterator[None]:
    with shared_interpreters():
        yield


@pytest.fixture
def project(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """A copy of the test programs, as the current folder."""
    folder = shutil.copytree(PROGRAMS, tmp_path / "project")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def verify(project: Path, tf1_python: Path, monkeypatch: pytest.MonkeyPatch) -> Callable[..., Verified]:
    monkeypatch.setenv("TFLIFT_TF1_PYTHON", str(tf1_python))
    return lambda *arguments: run_verify(project.parent / "report.json", *arguments)


@pytest.fixture(scope="package")
def faithful(tmp_path_factory: pytest.TempPathFactory, tf1_python: Path) -> tuple[Verified, Path]:
    """The faithful pair's verification, and a folder with its `project`, `run.tflift` and `page.html`."""
    folder = tmp_path_factory.mktemp("faithful")
    project = shutil.copytree(PROGRAMS, folder / "project")
    outputs = ("--record", folder / "run.tflift", "--html", folder / "page.html")
    programs = (project / "original.py", project / "migrated.py")
    options = ("--tf1-python", tf1_python, "--device", "cpu", *outputs, "--", "8")
    return run_verify(folder / "report.json", *programs, *options), folder


@pytest.fixture
def recording(faithful: tuple[Verified, Path]) -> Path:
    return faithful[1] / "run.tflift"
