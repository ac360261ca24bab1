"""Colour, paging and progress. Whatever comes from the user's files passes through `printable`."""

from __future__ import annotations

import contextlib
import dataclasses
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

import click

from migrate.patch import count_lines, unified_diff

if TYPE_CHECKING:
    from migrate.api import Change, Plan

# Control characters drive a terminal, direction marks reorder what is read, and surrogates are no text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_LINE_COLOURS = {"+": "green", "-": "red"}
_BAR_WIDTH = 30
_LOG_SECONDS = 10


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), text)


def shown(path: Path) -> str:
    """`path` as a terminal or an editor can open it from the working folder."""
    here = Path.cwd()
    return printable((path.relative_to(here) if path.is_relative_to(here) else path).as_posix())


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def page(lines: Iterable[str]) -> None:
    """Through $PAGER, or a `less` that keeps colours and leaves at once if everything fits."""
    if text := "\n".join(lines):
        os.environ["LESS"] = f"{os.environ.get('LESS', '-FX')} -R"
        click.echo_via_pager(text, color=sys.stdout.isatty() and not os.environ.get("NO_COLOR"))


def coloured_diff(plan: Plan, changes: Iterable[Change]) -> Iterator[str]:
    """For reading: the user's files come first, decoded, and a notebook shows as its code."""
    import unidiff

    for change in sorted(changes, key=lambda change: (change.before is None, change.path)):
        name = shown(plan.root / change.path)
        yield click.style("--- /dev/null" if change.before is None else f"--- a/{name}", bold=True)
        yield click.style(f"+++ b/{name}", bold=True)
        before, after = (text.encode(errors="replace") for text in plan.texts_of(change))
        patch = unified_diff([dataclasses.replace(change, path="text", before=before, after=after)])
        for hunk in (hunk for file in unidiff.PatchSet(patch.decode()) for hunk in file):
            yield click.style(str(hunk).partition("\n")[0], fg="cyan")
            for line in hunk:
                text = printable(line.line_type + line.value.removesuffix("\n"))
                yield (
                    click.style(text, fg=_LINE_COLOURS[line.line_type]) if text[0] in _LINE_COLOURS else text
                )


def stat(plan: Plan, changes: Sequence[Change]) -> Iterator[str]:
    """A line for each file, and the totals."""
    counts = {shown(plan.root / change.path): count_lines([change]) for change in changes}
    if not counts:
        return
    most = max(1, *map(sum, counts.values()))
    width = max(map(len, counts))
    for name, count in counts.items():
        plus, minus = (-(-lines * min(most, _BAR_WIDTH) // most) for lines in count)
        bar = click.style("+" * plus, fg="green") + click.style("-" * minus, fg="red")
        yield f" {name:<{width}} | {sum(count):>{len(str(most))}} {bar}"
    added, removed = count_lines(changes)
    yield (
        f" {counted(len(counts), 'file')} changed, {counted(added, 'insertion')}(+), "
        f"{counted(removed, 'deletion')}(-)"
    )


@contextlib.contextmanager
def progress_line() -> Iterator[Callable[[int, int], None]]:
    """On a terminal, one line that is redrawn and then erased. In a log, a line now and then."""
    is_live = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    start = last = monotonic()

    def draw(text: str) -> None:
        if is_live:
            click.echo(f"\x1b[K{text}\r", nl=False, err=True, color=True)

    def update(done: int, total: int) -> None:
        nonlocal last
        now = monotonic()
        text = f"Migrating: {100 * done // max(total, 1)}% after {now - start:.0f} s"
        draw(text)
        if not is_live and now - last >= _LOG_SECONDS:
            last = now
            click.echo(text, err=True)

    draw("Reading the files")
    try:
        yield update
    finally:
        draw("")
