"""The flags that `verify` shares with `scan`, `diff` and `apply`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

import click

_Command = TypeVar("_Command", bound=Callable[..., None])


def rewriting_flags(command: _Command) -> _Command:
    """Adds the parameters `xla` and `fix`."""
    command = click.option(
        "--fix",
        metavar="CODE",
        multiple=True,
        help="Mend the bug that this warning reports, which changes training. May be repeated.",
    )(command)
    return click.option("--xla", is_flag=True, help="Compile the steps that can take it with XLA.")(command)
