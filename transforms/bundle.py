"""Builds a project's `tf2_support.py` from just the parts of `transforms.support` that it uses.

The parts are read as text and never imported, because they import TensorFlow.
"""

from __future__ import annotations

import ast
import builtins
import functools
import graphlib
import symtable
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from importlib import resources

HEADER = '''\
"""TensorFlow 1 behaviour that stock TensorFlow 2 and Keras do not have.

Written by tflift, with only the parts that this project uses. It does not need tflift to run.
"""

from __future__ import annotations
'''


@dataclass(frozen=True)
class _Import:
    """`from module import name as alias`, or `import name as alias` when `module` is empty."""

    module: str
    name: str
    alias: str | None

    @property
    def bound(self) -> str:
        return self.alias or self.name.partition(".")[0]

    @property
    def standard(self) -> bool:
        return (self.module or self.name).partition(".")[0] in sys.stdlib_module_names

    def __str__(self) -> str:
        return f"{self.name} as {self.alias}" if self.alias else self.name


@dataclass(frozen=True, eq=False)
class _Definition:
    """One top-level statement, with the comments directly above it."""

    part: str
    text: str
    is_block: bool


class Bundler:
    """Selects top-level definitions from `parts`, which maps module names to their source."""

    def __init__(self, parts: Mapping[str, str]) -> None:
        trees = {part: ast.parse(parts[part], f"{part}.py") for part in sorted(parts)}
        self._imports = {part: list(_outside_imports(tree.body)) for part, tree in trees.items()}
        self._ordered: list[_Definition] = []
        self._by_name: dict[str, list[_Definition]] = defaultdict(list)
        self._visible: dict[str, set[str]] = {}
        for part in _import_order(trees):
            self._add_part(part, trees[part], parts[part].split("\n"))

    def public_names(self) -> frozenset[str]:
        return frozenset(name for name in self._by_name if not name.startswith("_"))

    def bundle(self, names: Iterable[str]) -> str:
        wanted = set(names)
        if unknown := sorted(wanted - self._by_name.keys()):
            raise KeyError(f"tf2_support does not define {', '.join(unknown)}")
        pending = [definition for name in wanted for definition in self._by_name[name]]
        reached: set[_Definition] = set()
        while pending:
            if (definition := pending.pop()) in reached:
                continue
            reached.add(definition)
            for name in _global_names(definition.text) & self._visible[definition.part]:
                pending += self._by_name.get(name, [])

        defined = {name for name, definitions in self._by_name.items() if reached.intersection(definitions)}
        imports: set[_Import] = set()
        text = ""
        previous: _Definition | None = None
        for definition in filter(reached.__contains__, self._ordered):
            if definition.is_block or (previous and previous.is_block):
                text += "\n\n"
            elif previous is None or previous.part != definition.part:
                text += "\n"
            text += self._with_imports(definition, defined, imports)
            previous = definition
        return HEADER + _import_block(imports) + text

    def conflicts(self) -> list[str]:
        """Names that would mean two things once the parts share one file."""
        meanings: dict[str, set[str]] = defaultdict(set)
        for name, definitions in self._by_name.items():
            meanings[name].update(f"defined in {definition.part}" for definition in definitions)
        for entry in (entry for entries in self._imports.values() for entry in entries):
            if entry.module and entry.bound in self._by_name:  # `bundle` renames these
                continue
            origin = f"{entry.module}.{entry.name}" if entry.module or entry.alias else f".{entry.bound}"
            meanings[entry.bound].add(f"imported as {origin.lstrip('.')}")
        for definition in self._ordered:
            own = self._visible[definition.part] | {entry.bound for entry in self._imports[definition.part]}
            for name in _global_names(definition.text).intersection(vars(builtins)) - own:
                meanings[name].add("a builtin")
        return [f"{name}: {', '.join(sorted(ways))}" for name, ways in meanings.items() if len(ways) > 1]

    def _with_imports(self, definition: _Definition, defined: set[str], imports: set[_Import]) -> str:
        """Adds to `imports` what `definition` needs; one whose name another part defines gets an alias."""
        text = definition.text
        for entry in self._imports[definition.part]:
            if entry.bound not in _global_names(definition.text):
                continue
            if entry.module and entry.bound in defined:
                text = _renamed(text, entry.bound, f"_{entry.bound}")
                entry = _Import(entry.module, entry.name, f"_{entry.bound}")
            imports.add(entry)
        return text

    def _add_part(self, part: str, tree: ast.Module, lines: list[str]) -> None:
        siblings = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom) and node.level]
        visible = self._visible[part] = {alias.name for node in siblings for alias in node.names}
        dropped = {number for node in siblings for number in _lines_of_import(node, lines)}
        for statement in tree.body:
            if _is_import(statement) or _is_docstring(statement):
                continue
            if not (names := _defined_names(statement)):
                raise ValueError(f"{part}.py:{statement.lineno}: only definitions can be bundled")
            first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])])
            while first > 1 and lines[first - 2].startswith("#"):
                first -= 1
            numbers = range(first, (statement.end_lineno or first) + 1)
            text = "".join(f"{lines[number - 1]}\n" for number in numbers if number not in dropped)
            definition = _Definition(part, text, isinstance(statement, ast.FunctionDef | ast.ClassDef))
            self._ordered.append(definition)
            visible.update(names)
            for name in names:
                self._by_name[name].append(definition)


@functools.cache
def support_bundler() -> Bundler:
    """The bundler over the parts that ship with tflift."""
    files = resources.files("transforms").joinpath("support").iterdir()
    parts = (file for file in files if file.name.endswith(".py") and file.name != "__init__.py")
    return Bundler({file.name.removesuffix(".py"): file.read_text(encoding="utf-8") for file in parts})


def bundle(names: Iterable[str]) -> str:
    """The text of a `tf2_support.py` that defines `names`. Raises KeyError for an unknown name."""
    return support_bundler().bundle(names)


def public_names() -> frozenset[str]:
    """Every name that migrated code may use as `tf2_support.<name>`."""
    return support_bundler().public_names()


def is_bundle(text: str) -> bool:
    """Whether `text` is a `tf2_support.py` that tflift wrote."""
    return text.startswith(HEADER.partition("\n")[0])


def bundled_names(text: str) -> set[str]:
    """The public names that the bundle `text` defines."""
    defined = {name for statement in ast.parse(text).body for name in _defined_names(statement)}
    return defined & public_names()


def _import_order(trees: Mapping[str, ast.Module]) -> Iterator[str]:
    """Each part after those it imports: the order in which Python would run them."""
    needs = {
        part: [node.module or "" for node in tree.body if isinstance(node, ast.ImportFrom) and node.level]
        for part, tree in trees.items()
    }
    return filter(trees.__contains__, graphlib.TopologicalSorter(needs).static_order())


def _lines_of_import(node: ast.ImportFrom, lines: list[str]) -> range:
    """Includes the blank line that sets an import inside a function apart from the code below."""
    last = node.end_lineno or node.lineno
    followed_by_blank = last < len(lines) and not lines[last].strip()
    return range(node.lineno, last + 1 + followed_by_blank)


def _is_docstring(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def _is_import(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.If):  # if TYPE_CHECKING:
        return all(map(_is_import, statement.body + statement.orelse))
    return isinstance(statement, ast.Import | ast.ImportFrom)


def _outside_imports(statements: list[ast.stmt]) -> Iterator[_Import]:
    for node in filter(_is_import, statements):
        if isinstance(node, ast.If):
            yield from _outside_imports(node.body)
        elif isinstance(node, ast.Import):
            yield from (_Import("", alias.name, alias.asname) for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level and node.module != "__future__":
            yield from (_Import(node.module or "", alias.name, alias.asname) for alias in node.names)


def _defined_names(statement: ast.stmt) -> list[str]:
    """An assignment to `x.attribute` or `x[key]` counts as part of the definition of `x`."""
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Assign | ast.AnnAssign):
        targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
        return [name for target in targets for name in _target_names(target)]
    return []


def _target_names(target: ast.expr) -> list[str]:
    if isinstance(target, ast.Tuple | ast.List):
        return [name for element in target.elts for name in _target_names(element)]
    if isinstance(target, ast.Attribute | ast.Subscript | ast.Starred):
        return _target_names(target.value)
    return [target.id] if isinstance(target, ast.Name) else []


@functools.cache
def _global_names(text: str) -> frozenset[str]:
    """The module-level names that `text` uses; a local called `layer` does not pull in `layer`."""
    tables = [symtable.symtable(text, "tf2_support.py", "exec")]
    names = set(tables[0].get_identifiers())
    while tables:
        table = tables.pop()
        tables += table.get_children()
        in_class = isinstance(table, symtable.Class)  # `x = x` in a class body reads the global
        for symbol in table.get_symbols():
            if symbol.is_global() or (in_class and symbol.is_local() and symbol.is_referenced()):
                names.add(symbol.get_name())
    return frozenset(names)


def _renamed(text: str, old: str, new: str) -> str:
    lines = text.encode().split(b"\n")  # columns count bytes
    uses = (node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Name) and node.id == old)
    for number, column in sorted(((node.lineno - 1, node.col_offset) for node in uses), reverse=True):
        lines[number] = lines[number][:column] + new.encode() + lines[number][column + len(old) :]
    return b"\n".join(lines).decode()


def _import_block(imports: set[_Import]) -> str:
    text = ""
    for standard in (True, False):
        group = sorted((entry for entry in imports if entry.standard == standard), key=_import_key)
        lines = [f"import {entry}\n" for entry in group if not entry.module]
        for module in sorted({entry.module for entry in group} - {""}):
            names = ", ".join(str(entry) for entry in group if entry.module == module)
            lines.append(f"from {module} import {names}\n")
        if lines:
            text += "\n" + "".join(lines)
    return text


def _import_key(entry: _Import) -> tuple[str, str]:
    return entry.name, entry.alias or ""
