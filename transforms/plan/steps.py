"""Turns each request into a step: where it is defined, what it takes and returns, and how runs call it."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from transforms import naming
from transforms.analysis.facts import Frame, Site
from transforms.analysis.graphs import holds_updates
from transforms.analysis.values import Node, Role, Value, has_role, items_of, nodes_in, options_of, text_in
from transforms.plan.access import Definition, Place, end_of
from transforms.plan.decisions import unsupported_shape
from transforms.plan.links import Link, Linker, leaves_no_value
from transforms.plan.needs import Needs, Slicer
from transforms.plan.requests import Fetch, Form, Request
from transforms.plan.segments import Segmenter, Stop
from transforms.plan.units import Layout, Occurrence
from transforms.plan.wiring import Body

SUMMARIES = "summaries"


@dataclass(eq=False)
class Invocation:
    """One execution of a run call, with one choice of fetches."""

    request: Request
    needs: Needs
    links: dict[Value, Link]
    only_reads_metrics: bool = False
    parameters: dict[Value, str] = field(default_factory=dict)
    outputs: list[Fetch] = field(default_factory=list)
    stop: Stop = field(init=False)
    place: Place = field(init=False)
    step: Step = field(init=False)

    @property
    def anchor(self) -> Fetch:
        """The fetch that was made last. Everything else that the step needs exists by then."""
        tensors = [fetch for fetch in self.request.fetches if not is_read_in_place(fetch)]
        return max(tensors, key=lambda fetch: max(n.time for n in [fetch.value, *nodes_in(fetch.value)]))


@dataclass(eq=False)
class Step:
    stop: Stop
    invocations: list[Invocation] = field(default_factory=list)
    definition: Definition = field(default_factory=lambda: Definition(""))
    body: Body = field(init=False)


def is_read_in_place(fetch: Fetch) -> bool:
    """Variables and constants need no step: the caller reads them afterwards."""
    is_computed = any(node.varies and node.role is not Role.VARIABLE for node in nodes_in(fetch.value))
    return not is_computed and not fetch.is_named_in_steps


def name_given_to(layout: Layout, value: Value, default: str) -> str:
    """The name under which the program kept a value, outside the helpers that made it if possible."""
    inner = None
    for site in value.site.stack() if value.site else ():
        if name := _name_at(site, value):
            is_handed_up = any(value in options_of(result) for result in site.frame.returned)
            if layout.is_open(site.frame) and not is_handed_up:
                return name
            inner = name
    label = text_in(value.arguments.get("name")) if isinstance(value, Node) else None
    return inner or (naming.identifier(label) if label is not None else default)


def _name_at(site: Site, value: Value) -> str | None:
    for write in site.writes:
        if value in (write.value, *options_of(write.value)) and not isinstance(write.target, ast.arg):
            return naming.name_of(write.target).lstrip("_")
    containers = [write.value for write in site.writes] + [container for container, _ in site.mutated]
    for item in (item for container in containers for item in items_of(container)):
        key = text_in(item.key)
        if item.value is value and key is not None:
            return naming.identifier(key)
    return None


def find_host(linker: Linker, segmenter: Segmenter, invocation: Invocation) -> None:
    """A step is defined where the last thing that it needs is made, if the rest leads up to that place."""
    layout, needs, run = linker.layout, invocation.needs, invocation.request.run
    declared = filter(None, (layout.occurrence(node.site) for node in nodes_in(*invocation.parameters)))
    occurrences = sorted([*needs.occurrences, *declared], key=lambda occurrence: occurrence.site.time)
    if not occurrences:
        raise unsupported_shape(run.site, "this fetches nothing but an input", "use the fed value itself")
    last = occurrences[-1]
    while not _can_host(linker, last.frame, invocation):
        caller = _caller_before(layout, last.frame, run.site)
        if not caller:
            break
        last = caller
    stops = [
        segmenter.segment_of[o.unit].stop for o in occurrences if o.frame is last.frame and o.unit.in_steps
    ]
    if not last.unit.in_steps:
        stops.append(segmenter.stop_after(last.unit))
    invocation.stop = max(stops, key=lambda stop: (stop.after.end_lineno, -stop.after.lineno))
    invocation.place = end_of(last.frame, invocation.stop.after, last.site.time)


def _caller_before(layout: Layout, frame: Frame, run: Site) -> Occurrence | None:
    """The nearest calling statement that ends before the run, and that code can follow."""
    running = {site.frame for site in run.stack()}
    while frame.caller and frame not in running:
        occurrence = layout.occurrence(frame.caller)
        if (
            occurrence
            and frame.caller is not run
            and isinstance(occurrence.unit.statement, ast.Assign | ast.Expr)
        ):
            return occurrence
        frame = frame.caller.frame
    return None


def _can_host(linker: Linker, frame: Frame, invocation: Invocation) -> bool:
    def belongs(other: Frame) -> bool:
        return frame in other.callers() or (frame.receiver is not None and other.receiver is frame.receiver)

    needs = invocation.needs
    own = [occurrence for occurrence in needs.occurrences if belongs(occurrence.frame)]
    upstream = Slicer(linker, needs.fed).slice([], [], own)
    held = [*frame.attributes.values(), *(frame.receiver.attributes.values() if frame.receiver else ())]
    known = upstream.inputs.union(nodes_in(*(binding.value for binding in held), time=frame.sites[-1].end))
    inputs_are_known = all(
        n in known or (n.site and belongs(n.site.frame)) for n in nodes_in(*invocation.parameters)
    )
    needs_twin = any(
        occurrence.frame.node is frame.node and occurrence.frame is not frame
        for occurrence in needs.occurrences
    )
    return needs.occurrences <= upstream.occurrences and inputs_are_known and not needs_twin


def choose_outputs(invocations: list[Invocation], orders: dict[Hashable, list[object]]) -> None:
    """The steps that one call may reach all return the same fetches, in the order first asked for."""
    first = invocations[0].request
    positions = [
        position
        for position, column in enumerate(zip(*(i.request.fetches for i in invocations), strict=True))
        if any(map(_is_returned, column))
    ]
    if first.form is not Form.WHOLE:
        made_by = {p: getattr(first.fetches[p].value, "expr", first.fetches[p].value) for p in positions}
        order = orders.setdefault(frozenset(made_by.values()), [*made_by.values()])
        positions.sort(key=lambda position: order.index(made_by[position]))
    for invocation in invocations:
        invocation.outputs = [invocation.request.fetches[position] for position in positions]


def _is_returned(fetch: Fetch) -> bool:
    has_value = not leaves_no_value(fetch.value) and not has_role(fetch.value, Role.UPDATE)
    return fetch.is_wanted and has_value and not is_read_in_place(fetch)


def group_into_steps(layout: Layout, invocations: list[Invocation]) -> list[Step]:
    """Runs share a step when it would have the same code. One that drops its results fits any outputs."""
    steps: dict[Hashable, dict[Hashable, Step]] = defaultdict(dict)
    for invocation in sorted(invocations, key=lambda i: i.request.form is Form.DISCARDED):
        host, request, links = invocation.place.frame, invocation.request, invocation.links
        code = frozenset((_relative(o.frame, host), o.unit) for o in invocation.needs.occurrences)
        applied = tuple(_origin(links[f.value], host) for f in request.fetches if holds_updates(f.value))
        switches = frozenset(n.expr for n in invocation.needs.reached if n.is_effect) & layout.decisions.gated
        inputs = tuple(
            (_origin(Link(nodes_in(key)[-1]), host), name) for key, name in invocation.parameters.items()
        )
        watched = tuple(_origin(links[node], host) for node in request.run.watched)
        similar = steps[
            invocation.stop, invocation.only_reads_metrics, code, inputs, applied, switches, watched
        ]
        outputs = (
            _structure(invocation),
            tuple(_origin(links.get(f.value) or Link(f.value), host) for f in invocation.outputs),
        )
        fits_any = request.form is Form.DISCARDED and similar
        invocation.step = (
            next(iter(similar.values())) if fits_any else similar.setdefault(outputs, Step(invocation.stop))
        )
        invocation.step.invocations.append(invocation)
    found = [step for similar in steps.values() for step in similar.values()]
    return sorted(
        found, key=lambda step: max((o.site.time for o in step.invocations[0].needs.occurrences), default=0)
    )


def _structure(invocation: Invocation) -> str:
    """The literal around the fetches, if the caller takes it whole."""
    request = invocation.request
    if request.form is not Form.WHOLE or request.run.fetch_expr is request.fetches[0].expr:
        return ""
    return spell_structure(request, lambda fetch: "x" if fetch in invocation.outputs else "None")


def spell_structure(request: Request, leaf: Callable[[Fetch], str]) -> str:
    by_expr = {fetch.expr: fetch for fetch in request.fetches}

    def spell(expr: ast.expr | None) -> str:
        if expr in by_expr:
            return leaf(by_expr[expr])
        if isinstance(expr, ast.Dict):
            pairs = zip(expr.keys, expr.values, strict=True)
            return "{" + ", ".join(f"{ast.unparse(key)}: {spell(value)}" for key, value in pairs if key) + "}"
        assert isinstance(expr, ast.List | ast.Tuple)
        inside = ", ".join(map(spell, expr.elts))
        return f"[{inside}]" if isinstance(expr, ast.List) else f"({inside}{',' * (len(expr.elts) == 1)})"

    return spell(request.run.fetch_expr)


def _relative(frame: Frame, host: Frame) -> Hashable:
    """Tells frames apart as the code of the host does: by the calls that lead from it to them."""
    calls: list[Hashable] = []
    inner = frame
    while inner is not host and inner.caller:
        calls.append(inner.call)
        inner = inner.caller.frame
    return tuple(calls) if inner is host else frame.node


def _origin(link: Link, host: Frame) -> Hashable:
    """Where the host's code finds a value."""
    if link.writes:
        return link.path, *((_relative(write.site.frame, host), write.target) for write in link.writes)
    if link.parts is not None:
        return tuple((key, _origin(part, host)) for key, part in link.parts.items())
    site = link.value.site
    expr = link.value.expr if isinstance(link.value, Node) else None
    return expr, site and _relative(site.frame, host)
