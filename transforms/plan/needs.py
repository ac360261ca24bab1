"""Which units a set of fetches needs, and whether running just those does what TF1 did."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass, field

from transforms.analysis import metrics
from transforms.analysis.facts import Frame, Graph, Site
from transforms.analysis.graphs import also_summarizes
from transforms.analysis.values import (
    FOREVER,
    Choice,
    Container,
    Node,
    Role,
    Value,
    certain_effects,
    contents,
    has_role,
    is_none,
    is_op,
    nodes_in,
    options_of,
    upstream,
)
from transforms.findings import Code, finding_at
from transforms.plan.decisions import Decisions, Refusal, Retry, decide
from transforms.plan.links import Link, Linker
from transforms.plan.repeated_effects import check_turns
from transforms.plan.units import Layout, Occurrence
from transforms.syntax import walk

WITH_DEFAULT = "tf.placeholder_with_default"
# One of these too many changes no result.
_ONLY_CHECKS = re.compile(r"assert|print|check_numerics", re.IGNORECASE)


@dataclass(eq=False)
class Needs:
    fed: list[Node]
    reached: set[Node] = field(default_factory=set)  # what TF1 computed
    occurrences: set[Occurrence] = field(default_factory=set)
    inputs: set[Node] = field(default_factory=set)  # placeholders and fed tensors that the code mentions


class Slicer:
    """With `fed` None, the slice is only traced to create variables, so it has every input and any effect."""

    def __init__(
        self, linker: Linker, fed: list[Node] | None, frame: Frame | None = None, until: int = FOREVER
    ) -> None:
        self.until = until  # a list of ops may gain members after the place of a build
        self.frame = frame  # of a build, which has no use for what other calls of the same code collected
        self.linker = linker
        self.layout = linker.layout
        self.is_build = fed is None
        self.needs = Needs(fed or [])
        self._waiting: list[Occurrence] = []
        self._visited: set[Node] = set()
        self._lacking: dict[Graph, set[Node]] = {}

    def slice(
        self, nodes: Iterable[Node], links: Iterable[Link], occurrences: Iterable[Occurrence] = ()
    ) -> Needs:
        nodes = list(nodes)
        self.needs.reached = self._reach(nodes)
        for node in nodes:
            self._need_node(node)
        for link in links:
            self._need_link(link, is_hard=True)
        for occurrence in occurrences:
            self._include(occurrence)
        while self._waiting:
            occurrence = self._waiting.pop()
            for node in occurrence.nodes:
                for source in (*node.inputs, *self._members(node), *node.traced_with):
                    self._need_node(source)
            inspected = {
                inner for site in occurrence.sites for value in site.inspected for inner in contents(value)
            }
            for use in self.linker.uses(occurrence):
                self._need_link(use.link, occurrence.unit.moved or use.link.value in inspected)
        return self.needs

    def _members(self, node: Node) -> list[Node]:
        """A member that lacks an input was not there, or filtered out: TF1 would have failed otherwise."""
        if self.is_build or not node.members:
            return [
                m
                for m in node.members
                if not (self.frame and m.site and is_other_instance(m.site.frame, self.frame))
            ]
        return [member for member in node.members if member not in self._lacking_input(member.graph)]

    def _lacking_input(self, graph: Graph) -> set[Node]:
        """The nodes that need a placeholder which is not fed."""
        if graph not in self._lacking:
            lacking = self._lacking[graph] = set()
            fed = set(self.needs.fed)
            for node in graph.nodes * 2:  # a list may gain a later node
                is_required = (
                    node.role is Role.INPUT and node.name != WITH_DEFAULT and not node.may_be_computed
                )
                if node not in fed and (is_required or not lacking.isdisjoint((*node.inputs, *node.members))):
                    lacking.add(node)
        return self._lacking[graph]

    def _reach(self, nodes: list[Node]) -> set[Node]:
        found, waiting = set(nodes), list(nodes)
        while waiting:
            node = waiting.pop()
            if node not in self.needs.fed:
                new = {*node.inputs, *self._members(node)} - found
                found |= new
                waiting += new
        return found

    def _include(self, occurrence: Occurrence | None) -> None:
        if occurrence and occurrence not in self.needs.occurrences:
            self.needs.occurrences.add(occurrence)
            self._waiting.append(occurrence)

    def _need_node(self, node: Node) -> None:
        if node in self._visited or node.time > self.until:
            return
        self._visited.add(node)
        if node in self.needs.fed or node.role is Role.INPUT:
            self.needs.inputs.add(node)
        elif occurrence := self.layout.step_occurrence(node.site):
            if node.role is not Role.VARIABLE:  # a variable comes with the link to it, if it is not at hand
                self._include(occurrence)
        elif node.varies:
            for source in (*node.inputs, *self._members(node)):
                self._need_node(source)

    def _need_link(self, link: Link, is_hard: bool) -> None:
        """A statement that only passes a tensor along does not make it needed."""
        for part in link.walk():
            options = [option for option in options_of(part.value) if isinstance(option, Node)]
            is_fed = bool(options) and all(option in self.needs.fed for option in options)
            is_fed &= not (part.writes and _is_decided_in_step(part.value))
            if is_fed or has_role(part.value, Role.INPUT):
                if is_hard and part is link:
                    self.needs.inputs.update(options)
                if is_fed or not part.writes:
                    continue
            is_tensor = isinstance(part.value, Node) and part.value.role is not Role.VARIABLE
            for write in part.writes:
                provider = self.layout.step_occurrence(write.site)
                if provider and (not is_tensor or provider.unit.copied or (is_hard and part is link)):
                    self._include(provider)
            for filler in (*part.fillers, *(f for f in part.optional_fillers if f.unit.copied)):
                self._include(filler)


def _is_decided_in_step(value: Value) -> bool:
    """Whether a name holds a fed tensor on one side of a condition, and a plain value on the other."""
    plain = [option for option in options_of(value) if not isinstance(option, Node)]
    return bool(plain) and (has_role(value, Role.INPUT) or not all(map(is_none, plain)))


def is_other_instance(other: Frame, frame: Frame) -> bool:
    """Whether `other` belongs to another call of a function that `frame` is running in."""
    own = {outer.node: outer for outer in frame.callers()}
    return any(own.get(outer.node, outer) is not outer for outer in other.callers())


def check_effects(linker: Linker, needs: Needs, fetched: list[Value], site: Site) -> None:
    """Makes sure that the step runs the effects that its fetches reach, and no others."""
    layout = linker.layout
    for node in needs.fed:
        users = (user for user in needs.reached if node.whole in user.inputs and user not in needs.fed)
        if node.whole in needs.reached and any(
            user.whole is not node.whole or user.site is not node.site for user in users
        ):
            message = (
                f"this feeds a part of what line {_line(node.whole)} makes, while the graph uses the whole"
            )
            raise Refusal(site, Code.UNRESOLVED_FEED, message, "feed the whole value, under one key")
        occurrence = layout.step_occurrence(node.site)
        if occurrence in needs.occurrences and node.expr not in layout.decisions.replaced:
            assert occurrence and node.site
            # The statement that computes the fed tensor is needed for something else.
            helper = node.site.frame
            if helper.caller is occurrence.site and isinstance(occurrence.unit.statement, ast.Expr):
                decide(layout.decisions.opened, helper.node)
            decide(layout.decisions.replaced, node.expr)
    built = sorted(
        (node for occurrence in needs.occurrences for node in occurrence.nodes), key=lambda n: n.time
    )
    settled = layout.decisions.gated | layout.decisions.if_used
    unasked = [n for n in built if n.is_effect and n not in needs.reached and n.expr not in settled]
    if unasked:
        _separate(linker, needs, unasked, built, site)
    check_turns(needs.reached, layout.step_occurrence, site)
    certain = frozenset().union(*map(certain_effects, fetched))
    effects = sorted((node for node in needs.reached if node.is_effect), key=lambda node: node.time)
    doubtful = [node for node in effects if node not in certain and node not in needs.fed]
    doubtful = [
        n for n in doubtful if n.expr not in layout.decisions.if_used and not _ONLY_CHECKS.search(n.name)
    ]
    _leave_to_the_trace(layout.decisions, doubtful)
    parts = sorted((node for node in needs.reached if _picks_an_op(linker, node)), key=lambda n: n.time)
    if doubtful or parts:
        for value in (inner for fetch in fetched for inner in contents(fetch)):
            if isinstance(value, Choice) and value.site and isinstance(value.site.statement, ast.If):
                decide(layout.decisions.opened, value.site.statement)
        doubtful = [node for node in doubtful if not _goes_with_its_result(layout, node)]
    if doubtful or parts:
        line = _line((doubtful or parts)[0])
        raise Refusal(
            site,
            Code.ENTANGLED_EFFECT,
            f"whether this runs the op of line {line} is decided while the program runs",
            "create that op inside the condition that uses it, or fetch it in a call of its own",
        )


def _leave_to_the_trace(decisions: Decisions, effects: list[Node]) -> None:
    """Whether the output of a batch norm is used can be seen once the step has been traced."""
    if found := {n.expr for n in effects if n.name.endswith("batch_norm") and isinstance(n.expr, ast.Call)}:
        decisions.if_used |= found
        raise Retry


def _goes_with_its_result(layout: Layout, effect: Node) -> bool:
    """Warns of an effect that ran if a tensor was used: a batch, or the output of a layer that assigns."""
    occurrence, site = layout.occurrence(effect.site), effect.site
    if not occurrence or not site:
        return False
    results = (write.value for write in occurrence.writes if write.site.frame is occurrence.frame)
    outputs = (node for node in nodes_in(*results) if node.role is Role.TENSOR and not node.is_effect)
    is_in_layer = not layout.is_open(site.frame) and any(effect in node.certain_effects for node in outputs)
    if effect.name != "get_next" and not (is_in_layer and "assign" in effect.name):
        return False
    message = "the migration runs this op even if a setting leaves its result unused, which TF1 did not"
    advice = "if there is such a setting, create the op only when it is off"
    warning = finding_at(site.frame.module.path, effect.expr, Code.EFFECT_ALWAYS_RUNS, message, advice)
    layout.decisions.warnings[effect.expr] = warning
    return True


def _picks_an_op(linker: Linker, node: Node) -> bool:
    """One op of a list, chosen while the program runs. A step would run all of them."""
    is_chosen = isinstance(node.expr, ast.Subscript) or not linker.layout.step_occurrence(node.site)
    return isinstance(node.whole, Container) and is_chosen and any(map(is_op, node.inputs))


def _separate(linker: Linker, needs: Needs, unasked: list[Node], built: list[Node], site: Site) -> None:
    """Splits a unit that mixes what the step needs with an effect that it must not run."""
    layout, decisions = linker.layout, linker.layout.decisions
    mixed = [
        node
        for node in built
        if node not in needs.reached and (node in unasked or not upstream([node]).isdisjoint(unasked))
        if (occurrence := layout.occurrence(node.site)) and not needs.reached.isdisjoint(occurrence.nodes)
    ]
    if decisions.keeps_methods_whole:
        _leave_to_the_trace(decisions, unasked)
        if all(_can_be_switched_off(node, built, may_make_state=True) for node in unasked):
            decisions.gated.update(node.expr for node in unasked)
            raise Retry
    outer_helpers = []
    for node in mixed or unasked:
        occurrence = layout.occurrence(node.site)
        assert occurrence and node.site
        statement = occurrence.unit.statement
        callers = [outer.frame for outer in node.site.stack()]
        helpers = callers[: callers.index(occurrence.frame)]
        if isinstance(statement, ast.If | ast.With | ast.Try):
            decide(decisions.opened, statement)
        elif helpers and isinstance(helpers[-1].node, ast.FunctionDef):
            outer_helpers.append(helpers[-1].node)
            calls = [frame for frame in layout.facts.frames if frame.node is helpers[-1].node]
            if len(helpers) == 1 and len(calls) == 1 and not isinstance(statement, ast.For | ast.While):
                decide(decisions.opened, helpers[-1].node)
    reads_metric = any(map(metrics.is_value, needs.reached))  # its statement needs a batch, but not its value
    if all(_can_be_switched_off(node, built) or (reads_metric and _reads_batch(node)) for node in unasked):
        decisions.gated.update(node.expr for node in unasked)
        raise Retry
    _leave_to_the_trace(decisions, unasked)
    for helper in outer_helpers:
        decide(decisions.opened, helper)
    raise Refusal(
        site,
        Code.ENTANGLED_EFFECT,
        f"this does not run the op of line {_line(unasked[0])}, but needs the statement that makes it",
        "create that op in a statement of its own",
    )


def _reads_batch(effect: Node) -> bool:
    call = effect.expr
    return effect.name == "get_next" and isinstance(call, ast.Call) and isinstance(call.func, ast.Attribute)


def makes_state(effect: Node, built: list[Node]) -> bool:
    inside = set(walk(effect.expr))
    return any(
        node.creates and node.expr in inside and node.name not in ("apply", "tf.get_collection")
        for node in built
    )


def _can_be_switched_off(effect: Node, built: list[Node], may_make_state: bool = False) -> bool:
    """It may be skipped if nothing computes with its value."""
    is_in_the_way = makes_state(effect, built) and not (may_make_state or also_summarizes(effect))
    is_operand = any(
        effect in node.inputs and effect not in node.controls and node.role is not Role.OPERATION
        for node in built
    )
    return (
        isinstance(effect.expr, ast.Call) and effect.name != "get_next" and not (is_in_the_way or is_operand)
    )


def _line(node: Value | None) -> int:
    return node.line if isinstance(node, Node) else 0
