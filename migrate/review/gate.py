"""`apply --verify`: trains the bytes that are about to be written against the files on disk."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from rich.console import Console

from migrate.api import Plan
from migrate.errors import InputError
from migrate.review.terminal import shown
from migrate.verify import Options, Verdict, shared_interpreters, terminal
from migrate.verify.command import run_showing_progress


def find_entries(plan: Plan, names: Sequence[str]) -> list[str]:
    """Each name is a path from the working folder, or else from the project's root."""
    entries = []
    for name in names:
        places = [Path(name).resolve(), (plan.root / name).resolve()]
        paths = [place.relative_to(plan.root).as_posix() for place in places if plan.root in place.parents]
        if not (known := [path for path in paths if path in plan.project.sources]):
            cause = "not among the files being migrated" if any(map(Path.exists, places)) else "No such file"
            raise InputError(f"--verify {name}: {cause}")
        entries.append(known[0])
    return list(dict.fromkeys(entries))


def verdict_on(plan: Plan, entries: Sequence[str], **options: Any) -> Verdict:
    """The first that is not `equivalent`, if any. `options` are the verifier's."""
    changed = {path for group in plan.groups for path in group.files}
    for entry in entries:
        if entry not in changed:
            raise InputError(
                f"--verify {shown(plan.root / entry)}: its program does not change, so that would prove "
                "nothing; nothing was written"
            )
    with shared_interpreters():
        for entry in entries:
            click.secho(f"Verifying {shown(plan.root / entry)}", bold=True, err=True)
            report = run_showing_progress(plan.root / entry, None, Options(plan=plan, **options))
            terminal.show(report, Console(stderr=True, highlight=False))
            if report.verdict is not Verdict.EQUIVALENT:
                return report.verdict
    unverified = [e.path for e in plan.entry_points if e.path in changed and e.path not in entries]
    if unverified:
        click.echo(f"Not verified: {', '.join(shown(plan.root / path) for path in unverified)}", err=True)
    return Verdict.EQUIVALENT
