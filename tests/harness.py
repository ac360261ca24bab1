"""Migrates a TF1 program, runs it, and compares what it prints with what TF 1.15 printed."""

import math
import re
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from tests.nativeness import assert_native, comments
from tests.pyflakes import new_findings
from tests.running import runner
from tests.trees import write_tree
from transforms.engine import as_python3, migrate
from transforms.findings import Severity

PROGRAMS = Path(__file__).with_name("programs")
RTOL, ATOL = 2e-4, 1e-5

Library = Callable[[str], str | None]


def program_names(*prefixes: str) -> list[str]:
    names = (script.parent.name for script in PROGRAMS.glob("*/train.py"))
    return sorted(name for name in names if name.startswith(prefixes or ""))


def expected_refusal(name: str) -> str | None:
    file = PROGRAMS / name / "refusal.txt"
    return file.read_text().strip() if file.exists() else None


def expected_results(name: str) -> list[str]:
    return (PROGRAMS / name / "expected.txt").read_text().splitlines()


def copy_program(name: str, folder: Path) -> Path:
    """Programs write checkpoints and logs, so they run in a copy."""
    ignore = shutil.ignore_patterns("expected.txt", "__pycache__")
    return shutil.copytree(PROGRAMS / name, folder, ignore=ignore, dirs_exist_ok=True)


def read_sources(folder: Path) -> dict[str, str]:
    return {path.relative_to(folder).as_posix(): path.read_text() for path in sorted(folder.rglob("*.py"))}


def migrate_fully(
    sources: Mapping[str, str], library: Library | None = None, trains: bool = True
) -> dict[str, str]:
    """All sources after a migration, which must be complete, native, clean, final, and keep each comment."""
    migration = migrate(sources, library)
    unfinished = [str(f) for f in migration.findings if f.code.severity is not Severity.WARNING]
    assert not unfinished, "\n".join(unfinished)
    migrated = {**sources, **migration.outputs}
    assert_native(migrated, trains)
    lost = comments(sources) - comments(migrated)
    assert not lost, f"lost comments: {sorted(lost)}"
    linted = new_findings(sources, migrated, as_python3)
    assert not linted, f"new pyflakes findings: {linted}"
    changed = [
        path for path, text in migrate(migrated, library).outputs.items() if text != migrated.get(path)
    ]
    assert not changed, f"a second migration changes {changed}"
    return migrated


def assert_same_results(printed: Sequence[str], expected: Sequence[str]) -> None:
    """Numbers agree within the tolerances, and other words exactly."""
    assert expected, "there is nothing to compare with"
    for got, want in zip(printed, expected, strict=False):
        assert _same_line(got, want), f"printed {got!r}, TF 1.15 printed {want!r}"
    assert len(printed) == len(expected), f"printed {len(printed)} results, TF 1.15 printed {len(expected)}"


def assert_migrates(folder: Path, expected: Sequence[str], library: Library | None = None) -> None:
    """Migrates the folder in place; its train.py must then print the expected RESULT lines."""
    write_tree(folder, migrate_fully(read_sources(folder), library))
    assert_same_results(runner().run(folder).results(), expected)


def assert_prints_as_in_tf1(
    folder: Path, sources: Mapping[str, str], tf1_python: Path, trains: bool = True
) -> dict[str, str]:
    """Runs the sources under TF 1.15, then their migration, which it returns."""
    write_tree(folder, sources)
    expected = runner(tf1_python).run(folder).results()
    write_tree(folder, migrated := migrate_fully(sources, trains=trains))
    assert_same_results(runner().run(folder).results(), expected)
    return migrated


def _same_line(got: str, want: str) -> bool:
    words, wanted = (re.split(r"[\s,=\[\]()]+", line.strip()) for line in (got, want))
    return len(words) == len(wanted) and all(map(_same_word, words, wanted))


def _same_word(got: str, want: str) -> bool:
    try:
        return got == want or math.isclose(float(got), float(want), rel_tol=RTOL, abs_tol=ATOL)
    except ValueError:
        return False


def variant(program: str, takes_second: bool) -> str:
    """One of two versions of a program, in which `<<first|second>>` marks where they differ."""
    return re.sub(r"<<(.*?)\|(.*?)>>", r"\2" if takes_second else r"\1", program, flags=re.DOTALL)
