"""What the user asked for: `[tool.tflift]` in pyproject.toml, and the flags over it."""

from __future__ import annotations

import dataclasses
import glob
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from migrate.errors import InputError
from migrate.review.selection import Selection, codes_named, split_names
from migrate.walking import matcher
from transforms.options import FIXABLE, Options


@dataclass(frozen=True)
class Settings:
    """No setting names a program to run, so that it is safe to scan a stranger's repository."""

    exclude: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    fix: tuple[str, ...] = ()
    xla: bool = False
    folder: Path | None = None  # of the pyproject.toml, where the patterns start

    @classmethod
    def load(cls, paths: Sequence[str | os.PathLike[str]]) -> Settings:
        """From the nearest pyproject.toml with a `[tool.tflift]` table, at or above all of `paths`."""
        start = Path(os.path.commonpath([os.path.realpath(path) for path in paths or "."]))
        for folder in (start, *start.parents):
            file = folder / "pyproject.toml"
            try:
                if (table := _table(file)) is not None:
                    return _from_table(table, folder)
            except (OSError, ValueError, InputError) as error:
                raise InputError(f"{file}: {getattr(error, 'strerror', None) or error}") from error
        return cls()

    def with_flags(
        self,
        *,
        select: Sequence[str] = (),
        ignore: Sequence[str] = (),
        fix: Sequence[str] = (),
        xla: bool | None = None,
    ) -> Settings:
        """`ignore` adds to its setting, and `select` takes the place of both."""
        return dataclasses.replace(
            self,
            select=tuple(select or self.select),
            ignore=(*(() if select else self.ignore), *ignore),
            fix=tuple(fix or self.fix),
            xla=self.xla if xla is None else xla,
        )

    @property
    def skips(self) -> Callable[[Path], bool]:
        """Tests an absolute path. It holds even for a file that is named, as a pre-commit hook does."""
        return matcher(self.exclude, [self.folder or Path.cwd()])

    @property
    def absolute_exclude(self) -> list[str]:
        """With these, the search for files does not even enter an excluded folder."""
        return [os.path.join(glob.escape(str(self.folder or Path.cwd())), p) for p in self.exclude]

    @property
    def options(self) -> Options:
        for name in split_names(self.fix):
            if len(codes := codes_named([name])) != 1 or not codes <= FIXABLE:
                fixable = ", ".join(sorted(code.value for code in FIXABLE))
                raise InputError(f"cannot fix {name}: only {fixable} have a fix")
        return Options(xla=self.xla, fixes=codes_named(self.fix))


def _table(file: Path) -> object:
    # Most projects have no such table, and are spared the parser and its complaints.
    if not os.path.isfile(file) or b"tflift" not in (raw := file.read_bytes()):
        return None
    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    tools = tomllib.loads(raw.decode("utf-8-sig")).get("tool")
    return tools.get("tflift") if isinstance(tools, dict) else None


def _from_table(table: object, folder: Path) -> Settings:
    if not isinstance(table, dict):
        raise InputError("tool.tflift must be a table")
    defaults = {key: value for key, value in dataclasses.asdict(Settings()).items() if key != "folder"}
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in defaults:
            raise InputError(f"[tool.tflift] has no setting {key!r}; it has {', '.join(defaults)}")
        if isinstance(defaults[key], bool):
            if not isinstance(value, bool):
                raise InputError(f"{key} must be true or false")
        elif not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise InputError(f"{key} must be a list of strings")
        values[key] = tuple(value) if isinstance(value, list) else value
    settings = Settings(**values, folder=folder)
    _ = settings.options, Selection.of(settings.select, settings.ignore)  # bad codes are this file's fault
    return settings
