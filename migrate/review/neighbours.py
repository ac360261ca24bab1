"""Files that are left out of a run, although they must change with it."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from migrate.errors import Unreadable
from migrate.files import Project, decode_source
from migrate.imports import ImportFinder
from migrate.walking import python_files
from transforms.analysis.versions import is_migrated, is_tf1
from transforms.findings import Code, Finding
from transforms.legacy.parsing import PARSE_ERRORS, parse_any

# A lone script may lie in a home folder, or beside a data set.
_MOST_FILES, _MOST_ENTRIES = 5_000, 50_000
_MOST_BYTES = 4 << 20
_IMPORT = re.compile(
    r"^[ \t]*((?:from[ \t]+[\w.]+[ \t]+)?import\b[ \t]*(?:\([^)]*\)|(?:\\\n|[^\n#;])+))", re.MULTILINE
)


def importers_left_out(
    project: Project, changed: Collection[str], exclude: Sequence[str]
) -> dict[Finding, str]:
    """The files that were not given and import a module that changes, directly or not; and that module."""
    leads_to = {path: path for path in changed if path in project.sources}
    if project.root in project.folders or not leads_to:
        return {}
    files = itertools.islice(python_files(project.root, exclude, most_entries=_MOST_ENTRIES), _MOST_FILES)
    paths = (file.relative_to(project.root).as_posix() for file in files)
    others = {path: _content(project.root / path) for path in paths if path not in project.sources}
    findings = {}
    waiting = list(leads_to)
    for module in waiting:
        importers = [path for path, imported in project.imports.items() if module in imported]
        # Most files are never decoded.
        mention = _name(module).encode() if _name(module).isascii() else b""
        for path, raw in others.items():
            if path in leads_to or mention not in raw:
                continue
            if line := _line_of_import(project.root, path, text_of(project, path), module):
                message = f"this file depends on {leads_to[module]}, which becomes TF2, but was not given"
                advice = "name it too, or the whole folder, so that they are migrated together"
                findings[Finding(path, line, 1, Code.IMPORTER_LEFT_OUT, message, advice)] = leads_to[module]
                importers.append(path)
        waiting += [path for path in importers if path not in leads_to]
        leads_to |= {path: leads_to[module] for path in importers if path not in leads_to}
    return findings


def imports_left_out(project: Project) -> Iterator[Finding]:
    """Where TensorFlow code imports a TF1 module that is excluded."""
    known = project.sources.keys() | {finding.path for finding in project.findings}
    for path, imported in project.imports.items():
        for module in sorted(imported - known):
            text = text_of(project, path)
            if "tensorflow" in text and _is_tf1(project.root / module):
                line = _line_of_import(project.root, path, text, module) or 1
                message = f"{module} is still TF1, because it is excluded"
                yield Finding(path, line, 1, Code.LEFT_BEHIND, message, "migrate it with this file")


def text_of(project: Project, path: str) -> str:
    """Of a file that may be outside the run. Empty if it cannot be read."""
    return project.sources[path].text if path in project.sources else _text(project.root / path)


def _name(module: str) -> str:
    return module.removesuffix(".py").removesuffix("/__init__").rpartition("/")[2]


def _line_of_import(root: Path, path: str, text: str, module: str) -> int | None:
    """Parses only the statements that mention the module."""
    for found in _IMPORT.finditer(text):
        if _name(module) in found[1]:
            imported = ImportFinder([root], lambda folder: {}).imported_by(root / path, found[1])
            if root / module in imported:
                return text.count("\n", 0, found.start()) + 1
    return None


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes() if file.is_file() and file.stat().st_size < _MOST_BYTES else b""
    except OSError:
        return b""


def _text(file: Path) -> str:
    try:
        return decode_source(file, _content(file)).text
    except Unreadable:
        return ""


def _is_tf1(file: Path) -> bool:
    try:
        module = parse_any(file.name, _text(file)).module
    except PARSE_ERRORS:
        return False
    return not is_migrated(module) and is_tf1([module])
