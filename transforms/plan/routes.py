"""How each run call gets hold of its step."""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass, field

from transforms.analysis.facts import Site, Style
from transforms.analysis.named_graphs import is_found_by_name
from transforms.analysis.values import (
    Choice,
    Container,
    External,
    Role,
    Value,
    all_contents,
    has_role,
    items_of,
    options_of,
    picked,
)
from transforms.api.structure import SLIM_TRAIN_STEP
from transforms.findings import Code
from transforms.plan.access import Access, Place
from transforms.plan.decisions import Refusal
from transforms.plan.requests import Fetch
from transforms.plan.steps import Invocation, Step, name_given_to
from transforms.plan.units import Layout
from transforms.syntax import argument_values, has_calls, walk


@dataclass(eq=False)
class Route:
    """The step is named outright, or it comes the way that a fetch came: `carrier` now gives it."""

    invocations: list[Invocation]
    text: str | None = None
    carrier: ast.expr | None = None
    # Or it is looked up: these fetches now hold the names of their tensors, and the table has the steps.
    keys: list[ast.expr] = field(default_factory=list)
    table: dict[tuple[str, ...], str] = field(default_factory=dict)


@dataclass
class Router:
    layout: Layout
    access: Access
    carried: dict[ast.AST, Step] = field(default_factory=dict)  # assignment targets that now get a step
    substituted: dict[ast.AST, tuple[Site, str]] = field(
        default_factory=dict
    )  # lists of fetches, and their steps
    named: set[Value] = field(default_factory=set)  # tensors whose names pick a step

    def route(self, invocations: list[Invocation]) -> Route:
        """`invocations` are all those of one call."""
        names = {invocation.step.definition.name for invocation in invocations}
        has_one_step = len({invocation.step for invocation in invocations}) == 1
        is_method = all(invocation.place.frame.receiver for invocation in invocations) and len(names) == 1
        if (has_one_step or is_method) and (text := self._agreed(list(map(self._nearby, invocations)))):
            return Route(invocations, text)
        if carrier := self._carry(invocations) or self._substitute(invocations):
            return Route(invocations, carrier=carrier)
        if not has_one_step and (carrier := self._pass_as_argument(invocations)):
            return Route(invocations, carrier=carrier)
        texts = [self.access.anywhere(_place(i), i.place.frame, i.step.definition) for i in invocations]
        if text := self._agreed(list(texts)):
            return Route(invocations, text)
        if route := self._look_up(invocations, texts):
            return route
        raise Refusal(
            invocations[0].request.run.site,
            Code.UNRESOLVED_FETCH,
            "this call runs different parts of the graph at different times",
            "write one call for each set of fetches",
        )

    def hand_to_callbacks(self, routes: list[Route]) -> None:
        """A `train_step_fn` that runs its train op with other fetches must be given the step for those."""
        carried = [invocation for route in routes if route.carrier for invocation in route.invocations]
        for route in routes:
            for loop in (i for i in route.invocations if i.request.run.style == Style.SLIM):
                site = loop.request.run.site
                inside = [inner for callee in site.callees for inner in callee.all_sites()]
                own = [
                    i for i in carried if i.request.run.site in inside and i.anchor.value is loop.anchor.value
                ]
                if all(invocation.step is loop.step for invocation in own):
                    continue
                if any(map(self._runs_default_step, inside)) or has_calls(loop.anchor.expr or site.statement):
                    raise Refusal(
                        own[0].request.run.site,
                        Code.UNRESOLVED_FETCH,
                        "the train op that this function is given is run with different fetches",
                        "define this function beside the graph, in the function that builds it",
                    )
                route.text, route.carrier = None, self._kept_carrier(route.invocations)

    def _runs_default_step(self, site: Site) -> bool:
        callees = (node.func for node in walk(site.statement) if isinstance(node, ast.Call))
        values = (value for callee in callees for value in self.layout.facts.values_of(callee))
        return any(isinstance(value, External) and value.canonical == SLIM_TRAIN_STEP for value in values)

    def _look_up(self, invocations: list[Invocation], texts: list[str]) -> Route | None:
        columns = list(zip(*(invocation.request.fetches for invocation in invocations), strict=True))
        varying = [column for column in columns if len({fetch.value for fetch in column}) > 1]
        named = [c for c in varying if all(self._gets_a_name(fetch) for fetch in c)]
        route = Route(invocations, keys=[column[0].expr for column in named if column[0].expr])
        for fetches, text in zip(zip(*named, strict=True), texts, strict=False):
            key = tuple(name_given_to(self.layout, fetch.value, "value") for fetch in fetches)
            if route.table.setdefault(key, text) != text:
                return None
        for fetch in (fetch for column in named for fetch in column):
            self.named.update(options_of(fetch.value))
        for invocation in invocations:
            for key_expr in route.keys:
                self._keep_reads(invocation, key_expr)
        return route if named else None

    def _gets_a_name(self, fetch: Fetch) -> bool:
        """Whether the tensor reaches the call through plain names, the first of which a step's code set."""
        value = fetch.value
        if not has_role(value, Role.TENSOR, Role.OPERATION) or fetch.expr is None or has_calls(fetch.expr):
            return False
        occurrence = self.layout.step_occurrence(value.site)
        if not occurrence or not occurrence.unit.moved:
            return False
        holders = [w for w in occurrence.writes if w.value is value and w.site.frame is occurrence.frame]
        return bool(holders) and value not in self._inspected

    @functools.cached_property
    def _inspected(self) -> set[Value]:
        return set(all_contents(held for site in self.layout.facts.sites for held in site.inspected))

    @staticmethod
    def _agreed(texts: list[str | None]) -> str | None:
        return texts[0] if len(set(texts)) == 1 else None

    def _nearby(self, invocation: Invocation) -> str | None:
        host, run = invocation.place.frame, invocation.request.run
        hint = None
        for fetch in invocation.request.fetches:
            owner = fetch.expr
            while host.receiver and isinstance(owner, ast.Attribute | ast.Subscript) and not hint:
                owner = owner.value
                found = self.layout.facts.value_at(owner, run.site)
                if found and picked(found, invocation.request.picks) is host.receiver:
                    hint = ast.unparse(owner)
                    self._keep_reads(invocation, owner)
        return self.access.nearby(_place(invocation), host, invocation.step.definition, hint)

    def _keep_reads(self, invocation: Invocation, expr: ast.AST) -> None:
        inside = set(walk(expr))
        reads = (read for read in invocation.request.run.site.reads if read.expr in inside)
        self.access.kept.update(write.target for read in reads for write in read.writes)

    def _carry(self, invocations: list[Invocation]) -> ast.expr | None:
        carriers = {invocation.anchor.expr for invocation in invocations}
        wanted: dict[ast.AST, Step] = {}
        for invocation in invocations:
            targets = self._targets(invocation, invocation.anchor.value)
            if not targets or len(carriers) > 1 or is_found_by_name(invocation.anchor.value):
                return None
            for target in targets:
                if (self.carried | wanted).get(target, invocation.step) is not invocation.step:
                    return None
                wanted[target] = invocation.step
        if None not in carriers:
            self.carried |= wanted
        return self._kept_carrier(invocations)

    def _substitute(self, invocations: list[Invocation]) -> ast.expr | None:
        """Where callers hand over literal lists of fetches, each hands over the step for its list instead."""
        wanted: dict[ast.AST, tuple[Site, str]] = {}
        for invocation in invocations:
            fetches, run = invocation.anchor.value, invocation.request.run
            if invocation.anchor.expr is not run.fetch_expr or not isinstance(fetches, Container):
                return None
            site = fetches.site
            if not (site and fetches.literal and self._is_only_fetched(fetches, invocation)):
                return None
            # A statement that stays is put after the definitions that it reads.
            place = Place(site.frame, max(site.time, invocation.place.time), site)
            step = self.access.anywhere(place, invocation.place.frame, invocation.step.definition)
            if (self.substituted | wanted).get(fetches.literal, (site, step))[1] != step:
                return None
            wanted[fetches.literal] = site, step
        self.substituted |= wanted
        return self._kept_carrier(invocations)

    def _pass_as_argument(self, invocations: list[Invocation]) -> ast.expr | None:
        """Where a function only runs the fetches that it is given, each caller gives it the step instead."""
        wanted: dict[ast.AST, tuple[Site, str]] = {}
        for invocation in invocations:
            run, frame = invocation.request.run, invocation.request.run.site.frame
            writes = [w for read in run.site.reads if read.expr is run.fetch_expr for w in read.writes]
            if (
                len(writes) != 1
                or not isinstance(writes[0].target, ast.arg)
                or not (frame.call and frame.caller)
            ):
                return None
            given = (
                e
                for e in argument_values(frame.call)
                if self.layout.facts.value_at(e, frame.caller) is run.fetch
            )
            expr = next(given, None)
            if (
                expr is None
                or has_calls(expr)
                or {r.expr for r in self.layout.readers[writes[0]]} != {run.fetch_expr}
            ):
                return None
            place = Place(frame.caller.frame, frame.start, frame.caller, invocation.request.picks)
            step = self.access.anywhere(place, invocation.place.frame, invocation.step.definition)
            if (self.substituted | wanted).get(expr, (frame.caller, step))[1] != step:
                return None
            wanted[expr] = frame.caller, step
        self.substituted |= wanted
        return self._kept_carrier(invocations)

    def _kept_carrier(self, invocations: list[Invocation]) -> ast.expr | None:
        carrier = invocations[0].anchor.expr
        if carrier is not None:
            for invocation in invocations:
                self._keep_reads(invocation, carrier)
        return carrier

    def _is_only_fetched(self, fetches: Container, invocation: Invocation) -> bool:
        layout = self.layout
        if fetches in layout.mutators or layout.step_occurrence(fetches.site):
            return False
        is_looked_into = any(
            fetches in site.inspected or any(read.slot and read.slot[0] is fetches for read in site.reads)
            for site in layout.facts.sites
        )
        has_other_steps = any(
            other.fetch is fetches and other.call is not invocation.request.run.call
            for other in layout.facts.runs
        )
        return not is_looked_into and not has_other_steps

    def _targets(self, invocation: Invocation, value: Value) -> list[ast.AST]:
        """Where the statements before the step's definition put the value, if it can be put there instead."""
        host = invocation.place.frame
        units = [unit for segment in invocation.stop.segments for unit in segment.units if unit.moved]
        sites = [
            site
            for unit in units
            for o in unit.occurrences
            if o.frame is host
            for site in o.sites
            if site.frame is host
        ]
        writes = [write for site in sites for write in site.writes]
        options = value.options if isinstance(value, Choice) else [value]
        holders = [write for write in writes if write.value in options]
        last = {write.slot: write for write in writes}
        found: list[ast.AST] = [write.target for write in holders if last[write.slot] in holders]
        for site in sites:
            for container, target in site.mutated:
                is_entry = isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Constant)
                if is_entry and any(
                    item.site is site and item.value in options for item in items_of(container)
                ):
                    found.append(target)
        return found


def _place(invocation: Invocation) -> Place:
    run = invocation.request.run
    return Place(run.site.frame, run.time, run.site, invocation.request.picks)
