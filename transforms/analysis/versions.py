"""Tells TF1 code from TF2 code, where the same names can mean different things."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from transforms import api
from transforms.analysis.project import Module

_SUPPORT_IMPORT = re.compile(r"^\s*import tf2_support\b", re.MULTILINE)
_TF1_ONLY = re.compile(r"tensorflow\.(compat\.v1|contrib|estimator|examples|layers|losses|app|flags)\b")


def is_migrated(module: Module) -> bool:
    return bool(_SUPPORT_IMPORT.search(module.text))


def uses_tf1(module: Module) -> bool:
    """Whether the module names something that TF2 does not have under that name."""
    for name in _tensorflow_names(module):
        row = api.find(name)
        in_tf2 = row is None or row.name in api.names_in_tf2()
        if _TF1_ONLY.match(name) and not name.startswith("tensorflow.losses") or not in_tf2:
            return True
    return False


def _tensorflow_names(module: Module) -> Iterator[str]:
    imported: dict[str, str] = {}
    for node in ast.walk(module.tree):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if api.is_tensorflow(name := prefix + alias.name):
                    yield name
                    root = alias.name.partition(".")[0]
                    imported[alias.asname or root] = name if alias.asname or prefix else root
    imported.setdefault("tf", "tensorflow")  # it may come from a star import
    for node in ast.walk(module.tree):
        if isinstance(node, ast.Attribute) and not isinstance(module.parents[node], ast.Attribute):
            root, _, rest = ast.unparse(node).partition(".")
            if root in imported and re.fullmatch(r"[\w.]+", rest):
                yield f"{imported[root]}.{rest}"
