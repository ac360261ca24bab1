"""An index of the parts of `tf2_support`. It is made from their text; only what is asked for is parsed."""

from __future__ import annotations

import ast
import functools
import re
import symtable
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

_DOCSTRING = re.compile(r'""".*?"""\n', re.DOTALL)
# The parts are formatted: a statement goes on in lines that are blank, indented or start with a bracket.
_REST = r".*\n(?:\n*[ )\]}].*\n)*"
_STATEMENT = re.compile(rf"(?:#.*\n)*(?:@{_REST})*((?:def|class) (\w+)|\S){_REST}")
_ASSIGNED = re.compile(r"(\w+(?:, \w+)*)(?:[.\[][^ (]*)?(?::| =) ")
_SIBLING_IMPORT = re.compile(r"from \.(\w+) import (\([^)]*\)|.*)\n\n?")
_INNER_SIBLING_IMPORT = re.compile(rf"(?<=\n) +{_SIBLING_IMPORT.pattern}")


class Import(NamedTuple):
    """`from module import name as alias`, or `import name as alias` when `module` is empty."""

    module: str
    name: str
    alias: str | None = None

    @property
    def bound(self) -> str:
        return self.alias or self.name.partition(".")[0]

    @property
    def standard(self) -> bool:
        return (self.module or self.name).partition(".")[0] in sys.stdlib_module_names

    def __str__(self) -> str:
        return f"{self.name} as {self.alias}" if self.alias else self.name


@dataclass(eq=False)
class Definition:
    """One top-level statement, with the comments directly above it."""

    part: Part
    source: str
    names: list[str]  # an assignment to `x.attribute` or `x[key]` is part of the definition of `x`
    keyword: str  # "def", "class", or empty for an assignment

    @functools.cached_property
    def text(self) -> str:
        """Without the imports from other parts that break cycles."""
        return _INNER_SIBLING_IMPORT.sub("", self.source) if "from ." in self.source else self.source

    @functools.cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def text_of(self, node: ast.AST) -> str:
        """The lines that `node` is on. Searching them is much quicker than walking it."""
        return "\n".join(self.lines[getattr(node, "lineno", 1) - 1 : getattr(node, "end_lineno", None)])

    @functools.cached_property
    def node(self) -> ast.stmt:
        return ast.parse(self.text, f"{self.part.name}.py").body[0]

    @functools.cached_property
    def global_names(self) -> frozenset[str]:
        """The module-level names that it uses; a local called `layer` does not pull in `layer`."""
        tables = [symtable.symtable(self.text, f"{self.part.name}.py", "exec")]
        names = set(tables[0].get_identifiers())
        while tables:
            table = tables.pop()
            tables += table.get_children()
            in_class = isinstance(table, symtable.Class)  # `x = x` in a class body reads the global
            for symbol in table.get_symbols():
                if symbol.is_global() or (in_class and symbol.is_local() and symbol.is_referenced()):
                    names.add(symbol.get_name())
        return frozenset(names)


class Part:
    """One module."""

    def __init__(self, name: str, text: str) -> None:
        self.name = name
        self.definitions: list[Definition] = []
        self._text = text
        self._import_lines: list[str] = []
        docstring = _DOCSTRING.match(text)
        for found in _STATEMENT.finditer(text, docstring.end() if docstring else 0):
            start = found.start(1)
            if found[2]:
                self.definitions.append(Definition(self, found[0], [found[2]], found[1].partition(" ")[0]))
            elif text.startswith(("import ", "from ", "if TYPE_CHECKING:"), start):
                self._import_lines.append(text[start : found.end()])
            elif assigned := _ASSIGNED.match(text, start):
                self.definitions.append(Definition(self, found[0], assigned[1].split(", "), ""))
            elif text[start] != "#":
                line = text.count("\n", 0, start) + 1
                raise ValueError(f"{name}.py:{line}: only definitions can be bundled")

    @functools.cached_property
    def needs(self) -> list[str]:
        """The parts that Python would run before this one."""
        return [found[1] for found in map(_SIBLING_IMPORT.match, self._import_lines) if found]

    @functools.cached_property
    def visible(self) -> set[str]:
        """The definitions that its code can name."""
        imported = " ".join(names for _, names in _SIBLING_IMPORT.findall(self._text))
        return {*re.findall(r"\w+", imported), *(name for each in self.definitions for name in each.names)}

    @functools.cached_property
    def imports(self) -> dict[str, list[Import]]:
        """What it imports from outside the package, by the name that is bound."""
        imports: dict[str, list[Import]] = {}
        outside = "".join(line for line in self._import_lines if not line.startswith("from ."))
        for entry in _outside_imports(ast.parse(outside).body):
            imports.setdefault(entry.bound, []).append(entry)
        return imports


class Parts:
    """All parts, from their source by module name."""

    def __init__(self, sources: Mapping[str, str]) -> None:
        self.by_part = {name: Part(name, sources[name]) for name in sorted(sources)}
        self.by_name: dict[str, list[Definition]] = {}
        for part in self.by_part.values():
            for definition in part.definitions:
                for name in definition.names:
                    self.by_name.setdefault(name, []).append(definition)

    def named(self, part: Part, name: str) -> list[Definition]:
        """What `name` means in `part`, if it means a definition."""
        return self.by_name.get(name, []) if name in part.visible else []

    def in_order(self, definitions: Iterable[Definition]) -> list[Definition]:
        """Each part after those that it imports: an order in which Python could run them."""
        wanted = set(definitions)
        parts = sorted({definition.part for definition in wanted}, key=lambda part: part.name)
        return [each for part in self.with_needs(parts) for each in part.definitions if each in wanted]

    def with_needs(self, parts: Iterable[Part], seen: set[Part] | None = None) -> Iterator[Part]:
        """Each once, after those that it imports."""
        seen = set() if seen is None else seen
        for part in parts:
            if part not in seen:
                seen.add(part)
                yield from self.with_needs((self.by_part[name] for name in part.needs), seen)
                yield part


def _outside_imports(statements: list[ast.stmt]) -> Iterator[Import]:
    for node in statements:
        if isinstance(node, ast.If):
            yield from _outside_imports(node.body)
        elif isinstance(node, ast.Import):
            yield from (Import("", alias.name, alias.asname) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level and node.module != "__future__":
            yield from (Import(node.module or "", alias.name, alias.asname) for alias in node.names)
