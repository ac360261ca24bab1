"""Builds a project's `tf2_support.py` from just the parts of `transforms.support` that it uses.

The parts are read as text and never imported, because they import TensorFlow. `bundle` copies whole
definitions. `fitted` also leaves out the methods, parameters and branches that a program cannot reach.
"""

from __future__ import annotations

import ast
import functools
import importlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from transforms.bundle import assembly
from transforms.bundle.parts import Parts
from transforms.syntax import walk

_TITLE = '"""TensorFlow 1 behaviour that stock TensorFlow 2 and Keras do not have.\n'
_HEADER = f'''{_TITLE}
Written by tflift, with only the parts that this project uses. It does not need tflift to run.
{{}}"""

from __future__ import annotations
'''
_FITTED = (
    "Unused methods and parameters are left out too; `tflift support .` prints this file with all of them.\n"
)
# With what they import, these parts hold nearly all that most programs use.
_USUAL_PARTS = (
    *("numpy_steps", "named_models", "adam", "optimizers", "app"),
    *("training_loop", "slim_training", "slim_models", "losses"),
    *("trainers", "training_runs", "evaluation_runs", "mean_metrics"),
)


class Bundler:
    """Selects from `parts`, which maps module names to their source."""

    def __init__(self, parts: Mapping[str, str]) -> None:
        self.parts = Parts(parts)
        self._public_names = frozenset(name for name in self.parts.by_name if not name.startswith("_"))

    def public_names(self) -> frozenset[str]:
        return self._public_names

    def bundle(self, names: Iterable[str]) -> str:
        wanted = set(names)
        if unknown := sorted(wanted - self.parts.by_name.keys()):
            raise KeyError(f"tf2_support does not define {', '.join(unknown)}")
        return _HEADER.format("") + assembly.assembled(
            self.parts, wanted, lambda each: each.global_names, lambda each: each.text
        )

    def fitted(self, names: Iterable[str], program: Iterable[str]) -> str:
        from transforms.bundle.printing import printed
        from transforms.bundle.reach import Reach
        from transforms.bundle.usage import usage_of

        wanted = set(names)
        usage = usage_of(program)
        if usage.passes_module_on or not wanted <= self.parts.by_name.keys():
            return self.bundle(wanted)
        reach = Reach(self.parts, wanted, usage)
        return _HEADER.format(_FITTED) + assembly.assembled(
            self.parts, wanted, reach.names_in, functools.partial(printed, reach)
        )

    def conflicts(self) -> list[str]:
        return assembly.conflicts(self.parts)


@functools.cache
def support_bundler() -> Bundler:
    """The bundler over the parts that ship with tflift."""
    folder = Path(__file__).parent.parent / "support"
    files = (name for name in os.listdir(folder) if name.endswith(".py") and name != "__init__.py")
    return Bundler({name.removesuffix(".py"): (folder / name).read_text(encoding="utf-8") for name in files})


def bundle(names: Iterable[str]) -> str:
    """The text of a `tf2_support.py` that defines `names` in full. Raises KeyError for an unknown name."""
    return support_bundler().bundle(names)


def fitted(names: Iterable[str], program: Iterable[str]) -> str:
    """Like `bundle`, with only what the texts in `program` can reach. No other code may use it."""
    return support_bundler().fitted(names, program)


def parsing_ahead() -> Iterator[None]:
    """Works out what `fitted` will ask of the usual parts, a definition at each step."""
    from transforms.bundle import syntax

    parts = support_bundler().parts
    importlib.import_module(f"{__name__}.printing")
    for part in parts.with_needs(parts.by_part[name] for name in _USUAL_PARTS):
        for definition in part.definitions:
            syntax.study(definition)
            yield


def extended(old: str, new: str) -> str:
    """A bundle that serves the programs of both. Raises SyntaxError if one does not parse."""
    had, needed = bundled_names(old), bundled_names(new)
    if old.splitlines() == new.splitlines() or (_is_whole(old) and needed <= had):
        return old
    return bundle(had | needed)


def public_names() -> frozenset[str]:
    """Every name that migrated code may use as `tf2_support.<name>`."""
    return support_bundler().public_names()


def is_bundle(text: str) -> bool:
    """Whether `text` is a `tf2_support.py` that tflift wrote."""
    return text.startswith(_TITLE.rstrip())


def _is_whole(text: str) -> bool:
    """Whether `text` is a bundle of definitions from which nothing was cut."""
    return is_bundle(text) and _FITTED.rstrip() not in text


def bundled_names(text: str) -> set[str]:
    """The public names that the bundle `text` defines."""
    defined = set()
    for statement in ast.parse(text).body:
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            defined.add(statement.name)
        elif isinstance(statement, ast.Assign | ast.AnnAssign):
            names = (node for node in walk(statement) if isinstance(node, ast.Name))
            defined.update(node.id for node in names if isinstance(node.ctx, ast.Store))
    return defined & public_names()
