"""The imports that a preparation needs for the TF1 code that it writes."""

from __future__ import annotations

import ast
import weakref

from transforms.editing import Editor

_added: weakref.WeakKeyDictionary[Editor, set[str]] = weakref.WeakKeyDictionary()


def tensorflow_name(editor: Editor) -> str:
    """The module's name for TensorFlow 1. If it imports only parts, it gets one."""
    imports = _imports(editor)
    for alias in (alias for node in imports if isinstance(node, ast.Import) for alias in node.names):
        if alias.name in ("tensorflow", "tensorflow.compat.v1"):
            return alias.asname or alias.name
    # Programs set environment variables for TensorFlow up to the line that loads it.
    loaders = (node for node in imports if "tensorflow" in ast.unparse(node) or node.names[0].name == "*")
    add_import(editor, "import tensorflow as tf", before=next(loaders, None))
    return "tf"


def add_import(editor: Editor, line: str, before: ast.stmt | None = None) -> None:
    imports, added = _imports(editor), _added.setdefault(editor, set())
    if line not in added and line not in map(ast.unparse, imports):
        added.add(line)
        editor.insert_before(before or (imports or editor.module.tree.body)[0], f"{line}\n")


def _imports(editor: Editor) -> list[ast.Import | ast.ImportFrom]:
    return [
        node
        for node in editor.module.tree.body
        if isinstance(node, ast.Import) or (isinstance(node, ast.ImportFrom) and node.module != "__future__")
    ]
