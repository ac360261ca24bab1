"""Every row of every table, and ways to put expressions and programs through the rewriter."""

import ast
import functools
import importlib
import pkgutil
import re
import sys
import types
from pathlib import Path

import pytest

from tests.api.inputs import names_in
from transforms import api
from transforms.api.rows import Row
from transforms.bundle import bundle, public_names
from transforms.engine import migrate

TABLES = {
    info.name: importlib.import_module(f"transforms.api.{info.name}")
    for info in pkgutil.iter_modules(api.__path__)
}
ALL_ROWS: list[Row] = [row for table in TABLES.values() for row in getattr(table, "ROWS", [])]
BY_NAME = {row.name: row for row in ALL_ROWS}

_PLAIN_TABLES = "checks core_ops data flags image_ops io_ops math_ops nn_ops random_ops runtime"
PLAIN_ROWS: list[Row] = [row for name in _PLAIN_TABLES.split() for row in TABLES[name].ROWS]

_START = (
    "import numpy as np\nimport tensorflow as tf\n\ndata = np.float32(np.random.RandomState(0).randn(6, 2))\n"
)
_, *_PARTS = re.split(r"^## (.*)\n", Path(__file__).with_name("idioms.txt").read_text(), flags=re.MULTILINE)
# Short programs that must print the same once they are migrated, by title.
IDIOMS = {title: _START + text for title, text in zip(_PARTS[::2], _PARTS[1::2], strict=True)}


def path_of(name: str) -> str:
    return "tensorflow" + name.removeprefix("tf")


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
    modules = {"absl": absl, "functools": functools, "keras": keras, "np": np, "tf": tf}
    return {**modules, "tf2_support": support}


def rewrite_all(expressions: list[str]) -> tuple[list[str], list[str]]:
    """What each expression becomes in a helper of a TF1 program, and the findings."""
    helpers = (
        f"def case_{number}({', '.join(names_in(text))}):\n    return {text}\n"
        for number, text in enumerate(expressions)
    )
    source = "import functools\nimport tensorflow as tf\ntf.get_variable_scope()\n" + "".join(helpers)
    migration = migrate({"cases.py": source})
    functions = [node for node in ast.parse(migration.outputs["cases.py"]).body if hasattr(node, "args")]
    return [ast.unparse(node.body[-1].value) for node in functions], list(map(str, migration.findings))


def rows_in(source: str) -> list[Row]:
    """The rows of the symbols that the source mentions."""
    rows = (api.find(path_of(name)) for name in re.findall(r"\btf(?:\.\w+)+", source))
    return [row for row in rows if row]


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


def spellings(name: str) -> list[str]:
    """A helper of contrib may exist only under one of its aliases."""
    if not name.startswith("tf.contrib."):
        return [name]
    others = (old + name[len(new) :] for old, new in _ALIASES if f"{name}.".startswith(f"{new}."))
    return [name, *others]


_ALIASES = [pair for table in TABLES.values() for pair in getattr(table, "ALIASES", {}).items()]
