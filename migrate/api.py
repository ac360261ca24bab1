"""tflift from Python.

    from migrate import api

    plan = api.plan(["train.py"])   # reads, and writes nothing
    print(*plan.findings, sep="\\n")
    if plan.complete:
        plan.apply()                # api.undo("train.py") takes it back

Bad input raises `InputError`. Nothing here imports TensorFlow or runs the user's code.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from migrate import copying, journal, requirements
from migrate.changes import checked
from migrate.errors import InputError
from migrate.files import Project, load_project
from migrate.journal import Change, undo
from migrate.library import Library
from migrate.line_length import with_line_length
from migrate.patch import unified_diff
from migrate.requirements import Pin, Requirement
from migrate.review import groups, neighbours
from migrate.review.explain import Explanation, explanation
from migrate.review.groups import Group
from migrate.review.selection import Selection, code_called
from migrate.settings import Settings
from transforms import memory
from transforms.findings import Code, Finding, Severity
from transforms.options import Options
from transforms.result import EntryPoint, Migration, ModelForm

__all__ = [
    "Change",
    "Code",
    "EntryPoint",
    "Explanation",
    "Finding",
    "Group",
    "InputError",
    "ModelForm",
    "Options",
    "Pin",
    "Plan",
    "Requirement",
    "Settings",
    "Severity",
    "explain",
    "plan",
    "python3_sources",
    "undo",
]

_PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Plan:
    """What migrating a project would do. Paths in it are POSIX style, relative to `root`."""

    project: Project
    changes: tuple[Change, ...]
    findings: tuple[Finding, ...]  # less the hidden ones
    entry_points: tuple[EntryPoint, ...]
    models: tuple[ModelForm, ...] = ()
    hidden: tuple[Finding, ...] = ()  # not selected, or ignored
    waived: frozenset[Finding] = frozenset()  # hidden by their own code, or by a comment
    given: tuple[Path, ...] = ()  # the paths that were asked for, resolved
    migration: Migration = field(default_factory=Migration, repr=False)

    @property
    def root(self) -> Path:
        return self.project.root

    @property
    def complete(self) -> bool:
        """Whether nothing is left for a person. Hiding a finding does not change this."""
        return not self.left

    @property
    def passes(self) -> bool:
        """Whether all that is left has been waived. This decides the exit code."""
        return self.waived.issuperset(self.left)

    @property
    def left(self) -> list[Finding]:
        """The TODOs and errors, hidden or not."""
        return [f for f in (*self.findings, *self.hidden) if f.code.severity is not Severity.WARNING]

    @property
    def unusable(self) -> bool:
        """Whether not one of the files could be read and parsed."""
        bad = {finding.path for finding in self.findings if finding.code in (Code.UNREADABLE, Code.SYNTAX)}
        return bool(bad) and self.project.sources.keys() <= bad

    @property
    def rewritten(self) -> list[Change]:
        """The changes that are more than a TODO."""
        from transforms.passes.todos import without_todos

        return [change for change in self.changes if len({*map(without_todos, self.texts_of(change))}) > 1]

    @property
    def also_changed(self) -> list[str]:
        """The files that were not asked for, but must change with those that import them."""
        old = (change.path for change in self.changes if change.path in self.project.sources)
        given = set(self.given)
        outside = (path for path in old if given.isdisjoint([self.root / path, *(self.root / path).parents]))
        return [path for path in outside if not groups.is_support(path)]

    @functools.cached_property
    def groups(self) -> list[Group]:
        """The parts of the migration that can each be written without the others."""
        return groups.split(self.changes, self.migration.programs)

    @property
    def requirements(self) -> list[Requirement]:
        """What the migrated code needs installed."""
        return requirements.needed(self.changes)

    @property
    def outdated_pins(self) -> list[Pin]:
        """The lines of requirements files, `setup.py` and the like that a person should change."""
        return requirements.outdated_pins(self.root, self.changes)

    def only(self, chosen: Sequence[Group]) -> Plan:
        """The plan for some of `groups`. It says nothing of the programs that are left out."""
        kept = {path for group in chosen for path in group.files}
        written = {change.path for group in chosen for change in group.changes}
        dropped = {path for group in self.groups for path in group.files} - kept
        return dataclasses.replace(
            self,
            changes=tuple(change for change in self.changes if change.path in written),
            findings=tuple(finding for finding in self.findings if finding.path not in dropped),
            hidden=tuple(finding for finding in self.hidden if finding.path not in dropped),
            waived=frozenset(finding for finding in self.waived if finding.path not in dropped),
            entry_points=tuple(entry for entry in self.entry_points if entry.path not in dropped),
            models=tuple(model for model in self.models if model.path not in dropped),
        )

    def files_of(self, entry: EntryPoint) -> set[str]:
        """Those that it imports, and the new ones that its program gets."""
        imported = {module for file in entry.files for module in self.project.imports.get(file, ())}
        program = {path for files in self.migration.programs if entry.path in files for path in files}
        folders = {Path(path).parent for path in entry.files} | {*Path(entry.path).parents}
        new = (path for path in program - self.project.sources.keys())
        return {
            *entry.files,
            *imported,
            *(p for p in new if not groups.is_support(p) or Path(p).parent in folders),
        }

    def texts_of(self, change: Change) -> tuple[str, str]:
        """The code before and after, decoded."""
        source, output = self.project.sources.get(change.path), self.migration.outputs.get(change.path)
        if source and output is not None and not groups.is_support(change.path):
            return source.text, output
        return (change.before or b"").decode(errors="replace"), change.after.decode(errors="replace")

    def html(self) -> str:
        """One self-contained page, with both versions side by side."""
        from migrate.review import page

        return page.render(self)

    def diff(self, prefix: str = "") -> bytes:
        """The changes as a patch for `git apply`, with `prefix` in front of each path."""
        return unified_diff(self.changes, prefix)

    def apply(self) -> None:
        """Rewrites the files in place, all or none, and records how to undo that."""
        journal.apply(self.root, self.changes)

    def write_copy(self, folder: _PathLike) -> None:
        """Writes the given paths and the modules they import, migrated, into a new or empty `folder`."""
        copying.write_copy(self.project, self.changes, folder)


def plan(
    paths: _PathLike | Sequence[_PathLike],
    *,
    tf1_python: _PathLike | None = None,
    exclude: Sequence[str] = (),
    select: Sequence[str] = (),
    ignore: Sequence[str] = (),
    options: Options | None = None,
    settings: Settings | None = None,
    in_place: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Plan:
    """Works out the migration of `paths`, files or folders, and of the project's modules that they import.

    `tf1_python` is where the source of slim's networks comes from. Without it, tflift builds its own
    TensorFlow 1.15 environment if a program uses them. `exclude` holds glob patterns, `select` and `ignore`
    codes. They and `options` stand above `settings`; for a project's own, pass `Settings.load(paths)`.
    `in_place` is false if the files are not going to be overwritten.
    """
    from transforms import support_files

    paths = [paths] if isinstance(paths, str | os.PathLike) else paths
    settings = (settings or Settings()).with_flags(select=select, ignore=ignore)
    selection, options = Selection.of(settings.select, settings.ignore), options or settings.options
    exclude = [*exclude, *settings.absolute_exclude]
    library = Library(tf1_python)
    with _parsing_quietly(), memory.collecting_on_request():
        project = load_project(paths, exclude, skip=settings.skips)
        options = with_line_length(options, project.root)
        with support_files.writer_for(texts := project.texts()) as write_support:
            from transforms.engine import migrate  # the writer gets ready meanwhile

            migration = migrate(texts, library, options, progress, write_support)
        if library.failure:
            migration.findings = [_with_cause(finding, library.failure) for finding in migration.findings]
        whole = checked_plan(project, migration, in_place=in_place)
        whole = dataclasses.replace(whole, given=tuple(Path(path).resolve() for path in paths))
        return _selected(_with_neighbours(whole, exclude, settings, in_place), selection)


def explain(code: Code | str) -> Explanation:
    """The reason for a finding, with a before and after. `code` is such as `W203` or `updates-never-run`."""
    if known := code if isinstance(code, Code) else code_called(code):
        return explanation(known)
    raise InputError(f"there is no finding {code}; `tflift explain` lists them")


def _with_neighbours(plan: Plan, exclude: Sequence[str], settings: Settings, in_place: bool) -> Plan:
    stale = list(neighbours.imports_left_out(plan.project))
    changed = [change.path for change in plan.rewritten] if in_place else []
    importers = neighbours.importers_left_out(plan.project, changed, exclude)
    found = [*plan.findings, *stale, *(f for f in importers if not settings.skips(plan.root / f.path))]
    entries = (
        dataclasses.replace(entry, complete=False, runs=False)
        if any(f.path in entry.files for f in stale)
        else entry
        for entry in plan.entry_points
    )
    findings = sorted(found, key=lambda f: (f.path, f.line, f.column))
    # Each warning goes with the group that causes it.
    ties = [frozenset([finding.path, module]) for finding, module in importers.items()]
    migration = dataclasses.replace(plan.migration, programs=[*plan.migration.programs, *ties])
    return dataclasses.replace(
        plan, findings=tuple(findings), entry_points=tuple(entries), migration=migration
    )


def _selected(plan: Plan, selection: Selection) -> Plan:
    waived = frozenset(
        f for f in plan.findings if selection.waives(f, neighbours.text_of(plan.project, f.path))
    )
    shown = {finding for finding in plan.findings if finding.code in selection.shown} - waived
    return dataclasses.replace(
        plan,
        findings=tuple(finding for finding in plan.findings if finding in shown),
        hidden=tuple(finding for finding in plan.findings if finding not in shown),
        waived=waived,
    )


def python3_sources(
    script: _PathLike, replaced: Mapping[Path, bytes | None] | None = None
) -> dict[Path, bytes]:
    """New contents, by absolute path, with which a Python 2 program runs on Python 3.7 and TensorFlow 1.15.

    Each `/` is decided at run time as Python 2 did, so this does not depend on the migration's reading of it.
    A Python 3 program gives nothing. `replaced` has contents to read in the place of the disk's.
    """
    from transforms.engine import as_python3

    with _parsing_quietly():
        project = load_project([script], replaced=replaced)
        texts = as_python3(project.texts())
    return {project.root / path: project.sources[path].encode(text) for path, text in texts.items()}


@contextlib.contextmanager
def _parsing_quietly() -> Iterator[None]:
    """Parsing old code warns about escapes such as "\\d", which are not tflift's business."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)
        warnings.simplefilter("ignore", DeprecationWarning)
        yield


def checked_plan(project: Project, migration: Migration, *, in_place: bool = True) -> Plan:
    """Turns the rewriter's text into bytes to write. A program that cannot be written safely is left out."""
    changes, migration = checked(project, migration, in_place=in_place)
    findings, entries = tuple(migration.findings), tuple(migration.entry_points)
    return Plan(project, changes, findings, entries, tuple(migration.models), migration=migration)


def _with_cause(finding: Finding, cause: str) -> Finding:
    return dataclasses.replace(finding, advice=cause) if finding.code is Code.MISSING_LIBRARY else finding
