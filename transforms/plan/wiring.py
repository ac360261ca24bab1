"""Connects the segments that one step needs: their order, their arguments, and the tape around them."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field

from transforms import naming
from transforms.analysis.facts import Frame, Slot, Write
from transforms.analysis.repetition import repeats
from transforms.analysis.tensorflow import literal_default
from transforms.analysis.values import (
    Choice,
    Const,
    Container,
    Node,
    Role,
    Value,
    has_role,
    is_conditional,
    is_none,
    nodes_in,
    upstream,
)
from transforms.findings import Code
from transforms.plan.access import Access, Place
from transforms.plan.decisions import Refusal, Retry, unsupported_shape
from transforms.plan.interfaces import TAPE, Interfaces
from transforms.plan.links import Link
from transforms.plan.needs import WITH_DEFAULT, Needs
from transforms.plan.segments import Segment
from transforms.plan.units import Occurrence


@dataclass(eq=False)
class Part:
    """One segment in one step."""

    segment: Segment
    frame: Frame
    occurrences: list[Occurrence] = field(default_factory=list)
    function: str = ""
    is_conditional: bool = False  # its segment is defined in a branch that may not have been taken
    arguments: dict[str, str] = field(default_factory=dict)
    results: dict[str, str] = field(default_factory=dict)  # the segment's name for a result, and the step's

    @property
    def nodes(self) -> list[Node]:
        return [node for occurrence in self.occurrences for node in occurrence.nodes]


@dataclass(eq=False)
class Body:
    parameters: dict[str, str] = field(default_factory=dict)  # each with its spec
    saved: dict[str, str] = field(default_factory=dict)  # second names for parameters
    fallbacks: dict[str, str] = field(default_factory=dict)  # what a variable holds if no branch computes it
    parts: list[Part] = field(default_factory=list)
    taped: int = 0  # how many of the parts run under the tape
    is_persistent: bool = False
    mentioned: set[str] = field(default_factory=set)  # the step's variables that something reads
    last_lines: list[str] = field(default_factory=list)


def merged(bodies: list[Body], place: Place) -> Body:
    """One text for every execution of a function. An argument that one of them never uses may be anything."""
    body = max(bodies, key=lambda candidate: (len(candidate.parts), candidate.taped))
    for other in bodies:
        is_alike = [(p.segment, p.function) for p in other.parts] == [
            (p.segment, p.function) for p in body.parts
        ]
        for part, twin in zip(body.parts, other.parts, strict=False):
            for name, text in twin.arguments.items() if is_alike else ():
                is_alike &= text in ("None", part.arguments[name]) or part.arguments[name] == "None"
                part.arguments[name] = text if text != "None" else part.arguments[name]
        is_alike &= all(
            body.parameters.setdefault(name, spec) == spec for name, spec in other.parameters.items()
        )
        if not is_alike or other.last_lines != body.last_lines:
            raise unsupported_shape(
                place.site,
                "this code is connected to the rest of the graph differently each time that it runs",
                "give each use its own function",
            )
        body.mentioned |= other.mentioned
        body.fallbacks |= other.fallbacks
    return body


def parts_of(interfaces: Interfaces, needs: Needs, place: Place) -> list[Part]:
    """In program order, except that what only reads goes before the updates that it does not depend on."""
    segmenter = interfaces.segmenter
    found: dict[tuple[Frame, Segment], Part] = {}
    for occurrence in sorted(needs.occurrences, key=lambda o: o.site.time):
        segment = segmenter.segment_of[occurrence.unit]
        part = found.setdefault((occurrence.frame, segment), Part(segment, occurrence.frame))
        in_other_loop = (
            not set(occurrence.site.loops) <= set(place.site.loops) and occurrence.frame is place.frame
        )
        if any(other.unit is occurrence.unit for other in part.occurrences) or in_other_loop:
            raise unsupported_shape(
                occurrence.site,
                "a loop both declares inputs and builds ops that are run after it",
                "declare the placeholders before the loop",
            )
        part.occurrences.append(occurrence)
    ordered: list[Part] = []
    for part in found.values():
        position = len(ordered)
        for index in range(len(ordered) - 1, -1, -1):
            pairs = ((a, b) for a in ordered[index].segment.units for b in part.segment.units)
            if not all(segmenter.commute(a, b) for a, b in pairs):
                break
            if any(segmenter.footprint(unit).has_effects for unit in ordered[index].segment.units):
                position = index
        ordered.insert(position, part)
    return ordered


class Wiring:
    def __init__(
        self,
        interfaces: Interfaces,
        access: Access,
        place: Place,
        needs: Needs,
        parameters: dict[Value, str],
        spec_of: Callable[[Place, Value], str],
    ) -> None:
        self.interfaces, self.access, self.place, self.needs = interfaces, access, place, needs
        self._spec_of = spec_of
        self._parameters = {
            value: name for key, name in parameters.items() for value in (key, *nodes_in(key))
        }
        self._variables: dict[Slot, str] = {}
        self._replaced: set[str] = set()  # parameters whose names now hold something else
        self.body = Body({name: spec_of(place, node) for node, name in parameters.items()})
        self.body.parts = parts_of(interfaces, needs, place)
        for part in self.body.parts:
            part.function = access.anywhere(place, part.frame, interfaces.of[part.segment].definition)
            guards = part.occurrences[0].site.guards
            # The object that the step belongs to was made, whatever that depended on.
            owner = place.frame.receiver.site if place.frame.receiver else None
            part.is_conditional = is_conditional(
                guards, (*place.site.guards, *(owner.guards if owner else ()))
            )
        own_units = (u for part in self.body.parts if part.frame is place.frame for u in part.segment.units)
        self._taken = {
            TAPE,
            *parameters.values(),
            *(n for unit in own_units for n in naming.variables(unit.statement)),
        }
        self._taken |= {
            name for part in self.body.parts for name in naming.variables(ast.parse(part.function))
        }
        self._taken |= {
            interfaces.name_of(write)
            for part in self.body.parts
            if part.frame is place.frame
            for o in part.occurrences
            for write in o.writes
            if write.site.frame is place.frame
        }
        for part in self.body.parts:
            self._connect(part)
        self._place_tape()

    def _connect(self, part: Part) -> None:
        interfaces = self.interfaces
        for occurrence in part.occurrences:
            for use in interfaces.linker.uses(occurrence):
                if interfaces.takes(part.segment, occurrence, use):
                    name = interfaces.input_name(occurrence, use)
                    text = self.text_of(use.link, occurrence.unit.moved)
                    if part.arguments.setdefault(name, text) == "None":
                        part.arguments[name] = text
                    if text not in (part.arguments[name], "None"):
                        raise interfaces.linker.pins.ambiguous(use.read)
        fixed = {TAPE: TAPE} | self._switches(part)
        for node, name in interfaces.replaced(part.nodes).items():
            if node in self._parameters:
                fixed[name] = self.text_of(Link(node))
        part.arguments = {
            n: part.arguments.get(n) or fixed.get(n, "None") for n in interfaces.of[part.segment].inputs
        }
        for occurrence in part.occurrences:
            for write in occurrence.writes:
                if write.site.frame is part.frame and not interfaces.linker.pins.is_pinned(write):
                    name = interfaces.name_of(write)
                    if write.slot not in self._variables:
                        self._variables[write.slot] = (
                            name if part.frame is self.place.frame else self._fresh(name, part)
                        )
                    part.results[name] = self._variables[write.slot]
                    self._replaced.add(part.results[name])

    def _switches(self, part: Part) -> dict[str, str]:
        switched = self.interfaces.switched(part.nodes)
        found: dict[str, str] = {}
        for node, name in switched.items():
            if found.setdefault(name, str(node in self.needs.reached)) != str(node in self.needs.reached):
                own = self.interfaces.layout.decisions.own_switch
                if not own.issuperset(node.expr for node in switched):
                    own.update(node.expr for node in switched)
                    raise Retry
                raise Refusal(
                    part.occurrences[0].site,
                    Code.ENTANGLED_EFFECT,
                    "a step runs some of the ops that this statement makes, but not others",
                    "make them in separate statements",
                )
        return dict.fromkeys(self.interfaces.switched(part.segment.nodes).values(), "True") | found

    def _fresh(self, name: str, part: Part) -> str:
        owner = part.function.rpartition(".")[0]
        twins = sum(other.segment is part.segment for other in self.body.parts) > 1
        chosen = naming.fresh(naming.identifier(f"{owner}_{name}") if twins and owner else name, self._taken)
        self._taken.add(chosen)
        return chosen

    def text_of(self, link: Link, is_used: bool = True) -> str:
        """The step's expression for a linked value, at this point of its body."""
        value = link.value
        if value in self._parameters and not (has_role(value, Role.INPUT) and link.writes):
            name = self._parameters[value]
            if name in self._replaced:  # the code has given its name to another tensor since
                if name not in self.body.saved:
                    self.body.saved[name] = naming.fresh(f"{name}_input", self._taken)
                return self.body.saved[name]
            return name
        if isinstance(value, Choice) and link.writes:
            self._fall_back_on_input(value, link)
        for write in link.writes:
            if self.interfaces.linker.pins.is_pinned(write):
                owner = write.slot[0]
                holder = "" if isinstance(owner, Frame) else self.access.reach(self.place, owner)
                if holder is None:
                    raise unsupported_shape(
                        write.site,
                        "the step cannot see the object that keeps this tensor",
                        "return the tensor",
                    )
                return f"{holder}.{write.slot[1]}{link.path}".lstrip(".")
            if (
                write.slot in self._variables
                and self.interfaces.layout.occurrence(write.site) in self.needs.occurrences
            ):
                self.body.mentioned.add(self._variables[write.slot])
                return self._variables[write.slot] + link.path
        if link.parts is not None and isinstance(value, Container):
            return literal(value.kind, {key: self.text_of(part, is_used) for key, part in link.parts.items()})
        if isinstance(value, Const):
            return repr(value.value)
        if has_role(value, Role.VARIABLE) and not link.writes:
            if variable := self.access.reach(self.place, value):
                return variable
            message = "a variable that shares a container with tensors has no name where this is built"
            raise unsupported_shape(self.place.site, message, "pass or fetch the variable by itself")
        if has_role(value, Role.INPUT) and is_used:
            node, *others = nodes_in(value)
            if (
                others
                and len({self._parameters[each] for each in (node, *others) if each in self._parameters}) > 1
            ):
                message = "a condition picks one of several placeholders that are all fed"
                raise unsupported_shape(self.place.site, message, "pass each through tf.identity there")
            if not others and node.name == WITH_DEFAULT and (default := literal_default(node.expr)):
                return f"tf.constant({default.value!r})"
            return f"tf2_support.unfed({self._spec_of(self.place, value)})"
        if link.is_plain:
            if found := self.access.reach(self.place, value):
                return found
            message = "code that is given a tensor in one place is given a plain value in another"
            raise unsupported_shape(value.site or self.place.site, message, "wrap that value in tf.constant")
        return "None"

    def _fall_back_on_input(self, value: Choice, link: Link) -> None:
        """For a name that is a placeholder on one side of a condition, and computed on the other."""
        elsewhere = [write for write in value.writes if self._is_set_elsewhere(write)]
        if not elsewhere:
            return
        inputs, slot = {write.value for write in elsewhere}, link.writes[0].slot
        if len(inputs) > 1 or not has_role(elsewhere[0].value, Role.INPUT) or slot not in self._variables:
            raise unsupported_shape(
                link.writes[0].site,
                "this name is a computed tensor on one side of a condition, and something else on the other",
                "build the two variants in separate functions",
            )
        fed = elsewhere[0].value
        self.body.fallbacks[self._variables[slot]] = self._parameters.get(fed) or self.text_of(Link(fed))

    def _is_set_elsewhere(self, write: Write) -> bool:
        """Set in one branch of an `if` that stays where it is."""
        layout = self.interfaces.layout
        is_in_branch = is_conditional(write.site.guards, self.place.site.guards)
        return is_in_branch and not layout.step_occurrence(write.site) and not is_none(write.value)

    def _place_tape(self) -> None:
        parts = self.body.parts
        takers = [node for part in parts for node in part.nodes if node.takes_gradients]
        differentiated = upstream(
            nodes_in(*(node.arguments["loss"] for node in takers if "loss" in node.arguments))
        )
        taped = [i for i, part in enumerate(parts) if not differentiated.isdisjoint(part.nodes)]
        if takers:
            self.body.taped = max(taped, default=0) + 1
            inside = any(node.takes_gradients for part in parts[: self.body.taped] for node in part.nodes)
            in_loop = any(repeats(node, self.place.site, self.place.frame.start) for node in takers)
            self.body.is_persistent = len(takers) > 1 or inside or in_loop
        for part in () if takers else parts:  # only other executions of the code take gradients
            part.arguments |= {TAPE: "None"} if TAPE in part.arguments else {}


def literal(kind: str, parts: dict[object, str]) -> str:
    if kind == "dict":
        return "{" + ", ".join(f"{key!r}: {text}" for key, text in parts.items()) + "}"
    inside = ", ".join(parts.values())
    return f"[{inside}]" if kind == "list" else f"({inside}{',' * (len(parts) == 1)})"
