"""Groups moved units into segments, and finds where in the file each is defined.

A segment is a run of units that the same steps need. Each unit is in one segment, so no code is
written twice. A segment is defined as late as it can be: at a *stop*, just before the first
statement that has to see its variables or that would change what it reads.
"""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from transforms.analysis.facts import Frame, Scope, Slot
from transforms.analysis.project import Module
from transforms.analysis.values import Container, Creates, Node, Value, contents
from transforms.editing import blocks_of
from transforms.plan.decisions import decide
from transforms.plan.needs import Needs
from transforms.plan.units import Layout, Unit, has_jump
from transforms.syntax import walk

_PLAIN_SYNTAX = (
    ast.Name,
    ast.Attribute,
    ast.Subscript,
    ast.List,
    ast.Tuple,
    ast.Dict,
    ast.Constant,
    ast.expr_context,
)


@dataclass(eq=False)
class Segment:
    signature: frozenset[int]  # which of the distinct slices need it
    follows_gradients: bool
    units: list[Unit] = field(default_factory=list)
    stop: Stop = field(init=False)
    is_inlined: bool = False

    @property
    def creates(self) -> Creates:
        return functools.reduce(Creates.__or__, (unit.creates for unit in self.units))

    @property
    def needs_building(self) -> bool:
        is_noticed = any(unit.has_side_effects or unit.is_looked_for for unit in self.units)
        return is_noticed or bool(self.creates & Creates.STATE)

    @property
    def nodes(self) -> list[Node]:
        return [node for unit in self.units for node in unit.nodes]


@dataclass(eq=False)
class Stop:
    """The place after a statement where new definitions go."""

    after: ast.stmt
    scope: Scope
    module: Module
    segments: list[Segment] = field(default_factory=list)
    deferred: list[Unit] = field(default_factory=list)  # plain statements that wait for the definitions


class Footprint(NamedTuple):
    reads: frozenset[Hashable]
    writes: frozenset[Hashable]
    sources: frozenset[Unit]  # the units that its ops take edges from
    has_effects: bool
    draws_batches: bool


def is_plumbing(statement: ast.stmt) -> bool:
    """An assignment that only gives names to values, or puts them into literal containers."""
    return isinstance(statement, ast.Assign) and all(
        isinstance(node, _PLAIN_SYNTAX)
        for child in (*statement.targets, statement.value)
        for node in walk(child)
    )


def _unit_sets(needs: Needs) -> list[frozenset[Unit]]:
    """All that a step needs, and what it needs of each call: of a target network, say, only the output."""
    by_frame: dict[Frame, set[Unit]] = defaultdict(set)
    for occurrence in needs.occurrences:
        by_frame[occurrence.frame].add(occurrence.unit)
    return [frozenset().union(*by_frame.values()), *map(frozenset, by_frame.values())]


class Segmenter:
    def __init__(self, layout: Layout, slices: Iterable[Needs]) -> None:
        self.layout = layout
        self.segment_of: dict[Unit, Segment] = {}
        self.stops: dict[ast.stmt, Stop] = {}
        # The scope blocks between a unit and its stop.
        self.blocks_around: dict[Unit, tuple[ast.With, ...]] = {}
        self._slices = list(dict.fromkeys(units for needs in slices for units in _unit_sets(needs)))
        self._footprints: dict[Unit, Footprint] = {}
        self._after_gradients: set[Unit] = set()
        self._pending: list[Segment] = []
        self._deferred: list[Unit] = []
        self._last: Unit | None = None
        in_order = sorted(
            (u for u in layout.units.values() if u.in_steps), key=lambda u: u.occurrences[0].site.time
        )
        for unit in in_order:
            if (
                any(n.takes_gradients for n in unit.nodes)
                or self.footprint(unit).sources & self._after_gradients
            ):
                self._after_gradients.add(unit)
        for scope in dict.fromkeys(unit.scope for unit in in_order):
            assert not isinstance(scope, ast.Lambda)  # it has no statements, and so no units
            self._region(scope.body)

    def footprint(self, unit: Unit) -> Footprint:
        if unit not in self._footprints:
            self._footprints[unit] = self._measure(unit)
        return self._footprints[unit]

    def _measure(self, unit: Unit) -> Footprint:
        layout = self.layout
        reads: set[Hashable] = set()
        writes: set[Hashable] = set()

        def key(slot: Slot | None) -> Hashable:
            if slot and isinstance(slot[0], Frame):
                return (slot[0].node, slot[1]) if layout.is_open(slot[0]) else None
            return slot and slot[1]

        def box(value: Value) -> Hashable:
            return value.site and value.site.statement

        for occurrence in unit.occurrences:
            reads.update(key(read.slot) for site in occurrence.sites for read in site.blind_reads)
            for read in occurrence.reads:
                if read.slot and not isinstance(read.slot[0], Container):
                    reads.add(key(read.slot))
                reads.update(
                    box(inner) for inner in contents(read.value, read.time) if inner in layout.mutators
                )
            writes.update(key(write.slot) for write in occurrence.writes)
            writes.update(box(value) for site in occurrence.sites for value, _ in layout.mutations(site))
        edges = (source for node in unit.nodes for source in (*node.inputs, *node.members, *node.traced_with))
        sources = {found.unit for source in edges if (found := layout.step_occurrence(source.site))}
        effects = [node for node in unit.nodes if node.is_effect]
        batches = [node for node in effects if node.name == "get_next"]
        return Footprint(
            frozenset(reads - {None}),
            frozenset(writes - {None}),
            frozenset(sources - {unit}),
            effects != batches,
            bool(batches),
        )

    def commute(self, earlier: Unit, later: Unit) -> bool:
        """Whether two units of the steps may change places."""
        first, second = self.footprint(earlier), self.footprint(later)
        return not (
            second.writes & (first.reads | first.writes)
            or second.reads & first.writes
            or earlier in second.sources
            or second.has_effects  # it may write a variable that the earlier one reads
            or (first.draws_batches and second.draws_batches)
            or earlier.creates & later.creates & (Creates.ORDERED | Creates.UNNAMED)
            or (earlier.has_side_effects and later.has_side_effects)
        )

    def order_shows(self, earlier: Segment, later: Segment) -> bool:
        """Whether it makes a difference which of two segments creates its state first."""
        both_draw = all(any(unit.has_side_effects for unit in segment.units) for segment in (earlier, later))
        return both_draw or bool(earlier.creates & later.creates & Creates.STATE)

    def _region(self, block: list[ast.stmt]) -> None:
        self._walk(block, ())
        self._flush()

    def _walk(self, block: list[ast.stmt], around: tuple[ast.With, ...]) -> None:
        layout = self.layout
        for statement in block:
            unit = layout.units[statement]
            self.blocks_around[unit] = around
            if unit.in_steps:
                self._place(unit)
            elif not unit.is_header:
                self._pass(unit)
            elif layout.is_scope_block(statement) and statement not in layout.decisions.regions:
                assert isinstance(statement, ast.With)
                if self._reopens_scope(statement) or self._must_wait(unit):
                    self._flush_before(unit)
                self._walk(statement.body, (*around, statement))
            else:
                inside = [layout.units[node] for node in walk(statement) if node in layout.units]
                inside = [other for other in inside if other.scope is unit.scope]
                if any(other.in_steps for other in inside) and around:
                    decide(layout.decisions.regions, around[0])
                if any(
                    other.in_steps or self._must_wait(other) or self._reads_pending(other) for other in inside
                ):
                    self._flush_before(unit)
                    for inner in blocks_of(statement):
                        self._region(inner)

    def _place(self, unit: Unit) -> None:
        if any(self._changes_what_is_read(unit, waiting) for waiting in self._deferred if not waiting.copied):
            self._flush_before(unit)
        signature = frozenset(index for index, units in enumerate(self._slices) if unit in units)
        follows_gradients = unit in self._after_gradients
        chosen = None
        for segment in reversed(self._pending):
            if (segment.signature, segment.follows_gradients) == (signature, follows_gradients):
                chosen = segment
                break
            in_same_step = bool(segment.signature & signature)
            if not all(
                self.commute(other, unit) or not (in_same_step or self._share_state(other, unit))
                for other in segment.units
            ):
                break
        if chosen is None:
            chosen = Segment(signature, follows_gradients)
            self._pending.append(chosen)
        chosen.units.append(unit)
        self.segment_of[unit] = chosen
        self._last = unit
        if unit.copied:
            self._deferred.append(unit)

    def _share_state(self, earlier: Unit, later: Unit) -> bool:
        """Units of different steps still meet when their variables are first created."""
        first, second = self.footprint(earlier), self.footprint(later)
        return bool(
            earlier.creates & later.creates & Creates.STATE
            or (earlier.has_side_effects and later.has_side_effects)
            or second.reads & first.writes
            or earlier in second.sources
        )

    def _changes_what_is_read(self, unit: Unit, reader: Unit) -> bool:
        return bool(self.footprint(unit).writes & self.footprint(reader).reads)

    def _pending_units(self) -> list[Unit]:
        return [unit for segment in self._pending for unit in segment.units] + self._deferred

    def _pass(self, unit: Unit) -> None:
        if self._must_wait(unit):
            self._flush_before(unit)
        elif self._reads_pending(unit):
            if is_plumbing(unit.statement) and self._only_holds_tensors(unit):
                self._deferred.append(unit)
                self._last = unit
            else:
                self._flush_before(unit)

    def _only_holds_tensors(self, unit: Unit) -> bool:
        return all(
            self.layout.is_symbolic(write.value)
            for occurrence in unit.occurrences
            for write in occurrence.writes
        )

    def _reads_pending(self, unit: Unit) -> bool:
        return any(self._changes_what_is_read(pending, unit) for pending in self._pending_units())

    def _must_wait(self, unit: Unit) -> bool:
        """Whether a statement that stays has to come after the definitions of the pending units."""
        sites = list(unit.sites)
        calls_open = any(self.layout.is_open(callee) for site in sites for callee in site.callees)
        is_definition = isinstance(unit.statement, ast.FunctionDef | ast.ClassDef)
        jumps = not unit.is_header and not is_definition and has_jump(unit.statement)
        if calls_open or jumps or any(site.needs_variables for site in sites):
            return True
        writes = self.footprint(unit).writes
        has_effects = unit.has_side_effects or any(site.hidden_changes for site in sites)
        return any(
            writes & (self.footprint(pending).reads | self.footprint(pending).writes)
            or pending.creates & unit.creates & (Creates.ORDERED | Creates.UNNAMED)
            or (pending.has_side_effects and has_effects)
            for pending in self._pending_units()
        )

    def _reopens_scope(self, statement: ast.With) -> bool:
        """Whether a pending unit takes names in a scope of the same name, which TF numbers by order."""

        def names(block: ast.With) -> set[str]:
            calls = (item.context_expr for item in block.items)
            return {
                ast.unparse(call.args[0])
                for call in calls
                if isinstance(call, ast.Call)
                and call.args
                and "scope" in ast.unparse(call.func)
                and not isinstance(call.args[0], ast.List)
            }

        earlier = (
            block for unit in self._pending_units() if unit.creates for block in self.blocks_around[unit]
        )
        inside = [self.layout.units[node] for node in walk(statement) if node in self.layout.units]
        has_stay_state = any(unit.creates & Creates.STATE and not unit.in_steps for unit in inside)
        return has_stay_state and any(names(block) & names(statement) for block in earlier)

    def outermost(self, unit: Unit) -> ast.stmt:
        around = self.blocks_around.get(unit, ())
        return around[0] if around else unit.statement

    def _flush_before(self, unit: Unit) -> None:
        if self._last and self.outermost(self._last) is self.outermost(unit):
            decide(self.layout.decisions.regions, self.outermost(unit))
        self._flush()

    def _flush(self) -> None:
        if self._last:
            stop = self.stop_after(self._last)
            stop.segments, stop.deferred = self._pending, self._deferred
            for segment in stop.segments:
                segment.stop = stop
        self._pending, self._deferred, self._last = [], [], None

    def stop_after(self, unit: Unit) -> Stop:
        statement = self.outermost(unit)
        return self.stops.setdefault(statement, Stop(statement, unit.scope, unit.module))
