"""The functions of a rewritten program, and which of them a name means."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from transforms import naming
from transforms.analysis.project import Module, Project
from transforms.refine.draft import dotted
from transforms.syntax import COMPREHENSIONS, blocks_of, children_of, last_name, start_of

SUPPORT = "tf2_support."


class Unproven(Exception):
    """Why the layers stay lazy."""


def bindings_of(scope: ast.AST) -> dict[str, list[ast.AST]]:
    """The nodes that bind each local name of a function or module."""
    found: dict[str, list[ast.AST]] = defaultdict(list)
    waiting = list(children_of(scope))
    for node in waiting:
        match node:
            case ast.Name():
                if type(node.ctx) is not ast.Load:
                    found[node.id].append(node)
            case ast.Attribute() | ast.Call() | ast.Constant():
                waiting += children_of(node)
            case ast.FunctionDef(name) | ast.ClassDef(name) | ast.arg(name):
                found[name].append(node)
            case ast.alias(name, asname):
                found[asname or name.partition(".")[0]].append(node)
            case _ if not isinstance(node, (ast.Lambda, *COMPREHENSIONS)):
                waiting += children_of(node)
    return dict(found)


@dataclass(eq=False)
class Function:
    module: Module
    node: ast.FunctionDef
    parent: Function | None
    owner: ast.ClassDef | None

    @property
    def name(self) -> str:
        return self.node.name

    @functools.cached_property
    def bindings(self) -> dict[str, list[ast.AST]]:
        return bindings_of(self.node)

    @functools.cached_property
    def nodes(self) -> list[ast.AST]:
        """Those of its body, with its lambdas and without the insides of its functions."""
        found: list[ast.AST] = list(self.node.body)
        for node in found:
            if type(node) not in (ast.Name, ast.Constant, ast.FunctionDef):
                found += children_of(node)
        return found

    @functools.cached_property
    def calls(self) -> list[ast.Call]:
        """In the order in which they return, loops aside."""
        calls = [node for node in self.nodes if type(node) is ast.Call]
        return sorted(calls, key=lambda call: (call.end_lineno, call.end_col_offset))

    @functools.cached_property
    def decorators(self) -> set[str]:
        return {dotted(self.module, getattr(each, "func", each)) for each in self.node.decorator_list}

    @functools.cached_property
    def parameters(self) -> list[ast.arg]:
        spec = self.node.args
        return [*spec.posonlyargs, *spec.args, *spec.kwonlyargs]

    @functools.cached_property
    def defaults(self) -> dict[str, ast.expr]:
        spec = self.node.args
        pairs = [
            *zip(reversed([*spec.posonlyargs, *spec.args]), reversed(spec.defaults), strict=False),
            *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
        ]
        return {parameter.arg: default for parameter, default in pairs if default}

    @property
    def block(self) -> list[ast.stmt]:
        """The statements among which it is defined."""
        return next(block for block in blocks_of(self.module.parents[self.node]) if self.node in block)

    @property
    def receiver(self) -> str | None:
        """The name of `self`."""
        is_bound = self.owner and self.parameters and "staticmethod" not in self.decorators
        return self.parameters[0].arg if is_bound else None

    def around(self, node: ast.AST) -> list[ast.AST]:
        """The nodes between this one and the function, innermost first."""
        chain = list(self.module.ancestors(node))
        return chain[: chain.index(self.node)]

    def arguments(self, call: ast.Call) -> dict[str, ast.expr]:
        """What a call of this function gives for each parameter."""
        names = [parameter.arg for parameter in self.parameters][bool(self.receiver) :]
        given = dict(zip(names, call.args, strict=False)) | {k.arg or "": k.value for k in call.keywords}
        is_starred = any(isinstance(value, ast.Starred) for value in call.args)
        if is_starred or len(call.args) > len(names) or not given.keys() <= set(names):
            raise Unproven(f"{self.name}() is given arguments that cannot be matched with its parameters")
        return given

    def loads_of(self, name: str) -> list[ast.Name]:
        return [load for statement in self.node.body for load in loaded_names(statement) if load.id == name]

    def keeps_result(self, block: ast.With) -> bool:
        """Whether what a `with` statement gives is read."""
        targets = (item.optional_vars for item in block.items if item.optional_vars)
        return any(not isinstance(target, ast.Name) or self.loads_of(target.id) for target in targets)

    def only_value(self, name: str) -> ast.expr | None:
        """What a local name is assigned, if that happens in just one place."""
        match [self.module.parents[binding] for binding in self.bindings.get(name, ())]:
            case [ast.Assign([ast.Name()], value)]:
                return value
        return None


class Functions:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._by_node: dict[ast.AST, Function] = {}
        self._methods: dict[str, list[Function]] = defaultdict(list)
        self._globals: dict[Module, dict[str, list[ast.AST]]] = {}
        self._resolved: dict[ast.AST, Function | Module | None] = {}
        for module in project.modules.values():
            for node in sorted(
                (s for s in module.statements if isinstance(s, ast.FunctionDef)), key=start_of
            ):
                owner = module.parents[node]
                function = self._by_node[node] = Function(
                    module,
                    node,
                    self.holding(module, node),
                    owner if isinstance(owner, ast.ClassDef) else None,
                )
                if function.owner:
                    self._methods[node.name].append(function)

    def __iter__(self) -> Iterator[Function]:
        return iter(self._by_node.values())

    def __getitem__(self, node: ast.AST) -> Function:
        return self._by_node[node]

    def holding(self, module: Module, node: ast.AST) -> Function | None:
        return next(
            (self._by_node[outer] for outer in module.ancestors(node) if outer in self._by_node), None
        )

    def globals_of(self, module: Module) -> dict[str, list[ast.AST]]:
        if module not in self._globals:
            self._globals[module] = bindings_of(module.tree)
        return self._globals[module]

    def binder(self, module: Module, name: ast.Name) -> Function | None:
        """The function that the name is local to."""
        function = self.holding(module, name)
        while function and name.id not in function.bindings:
            function = function.parent
        return function

    def resolve(self, module: Module, expr: ast.AST) -> Function | None:
        """The function that an expression always gives."""
        found = self._meaning(module, expr) if last_name(expr) in self._spellings else None
        return found if isinstance(found, Function) else None

    @functools.cached_property
    def _spellings(self) -> set[str | None]:
        aliases = (alias for module in self.project.modules.values() for alias in module.nodes_of(ast.alias))
        return {*(function.name for function in self), *(alias.asname for alias in aliases)}

    def _meaning(self, module: Module, expr: ast.AST) -> Function | Module | None:
        if expr not in self._resolved:
            found = None
            if isinstance(expr, ast.Name):
                binder = self.binder(module, expr)
                found = (
                    self._bound(module, binder.bindings[expr.id]) if binder else self._member(module, expr.id)
                )
            elif isinstance(expr, ast.Attribute):
                found = self._attribute(module, expr)
            self._resolved[expr] = found
        return self._resolved[expr]

    def _attribute(self, module: Module, expr: ast.Attribute) -> Function | Module | None:
        if isinstance(expr.value, ast.Name):
            binder = self.binder(module, expr.value)
            methods = self._methods.get(expr.attr, [])
            owners = [owner_name(method.owner) for method in methods if method.owner]
            if binder and expr.value.id in (binder.receiver, *owners):
                return methods[0] if len(methods) == 1 and expr.attr not in self.stored_attributes else None
        base = self._meaning(module, expr.value)
        found = self._member(base, expr.attr) if isinstance(base, Module) else None
        root = (path := dotted(module, expr)).partition(".")[0]
        is_imported = any(isinstance(b, ast.alias) for b in self.globals_of(module).get(root, ()))
        return found or (self._module(module, path, 0) if is_imported else None)

    def _member(self, module: Module, name: str, seen: tuple[Module, ...] = ()) -> Function | Module | None:
        bindings = self.globals_of(module)
        if module in seen:
            return None
        if name in bindings:
            return self._bound(module, bindings[name], (*seen, module))
        for star in reversed(bindings.get("*", ())):
            statement = module.parents[star]
            assert isinstance(statement, ast.ImportFrom)
            source = self._module(module, statement.module or "", statement.level)
            if source and not name.startswith("_") and (found := self._member(source, name, (*seen, module))):
                return found
        return None

    def _bound(
        self, module: Module, bindings: list[ast.AST], seen: tuple[Module, ...] = ()
    ) -> Function | Module | None:
        match bindings, module.parents[bindings[0]]:
            case [ast.FunctionDef() as node], _:
                return self._by_node[node]
            case [ast.alias(name, asname)], ast.Import():
                return self._module(module, name if asname else name.partition(".")[0], 0)
            case [ast.alias(name)], ast.ImportFrom(base, _, level):
                source = self._module(module, base or "", level)
                member = self._member(source, name, seen) if source else None
                return member or self._module(module, f"{base or ''}.{name}".lstrip("."), level)
        return None

    def _module(self, importer: Module, name: str, level: int) -> Module | None:
        location = self.project.locate(importer, name, level)
        return None if location is None else self.project.module_at(location)

    @functools.cached_property
    def stored_attributes(self) -> set[str]:
        attributes = (
            node for module in self.project.modules.values() for node in module.nodes_of(ast.Attribute)
        )
        return {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}

    @functools.cached_property
    def _by_spelling(self) -> dict[str, list[tuple[Module, ast.AST]]]:
        found: dict[str, list[tuple[Module, ast.AST]]] = defaultdict(list)
        for module in self.project.modules.values():
            renamed = {alias.asname: alias.name for alias in module.nodes_of(ast.alias) if alias.asname}
            for node in module.nodes_of(ast.Name, ast.Attribute):
                match node:
                    case ast.Name(name, ast.Load()) | ast.Attribute(_, name, ast.Load()):
                        found[renamed.get(name, name)].append((module, node))
        return found

    def mentions(self, function: Function) -> list[tuple[Module, ast.AST]]:
        """The expressions that give the function, and the attributes that might."""
        name = function.owner.name if function.owner and function.name.startswith("__") else function.name
        return [
            (module, node)
            for module, node in self._by_spelling.get(name, ())
            if (meaning := self._meaning(module, node)) is function
            or (meaning is None and self._might_give(module, node, function))
        ]

    def _might_give(self, module: Module, node: ast.AST, function: Function) -> bool:
        if isinstance(node, ast.Name):  # a name with several bindings, or the class of a special method
            is_special = function.name.startswith("__")
            return is_special or (not function.owner and self.binder(module, node) is function.parent)
        root = dotted(module, node).partition(".")[0]
        is_library = root in ("tf", "keras", "np", "tf2_support")
        is_own_attribute = not function.owner and (root == "self" or function.parent is not None)
        return not (is_library or is_own_attribute)

    def imports_of(self, function: Function) -> list[tuple[Module, ast.alias]]:
        return [
            (module, alias)
            for module in self.project.modules.values()
            for alias in module.nodes_of(ast.alias)
            if alias.name == function.name and self._bound(module, [alias]) is function
        ]


def support_name(module: Module, expr: ast.AST) -> str:
    """`layer` for `tf2_support.layer`; empty for anything else."""
    name = dotted(module, expr)
    return name.removeprefix(SUPPORT) if name.startswith(SUPPORT) else ""


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((given.value for given in call.keywords if given.arg == name), None)


def loaded_names(node: ast.AST) -> list[ast.Name]:
    """The names that the node reads from around it, in its functions and comprehensions too."""
    if isinstance(node, ast.Name):
        return [node] if isinstance(node.ctx, ast.Load) else []
    names = [name for child in children_of(node) for name in loaded_names(child)]
    if isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
        return [node.target, *names]
    if isinstance(node, (ast.FunctionDef, ast.Lambda, *COMPREHENSIONS)):
        own = bindings_of(node)
        outside = [node.generators[0].iter] if isinstance(node, COMPREHENSIONS) else node.args.defaults
        early = {name for expr in outside for name in loaded_names(expr)}
        return [name for name in names if name.id not in own or name in early]
    return names


def owner_name(owner: ast.ClassDef) -> str:
    """What an object of the class is called where it is not `self`."""
    name = naming.identifier(naming.snake_case(owner.name))
    return "owner" if name == owner.name or len(name) > 16 else name


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())
