"""What a value may have come from, judged by the names that it has passed through."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator

from transforms.analysis.project import Module
from transforms.refine.declared.functions import Function, Functions, support_name
from transforms.refine.draft import dotted
from transforms.syntax import children_of

Source = tuple[Module, ast.expr]

_WHOLE_NUMBERS = ("int", "len", "range")
_ROUNDING = ("float", "round", "floor", "ceil", "sqrt", "log", "log2", "pow", "prod", "mean")


def identifier_of(expr: ast.AST) -> str | None:
    match expr:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Subscript(_, ast.Constant(str(name))):
            return name
    return None


class Flow:
    """Takes all variables, attributes, keys and parameters with one name for the same."""

    def __init__(self, functions: Functions) -> None:
        self._functions = functions

    @functools.cached_property
    def sources(self) -> dict[str, list[Source]]:
        found: dict[str, list[Source]] = defaultdict(list)
        callees: dict[str, list[Function]] = defaultdict(list)
        for function in self._functions:
            is_constructor = function.owner and function.name == "__init__"
            callees[function.owner.name if function.owner and is_constructor else function.name].append(
                function
            )
            returned = [node.value for node in function.nodes if isinstance(node, ast.Return) and node.value]
            found[function.name] += [(function.module, value) for value in returned]
            for name, default in function.defaults.items():
                found[name].append((function.module, default))
        for module in self._functions.project.modules.values():
            kinds = (ast.Assign, ast.AugAssign, ast.AnnAssign, ast.For, ast.comprehension, ast.Dict, ast.Call)
            for node in module.nodes_of(*kinds):
                for name, value in _given(node, callees):
                    found[name].append((module, value))
        return found

    def origins(self, module: Module, expr: ast.expr) -> Iterator[Source]:
        """The expression, its parts, and theirs through every name, short of sizes and lengths."""
        waiting, seen = [(module, expr)], set()
        for module, node in waiting:
            name = identifier_of(node.func if isinstance(node, ast.Call) else node)
            if name in ("shape", "get_shape", *_WHOLE_NUMBERS):
                continue
            yield module, node
            if name and name not in seen:
                seen.add(name)
                waiting += self.sources.get(name, ())
            if isinstance(node, ast.Call) or not name:
                parts = (part for part in children_of(node) if isinstance(part, ast.expr))
                waiting += [(module, part) for part in parts]

    def aliases(self, name: str) -> set[str]:
        """The name, and those whose values it is given as they are."""
        names = [name]
        for known in names:
            given = (identifier_of(value) for _, value in self.sources.get(known, ()))
            names += [other for other in dict.fromkeys(given) if other and other not in names]
        return set(names)

    def may_be_float(self, module: Module, expr: ast.expr) -> bool:
        for _, node in self.origins(module, expr):
            match node:
                case ast.Constant(float()) | ast.BinOp(_, ast.Div()):
                    return True
                case ast.Call(function) if identifier_of(function) in _ROUNDING:
                    return True
        return False

    def may_change(self, module: Module, expr: ast.expr) -> bool:
        """Whether it may be a variable."""
        names = (support_name(m, node) or dotted(m, node) for m, node in self.origins(module, expr))
        return any(
            "." not in n.removeprefix("tf.") and n.lower().endswith(("variable", "_step")) for n in names
        )

    def values(self, module: Module, expr: ast.expr) -> list[Source] | None:
        """What it is, once names and conditions are followed; None if some name is given nothing here."""
        waiting, seen, found = [(module, expr)], set(), []
        for module, node in waiting:
            name = identifier_of(node)
            if isinstance(node, ast.IfExp):
                waiting += [(module, node.body), (module, node.orelse)]
            elif not name or self._functions.resolve(module, node) or is_library(module, node):
                found.append((module, node))
            elif name not in self.sources:
                return None
            elif name not in seen:
                seen.add(name)
                waiting += self.sources[name]
        return found

    def is_boolean(self, module: Module, expr: ast.expr) -> bool:
        values = self.values(module, expr)
        return values is not None and all(_is_boolean(value) for _, value in values)


def is_library(module: Module, expr: ast.AST) -> bool:
    return dotted(module, expr).startswith(("tf.", "keras.", "tf2_support.", "np.", "numpy.", "math."))


def _is_boolean(expr: ast.expr) -> bool:
    match expr:
        case ast.Constant(bool()) | ast.Compare() | ast.UnaryOp(ast.Not()):
            return True
    return False


def _given(node: ast.AST, callees: dict[str, list[Function]]) -> Iterator[tuple[str, ast.expr]]:
    match node:
        case ast.Assign(targets, value):
            for target in targets:
                yield from _unpacked(target, value)
        case ast.AugAssign(target, operator, value):
            yield from _unpacked(target, ast.BinOp(value, operator, value))
        case ast.AnnAssign(target, _, ast.expr() as value):
            yield from _unpacked(target, value)
        case ast.For(target, value) | ast.comprehension(target, value):
            yield from _unpacked(target, ast.Starred(value))
        case ast.Dict(keys, values):
            for key, value in zip(keys, values, strict=True):
                if isinstance(key, ast.Constant) and isinstance(key.value, str):
                    yield key.value, value
        case ast.Call(function, arguments, keywords):
            yield from ((given.arg, given.value) for given in keywords if given.arg)
            if identifier_of(function) in ("once", "partial") and arguments:
                function, *arguments = arguments
            for callee in callees.get(identifier_of(function) or "", ()):
                names = [parameter.arg for parameter in callee.parameters][bool(callee.receiver) :]
                yield from zip(names, arguments, strict=False)


def _unpacked(target: ast.expr, value: ast.expr) -> Iterator[tuple[str, ast.expr]]:
    """A part of a value stands as that value, starred."""
    if name := identifier_of(target):
        yield name, value
    elif isinstance(target, ast.Tuple | ast.List):
        parts: list[ast.expr] = [ast.Starred(value)] * len(target.elts)
        if isinstance(value, ast.Tuple | ast.List) and len(value.elts) == len(parts):
            parts = value.elts
        for inner, part in zip(target.elts, parts, strict=True):
            yield from _unpacked(inner, part)
    elif isinstance(target, ast.Subscript | ast.Starred):
        yield from _unpacked(target.value, ast.Starred(value))
