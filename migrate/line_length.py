"""The line length that a project has set for its formatter or linter."""

from __future__ import annotations

import dataclasses
import re
from pathlib import Path

from transforms.options import Options

_FILES = (
    "pyproject.toml",
    "ruff.toml",
    ".ruff.toml",
    "setup.cfg",
    "tox.ini",
    ".flake8",
    ".style.yapf",
    ".pylintrc",
    "pylintrc",
    ".editorconfig",
)
# All of these formats write a setting as `key = value`.
_SETTING = re.compile(
    r"^[ \t]*(?:(?:max[-_])?line[-_]length|column_limit)[ \t]*[=:][ \t]*(\d{2,3})\b", re.MULTILINE
)
_SHORTEST = 60  # less is the limit of something else, such as commit messages


def with_line_length(options: Options, root: Path) -> Options:
    """Looks in `root`, and above it as far as the top of its repository."""
    if options.line_length:
        return options
    folders = [root, *root.parents]
    top = next((index for index, folder in enumerate(folders) if (folder / ".git").exists()), 0)
    for file in (folder / name for folder in folders[: top + 1] for name in _FILES):
        try:
            text = file.read_text(errors="replace") if file.is_file() else ""
        except OSError:
            continue
        if limit := next((int(found) for found in _SETTING.findall(text) if int(found) >= _SHORTEST), None):
            return dataclasses.replace(options, line_length=limit)
    return options
