"""Gives a rewritten module the imports that its new code needs, in the module's own spelling."""

from __future__ import annotations

import ast
import re
import symtable

import libcst as cst

from transforms import naming
from transforms.analysis.project import parse
from transforms.editing import Editor
from transforms.syntax import Import, nodes_of_scope

SUPPORT = "tf2_support"
_STANDARD = {"functools": "import functools", "types": "import types"}
_THIRD_PARTY = {"keras": "import keras", "np": "import numpy as np", "tf": "import tensorflow as tf"}
RESERVED = (*_STANDARD, *_THIRD_PARTY, "absl", SUPPORT)


def finish_imports(path: str, before: ast.Module, text: str) -> str:
    module = parse(path, text)
    aliases = [
        a for n in module.tree.body if isinstance(n, ast.Import) for a in n.names if a.name == "tensorflow"
    ]
    own_name = next((alias.asname or alias.name for alias in aliases), "tf")
    if own_name != "tf" and "tf" not in naming.identifiers(before):
        text = cst.parse_module(text).visit(_Rename("tf", own_name)).code
        module = parse(path, text)

    tree = module.tree
    members = _members_used(tree)
    imports = [node for node in tree.body if isinstance(node, Import)]
    bound = {alias.asname or alias.name for node in imports for alias in node.names}
    missing = {owner for owner, _ in members} - bound
    unknown = missing & _unbound_globals(text)
    absl = sorted({f"absl.{name}" for owner, name in members if owner == "absl" and owner in missing} - bound)
    standard = "".join(f"{line}\n" for name, line in _STANDARD.items() if name in unknown)
    third_party = "".join(f"import {name}\n" for name in absl)
    third_party += "".join(f"{line}\n" for name, line in _THIRD_PARTY.items() if name in unknown)
    support = f"import {SUPPORT}\n" if SUPPORT in missing else ""
    if not (standard or third_party or support):
        return text

    ours = missing.intersection(RESERVED)
    first_use = min(node.lineno for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in ours)
    tensorflow = next((node for node in imports if any(alias in aliases for alias in node.names)), None)
    if tensorflow and tensorflow.lineno >= first_use:
        tensorflow = None
    editor = Editor(module)
    _insert_imports(editor, tensorflow, standard, third_party, support)
    return editor.result()


def _insert_imports(
    editor: Editor, tensorflow: Import | None, standard: str, third_party: str, support: str
) -> None:
    """Puts each group beside its like; `tensorflow` is the module's import of it, if that comes in time."""
    tree = editor.module.tree
    leading = _leading_imports(tree)
    ordinary = [n for n in leading if not (isinstance(n, ast.ImportFrom) and n.module == "__future__")]
    if tensorflow:
        editor.insert_before(ordinary[0] if ordinary else tensorflow, standard)
        editor.insert_before(tensorflow, third_party)
        editor.insert_after(ordinary[-1] if tensorflow in ordinary else tensorflow, support)
    elif ordinary:
        editor.insert_before(ordinary[0], standard)
        editor.insert_after(ordinary[-1], third_party + support)
    else:
        first = next(node for node in tree.body if node not in leading and not _is_docstring(node))
        top = editor.line_span(first)[0]
        editor.raw_edits[top, top] = f"{standard}{third_party}{support}\n"


def _members_used(tree: ast.AST) -> set[tuple[str, str]]:
    """Each `name.attribute` in the module."""
    return {
        (node.value.id, node.attr)
        for node in ast.walk(tree)
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
    }


def _unbound_globals(text: str) -> set[str]:
    module = symtable.symtable(text, "", "exec")
    tables = [module]
    for table in tables:
        tables += table.get_children()
    used = {s.get_name() for table in tables for s in table.get_symbols() if s.is_global()}
    return used - {s.get_name() for s in module.get_symbols() if s.is_assigned() or s.is_imported()}


def name_clash(before: ast.Module, after: ast.Module) -> str | None:
    """A variable of the user's that hides a module which the new code names."""
    new = {member for member in _members_used(after) - _members_used(before) if member[0] in RESERVED}
    for scope in (after, *(node for node in ast.walk(after) if isinstance(node, ast.FunctionDef))):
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
    return set(re.findall(rf"\b{SUPPORT}\.(\w+)", text))


class _Rename(cst.CSTTransformer):
    """Renames the module in `old.attribute`."""

    def __init__(self, old: str, new: str) -> None:
        self.old, self.new = old, new

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.Attribute:
        owner = updated_node.value
        if isinstance(owner, cst.Name) and owner.value == self.old:
            return updated_node.with_changes(value=owner.with_changes(value=self.new))
        return updated_node
