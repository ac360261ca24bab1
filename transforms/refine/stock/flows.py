"""Where the value of an expression may come from, judged by names alone.

It ignores the order of statements, and takes all attributes of one name for the same. So it may give sources
that an expression never has, and it gives an unknown source wherever it could miss one.
"""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from transforms.analysis.project import Module, Project
from transforms.refine.draft import dotted
from transforms.refine.stock.mentions import Mentions, binds, decorators, is_library, last_name, scopes_around
from transforms.syntax import argument_values, nodes_of_scope

_ADDING_METHODS = frozenset({"append", "extend", "insert", "add", "update", "setdefault"})
_REFLECTION = re.compile(r"\bsetattr\(|__dict__|\bvars\(|__getattr__|set_defaults\(")
_CONTAINERS = (
    ast.List | ast.Tuple | ast.Set | ast.Dict | ast.ListComp | ast.GeneratorExp | ast.SetComp | ast.DictComp
)
_ANY_ITEM = ast.Constant(...)
_MAX_DEPTH = 40


class Source(NamedTuple):
    """An expression, a parameter that TensorFlow fills, or the call that defines a flag. None if unknown."""

    module: Module
    node: ast.AST | None

    @property
    def callee(self) -> str:
        return dotted(self.module, self.node.func) if isinstance(self.node, ast.Call) else ""

    def at(self, node: ast.AST) -> Source:
        return Source(self.module, node)


def parts_of(node: ast.AST | None) -> list[ast.expr]:
    """What a container is made of, or what an item is taken from."""
    match node:
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts) | ast.Dict(_, parts):
            return parts
        case ast.ListComp(part) | ast.GeneratorExp(part) | ast.SetComp(part) | ast.DictComp(_, part):
            return [part]
        case ast.Subscript(part) | ast.Starred(part):
            return [part]
    return []


class Flows(Mentions):
    def __init__(self, project: Project) -> None:
        super().__init__(project)
        self._sources: dict[ast.AST, list[Source]] = {}

    def sources(self, start: Source) -> list[Source]:
        """Follows names, attributes, parameters, items of containers and the results of own functions."""
        if start.node is None:
            return [start]
        if start.node not in self._sources:
            self._sources[start.node] = list(dict.fromkeys(self._follow(start, set(), 0)))
        return self._sources[start.node]

    def reach(self, start: Source, inner: Callable[[Source], Iterable[ast.AST]]) -> list[Source]:
        """The sources, and those of whatever `inner` gives for each."""
        found = dict.fromkeys(self.sources(start))
        waiting = list(found)
        for source in waiting:
            new = [s for part in inner(source) for s in self.sources(source.at(part)) if s not in found]
            found |= dict.fromkeys(new)
            waiting += new
        return list(found)

    def every(self, start: Source, holds: Callable[[Source, Callable[[Source], bool]], bool]) -> bool:
        """Whether all sources pass a test, which may ask the same of other expressions."""
        pending: set[ast.AST | None] = set()

        def ask(asked: Source) -> bool:
            sources = [source for source in self.sources(asked) if source.node not in pending]
            nodes = {source.node for source in sources}
            pending.update(nodes - {None})
            answer = None not in nodes and all(holds(source, ask) for source in sources)
            pending.difference_update(nodes)
            return answer

        return bool(self.sources(start)) and ask(start)

    def _follow(self, source: Source, path: set[ast.AST], depth: int) -> Iterator[Source]:
        """`path` has the names that are being followed or have been."""
        module, node = source
        if node is None or depth > _MAX_DEPTH:
            yield Source(module, None)
            return
        if node in path:
            return
        earlier: Iterable[Source] | None = None
        match node:
            case ast.IfExp():
                earlier = [source.at(node.body), source.at(node.orelse)]
            case ast.BoolOp():
                earlier = map(source.at, node.values)
            case ast.Name():
                earlier = self._of_name(module, node)
            case ast.Attribute() if not is_library(dotted(module, node)):
                earlier = self._of_attribute(module, node.attr) or None
            case ast.Subscript():
                owners = self._follow(source.at(node.value), path | {node}, depth + 1)
                for item in [item for owner in owners for item in _items(owner, node)]:
                    is_last = isinstance(item.node, ast.Subscript) and item.node.slice is node.slice
                    yield from [item] if is_last else self._follow(item, path | {node}, depth + 1)
                return
            case ast.Call() if not is_library(source.callee):
                earlier = self._returned(source, node, path, depth)
        if earlier is None:
            yield source
            return
        path.add(node)
        for each in earlier:
            yield from self._follow(each, path, depth + 1)

    def _of_name(self, module: Module, name: ast.Name) -> list[Source]:
        mentions = self.same_variable(module, name)
        found = [source for node in mentions for source in self._given_at(module, node)]
        if self._home(module, name, name.id) is module.tree:
            attributes = ((m, n) for m, n in self.mentions(name.id) if isinstance(n, ast.Attribute))
            found += [
                source
                for m, n in attributes
                if dotted(m, n)[:5] != "self."
                for source in self._given_at(m, n)
            ]
        return found or [Source(module, None)]

    def _of_attribute(self, module: Module, name: str) -> list[Source]:
        found = []
        for owner, node in self.mentions(name):
            parent = owner.parents[node]
            if isinstance(node, ast.Constant):
                is_flag = isinstance(parent, ast.Call) and re.match("DEFINE_|add_arg", last_name(parent.func))
                found.append(Source(owner, parent if is_flag else None))
            elif isinstance(node, ast.keyword):  # a field of a namespace or the like
                is_field = isinstance(parent, ast.Call) and last_name(parent.func)[:1].isupper()
                is_field &= not re.search("^(keras|tf2_support)[.](?!HParams)", Source(owner, parent).callee)
                found += [Source(owner, node.value)] * is_field
            elif isinstance(node, ast.Attribute) or len(scopes_around(owner, node)) == 1:
                found += [] if isinstance(node, ast.alias) else self._given_at(owner, node)
        return found + [Source(module, None)] * (bool(found) and self._is_reflective)

    @functools.cached_property
    def _is_reflective(self) -> bool:
        return any(_REFLECTION.search(module.text) for module in self._modules)

    def _given_at(self, module: Module, node: ast.AST) -> list[Source]:
        """What the variable or attribute gets, or has put into it, at one of its mentions."""
        parent, unknown = module.parents[node], [Source(module, None)]
        if isinstance(node, ast.arg):
            return self._passed_for(module, node)
        if isinstance(node, ast.alias):
            return self._of_attribute(module, node.name) or unknown
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            is_property = not decorators(module, node).isdisjoint({"property", "tf2_support.per_run"})
            return (_results(Source(module, node)) or unknown) if is_property else [Source(module, node)]
        if binds(node):
            return [Source(module, _assigned(module, node))]
        if isinstance(parent, ast.Subscript) and parent.value is node and binds(parent):
            return [Source(module, ast.List([value])) if (value := _assigned(module, parent)) else unknown[0]]
        call = module.parents.get(parent)
        if last_name(parent) in _ADDING_METHODS and isinstance(call, ast.Call) and call.func is parent:
            values = argument_values(call)
            is_whole = last_name(parent) in ("extend", "update")
            return [Source(module, v if is_whole else ast.ListComp(v, [])) for v in values]
        return []

    def _passed_for(self, module: Module, parameter: ast.arg) -> list[Source]:
        spec = module.parents[parameter]
        function, unknown = module.parents[spec], [Source(module, None)]
        assert isinstance(spec, ast.arguments)
        is_shape = getattr(function, "name", "") == "build" and parameter.arg.endswith("_shape")
        if is_shape or "tf.function" in decorators(module, function):
            return [Source(module, parameter)]
        calls = self.calls_of(module, function)
        if not calls or parameter in (spec.vararg, spec.kwarg):
            return unknown
        names = [*spec.posonlyargs, *spec.args]
        defaults = dict(zip(reversed(names), reversed(spec.defaults), strict=False))
        defaults |= {p: d for p, d in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if d}
        is_method = isinstance(module.parents[function], ast.ClassDef)
        names = names[is_method and "staticmethod" not in decorators(module, function) :]
        found = []
        for caller, call in calls:
            given = dict(zip((p.arg for p in names), call.args, strict=False))
            given |= {keyword.arg or "**": keyword.value for keyword in call.keywords}
            if "**" in given or any(isinstance(value, ast.Starred) for value in call.args):
                return unknown
            is_given = parameter.arg in given
            found.append(
                Source(caller, given[parameter.arg]) if is_given else Source(module, defaults.get(parameter))
            )
        return found

    def _returned(
        self, source: Source, call: ast.Call, path: set[ast.AST], depth: int
    ) -> list[Source] | None:
        """None unless it calls a function of the project, or an instance of a model class."""
        functions: list[Source] = []
        for callee in list(self._follow(source.at(call.func), path | {call}, depth + 1)):
            if isinstance(callee.node, ast.Call):
                classes = list(self._follow(callee.at(callee.node.func), path | {call}, depth + 1))
                members = [c.at(m) for c in classes if isinstance(c.node, ast.ClassDef) for m in c.node.body]
                found = [m for m in members if getattr(m.node, "name", "") in ("call", "__call__")]
                if len(found) != len(classes):
                    return None
                functions += found
            else:
                functions.append(callee)
        if not functions or not all(isinstance(function.node, ast.FunctionDef) for function in functions):
            return None
        if any("tf2_support.numpy_step" in decorators(f.module, f.node) for f in functions if f.node):
            return None
        return [result for function in functions for result in _results(function)] or None


def _results(function: Source) -> list[Source]:
    inside = list(nodes_of_scope(function.node)) if function.node else []
    if any(isinstance(node, ast.Yield | ast.YieldFrom) for node in inside):
        return [Source(function.module, None)]
    return [Source(function.module, node.value) for node in inside if isinstance(node, ast.Return)]


def _assigned(module: Module, target: ast.AST) -> ast.expr | None:
    if not isinstance(target, ast.expr):
        return None
    match parent := module.parents[target]:
        case ast.Assign() | ast.AnnAssign() | ast.NamedExpr():
            return parent.value
        case ast.AugAssign():
            return ast.BinOp(target, parent.op, parent.value)
        case ast.For() | ast.comprehension():
            return ast.Subscript(parent.iter, _ANY_ITEM)
        case ast.Tuple(parts) | ast.List(parts) if whole := _assigned(module, parent):
            is_exact = not any(isinstance(part, ast.Starred) for part in parts)
            return ast.Subscript(whole, ast.Constant(parts.index(target)) if is_exact else _ANY_ITEM)
    return None


def _items(owner: Source, item: ast.Subscript) -> list[Source]:
    """An item of something that is not written out stays a subscript."""
    node, key = owner.node, item.slice.value if isinstance(item.slice, ast.Constant) else ...
    if not isinstance(node, ast.expr):
        return [owner if isinstance(node, ast.arg) else Source(owner.module, None)]
    if not isinstance(node, _CONTAINERS):
        return [owner.at(ast.Subscript(node, item.slice))]
    if isinstance(item.slice, ast.Slice):
        return [owner]
    parts = parts_of(node)
    if isinstance(node, ast.Tuple) and isinstance(key, int) and -len(parts) <= key < len(parts):
        is_exact = not any(isinstance(part, ast.Starred) for part in parts)
        parts = [parts[key]] if is_exact else parts
    elif isinstance(node, ast.Dict) and key is not ...:
        pairs = zip(node.keys, parts, strict=True)
        parts = [part for k, part in pairs if not isinstance(k, ast.Constant) or k.value == key]
    return [owner.at(part) for part in parts]
