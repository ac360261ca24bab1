"""Variables are created where TF1 created them. Where no step is traced in time, a build does it."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from transforms import naming
from transforms.analysis.facts import Facts, Frame, Run, Site
from transforms.analysis.values import (
    FOREVER,
    Guard,
    Node,
    Role,
    Value,
    all_contents,
    has_role,
    is_excluded,
    nodes_in,
    upstream,
)
from transforms.plan.access import Place, end_of
from transforms.plan.decisions import each_of
from transforms.plan.links import Link
from transforms.plan.liveness import needs_real_value
from transforms.plan.needs import WITH_DEFAULT, Needs, Slicer, makes_state
from transforms.plan.segments import Segment, Stop
from transforms.plan.steps import Step
from transforms.plan.units import Occurrence
from transforms.plan.wiring import Body, Wiring, merged

if TYPE_CHECKING:
    from transforms.plan.planner import Plan


@dataclass
class Build:
    body: Body
    targets: list[str] = field(default_factory=list)  # outside names for what it returns
    exported: set[ast.AST] = field(default_factory=set)


def add_builds(plan: Plan, find_liveness: Callable[[], None]) -> None:
    """Builds and liveness depend on each other: a build uses specs, and serves the names that are live."""
    for stop in plan.segmenter.stops.values():
        _order_steps(plan, stop)
    before = None
    while before != (plan.access.kept, plan.specs.keys()):
        before = set(plan.access.kept), set(plan.specs)
        find_liveness()
        stops = [stop for stop in plan.segmenter.stops.values() if stop.segments]
        if stops:
            each_of(plan.layout.decisions, stops, functools.partial(_add_build, plan, _inspected(plan)))


def _order_steps(plan: Plan, stop: Stop) -> None:
    """Steps are traced as they are defined. In the right order they create the variables with no build."""
    position = {segment: index for index, segment in enumerate(stop.segments) if segment.needs_building}
    places = [index for index, step in enumerate(plan.steps) if step.stop is stop]
    waiting = [plan.steps[index] for index in places]
    traced: set[Segment] = set()

    def first_new(step: Step) -> int:
        return min(
            (position[p.segment] for p in step.body.parts if p.segment in position.keys() - traced),
            default=-1,
        )

    for index in places:
        plan.steps[index] = chosen = min(waiting, key=first_new)
        waiting.remove(chosen)
        traced.update(part.segment for part in chosen.body.parts)


def _stays(plan: Plan, site: Site) -> bool:
    occurrence = plan.layout.step_occurrence(site)
    return not occurrence or occurrence.unit.statement in plan.liveness.live


def _inspected(plan: Plan) -> set[Value]:
    """What the code that stays outside the steps looks into."""
    layout = plan.layout
    outside = (site for site in layout.facts.sites if site.inspected and not layout.is_moved(site))
    live = (site for site in outside if _stays(plan, site))
    inspected = all_contents(value for site in live for value in site.inspected)
    return {*inspected, *(node for request in plan.in_place for node in request.nodes)}


def _exports(plan: Plan, inspected: set[Value], stop: Stop, frame: Frame) -> dict[str, Link]:
    layout = plan.layout
    units = [unit for segment in stop.segments for unit in segment.units if unit.moved]
    writes = [
        w
        for unit in units
        for o in unit.occurrences
        if o.frame is frame
        for w in o.writes
        if w.site.frame is frame
    ]
    found = {}
    for link, definition in plan.specs.values():
        occurrence = layout.step_occurrence(link.writes[-1].site)
        if occurrence and occurrence.unit in units:
            found[definition.name] = link
    for write in writes:
        is_live = write.target in plan.liveness.live and write.target not in plan.router.carried
        if is_live and not plan.linker.pins.is_pinned(write) and needs_real_value(layout, write, inspected):
            found[ast.unparse(write.target)] = plan.linker.with_fillers(
                Link(write.value, [write]), frame.sites[-1].end or FOREVER, None
            )
    return found


def _add_build(plan: Plan, inspected: set[Value], stop: Stop) -> None:
    occurrences = [o for segment in stop.segments for unit in segment.units for o in unit.occurrences]
    frames = list(dict.fromkeys(occurrence.frame for occurrence in occurrences))
    bodies: list[Body] = []
    for frame in frames:  # each caller of the function has to hand down what the build uses
        exports = _exports(plan, inspected, stop, frame)
        unbuilt = _unbuilt(plan, stop, bool(exports))
        if not exports and not unbuilt:
            return
        first = {o.unit: o for o in reversed(occurrences) if o.frame is frame}
        links = list(exports.values())
        holders = (plan.layout.occurrence(link.writes[-1].site) for link in links)
        if any(holder and holder.frame is not frame for holder in holders):
            continue  # a spec is worked out from one execution of the function
        wanted = [first[unit] for segment in unbuilt for unit in segment.units if unit in first]
        place = end_of(frame, stop.after, max(occurrence.site.time for occurrence in first.values()))
        needs = _whole_segments(plan, place, links, wanted)
        needs.reached = upstream(node for occurrence in needs.occurrences for node in occurrence.nodes)
        parameters: dict[Value, str] = {}
        for given in _inputs(plan, needs):
            parameters[given] = naming.fresh(plan.input_name(given), parameters.values())
        for link in links:
            plan.interfaces.require(link)
        wiring = Wiring(plan.interfaces, plan.access, place, needs, parameters, plan.spec_of)
        if links:
            wiring.body.last_lines.append(f"return {', '.join(map(wiring.text_of, links))}")
        exported = {
            link.writes[0].target
            for name, link in exports.items()
            if name == ast.unparse(link.writes[0].target)
        }
        bodies.append(wiring.body)
        plan.note_trace(place, needs, stop)
        plan.builds[stop] = Build(merged(bodies, place), list(exports), exported)


def _inputs(plan: Plan, needs: Needs) -> list[Value]:
    """Placeholders of which a condition picks one make one input."""
    used = (use.link.value for occurrence in needs.occurrences for use in plan.linker.uses(occurrence))
    choices = [value for value in used if len(nodes_in(value)) > 1 and has_role(value, Role.INPUT)]
    one_of = {node: choice for choice in sorted(choices, key=lambda c: c.time) for node in nodes_in(choice)}
    nodes = sorted((node for node in needs.inputs if node.name != WITH_DEFAULT), key=lambda node: node.time)
    return list(dict.fromkeys(one_of.get(node, node) for node in nodes))


def _whole_segments(plan: Plan, place: Place, links: list[Link], wanted: list[Occurrence]) -> Needs:
    """A segment runs all its statements, so a build needs whatever any of them needs."""
    segment_of = plan.segmenter.segment_of
    while True:
        needs = Slicer(plan.linker, None, place.frame, place.time).slice([], links, wanted)
        present = {(occurrence.frame, occurrence.unit) for occurrence in needs.occurrences}
        rest = {
            (other.frame, unit): other
            for occurrence in needs.occurrences
            for unit in segment_of[occurrence.unit].units
            for other in reversed(unit.occurrences)
            if other.frame is occurrence.frame and (other.frame, unit) not in present
        }
        if not rest:
            return needs
        wanted = [*needs.occurrences, *rest.values()]


def _unbuilt(plan: Plan, stop: Stop, has_exports: bool) -> list[Segment]:
    """The segments that need a build, which comes before the steps: those up to the last one out of order."""
    stateful = [segment for segment in stop.segments if segment.needs_building]
    traced = [part.segment for step in plan.steps if step.stop is stop for part in step.body.parts]
    # A build runs every update, and so creates the optimizers' variables in their places.
    switched = (n for s in stateful for n in plan.interfaces.switched(s.nodes) if makes_state(n, s.nodes))
    if any(switched):
        return stateful
    for count in range(len(stateful) + 1):
        rest = stateful[count:]
        if _in_order(plan, rest, [segment for segment in dict.fromkeys(traced) if segment in rest]):
            return stateful if has_exports else stateful[:count]
    return stateful


def _in_order(plan: Plan, expected: list[Segment], traced: list[Segment]) -> bool:
    return len(traced) == len(expected) and all(
        expected.index(a) < expected.index(b) or not plan.segmenter.order_shows(b, a)
        for index, a in enumerate(traced)
        for b in traced[index + 1 :]
    )


def is_first_initialization(facts: Facts, run: Run) -> bool:
    """Whether each execution of the call only initialises variables that are still as they were created."""
    return all(_is_first(other) for other in facts.runs if other.call is run.call)


def _is_first(run: Run) -> bool:
    nodes = nodes_in(run.fetch)
    parts = upstream(nodes)
    if not nodes or any(node.role is not Role.INITIALIZER or has_iterator(node) for node in parts):
        return False
    graph = nodes[0].graph
    if not set(run.site.loops) <= set(graph.site.loops if graph.site else ()):
        return False

    def came_before(guards: tuple[Guard, ...], time: int) -> bool:
        return time < run.time and not is_excluded(guards, run.site.guards)

    changes = (
        other
        for other in graph.runs
        if any(node.is_effect or node.moves_metric for node in upstream(nodes_in(other.fetch)))
    )
    repeats = (
        other for other in graph.runs if other.session is not run.session and other.session and run.session
    )
    return not any(came_before(site.guards, site.time) for site in graph.restores) and not any(
        came_before(other.site.guards, other.time) for other in (*changes, *repeats)
    )


def has_iterator(initializer: Node) -> bool:
    whole = initializer.whole
    return whole is not None and any(node.role is Role.ITERATOR for node in nodes_in(whole))
