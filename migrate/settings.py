"""What the user asked for."""

from __future__ import annotations

from collections.abc import Iterable

from migrate.errors import InputError
from transforms.options import FIXABLE, Options


def rewriter_options(xla: bool, fix: Iterable[str]) -> Options:
    fixable = {code.value: code for code in FIXABLE}
    names = [name.strip().upper() for names in fix for name in names.split(",")]
    for name in names:
        if name not in fixable:
            raise InputError(f"--fix {name}: only {', '.join(sorted(fixable))} have a fix")
    return Options(xla=xla, fixes=frozenset(fixable[name] for name in names))
