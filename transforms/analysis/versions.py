"""Tells TF1 code from TF2 code, where the same names can mean different things."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from transforms import api
from transforms.analysis.project import Module, per_module
from transforms.api import namesakes, since_1_15
from transforms.api.rows import Kind, Row

_SUPPORT_IMPORT = re.compile(r"^\s*import tf2_support\b", re.MULTILINE)
_GRAPH_CODE = re.compile(r"\.(contrib|estimator|\w*Session|placeholder\w*|get_variable|variable_scope)\b")
_TURNS_TF2_OFF = re.compile(r"\.compat\.v1\.disable_(eager_execution|v2_behavior)$")
_TF2_CODE = re.compile(r"tensorflow\.(function|GradientTape|keras|Module|random\.set_seed)\b")


def is_migrated(module: Module) -> bool:
    return bool(_SUPPORT_IMPORT.search(module.text))


def is_tf1(modules: Iterable[Module]) -> bool:
    """Whether a program names something that TF2 lacks. A stray `compat.v1` in TF2 code does not count."""
    names = {name for module in modules for name in _tensorflow_names(module)}
    if any(_GRAPH_CODE.search(api.spelled(name)) for name in names):
        return True
    rows = filter(None, map(api.find, names))
    is_old = any(not _is_in_tf2(row.name) for row in rows) or any(".compat.v1" in name for name in names)
    return is_old and not any(map(_TF2_CODE.match, names))


def is_written_for_tf2(modules: list[Module]) -> bool:
    """Whether graph code reaches all of TF1 through `compat.v1`, and shows that it ran under TF2.

    Its other names then have TF2's meaning: the second argument of `tf.nn.dropout` is a rate.
    """
    if not any("compat" in module.text for module in modules):
        return False
    names = {name for module in modules for name in _tensorflow_names(module)}
    own = [name for name in names if ".compat.v1" not in name and name.startswith("tensorflow.")]
    rows = [row for name in own if (row := api.find(name))]
    if any(not (_is_in_tf2(row.name) or row.name.startswith("tf.estimator")) for row in rows):
        return False
    return any(_TURNS_TF2_OFF.search(name) for name in names) or any(row in since_1_15.ROWS for row in rows)


def has_tf2_meaning(path: str, is_for_tf2: bool) -> bool:
    return ".compat.v1" not in path and (is_for_tf2 or ".compat.v2" in path)


def in_tf2(row: Row) -> Row:
    """The row of a name that is used in TF2's sense. Plain ops and initializers are then left alone."""
    is_plain = row.kind in (Kind.OP, Kind.RANDOM, Kind.EFFECT) or row.name.endswith("_initializer")
    if is_plain and _is_in_tf2(row.name) and not row.name.startswith(namesakes.MODULES) and not row.advice:
        return Row(row.name, row.kind, row.name)
    return row


def _is_in_tf2(name: str) -> bool:
    if "." not in name:
        return False
    if f"{name}.".startswith(namesakes.MODULES):
        return name not in namesakes.ONLY_IN_TF1
    if name in api.names_in_tf2():
        return True
    return not api.has_own_row(name.replace("tf", "tensorflow", 1)) and _is_in_tf2(name.rpartition(".")[0])


@per_module
def _tensorflow_names(module: Module) -> set[str]:
    found: set[str] = set()
    imported: dict[str, str] = {}
    for node in module.statements:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if api.is_tensorflow(name := prefix + alias.name):
                    found.add(name)
                    root = alias.name.partition(".")[0]
                    imported[alias.asname or root] = name if alias.asname or prefix else root
    imported.setdefault("tf", "tensorflow")  # it may come from a star import
    for start in module.nodes_of(ast.Name):
        if start.id in imported:
            parts, outer = [imported[start.id]], module.parents[start]
            while isinstance(outer, ast.Attribute):
                parts.append(outer.attr)
                outer = module.parents[outer]
            if len(parts) > 1:
                found.add(".".join(parts))
    return found
