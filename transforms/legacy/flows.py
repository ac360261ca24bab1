"""Where a value comes from, one step at a time. Functions and attributes are matched by name alone."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import NamedTuple

from transforms.legacy.sources import Source, Sources, argument, constant_of
from transforms.syntax import walk

_ADDING = ("append", "extend", "insert", "add")


class Flow(NamedTuple):
    source: Source
    node: ast.AST | None  # an expression, an augmented assignment or a flag's definition; None if unknown
    is_item: bool = False  # the value is an item of that


class Flows:
    def __init__(self, sources: Sources) -> None:
        self._functions: dict[str, list[tuple[Source, ast.FunctionDef]]] = defaultdict(list)
        self._mentions: dict[str, list[tuple[Source, ast.Name | ast.Attribute]]] = defaultdict(list)
        self._attributes: dict[str, list[tuple[Source, ast.AST]]] = defaultdict(list)
        for source in sources:
            self._index(source)

    def _index(self, source: Source) -> None:
        for function in source.nodes(ast.FunctionDef):
            self._functions[function.name].append((source, function))
        names: list[ast.Name | ast.Attribute] = [*source.nodes(ast.Name), *source.nodes(ast.Attribute)]
        for node in names:
            if isinstance(node.ctx, ast.Load):
                self._mentions[last_name(node)].append((source, node))
            elif isinstance(node, ast.Attribute) or not isinstance(source.scope_of(node), ast.FunctionDef):
                self._attributes[last_name(node)].append((source, node))
        for call in source.nodes(ast.Call):
            if name := _flag_name(call):
                self._attributes[name].append((source, call))

    def into(self, source: Source, expr: ast.AST) -> list[Flow]:
        """What a variable or an attribute is given, or what a function of the project returns."""
        if isinstance(expr, ast.Name):
            owner, binders = source.lookup(expr.id, expr)
            return [flow for binder in binders for flow in self._bound(owner, binder)]
        if isinstance(expr, ast.Attribute) and not source.name_of(expr):
            return [flow for place in self._attributes.get(expr.attr, ()) for flow in self._bound(*place)]
        if isinstance(expr, ast.Call) and not source.name_of(expr.func):
            return [
                Flow(owner, node.value)
                for owner, function in self._functions.get(last_name(expr.func), ())
                for node in walk(function)
                if isinstance(node, ast.Return | ast.Yield)
                and owner.scope_of(node) is function
                and node.value
            ]
        return []

    def stores(self, source: Source, holder: ast.AST) -> list[Flow]:
        """What is put into a list that a variable or an attribute holds."""
        found = []
        for owner, node in self._mentions.get(last_name(holder), ()):
            if isinstance(holder, ast.Name) and owner.lookup(holder.id, node) != source.lookup(
                holder.id, holder
            ):
                continue
            outer = owner.parent(node)
            if isinstance(outer, ast.Attribute) and outer.attr in _ADDING and (call := owner.call_of(outer)):
                found += [Flow(owner, given, outer.attr == "extend") for given in call.args[-1:]]
            inner: ast.AST = node
            while isinstance(outer, ast.Subscript) and outer.value is inner:
                found += self._bound(owner, outer) if isinstance(outer.ctx, ast.Store) else []
                inner, outer = outer, owner.parent(outer)
        return found

    def _bound(self, source: Source, target: ast.AST) -> list[Flow]:
        parent = source.parent(target)
        if isinstance(target, ast.Call):
            return [Flow(source, target)]
        if isinstance(target, ast.arg):
            return self._arguments(source, target)
        if isinstance(target, ast.alias) and isinstance(parent, ast.ImportFrom):
            other = source.sources.find(source, parent.module or "", parent.level)
            binders = other.bindings.get((other.module.tree, target.name), []) if other else []
            if other and binders and not any(isinstance(binder, ast.alias) for binder in binders):
                return [flow for binder in binders for flow in self._bound(other, binder)]
        if isinstance(parent, ast.Assign):
            return [Flow(source, parent.value)]
        if isinstance(parent, ast.AugAssign):
            return [Flow(source, parent)]
        if isinstance(parent, ast.For | ast.comprehension):
            return [Flow(source, parent.iter, True)]
        if isinstance(parent, ast.Tuple | ast.List) and isinstance(target, ast.expr):
            wholes = self._bound(source, parent)
            return [part for whole in wholes for part in self._part(whole, parent.elts.index(target), 3)]
        return [Flow(source, None)]

    def _part(self, whole: Flow, index: int, depth: int) -> list[Flow]:
        """One of the values that `whole` is unpacked into."""
        source, node, is_item = whole
        if isinstance(node, ast.Tuple | ast.List) and not is_item and index < len(node.elts):
            return [Flow(source, node.elts[index])]
        if isinstance(node, ast.Call) and node.args:
            name = source.name_of(node.func)
            if name == "builtins.enumerate" and is_item:
                return [Flow(source, node.args[0], True) if index else Flow(source, ast.Constant(1))]
            if name == "builtins.zip" and is_item and index < len(node.args):
                return [Flow(source, node.args[index], True)]
            if last_name(node.func) == "run" and isinstance(node.args[0], ast.Tuple | ast.List):
                return self._part(Flow(source, node.args[0]), index, depth)
        if isinstance(node, ast.Call) and depth and not is_item and (results := self.into(source, node)):
            return [part for result in results for part in self._part(result, index, depth - 1)]
        return [Flow(source, node, True)]

    def _arguments(self, source: Source, parameter: ast.arg) -> list[Flow]:
        function = source.scope_of(parameter)
        if not isinstance(function, ast.FunctionDef) or parameter not in function.args.args:
            return [Flow(source, None)]
        parameters, owner = function.args.args, source.parent(function)
        default = dict(zip(parameters[::-1], function.args.defaults[::-1], strict=False)).get(parameter)
        is_method = isinstance(owner, ast.ClassDef) and parameters[0].arg in ("self", "cls")
        position = parameters.index(parameter) - is_method
        names = [function.name]
        if function.name == "__init__" and isinstance(owner, ast.ClassDef):
            names = [owner.name]
        found = []
        for caller, mention in (place for name in names for place in self._mentions.get(name, ())):
            call = caller.call_of(mention)
            if caller.name_of(mention) or (call is None and _is_about_class(caller, mention)):
                continue
            is_spread = call and any(
                isinstance(given, ast.Starred) or getattr(given, "arg", "") is None
                for given in [*call.args, *call.keywords]
            )
            given = argument(call, position, parameter.arg) if call and position >= 0 else None
            if call is None or is_spread:
                found.append(Flow(caller, None))
            else:
                found.append(Flow(caller, given) if given else Flow(source, default))
        return found or [Flow(source, None)]


def last_name(node: ast.AST) -> str:
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def _is_about_class(source: Source, mention: ast.AST) -> bool:
    """`super(Model, self)` and the like do not hand the class on to be called."""
    parent = source.parent(mention)
    return isinstance(parent, ast.Call) and last_name(parent.func) in ("super", "isinstance")


def _flag_name(call: ast.Call) -> str:
    function = last_name(call.func)
    if not function.startswith("DEFINE_") and function not in ("add_argument", "add_option"):
        return ""
    destination = [keyword.value for keyword in call.keywords if keyword.arg == "dest"]
    options = [name for given in call.args if isinstance(name := constant_of(given), str)]
    long_options = [option for option in options if option.startswith("--")] * function.startswith("add_")
    names = [*map(constant_of, destination), *long_options, *options, ""]
    return str(names[0]).lstrip("-").replace("-", "_")
