"""What `scan` prints: for each entry point, what migrates by itself and what needs a person."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

import click

from migrate import report
from migrate.api import Plan, Severity
from migrate.review.reasons import topics
from migrate.review.terminal import printable, shown

_COLOURS = {"automatic": "green", "new": "green", "needs a person": "magenta", "failed": "red"}


def lines(plan: Plan) -> Iterator[str]:
    statuses = report.file_statuses(plan)
    rows = _rows(plan)
    rest = set(rows)
    for entry in plan.entry_points:
        files = plan.files_of(entry)
        rest -= files
        yield report.entry_line(plan, entry, statuses)
        yield from _block(rows, files)
        yield ""
    if rest:
        yield click.style("Other files" if plan.entry_points else "No entry point was found", bold=True)
        yield from _block(rows, rest)
        yield ""


def _block(rows: dict[str, list[tuple[str, str]]], files: Collection[str]) -> Iterator[str]:
    order = ["automatic", "new", "model", "needs a person", "failed", "warnings"]
    found = [row for path in sorted(files) for row in rows.get(path, ())]
    for label, text in sorted(found, key=lambda row: order.index(row[0])):
        yield f"  {click.style(f'{label:<15}', fg=_COLOURS.get(label))} {text}"


def _rows(plan: Plan) -> dict[str, list[tuple[str, str]]]:
    """The labels and texts for each file."""
    rows: dict[str, list[tuple[str, str]]] = defaultdict(list)
    for change in plan.rewritten:
        found = [] if change.before is None else topics(*plan.texts_of(change))
        text = shown(plan.root / change.path) + (f": {', '.join(found)}" if found else "")
        rows[change.path].append(("new" if change.before is None else "automatic", text))
    for model in plan.models:
        text = f"{shown(plan.root / model.path)}: {printable(report.model_form(model))}"
        rows[model.path].append(("model", text))

    labels = {Severity.TODO: "needs a person", Severity.ERROR: "failed", Severity.WARNING: "warnings"}
    places: dict[tuple[str, str], list[str]] = defaultdict(list)
    hidden_todos = [finding for finding in plan.hidden if finding.code.severity is Severity.TODO]
    for findings, note in ((plan.findings, ""), (hidden_todos, " (hidden)")):
        for finding in findings:
            place = f"{finding.code.value} at line {plan.project.placed(finding).line}{note}"
            places[finding.path, labels[finding.code.severity]].append(place)
    for (path, label), found in places.items():
        rows[path].append((label, f"{shown(plan.root / path)}: {', '.join(dict.fromkeys(found))}"))
    return rows
