"""The flags that several commands share, and what a shell completes them with."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from transforms.findings import Code

_Command = TypeVar("_Command", bound=Callable[..., None])

ANY_PATH = click.Path(readable=False)  # for completion; tflift has its own messages


def complete_code(ctx: click.Context, param: click.Parameter, start: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    from transforms.findings import Code
    from transforms.options import FIXABLE

    codes: Iterable[Code] = FIXABLE if param.name == "fix" else Code
    earlier, comma, last = start.rpartition(",")
    return [
        CompletionItem(earlier + comma + code.value, help=code.slug)
        for code in sorted(codes, key=lambda code: code.value)
        if code.value.startswith(last.upper())
    ]


def _codes_option(flag: str, help: str) -> Any:
    return click.option(flag, metavar="CODE", multiple=True, shell_complete=complete_code, help=help)


def _all_of(*decorators: Any) -> Callable[[_Command], _Command]:
    def decorate(command: _Command) -> _Command:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


rewriting_flags = _all_of(
    click.option("--xla/--no-xla", default=None, help="Compile the steps that can take it with XLA."),
    _codes_option(
        "--fix", "Mend the bug that this warning reports, which changes training. May be repeated."
    ),
    click.option("--isolated", is_flag=True, help="Do not read [tool.tflift] in pyproject.toml."),
)

project_flags = _all_of(
    click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=ANY_PATH),
    click.option(
        "--exclude", metavar="GLOB", multiple=True, help="Skip these files or folders. May be repeated."
    ),
    _codes_option("--select", "Show only these findings, such as W203,T1. May be repeated."),
    _codes_option("--ignore", "Hide these findings. A TODO that you name in full no longer fails the run."),
    rewriting_flags,
    click.option(
        "--tf1-python",
        metavar="PYTHON",
        type=ANY_PATH,
        help="A Python with TensorFlow 1.15, to take slim's networks from. Default: build one if needed.",
    ),
)

verifying_flags = _all_of(
    click.option("--steps", type=click.IntRange(1), metavar="N", help="With --verify: steps to compare."),
    click.option(
        "--device", type=click.Choice(["auto", "cpu", "gpu"]), help="With --verify: where to train."
    ),
    click.option("--tf2-python", metavar="PYTHON", type=ANY_PATH, help="With --verify: runs the migration."),
    *(
        click.option(
            f"--tf{major}-package",
            f"tf{major}_packages",
            metavar="NAME",
            multiple=True,
            help=f"With --verify: install this for the {side}, in tflift's cache.",
        )
        for major, side in ((1, "original"), (2, "migration"))
    ),
)
