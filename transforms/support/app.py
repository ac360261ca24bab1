"""Starting a program: flags and logging, on absl."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

import absl.app
import absl.flags
import absl.logging
import absl.logging.converter


class _SelfParsingFlags:
    """absl's FLAGS, except that reading a flag before app.run parses the command line, and does not fail."""

    def __getattr__(self, name: str) -> Any:
        flags = absl.flags.FLAGS
        if name in flags and not flags.is_parsed():
            flags(sys.argv, known_only=True)
        return getattr(flags, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(absl.flags.FLAGS, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(absl.flags.FLAGS, name)

    def __getitem__(self, name: str) -> Any:
        return absl.flags.FLAGS[name]

    def __setitem__(self, name: str, flag: Any) -> None:
        absl.flags.FLAGS[name] = flag

    def __iter__(self) -> Any:
        return iter(absl.flags.FLAGS)

    def __len__(self) -> int:
        return len(absl.flags.FLAGS)

    def __dir__(self) -> list[str]:
        return dir(absl.flags.FLAGS)

    def __str__(self) -> str:
        return str(absl.flags.FLAGS)

    def __call__(self, argv: list[str], known_only: bool = False) -> list[str]:
        return absl.flags.FLAGS(argv, known_only)


FLAGS = _SelfParsingFlags()


def run_app(main: Callable[[list[str]], Any] | None = None, argv: list[str] | None = None) -> None:
    """absl.app.run, except that `main` defaults to the program's own and is handed any unknown flags."""
    absl.app.run(
        main or sys.modules["__main__"].main,
        argv,
        flags_parser=lambda arguments: absl.flags.FLAGS(arguments, known_only=True),
    )


def set_verbosity(v: int | str) -> None:
    """absl.logging.set_verbosity, which also takes the levels of Python's logging module."""
    if isinstance(v, int) and v > absl.logging.DEBUG:
        v = absl.logging.converter.standard_to_absl(v)
    absl.logging.set_verbosity(v)
