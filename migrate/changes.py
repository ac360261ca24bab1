"""Turns the rewriter's text into bytes to write. One unwritable file holds back its whole program."""

from __future__ import annotations

import dataclasses
import os
import posixpath
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from migrate.errors import InputError, Unreadable
from migrate.files import Project
from migrate.journal import Change
from migrate.source import Source
from migrate.writing import why_unwritable
from transforms import bundle
from transforms.findings import Code, Finding
from transforms.legacy.broken import merge_marker_line
from transforms.result import EntryPoint, Migration

_REPORT_IT = "the file was left as it is; please report this as a bug in tflift"


def checked(
    project: Project, migration: Migration, *, in_place: bool
) -> tuple[tuple[Change, ...], Migration]:
    """What can be written, and the migration as it then is. Read-only files are no obstacle to a copy."""
    texts = sorted(migration.outputs.items())
    outcomes = {path: _change(project, path, text, text in migration.compiled) for path, text in texts}
    changes = {p: c for p, c in outcomes.items() if isinstance(c, Change) and c.before != c.after}
    obstacles = {path: outcome for path, outcome in outcomes.items() if isinstance(outcome, Finding)}
    obstacles |= _disagreeing_links(project, changes)
    if in_place:
        obstacles |= _read_only(project.root, changes)
    held = _held_back(project, migration.outputs, obstacles) if obstacles else {}

    findings = [*project.findings, *obstacles.values()]
    for path in held.keys() & project.sources.keys() - obstacles.keys():
        if not bundle.is_bundle(migration.outputs[path]):
            message = f"this is left as it is, because it must change together with {held[path]}"
            findings.append(Finding(path, 1, 1, Code.LEFT_BEHIND, message, "mend that first"))
    for finding in migration.findings:
        if finding.path not in held and finding.path not in project.unread:
            findings.append(_with_merge_markers(project, finding))
    for path, source in project.sources.items():
        findings += source.remarks(path, is_changed=path in changes and path not in held)

    failed = {*held, *project.unread}

    def entry_point(entry: EntryPoint) -> EntryPoint:
        is_written = failed.isdisjoint(_closure(project, entry.files)) if failed else True
        return entry if is_written else dataclasses.replace(entry, complete=False, runs=False)

    kept = {path: change for path, change in changes.items() if path not in held}
    return tuple({change.path: change for change in kept.values()}.values()), dataclasses.replace(
        migration,
        outputs={change.path: migration.outputs[path] for path, change in kept.items()},
        findings=sorted(findings, key=lambda f: (f.path, f.line, f.column, f.code.value)),
        entry_points=list(map(entry_point, migration.entry_points)),
        models=[model for model in migration.models if model.path not in held],
        programs=[
            files | {kept[path].path for path in files if path in kept} for files in migration.programs
        ],
    )


def _change(project: Project, path: str, text: str, is_compiled: bool) -> Change | Finding:
    """A link is never replaced: the change goes to the file that it leads to."""
    file = project.root / path
    real = Path(os.path.realpath(file))
    if not real.is_relative_to(project.root):
        message = f"is a link to {real}, outside the project"
        advice = "run tflift on a folder that holds both, or replace the link by a copy"
        return Finding(path, 1, 1, Code.UNREADABLE, message, advice)

    source = project.sources.get(path)
    if source is None and os.path.lexists(file):
        try:
            source = Source.decode(file.read_bytes())
        except (OSError, Unreadable) as error:
            raise InputError(f"{file} is in the way of a file that tflift writes: {error}") from error
    if source and bundle.is_bundle(text):
        text = _extended_support(file, source.text, text)
    elif source and path not in project.sources and source.text != text:
        raise InputError(f"{file} is in the way of a file that tflift writes; rename it")

    try:
        if not (is_compiled or bundle.is_bundle(text)):  # the bundler compiles what it does not merely copy
            compile(text, path, "exec", dont_inherit=True)
        content = source.encode(text) if source else text.encode()
    except (SyntaxError, ValueError) as error:
        return Finding(path, 1, 1, Code.INTERNAL, f"the migrated code does not compile: {error}", _REPORT_IT)
    return Change(real.relative_to(project.root).as_posix(), source.raw if source else None, content)


def _extended_support(file: Path, old: str, new: str) -> str:
    """Programs that were migrated earlier share the file, so it only ever grows."""
    if not bundle.is_bundle(old):
        raise InputError(f"{file} was not written by tflift, which needs that name; rename it")
    try:
        return bundle.extended(old, new)
    except SyntaxError as error:
        raise InputError(f"{file}:{error.lineno}: {error.msg}") from error


def _disagreeing_links(project: Project, changes: Mapping[str, Change]) -> dict[str, Finding]:
    """A file that programs use under several names can only be migrated one way."""
    obstacles = {}
    used = project.texts() if project.links else {}
    for link, real in project.links.items():
        names = [name for name in used if project.links.get(name, name) == real]
        if len({changes[name].after if name in changes else None for name in names}) > 1:
            message = f"{link} is a link to {real}, and their programs need different changes to it"
            for name in changes.keys() & names:
                obstacles[name] = Finding(name, 1, 1, Code.UNREADABLE, message, "replace the link by a copy")
    return obstacles


def _read_only(root: Path, changes: Mapping[str, Change]) -> dict[str, Finding]:
    """If nothing at all is writable, a preview is still of use. It is the apply that then refuses."""
    causes = {path: why_unwritable(root / change.path) for path, change in changes.items()}
    if all(causes[path] for path, change in changes.items() if change.before is not None):
        return {}
    advice = "make it writable, or use apply --out"
    return {
        path: Finding(path, 1, 1, Code.UNREADABLE, cause, advice) for path, cause in causes.items() if cause
    }


def _held_back(project: Project, outputs: Mapping[str, str], obstacles: Collection[str]) -> dict[str, str]:
    """Each output that is not to be written, with the obstacle that it is tied to."""
    generated = {p for p, text in outputs.items() if p not in project.sources or bundle.is_bundle(text)}
    programs = []
    for path in project.sources.keys() - generated:
        own = _closure(project, [path]) & outputs.keys() - generated
        programs.append((own, _generated_for(path, own, outputs, generated)))

    held = {path: path for path in sorted(obstacles)}
    waiting = list(held)
    for path in waiting:
        real = project.links.get(path, path)
        tied = {name for name in outputs if project.links.get(name, name) == real}
        if path in obstacles or path not in generated:
            tied.update(*(own for own, needed in programs if path in own or path in needed))
        waiting += sorted(tied - held.keys())
        held = dict.fromkeys(tied, held[path]) | held
    wanted = {name for own, needed in programs if own.isdisjoint(held) for name in needed}
    return dict.fromkeys(generated - wanted, waiting[0]) | held


def _generated_for(
    path: str, own: Iterable[str], outputs: Mapping[str, str], generated: set[str]
) -> set[str]:
    """The files that tflift adds and that the script at `path` imports, given its migrated modules."""

    def is_imported(file: str, text: str) -> bool:
        folder, name = posixpath.split(file)
        places = [(folder, name.removesuffix(".py")), posixpath.split(folder)]  # as a module, or in a package
        modules = [re.escape(module) for base, module in places if module and Path(path).is_relative_to(base)]
        return any(re.search(rf"(import|from)\b.*\b{module}\b", text) for module in modules)

    found = list(own)
    for importer in found:
        found += [file for file in generated.difference(found) if is_imported(file, outputs[importer])]
    return generated.intersection(found)


def _closure(project: Project, paths: Iterable[str]) -> set[str]:
    found = set(waiting := list(paths))
    for path in waiting:
        waiting += project.imports.get(path, set()) - found
        found |= project.imports.get(path, set())
    return found


def _with_merge_markers(project: Project, finding: Finding) -> Finding:
    source = project.sources.get(finding.path)
    if finding.code is Code.SYNTAX and source and (line := merge_marker_line(source.text)):
        return Finding(finding.path, line, 1, Code.SYNTAX, "has merge conflict markers", "finish the merge")
    return finding
