"""The `tflift verify` command."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click
from rich import progress as bars
from rich.console import Console

from migrate.errors import InputError
from migrate.flags import rewriting_flags
from migrate.settings import Settings
from migrate.verify import page, runner, terminal
from migrate.verify.options import Options
from migrate.verify.report import Outcome, Report, Verdict

_OUTPUT = click.Path(dir_okay=False, writable=True, path_type=Path)
_ARGUMENTS = "tflift.program_arguments"


class _Command(click.Command):
    """Keeps what follows `--` apart, which click would read as MIGRATED."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = args.index("--") if "--" in args else len(args)
        ctx.meta[_ARGUMENTS] = args[own + 1 :]
        return super().parse_args(ctx, args[:own])

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- PROGRAM ARGS]"]


@click.command(cls=_Command, context_settings={"show_default": True})
@click.argument("original", type=click.Path(path_type=Path))
@click.argument("migrated", type=click.Path(path_type=Path), required=False)
@click.option(
    "--steps", type=click.IntRange(1), default=Options.steps, help="Steps to compare in each phase."
)
@click.option(
    "--device", type=click.Choice(["auto", "cpu", "gpu"]), default=Options.device, help="Where to train."
)
@click.option("--json", "json_file", type=_OUTPUT, help="Write the report as JSON.")
@click.option("--html", "html_file", type=_OUTPUT, help="Write the report as one web page.")
@click.option("--record", type=_OUTPUT, help="Save the original's run, to use as ORIGINAL without TF1.")
@click.option("--tf1-python", metavar="PATH", help="Runs the original.  [default: tflift's own TF 1.15.5]")
@click.option("--tf2-python", metavar="PATH", help="Runs the migrated program.  [default: this Python]")
@click.option(
    "--tf1-package",
    "tf1_packages",
    metavar="NAME",
    multiple=True,
    help="Install this for the original, in tflift's cache.",
)
@click.option(
    "--tf2-package", "tf2_packages", metavar="NAME", multiple=True, help="The same for the migrated program."
)
@click.option("--seed", type=click.IntRange(0, 10**6), default=Options.seed, help="Chooses the random draws.")
@click.option(
    "--timeout",
    type=click.IntRange(1),
    default=Options.timeout,
    help="Seconds without a step after which a program counts as hung.",
)
@rewriting_flags
@click.pass_context
def verify(
    ctx: click.Context,
    original: Path,
    migrated: Path | None,
    json_file: Path | None,
    html_file: Path | None,
    xla: bool | None,
    isolated: bool,
    fix: tuple[str, ...],
    **settings: Any,
) -> None:
    """Train both versions and check that they learn alike.

    ORIGINAL is a TF1 script or a recording. Without MIGRATED, a TF1 script is migrated in a scratch copy,
    and a script that `apply` rewrote is compared with its original. This runs both programs' code.

    Exits with 0 if they are equivalent, 1 if they diverge or the migrated one crashes, 3 if inconclusive.
    """
    rewriting = (Settings() if isolated or migrated else Settings.load([original])).with_flags(
        xla=xla, fix=fix
    )
    options = Options(arguments=ctx.meta[_ARGUMENTS], rewriting=rewriting.options, **settings)
    programs = {path.resolve() for path in (original, migrated) if path}
    for path in filter(None, (json_file, html_file, options.record)):
        if path.resolve() in programs:
            raise InputError(f"{path} is one of the programs; write the output elsewhere")
        if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
            raise InputError(f"cannot write {path}")
    report = run_showing_progress(original, migrated, options)
    if json_file:
        json_file.write_text(report.to_json(), encoding="utf-8")
    if html_file:
        html_file.write_text(page.render(report), encoding="utf-8")
    terminal.show(report, Console(highlight=False))
    ctx.exit(report.verdict.exit_code)


def run_showing_progress(original: Path, migrated: Path | None, options: Options) -> Report:
    try:
        with _terminating_like_ctrl_c(), _progress_display() as progress:
            return runner.verify(original, migrated, options, progress)
    except KeyboardInterrupt:
        return Report(Outcome(Verdict.INCONCLUSIVE, "interrupted"))


@contextmanager
def _terminating_like_ctrl_c() -> Iterator[None]:
    """Lets the scratch folders be removed when a CI job is cancelled."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _progress_display() -> Iterator[runner.Progress]:
    console = Console(stderr=True, highlight=False)
    columns = (bars.SpinnerColumn(), "{task.description}", bars.BarColumn(), "{task.fields[count]}")
    display = bars.Progress(
        *columns, bars.TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal
    )
    task = display.add_task("", count="")
    current = ""

    def update(stage: str, done: int | None, total: int | None) -> None:
        nonlocal current, task
        if stage != current:
            current = stage
            display.remove_task(task)
            task = display.add_task(stage, total=total, count="")
            if not console.is_terminal:
                if stage:
                    console.print(f"{stage}...")
            elif stage:
                display.start()
            else:
                display.stop()
        display.update(task, completed=done or 0, count=f"step {done:,}" if done else "")

    try:
        yield update
    finally:
        if console.is_terminal:
            display.stop()
