"""Gives a rewritten module the imports that its new code needs, in the module's own spelling."""

from __future__ import annotations

import ast
import re
import sys
from collections import defaultdict

from transforms import naming
from transforms.analysis.project import Module, parse
from transforms.global_names import is_unbound
from transforms.syntax import Import, nodes_of_scope, walk

SUPPORT = "tf2_support"
_STANDARD = {"functools": "import functools", "types": "import types"}
_THIRD_PARTY = {"keras": "import keras", "np": "import numpy as np", "tf": "import tensorflow as tf"}
RESERVED = (*_STANDARD, *_THIRD_PARTY, "absl", SUPPORT)
_FLAGS_ALIAS = re.compile(r"^flags = absl\.flags\n", re.MULTILINE)
_FLAGS_CALL = re.compile(r"^([ \t]*)absl\.(?=flags\.)", re.MULTILINE)
_FLAGS_VARIABLE = re.compile(r"^[^#\n]*(?<![\w.])flags\b|import \*", re.MULTILINE)


def missing_imports(module: Module, before: ast.Module) -> tuple[Module, dict[int, list[str]]]:
    """The module in its own spelling, and the lines that go above those with these indices."""
    path, text = module.path, module.text
    if module.tensorflow_alias != "tf" and "tf" not in naming.identifiers(before):
        from transforms.passes.module_names import renamed  # libcst is slow to import

        text = renamed(text, "tf", module.tensorflow_alias)
        module = parse(path, text)

    imports = [node for node in module.tree.body if isinstance(node, Import)]
    bound = {alias.asname or alias.name for node in imports for alias in node.names}
    missing = {name for name in RESERVED if name not in bound and f"{name}." in text}
    missing = {name for name in missing if name == "absl" or is_unbound(module, name)}
    from_absl = []
    if "absl" in missing:
        if (shorter := _with_flags_by_name(text)) != text:
            text, module, from_absl = shorter, parse(path, shorter), ["from absl import flags"]
        members = {f"absl.{name}" for owner, name in _members_used(module.tree) if owner == "absl"}
        from_absl = [*(f"import {name}" for name in sorted(members - bound)), *from_absl]
    standard = [line for name, line in _STANDARD.items() if name in missing]
    third_party = [*from_absl, *(line for name, line in _THIRD_PARTY.items() if name in missing)]
    support = [f"import {SUPPORT}"] * (SUPPORT in missing)
    if not (standard or third_party or support):
        return module, {}
    ours = missing | ({"flags"} if "from absl import flags" in from_absl else set())
    return module, _placed(module, _tensorflow_import(module, ours), standard, third_party, support)


def _with_flags_by_name(text: str) -> str:
    """`flags.DEFINE_string`, as absl's users write it, if `flags` can mean nothing else here."""
    if "absl.flags" not in text:
        return text
    if len(_FLAGS_ALIAS.findall(text)) == 1 and "import *" not in text:
        return _FLAGS_ALIAS.sub("", text)
    is_aligned = re.search(r"absl\.flags\.\w+\([^\n]*[^)\n]\n {20}", text)
    return text if is_aligned or _FLAGS_VARIABLE.search(text) else _FLAGS_CALL.sub(r"\1", text)


def _tensorflow_import(module: Module, new_names: set[str]) -> Import | None:
    """The module's own import of TensorFlow, if nothing before it uses one of the names."""
    for statement in module.tree.body:
        if isinstance(statement, ast.Import) and any(a.name == "tensorflow" for a in statement.names):
            return statement
        if any(isinstance(node, ast.Name) and node.id in new_names for node in walk(statement)):
            break
    return None


def _placed(
    module: Module, tensorflow: Import | None, standard: list[str], third_party: list[str], support: list[str]
) -> dict[int, list[str]]:
    """Puts each line beside its like, in alphabetical order where the module keeps that."""
    lines = module.text.split("\n")
    leading = _leading_imports(module.tree)
    ordinary = [node for node in leading if _package(node) != "__future__"]
    above: dict[int, list[str]] = defaultdict(list)  # by the index of a line
    if not (tensorflow or ordinary):
        first = next(node for node in module.tree.body if node not in leading and not _is_docstring(node))
        top = min(node.lineno for node in (first, *getattr(first, "decorator_list", ()))) - 1
        while top and first is not module.tree.body[0] and lines[top - 1].startswith("#"):
            top -= 1
        above[top] = [*standard, *third_party, *support, ""]
    else:
        group = ordinary if ordinary and tensorflow in (None, *ordinary) else [tensorflow or ordinary[0]]
        own = [node for node in ordinary if _package(node) in sys.stdlib_module_names]
        for line in standard:
            above[_place(line, own) if own else (ordinary or group)[0].lineno - 1].append(line)
        anchor = tensorflow or next((node for node in group if _package(node) == "numpy"), None)
        paragraph = _paragraph_up_to(anchor, group) if anchor else []
        for line in third_party:
            above[_place(line, paragraph) if paragraph else _end(group[-1])].append(line)
        above[_end(group[-1])] += support
    return above


def _end(statement: ast.stmt) -> int:
    return statement.end_lineno or statement.lineno


def _package(statement: Import) -> str:
    name = statement.names[0].name if isinstance(statement, ast.Import) else statement.module or ""
    return name.partition(".")[0]


def _paragraph_up_to(last: Import, imports: list[Import]) -> list[Import]:
    """The imports of other packages that stand in order directly above this one, and itself."""
    found = [last]
    for node in reversed(imports[: imports.index(last)]):
        is_in_order = _package(node) <= _package(found[0]) and _package(node) not in sys.stdlib_module_names
        if not is_in_order or _end(node) + 1 != found[0].lineno:
            break
        found.insert(0, node)
    return found


def _place(line: str, neighbours: list[Import]) -> int:
    package = line.split()[1].partition(".")[0]
    later = (node.lineno - 1 for node in neighbours if _package(node) >= package)
    return next(later, _end(neighbours[-1]))


def _members_used(tree: ast.AST) -> set[tuple[str, str]]:
    """Each `name.attribute` in the module."""
    return {
        (node.value.id, node.attr)
        for node in walk(tree)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
    }


def name_clash(before: ast.Module, after: ast.Module) -> str | None:
    """A variable of the user's that hides a module which the new code names."""
    new = {member for member in _members_used(after) - _members_used(before) if member[0] in RESERVED}
    for scope in (after, *(node for node in walk(after) if isinstance(node, ast.FunctionDef))):
        own = {
            node.id
            for node in nodes_of_scope(scope)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
        own |= {node.arg for node in nodes_of_scope(scope) if isinstance(node, ast.arg)}
        if hidden := sorted(owner for owner, _ in new & _members_used(scope) if owner in own):
            return hidden[0]
    return None


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _leading_imports(tree: ast.Module) -> list[Import]:
    found = []
    for node in tree.body:
        if isinstance(node, Import):
            found.append(node)
        elif not _is_docstring(node):
            break
    return found


def support_names(text: str) -> set[str]:
    return set(re.findall(rf"{SUPPORT}(?<!\w{SUPPORT})\.(\w+)", text))
