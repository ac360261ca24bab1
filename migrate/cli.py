"""The `tflift` command. Each command imports what it needs, so only `verify` ever loads the verifier."""

from __future__ import annotations

import importlib
import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from migrate.errors import InputError
from migrate.flags import rewriting_flags

if TYPE_CHECKING:
    from migrate.api import Plan

_DEBUG_VARIABLE = "TFLIFT_DEBUG"


class _Failure(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, "verify"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        _import_own_transforms()
        if cmd_name == "verify":
            return importlib.import_module("migrate.verify.command").verify
        return super().get_command(ctx, cmd_name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _Failure(str(error)) from error
        except (click.ClickException, click.Abort, click.exceptions.Exit, BrokenPipeError):
            raise
        except Exception as error:
            if os.environ.get(_DEBUG_VARIABLE):
                raise
            raise _Failure(
                f"tflift failed with {type(error).__name__}: {error}. "
                f"Please report this, with the traceback that {_DEBUG_VARIABLE}=1 shows."
            ) from error


def _import_own_transforms() -> None:
    """PYTHONPATH often leads to the user's project, which may have a transforms.py of its own."""
    sys.path.insert(0, str(Path(__file__).parents[1]))
    try:
        importlib.import_module("transforms")
    finally:
        del sys.path[0]


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tflift", prog_name="tflift")
def main() -> None:
    """Rewrite TensorFlow 1 training code as native TensorFlow 2, and prove that both train alike.

    scan, diff and apply exit with 0 if everything migrates, 1 if something is left for a person, and 2 on
    bad usage or input.
    """


def _reads_a_project(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "--tf1-python",
        metavar="PYTHON",
        help="A Python with TensorFlow 1.15, to take slim's networks from. Default: build one if needed.",
    )(command)
    command = click.option(
        "--exclude", metavar="GLOB", multiple=True, help="Skip these files or folders. May be repeated."
    )(command)
    return click.argument("paths", metavar="PATH...", nargs=-1, required=True)(rewriting_flags(command))


def _plan(paths: tuple[str, ...], xla: bool, fix: tuple[str, ...], **flags: Any) -> Plan:
    from migrate import api, settings

    return api.plan(paths, options=settings.rewriter_options(xla, fix), **flags)


@main.command()
@_reads_a_project
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def scan(as_json: bool, **flags: Any) -> None:
    """Say what will migrate, and what needs a person."""
    from migrate import report

    plan = _plan(**flags)
    if as_json:
        click.echo(json.dumps(report.as_json(plan), indent=2))
    else:
        report.print_files(plan)
    _finish(plan)


@main.command()
@_reads_a_project
@click.option("--check", is_flag=True, help="Exit with 1 if there is anything to change.")
def diff(check: bool, **flags: Any) -> None:
    """Print the migration as a patch, and write nothing.

    Paths in the patch start from the working folder if the project is inside it, else from its root.
    """
    plan = _plan(**flags)
    here = Path.cwd()
    _print_patch(plan.diff(f"{plan.root.relative_to(here).as_posix()}/" if here in plan.root.parents else ""))
    _finish(plan, pending=check and bool(plan.changes))


@main.command()
@_reads_a_project
@click.option("--out", metavar="DIR", help="Write a migrated copy into this new folder instead.")
def apply(out: str | None, **flags: Any) -> None:
    """Rewrite the files in place; `tflift undo` takes it back.

    Modules of the project that PATH imports are migrated with it.
    """
    plan = _plan(**flags)
    if out is None:
        plan.apply()
    else:
        plan.write_copy(out)
        click.echo(f"Wrote the migrated copy to {out}", err=True)
    _finish(plan, written=True)


@main.command()
@click.argument("path", default=".")
@click.option("--force", is_flag=True, help="Also restore files that were edited since, losing the edits.")
def undo(path: str, force: bool) -> None:
    """Take the last apply back, byte for byte."""
    from migrate import api, report

    for file in api.undo(path, force=force):
        click.echo(f"{'Restored' if file.exists() else 'Removed'} {report.shown(file)}", err=True)


def _print_patch(patch: bytes) -> None:
    if not sys.stdout.isatty():
        click.echo(patch, nl=False)
        return
    colours = {"+": "green", "-": "red", "@": "cyan"}
    for line in patch.decode(errors="replace").splitlines():
        click.secho(line, fg=colours.get(line[:1]), bold=line.startswith(("+++", "---")))


def _finish(plan: Plan, *, written: bool = False, pending: bool = False) -> NoReturn:
    from migrate import report

    report.print_findings(plan)
    report.print_requirements(plan)
    report.print_summary(plan, written=written)
    if plan.unusable:
        sys.exit(2)
    sys.exit(1 if pending or not plan.complete else 0)


if __name__ == "__main__":
    main()
