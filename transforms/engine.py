"""Migrates a project: sources in, sources and findings out."""

from __future__ import annotations

import os
import posixpath
import warnings
from collections.abc import Mapping

from transforms import bundle
from transforms.analysis.interpreter import TooLarge
from transforms.analysis.project import Module, Project, parse
from transforms.analysis.versions import is_migrated, is_tf1
from transforms.editing import Editors
from transforms.findings import Code, Finding, Severity
from transforms.legacy.parsing import PARSE_ERRORS, Parsed, parse_any
from transforms.legacy.upgrade import package_breakages, upgrade_packages, upgrade_python
from transforms.passes import todos
from transforms.passes.imports import SUPPORT, finish_imports, name_clash, support_names
from transforms.passes.library_nets import Library, adopt_networks
from transforms.passes.long_lines import wrap_long_lines
from transforms.result import EntryPoint, Migration
from transforms.rewriting import Rewritten, rewrite

DEBUG_VARIABLE = "TFLIFT_DEBUG"  # set, it lets a fault of tflift's own raise


def migrate(sources: Mapping[str, str], library: Library | None = None) -> Migration:
    """`library` gives the text of a file of TF 1.15, by its path below the `tensorflow_core` package."""
    migration = Migration()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old code is full of invalid escape sequences
        parsed, errors = _parse_all(sources)
        migration.findings += errors
        needs: dict[str, set[str]] = {}
        programs = Project(each.module for each in parsed.values()).programs()
        for program in programs:
            _migrate_program(program, parsed, library, migration, needs)
    migration.outputs = {path: text for path, text in migration.outputs.items() if text != sources.get(path)}
    for path in parsed.keys() - migration.outputs.keys():
        if parsed[path].was_python2:
            message = "this is Python 2, and is left as it is because no program that was migrated needs it"
            migration.findings.append(
                Finding(path, 1, 1, Code.PYTHON2_UNNEEDED, message, "port it if you use it")
            )
    for folder, names in sorted(needs.items()):
        migration.outputs[posixpath.join(folder, f"{SUPPORT}.py")] = bundle.bundle(sorted(names))
    migration.findings = sorted(dict.fromkeys(migration.findings), key=lambda f: (f.path, f.line, f.column))
    return migration


def as_python3(sources: Mapping[str, str]) -> dict[str, str]:
    """The texts that must change for Python 2 programs to run under Python 3, TensorFlow aside."""
    parsed, _ = _parse_all(sources)
    texts = {}
    for program in Project(each.module for each in parsed.values()).programs():
        upgrade = upgrade_python(program, parsed, as_reference=True)
        texts |= {path: m.text for path, m in upgrade.project.modules.items() if parsed[path].is_readable}
    return {path: text for path, text in texts.items() if text != sources[path]}


def _parse_all(sources: Mapping[str, str]) -> tuple[dict[str, Parsed], list[Finding]]:
    """A file that does not parse stands as an empty module, so that its importers are known."""
    parsed, errors = {}, []
    for path, text in sorted(sources.items()):
        try:
            if not bundle.is_bundle(text):
                parsed[path] = parse_any(path, text)
        except PARSE_ERRORS as error:
            parsed[path] = Parsed(parse(path, ""), [1], is_readable=False)
            errors.append(_syntax_error(path, error))
    return parsed, errors


def _syntax_error(path: str, error: Exception) -> Finding:
    line, column = getattr(error, "lineno", None) or 1, getattr(error, "offset", None) or 1
    message = f"this is not valid Python 3: {getattr(error, 'msg', None) or error}"
    return Finding(path, line, column, Code.SYNTAX, message, "mend it, and run tflift again")


def _migrate_program(
    program: Project,
    parsed: Mapping[str, Parsed],
    library: Library | None,
    migration: Migration,
    needs: dict[str, set[str]],
) -> None:
    modules = list(program.modules.values())
    unreadable = {path for path in program.modules if not parsed[path].is_readable}
    result = Rewritten()
    if any(map(is_migrated, modules)):
        result.findings = [finding for module in modules for finding in todos.open_todos(module)]
    elif is_tf1(modules):
        entries = (set(program.closure(entry)) for entry in program.entry_modules())
        readable = {
            m for closure in entries if unreadable.isdisjoint(m.path for m in closure) for m in closure
        }
        upgrade = upgrade_python(Project(module for module in modules if module in readable), parsed)
        result, migrated = _rewrite_what_can_be(upgrade.project, library)
        result.findings = [
            *map(upgrade.in_original, result.findings),
            *upgrade.findings,
            *package_breakages(upgrade),
        ]
        result.texts |= upgrade_packages(upgrade.project.with_texts(result.texts), migrated)
        migration.outputs |= _finished(upgrade.project, result, needs)
    else:
        return
    migration.findings += result.findings
    unfinished = unreadable | {f.path for f in result.findings if f.code.severity is not Severity.WARNING}
    for entry in program.entry_modules():
        files = tuple(sorted(module.path for module in program.closure(entry)))
        if result.styles.get(entry.path) or entry.has_main_guard:
            styles = tuple(sorted(result.styles.get(entry.path, ())))
            migration.entry_points.append(EntryPoint(entry.path, styles, files, unfinished.isdisjoint(files)))


def _rewrite_what_can_be(program: Project, library: Library | None) -> tuple[Rewritten, set[str]]:
    """An entry module that cannot be migrated is set aside, with its own files, and the others go on."""
    clean = program.with_texts(
        {p: todos.without_todos(m.text) for p, m in program.modules.items() if todos.open_todos(m)}
    )
    refusals: list[Finding] = []
    styles: dict[str, set[str]] = {}
    entries = clean.entry_modules()
    result = Rewritten()
    while entries:
        part = Project(dict.fromkeys(module for entry in entries for module in clean.closure(entry)))
        result = _rewrite(part, library)
        styles |= result.styles
        if result.refusal is None:
            break
        refusals.append(result.refusal)
        blamed = clean.modules.get(result.refusal.path)
        entries = [entry for entry in entries if blamed and blamed not in clean.closure(entry)]
    editors = Editors()
    placed = [f for f in refusals if f.path in clean.modules and f.code.severity is Severity.TODO]
    todos.mark(editors, clean, placed)
    texts = {path: module.text for path, module in clean.modules.items()} | editors.results() | result.texts
    migrated = {module.path for entry in entries for module in clean.closure(entry)}
    return Rewritten(texts, [*result.findings, *refusals], styles), migrated


def _rewrite(part: Project, library: Library | None) -> Rewritten:
    with_networks, missing = adopt_networks(part, library)
    if missing:
        return Rewritten(refusal=missing[0])
    try:
        result = rewrite(with_networks)
        for path, text in result.texts.items():
            compile(text, path, "exec", dont_inherit=True)
            if name := name_clash(with_networks.modules[path].tree, parse(path, text).tree):
                message = f"the variable {name} would hide a module that the migrated code needs"
                return Rewritten(refusal=Finding(path, 1, 1, Code.UNSUPPORTED_SHAPE, message, "rename it"))
    except Exception as error:
        if os.environ.get(DEBUG_VARIABLE) and not isinstance(error, TooLarge):
            raise
        return Rewritten(refusal=_failure(part.entry_modules()[0], error))
    if result.refusal is None:
        adopted = {p: m.text for p, m in with_networks.modules.items() if m is not part.modules.get(p)}
        result.texts = adopted | result.texts
    return result


def _failure(entry: Module, error: Exception) -> Finding:
    if isinstance(error, TooLarge | RecursionError):
        message = "this program has too many paths, or too deep a nesting, to analyse"
        return Finding(entry.path, 1, 1, Code.UNSUPPORTED_SHAPE, message, "migrate it in parts")
    message = f"tflift failed on this program ({type(error).__name__}: {error}), and left it as it was"
    return Finding(
        entry.path, 1, 1, Code.INTERNAL, message, f"report it, with the output under {DEBUG_VARIABLE}=1"
    )


def _finished(program: Project, result: Rewritten, needs: dict[str, set[str]]) -> dict[str, str]:
    """Adds the imports, and notes which parts of tf2_support go into which folder."""
    texts = dict(result.texts)
    rewritten = {
        p: t
        for p, t in texts.items()
        if p not in program.modules or todos.without_todos(t) != todos.without_todos(program.modules[p].text)
    }
    for path, text in rewritten.items():
        original = program.modules.get(path) or parse(path, "")
        texts[path] = wrap_long_lines(finish_imports(path, original.tree, text), original.text)
    # Python looks beside the script that it starts, so each entry module's folder gets the file.
    names = {name for text in rewritten.values() for name in support_names(text)} & set(bundle.public_names())
    if names:
        for entry in program.entry_modules():
            for folder in _import_roots(program, entry):
                needs.setdefault(folder, set()).update(names)
    return texts


def _import_roots(program: Project, entry: Module) -> set[str]:
    """The script's folder; and the parent of its package, if any, since `python -m` may start it."""
    folder = root = posixpath.dirname(entry.path)
    while root and posixpath.join(root, "__init__.py") in program.modules:
        root = posixpath.dirname(root)
    is_relative = any(level for _, level in entry.imports)
    return {posixpath.dirname(folder) if root == folder else root} if is_relative else {folder, root}
