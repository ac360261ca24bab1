"""The parameters and results of each segment, and the local names that its code goes by."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from transforms import naming
from transforms.analysis.facts import Frame, Read, Scope, Write
from transforms.analysis.values import Function, Node, Role, has_role, is_none
from transforms.plan.access import Definition
from transforms.plan.decisions import decide
from transforms.plan.links import Link, Linker, Use, holder_of, leaves_no_value
from transforms.plan.segments import Segment, Segmenter
from transforms.plan.units import Occurrence, Unit
from transforms.syntax import walk

TAPE = "tape"
SWITCH = "update_state"


@dataclass(eq=False)
class Interface:
    definition: Definition
    inputs: list[str] = field(default_factory=list)
    fed_at: dict[str, int] = field(default_factory=dict)  # placeholders come last, in the steps' order
    outputs: dict[str, Write] = field(default_factory=dict)
    defaults: dict[str, str] = field(default_factory=dict)  # outer values, bound when the function is defined
    spellings: dict[Unit, dict[ast.AST, str]] = field(default_factory=lambda: defaultdict(dict))
    captured: set[str] = field(default_factory=set)


class Interfaces:
    def __init__(self, linker: Linker, segmenter: Segmenter) -> None:
        self.linker, self.layout, self.segmenter = linker, linker.layout, segmenter
        self._locals: dict[Scope, dict[str, str]] = defaultdict(dict)
        self._switches: dict[ast.AST, str] = {}
        self.used: set[ast.AST] = set()  # assignment targets whose value some code of the steps reads
        self.of = {
            segment: Interface(Definition("")) for segment in dict.fromkeys(segmenter.segment_of.values())
        }
        for segment, interface in self.of.items():
            for unit in segment.units:
                for occurrence in unit.occurrences:
                    self._add_occurrence(segment, interface, occurrence)
            interface.inputs.sort(key=interface.fed_at.__getitem__)
            if any(node.takes_gradients for node in segment.nodes):
                interface.inputs.append(TAPE)
            interface.inputs += dict.fromkeys(self.switched(segment.nodes).values())
            interface.inputs += dict.fromkeys(self.replaced(segment.nodes).values())
            self._find_captures(segment, interface)
        self._pass_plain_values_too()

    def _pass_plain_values_too(self) -> None:
        """An expression that became a parameter is one wherever it runs, also where it read no tensor."""
        occurrences = [o for segment in self.of for unit in segment.units for o in unit.occurrences]
        uses = [use for occurrence in occurrences for use in self.linker.uses(occurrence)]
        passed = {
            use.read.expr for use in uses if not (self.is_pinned(use) or leaves_no_value(use.link.value))
        }
        linked = {use.read for use in uses}
        for occurrence in occurrences:
            for read in _of_values(occurrence):
                is_plain = read not in linked and not self.linker.is_own(read, occurrence)
                if read.expr in passed and is_plain and not is_none(read.value):
                    self.linker.pins.pin(read)
                    decide(self.layout.decisions.passed, read.expr)
                    raise self.linker.pins.ambiguous(read)

    def replaced(self, nodes: list[Node]) -> dict[Node, str]:
        """The tensors that a step may be given in place of computing them, and the parameter for each."""
        found = (
            node for node in nodes if node.expr in self.layout.decisions.replaced and node in self.layout.fed
        )
        return {node: f"fed_{naming.name_of(holder_of(node).target)}" for node in found}

    def switched(self, nodes: list[Node]) -> dict[Node, str]:
        """The effects that only some steps run, and the parameter that says whether this one does."""
        gated = (node for node in nodes if node.is_effect and node.expr in self.layout.decisions.gated)
        return {node: self._switch_of(node) for node in gated}

    def _switch_of(self, effect: Node) -> str:
        if effect.expr not in self.layout.decisions.own_switch:
            return SWITCH
        if effect.expr not in self._switches:
            statement = effect.site and effect.site.statement
            target = statement.targets[0] if isinstance(statement, ast.Assign) else effect.expr
            self._switches[effect.expr] = naming.fresh(
                f"run_{naming.name_of(target)}", self._switches.values()
            )
        return self._switches[effect.expr]

    def local(self, scope: Scope, expr: ast.AST, is_foreign: bool = False) -> str:
        """`loss` for `loss` and for `self.loss`, unless the scope has a `loss` already."""
        if isinstance(expr, ast.Name) and not is_foreign:
            return expr.id
        names, text = self._locals[scope], ast.unparse(expr)
        if text not in names:
            units = (unit for unit in self.layout.units.values() if unit.scope is scope and unit.in_steps)
            taken = {name for unit in units for name in naming.variables(unit.statement)} | {
                *names.values(),
                TAPE,
            }
            short = naming.name_of(expr)
            names[text] = short if short not in taken else naming.fresh(naming.identifier(text), taken)
        return names[text]

    def name_of(self, write: Write) -> str:
        if isinstance(write.slot[0], Frame):
            return str(write.slot[1])
        return self.local(write.site.frame.node, write.target)

    def input_name(self, occurrence: Occurrence, use: Use) -> str:
        owner = use.read.slot and use.read.slot[0]
        is_shadowed = (
            use.read.slot
            and owner is not occurrence.frame
            and use.read.slot[1] in occurrence.frame.attributes
        )
        return self.local(occurrence.unit.scope, use.read.expr, bool(use.in_helper and is_shadowed))

    def segment_of(self, write: Write) -> Segment:
        occurrence = self.layout.occurrence(write.site)
        assert occurrence
        return self.segmenter.segment_of[occurrence.unit]

    def is_internal(self, segment: Segment, occurrence: Occurrence, link: Link) -> bool:
        return bool(link.writes) and all(
            write.site.frame is occurrence.frame and self.segment_of(write) is segment
            for write in link.writes
        )

    def is_pinned(self, use: Use) -> bool:
        return any(
            self.linker.pins.is_pinned(write) and write.slot == use.read.slot for write in use.link.writes
        )

    def takes(self, segment: Segment, occurrence: Occurrence, use: Use) -> bool:
        """Whether the use is of a parameter of the segment."""
        is_local = self.is_internal(segment, occurrence, use.link) or self._is_merged(
            segment, occurrence, use
        )
        return not (leaves_no_value(use.link.value) or self.is_pinned(use) or is_local)

    def _is_merged(self, segment: Segment, occurrence: Occurrence, use: Use) -> bool:
        """Set before the segment and perhaps again inside it: the conditional unit takes it in."""
        return any(
            w.site.frame is occurrence.frame and self.segment_of(w) is segment for w in use.link.writes
        )

    def _add_occurrence(self, segment: Segment, interface: Interface, occurrence: Occurrence) -> None:
        spellings = interface.spellings[occurrence.unit]
        by_read: dict[Read, str] = {}
        for write in occurrence.writes:
            if write.site.frame is occurrence.frame and self._becomes_local(write):
                spellings[write.target] = self.name_of(write)
                for read in self.layout.readers[write]:
                    if (
                        self.layout.occurrence(read.site) is occurrence
                        and read.site.frame is occurrence.frame
                    ):
                        spellings[read.expr] = by_read[read] = self.name_of(write)
        for use in self.linker.uses(occurrence):
            expr = use.read.expr
            if use.in_helper and not (self.is_pinned(use) or leaves_no_value(use.link.value)):
                self.linker.pins.check_can_be_passed(use.read, occurrence)
            if self.takes(segment, occurrence, use):
                spellings[expr] = by_read[use.read] = name = self.input_name(occurrence, use)
                if name not in interface.inputs:
                    interface.inputs.append(name)
                    interface.fed_at[name] = use.link.value.time * has_role(use.link.value, Role.INPUT)
                self.require(use.link)
            elif leaves_no_value(use.link.value):
                if not isinstance(getattr(expr, "ctx", None), ast.Store):  # a loop that may not assign it
                    by_read[use.read] = spellings.setdefault(expr, "None")
            elif not self.is_pinned(use):
                spellings[expr] = by_read[use.read] = self.name_of(use.link.writes[-1]) + use.link.path
                self.used.update(write.target for write in use.link.writes)
        self._check_one_meaning(occurrence, by_read)

    def _check_one_meaning(self, occurrence: Occurrence, spellings: dict[Read, str]) -> None:
        """A loop or a helper may read several objects by one text, which gets only one new spelling."""
        respelled = {read.expr: read for read in spellings}
        for read in _of_values(occurrence):
            other = respelled.get(read.expr)
            if other and other.slot != read.slot and spellings.get(read) != spellings[other]:
                raise self.linker.pins.ambiguous(read)

    def _becomes_local(self, write: Write) -> bool:
        """An attribute that the steps keep in a local variable instead."""
        stays_in_place = self.linker.pins.is_pinned(write) or self.linker.pins.is_on_moved_object(write)
        return isinstance(write.target, ast.Attribute) and not stays_in_place

    def require(self, link: Link) -> None:
        """Makes what the link refers to a result of the segment that computes it."""
        for part in link.walk():
            for write in part.writes:
                self.used.add(write.target)
                if not self.linker.pins.is_pinned(write):
                    self.of[self.segment_of(write)].outputs.setdefault(self.name_of(write), write)

    def results(self, segment: Segment) -> list[str]:
        outputs = self.of[segment].outputs
        return sorted(outputs, key=lambda name: _position(outputs[name].target))

    def _find_captures(self, segment: Segment, interface: Interface) -> None:
        """A name that is assigned again later must be bound now, as TF1 bound it when it built the op."""
        assigned = {
            node.id
            for unit in segment.units
            for node in walk(unit.statement)
            if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
        for unit in segment.units:
            for read, name, owner in self._outer_names(unit, interface):
                interface.captured.add(name)
                later = (w for w in owner.writes if w.slot == read.slot and w.time > read.time)
                is_rebound = any(not (w.is_repeated or self.layout.step_occurrence(w.site)) for w in later)
                is_scope = any(w.site.statement in self.segmenter.blocks_around[unit] for w in read.writes)
                is_bound = name in interface.inputs or name in interface.defaults
                if (name in assigned or is_rebound) and not is_scope and not is_bound:
                    interface.defaults[name] = name
            for read, name in self._starting_attributes(unit, interface):
                interface.captured.add(name)
                interface.defaults.setdefault(name, ast.unparse(read.expr))

    def _starting_attributes(self, unit: Unit, interface: Interface) -> Iterator[tuple[Read, str]]:
        """Attributes that become locals, but start from a plain value, as in `self.loss += ...`."""
        for read in (read for occurrence in unit.occurrences for read in occurrence.reads):
            name = interface.spellings[unit].get(read.expr)
            is_plain = read.writes and not any(self.layout.step_occurrence(w.site) for w in read.writes)
            if name and name not in interface.inputs and is_plain and isinstance(read.expr, ast.Attribute):
                yield read, name

    def _outer_names(self, unit: Unit, interface: Interface) -> Iterator[tuple[Read, str, Frame]]:
        """The unit's own reads of variables that are set outside the steps, with name and frame."""
        for occurrence in unit.occurrences:
            for read in occurrence.reads:
                expr, owner = read.expr, read.slot and read.slot[0]
                if not isinstance(expr, ast.Name) or not isinstance(owner, Frame):
                    continue
                if expr in interface.spellings[unit] or expr in self.linker.dissolved:
                    continue
                is_own_text = (
                    read.site.frame.module is unit.module and unit.statement in unit.module.ancestors(expr)
                )
                from_outside = any(not self.layout.step_occurrence(write.site) for write in read.writes)
                if is_own_text and from_outside and owner in occurrence.frame.lexical_chain():
                    yield read, expr.id, owner


def _of_values(occurrence: Occurrence) -> Iterator[Read]:
    """Less the reads that only find a property, whose expression also reads what that returns."""
    reads = occurrence.reads
    return (r for r in reads if not (isinstance(r.value, Function) and "property" in r.value.decorators))


def _position(target: ast.AST) -> tuple[int, int]:
    assert isinstance(target, ast.expr | ast.stmt | ast.arg | ast.alias | ast.excepthandler)
    return target.lineno, target.col_offset
