"""Brings a program's Python up to date before its TensorFlow is migrated, and its NumPy afterwards."""

from __future__ import annotations

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace

from transforms.analysis.project import Module, Project
from transforms.findings import Finding
from transforms.legacy import division, lists, meanings, numpy_calls, packages, ragged, remnants, siblings
from transforms.legacy.dialects import Dialect, dialects
from transforms.legacy.flows import Flows
from transforms.legacy.numbers import Numbers
from transforms.legacy.parsing import Parsed
from transforms.legacy.python2_syntax import syntax_splices
from transforms.legacy.renamed import PACKAGES, PYTHON_2, PYTHON_3
from transforms.legacy.sources import Source, Sources
from transforms.legacy.splices import Fix, compatible, own_lines, spliced
from transforms.passes import todos

_MAX_ROUNDS = 40  # a round takes one level of nested fixes

_Finder = Callable[[Source], Iterable[Fix]]


@dataclass
class Upgrade:
    """A program on its way through the fixes."""

    project: Project
    origins: dict[str, list[int]] = field(default_factory=dict)  # of the modules that have been edited
    findings: list[Finding] = field(default_factory=list)

    @functools.cached_property
    def sources(self) -> Sources:
        return Sources(self.project)

    def in_original(self, finding: Finding) -> Finding:
        origins = self.origins.get(finding.path)
        return replace(finding, line=origins[min(finding.line, len(origins)) - 1]) if origins else finding

    def report(self, findings: Iterable[Finding]) -> None:
        self.findings += map(self.in_original, findings)

    def repeat(self, paths: Collection[str], *finders: _Finder) -> None:
        """Applies what the finders give until they give nothing. Earlier finders go first."""
        for _ in range(_MAX_ROUNDS):
            sources = [self.sources.by_path[path] for path in paths]
            paths = self.apply({s.path: [fix for find in finders for fix in find(s)] for s in sources})
            if not paths:
                return
        raise RuntimeError(f"the fixes to {min(paths)} do not come to an end")

    def apply(self, fixes: Mapping[str, list[Fix]]) -> list[str]:
        """Returns the paths of the modules that changed."""
        texts = {}
        for path in filter(fixes.get, fixes):
            source, chosen = self.sources.by_path[path], compatible(fixes[path])
            splices = [splice for fix in chosen for splice in fix.splices]
            if imports := sorted({statement for fix in chosen for statement in fix.imports}):
                splices.insert(0, source.importing(imports))
            texts[path] = self.splice(source.module, splices)
        self.set_texts(texts)
        return list(texts)

    def splice(self, module: Module, splices: Iterable[tuple[int, int, str]]) -> str:
        origins = self.origins.get(module.path) or own_lines(module.text)
        text, self.origins[module.path] = spliced(module.text, origins, splices)
        return text

    def remove_todos(self) -> None:
        """Those of an earlier run; they come back if they still apply."""
        texts = {}
        for path, module in self.project.modules.items():
            if splices := [(*mark.span(), "") for mark in todos.marks_in(module.text)]:
                texts[path] = self.splice(module, splices)
        self.set_texts(texts)

    def set_texts(self, texts: dict[str, str]) -> None:
        if changed := {path: text for path, text in texts.items() if text != self.project.modules[path].text}:
            self.project = self.project.with_texts(changed)
            self.__dict__.pop("sources", None)


def upgrade_python(program: Project, parsed: Mapping[str, Parsed], *, as_reference: bool = False) -> Upgrade:
    """A reference is run beside the migration. It decides each `/` at run time, and changes only Python 2."""
    upgrade = Upgrade(program, {path: parsed[path].origins for path in program.modules})
    dialect = dialects(upgrade.sources, parsed)
    old = [path for path in program.modules if dialect[path] is not Dialect.PYTHON_3]
    only_old = [path for path in old if dialect[path] is Dialect.PYTHON_2]

    # A bare `print` and `print (a), b` parse either way.
    unconverted = [program.modules[path] for path in only_old if not parsed[path].was_python2]
    upgrade.set_texts({m.path: upgrade.splice(m, syntax_splices(m.text)) for m in unconverted})
    for path in only_old:
        upgrade.report(meanings.changed_meanings(upgrade.sources.by_path[path]))
    if as_reference:
        upgrade.repeat(only_old, division.divide_at_run_time)
    _settle_divisions(
        upgrade, {path: dialect[path] for path in old if not (as_reference and path in only_old)}
    )
    upgrade.repeat(old, lists.wrap_all, siblings.fixes)
    upgrade.repeat(only_old, remnants.evaluate_input)
    everywhere = old if as_reference else program.modules
    upgrade.repeat(everywhere, remnants.fixes, lists.wrap_misused)
    upgrade.repeat(everywhere, PYTHON_2.fixes, PYTHON_3.fixes)
    upgrade.repeat(only_old, remnants.python2_fixes)
    return upgrade


def _settle_divisions(upgrade: Upgrade, dialect: Mapping[str, Dialect]) -> None:
    if not dialect:
        return
    numbers, fixes = Numbers(upgrade.sources), {}
    for path in dialect:
        source = upgrade.sources.by_path[path]
        found = list(
            division.settle_divisions(source, numbers, only_python2=dialect[path] is Dialect.PYTHON_2)
        )
        upgrade.report(outcome for outcome in found if isinstance(outcome, Finding))
        fixes[path] = [outcome for outcome in found if isinstance(outcome, Fix)]
    upgrade.apply(fixes)


def package_breakages(upgrade: Upgrade) -> Iterator[Finding]:
    for source in upgrade.sources:
        yield from map(upgrade.in_original, packages.breakages(source))


def upgrade_packages(program: Project, paths: Collection[str]) -> dict[str, str]:
    """The new texts of those of `paths` that use what NumPy and others have renamed."""
    upgrade = Upgrade(program)
    upgrade.repeat(paths, PACKAGES.fixes, numpy_calls.fixes)
    if upgrade.sources.imports("numpy"):
        flows = Flows(upgrade.sources)
        upgrade.apply({path: list(ragged.fixes(upgrade.sources.by_path[path], flows)) for path in paths})
    return {path: upgrade.project.modules[path].text for path in upgrade.origins}
