"""The API tables: one row for each TF1 symbol, gathered from the modules of this package."""

from __future__ import annotations

import functools
import importlib
import pkgutil
from dataclasses import replace

from transforms.api import namesakes
from transforms.api.rows import Kind, Row

_ROOTS = ("tensorflow.compat.v1", "tensorflow_core", "tensorflow_estimator", "tensorflow")
_MAX_ALIAS_HOPS = 8


@functools.cache
def _tables() -> tuple[dict[str, Row], dict[str, str]]:
    rows: dict[str, Row] = {}
    aliases: dict[str, str] = {}
    for module_info in pkgutil.iter_modules(__path__):
        module = importlib.import_module(f"{__name__}.{module_info.name}")
        found = {row.name: row for row in getattr(module, "ROWS", ())}
        rows = found | rows if module_info.name.startswith("refusals") else rows | found
        aliases |= getattr(module, "ALIASES", {})
    refusals = {row.name for row in importlib.import_module(f"{__name__}.refusals").ROWS}
    return {k: v for k, v in rows.items() if not (k in aliases and k in refusals and v.advice)}, aliases


def all_rows() -> dict[str, Row]:
    return _tables()[0]


def _prefixes(name: str) -> list[str]:
    """`a.b.c` gives `a.b.c`, `a.b` and `a`."""
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(len(parts), 0, -1)]


def is_tensorflow(name: str) -> bool:
    return name.partition(".")[0] in _ROOTS


@functools.cache
def canonical(name: str) -> str:
    """Turns an import path below `tensorflow` into the name that its row has."""
    rows, aliases = _tables()
    root = next(root for root in _ROOTS if root in _prefixes(name))
    name = "tf" + name.removeprefix(root)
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
    parent = rows[prefix]
    target = parent.target and parent.target + name.removeprefix(prefix)
    kind = parent.kind if parent.kind in (Kind.OP, Kind.DATASET) else Kind.PYTHON
    return replace(parent, name=name, kind=kind, target=target, params=(), renames={}, rewrite=None)


@functools.cache
def names_in_tf2() -> frozenset[str]:
    """The rows whose names TF2 has too, whether or not they mean the same there."""
    return frozenset(row.target for row in all_rows().values() if row.target) | namesakes.NAMES


@functools.cache
def is_namespace(name: str) -> bool:
    """Whether an import path is that of a module with rows below it."""
    rows, aliases = _tables()
    prefixes = (canonical(name) + ".", f"tf.{name.partition('.')[2]}".rstrip(".") + ".")
    return any(other.startswith(prefixes) for other in (*rows, *aliases))


def has_own_row(name: str) -> bool:
    return canonical(name) in _tables()[0]
