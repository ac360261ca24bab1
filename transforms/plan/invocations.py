"""Turns each request into invocations: one for each choice of fetches, with its needs and parameters."""

from __future__ import annotations

import ast
import dataclasses
import itertools
from collections.abc import Iterable, Iterator

from transforms import naming
from transforms.analysis import graphs, metrics
from transforms.analysis.facts import Run
from transforms.analysis.values import (
    Choice,
    Node,
    Picks,
    Role,
    Value,
    contents,
    has_role,
    is_none,
    nodes_in,
    picked,
)
from transforms.findings import Code
from transforms.plan.decisions import Refusal, decide
from transforms.plan.links import Link, Linker
from transforms.plan.needs import Slicer, check_effects
from transforms.plan.requests import Feed, Form, Request, with_picks
from transforms.plan.steps import (
    SUMMARIES,
    Invocation,
    is_read_in_place,
    name_given_to,
)
from transforms.plan.units import Layout
from transforms.syntax import walk

_MAX_VARIANTS = 64


def variants_of(layout: Layout, request: Request) -> list[Request]:
    """One request for each way in which conditions outside the steps may have picked the fetches."""
    fetched = [fetch.value for fetch in request.fetches]
    combinations = list(itertools.islice(_ways(layout, fetched, {}), _MAX_VARIANTS + 1))
    if len(combinations) > _MAX_VARIANTS:
        raise Refusal(
            request.run.site,
            Code.UNRESOLVED_FETCH,
            "this call has too many possible sets of fetches",
            "split it",
        )
    distinct = {tuple(picked(value, picks) for value in fetched): picks for picks in combinations}
    variants = []
    for variant in (with_picks(request, picks) if picks else request for picks in distinct.values()):
        if optional := variant.optional_feed():  # one step computes the tensor, and another takes it
            rest = [feed for feed in variant.feeds if feed is not optional]
            with_it = [*rest, dataclasses.replace(optional, is_sure=True)]
            variants.append(dataclasses.replace(variant, feeds=rest))
            variants.append(dataclasses.replace(variant, feeds=with_it, feeds_optional=True))
        else:
            variants.append(variant)
    return variants


def _ways(layout: Layout, fetched: list[Value], picks: Picks) -> Iterator[Picks]:
    values = [picked(value, picks) for value in fetched]
    choices = [
        v for v in values if isinstance(v, Choice) and not layout.step_occurrence(v.decided_at or v.site)
    ]
    if any(map(is_none, values)) and picks:  # TF1 rejected None, so the program does not go this way
        return
    if any(choice.selector in picks for choice in choices):  # the name is not set this way
        return
    made_under = (guard for value in values if value.site for guard in value.site.guards)
    if any(guard.since in picks and (picks[guard.since] == 0) != guard.branch for guard in made_under):
        return  # one fetch exists only in the branch that another fetch is not from
    if not choices:
        yield picks
        return
    for way in choices[0].cases:
        yield from _ways(layout, fetched, {**picks, choices[0].selector: way})


def invoke(linker: Linker, request: Request) -> Invocation:
    run = request.run
    for fetch in request.fetches if request.form is Form.WHOLE else ():
        fetch.is_named_in_steps = has_role(fetch.value, Role.VARIABLE) and linker.layout.is_moved(
            fetch.value.site
        )
    tensors = [fetch for fetch in request.fetches if not is_read_in_place(fetch)]
    returned = [fetch.value for fetch in tensors if fetch.is_wanted or graphs.holds_updates(fetch.value)]
    if metrics.updates_behind(run.watched) - metrics.updates_behind(nodes_in(run.fetch)):
        message = "a summary or hook shows the update of a metric, which so moves on some steps only"
        advice = "fetch the update on every step too, or show the value of the batch"
        raise Refusal(run.site, Code.ENTANGLED_EFFECT, message, advice, run.call)
    fed = [node for feed in request.feeds for node in feed.nodes]
    links = {
        value: Link(value)
        if value in fed or is_merged_summary(value)
        else linker.by_value(value, run.time, run.site)
        for value in (*returned, *run.watched)
    }
    _check_lists_are_whole(linker.layout, request, links.values())
    values = [*(fetch.value for fetch in tensors), *run.watched]
    needs = Slicer(linker, fed).slice(nodes_in(*values, time=run.time), links.values())
    for fetch in tensors:  # the statement that names a fetch is where its step goes
        occurrence = linker.layout.step_occurrence(fetch.value.site)
        if occurrence and occurrence not in needs.occurrences:
            needs = Slicer(linker, fed).slice(
                nodes_in(*values, time=run.time), links.values(), [*needs.occurrences, occurrence]
            )
    only_reads = not run.watched and _only_reads_metrics(needs.reached)
    if not only_reads:
        check_effects(linker, needs, values, run.site)
    return Invocation(request, needs, links, only_reads)


def _only_reads_metrics(reached: set[Node]) -> bool:
    others = [node for node in reached if not metrics.is_value(node) and node.role is not Role.VARIABLE]
    is_plain = all(node.role is Role.TENSOR and not (node.is_effect or node.creates) for node in others)
    has_branches = any(node.name in ("tf.cond", "tf.case", "tf.while_loop", "tf.map_fn") for node in others)
    return any(map(metrics.is_value, reached)) and is_plain and not has_branches


def _check_lists_are_whole(layout: Layout, request: Request, links: Iterable[Link]) -> None:
    """A step that returns a list must hold every statement that adds to it."""
    run = request.run
    for container in (inner for link in links if link.writes for inner in contents(link.value, run.time)):
        changes = (site for site, _ in layout.mutators.get(container, ()) if site.time < run.time)
        if layout.step_occurrence(container.site) and not all(map(layout.step_occurrence, changes)):
            message = "the fetches of this call are put together while the program runs"
            raise Refusal(run.site, Code.UNRESOLVED_FETCH, message, "write one call for each set of fetches")


def is_merged_summary(value: Value) -> bool:
    return isinstance(value, Node) and value.site is None and value.name == SUMMARIES


def choose_parameters(layout: Layout, invocations: list[Invocation]) -> None:
    """A step takes the fed values that it needs, and those that the call cannot leave out."""
    names = _parameter_names(layout, [feed for i in invocations for feed in i.request.feeds], invocations[0])
    for invocation in invocations:
        names |= _names_by_owner(layout, invocation.request)
    needed = {names[f] for i in invocations for f in i.request.feeds if i.needs.inputs.intersection(f.nodes)}
    for invocation in invocations:
        run = invocation.request.run
        taken: set[str] = set()
        for feed in sorted(invocation.request.feeds, key=lambda feed: feed.key.time):
            name = names[feed]
            if feed.is_by_id and not isinstance(run.feed_expr, ast.Name | ast.Attribute):
                message = "the keys of this feed dict are picked while the program runs"
                raise Refusal(run.site, Code.UNRESOLVED_FEED, message, "assign the dict to a variable first")
            if name in needed or not _can_leave_out(run, [item.key_expr for item in feed.items]):
                _keep_keys_apart(layout, invocation.request, feed)
                if not feed.is_sure and not has_role(feed.key, Role.INPUT):
                    raise Refusal(
                        run.site,
                        Code.UNRESOLVED_FEED,
                        f"{name} is sometimes fed and sometimes computed",
                        "write one call for each",
                    )
                invocation.parameters[feed.key] = naming.fresh(name, taken)
                taken.add(invocation.parameters[feed.key])
    if len({frozenset(invocation.parameters.values()) for invocation in invocations}) > 1:
        run = invocations[0].request.run
        if isinstance(run.feed_expr, ast.Dict):
            raise Refusal(
                run.site,
                Code.UNRESOLVED_FEED,
                "this call feeds different inputs at different times",
                "write one call for each",
            )


def _keep_keys_apart(layout: Layout, request: Request, feed: Feed) -> None:
    """A dict that is keyed by the names of its inputs cannot hold two of one name."""
    run = request.run
    if isinstance(run.feed_expr, ast.Dict) or feed.is_by_id:
        return
    alike = _namesakes(layout, request.feeds, feed)
    if sum(not each.is_by_id for each in alike) < 2:
        return
    if isinstance(run.feed_expr, ast.Name | ast.Attribute) and all(
        has_role(f.key, Role.INPUT) for f in alike
    ):
        keys = (item.key_expr for each in alike for item in each.items)
        decide(layout.decisions.keyed_by_id, *filter(None, keys))
    message = f"two inputs of this call are both named {input_name(layout, feed.key)}"
    raise Refusal(run.site, Code.UNRESOLVED_FEED, message, "write the feed dict in the call")


def _namesakes(layout: Layout, feeds: list[Feed], feed: Feed) -> list[Feed]:
    name = input_name(layout, feed.key)
    return [other for other in feeds if input_name(layout, other.key) == name]


def _parameter_names(layout: Layout, feeds: list[Feed], invocation: Invocation) -> dict[Feed, str]:
    """A key in the call that stands for now one input, now another, gives its own name to both."""
    names = {feed: input_name(layout, feed.key) for feed in feeds}
    literal = invocation.request.run.feed_expr
    for key in literal.keys if isinstance(literal, ast.Dict) else ():
        alike = [feed for feed in feeds if any(item.key_expr is key for item in feed.items)]
        if len({names[feed] for feed in alike}) > 1:
            names |= dict.fromkeys(alike, naming.name_of(key, "inputs"))
    return names


def _names_by_owner(layout: Layout, request: Request) -> dict[Feed, str]:
    """`actor_states` and `critic_states`, for the keys `actor.states` and `critic.states`."""
    names = {}
    for feed in request.feeds:
        key = feed.items[-1].key_expr if feed.items else None
        is_spelled_out = feed.is_by_id or isinstance(request.run.feed_expr, ast.Dict)
        if (
            is_spelled_out
            and isinstance(key, ast.Attribute)
            and (owner := naming.name_of(key.value)) != "self"
        ):
            others = (other for other in _namesakes(layout, request.feeds, feed) if other.items)
            if any(other.items[-1].key_expr is not key for other in others):
                names[feed] = f"{owner}_{input_name(layout, feed.key)}"
    return names


def _can_leave_out(run: Run, keys: list[ast.expr | None]) -> bool:
    if isinstance(run.feed_expr, ast.Dict):
        values = (
            value for key, value in zip(run.feed_expr.keys, run.feed_expr.values, strict=True) if key in keys
        )
        return not any(isinstance(node, ast.Call) for value in values for node in walk(value))
    return isinstance(run.feed_expr, ast.Name | ast.Attribute)


def input_name(layout: Layout, fed: Value) -> str:
    nodes = nodes_in(fed)
    return name_given_to(layout, nodes[-1] if nodes else fed, "inputs")
