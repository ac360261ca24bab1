"""Finds the TF1 that is still there after everything else has run, so that none goes unreported."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Iterator

from transforms import api, tf1_names
from transforms.analysis.project import Module
from transforms.api import before_1_0
from transforms.findings import Code, Finding, finding_at
from transforms.legacy.sources import Source, bound_name
from transforms.passes import todos
from transforms.syntax import children_of, end_of, first_line, start_of

_NEVER_NATIVE = re.compile(
    r"^(tf_slim|tensorflow_estimator|tensorflow\.(contrib|estimator|python|examples))\b"
)
_GONE = tf1_names.NAMES | {row.name for row in before_1_0.ROWS}
_MAIN_TEST = "__name__ == '__main__'"
_COMPAT = re.compile(r"\.compat\.v1\b")


def tf1_uses(
    source: Source, *, with_compat: bool = True, is_draft: bool = False
) -> list[tuple[ast.AST, str]]:
    """Each import or mention of something that TF2 lacks, in source order. A draft need not import `tf`."""
    if not is_draft and not any(other.module.imports_tensorflow for other in source.visible):
        return []
    named: list[tuple[ast.AST, str]] = [(alias, source.imported(alias)) for alias in source.nodes(ast.alias)]
    aliases = ((other, alias) for other in source.visible for alias in other.nodes(ast.alias))
    roots = {bound_name(alias) for other, alias in aliases if api.is_tensorflow(other.imported(alias))}
    for start in (name for name in source.nodes(ast.Name) if name.id in roots or name.id == "tf"):
        chain: ast.AST = start
        members = ""
        while isinstance(outer := source.parent(chain), ast.Attribute):
            chain, members = outer, f"{members}.{outer.attr}"
        if members:
            is_implied = is_draft and start.id == "tf" and source.is_free("tf", start)
            named.append((chain, ("tensorflow" if is_implied else source.name_of(start)) + members))
    found = [
        (node, name)
        for node, name in named
        if api.is_tensorflow(name) and (with_compat if _COMPAT.search(name) else _is_gone(name))
    ]
    return sorted(found, key=lambda use: start_of(use[0]))


@functools.cache
def _is_gone(name: str) -> bool:
    spelled = api.spelled(name)
    prefixes = {spelled.rsplit(".", cuts)[0] for cuts in range(spelled.count("."))}
    return bool(_NEVER_NATIVE.match(name)) or not prefixes.isdisjoint(_GONE)


def unmarked_uses(source: Source, *, is_draft: bool = False) -> Iterator[Finding]:
    """In a module that has been migrated: those with no TODO above their statement or one around it."""
    marked = {finding.line for finding in todos.open_todos(source.module)}
    lines = source.text.split("\n")

    def has_todo(statement: ast.stmt) -> bool:
        line = first_line(statement)
        while line not in marked and line > 1 and lines[line - 2].lstrip().startswith("#"):
            line -= 1
        return line in marked

    for node, name in tf1_uses(source, is_draft=is_draft):
        statements = [outer for outer in source.module.ancestors(node) if isinstance(outer, ast.stmt)]
        if not any(map(has_todo, statements)) and not source.is_guarded(node):
            message = f"{api.spelled(name)} is TF1, and tflift did not see how it is used here"
            yield finding_at(source.path, node, Code.LEFT_BEHIND, message, "port this use by hand")


def whole_module(source: Source, reason: str, advice: str, *, is_tf1: bool = True) -> list[Finding]:
    """One finding for a module that is left as it is, if it uses TensorFlow itself.

    In a module that may be TF2, only what TF2 lacks counts, unless the author has allowed for that.
    """
    places = [
        node for node, _ in tf1_uses(source, with_compat=is_tf1) if is_tf1 or not source.is_guarded(node)
    ]
    if is_tf1 and not places:
        places = [alias for alias in source.nodes(ast.alias) if api.is_tensorflow(source.imported(alias))]
    message = f"this file is still TF1: {reason}"
    return [finding_at(source.path, node, Code.LEFT_BEHIND, message, advice) for node in places[:1]]


def avoids(modules: list[Module], findings: list[Finding]) -> bool:
    """Whether the findings are all in code that cannot run when the first module is started."""
    unreached = _unreached(modules) if findings else []
    return all(
        any(module.path == finding.path and _is_within(finding, block) for module, block in unreached)
        for finding in findings
    )


def _is_within(finding: Finding, block: ast.FunctionDef | ast.If) -> bool:
    is_about_block = start_of(block) == (finding.line, finding.column - 1)
    return is_about_block or block.body[0].lineno <= finding.line <= end_of(block.body[-1])[0]


def _unreached(modules: list[Module]) -> list[tuple[Module, ast.FunctionDef | ast.If]]:
    """The main blocks of imported modules, and the functions that the remaining code does not even name."""
    waiting: dict[str, list[tuple[Module, ast.FunctionDef | ast.If]]] = {}
    named = {""}
    pending: list[tuple[Module, ast.AST]] = [(module, module.tree) for module in modules]
    while pending:
        module, node = pending.pop()
        children = children_of(node)
        if _picks_by_name(node):
            return waiting.get("", [])
        if isinstance(node, ast.If) and module is not modules[0] and ast.unparse(node.test) == _MAIN_TEST:
            waiting.setdefault("", []).append((module, node))
            children = list(node.orelse)
        elif (
            isinstance(node, ast.FunctionDef)
            and node.name not in named
            and _needs_naming(modules[0], module, node)
        ):
            waiting.setdefault(node.name, []).append((module, node))
            children = [child for child in children if child not in node.body]
        elif (name := _mentioned(node)) not in named:
            named.add(name)
            pending += ((owner, line) for owner, function in waiting.pop(name, ()) for line in function.body)
        pending += ((module, child) for child in children)
    return [place for places in waiting.values() for place in places]


def _mentioned(node: ast.AST) -> str:
    if isinstance(node, ast.alias):
        return node.name if node.asname else ""
    name = getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "value", None)
    return name if isinstance(name, str) else ""


def _needs_naming(entry: Module, module: Module, function: ast.FunctionDef) -> bool:
    """Not so if a decorator may register it, a base class may call it, or it is what `app.run` starts."""
    owner = module.parents[function]
    is_overriding = isinstance(owner, ast.ClassDef) and any(ast.unparse(b) != "object" for b in owner.bases)
    decorators = {ast.unparse(decorator).rpartition(".")[2] for decorator in function.decorator_list}
    is_plain = decorators <= {"staticmethod", "classmethod", "property", "add_arg_scope"}
    is_started = function.name == "main" and module is entry
    return is_plain and not (is_overriding or is_started or function.name.startswith("__"))


def _picks_by_name(node: ast.AST) -> bool:
    if not (isinstance(node, ast.Call) and isinstance(node.func, ast.Name)):
        return False
    is_computed = node.func.id == "getattr" and not all(isinstance(n, ast.Constant) for n in node.args[1:2])
    return is_computed or node.func.id in ("eval", "exec", "globals", "locals")
