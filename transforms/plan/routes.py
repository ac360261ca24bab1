"""How each run call gets hold of its step."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field

from transforms.analysis.facts import Site
from transforms.analysis.values import Choice, Container, Value, items_of
from transforms.findings import Code
from transforms.plan.access import Access, Place
from transforms.plan.decisions import Refusal
from transforms.plan.steps import Invocation, Step
from transforms.plan.units import Layout


@dataclass(eq=False)
class Route:
    """The step is named outright, or it comes the way that a fetch came: `carrier` now gives it."""

    invocations: list[Invocation]
    text: str | None = None
    carrier: ast.expr | None = None


@dataclass
class Router:
    layout: Layout
    access: Access
    carried: dict[ast.AST, Step] = field(default_factory=dict)  # assignment targets that now get a step
    substituted: dict[ast.AST, tuple[Site, str]] = field(
        default_factory=dict
    )  # lists of fetches, and their steps

    def route(self, invocations: list[Invocation]) -> Route:
        """`invocations` are all those of one call."""
        has_one_step = len({invocation.step for invocation in invocations}) == 1
        if has_one_step and (text := self._agreed([self._nearby(invocation) for invocation in invocations])):
            return Route(invocations, text)
        if carrier := self._carry(invocations) or self._substitute(invocations):
            return Route(invocations, carrier=carrier)
        texts = [self.access.anywhere(_place(i), i.place.frame, i.step.definition) for i in invocations]
        if text := self._agreed(list(texts)):
            return Route(invocations, text)
        raise Refusal(
            invocations[0].request.run.site,
            Code.UNRESOLVED_FETCH,
            "this call runs different parts of the graph at different times",
            "write one call for each set of fetches",
        )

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
                if self.layout.facts.value_at(owner, run.site) is host.receiver:
                    hint = ast.unparse(owner)
                    self._keep_reads(invocation, owner)
        return self.access.nearby(_place(invocation), host, invocation.step.definition, hint)

    def _keep_reads(self, invocation: Invocation, expr: ast.AST) -> None:
        inside = set(ast.walk(expr))
        reads = (read for read in invocation.request.run.site.reads if read.expr in inside)
        self.access.kept.update(write.target for read in reads for write in read.writes)

    def _carry(self, invocations: list[Invocation]) -> ast.expr | None:
        carriers = {invocation.anchor.expr for invocation in invocations}
        wanted: dict[ast.AST, Step] = {}
        for invocation in invocations:
            targets = self._targets(invocation, invocation.anchor.value)
            if not targets or len(carriers) > 1:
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
    return Place(run.site.frame, run.time, run.site)
