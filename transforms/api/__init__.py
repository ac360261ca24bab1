"""The API tables: one row for each TF1 symbol, gathered from the modules of this package."""

from __future__ import annotations

import functools
import importlib
import pkgutil
import re

from transforms.api import before_1_0, namesakes, raw_ops, since_1_15
from transforms.api.rows import Kind, Row

_ROOTS = ("tensorflow", "tensorflow_core", "tensorflow_estimator", "tf_slim")
_COMPAT = re.compile(r"^tf(\.compat\.v[12]\b)+")
# Only a part of what lies below these has rows.
_PARTLY_KNOWN = ("tf.contrib.", "tf.core", "tf.examples", "tf.python", "tf.pywrap_tensorflow", "tf.tools")
_OF_OTHER_VERSIONS = frozenset(row.name for row in (*before_1_0.ROWS, *since_1_15.ROWS))
_MAX_ALIAS_HOPS = 8


@functools.cache
def _tables() -> tuple[dict[str, Row], dict[str, str]]:
    rows: dict[str, Row] = {}
    aliases: dict[str, str] = {}
    for module_info in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{module_info.name}")
        rows |= {row.name: row for row in getattr(module, "ROWS", ())}
        aliases |= getattr(module, "ALIASES", {})
    return rows, aliases


def all_rows() -> dict[str, Row]:
    return _tables()[0]


def _prefixes(name: str) -> list[str]:
    """`a.b.c` gives `a.b.c`, `a.b` and `a`."""
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(len(parts), 0, -1)]


@functools.cache
def is_tensorflow(name: str) -> bool:
    return name.partition(".")[0] in _ROOTS


def spelled(name: str) -> str:
    """An import path as TF 1.15 code that imports `tensorflow as tf` would write it."""
    root = name.partition(".")[0]
    return _COMPAT.sub("tf", ("tf.contrib.slim" if root == "tf_slim" else "tf") + name.removeprefix(root))


@functools.cache
def canonical(name: str) -> str:
    """Turns an import path below `tensorflow` into the name that its row has."""
    rows, aliases = _tables()
    name = spelled(name)
    for _ in range(_MAX_ALIAS_HOPS):
        prefix = next((p for p in _prefixes(name) if p in rows or p in aliases), None)
        if prefix is None or prefix not in aliases or name in rows:
            break
        name = aliases[prefix] + name.removeprefix(prefix)
    return name


@functools.cache
def find(name: str) -> Row | None:
    """The row for an import path. A name below a row, such as `tf.flags.FLAGS.rate`, inherits from it."""
    rows, _ = _tables()
    name = canonical(name)
    prefix = next((p for p in _prefixes(name) if p in rows), None)
    if prefix is None or prefix == name:
        return rows.get(name)
    if prefix == raw_ops.MODULE:
        return raw_ops.row_of(name)
    parent = rows[prefix]
    target = parent.target and parent.target + name.removeprefix(prefix)
    kind = parent.kind if parent.kind in (Kind.OP, Kind.DATASET) else Kind.PYTHON
    return parent._replace(
        name=name, kind=kind, target=target, params=(), renames={}, rewrite=None, stand_in=None
    )


@functools.cache
def names_in_tf2() -> frozenset[str]:
    """The rows whose names TF2 has too, whether or not they mean the same there."""
    return frozenset(row.target for row in all_rows().values() if row.target) | namesakes.NAMES


@functools.cache
def is_namespace(name: str) -> bool:
    """Whether an import path is that of a module with rows below it."""
    rows, aliases = _tables()
    prefixes = (canonical(name) + ".", spelled(name) + ".")
    return any(other.startswith(prefixes) for other in (*rows, *aliases))


def is_in_tf1(name: str) -> bool | None:
    """Whether TF 1.15 has something at this import path; None if the tables cannot tell."""
    if canonical(name) in _OF_OTHER_VERSIONS:
        return False
    if has_own_row(name) or is_namespace(name):
        return True
    is_listed = is_namespace(name.rpartition(".")[0]) and not spelled(name).startswith(_PARTLY_KNOWN)
    return False if is_listed and find(name) is None and "._" not in name else None


def has_own_row(name: str) -> bool:
    return canonical(name) in _tables()[0]
