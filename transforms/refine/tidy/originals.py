"""What a module was before the rewrite, so that the user's own code can be told from new code."""

from __future__ import annotations

import ast
import functools
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from transforms.analysis.project import Module
from transforms.refine.tidy.scopes import NamesByScope
from transforms.syntax import blocks_of

Definition = ast.FunctionDef | ast.ClassDef
_VARIABLE = re.compile(r"(?<![\w.])\w+")
_ASSIGNED_ATTRIBUTE = re.compile(r"\.(\w+) *= ")


def variable_counts(text: str) -> Counter[str]:
    """How often each word stands where a variable could."""
    return Counter(_VARIABLE.findall(text))


def definitions(scope: ast.AST, path: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], Definition]]:
    """Each function and class, with the names of those around it and its own."""
    for statement in itertools.chain(*blocks_of(scope)):
        if "body" not in statement._fields:
            continue
        if isinstance(statement, Definition):
            yield (*path, statement.name), statement
            yield from definitions(statement, (*path, statement.name))
        else:
            yield from definitions(statement, path)


class Original:
    def __init__(self, module: Module) -> None:
        self.module = module
        self.lines = module.text.split("\n")
        self.known_lines = {line.strip() for line in self.lines}
        self.names = NamesByScope()
        self._by_path: dict[tuple[str, ...], list[Definition]] = defaultdict(list)
        self._by_name: dict[str, list[Definition]] = defaultdict(list)
        for path, definition in definitions(module.tree):
            self._by_path[path].append(definition)
            self._by_name[definition.name].append(definition)

    @functools.cached_property
    def variables(self) -> set[str]:
        """The names that the user gave to values, and some more words."""
        words = " ".join(set(self.module.text.split()))
        return {*_VARIABLE.findall(words), *_ASSIGNED_ATTRIBUTE.findall(self.module.text)}

    def versions(self, path: tuple[str, ...], is_method: bool = False) -> list[Definition]:
        """What the definition at this path was. A function may have moved along with the code around it."""
        return self._by_path.get(path) or self._by_name.get(path[-1], []) * (not is_method)

    def text_of(self, definition: Definition) -> str:
        return "\n".join(self.lines[definition.lineno - 1 : definition.end_lineno])
