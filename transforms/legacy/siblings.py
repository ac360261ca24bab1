"""Python 2's implicit relative imports: inside a package, `import x` looked beside the module first."""

from __future__ import annotations

import ast
import posixpath
from collections.abc import Iterator

from transforms.legacy.sources import Source
from transforms.legacy.splices import Fix
from transforms.syntax import Import

_TEST = "if __package__:"


def implicit_imports(source: Source) -> list[Import]:
    """Those that fail under Python 3, because a script elsewhere loads this module as part of its package."""
    folder = posixpath.dirname(source.path)
    project = source.sources.project
    if not folder or "absolute_import" in source.futures or f"{folder}/__init__.py" not in project.modules:
        return []
    found = [
        statement
        for statement in source.import_statements
        if any(_is_sibling(source, name) for name in _module_names(statement))
        and not source.is_guarded(statement)
        and not _is_settled(source, statement)
    ]
    return found if found and any(start != folder for start in _starting_folders(source)) else []


def fixes(source: Source) -> Iterator[Fix]:
    for statement in implicit_imports(source):
        lines = _explicit(source, statement)
        indentation = source.indentation(statement)
        if posixpath.dirname(source.path) in _starting_folders(source) and indentation is not None:
            # A script in this very folder loads it too, and then there is no package.
            step = "\t" if "\n\t" in source.text else "    "
            lines = [_TEST, *(step + line for line in lines), "else:", step + ast.unparse(statement)]
        elif isinstance(statement, ast.ImportFrom):
            start = source.text.index(statement.module or "", source.span(statement)[0] + len("from"))
            yield Fix([(start, start, ".")])
            continue
        yield Fix([source.restating(statement, lines)])


def _explicit(source: Source, statement: Import) -> list[str]:
    if isinstance(statement, ast.ImportFrom):
        return [ast.unparse(statement).replace("from ", "from .", 1)]
    lines = []
    for alias in statement.names:
        package, _, last = alias.name.rpartition(".")
        if not _is_sibling(source, alias.name):
            lines.append(f"import {ast.unparse(alias)}")
        elif alias.asname:
            lines.append(f"from .{package} import {last} as {alias.asname}")
        elif package:
            lines += [f"from . import {alias.name.partition('.')[0]}", f"from .{package} import {last} as _"]
        else:
            lines.append(f"from . import {last}")
    return lines


def _module_names(statement: Import) -> list[str]:
    if isinstance(statement, ast.Import):
        return [alias.name for alias in statement.names]
    return [] if statement.level else [statement.module or ""]


def _is_sibling(source: Source, name: str) -> bool:
    top = name.partition(".")[0]
    found = source.sources.find(source, top, 1)
    return found is not None and found is not source and found is source.sources.find(source, top, 0)


def _is_settled(source: Source, statement: Import) -> bool:
    parent = source.parent(statement)
    return isinstance(parent, ast.If) and source.code(parent).startswith(_TEST)


def _starting_folders(source: Source) -> set[str]:
    """The folders of the scripts that load the module."""
    project = source.sources.project
    scripts = (entry for entry in project.entry_modules() if source.module in project.closure(entry))
    return {posixpath.dirname(script.path) for script in scripts if not script.path.endswith("__init__.py")}
