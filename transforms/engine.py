"""Migrates a project: sources in, sources and findings out."""

from __future__ import annotations

import contextlib
import posixpath
import warnings
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field

from transforms import bundle, left_behind, line_map, memory, support_files, workers
from transforms.analysis.project import (
    MAX_PARSED_AHEAD,
    Module,
    Project,
    forget_trees_ahead,
    is_main_guard,
    parse,
)
from transforms.analysis.versions import is_migrated, is_tf1
from transforms.editing import Editors
from transforms.findings import Code, Finding, Severity
from transforms.legacy.broken import imports_in
from transforms.legacy.parsing import PARSE_ERRORS, Parsed, parse_any
from transforms.legacy.sources import Sources
from transforms.legacy.upgrade import package_breakages, upgrade_packages, upgrade_python
from transforms.options import FAITHFUL, Options
from transforms.passes import todos
from transforms.passes.finishing import finished_text
from transforms.passes.imports import SUPPORT
from transforms.passes.library_nets import SOURCE_FOLDER, Library, imports_networks
from transforms.refine.draft import Draft
from transforms.refine.pipeline import refine
from transforms.result import EntryPoint, Migration, ModelForm
from transforms.salvage import Salvage, failure, syntax_error

Progress = Callable[[int, int], None]

_COST_OF_NETWORKS = 50_000  # in characters of source that take as long to migrate


@dataclass
class _Outcome:
    """What became of one program."""

    texts: dict[str, str] = field(default_factory=dict)
    findings: list[Finding] = field(default_factory=list)
    styles: dict[str, set[str]] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)  # where tf2_support must be, if it is used
    runnable: set[str] = field(default_factory=set)  # entry modules that reach no TODO
    models: list[ModelForm] = field(default_factory=list)
    compiled: set[str] = field(default_factory=set)


@memory.collecting_on_request()
@memory.deep_recursion()
def migrate(
    sources: Mapping[str, str],
    library: Library | None = None,
    options: Options = FAITHFUL,
    progress: Progress | None = None,
    write_support: support_files.Writer = support_files.texts_for,
) -> Migration:
    """`library` gives the text of a file of TF 1.15, by its path below the `tensorflow_core` package.

    `progress` is told how many of the project's programs are done, and how many there are.
    """
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old code is full of invalid escape sequences
        parsed, errors = _parse_all(sources)
        programs = _programs(parsed)
        with memory.keeping_what_exists():
            outcomes = _migrate_each(programs, parsed, library, options, progress)
    migration = _joined(programs, outcomes, parsed, sources)
    migration.outputs |= write_support(_support_needs(outcomes, migration.outputs))
    findings = dict.fromkeys([*errors, *migration.findings])
    migration.findings = sorted(findings, key=lambda f: (f.path, f.line, f.column))
    return migration


def _joined(
    programs: list[Project],
    outcomes: list[_Outcome],
    parsed: Mapping[str, Parsed],
    sources: Mapping[str, str],
) -> Migration:
    migration = Migration()
    for program, outcome in zip(programs, outcomes, strict=True):
        _record(program, parsed, outcome, migration)
    migration.outputs = {path: text for path, text in migration.outputs.items() if text != sources.get(path)}
    for path in parsed.keys() - migration.outputs.keys():
        if parsed[path].was_python2:
            message = "this is Python 2, and is left as it is because no program that was migrated needs it"
            advice = "port it if you use it"
            migration.findings.append(Finding(path, 1, 1, Code.PYTHON2_UNNEEDED, message, advice))
    return migration


def _migrate_each(
    programs: list[Project],
    parsed: Mapping[str, Parsed],
    library: Library | None,
    options: Options,
    progress: Progress | None,
) -> list[_Outcome]:
    def work(number: int) -> _Outcome:
        memory.collect_if_worthwhile()
        program = programs[number]
        try:
            return _migrate_program(program, parsed, library, options)
        except Exception as error:
            return _Outcome(findings=[failure(entry, error) for entry in program.entry_modules()])
        finally:
            for module in program.modules.values() if len(programs) > 1 else ():
                module.release()

    sizes = [sum(map(_cost, program.modules.values())) for program in programs]
    # Workers must not each build a TF1 environment, and the library must know if that failed.
    if library and any(map(imports_networks, (m for program in programs for m in program.modules.values()))):
        library(f"{SOURCE_FOLDER}/__init__.py")
    outcomes = {}
    if progress and len(programs) == 1:
        progress(0, 1)
    for number, outcome in workers.spread(work, sizes, memory.is_half_full):
        outcomes[number] = outcome
        if progress:
            progress(len(outcomes), len(programs))
    return [outcomes[number] for number in range(len(programs))]


def _cost(module: Module) -> int:
    return len(module.text) + _COST_OF_NETWORKS * imports_networks(module)


def as_python3(sources: Mapping[str, str]) -> dict[str, str]:
    """The texts that must change for Python 2 programs to run under Python 3, TensorFlow aside."""
    parsed, _ = _parse_all(sources)
    texts: dict[str, str] = {}
    for program in _programs(parsed):
        upgrade = upgrade_python(program, parsed, as_reference=True)
        texts |= {path: m.text for path, m in upgrade.project.modules.items() if parsed[path].is_readable}
    return {path: text for path, text in texts.items() if text != sources[path]}


def _parse_all(sources: Mapping[str, str]) -> tuple[dict[str, Parsed], list[Finding]]:
    """A file that does not parse stands as its imports alone, so that its program is known."""
    parsed, errors, size = {}, [], 0
    for path, text in sorted(sources.items()):
        try:
            if not bundle.is_bundle(text):
                parsed[path] = parse_any(path, text)
        except PARSE_ERRORS as error:
            parsed[path] = Parsed(parse(path, imports_in(text)), [1], is_readable=False)
            errors.append(syntax_error(path, error))
        if (size := size + len(text)) > MAX_PARSED_AHEAD and path in parsed:
            parsed[path].module.release()
    forget_trees_ahead()
    return parsed, errors


def _programs(parsed: Mapping[str, Parsed]) -> list[Project]:
    """Also notes the modules that several programs use."""
    programs = Project(each.module for each in parsed.values()).programs()
    for path, count in Counter(path for program in programs for path in program.modules).items():
        parsed[path].is_shared = count > 1
    return programs


def _record(program: Project, parsed: Mapping[str, Parsed], outcome: _Outcome, migration: Migration) -> None:
    for path, text in outcome.texts.items():
        # Programs may share a module that has no TensorFlow in it. The one that changed it most wins.
        versions = [text, migration.outputs.get(path, text)]
        original = parsed[path].module.text if path in parsed else ""
        migration.outputs[path] = max(versions, key=lambda version: (version != original, len(version)))
    migration.compiled |= outcome.compiled
    migration.findings += outcome.findings
    migration.models += outcome.models
    support = (posixpath.join(folder, f"{SUPPORT}.py") for folder in outcome.folders)
    migration.programs.append(frozenset({*program.modules, *outcome.texts, *support}))
    unfinished = {path for path in program.modules if not parsed[path].is_readable} | _blocked(
        outcome.findings
    )
    for entry in program.entry_modules():
        files = tuple(sorted(module.path for module in program.closure(entry)))
        if outcome.styles and (outcome.styles.get(entry.path) or entry.has_main_guard):
            styles = tuple(sorted(outcome.styles.get(entry.path, ())))
            complete = unfinished.isdisjoint(files)
            runs = complete or entry.path in outcome.runnable
            migration.entry_points.append(EntryPoint(entry.path, styles, files, complete, runs))


def _blocked(findings: Iterable[Finding]) -> set[str]:
    return {finding.path for finding in findings if finding.code.severity is not Severity.WARNING}


def _migrate_program(
    program: Project, parsed: Mapping[str, Parsed], library: Library | None, options: Options
) -> _Outcome:
    modules = list(program.modules.values())
    no_styles: dict[str, set[str]] = {entry.path: set() for entry in program.entry_modules()}
    if any(map(is_migrated, modules)):
        return _Outcome(findings=_still_open(program), styles=no_styles)
    if not is_tf1(modules):
        reason, advice = (
            "its program reads as Keras or TF2 code, which tflift leaves alone",
            "port it by hand",
        )
        stray = (left_behind.whole_module(s, reason, advice, is_tf1=False) for s in Sources(program))
        return _Outcome(findings=[finding for found in stray for finding in found])

    closures = {entry: program.closure(entry) for entry in program.entry_modules()}
    entries = [entry for entry in closures if all(parsed[m.path].is_readable for m in closures[entry])]
    readable = {module for entry in entries for module in closures[entry]}
    clean = Project((m for m in modules if m in readable), started=[entry.path for entry in entries])
    outcome = _migrate_and_compile(clean, parsed, library, options)
    outcome.styles = no_styles | outcome.styles
    for source in Sources(program):
        if source.module not in readable:
            reason = "its program has a file that cannot be read or parsed"
            outcome.findings += left_behind.whole_module(source, reason, "mend that, and run tflift again")
    return outcome


def _still_open(program: Project) -> list[Finding]:
    """What an earlier run left, in a program of which some modules are TF2 by now."""
    findings = []
    for source in Sources(program):
        findings += (marked := todos.open_todos(source.module))
        if is_migrated(source.module):
            findings += left_behind.unmarked_uses(source)
        elif not marked and left_behind.tf1_uses(source):
            reason = "its program shares modules with one that has been migrated"
            findings += left_behind.whole_module(source, reason, "undo that, and migrate them together")
    return findings


def _migrate_and_compile(
    program: Project, parsed: Mapping[str, Parsed], library: Library | None, options: Options
) -> _Outcome:
    """Nearly always, only the final texts need compiling. Otherwise a second go finds the module at fault."""
    with contextlib.suppress(Exception):
        outcome = _migrate_readable(program, parsed, library, options, is_wary=False)
        for path, text in outcome.texts.items():
            if path not in parsed or text != parsed[path].module.text:
                compile(text, path, "exec", dont_inherit=True)
                outcome.compiled.add(text)
        return outcome
    return _migrate_readable(program, parsed, library, options, is_wary=True)


def _migrate_readable(
    program: Project, parsed: Mapping[str, Parsed], library: Library | None, options: Options, is_wary: bool
) -> _Outcome:
    upgrade = upgrade_python(program, parsed)
    upgrade.remove_todos()
    project = upgrade.project
    salvage = Salvage(project, library, options, compiles=is_wary).run()
    migrated = {module.path for module in salvage.modules(salvage.entries)} | salvage.result.texts.keys()

    is_complete = not (salvage.refusals or _blocked(salvage.result.findings))
    draft = Draft(
        project.with_texts(salvage.result.texts), project, {*salvage.result.texts}, options, is_complete
    )
    refine(draft)
    draft.update(upgrade_packages(draft.project, migrated))
    refined, sources = draft.project, Sources(draft.project).by_path
    strays = [
        finding
        for path in migrated
        for finding in left_behind.unmarked_uses(sources[path], is_draft=path in draft.changed)
    ]
    placed, unplaced = _refusals(salvage, migrated)
    editors = Editors()
    todos.mark(editors, refined, [*strays, *(_moved(finding, project, refined) for finding in placed)])

    left = [
        *salvage.result.findings,
        *draft.findings,
        *(_moved(finding, refined, project) for finding in strays),
    ]
    outcome = _Outcome(styles=salvage.styles, models=draft.models)
    outcome.folders = {folder for entry in salvage.entries for folder in _import_roots(project, entry)}
    outcome.texts = {
        path: _finished(module, project.modules.get(path), options) if path in draft.changed else module.text
        for path, module in refined.with_texts(editors.results()).modules.items()
    }
    outcome.findings = [*map(upgrade.in_original, [*left, *placed, *unplaced]), *upgrade.findings]
    outcome.findings += package_breakages(upgrade)
    scripts = (entry for entry in salvage.entries if entry.has_main_guard or salvage.styles.get(entry.path))
    outcome.runnable = {entry.path for entry in scripts if _avoids(project, entry, left)}
    return outcome


def _refusals(salvage: Salvage, migrated: Collection[str]) -> tuple[list[Finding], list[Finding]]:
    """The findings for what was not migrated: those that get a TODO, and the rest."""
    project, sources = salvage.program, Sources(salvage.program)
    placed: list[Finding] = []
    unplaced: list[Finding] = []
    for entry, refusal in salvage.refusals.items():
        is_own = refusal.path == entry.path or (
            refusal.path in project.modules and refusal.path not in migrated
        )
        (placed if is_own and refusal.code.severity is Severity.TODO else unplaced).append(refusal)
        if not is_own or (entry.path in migrated and refusal.path != entry.path):
            # The refusal is in a module that others have migrated, so this script carries its TODO.
            message = f"this script is still TF1, because in {refusal.path} {refusal.message}".replace(
                ";", ","
            )
            guards = [s for s in entry.tree.body if entry.path in migrated and is_main_guard(s)]
            line = [*guards, entry.tree.body[0]][0].lineno
            placed.append(Finding(entry.path, line, 1, Code.LEFT_BEHIND, message, refusal.advice))
    reported = _blocked([*placed, *unplaced])
    for entry, refusal in salvage.refusals.items():
        for path in {module.path for module in project.closure(entry)} - {*migrated, *reported}:
            reason = f"{refusal.code.value} in {refusal.path} holds up its program"
            unplaced += left_behind.whole_module(sources.by_path[path], reason, "mend that first")
            reported.add(path)
    return list(dict.fromkeys(placed)), unplaced


def _moved(finding: Finding, old: Project, new: Project) -> Finding:
    """The finding at the corresponding line of another version of its module."""
    before, after = (project.modules.get(finding.path) for project in (old, new))
    return line_map.moved(finding, before.text, after.text) if before and after else finding


def _avoids(project: Project, entry: Module, findings: list[Finding]) -> bool:
    """Whether all that is left for a person is in code that the entry module does not use."""
    modules = project.closure(entry)
    paths = {module.path for module in modules}
    blocking = [f for f in findings if _blocked([f]) and (f.path in paths or f.path not in project.modules)]
    return left_behind.avoids(modules, blocking)


def _finished(module: Module, original: Module | None, options: Options) -> str:
    original = original or parse(module.path, "")
    if todos.without_todos(module.text) == original.text:
        return module.text
    return finished_text(module, original, options.line_length)


def _support_needs(outcomes: list[_Outcome], outputs: Mapping[str, str]) -> dict[str, support_files.Need]:
    """Python looks beside the script that it starts, so each entry module's folder gets the file."""
    users: dict[str, list[_Outcome]] = {}
    for outcome in outcomes:
        if any(SUPPORT in outputs.get(path, "") for path in outcome.texts):
            for folder in outcome.folders:
                users.setdefault(folder, []).append(outcome)
    return {
        posixpath.join(folder, f"{SUPPORT}.py"): support_files.Need(
            list({p: outputs.get(p, text) for each in sharing for p, text in each.texts.items()}.values()),
            # A library has callers that are not here, and what a person finishes may need more.
            is_all=all(any(each.styles.values()) and not _blocked(each.findings) for each in sharing),
        )
        for folder, sharing in sorted(users.items())
    }


def _import_roots(program: Project, entry: Module) -> set[str]:
    """The script's folder; and the parent of its package, if any, since `python -m` may start it."""
    folder = root = posixpath.dirname(entry.path)
    while root and posixpath.join(root, "__init__.py") in program.modules:
        root = posixpath.dirname(root)
    is_relative = any(level for _, level in entry.imports)
    return {posixpath.dirname(folder) if root == folder else root} if is_relative else {folder, root}
