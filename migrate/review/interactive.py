"""`apply --interactive`: asks about each group of changes. Nothing is written until the last answer."""

from __future__ import annotations

import dataclasses
import sys

import click

from migrate import report
from migrate.api import Group, Plan
from migrate.errors import InputError
from migrate.review import terminal
from migrate.review.groups import is_support

_ANSWERS = {
    "y": "apply this group",
    "n": "leave it as it is",
    "a": "apply it, and all that follow",
    "q": "leave it, and all that follow",
    "d": "show its diff, with tf2_support.py",
}


def choose(plan: Plan) -> Plan:
    """The part of `plan` that the user wants."""
    groups = plan.groups
    answers: list[str] = []
    for number, group in enumerate(groups, 1):
        if answers[-1:] in (["a"], ["q"]):
            answers.append(answers[-1])
        else:
            click.secho(f"\nGroup {number} of {len(groups)}", bold=True, err=True)
            answers.append(_ask(_alone(plan, group)))
    part = plan.only([group for group, answer in zip(groups, answers, strict=True) if answer in "ya"])
    if skipped := sorted(c.path for c in {*plan.changes} - {*part.changes} if c.before is not None):
        names = ", ".join(terminal.shown(plan.root / path) for path in skipped)
        click.echo(f"Left as it was: {names}", err=True)
    return part


def _alone(plan: Plan, group: Group) -> Plan:
    """Also without what is said of files that no group changes."""
    part = plan.only([group])
    return dataclasses.replace(
        part,
        findings=tuple(finding for finding in part.findings if finding.path in group.files),
        entry_points=tuple(entry for entry in part.entry_points if entry.path in group.files),
    )


def _ask(part: Plan) -> str:
    changes = [change for change in part.changes if not is_support(change.path)]
    while True:
        terminal.page(terminal.coloured_diff(part, changes))
        for line in terminal.stat(part, part.changes):
            click.echo(line, err=True)
        report.print_findings(part)
        report.print_entry_points(part)
        if (answer := _answer()) != "d":
            return answer
        changes = list(part.changes)


def _answer() -> str:
    while True:
        click.secho(f"Apply this group [{','.join(_ANSWERS)},?]? ", fg="blue", bold=True, nl=False, err=True)
        line = sys.stdin.readline() if sys.stdin else ""
        if not (line and sys.stdin.isatty()):
            click.echo(terminal.printable(line.strip()), err=True)  # no terminal has echoed it
        if not line:
            raise InputError("the input ended before every group had an answer; nothing was written")
        word = line.strip().lower()
        if word in (*_ANSWERS, "yes", "no", "all", "quit", "diff"):
            return word[0]
        for letter, meaning in _ANSWERS.items():
            click.echo(f"{letter}  {meaning}", err=True)
