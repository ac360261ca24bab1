"""What `scan`, `diff` and `apply` say about a plan."""

from __future__ import annotations

import dataclasses
import functools
from collections import Counter

import click

from migrate.api import EntryPoint, Finding, ModelForm, Plan, Severity
from migrate.patch import count_lines
from migrate.review.terminal import counted, printable, shown

_JSON_VERSION = 1
_BLOCKING = ("needs a person", "failed")
_COLOURS = {Severity.WARNING: "yellow", Severity.TODO: "magenta", Severity.ERROR: "red"}


def file_statuses(plan: Plan) -> dict[str, str]:
    """For each file, one of `unchanged`, `automatic`, `new`, `needs a person` and `failed`."""
    statuses = dict.fromkeys(plan.project.sources, "unchanged")
    statuses |= {change.path: "new" if change.before is None else "automatic" for change in plan.changes}
    for severity, status in ((Severity.TODO, "needs a person"), (Severity.ERROR, "failed")):
        statuses |= {finding.path: status for finding in plan.left if finding.code.severity is severity}
    return dict(sorted(statuses.items()))


def as_json(plan: Plan) -> dict[str, object]:
    """Paths are relative to `root`."""
    automatic = [change.path for change in plan.rewritten]
    return {
        "version": _JSON_VERSION,
        "root": str(plan.root),
        "complete": plan.complete,
        "passes": plan.passes,
        "files": [{"path": path, "status": status} for path, status in file_statuses(plan).items()],
        "entry_points": [
            {
                **dataclasses.asdict(entry),
                "automatic": [path for path in automatic if path in files],
                "needs_a_person": [_finding_json(plan, f) for f in plan.left if f.path in files],
                "models": [_model_json(model) for model in plan.models if model.path in files],
            }
            for entry in plan.entry_points
            for files in [plan.files_of(entry)]
        ],
        "models": list(map(_model_json, plan.models)),
        "findings": [_finding_json(plan, finding) for finding in plan.findings],
        "hidden_findings": [{**_finding_json(plan, f), "waived": f in plan.waived} for f in plan.hidden],
        "also_changed": plan.also_changed,
        "groups": [[change.path for change in group.changes] for group in plan.groups],
        "requirements": [dataclasses.asdict(requirement) for requirement in plan.requirements],
        "outdated_pins": [dataclasses.asdict(pin) for pin in plan.outdated_pins],
    }


def _finding_json(plan: Plan, finding: Finding) -> dict[str, object]:
    code = finding.code
    return {
        **dataclasses.asdict(plan.project.placed(finding)),
        "code": code.value,
        "name": code.slug,
        "severity": code.severity.value,
    }


def _model_json(model: ModelForm) -> dict[str, object]:
    return {"path": model.path, "name": model.name, "form": model.form, "reason": model.reason}


def model_form(model: ModelForm) -> str:
    return f"{model.name} is {model.form}" + (f" ({model.reason})" if model.reason else "")


def entry_name(plan: Plan, entry: EntryPoint) -> str:
    return shown(plan.root / entry.path) + (f" ({', '.join(entry.styles)})" if entry.styles else "")


def outlook(plan: Plan, entry: EntryPoint, statuses: dict[str, str]) -> tuple[str, str]:
    """`will run` or `will not run`, and the rest of the sentence."""
    if entry.complete or entry.runs:
        return "will run", "on TensorFlow 2" + (
            "" if entry.complete else "; it does not use the code that has TODOs"
        )
    blocked = [path for path in sorted(plan.files_of(entry)) if statuses.get(path) in _BLOCKING]
    where = ", ".join(shown(plan.root / path) for path in blocked) or "what the findings name"
    return "will not run", f"until you mend {where}"


def entry_line(plan: Plan, entry: EntryPoint, statuses: dict[str, str]) -> str:
    verdict, rest = outlook(plan, entry, statuses)
    colour = "green" if entry.complete or entry.runs else "red"
    return f"{click.style(entry_name(plan, entry), bold=True)}: {click.style(verdict, fg=colour)} {rest}"


def print_entry_points(plan: Plan) -> None:
    statuses = file_statuses(plan)
    for entry in plan.entry_points:
        click.echo(entry_line(plan, entry, statuses), err=True)


def print_findings(plan: Plan) -> None:
    name_of = functools.cache(lambda path: shown(plan.root / path))
    for finding in map(plan.project.placed, plan.findings):
        place = click.style(f"{name_of(finding.path)}:{finding.line}:{finding.column}:", bold=True)
        code = click.style(finding.code.value, fg=_COLOURS[finding.code.severity])
        words = " ".join(f"{finding.message}; {finding.advice}".split("\n"))
        click.echo(f"{place} {code} {printable(words)}", err=True)


def print_requirements(plan: Plan) -> None:
    if needed := plan.requirements:
        click.echo(f"Requires {', '.join(wanted.name + wanted.specifier for wanted in needed)}", err=True)
    for pin in plan.outdated_pins:
        place = click.style(f"{shown(plan.root / pin.path)}:{pin.line}:", bold=True)
        click.echo(f"{place} {printable(pin.text)} is out of date; {pin.advice}", err=True)


def print_totals(plan: Plan, *, written: bool) -> None:
    if others := plan.also_changed:
        names = ", ".join(shown(plan.root / path) for path in others)
        click.echo(f"Imported, and {'changed' if written else 'must change'} with it: {names}", err=True)
    if plan.findings:
        first = min(plan.findings, key=lambda finding: finding.code.value[0])  # the gravest
        click.secho(f"For a reason and an example: tflift explain {first.code.value}", dim=True, err=True)
    click.echo(totals(plan, written=written), err=True)


def totals(plan: Plan, *, written: bool) -> str:
    statuses = file_statuses(plan)
    new = sum(change.before is None for change in plan.changes)
    changed = len(plan.changes) - new
    parts = [f"{counted(changed, 'file')} {'rewritten' if written else 'to rewrite'}"]
    if new:
        parts.append(f"{new} new")
    if plan.changes:
        added, removed = count_lines(plan.changes)
        parts[-1] += f" (+{added} -{removed} lines)"
    touched = {change.path for change in plan.changes}
    unchanged = sum(path not in touched and status != "failed" for path, status in statuses.items())
    parts += [f"{unchanged} unchanged", f"{Counter(statuses.values())['failed']} failed"]
    left = (_tally(plan, Severity.TODO, "TODO"), _tally(plan, Severity.WARNING, "warning"))
    return f"{', '.join(parts)}; {', '.join(left)}"


def _tally(plan: Plan, severity: Severity, noun: str) -> str:
    """Hidden findings are counted too."""
    listed, hidden, waived = (
        sum(finding.code.severity is severity for finding in findings)
        for findings in (plan.findings, plan.hidden, plan.waived)
    )
    notes = [f"{n} {how}" for n, how in ((waived, "ignored"), (hidden - waived, "not shown")) if n]
    return counted(listed + hidden, noun) + (f" ({', '.join(notes)})" if notes else "")
