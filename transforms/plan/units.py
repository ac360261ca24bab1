"""Cuts open functions into units: the statements that stay or move as a whole.

A helper, which is any other function, belongs whole to the unit that calls it.
"""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from transforms.analysis.facts import Facts, Frame, Read, Scope, Site, Write
from transforms.analysis.project import Module
from transforms.analysis.values import (
    FOREVER,
    Choice,
    Creates,
    Instance,
    Node,
    Role,
    Value,
    contents,
    has_role,
)
from transforms.editing import blocks_of
from transforms.plan.decisions import Decisions, Once, SideEffect, unsupported_shape
from transforms.plan.openness import find_open_code
from transforms.syntax import nodes_of_scope, statements_below, walk


@dataclass(eq=False)
class Unit:
    statement: ast.stmt
    scope: Scope
    module: Module
    is_header: bool  # of a compound statement whose blocks hold units of their own
    occurrences: list[Occurrence] = field(default_factory=list)
    moved: bool = False  # builds the graph, so it leaves its place
    copied: bool = False  # only passes values along; steps get a copy, and it stays if other code needs it
    is_looked_for: bool = False  # code outside the steps reads what only running it leaves behind

    @property
    def in_steps(self) -> bool:
        return self.moved or self.copied

    @property
    def sites(self) -> Iterator[Site]:
        return (site for occurrence in self.occurrences for site in occurrence.sites)

    @functools.cached_property
    def nodes(self) -> list[Node]:
        return [node for site in self.sites for node in site.nodes]

    @functools.cached_property
    def creates(self) -> Creates:
        return functools.reduce(Creates.__or__, (node.creates for node in self.nodes), Creates.NOTHING)

    @functools.cached_property
    def has_side_effects(self) -> bool:
        return any(any(occurrence.side_effects) for occurrence in self.occurrences)

    def __repr__(self) -> str:
        return f"<unit {self.module.path}:{self.statement.lineno}>"


@dataclass(eq=False)
class Occurrence:
    """One execution of a unit, with everything that its helpers did."""

    unit: Unit
    sites: list[Site]
    decided_effects: list[SideEffect] = field(default_factory=list)

    @property
    def site(self) -> Site:
        return self.sites[0]

    @property
    def frame(self) -> Frame:
        return self.site.frame

    @property
    def nodes(self) -> Iterator[Node]:
        return (node for site in self.sites for node in site.nodes)

    @property
    def side_effects(self) -> Iterator[SideEffect]:
        """A draw from a generator that the unit itself seeds comes out the same each time, and is not one."""
        for site in self.sites:
            for call, generator in site.side_effects:
                if generator is None or generator.site not in self.sites:
                    yield site, call, Once.CALL
        yield from self.decided_effects

    @property
    def reads(self) -> Iterator[Read]:
        return (read for site in self.sites for read in site.all_reads())

    @property
    def writes(self) -> Iterator[Write]:
        return (write for site in self.sites for write in site.writes)


class Layout:
    def __init__(self, facts: Facts, decisions: Decisions) -> None:
        self.facts = facts
        self.decisions = decisions
        self.units: dict[ast.stmt, Unit] = {}
        self._occurrence: dict[Site, Occurrence] = {}
        self.fed: set[Node] = set()
        self.tested_outside: set[Write] = set()  # of what may be a tensor or None
        self._keep_ops_that_stand_for_tensors()
        self.open, self.holds_root = find_open_code(facts, decisions)
        self._cut_into_units()
        for effect in decisions.once:
            if occurrence := self.occurrence(effect[0]):
                occurrence.decided_effects.append(effect)

    def mutations(self, site: Site) -> list[tuple[Value, ast.AST]]:
        """Less those that happen once, like a print."""
        once = self.decisions.once
        return (
            [each for each in site.mutated if (site, each[1], Once.CALL) not in once]
            if once
            else site.mutated
        )

    @functools.cached_property
    def mutators(self) -> dict[Value, list[tuple[Site, ast.AST]]]:
        found = defaultdict(list)
        for site in self.facts.sites:
            for value, expr in self.mutations(site):
                found[value].append((site, expr))
        return found

    @property
    def readers(self) -> dict[Write, list[Read]]:
        return self.facts.readers

    def occurrence(self, site: Site | None) -> Occurrence | None:
        return self._occurrence.get(site) if site else None

    def step_occurrence(self, site: Site | None) -> Occurrence | None:
        """The occurrence that the site is part of, if steps hold its unit."""
        occurrence = self.occurrence(site)
        return occurrence if occurrence and occurrence.unit.in_steps else None

    def is_moved(self, site: Site | None) -> bool:
        occurrence = self.occurrence(site)
        return occurrence is not None and occurrence.unit.moved

    def is_open(self, frame: Frame) -> bool:
        return frame.node in self.open

    def outlasts_steps(self, frame: Frame) -> bool:
        """Whether every trace finds the same frame, as with a closure that was made before the steps."""
        return self.is_open(frame) or not self.step_occurrence(frame.caller)

    def is_symbolic(self, value: Value, time: int = FOREVER) -> bool:
        """Whether the value, or part of it, exists only inside a trace."""
        return any(map(self._is_traced, contents(value, time)))

    def _is_traced(self, value: Value) -> bool:
        if has_role(value, Role.INPUT):
            return True
        if not isinstance(value, Node | Instance) or has_role(value, Role.VARIABLE):
            return False
        is_varying_part = isinstance(value, Node) and value.varies and value.whole is not None
        return is_varying_part or self.is_moved(value.site)

    def _keep_ops_that_stand_for_tensors(self) -> None:
        """Where one name holds now an op and now a tensor, the code has to pass both along."""
        held: dict[ast.AST, list[Node]] = defaultdict(list)
        for write in self.facts.assignments:
            if type(write.value) is Node:
                held[write.target].append(write.value)
            elif type(write.value) is Choice:
                held[write.target] += [node for node in write.value.options if type(node) is Node]
        for nodes in held.values():
            if {node.role for node in nodes} == {Role.OPERATION, Role.TENSOR}:
                for node in nodes:
                    node.role = Role.TENSOR

    def _cut_into_units(self) -> None:
        unit_of: dict[ast.AST, Unit] = {}
        for frame in self.facts.frames:
            if self.is_open(frame) and not isinstance(frame.node, ast.Lambda):
                self._add_units(frame, frame.node.body, unit_of)
        current: dict[tuple[Frame, Unit], Occurrence] = {}
        for site in self.facts.sites:
            scope, caller = site.frame.node, site.frame.caller
            if scope not in self.open or type(scope) is ast.ClassDef:
                occurrence = caller and self._occurrence.get(caller)
                # A default such as `session=tf.Session()` is no obstacle.
                if (
                    site.is_root
                    and type(scope) is ast.ClassDef
                    and type(site.statement) is not ast.FunctionDef
                ):
                    raise unsupported_shape(
                        site, "the graph is built in a class body", "move it into __init__"
                    )
            elif type(scope) is ast.Lambda or site.statement is scope:
                occurrence = None
            else:
                unit = unit_of[site.statement]
                if site.statement is unit.statement:
                    current[site.frame, unit] = Occurrence(unit, [])
                    unit.occurrences.append(current[site.frame, unit])
                occurrence = current[site.frame, unit]
            if occurrence:
                occurrence.sites.append(site)
                self._occurrence[site] = occurrence

    def _add_units(
        self, frame: Frame, block: list[ast.stmt], unit_of: dict[ast.AST, Unit], in_chain: bool = False
    ) -> None:
        for statement in block:
            if statement in self.units:
                return
            is_definition = isinstance(statement, ast.FunctionDef | ast.ClassDef)
            is_split = in_chain or statement in self.holds_root or statement in self.decisions.opened
            has_blocks = bool(blocks_of(statement)) and not is_definition
            is_header = has_blocks and (is_split or self.is_scope_block(statement))
            unit = Unit(statement, frame.node, frame.module, is_header)
            self.units[statement] = unit_of[statement] = unit
            if is_header:
                for inner in blocks_of(statement):
                    is_elif = isinstance(inner[0], ast.If) and inner[0].col_offset == statement.col_offset
                    self._add_units(frame, inner, unit_of, is_elif)
            elif has_blocks:
                unit_of |= dict.fromkeys(statements_below(statement), unit)

    def is_scope_block(self, statement: ast.AST) -> bool:
        """A `with` block that only names or configures what is built in it, and so can be opened twice."""
        if not isinstance(statement, ast.With):
            return False
        managers = [value for item in statement.items for value in self.facts.values_of(item.context_expr)]
        return bool(managers) and all(
            isinstance(m, Node) and m.role is Role.SCOPE and not m.varies for m in managers
        )


def has_jump(statement: ast.stmt) -> bool:
    """Whether a return, break or continue can leave the statement."""
    nodes = [statement, *nodes_of_scope(statement)]
    in_loops = {inner for node in nodes if isinstance(node, ast.For | ast.While) for inner in walk(node)}
    leaves_loop = any(isinstance(node, ast.Break | ast.Continue) and node not in in_loops for node in nodes)
    return leaves_loop or any(isinstance(node, ast.Return) for node in nodes)
