"""A module as the fixes see it: what its names stand for, and where its nodes are in the text."""

from __future__ import annotations

import ast
import builtins
import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import TypeVar

from transforms.analysis.project import Module, Project, per_module
from transforms.legacy.splices import Fix, Splice
from transforms.syntax import Import, end_of, last_name, start_of

_Node = TypeVar("_Node", bound=ast.AST)
Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
_VERSION_TEST = re.compile(r"version|\b(is_?)?(py|python)_?[23]|\bhasattr\b", re.IGNORECASE)
_PROBED_ERRORS = re.compile(r"\b(Import|ModuleNotFound|Name|Attribute)Error\b")
_BUILTINS = {
    *dir(builtins),
    *("apply", "basestring", "buffer", "cmp", "execfile", "file", "long", "reload", "unicode", "xrange"),
}
_SCOPES = frozenset({ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda, ast.ClassDef})
_ATOMS = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.Constant, ast.List, ast.Dict, ast.ListComp)


class Source:
    def __init__(self, module: Module, sources: Sources) -> None:
        self.module = module
        self.sources = sources
        self.path, self.text = module.path, module.text

    @property
    def words(self) -> set[str]:
        """Tells cheaply that there is nothing to look for."""
        return _words(self.module)

    def nodes(self, kind: type[_Node]) -> list[_Node]:
        return self.module.nodes_of(kind)

    def parent(self, node: ast.AST) -> ast.AST:
        return self.module.parents[node]

    def call_of(self, function: ast.AST) -> ast.Call | None:
        parent = self.parent(function)
        return parent if isinstance(parent, ast.Call) and parent.func is function else None

    def method_calls(self, *names: str) -> Iterator[tuple[ast.Call, ast.Attribute]]:
        if not self.words.isdisjoint(names):
            for node in self.nodes(ast.Attribute):
                if node.attr in names and (call := self.call_of(node)):
                    yield call, node

    def calls(self, *names: str) -> Iterator[ast.Call]:
        """The calls of these functions, by full name."""
        if endings := self.words.intersection(name.rpartition(".")[2] for name in names):
            endings |= self._import_aliases
            calls = (call for call in self.nodes(ast.Call) if last_name(call.func) in endings)
            yield from (call for call in calls if self.name_of(call.func) in names)

    @functools.cached_property
    def _import_aliases(self) -> set[str]:
        return {alias.asname for source in self.visible for alias in source.nodes(ast.alias) if alias.asname}

    @functools.cached_property
    def import_statements(self) -> list[Import]:
        return sorted([*self.nodes(ast.Import), *self.nodes(ast.ImportFrom)], key=start_of)

    @functools.cached_property
    def futures(self) -> set[str]:
        return {name.partition(".")[2] for name, _ in self.module.imports if name.startswith("__future__.")}

    def scope_of(self, node: ast.AST) -> ast.AST:
        return _scope_of(self.module, node)

    @functools.cached_property
    def bindings(self) -> dict[tuple[ast.AST, str], list[ast.AST]]:
        """By scope and name. A comprehension's variable is its function's, as in Python 2."""
        return _bindings(self.module)

    @functools.cached_property
    def star_imports(self) -> list[Source | str]:
        """Modules of the project, and the names of others."""
        found: list[Source | str] = []
        for node in self.nodes(ast.ImportFrom):
            if node.names[0].name == "*":
                found.append(self.sources.find(self, node.module or "", node.level) or node.module or "")
        return found

    @functools.cached_property
    def visible(self) -> list[Source]:
        """This module, and those whose names it has through star imports."""
        found = [self]
        for source in found:
            found += [s for s in source.star_imports if isinstance(s, Source) and s not in found]
        return found

    def lookup(self, name: str, place: ast.AST) -> tuple[Source, list[ast.AST]]:
        """What binds the name as seen from `place`, and in which module."""
        scope = own = self.scope_of(place)
        while scope is not self.module.tree:
            if (scope, name) in self.bindings and (scope is own or not isinstance(scope, ast.ClassDef)):
                return self, self.bindings[scope, name]
            scope = self.scope_of(scope)
        for source in self.visible:
            if found := source.bindings.get((source.module.tree, name)):
                return source, found
        return self, []

    def is_free(self, name: str, place: ast.AST) -> bool:
        return not self.lookup(name, place)[1]

    def name_of(self, expr: ast.AST) -> str:
        """The full name of what comes from outside the project, such as `numpy.inf` or `builtins.len`."""
        if isinstance(expr, ast.Attribute):
            owner = self.name_of(expr.value)
            return owner and f"{owner}.{expr.attr}"
        if not isinstance(expr, ast.Name):
            return ""
        source, binders = self.lookup(expr.id, expr)
        if not binders:
            return f"builtins.{expr.id}" if expr.id in _BUILTINS else ""
        names = {source.meaning(node) if isinstance(node, ast.alias) else "" for node in binders}
        return names.pop() if len(names) == 1 else ""

    def imported(self, alias: ast.alias) -> str:
        """The full name that an import loads; empty for a module of the project."""
        statement = self.parent(alias)
        name = f"{statement.module}.{alias.name}" if isinstance(statement, ast.ImportFrom) else alias.name
        is_own = getattr(statement, "level", 0) or self.sources.find(self, name.partition(".")[0], 0)
        return "" if is_own else name

    def meaning(self, alias: ast.alias) -> str:
        """What the name that an import binds stands for: `import a.b` binds `a`."""
        name = self.imported(alias)
        return name if alias.asname or "." not in alias.name else name.partition(".")[0]

    def stars_of(self, expr: ast.Name) -> list[str]:
        """The outside modules from which a star import may have brought an otherwise unknown name."""
        if hasattr(builtins, expr.id) or not self.is_free(expr.id, expr):
            return []
        return [star for source in self.visible for star in source.star_imports if isinstance(star, str)]

    def values_of(self, expr: ast.expr) -> list[ast.expr]:
        """The expression, or for a variable of this module, what plain assignments give it."""
        if not isinstance(expr, ast.Name):
            return [expr]
        source, binders = self.lookup(expr.id, expr)
        parents = [self.parent(node) for node in binders] if source is self else []
        return [parent.value for parent in parents if isinstance(parent, ast.Assign)]

    def uses_of(self, target: ast.Name) -> list[ast.Name]:
        """The reads in this module of the variable that `target` assigns."""
        names = (n for n in self.nodes(ast.Name) if n.id == target.id and isinstance(n.ctx, ast.Load))
        return [name for name in names if target in self.lookup(name.id, name)[1]]

    def is_guarded(self, node: ast.AST) -> bool:
        """Whether the author has allowed for its absence, by a version test or by catching the error."""
        for outer in self.module.ancestors(node):
            if isinstance(outer, ast.If | ast.IfExp) and _VERSION_TEST.search(ast.unparse(outer.test)):
                return True
            if isinstance(outer, ast.Try):
                caught = [ast.unparse(h.type) if h.type else "Exception" for h in outer.handlers]
                is_probe = all(isinstance(statement, Import) for statement in outer.body) or (
                    len(outer.body) == 1 and isinstance(getattr(outer.body[0], "value", None), ast.Name)
                )
                if any(_PROBED_ERRORS.search(kind) or (is_probe and kind == "Exception") for kind in caught):
                    return True
        return False

    @functools.cached_property
    def _lines(self) -> list[str]:
        return self.text.split("\n")

    @functools.cached_property
    def _starts(self) -> list[int]:
        return [0, *itertools.accumulate(len(line) + 1 for line in self._lines)]

    def span(self, node: ast.AST) -> tuple[int, int]:
        start, end = (
            self._starts[line - 1] + len(self._lines[line - 1].encode()[:column].decode(errors="ignore"))
            for line, column in (start_of(node), end_of(node))
        )
        return start, end

    def code(self, node: ast.AST) -> str:
        return self.text[slice(*self.span(node))]

    def operand(self, node: ast.AST) -> str:
        """The node's text, fit to stand beside any operator."""
        return self.code(node) if isinstance(node, _ATOMS) else f"({self.code(node)})"

    def indentation(self, statement: ast.AST) -> str | None:
        """None if something else comes first on its line."""
        start = self.span(statement)[0]
        head = self.text[self._starts[start_of(statement)[0] - 1] : start]
        return None if head.strip() else head

    def replacing(self, node: ast.AST, text: str) -> Splice:
        return *self.span(node), text

    def renaming(self, node: ast.Attribute, name: str) -> Splice:
        end = self.span(node)[1]
        return end - len(node.attr), end, name

    def wrapping(self, node: ast.AST, before: str, after: str = ")") -> list[Splice]:
        start, end = self.span(node)
        return [(start, start, before), (end, end, after)]

    def appending(self, call: ast.Call, argument: str) -> Splice:
        """Adds a last argument to a call that has some."""
        end = self.span(call)[1] - 1
        inside = self.text[self.span(max([*call.args, *call.keywords], key=end_of))[1] : end]
        return end, end, (" " if "," in re.sub(r"#.*", "", inside) else ", ") + argument

    def restating(self, statement: ast.stmt, lines: list[str]) -> Splice:
        """Puts simple statements, or none, in the place of one. Its comments stay."""
        start, end = self.span(statement)
        indentation = self.indentation(statement)
        comments = re.findall(r"#.*", self.code(statement)) if isinstance(statement, Import) else []
        if indentation is None:
            return start, end, "; ".join(lines) or "pass"
        if lines:
            return start, end, f"\n{indentation}".join(comments + lines)
        rest = self.text[end : self._starts[end_of(statement)[0]]]
        parent = self.parent(statement)
        is_first = any(
            getattr(parent, part, [])[:1] == [statement] for part in ("body", "orelse", "finalbody")
        )
        if (is_first and parent is not self.module.tree) or rest.lstrip().startswith(";"):
            return start, end, "pass"
        if rest.strip():
            return start, end + len(rest) - len(rest.lstrip()), ""
        return start - len(indentation), end + len(rest), ""

    def importing(self, statements: list[str]) -> Splice:
        """Adds imports before the module's first ordinary statement."""
        body = self.module.tree.body[ast.get_docstring(self.module.tree) is not None :]
        first = next(node for node in body if getattr(node, "module", None) != "__future__")
        line = min(node.lineno for node in [first, *getattr(first, "decorator_list", [])])
        return self._starts[line - 1], self._starts[line - 1], "".join(f"{s}\n" for s in statements)

    def has_import(self, name: str) -> bool:
        """Whether `import name` stands at the top level."""
        statements = (node for node in self.module.tree.body if isinstance(node, ast.Import))
        return any(alias.name == name and not alias.asname for node in statements for alias in node.names)

    def fix(self, *splices: Splice, needs: str = "") -> Fix:
        """`needs` is a module that the new text names."""
        return Fix(splices, [f"import {needs}"] if needs and not self.has_import(needs) else [])


class Sources:
    """The modules of a program."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.by_path = {path: Source(module, self) for path, module in project.modules.items()}
        self._found: dict[tuple[str, str, int], Source | None] = {}

    def __iter__(self) -> Iterator[Source]:
        return iter(self.by_path.values())

    def find(self, importer: Source, name: str, level: int) -> Source | None:
        key = (importer.path, name, level)
        if key not in self._found:
            location = self.project.locate(importer.module, name, level)
            module = None if location is None else self.project.module_at(location)
            self._found[key] = self.by_path[module.path] if module else None
        return self._found[key]

    def defines(self, function: str) -> bool:
        return any(re.search(rf"\bdef {function}\b", s.text) for s in self if function in s.words)

    def imports(self, package: str) -> bool:
        return package in self._packages

    @functools.cached_property
    def _packages(self) -> set[str]:
        return {name.partition(".")[0] for s in self for name, level in s.module.imports if not level}


@per_module
def _words(module: Module) -> set[str]:
    nodes = module.nodes_of
    words = {node.id for node in nodes(ast.Name)} | {node.attr for node in nodes(ast.Attribute)}
    words.update(node.arg for node in nodes(ast.keyword) if node.arg)
    words.update(node.name for node in nodes(ast.FunctionDef))
    words.update(node.asname for node in nodes(ast.alias) if node.asname)
    return words.union(*(name.split(".") for name, _ in module.imports))


def _scope_of(module: Module, node: ast.AST) -> ast.AST:
    parents = module.parents
    while node in parents:
        if type(node := parents[node]) in _SCOPES:
            break
    return node


@per_module
def _bindings(module: Module) -> dict[tuple[ast.AST, str], list[ast.AST]]:
    nodes = module.nodes_of
    named: list[tuple[ast.AST, str]] = [(node, node.arg) for node in nodes(ast.arg)]
    named += [(node, node.id) for node in nodes(ast.Name) if isinstance(node.ctx, ast.Store)]
    named += [(node, bound_name(node)) for node in nodes(ast.alias)]
    named += [(node, node.name) for node in nodes(ast.FunctionDef)]
    named += [(node, node.name) for node in nodes(ast.ClassDef)]
    named += [(node, node.name) for node in nodes(ast.ExceptHandler) if node.name]
    shared = {(_scope_of(module, node), name) for node in nodes(ast.Global) for name in node.names}
    found = defaultdict(list)
    for node, name in named:
        key = (_scope_of(module, node), name)
        found[(module.tree, name) if key in shared else key].append(node)
    return dict(found)


def bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def argument(call: ast.Call, position: int, name: str = "") -> ast.expr | None:
    given = [*call.args[position : position + 1], *(k.value for k in call.keywords if k.arg == name)]
    return given[0] if given else None


def constant_of(expr: ast.AST | None) -> object:
    return expr.value if isinstance(expr, ast.Constant) else None
