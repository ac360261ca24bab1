"""What `scan`, `diff` and `apply` say about a plan."""

from __future__ import annotations

import dataclasses
from collections import Counter
from pathlib import Path

import click

from migrate.api import Plan
from migrate.patch import count_lines
from transforms.findings import Severity

_JSON_VERSION = 1
_BLOCKING = ("needs a person", "failed")
_COLOURS = {Severity.WARNING: "yellow", Severity.TODO: "magenta", Severity.ERROR: "red"}


def shown(path: Path) -> str:
    """`path` as a terminal or an editor can open it from the working folder."""
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def file_statuses(plan: Plan) -> dict[str, str]:
    """For each file, one of `unchanged`, `automatic`, `new`, `needs a person` and `failed`."""
    statuses = dict.fromkeys(plan.project.sources, "unchanged")
    statuses |= {change.path: "new" if change.before is None else "automatic" for change in plan.changes}
    for severity, status in ((Severity.TODO, "needs a person"), (Severity.ERROR, "failed")):
        statuses |= {finding.path: status for finding in plan.findings if finding.code.severity is severity}
    return dict(sorted(statuses.items()))


def as_json(plan: Plan) -> dict[str, object]:
    """Paths are relative to `root`."""
    return {
        "version": _JSON_VERSION,
        "root": str(plan.root),
        "complete": plan.complete,
        "files": [{"path": path, "status": status} for path, status in file_statuses(plan).items()],
        "entry_points": [dataclasses.asdict(entry) for entry in plan.entry_points],
        "findings": [
            {
                **dataclasses.asdict(finding),
                "code": finding.code.value,
                "severity": finding.code.severity.value,
            }
            for finding in plan.findings
        ],
        "requirements": [dataclasses.asdict(requirement) for requirement in plan.requirements],
        "outdated_pins": [dataclasses.asdict(pin) for pin in plan.outdated_pins],
    }


def print_files(plan: Plan) -> None:
    for path, status in file_statuses(plan).items():
        if status != "unchanged":
            click.echo(f"{status:<15} {shown(plan.root / path)}")


def print_findings(plan: Plan) -> None:
    for finding in plan.findings:
        place = click.style(f"{shown(plan.root / finding.path)}:{finding.line}:{finding.column}:", bold=True)
        code = click.style(finding.code.value, fg=_COLOURS[finding.code.severity])
        click.echo(f"{place} {code} {finding.message}; {finding.advice}", err=True)


def print_requirements(plan: Plan) -> None:
    if needed := plan.requirements:
        click.echo(f"Requires {', '.join(wanted.name + wanted.specifier for wanted in needed)}", err=True)
    for pin in plan.outdated_pins:
        place = click.style(f"{shown(plan.root / pin.path)}:{pin.line}:", bold=True)
        click.echo(f"{place} {pin.text} is out of date; {pin.advice}", err=True)


def print_summary(plan: Plan, *, written: bool) -> None:
    statuses = file_statuses(plan)
    for entry in plan.entry_points:
        name = shown(plan.root / entry.path) + (f" ({', '.join(entry.styles)})" if entry.styles else "")
        if entry.complete or entry.runs:
            note = "" if entry.complete else "; it does not use the code that has TODOs"
            click.echo(f"{name}: {click.style('will run', fg='green')} on TensorFlow 2{note}", err=True)
            continue
        needed = {module for file in entry.files for module in plan.project.imports.get(file, ())}
        blocked = [path for path in sorted({*entry.files, *needed}) if statuses.get(path) in _BLOCKING]
        where = ", ".join(shown(plan.root / path) for path in blocked) or "the files above"
        click.echo(f"{name}: {click.style('will not run', fg='red')} until you mend {where}", err=True)
    click.echo(_totals(plan, statuses, written), err=True)


def _totals(plan: Plan, statuses: dict[str, str], written: bool) -> str:
    files = Counter(statuses.values())
    severities = Counter(finding.code.severity for finding in plan.findings)
    new = sum(change.before is None for change in plan.changes)
    changed = len(plan.changes) - new
    parts = [f"{_count(changed, 'file')} {'rewritten' if written else 'to rewrite'}"]
    if new:
        parts.append(f"{new} new")
    if plan.changes:
        added, removed = count_lines(plan.changes)
        parts[-1] += f" (+{added} -{removed} lines)"
    touched = {change.path for change in plan.changes}
    unchanged = sum(path not in touched and status != "failed" for path, status in statuses.items())
    parts += [f"{unchanged} unchanged", f"{files['failed']} failed"]
    left = f"{_count(severities[Severity.TODO], 'TODO')}, {_count(severities[Severity.WARNING], 'warning')}"
    return f"{', '.join(parts)}; {left}"


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
