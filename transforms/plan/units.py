"""Cuts the functions that hold roots into units, and finds those that build the graph.

A function is *open* if it declares an input or runs a graph, itself or through a call. Its
statements are the units. Any other function is a helper, and belongs whole to the unit that calls it.
"""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from transforms.analysis.facts import Facts, Frame, Read, Scope, Site, Write
from transforms.analysis.project import Module
from transforms.analysis.values import (
    FOREVER,
    Creates,
    Instance,
    Node,
    Role,
    Value,
    contents,
    has_role,
    nodes_in,
    options_of,
)
from transforms.editing import blocks_of
from transforms.plan.decisions import Decisions, decide, unsupported_shape

_NEVER_IN_A_STEP = (Role.INPUT, Role.SESSION, Role.INITIALIZER, Role.CHECKPOINT, Role.GRAPH, Role.SUPERVISOR)


@dataclass(eq=False)
class Unit:
    statement: ast.stmt
    scope: Scope
    module: Module
    is_header: bool  # of a compound statement whose blocks hold units of their own
    occurrences: list[Occurrence] = field(default_factory=list)
    moved: bool = False  # builds the graph, so it leaves its place
    copied: bool = False  # only passes values along; steps get a copy, and it stays if other code needs it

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
    def side_effects(self) -> Iterator[tuple[Site, ast.Call]]:
        """A draw from a generator that the unit itself seeds comes out the same each time, and is not one."""
        for site in self.sites:
            for call, generator in site.side_effects:
                if generator is None or generator.site not in self.sites:
                    yield site, call

    @property
    def reads(self) -> Iterator[Read]:
        return (read for site in self.sites for read in site.reads)

    @property
    def writes(self) -> Iterator[Write]:
        return (write for site in self.sites for write in site.writes)


class Layout:
    def __init__(self, facts: Facts, decisions: Decisions) -> None:
        self.facts = facts
        self.decisions = decisions
        self.units: dict[ast.stmt, Unit] = {}
        self.open: set[ast.AST] = set()
        self.holds_root: set[ast.AST] = set()
        self._occurrence: dict[Site, Occurrence] = {}
        self.fed: set[Node] = set()
        self.mutators: dict[Value, list[tuple[Site, ast.AST]]] = defaultdict(list)
        self.readers: dict[Write, list[Read]] = defaultdict(list)
        for site in facts.sites:
            for value, expr in site.mutated:
                self.mutators[value].append((site, expr))
            for read in site.reads:
                for write in read.writes:
                    self.readers[write].append(read)
        self._keep_ops_that_stand_for_tensors()
        self._find_open_functions()
        self._cut_into_units()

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

    def is_symbolic(self, value: Value, time: int = FOREVER) -> bool:
        """Whether the value, or part of it, exists only inside a trace."""
        return any(
            has_role(inner, Role.INPUT)
            or (
                isinstance(inner, Node | Instance)
                and self.is_moved(inner.site)
                and not has_role(inner, Role.VARIABLE)
            )
            or (
                isinstance(inner, Node)
                and inner.varies
                and inner.whole is not None
                and inner.role is not Role.VARIABLE
            )
            for inner in contents(value, time)
        )

    def _keep_ops_that_stand_for_tensors(self) -> None:
        """Where one name holds now an op and now a tensor, the code has to pass both along."""
        held: dict[ast.AST, list[Node]] = defaultdict(list)
        for site in self.facts.sites:
            for write in site.writes if isinstance(site.statement, ast.Assign) else ():
                held[write.target] += [node for node in options_of(write.value) if isinstance(node, Node)]
        for nodes in held.values():
            if {node.role for node in nodes} == {Role.OPERATION, Role.TENSOR}:
                for node in nodes:
                    node.role = Role.TENSOR

    def _find_open_functions(self) -> None:
        facts = self.facts
        self.open = {module.tree for module in facts.project.modules.values()}
        self.open |= {node for node in self.decisions.opened if isinstance(node, ast.FunctionDef)}
        self.open |= {frame.node for frame in facts.frames if _keeps_train_op(frame)}
        roots = [site for site in facts.sites if site.is_root and not site.frame.detached]
        size = -1
        while size != len(self.open):
            size = len(self.open)
            for site in (
                *roots,
                *(frame.caller for frame in facts.frames if frame.caller and self.is_open(frame)),
            ):
                for outer in site.stack():
                    if outer.statement is not outer.frame.node and not isinstance(
                        outer.statement, ast.FunctionDef
                    ):
                        self.holds_root.update(
                            (outer.statement, *outer.frame.module.ancestors(outer.statement))
                        )
                    self.open.add(outer.frame.node)
            self.open |= self._build_methods()
            open_calls = {frame.call for frame in facts.frames if frame.call and self.is_open(frame)}
            self.open |= {frame.node for frame in facts.frames if frame.call in open_calls}
            # An object that lives on outside the steps cannot be made inside them.
            lasting = {frame.receiver for frame in facts.frames if self.is_open(frame)}
            self.open |= {
                frame.node
                for frame in facts.frames
                if frame.receiver in lasting
                and frame.receiver
                and getattr(frame.node, "name", "") == "__init__"
                if any(node.varies for site in frame.all_sites() for node in site.nodes)
            }

    def _build_methods(self) -> set[ast.AST]:
        """Methods that open code calls once for each object, for the tensors that they leave on it."""
        calls: dict[ast.AST, list[Frame]] = defaultdict(list)
        for frame in self.facts.frames:
            calls[frame.node].append(frame)

        def is_build_call(frame: Frame) -> bool:
            caller = frame.caller
            if (
                not caller
                or not self.is_open(caller.frame)
                or getattr(caller.statement, "value", None) is not frame.call
            ):
                return False
            is_unconditional = caller.statement in self.holds_root or not set(caller.loops) - set(
                caller.frame.sites[0].loops
            )
            kept = (write.value for write in frame.writes if write.slot[0] is frame.receiver)
            return (
                isinstance(caller.statement, ast.Expr)
                and is_unconditional
                and any(n.varies for n in nodes_in(*kept))
            )

        return {
            function
            for function, frames in calls.items()
            if all(map(is_build_call, frames)) and len({frame.receiver for frame in frames}) == len(frames)
        }

    def _cut_into_units(self) -> None:
        unit_of: dict[ast.AST, Unit] = {}
        for frame in self.facts.frames:
            if self.is_open(frame) and not isinstance(frame.node, ast.Lambda):
                self._add_units(frame, frame.node.body, unit_of)
        current: dict[tuple[Frame, Unit], Occurrence] = {}
        for site in self.facts.sites:
            if not self.is_open(site.frame) or isinstance(site.frame.node, ast.ClassDef):
                occurrence = self.occurrence(site.frame.caller)
                if site.is_root and isinstance(site.frame.node, ast.ClassDef):
                    raise unsupported_shape(
                        site, "the graph is built in a class body", "move it into __init__"
                    )
            elif isinstance(site.frame.node, ast.Lambda) or site.statement is site.frame.node:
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
            is_header = (
                bool(blocks_of(statement))
                and not is_definition
                and (
                    in_chain
                    or statement in self.holds_root
                    or statement in self.decisions.opened
                    or self.is_scope_block(statement)
                )
            )
            unit = self.units[statement] = unit_of[statement] = Unit(
                statement, frame.node, frame.module, is_header
            )
            if is_header:
                for inner in blocks_of(statement):
                    is_elif = isinstance(inner[0], ast.If) and inner[0].col_offset == statement.col_offset
                    self._add_units(frame, inner, unit_of, is_elif)
            elif not is_definition:
                unit_of |= {inner: unit for inner in ast.walk(statement) if isinstance(inner, ast.stmt)}

    def is_scope_block(self, statement: ast.AST) -> bool:
        """A `with` block that only names or configures what is built in it, so that it can be opened twice."""
        if not isinstance(statement, ast.With):
            return False
        managers = [value for item in statement.items for value in self.facts.values_of(item.context_expr)]
        return bool(managers) and all(
            isinstance(m, Node) and m.role is Role.SCOPE and not m.varies for m in managers
        )

    def find_moved_units(self, fed: Iterable[Node], computed_in_place: set[Node]) -> None:
        """`computed_in_place` are nodes that a run call evaluates eagerly."""
        self.fed = set(fed)
        for graph in self.facts.graphs:
            for node in graph.nodes:
                node.varies |= node in self.fed or (
                    node.role is not Role.VARIABLE and any(i.varies for i in node.inputs)
                )
        eager = self._initial_values() | computed_in_place
        for unit in self.units.values():
            built = [n for n in unit.nodes if n.varies and n not in eager and n.role not in _NEVER_IN_A_STEP]
            if built and not (unit.is_header and all(node.whole for node in built)):
                if (
                    not unit.is_header
                    and unit.statement not in self.holds_root
                    and not all(map(_is_input_part, built))
                ):
                    unit.moved = True
                elif not all(node.whole for node in built):
                    raise unsupported_shape(
                        built[0].site or unit.occurrences[0].site,
                        "this statement both builds part of the graph and runs it or declares an input",
                        "give the ops a statement of their own",
                    )
        self._spread()

    def _initial_values(self) -> set[Node]:
        """Nodes that only give variables their first values, and so can be computed on the spot."""
        nodes = [node for graph in self.facts.graphs for node in graph.nodes]
        found: set[Node] = set()
        for node in nodes:
            if node.role is Role.VARIABLE and node.arguments:
                sources = upstream(nodes_in(*node.arguments.values()))
                if not any(
                    n.role is Role.INPUT
                    or n.is_effect
                    or (n.creates & Creates.ORDERED
                    and n.role is Role.TENSOR)
                    for n in sources
                ):
                    found |= sources
        used = [n for n in nodes if n not in found and n.varies] + [
            n for run in self.facts.runs for n in nodes_in(run.fetch)
        ]
        return found - upstream(used)

    def _spread(self) -> None:
        """Pulls in the statements that the moved ones cannot do without."""
        changed = True
        while changed:
            before = [(unit.moved, unit.copied) for unit in self.units.values()]
            for unit in self.units.values():
                if unit.in_steps:
                    self._pull_in_containers(unit)
                elif self._is_plain(unit):
                    self._classify_plain(unit)
            changed = before != [(unit.moved, unit.copied) for unit in self.units.values()]

    def _is_plain(self, unit: Unit) -> bool:
        has_jump = any(
            isinstance(n, ast.Return | ast.Break | ast.Continue) for n in own_nodes(unit.statement)
        )
        is_definition = isinstance(
            unit.statement, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom
        )
        return not (unit.is_header or unit.statement in self.holds_root or has_jump or is_definition)

    def _classify_plain(self, unit: Unit) -> None:
        """Copies a statement that hands tensors on to moved ones; moves one that makes state from tensors."""
        reads = [read for occurrence in unit.occurrences for read in occurrence.reads]
        from_steps = any(self.step_occurrence(write.site) for read in reads for write in read.writes)
        symbolic = any(self.is_symbolic(read.value, read.time) for read in reads)
        if not (from_steps or symbolic):
            return
        made = [node for node in unit.nodes if node.role is Role.VARIABLE and node.creates]
        uses_tensor = any(self.is_symbolic(value) for node in made for value in node.arguments.values())
        if uses_tensor or any(node.traced_with for node in unit.nodes):
            unit.moved = True
        elif symbolic and not (unit.creates or unit.has_side_effects):
            writes = (write for occurrence in unit.occurrences for write in occurrence.writes)
            is_wanted = any(
                self.step_occurrence(read.site)
                and (self.is_symbolic(write.value) or self._only_steps_read(write))
                for write in writes
                if not has_role(write.value, Role.INPUT)  # steps take it under any name
                for read in self.readers[write]
            )
            unit.copied = is_wanted or unit.statement in self.decisions.copied

    def _only_steps_read(self, write: Write) -> bool:
        return all(self.step_occurrence(read.site) for read in self.readers[write])

    def _pull_in_containers(self, unit: Unit) -> None:
        """A container that a step fills has to be made anew, and filled in full, on each trace."""
        for occurrence in unit.occurrences:
            filled = [
                value for site in occurrence.sites if not site.frame.detached for value, _ in site.mutated
            ]
            for read in occurrence.reads:
                if self.step_occurrence(read.value.site) and read.value in self.mutators:
                    filled.append(read.value)
            for container in filled:
                if (
                    isinstance(container, Node)
                    and not container.is_list
                    and not self.is_moved(container.site)
                ):
                    continue
                for site in (container.site, *(site for site, _ in self.mutators[container])):
                    if site and not self.step_occurrence(site):
                        self._copy_or_open(site, occurrence)

    def _copy_or_open(self, site: Site, needed_by: Occurrence) -> None:
        occurrence = self.occurrence(site)
        if (
            occurrence
            and isinstance(site.frame.node, ast.FunctionDef)
            and site.frame.receiver
            and not self.is_open(site.frame)
        ):
            decide(self.decisions.opened, site.frame.node)
        if occurrence is None or not self._is_plain(occurrence.unit):
            raise unsupported_shape(
                needed_by.site,
                f"this fills a container from line {site.statement.lineno} while it builds the graph",
                "create the container in a statement of its own, next to the code that fills it",
            )
        unit = occurrence.unit
        unit.moved, unit.copied = (True, False) if unit.creates or unit.has_side_effects else (False, True)


def own_nodes(statement: ast.AST) -> Iterator[ast.AST]:
    """The syntax of a statement, leaving out nested functions and jumps that stay inside it."""
    yield statement
    for child in ast.iter_child_nodes(statement):
        if not isinstance(child, ast.FunctionDef | ast.Lambda | ast.ClassDef):
            is_loop = isinstance(statement, ast.For | ast.While)
            yield from (
                n for n in own_nodes(child) if not (is_loop and isinstance(n, ast.Break | ast.Continue))
            )


def upstream(nodes: Iterable[Node], stop: Iterable[Node] = ()) -> set[Node]:
    """The nodes and everything that they are computed from, up to those in `stop`."""
    found, ends = set(nodes), set(stop)
    waiting = list(found)
    while waiting:
        node = waiting.pop()
        if node not in ends:
            new = {*node.inputs, *node.members} - found
            found |= new
            waiting += new
    return found


def _is_input_part(node: Node) -> bool:
    """An unknown one of several placeholders, as a loop that fills a feed dict takes them."""
    return (
        node.whole is not None
        and not isinstance(node.whole, Node)
        and all(i.role is Role.INPUT for i in node.inputs)
    )


def _keeps_train_op(frame: Frame) -> bool:
    """A constructor, or a method that is called as a statement, which leaves train ops on its object."""
    caller = frame.caller
    is_statement = caller and isinstance(caller.statement, ast.Expr) and caller.statement.value is frame.call
    if not is_statement and getattr(frame.node, "name", "") != "__init__":
        return False
    kept = (
        node for write in frame.writes if write.slot[0] is frame.receiver for node in nodes_in(write.value)
    )
    return any(
        any(source.takes_gradients for source in upstream([node]))
        for node in kept
        if node.role is Role.OPERATION
    )
