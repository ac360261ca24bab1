"""What a test of TensorFlow's version, or of whether it has some name, came to under TF 1.15."""

from __future__ import annotations

import ast
import operator
import re
from collections.abc import Callable
from typing import Any

from transforms import api
from transforms.analysis.project import Module
from transforms.syntax import walk

RELEASE = "1.15.5"

_VERSIONS = ("tf.__version__", "tf.VERSION", "tf.version.VERSION")
_PARSERS = ("LooseVersion", "StrictVersion", "Version", "parse", "parse_version")
_CONVERSIONS: dict[str, Callable[..., Any]] = {f.__name__: f for f in (int, float, str, tuple, list, len)}
_METHODS = ("split", "rsplit", "partition", "startswith", "join", "replace", "strip")
_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, whole: item in whole,
    ast.NotIn: lambda item, whole: item not in whole,
}


class _Unknown(Exception):
    """The expression depends on more than TensorFlow's version."""


class VersionTests:
    """`path_of` gives the import path of the part of TensorFlow that an expression stands for."""

    def __init__(self, module: Module, path_of: Callable[[ast.AST], str | None]) -> None:
        self._module, self._path_of = module, path_of
        self._asked = False
        self._following: set[str] = set()
        self.sources = set(
            filter(self._is_source, [*module.nodes_of(ast.Call), *module.nodes_of(ast.Attribute)])
        )
        self._assigned = _assigned_once(module.tree) if self.sources else {}

    def _is_source(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            is_probe = isinstance(node.func, ast.Name) and node.func.id in ("hasattr", "dir")
            return is_probe and bool(node.args and self._path_of(node.args[0]))
        is_named = isinstance(node, ast.Attribute) and node.attr in ("__version__", "VERSION")
        return is_named and api.canonical(self._path_of(node) or "tensorflow") in _VERSIONS

    def is_compared_version(self, node: ast.AST) -> bool:
        is_version = isinstance(node, ast.Attribute) and node in self.sources
        return is_version and any(isinstance(outer, ast.Compare) for outer in self._module.ancestors(node))

    def outcome(self, expr: ast.expr) -> bool | None:
        """None for what is no such test."""
        self._asked = False
        self._following.clear()
        try:
            result = self._value(expr)
        except (_Unknown, TypeError, ValueError, LookupError):
            return None
        return result if self._asked and isinstance(result, bool) else None

    def _value(self, expr: ast.expr | None) -> Any:
        match expr:
            case None:
                return None
            case ast.Constant(value):
                return value
            case ast.Attribute() if expr in self.sources:
                self._asked = True
                return RELEASE
            case ast.Name(name, ast.Load()) if name in self._assigned and name not in self._following:
                source, index = self._assigned[name]
                self._following.add(name)
                value = self._value(source)
                self._following.remove(name)
                return value if index is None else value[index]
            case ast.Tuple(parts) | ast.List(parts):
                return (tuple if isinstance(expr, ast.Tuple) else list)(map(self._value, parts))
            case ast.Slice(lower, upper, step):
                return slice(*map(self._value, (lower, upper, step)))
            case ast.Subscript(whole, index):
                return self._value(whole)[self._value(index)]
            case ast.UnaryOp(ast.Not(), operand):
                return not self._value(operand)
            case ast.BoolOp(op, operands):
                return (all if isinstance(op, ast.And) else any)(map(self._truth, operands))
            case ast.Compare(name, [ast.In() | ast.NotIn() as op], [ast.Call() as listing]) if (
                listing in self.sources
            ):
                return self._has(listing.args[0], name) == isinstance(op, ast.In)
            case ast.Compare(left, ops, rights):
                values = [*map(self._value, (left, *rights))]
                pairs = zip(ops, values, values[1:], strict=False)
                return all(_OPERATORS[type(op)](a, b) for op, a, b in pairs)
            case ast.Call(keywords=[]):
                return self._call(expr)
            case ast.ListComp(ast.Call(ast.Name("int"), [ast.Name()]), [loop]) | ast.GeneratorExp(
                ast.Call(ast.Name("int"), [ast.Name()]), [loop]
            ) if not loop.ifs:
                return [*map(int, self._value(loop.iter))]
        raise _Unknown

    def _truth(self, expr: ast.expr) -> bool:
        if not isinstance(value := self._value(expr), bool):
            raise _Unknown
        return value

    def _call(self, call: ast.Call) -> Any:
        match call.func, call.args:
            case ast.Name("hasattr"), [owner, name] if call in self.sources:
                return self._has(owner, name)
            case ast.Name("map"), [ast.Name("int"), parts]:
                return [*map(int, self._value(parts))]
            case ast.Name(name), [given] if name in _CONVERSIONS:
                return _CONVERSIONS[name](self._value(given))
            case ((ast.Name(name) | ast.Attribute(_, name)), [given]) if name in _PARSERS:
                return tuple(map(int, re.findall(r"\d+", self._value(given))[:3]))
            case ast.Attribute(owner, name), _ if name in _METHODS:
                if isinstance(text := self._value(owner), str):
                    return getattr(text, name)(*map(self._value, call.args))
        raise _Unknown

    def _has(self, owner: ast.expr, name: ast.expr) -> bool:
        exists = api.is_in_tf1(f"{self._path_of(owner)}.{self._value(name)}")
        if exists is None:
            raise _Unknown
        self._asked = True
        return exists


def _assigned_once(tree: ast.Module) -> dict[str, tuple[ast.expr, int | None]]:
    """The names that the module binds in one place only, with their value, or their place in it."""
    found: dict[str, tuple[ast.expr, int | None]] = {}
    bound: list[str] = []
    for node in walk(tree):
        if isinstance(node, ast.arg) or (isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)):
            bound.append(node.arg if isinstance(node, ast.arg) else node.id)
        match node:
            case ast.Assign([ast.Name(name)], value):
                found[name] = value, None
            case ast.Assign([ast.Tuple(parts)], value) if all(isinstance(p, ast.Name) for p in parts):
                found |= {ast.unparse(part): (value, index) for index, part in enumerate(parts)}
    return {name: source for name, source in found.items() if bound.count(name) == 1}
