"""Every row of every table, and a small rewriter that applies rows to one expression."""

import ast
import functools
import importlib
import pkgutil
import sys
import types
from pathlib import Path

import pytest

import transforms.api
from transforms.api.builders import spell
from transforms.api.rows import Call, Row
from transforms.bundle import bundle, public_names

TABLES = {
    info.name: importlib.import_module(f"transforms.api.{info.name}")
    for info in pkgutil.iter_modules(transforms.api.__path__)
}
ALL_ROWS: list[Row] = [row for table in TABLES.values() for row in getattr(table, "ROWS", [])]
BY_NAME = {row.name: row for row in ALL_ROWS}

_PLAIN_TABLES = "checks core_ops data flags image_ops io_ops math_ops nn_ops random_ops runtime"
PLAIN_ROWS: list[Row] = [row for name in _PLAIN_TABLES.split() for row in TABLES[name].ROWS]


@functools.cache
def migrated_namespace() -> dict[str, object]:
    """The modules that generated text may use."""
    import absl.app
    import absl.flags
    import absl.logging
    import keras
    import numpy as np
    import tensorflow as tf

    support = types.ModuleType("tf2_support")
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "tf2_support", support)  # dataclasses look their module up
        exec(bundle(public_names()), vars(support))
    return {"absl": absl, "keras": keras, "np": np, "tf": tf, "tf2_support": support}


class _Rewriter(ast.NodeTransformer):
    def __init__(self) -> None:
        self.called: set[str] = set()

    def visit_Attribute(self, node):
        row = BY_NAME.get(ast.unparse(node))
        return ast.Name(row.target) if row and row.target else self.generic_visit(node)

    def visit_Call(self, node):
        if (row := BY_NAME.get(ast.unparse(node.func))) is None:
            return self.generic_visit(node)
        self.called.add(row.name)
        given = [ast.unparse(self.visit(argument)) for argument in node.args]
        named = 0 if any(text.startswith("*") for text in given) else min(len(given), len(row.params))
        call = Call(dict(zip(row.params[:named], given, strict=False)), named, given[named:])
        for keyword in node.keywords:
            text = ast.unparse(self.visit(keyword.value))
            if keyword.arg:
                call.arguments[keyword.arg] = text
            else:
                call.extra.append(f"**{text}")
        return ast.Name(row.rewrite(call) if row.rewrite else spell(row.target, call, renames=row.renames))


def rewrite(source: str) -> str:
    return ast.unparse(_Rewriter().visit(ast.parse(source)))


def rows_called(source: str) -> set[str]:
    rewriter = _Rewriter()
    rewriter.visit(ast.parse(source))
    return rewriter.called


# TF1 expressions over `inputs.py` that must give the same result once they are rewritten.
EXPRESSIONS = Path(__file__).with_name("expressions.txt").read_text().splitlines()


def private_names() -> list[tuple[str, str]]:
    """Each name that the aliases of private modules could stand for, with the row it leads to."""
    aliases = TABLES["private_modules"].ALIASES
    pairs = {private: public for private, public in aliases.items() if public in BY_NAME}
    for private, public in aliases.items():
        for row in PLAIN_ROWS:
            module, _, name = row.name.rpartition(".")
            if module == public and not name.startswith("__") and f"{private}.{name}" not in BY_NAME:
                pairs.setdefault(f"{private}.{name}", row.name)
    return sorted(pairs.items())
