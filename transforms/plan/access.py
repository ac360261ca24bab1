"""How code at one place can name an object, or a new definition, that belongs to another."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from transforms import naming
from transforms.analysis.facts import Frame, Site, Write
from transforms.analysis.named_graphs import uses
from transforms.analysis.project import Module
from transforms.analysis.values import (
    Choice,
    Container,
    Instance,
    Package,
    Picks,
    Role,
    Value,
    has_role,
    name_of_scope,
)
from transforms.api.graphs import LOOKUPS
from transforms.plan.decisions import unsupported_shape
from transforms.plan.links import paths
from transforms.plan.units import Layout

PARTS = "graph_parts"  # the parameter through which a function hands its definitions to its callers


@dataclass(frozen=True)
class Place:
    frame: Frame
    time: int
    site: Site  # to blame
    picks: Picks = field(default_factory=dict)  # the ways that conditions are known to have gone


@dataclass(eq=False)
class Definition:
    """A function or spec that the rewrite adds to a scope, and where else it has to be visible."""

    name: str
    on_receiver: str | None = None  # the name of `self`
    on_parts: bool = False


class Access:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.kept: set[ast.AST] = set()  # targets of assignments that the new code relies on
        self.imports: dict[tuple[Module, ast.ImportFrom], set[str]] = defaultdict(set)
        self.collectors: dict[ast.Call, tuple[Site, str]] = {}  # calls whose definitions the caller keeps
        self.collecting: set[ast.AST] = set()  # functions that take PARTS
        # By function, then by new parameter: what each call passes.
        self.passed: dict[ast.AST, dict[str, dict[ast.Call, str]]] = defaultdict(dict)
        self._passed_to: dict[Frame, list[tuple[Frame, Definition]]] = defaultdict(list)
        self._collected: dict[tuple[Frame, Definition], Frame] = {}
        self._lookups = {use.site for found in uses(layout.facts, *LOOKUPS).values() for use in found}

    def reach(self, place: Place, target: Value) -> str | None:
        """The shortest expression that has the value at this place."""
        return self._reach_by_write(place, target) or self._reach_by_picks(place, target)

    def _reach_by_picks(self, place: Place, target: Value) -> str | None:
        """A name that holds the value when conditions go the known ways, and that the statement reads."""
        for read in place.site.reads if place.picks else ():
            if isinstance(read.expr, ast.Name) and isinstance(read.value, Choice):
                for path, value in paths(read.value, place.time, picks=place.picks):
                    if value is target:
                        self.kept.update(write.target for write in read.writes)
                        return read.expr.id + path
        return None

    def _reach_by_write(self, place: Place, target: Value) -> str | None:
        best: tuple[str, Write] | None = None
        for name, write in self._visible(place):
            if best and write.slot[0] is not best[1].slot[0]:  # a nearer scope has it
                break
            is_merged = isinstance(target, Choice) and target.writes[-1:] == [write]
            held = target if is_merged else write.value
            for path, value in paths(held, place.time, picks=place.picks):
                if (
                    value is target
                    and self._lasts(write.value, path, place)
                    and (not best or len(name + path) < len(best[0]))
                ):
                    best = name + path, write
        if best:
            self._keep(best[1], target, place)
        return best[0] if best else None

    def _visible(self, place: Place) -> Iterator[tuple[str, Write]]:
        layout, hidden = self.layout, set()
        for frame in place.frame.lexical_chain():
            last: dict[str, Write | None] = {}
            for write in frame.writes:
                name = str(write.slot[1])
                if write.slot[0] is not frame or write.time > place.time:
                    continue
                if write.site in self._lookups and has_role(write.value, Role.INPUT):
                    last[name] = None  # the look-up is dropped, so the name does not get the spec
                elif not layout.step_occurrence(write.site):
                    is_sure = all(
                        guard in place.site.guards or guard in frame.sites[0].guards
                        for guard in write.site.guards
                    )
                    is_alike = is_sure or name not in last or has_role(write.value, Role.INPUT)
                    last[name] = write if is_alike else None
                elif any(not layout.step_occurrence(read.site) for read in layout.readers[write]):
                    last[name] = None
            if frame.parent is None:  # what a star import brought
                foreign = (
                    (n, w)
                    for n, b in frame.attributes.items()
                    for w in sorted(b.writes, key=lambda write: write.time)
                    if w.slot[0] is not frame
                )
                last = {
                    name: write for name, write in foreign if not layout.step_occurrence(write.site)
                } | last
            yield from ((name, write) for name, write in last.items() if write and name not in hidden)
            hidden |= {str(write.slot[1]) for write in frame.writes if write.slot[0] is frame}

    def _lasts(self, root: Value, path: str, place: Place) -> bool:
        """Whether each object on the way is made outside the steps."""
        on_the_way = (
            value for text, value in paths(root, place.time) if path.startswith(text) and text != path
        )
        return not any(
            isinstance(v, Container | Instance) and self.layout.step_occurrence(v.site) for v in on_the_way
        )

    def _keep(self, write: Write, target: Value, place: Place) -> None:
        self.kept.update(w.target for w in (write, *(target.writes if isinstance(target, Choice) else ())))
        for _, holder in paths(write.value, place.time):
            for binding in holder.attributes.values():
                if any(inner is target for _, inner in paths(binding.value, place.time)):
                    self.kept.update(w.target for w in binding.writes)

    def nearby(
        self, place: Place, frame: Frame, definition: Definition, hint: str | None = None
    ) -> str | None:
        """Names a definition of `frame` without changing any signature. `hint` names its object."""
        if frame in place.frame.lexical_chain():
            return definition.name
        if frame.parent is None:
            return self._from_module(place, frame, definition)
        calls = [f for f in self.layout.facts.frames if f.node is frame.node and f.receiver is frame.receiver]
        # A later call on the same object replaces what an earlier one left there.
        is_latest = not any(frame.start < other.start < place.time for other in calls)
        if not (
            isinstance(frame.receiver, Instance) and is_latest and isinstance(frame.node, ast.FunctionDef)
        ):
            return None
        owner = hint or self.reach(place, frame.receiver)
        if not owner:
            return None
        definition.on_receiver = frame.node.args.args[0].arg
        return f"{owner}.{definition.name}"

    def _from_module(self, place: Place, frame: Frame, definition: Definition) -> str | None:
        project, module = self.layout.facts.project, place.frame.module
        for name, write in self._visible(place):
            if isinstance(write.value, Package) and project.module_at(write.value.location) is frame.module:
                return f"{name}.{definition.name}"
        for statement in module.tree.body:
            if isinstance(statement, ast.ImportFrom):
                location = project.locate(module, statement.module or "", statement.level)
                if location is not None and project.module_at(location) is frame.module:
                    if statement.names[0].name != "*":
                        self.imports[module, statement].add(definition.name)
                    return definition.name
        return None

    def anywhere(self, place: Place, frame: Frame, definition: Definition) -> str:
        """Names a definition of `frame`, handing it through the calls between if need be."""
        if found := self.nearby(place, frame, definition):
            return found
        callers = [site.frame for site in frame.caller.stack()] if frame.caller else []
        if place.frame in callers:
            return self._collect(place, [frame, *callers[: callers.index(place.frame)]], definition)
        return self._pass_down(place, frame, definition)

    def _collect(self, place: Place, frames: list[Frame], definition: Definition) -> str:
        outermost = frames[-1]
        caller, call = outermost.caller, outermost.call
        is_clash = self._collected.setdefault((outermost, definition), frames[0]) is not frames[0]
        if not caller or not call or is_clash or not _is_called_once(place, frames, caller):
            function = name_of_scope(frames[0].node) or "a lambda"
            raise unsupported_shape(
                place.site,
                f"this needs the graph that {function}() builds in a loop or callback",
                "build the inputs once, outside that function, and pass them in",
            )
        if call not in self.collectors:
            taken = naming.identifiers(caller.frame.module.tree) | {
                name for _, name in self.collectors.values()
            }
            targets = caller.statement.targets if isinstance(caller.statement, ast.Assign) else [call]
            self.collectors[call] = (
                caller,
                naming.fresh(f"{naming.name_of(targets[0], naming.name_of(call))}_parts", taken),
            )
        self.collecting.update(frame.node for frame in frames)
        definition.on_parts = True
        return f"{self.collectors[call][1]}.{definition.name}"

    def _pass_down(self, place: Place, frame: Frame, definition: Definition) -> str:
        callee = place.frame
        if not callee.caller or not callee.call or callee.caller not in callee.caller.frame.sites:
            raise unsupported_shape(
                place.site,
                "this needs a part of the graph that is built where it cannot be seen from here",
                "build both parts in one function or class",
            )
        if (frame, definition) not in self._passed_to[callee]:
            self._passed_to[callee].append((frame, definition))
        # Each caller passes its own definitions, so a parameter is known by its position.
        position = self._passed_to[callee].index((frame, definition))
        parameters = self.passed[callee.node]
        if position == len(parameters):
            parameters[naming.fresh(definition.name, naming.variables(callee.node) | set(parameters))] = {}
        name = list(parameters)[position]
        text = self.anywhere(Place(callee.caller.frame, callee.start, callee.caller), frame, definition)
        if parameters[name].setdefault(callee.call, text) != text:
            raise unsupported_shape(
                callee.caller,
                "this call is given differently built graphs at different times",
                "write one call for each of them",
            )
        return name


def _is_called_once(place: Place, frames: list[Frame], caller: Site) -> bool:
    """Whether plain calls lead from `caller` to the frames, in no loop that the place is outside of."""
    call = frames[-1].call
    repeats = sum(callee.call is call for site in caller.frame.sites for callee in site.callees) > 1
    is_direct = all(frame.call and frame.caller and frame.caller.loops == caller.loops for frame in frames)
    return is_direct and not repeats and set(caller.loops) <= set(place.site.loops)


def end_of(frame: Frame, statement: ast.stmt, after: int) -> Place:
    """The place just after the statement's first execution that ends at or after a time."""
    sites = [site for site in frame.sites if site.statement is statement]
    site = next((site for site in sites if site.end > after), sites[-1])
    return Place(frame, site.end, site)
