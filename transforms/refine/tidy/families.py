"""Which attributes an object may already have. It goes by the names of classes, so it errs towards more."""

from __future__ import annotations

import ast
import functools
import re
from collections import defaultdict
from collections.abc import Iterable

from transforms.analysis.project import Module
from transforms.reachability import reachable
from transforms.syntax import last_name, walk

_PLAIN_BASES = frozenset({"object", "ABC"})
_SEES_ATTRIBUTES = re.compile(
    r"__(dict|slots|[gs]etattr|getattribute|getstate)__|\b(vars|dir|setattr)\(self\b"
)


class Families:
    def __init__(self, modules: Iterable[Module]) -> None:
        self._modules = list(modules)
        self._by_name: dict[str, list[ast.ClassDef]] = defaultdict(list)
        self._children: dict[str, list[ast.ClassDef]] = defaultdict(list)
        self._module_of: dict[ast.ClassDef, Module] = {}
        for module in self._modules:
            for node in (each for each in module.statements if isinstance(each, ast.ClassDef)):
                self._module_of[node] = module
                self._by_name[node.name].append(node)
                for base in node.bases:
                    self._children[last_name(base)].append(node)

    def of(self, owner: ast.ClassDef) -> Iterable[ast.ClassDef]:
        """The classes whose code may run on an instance of this one."""
        below = reachable([owner], lambda node: self._children[node.name])
        return reachable(
            below, lambda node: (c for base in node.bases for c in self._by_name[last_name(base)])
        )

    def is_plain(self, owner: ast.ClassDef) -> bool:
        """Whether all that code is in sight, and none of it goes through an instance's attributes."""
        for node in self.of(owner):
            lines = self._module_of[node].text.split("\n")[node.lineno - 1 : node.end_lineno]
            is_known = all(self._by_name[name] or name in _PLAIN_BASES for name in map(last_name, node.bases))
            if (
                not is_known
                or node.keywords
                or node.decorator_list
                or any(map(_SEES_ATTRIBUTES.search, lines))
            ):
                return False
        return True

    def bindings(self, owner: ast.ClassDef, name: str) -> list[ast.AST]:
        """What may give an instance this attribute, or test for it."""
        found = [*self._from_outside[name]]
        for node in self.of(owner):
            found += [member for member in node.body if name in _bound_by(member)]
            attributes = (inner for inner in walk(node) if isinstance(inner, ast.Attribute))
            found += [each for each in attributes if each.attr == name and _is_set_on_self(each)]
        return found

    @functools.cached_property
    def _from_outside(self) -> dict[str, list[ast.AST]]:
        found: dict[str, list[ast.AST]] = defaultdict(list)
        for node in (n for module in self._modules for n in module.nodes_of(ast.Attribute, ast.Call)):
            match node:
                case ast.Attribute(_, name, ast.Store() | ast.Del()) if not _is_set_on_self(node):
                    found[name].append(node)
                case ast.Call(ast.Name("getattr" | "hasattr" | "setattr"), [_, ast.Constant(str(name)), *_]):
                    found[name].append(node)
        return found


def _is_set_on_self(node: ast.Attribute) -> bool:
    return getattr(node.value, "id", None) == "self" and not isinstance(node.ctx, ast.Load)


def _bound_by(member: ast.AST) -> set[str]:
    if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return {member.name}
    return {node.id for node in walk(member) if isinstance(node, ast.Name)}
