"""Measures what a reader of the migrated code gets, over folders that each hold a project.

    python -m benchmarks.readability FOLDER... [--tf1-python PYTHON]

Growth is the lines of the user's own files after the migration over those before. A project counts as
declared if it has models and none is lazy. Findings are those of ruff's pyflakes rules that the input did not
have. The folders are only read. Exits with 1 if there is a finding.
"""

from __future__ import annotations

import argparse
import statistics
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from migrate.errors import InputError
from migrate.files import load_project
from migrate.library import Library
from tests.nativeness import is_support
from tests.pyflakes import new_findings
from transforms.engine import as_python3, migrate
from transforms.findings import Severity


@dataclass(frozen=True)
class Measures:
    growth: float
    support_lines: int
    models: int
    declared: int
    is_complete: bool
    findings: list[str]


def _lines(texts: Iterable[str]) -> int:
    return sum(len(text.splitlines()) for text in texts)


def measure(folder: Path, library: Library) -> Measures:
    before = {path: source.text for path, source in load_project([folder], ()).sources.items()}
    if not _lines(before.values()):
        raise InputError(f"{folder} holds no Python code")
    migration = migrate(before, library)
    after = before | migration.outputs
    return Measures(
        growth=_lines(text for path, text in after.items() if path in before) / _lines(before.values()),
        support_lines=max((_lines([text]) for path, text in after.items() if is_support(path)), default=0),
        models=len(migration.models),
        declared=sum(model.is_declared for model in migration.models),
        is_complete=all(finding.code.severity is Severity.WARNING for finding in migration.findings),
        findings=new_findings(before, after, as_python3),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--tf1-python", type=Path, help="has the source of slim's networks")
    arguments = parser.parse_args()
    library, results = Library(arguments.tf1_python), []
    print(f"{'project':44} growth support declared findings")
    for folder in (folder for folder in arguments.folders if not folder.is_file()):
        try:
            results.append(each := measure(folder, library))
        except InputError as error:
            parser.error(str(error))
        print(
            f"{folder.name:44} {each.growth:6.2f} {each.support_lines:7} {each.declared:4}/{each.models:<3}"
            f" {len(each.findings):8}{'' if each.is_complete else '  (has TODOs)'}",
            *(f"\n    {finding}" for finding in each.findings),
            flush=True,
        )
    if not results:
        parser.error("none of these is a folder")
    findings = sum(len(each.findings) for each in results)
    declared = sum(0 < each.models == each.declared for each in results)
    print(f"median growth {statistics.median(each.growth for each in results):.2f}")
    print(f"median tf2_support {statistics.median(each.support_lines for each in results):.0f} lines")
    print(f"declared models in {declared} of {len(results)} projects")
    print(f"new pyflakes findings {findings}")
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
