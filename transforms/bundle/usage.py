"""How a program's own files use `tf2_support`. It goes by names alone, so it errs towards more."""

from __future__ import annotations

import ast
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from transforms.syntax import children_of, walk

_SUPPORT = "tf2_support"
_LIBRARIES = frozenset({"tensorflow", "keras", "numpy", "absl", "os", "sys", "math", "time"})
_BY_NAME = frozenset({"getattr", "hasattr", "setattr", "delattr"})
_REFLECTIVE = frozenset({"vars", "__dict__", "__getattribute__", "__setattr__", "attrgetter", "methodcaller"})
_RUNNING_TEXT = frozenset({"eval", "exec", "globals"})
_PLAIN_OBJECTS = frozenset({"args", "FLAGS", "flags"})  # parsed options, as in `vars(args)`


class Shape(NamedTuple):
    """What one call passes."""

    positional: int
    keywords: frozenset[str] | None  # None if any may be passed
    is_relayed: bool = False  # it spreads `*args` or `**kwargs`, to which a later edit may add

    @classmethod
    def of(cls, call: ast.Call) -> Shape:
        is_starred = ast.Starred in map(type, call.args)
        names = [keyword.arg for keyword in call.keywords]
        keywords = None if None in names else frozenset(filter(None, names))
        return cls(sys.maxsize if is_starred else len(call.args), keywords)


ANY_CALL = Shape(sys.maxsize, None)  # what may become of a function that is passed on


@dataclass
class Usage:
    calls: dict[str, set[Shape]] = field(default_factory=lambda: defaultdict(set))  # of `tf2_support.<name>`
    attributes: dict[str, set[Shape]] = field(default_factory=lambda: defaultdict(set))  # of any object
    copies: set[Shape] = field(default_factory=set)  # calls of the class of any object
    methods: set[str] = field(default_factory=set)  # that the program's classes define
    mixed_in: set[str] = field(default_factory=set)  # classes that are one of several bases
    is_reflective: bool = False  # it reaches attributes by names that are not in its text
    passes_module_on: bool = False


def usage_of(texts: Iterable[str]) -> Usage:
    reader = _Reader()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # old code is full of invalid escape sequences
        for text in texts:
            try:
                reader.read(ast.parse(text))
            except (SyntaxError, ValueError, RecursionError):
                return Usage(passes_module_on=True)
    return reader.finished()


class _Reader:
    def __init__(self) -> None:
        self._usage = Usage()
        self._names: dict[str, set[Shape]] = defaultdict(set)
        self._classes: list[ast.ClassDef] = []
        self._libraries: set[str] = set()

    def read(self, tree: ast.Module) -> None:
        self._libraries = {
            alias.asname or alias.name.partition(".")[0]
            for statement in tree.body
            if isinstance(statement, ast.Import)
            for alias in statement.names
            if alias.name.partition(".")[0] in _LIBRARIES
        }
        pending: list[ast.AST] = [tree]
        while pending:
            node = pending.pop()
            if isinstance(node, ast.Name | ast.Attribute):
                pending += self._note(node, ANY_CALL)
            elif isinstance(node, ast.Call):
                pending += self._call(node)
            elif isinstance(node, ast.ClassDef):
                pending += self._class(node)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                self._import(node)
            elif not isinstance(node, ast.Constant):
                pending += children_of(node)

    def finished(self) -> Usage:
        """Adds the calls that reach a constructor through the program's subclasses."""
        usage = self._usage
        usage.is_reflective |= not _REFLECTIVE.isdisjoint([*self._names, *usage.attributes])
        usage.passes_module_on |= not _RUNNING_TEXT.isdisjoint(self._names)
        indirect = usage.attributes.pop("__init__", set()) | self._names.get("cls", set())
        if "__class__" in usage.attributes or "__subclasses__" in usage.attributes:
            indirect.add(ANY_CALL)
        for node in self._classes:
            shapes = indirect | self._names.get(node.name, set()) | usage.attributes.get(node.name, set())
            for name, is_mixed in self._support_bases(node, set()):
                usage.calls[name] |= {ANY_CALL} if node.decorator_list or node.keywords else shapes
                if is_mixed:
                    usage.mixed_in.add(name)
        return usage

    def _support_bases(self, node: ast.ClassDef, seen: set[ast.ClassDef]) -> list[tuple[str, bool]]:
        seen.add(node)
        found = []
        for base in node.bases:
            if name := _support_name(base):
                found.append((name, False))
            for parent in self._classes:
                if parent.name == _last_name(base) and parent not in seen:
                    found += self._support_bases(parent, seen)
        return [(name, is_mixed or len(node.bases) > 1) for name, is_mixed in found]

    def _note(self, node: ast.expr, shape: Shape) -> list[ast.AST]:
        """Notes that `node` is called in this way, and returns what is still to be read."""
        if name := _support_name(node):
            self._usage.calls[name].add(shape)
        elif isinstance(node, ast.Name):
            self._names[node.id].add(shape)
            self._usage.passes_module_on |= node.id == _SUPPORT
        elif not isinstance(node, ast.Attribute):
            return [node]
        elif _root_name(node) not in self._libraries:
            self._usage.attributes[node.attr].add(shape)
            return [node.value]
        return []

    def _call(self, node: ast.Call) -> list[ast.AST]:
        function, arguments, shape = node.func, node.args, Shape.of(node)
        called = function.id if isinstance(function, ast.Name) else None
        on_options = bool(arguments) and _last_name(arguments[0]) in _PLAIN_OBJECTS
        if called == "vars" and on_options:
            return [*arguments]
        if called in _BY_NAME and len(arguments) > 1:
            if isinstance(name := arguments[1], ast.Constant):
                self._usage.attributes[str(name.value)].add(ANY_CALL)
            elif not on_options and _root_name(arguments[0]) not in self._libraries:
                self._usage.is_reflective = True
        elif called == "super":  # the class that it names is not called
            return []
        elif isinstance(function, ast.Call) and _last_name(function.func) == "type":
            self._names["cls"].add(shape)
            if [*map(_last_name, function.args)] != ["self"]:
                self._usage.copies.add(shape)
        rest: list[ast.AST] = [*self._note(function, shape), *node.keywords]
        first = arguments[0] if arguments else None
        if _support_name(function) == "arg_scope" and isinstance(first, ast.List | ast.Tuple):
            rest += (left for each in first.elts for left in self._note(each, Shape(0, shape.keywords)))
            return [*rest, *arguments[1:]]
        return [*rest, *arguments]

    def _class(self, node: ast.ClassDef) -> list[ast.AST]:
        self._classes.append(node)
        for statement in node.body:
            if isinstance(statement, ast.FunctionDef) and not statement.decorator_list:
                self._usage.methods.add(statement.name)
                continue
            for inner in walk(statement):  # a property or a class attribute may hide one of ours
                if isinstance(inner, ast.FunctionDef):
                    self._usage.attributes[inner.name].add(ANY_CALL)
                elif isinstance(inner, ast.Name) and isinstance(inner.ctx, ast.Store):
                    self._usage.attributes[inner.id].add(ANY_CALL)
        bases = [left for base in node.bases for left in self._note(base, Shape(0, frozenset()))]
        return [*bases, *node.keywords, *node.decorator_list, *node.body]

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        if isinstance(node, ast.ImportFrom) and (node.module or "").endswith(_SUPPORT):
            self._usage.passes_module_on = True
        for alias in node.names:
            if alias.asname:
                self._note(ast.Name(alias.name.rpartition(".")[2]), ANY_CALL)


def _support_name(node: ast.expr) -> str | None:
    return node.attr if isinstance(node, ast.Attribute) and _last_name(node.value) == _SUPPORT else None


def _last_name(node: ast.expr) -> str | None:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else None


def _root_name(node: ast.expr) -> str | None:
    while isinstance(node, ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None
