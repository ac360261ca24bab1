"""Which modules ran under Python 2. Much of it parses as Python 3, and some of that means something else."""

from __future__ import annotations

import ast
import enum
from collections.abc import Iterator, Mapping

from transforms.analysis.project import Module
from transforms.legacy import division, lists, remnants, siblings
from transforms.legacy.flows import last_name
from transforms.legacy.parsing import Parsed
from transforms.legacy.renamed import PYTHON_2
from transforms.legacy.sources import Source, Sources

_NEW_NODES = (ast.JoinedStr, ast.AnnAssign, ast.Nonlocal, ast.YieldFrom, ast.NamedExpr, ast.MatMult)
_NEW_MODULES = ("urllib.request.", "urllib.parse.", "pathlib.", "dataclasses.", "_pickle.", "queue.")


class Dialect(enum.Enum):
    PYTHON_3 = enum.auto()
    PYTHON_2 = enum.auto()
    EITHER = enum.auto()  # it may have run under both


def dialects(sources: Sources, parsed: Mapping[str, Parsed]) -> dict[str, Dialect]:
    project = sources.project
    signs = {source.module: list(_signs_of_python2(source)) for source in sources}
    answers: dict[str, set[Dialect]] = {path: set() for path in project.modules}
    for entry in project.entry_modules():
        modules = [sources.by_path[module.path] for module in project.closure(entry)]
        dialect = _of_program(modules, signs, parsed)
        for source in modules:
            answers[source.path].add(dialect)
    return {path: _of_module(parsed[path], seen) for path, seen in answers.items()}


def _of_module(module: Parsed, programs: set[Dialect]) -> Dialect:
    if module.was_python2 or (programs == {Dialect.PYTHON_2} and not module.is_shared):
        return Dialect.PYTHON_2
    return Dialect.PYTHON_3 if programs <= {Dialect.PYTHON_3} else Dialect.EITHER


def _of_program(
    modules: list[Source], signs: dict[Module, list[ast.AST]], parsed: Mapping[str, Parsed]
) -> Dialect:
    """The entry module is the first."""
    live = [(s, node) for s in modules for node in signs[s.module] if _may_run(s, node, modules)]
    as_written = [s for s in modules if not (parsed[s.path].was_python2 or parsed[s.path].had_old_print)]
    if (not live and as_written == modules) or any(map(_needs_python3, as_written)):
        return Dialect.PYTHON_3
    imports_old_module = any(isinstance(node, ast.alias) and not _is_conditional(s, node) for s, node in live)
    if imports_old_module or any(parsed[source.path].was_python2 for source in modules):
        return Dialect.PYTHON_2
    # A program that is meant for both often keeps a remnant on a path that its Python 3 users never take.
    uses_six = any(name.partition(".")[0] == "six" for source in modules for name, _ in source.module.imports)
    is_avoidable = all(_is_conditional(source, node) for source, node in live)
    return Dialect.EITHER if uses_six or is_avoidable else Dialect.PYTHON_2


def _is_conditional(source: Source, node: ast.AST) -> bool:
    tests = (outer.test for outer in source.module.ancestors(node) if isinstance(outer, ast.If))
    return any("__name__" not in ast.unparse(test) for test in tests)


def _signs_of_python2(source: Source) -> Iterator[ast.AST]:
    """Each of these is rewritten, so a second run finds none."""
    yield from (node for node, _ in PYTHON_2.uses(source) if _is_unknown_to_python3(source, node))
    is_pandas = source.sources.imports("pandas")  # it had iteritems until 2.0
    yield from (
        node for node, name, _ in remnants.python2_only(source) if name != "iteritems" or not is_pandas
    )
    yield from (call for call, name in lists.misused_as_lists(source) if name not in ("keys", "values"))
    if implicit := siblings.implicit_imports(source):
        yield from () if any("sys.path" in other.text for other in source.sources) else implicit
    for node in division.divisions(source):
        parent = source.parent(node)
        if isinstance(parent, ast.Call) and source.name_of(parent.func) == "builtins.range":
            yield node


def _is_unknown_to_python3(source: Source, node: ast.AST) -> bool:
    """A star import from outside may have brought the name."""
    stars = source.stars_of(node) if isinstance(node, ast.Name) else []
    return not any(star.startswith(("past", "six", "future", "builtins")) for star in stars)


def _may_run(source: Source, node: ast.AST, modules: list[Source]) -> bool:
    """A remnant in a function that nothing names, or in another script's main block, proves nothing."""
    for outer in source.module.ancestors(node):
        if isinstance(outer, ast.If) and "__name__" in ast.unparse(outer.test) and source is not modules[0]:
            return False
        if isinstance(outer, ast.FunctionDef | ast.ClassDef) and not outer.name.startswith("__"):
            users = (other for other in modules if outer.name in other.words)
            mentions = (n for user in users for n in [*user.nodes(ast.Name), *user.nodes(ast.Attribute)])
            if outer.name != "main" and outer.name not in map(last_name, mentions):
                return False
    return True


def _needs_python3(source: Source) -> bool:
    if any(map(source.nodes, _NEW_NODES)) or any(node.annotation for node in source.nodes(ast.arg)):
        return True
    calls = [call for call in source.calls("builtins.super") if not call.args]
    calls += [call for call in source.calls("builtins.open", "os.makedirs") if _has_new_keyword(call)]
    if "print_function" not in source.futures:
        calls += [call for call in source.calls("builtins.print") if call.keywords]
    aliases = [a for a in source.nodes(ast.alias) if f"{source.imported(a)}.".startswith(_NEW_MODULES)]
    return not all(map(source.is_guarded, [*calls, *aliases]))


def _has_new_keyword(call: ast.Call) -> bool:
    return any(keyword.arg in ("encoding", "newline", "exist_ok") for keyword in call.keywords)
