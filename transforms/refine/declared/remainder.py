"""What is left of a function for every call, once its layers are made elsewhere."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from transforms.refine.declared.effects import Effects
from transforms.refine.declared.functions import Unproven, loaded_names
from transforms.refine.declared.layouts import Layout
from transforms.refine.declared.reaching import JUMPS, Reaching
from transforms.refine.declared.sites import Site, opened_by
from transforms.syntax import start_of, walk

_DIVISIBLE = (ast.If, ast.For, ast.With)


class Remainder:
    def __init__(self, effects: Effects, layout: Layout, keeps_arg_scopes: bool, is_holder: bool) -> None:
        self._layout, self._function, self._reaching = layout, layout.function, Reaching(layout.function)
        module = layout.function.module
        self._declaring = layout.init.statements | layout.build.statements
        self.loops = {
            site: [loop for loop in self._reaching.loops_around(site.call) if isinstance(loop, ast.For)]
            for site in layout.sites
        }
        self.zipped = {loops[0] for loops in self.loops.values() if loops and self._can_be_zipped(loops[0])}
        self.tested = {} if is_holder else self._tested_sites()
        self.renamed = {site: name for site in layout.sites if (name := self._only_name(site, is_holder))}
        defaults = (
            s for s in self._declaring if not keeps_arg_scopes and opened_by(module, s) == "arg_scope"
        )
        self.dissolved = {s for s in (layout.scope, *layout.scopes, *defaults) if isinstance(s, ast.With)}

        self.kept: set[ast.AST] = set()  # statements; a compound one because of what it holds
        self.counted: set[ast.AST] = set()  # loops whose own targets are read
        self.parameters: set[str] = set()
        parts = (part for site in layout.sites for part in _declaring_parts(site))
        self._settings = {node for part in parts for node in walk(part)}
        self._moved = {module.statement_of(site.call) for site in self.renamed}
        self._keep_what_computes()
        if not all(self._can_run_twice(effects, statement) for statement in self.kept & self._declaring):
            raise Unproven(f"{self._function.name}() uses a value both to make a layer and to compute")

    def _keep_what_computes(self) -> None:
        statement_of = self._function.module.statement_of
        applying = {statement_of(site.call) for site in self._layout.sites}
        for statement in _simple_statements(self._function.node.body):
            only_declares = statement in self._declaring and not isinstance(statement, JUMPS)
            if statement not in self._moved and (statement in applying or not only_declares):
                self._keep(statement)

    def _can_run_twice(self, effects: Effects, statement: ast.AST) -> bool:
        if isinstance(statement, (*_DIVISIBLE, *JUMPS)):
            return True
        return effects.is_plain(self._function, statement) and "random" not in ast.unparse(statement).lower()

    @property
    def dropped(self) -> list[ast.stmt]:
        """The outermost statements of which nothing is left."""
        parents = self._function.module.parents
        statements = (
            node for node in self._function.nodes if isinstance(node, ast.stmt) and node not in self.kept
        )
        is_open = {self._function.node, *(s for s in self.kept if isinstance(s, _DIVISIBLE))}
        return [statement for statement in statements if parents[statement] in is_open]

    def _can_be_zipped(self, loop: ast.AST) -> bool:
        """Whether each turn uses one of each of its layers."""
        for site, loops in self.loops.items():
            around = self._function.around(site.call)
            if loop in loops and any(
                isinstance(o, ast.If | ast.IfExp | ast.For) for o in around[: around.index(loop)]
            ):
                return False
        return not getattr(loop, "orelse", None) and not any(isinstance(node, JUMPS) for node in walk(loop))

    def _tested_sites(self) -> dict[ast.If, Site]:
        """For an `if`, a layer that exists just when its test holds."""
        found: dict[ast.If, Site] = {}
        for site in self._layout.sites:
            around = self._function.around(site.call)
            guard = next((outer for outer in around if isinstance(outer, ast.If | ast.IfExp | ast.For)), None)
            if isinstance(guard, ast.If) and not self.loops[site] and not {*guard.body}.isdisjoint(around):
                jumps = (n for n in walk(guard) if isinstance(n, JUMPS) and n not in around)
                if not any(start_of(jump) < start_of(site.call) for jump in jumps):
                    found.setdefault(guard, site)
        return found

    def _only_name(self, site: Site, is_holder: bool) -> str | None:
        """The name that the site is assigned to, if each read of that name means this site or does not."""
        match self._function.module.parents[site.call]:
            case ast.Assign([ast.Name(name)]) as statement if site.is_value:
                if is_holder or self.loops[site]:  # the name itself stays
                    is_clear = self._reaching.is_bound_once(name) and self.zipped.issuperset(self.loops[site])
                    return name if is_clear else None
                meanings = map(self._reaching.definitions, self._function.loads_of(name))
                return (
                    name
                    if all(found == [statement] or statement not in found for found in meanings)
                    else None
                )
        return None

    def reads_of(self, site: Site) -> list[ast.Name]:
        """The names that mean a renamed site."""
        statement, loads = (
            self._function.module.parents[site.call],
            self._function.loads_of(self.renamed[site]),
        )
        return [load for load in loads if statement in self._reaching.definitions(load)]

    def _keep(self, statement: ast.AST) -> None:
        if statement in self.kept:
            return
        self.kept.add(statement)
        if (parent := self._function.module.parents[statement]) is not self._function.node:
            self._keep(parent)
        match statement:
            case ast.If(test):
                self._read(*() if statement in self.tested else [test])
            case ast.For():
                if statement not in self.zipped:
                    self._count(statement)
            case ast.With(items):
                self._read(*() if statement in self.dissolved else items)
            case _:
                self._read(statement)

    def _count(self, loop: ast.For) -> None:
        if loop not in self.counted:
            self.counted.add(loop)
            self._keep(loop)
            self._read(loop.iter)

    def _read(self, *nodes: ast.AST) -> None:
        for name in (name for node in nodes for name in loaded_names(node) if name not in self._settings):
            for definition in self._reaching.definitions(name):
                if isinstance(definition, ast.arg):
                    self.parameters.add(name.id)
                elif isinstance(definition, ast.For):
                    self._count(definition)
                elif definition in self._moved:
                    for loop in self._reaching.loops_around(definition):
                        self._keep(loop)
                elif definition in self._declaring and not isinstance(definition, _DIVISIBLE):
                    self._keep(definition)


def _declaring_parts(site: Site) -> list[ast.AST]:
    return [site.call] if site.is_value else list(site.settings.values())


def _simple_statements(block: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in block:
        if isinstance(statement, _DIVISIBLE):
            yield from _simple_statements([*statement.body, *getattr(statement, "orelse", ())])
        else:
            yield statement
