"""Gives a rewritten module the imports that its new code needs, in the module's own spelling."""

from __future__ import annotations

import ast
import re

import libcst as cst

from transforms import naming
from transforms.analysis.project import parse
from transforms.editing import Editor

SUPPORT = "tf2_support"
_STANDARD = {"functools": "import functools", "types": "import types"}
_THIRD_PARTY = {"keras": "import keras", "np": "import numpy as np", "tf": "import tensorflow as tf"}
RESERVED = (*_STANDARD, *_THIRD_PARTY, "absl", SUPPORT)


def finish_imports(path: str, before: ast.Module, text: str, support_import: str) -> str:
    module = parse(path, text)
    aliases = [
        a for n in module.tree.body if isinstance(n, ast.Import) for a in n.names if a.name == "tensorflow"
    ]
    own_name = next((alias.asname or alias.name for alias in aliases), "tf")
    if own_name != "tf" and "tf" not in naming.identifiers(before):
        text = cst.parse_module(text).visit(_Rename("tf", own_name)).code
        module = parse(path, text)

    roots = {
        n.value.id
        for n in ast.walk(module.tree)
        if isinstance(n, ast.Attribute) and isinstance(n.value, ast.Name)
    }
    imports = [node for node in module.tree.body if isinstance(node, ast.Import | ast.ImportFrom)]
    bound = {alias.asname or alias.name for node in imports for alias in node.names}
    missing = roots - bound
    standard = [
        line for name, line in _STANDARD.items() if name in missing and name not in _assigned(module.tree)
    ]
    absl = sorted(
        {
            n.attr
            for n in ast.walk(module.tree)
            if isinstance(n, ast.Attribute) and getattr(n.value, "id", "") == "absl"
        }
    )
    lines = [f"import absl.{name}" for name in absl if f"absl.{name}" not in bound and "absl" not in bound]
    lines += [
        line for name, line in _THIRD_PARTY.items() if name in missing and name not in _assigned(module.tree)
    ]
    if not (standard or lines or SUPPORT in missing):
        return text

    editor = Editor(module)
    leading = _leading_imports(module.tree)
    tensorflow = next((n for n in imports if any(alias in aliases for alias in n.names)), None)
    first_use = min(
        n.lineno for n in ast.walk(module.tree) if isinstance(n, ast.Name) and n.id in missing & {*RESERVED}
    )
    tensorflow = tensorflow if tensorflow and tensorflow.lineno < first_use else None
    ordinary = [node for node in leading if getattr(node, "module", "") != "__future__"]
    support = f"{support_import}\n" * (SUPPORT in missing)
    if not ordinary and not tensorflow:
        start = next(n for n in module.tree.body if n not in leading and not _is_docstring(n))
        everything = "".join(f"{line}\n" for line in (*standard, *lines)) + support + "\n"
        editor.raw_edits[(editor.line_span(start)[0],) * 2] = everything
        return editor.result()
    editor.insert_before((ordinary or [tensorflow])[0], "".join(f"{line}\n" for line in standard))  # type: ignore[arg-type]
    new_lines = "".join(f"{line}\n" for line in lines)
    if tensorflow:
        editor.insert_before(tensorflow, new_lines)
    else:
        editor.insert_after(ordinary[-1], new_lines)
    editor.insert_after(tensorflow if tensorflow and tensorflow not in ordinary else ordinary[-1], support)
    return editor.result()


def _assigned(tree: ast.Module) -> set[str]:
    return {
        node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }


def _is_docstring(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _leading_imports(tree: ast.Module) -> list[ast.stmt]:
    found = []
    for node in tree.body:
        if isinstance(node, ast.Import | ast.ImportFrom):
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
