"""Makes the plan for a program: the one plan that every front end leads to."""

from __future__ import annotations

import ast
import contextlib
import functools
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field

from transforms import naming
from transforms.analysis.facts import Facts, Style
from transforms.analysis.graphs import holds_updates, identity
from transforms.analysis.values import (
    Node,
    Role,
    Value,
    contents,
    has_role,
    is_conditional,
    is_none,
    nodes_in,
    options_of,
)
from transforms.findings import Code
from transforms.plan import builds, names
from transforms.plan.access import Access, Definition, Place
from transforms.plan.changing_state import note_changing_state
from transforms.plan.decisions import REFUSALS_ONE_BY_ONE, Decisions, Refusal, Retry, Scattered, each_of
from transforms.plan.interfaces import Interfaces
from transforms.plan.invocations import choose_parameters, input_name, invoke, is_merged_summary, variants_of
from transforms.plan.kept_tensors import check_kept_tensors, check_lazy_results
from transforms.plan.late_regularizers import check_regularizers
from transforms.plan.later_changes import keep_what_was_read
from transforms.plan.links import Link, Linker, link_to_input
from transforms.plan.liveness import Liveness
from transforms.plan.moving import find_moved_units
from transforms.plan.needs import Needs
from transforms.plan.outside_tests import note_outside_tests
from transforms.plan.requests import Fetch, Form, Request, made_in_call, read_requests, runs_eagerly
from transforms.plan.routes import Route, Router
from transforms.plan.segments import Segmenter, Stop
from transforms.plan.steps import (
    SUMMARIES,
    Invocation,
    Step,
    choose_outputs,
    find_host,
    group_into_steps,
    is_read_in_place,
    name_given_to,
    spell_structure,
)
from transforms.plan.units import Layout, Occurrence
from transforms.plan.wiring import Body, Wiring, merged
from transforms.syntax import walk

RunKey = tuple[ast.Call, str]  # one call may start several kinds of run
FED_STATE = "+"  # ends the style of the runs in which an optional tensor is fed


@dataclass
class Plan:
    layout: Layout
    linker: Linker
    segmenter: Segmenter
    interfaces: Interfaces
    access: Access
    router: Router
    requests: list[Request]
    in_place: list[Request]  # runs that need no step
    steps: list[Step] = field(default_factory=list)
    routes: dict[RunKey, Route] = field(default_factory=dict)
    # Second names for inputs.
    specs: dict[tuple[ast.AST, str], tuple[Link, Definition]] = field(default_factory=dict)
    # How a run names the spec of a parameter, where it looks the value up by that.
    specs_at_runs: dict[tuple[ast.Call, str], str] = field(default_factory=dict)
    builds: dict[Stop, builds.Build] = field(default_factory=dict)
    # Where each step and build that holds the code is traced.
    traced_at: dict[Occurrence, dict[Hashable, Place]] = field(default_factory=lambda: defaultdict(dict))
    liveness: Liveness = field(init=False)

    @functools.cached_property
    def keys_by_id(self) -> set[ast.expr | None]:
        feeds = (feed for request in self.requests for feed in request.feeds if feed.is_by_id)
        return {item.key_expr for feed in feeds for item in feed.items}

    def bodies(self) -> list[Body]:
        return [step.body for step in self.steps] + [build.body for build in self.builds.values()]

    def note_trace(self, place: Place, needs: Needs, by: Step | Stop) -> None:
        for occurrence in needs.occurrences:
            self.traced_at[occurrence][by, place.time] = place

    def input_name(self, node: Value) -> str:
        return input_name(self.layout, node)

    def spec_of(self, place: Place, fed: Value) -> str:
        """Names the spec of a placeholder or fed tensor."""
        is_placeholder = has_role(fed, Role.INPUT)
        may_be_computed = any(node.may_be_computed for node in nodes_in(fed))
        if is_placeholder and not may_be_computed and (found := self.access.reach(place, fed)):
            if _may_be_unset(place, fed) and "." in found:
                return 'getattr({}, "{}", ())'.format(*found.rsplit(".", 1))
            return f"{found} or ()" if any(map(is_none, options_of(fed))) else found  # () takes no value
        node = nodes_in(fed)[-1]
        if is_placeholder:
            link = link_to_input(self.layout, node)
            self.access.kept.add(link.writes[0].target)
        else:  # its spec is what a build finds
            link = self.linker.by_value(
                fed, fed.time + 1 if fed is not node else _end_of_unit(self.layout, node), place.site
            )
        holder = link.writes[-1]
        if (holder.target, link.path) not in self.specs:
            taken = naming.identifiers(holder.site.frame.module.tree) | {
                d.name for _, d in self.specs.values()
            }
            self.specs[holder.target, link.path] = (
                link,
                Definition(naming.fresh(f"{self.input_name(fed)}_spec", taken)),
            )
        occurrence = self.layout.occurrence(holder.site)
        assert occurrence
        return self.access.anywhere(place, occurrence.frame, self.specs[holder.target, link.path][1])


def _may_be_unset(place: Place, fed: Value) -> bool:
    guards = fed.site.guards if isinstance(fed, Node) and fed.site else ()
    return is_conditional(guards, place.site.guards)


def _end_of_unit(layout: Layout, node: Node) -> int:
    occurrence = layout.occurrence(node.site)
    return (
        max(write.time for write in occurrence.writes) + 1
        if occurrence and any(occurrence.writes)
        else node.time
    )


def make_plan(facts: Facts, dissolved: set[ast.AST], decisions: Decisions) -> Plan:
    """Splitting methods gives the plainer steps. Keeping them whole is the more general way."""
    try:
        return _settle(facts, dissolved, decisions)
    except Scattered:
        if plan := make_general_plan(facts, dissolved):
            return plan
        decisions.may_scatter = True
        return _settle(facts, dissolved, decisions)


def make_general_plan(facts: Facts, dissolved: set[ast.AST]) -> Plan | None:
    with contextlib.suppress(Refusal):
        return _settle(facts, dissolved, Decisions(keeps_methods_whole=True))
    return None


def _settle(facts: Facts, dissolved: set[ast.AST], decisions: Decisions) -> Plan:
    while True:
        try:
            return _attempt(facts, dissolved, decisions)
        except Retry:
            continue
        except Refusal as refusal:
            # An export, or a function that nothing calls, need not hold up the program.
            if not _leave_run_out(facts, decisions, refusal):
                raise
            for other in refusal.others if len(decisions.refused_runs) > REFUSALS_ONE_BY_ONE else ():
                _leave_run_out(facts, decisions, other)


def _leave_run_out(facts: Facts, decisions: Decisions, refusal: Refusal) -> bool:
    calls = {run.call for run in facts.runs if run.site.statement is refusal.site.statement}
    alike = [run for run in facts.runs if run.call in calls]
    is_needed = not all(run.is_optional or facts.uncalled_root(run.site) for run in alike)
    if is_needed or calls <= decisions.refused_runs.keys():
        return False
    decisions.refused_runs |= dict.fromkeys(calls, refusal.finding)
    return True


def _attempt(facts: Facts, dissolved: set[ast.AST], decisions: Decisions) -> Plan:
    layout = Layout(facts, decisions)
    requests = read_requests(facts, [run for run in facts.runs if run.call not in decisions.refused_runs])
    feeds = [feed for request in requests for feed in request.feeds]
    for feed in feeds:
        feed.is_by_id |= any(item.key_expr in decisions.keyed_by_id for item in feed.items)
    fed = {node for feed in feeds for node in feed.nodes}
    eager = [r for r in requests if r.run.style in Style.EXPLICIT and runs_eagerly(r.run, r.nodes, fed)]
    find_moved_units(layout, fed, {node for request in eager for node in made_in_call(request.run)})
    note_outside_tests(layout)
    check_regularizers(facts)
    check_kept_tensors(layout)
    linker = Linker(layout, dissolved)
    note_changing_state(linker)
    in_place = set(eager)
    in_steps = [request for request in requests if request not in in_place]
    stepped = {request.run.call for request in in_steps}
    invoked = each_of(
        decisions, in_steps, lambda request: [invoke(linker, v) for v in variants_of(layout, request)]
    )
    invocations = [invocation for variants in invoked for invocation in variants]
    for request in eager:
        if request.run.call in stepped:
            raise Refusal(
                request.run.site,
                Code.UNRESOLVED_FETCH,
                "this call fetches now variables, now ops",
                "write one call for each",
            )

    segmenter = Segmenter(layout, (invocation.needs for invocation in invocations))
    check_lazy_results(layout, segmenter.segment_of)
    access = Access(layout)
    plan = Plan(
        layout,
        linker,
        segmenter,
        Interfaces(linker, segmenter),
        access,
        Router(layout, access),
        requests,
        eager,
    )
    by_call: dict[RunKey, list[Invocation]] = defaultdict(list)
    for invocation in invocations:
        run = invocation.request.run
        style = run.style + FED_STATE if invocation.request.feeds_optional else run.style
        by_call[run.call, style].append(invocation)
    orders: dict[Hashable, list[object]] = {}
    for group in by_call.values():
        choose_parameters(layout, group)
        choose_outputs(group, orders)
    each_of(decisions, invocations, functools.partial(find_host, linker, segmenter))
    plan.steps = group_into_steps(layout, invocations)
    names.name_definitions(plan)
    each_of(decisions, plan.steps, functools.partial(_wire, plan))
    plan.routes = dict(zip(by_call, each_of(decisions, by_call.values(), plan.router.route), strict=True))
    plan.router.hand_to_callbacks(list(plan.routes.values()))
    for invocation in invocations:
        request = invocation.request
        place = Place(request.run.site.frame, request.run.time, request.run.site, request.picks)
        for feed in request.feeds:
            if feed.is_by_id and (name := invocation.parameters.get(feed.key)):
                plan.specs_at_runs[request.run.call, name] = plan.spec_of(place, feed.key)
    builds.add_builds(plan, lambda: _find_liveness(plan))
    for invocation in invocations:
        plan.note_trace(invocation.place, invocation.needs, invocation.step)
    keep_what_was_read(linker, {occurrence: [*at.values()] for occurrence, at in plan.traced_at.items()})
    names.choose_inlined(plan)
    return plan


def _wire(plan: Plan, step: Step) -> None:
    bodies = []
    for invocation in step.invocations:
        wiring = Wiring(
            plan.interfaces,
            plan.access,
            invocation.place,
            invocation.needs,
            invocation.parameters,
            plan.spec_of,
        )
        if (
            invocation.request.form is not Form.DISCARDED
            or step.invocations[0].request.form is Form.DISCARDED
        ):
            _finish(plan, wiring, invocation)
            bodies.append(wiring.body)
    step.body = merged(bodies, step.invocations[0].place)


def _finish(plan: Plan, wiring: Wiring, invocation: Invocation) -> None:
    """Adds the step's last lines: pending updates that were fetched, and the result."""
    request, body = invocation.request, wiring.body

    def text(value: Value) -> str:
        if is_merged_summary(value):
            return "tf2_support.merge_all_summaries()"
        plan.interfaces.require(invocation.links[value])
        return wiring.text_of(invocation.links[value])

    def leaf(fetch: Fetch) -> str:
        if not is_read_in_place(fetch):
            return text(fetch.value) if fetch in invocation.outputs else "None"
        if is_none(fetch.value):
            return "None"
        if found := plan.access.reach(invocation.place, fetch.value):
            return found
        if isinstance(fetch.value, Node) and identity(fetch.value) is not fetch.value:
            return "tf2_support.get_global_step()"
        raise Refusal(
            request.run.site,
            Code.UNRESOLVED_FETCH,
            "a variable is fetched inside a nest of tensors",
            "fetch it in a call of its own",
        )

    for fetch in request.fetches:
        # The metrics that a step returns are moved by numpy_step.
        is_dropped = fetch not in invocation.outputs and holds_updates(fetch.value)
        if is_dropped or any(has_role(inner, Role.UPDATE) for inner in contents(fetch.value)):
            body.last_lines.append(f"tf2_support.apply_updates({text(fetch.value)})")
    if request.form is Form.WHOLE and request.run.style == Style.SESSION:
        result = spell_structure(request, leaf)
    else:
        result = ", ".join(map(leaf, invocation.outputs)) or "None"
    if request.run.watched:
        pairs = (
            f'"{watched_name(plan.layout, node)}": {text(node)}'
            for node in dict.fromkeys(request.run.watched)
        )
        is_tuple = len(invocation.outputs) > 1 and request.form is not Form.WHOLE
        result = f"tf2_support.Watched({f'({result})' if is_tuple else result}, {{{', '.join(pairs)}}})"
    if result != "None":
        body.last_lines.append(f"return {result}")


def watched_name(layout: Layout, node: Value) -> str:
    return SUMMARIES if is_merged_summary(node) else name_given_to(layout, node, "value")


def _find_liveness(plan: Plan) -> None:
    consumed = set(plan.linker.dissolved)
    consumed.update(node for literal in plan.router.substituted for node in walk(literal))
    for route in plan.routes.values():
        for invocation in route.invocations:
            request = invocation.request
            exprs = [
                fetch.expr
                for fetch in request.fetches
                if not (is_read_in_place(fetch) and fetch.target) and fetch.expr not in route.keys
            ]
            if request.run.style == Style.DATASET:
                exprs.append(request.run.call.func)
            exprs += [
                item.key_expr
                for feed in request.feeds
                for item in feed.items
                if plan_names_key(plan, item.key_expr)
            ]
            consumed.update(node for expr in exprs if expr for node in walk(expr))
    for request in plan.in_place:
        if request.run.fetch_expr and builds.is_first_initialization(plan.layout.facts, request.run):
            consumed.update(walk(request.run.fetch_expr))
    linked: set[ast.AST] = {
        use.read.expr
        for unit in plan.segmenter.segment_of
        for o in unit.occurrences
        for use in plan.linker.uses(o)
    }
    plan.liveness = Liveness(plan.layout, consumed, list(plan.access.kept), linked)


def plan_names_key(plan: Plan, key: ast.expr | None) -> str | None:
    """The parameter name that a key of a feed dict always stands for."""
    values = plan.layout.facts.values_of(key) if key else []
    if key in plan.keys_by_id:
        return None
    found = {
        plan.input_name(option) for value in values for option in options_of(value) if not is_none(option)
    }
    return found.pop() if len(found) == 1 else None
