"""The `tflift` command. Each command imports what it needs, so only `verify` ever loads the verifier."""

from __future__ import annotations

import importlib
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from migrate.errors import InputError
from migrate.flags import ANY_PATH, complete_code, project_flags, verifying_flags

if TYPE_CHECKING:
    from migrate.api import Plan

_DEBUG_VARIABLE = "TFLIFT_DEBUG"
_PROGRAM_ARGUMENTS = "tflift.program_arguments"
_MAIN_COMMANDS = ("scan", "diff", "apply", "undo", "verify")
_VERIFYING = ("steps", "device", "tf2_python", "tf1_packages", "tf2_packages")


class _Failure(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_MAIN_COMMANDS, *(name for name in self.commands if name not in _MAIN_COMMANDS)]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tflift", prog_name="tflift")
def main() -> None:
    """Rewrite TensorFlow 1 training code as native TensorFlow 2, and prove that both train alike.

    scan, diff and apply exit with 0 if everything migrates, 1 if something is left for a person, and 2 on
    bad usage or input.
    """
    if os.environ.get("NO_COLOR"):
        click.get_current_context().color = False


@main.command()
@project_flags
@click.option("--json", "as_json", is_flag=True, help="Print the report as JSON.")
def scan(as_json: bool, **flags: Any) -> None:
    """Say what will migrate, and what needs a person."""
    import json

    from migrate import report
    from migrate.review import overview

    plan = _plan(**flags)
    for line in [json.dumps(report.as_json(plan), indent=2)] if as_json else overview.lines(plan):
        click.echo(line)
    _finish(plan, with_entry_points=as_json)


@main.command()
@project_flags
@click.option("--check", is_flag=True, help="Exit with 1 if there is anything to change.")
@click.option("--stat", is_flag=True, help="Print the size of each file's change instead.")
@click.option("--html", metavar="FILE", type=ANY_PATH, help="Write a side-by-side page, with the reasons.")
def diff(check: bool, stat: bool, html: str | None, **flags: Any) -> None:
    """Print the migration as a patch, and write no source.

    Paths in the patch start from the working folder if the project is inside it, else from its root.
    """
    from migrate.review import terminal

    if html and Path(html).resolve().suffix in (".py", ".ipynb"):
        raise InputError(f"--html {html}: that is the name of a source file; write the page elsewhere")
    plan = _plan(**flags)
    if html:
        _write_page(plan, html)
    if stat:
        for line in terminal.stat(plan, plan.changes):
            click.echo(line)
    elif sys.stdout.isatty():
        terminal.page(() if html else terminal.coloured_diff(plan, plan.changes))
    else:
        _print_patch(plan)
    _finish(plan, pending=check and bool(plan.changes))


class _Apply(click.Command):
    """With --verify, what follows `--` is for the program, as it is in `tflift verify`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        own = args.index("--") if "--" in args else len(args)
        if any(argument.partition("=")[0] == "--verify" for argument in args[:own]):
            args, ctx.meta[_PROGRAM_ARGUMENTS] = args[:own], args[own + 1 :]
        return super().parse_args(ctx, args)


@main.command(cls=_Apply)
@project_flags
@click.option(
    "--out", metavar="DIR", type=ANY_PATH, help="Write a migrated copy into this new folder instead."
)
@click.option("--interactive", "-i", is_flag=True, help="Ask about each self-contained group of changes.")
@click.option(
    "--verify",
    metavar="ENTRY",
    multiple=True,
    type=ANY_PATH,
    help="Train both versions of this script, and write only if they are equivalent. May be repeated. "
    "Its arguments follow --.",
)
@verifying_flags
def apply(out: str | None, interactive: bool, verify: tuple[str, ...], **flags: Any) -> None:
    """Rewrite the files in place; `tflift undo` takes it back.

    Modules of the project that PATH imports are migrated with it.
    """
    verifying = {name: value for name in _VERIFYING if (value := flags.pop(name))}
    if verifying and not verify:
        raise click.UsageError("--steps, --device, --tf2-python and the --tf*-package flags need --verify")
    plan = whole = _plan(in_place=out is None, **flags)
    if verify:
        from migrate.review import gate

        entries = gate.find_entries(plan, verify)
    if interactive:
        from migrate.review.interactive import choose

        plan = choose(plan)
    if verify and plan.changes:
        arguments = click.get_current_context().meta[_PROGRAM_ARGUMENTS]
        verdict = gate.verdict_on(
            plan, entries, arguments=arguments, tf1_python=flags["tf1_python"], **verifying
        )
        if verdict.exit_code:
            from migrate import report

            report.print_findings(plan)
            click.echo(f"Nothing was written, as the verdict is: {verdict.value}", err=True)
            sys.exit(verdict.exit_code)
    if out is None:
        plan.apply()
    else:
        plan.write_copy(out)
        click.echo(f"Wrote the migrated copy to {out}", err=True)
    _finish(plan, written=True, pending=plan.changes != whole.changes)


@main.command()
@click.argument("path", default=".", type=ANY_PATH)
@click.option("--force", is_flag=True, help="Also restore files that were edited since, losing the edits.")
def undo(path: str, force: bool) -> None:
    """Take the last apply back, byte for byte."""
    from migrate import api
    from migrate.review.terminal import shown

    if not (files := api.undo(path, force=force)):
        click.echo("An interrupted run had changed no file; removed what it left in .tflift", err=True)
    for file in files:
        click.echo(f"{'Restored' if file.exists() else 'Removed'} {shown(file)}", err=True)


@main.command()
@click.argument("paths", nargs=-1, required=True, type=ANY_PATH)
def support(paths: tuple[str, ...]) -> None:
    """Print a tf2_support.py for migrated files, with every method and parameter of what they use."""
    from migrate.support_file import whole_support

    click.echo(whole_support(paths), nl=False)


@main.command()
@click.argument("code", required=False, shell_complete=complete_code)
@click.option("--all", "everything", is_flag=True, help="Explain every finding, as Markdown.")
def explain(code: str | None, everything: bool) -> None:
    """Show the reason for a finding, with a before and after.

    Without CODE, list the findings.
    """
    from migrate import api
    from migrate.review import explain as pages

    if not code:
        click.echo(pages.reference() if everything else "\n".join(pages.listing()), nl=not everything)
    elif sys.stdout.isatty():
        from rich.console import Console
        from rich.markdown import Markdown

        Console().print(Markdown(api.explain(code).markdown(level=2), code_theme="ansi_dark"))
    else:
        click.echo(api.explain(code).markdown(), nl=False)


@main.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script that completes tflift's commands in a shell.

    For bash, put this in ~/.bashrc: eval "$(tflift completion bash)"
    """
    from click.shell_completion import get_completion_class

    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(main, {}, "tflift", "_TFLIFT_COMPLETE").source())


def _plan(
    paths: tuple[str, ...], xla: bool | None, fix: tuple[str, ...], isolated: bool, **flags: Any
) -> Plan:
    from migrate import api
    from migrate.review.terminal import progress_line, shown

    settings = (api.Settings() if isolated else api.Settings.load(paths)).with_flags(xla=xla, fix=fix)
    if "-" in paths:
        return _plan_of_standard_input(paths, settings=settings, **flags)
    with progress_line() as progress:
        plan = api.plan(paths, settings=settings, progress=progress, **flags)
    for path in filter(settings.skips, plan.given):
        click.echo(f"{shown(path)}: excluded by [tool.tflift]; --isolated takes it all the same", err=True)
    return plan


def _plan_of_standard_input(paths: tuple[str, ...], **flags: Any) -> Plan:
    """As if it were stdin.py, alone in the working folder."""
    import dataclasses
    import tempfile

    from migrate import api

    if len(paths) > 1 or click.get_current_context().command is apply:
        raise click.UsageError("only scan and diff read standard input, and then no other path")
    with tempfile.TemporaryDirectory(prefix="tflift-") as folder:
        (script := Path(folder, "stdin.py")).write_bytes(sys.stdin.buffer.read())
        script.with_name("pyproject.toml").touch()  # keeps imports from being sought above it
        plan = api.plan(script, **flags)
    here = Path.cwd()
    return dataclasses.replace(plan, project=dataclasses.replace(plan.project, root=here), given=(here,))


def _write_page(plan: Plan, name: str) -> None:
    page = plan.html().encode()
    try:
        Path(name).write_bytes(page)
    except OSError as error:
        raise InputError(f"cannot write {name}: {error.strerror}") from error
    click.echo(f"Wrote {name}", err=True)


def _print_patch(plan: Plan) -> None:
    from migrate.review.terminal import shown

    here = Path.cwd()
    prefix = f"{plan.root.relative_to(here).as_posix()}/" if here in plan.root.parents else ""
    click.echo(plan.diff(prefix), nl=False)
    if plan.changes and not plan.root.is_relative_to(here):
        click.echo(f"The patch applies in {shown(plan.root)}", err=True)


def _finish(
    plan: Plan, *, written: bool = False, pending: bool = False, with_entry_points: bool = True
) -> NoReturn:
    from migrate import report

    report.print_findings(plan)
    report.print_requirements(plan)
    if with_entry_points:
        report.print_entry_points(plan)
    report.print_totals(plan, written=written)
    if plan.unusable:
        sys.exit(2)
    sys.exit(1 if pending or not plan.passes else 0)


if __name__ == "__main__":
    main()
