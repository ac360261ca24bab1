"""A model function as one mode runs it: what its conditions come to, and which of its ops are fetched."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterable

from transforms.analysis.estimators import fields_of, is_spec
from transforms.analysis.facts import Facts, Site, Trace
from transforms.analysis.values import (
    Choice,
    Const,
    Container,
    Creates,
    Node,
    Role,
    certain_effects,
    contents,
    is_conditional,
    is_of_mode,
    nodes_in,
    options_of,
    text_in,
    upstream,
)
from transforms.api.estimator import RESULT_FIELDS
from transforms.findings import Code
from transforms.plan.decisions import Refusal
from transforms.plan.repeated_effects import check_turns
from transforms.syntax import walk


class ModeView:
    """All the traces of one function in one mode. One step serves them all."""

    def __init__(self, facts: Facts, mode: str, traces: list[Trace]) -> None:
        self.facts, self.mode, self.traces = facts, mode, traces
        self.frames = [trace.frame for trace in traces if trace.frame]
        self.fetched = upstream(nodes_in(*(trace.fetch for trace in traces)))
        watched = [value for trace in traces for value in (*trace.watched, trace.summaries) if value]
        self.reached = self.fetched | upstream(nodes_in(*watched))
        # A tensor that is asked for by name could be any.
        self.asks_by_name = any(text_in(inner) for value in watched for inner in contents(value)) or any(
            node.name == "get_tensor_by_name" for trace in traces for node in trace.graph.nodes
        )
        self._sites: dict[ast.AST, list[Site]] = defaultdict(list)
        for frame in self.frames:
            for site in frame.sites:
                self._sites[site.statement] += [site, *(s for c in site.callees for s in c.all_sites())]

    def sites(self, statement: ast.AST) -> list[Site]:
        """Those of a statement of the function, of its blocks, and of what they call."""
        return [site for inner in walk(statement) for site in self._sites.get(inner, ())]

    def nodes(self, statement: ast.AST) -> list[Node]:
        return [node for site in self.sites(statement) for node in site.nodes]

    @functools.cached_property
    def unasked(self) -> list[Node]:
        """The effects that are made in this mode, and that TF1 did not run."""
        nodes = (node for trace in self.traces for node in trace.graph.nodes)
        return [node for node in nodes if node.is_effect and node not in self.reached]

    def is_own(self, node: Node) -> bool:
        return node.site is not None and node.site.frame in self.frames

    def constant(self, expr: ast.AST) -> Const | None:
        """What the expression gives, if the mode alone decides that."""
        values = [value for site, value in self.facts.values.get(expr, ()) if site.frame in self.frames]
        known = [value for value in values if isinstance(value, Const) and is_of_mode(value)]
        return known[0] if len(known) == len(values) and len({v.value for v in known}) == 1 else None

    def check_effects(self) -> None:
        """Makes sure that every effect either runs on each step of this mode, or on none."""
        check_turns(self.fetched, lambda loop: loop.frame.traced)
        for trace in self.traces:
            certain = certain_effects(trace.fetch)
            for node in trace.graph.nodes:
                if node.is_effect and node in self.reached - self.fetched and changes_state(node):
                    message = "this op changes a variable, and only a hook or a summary runs it"
                    raise entangled(node, message, "make it a part of the train op")
                is_doubtful = node.is_effect and (node not in certain or _is_left_out(node, trace))
                if node in self.fetched and (is_doubtful or _picks_an_op(node)):
                    message = "whether the estimator runs this op is decided while the program runs"
                    raise entangled(node, message, "create the op inside the condition that uses it")


def _is_left_out(effect: Node, trace: Trace) -> bool:
    """Whether one of the specs that may be returned does without an op that exists by then."""
    return any(
        effect.time < spec.time
        and not is_conditional(effect.site.guards, spec.site.guards)
        and effect not in upstream(nodes_in(*fields_of(spec, RESULT_FIELDS[trace.mode])))
        for spec in options_of(trace.spec)
        if is_spec(spec) and spec.site and effect.site and isinstance(trace.spec, Choice)
    )


def entangled(node: Node, message: str, advice: str) -> Refusal:
    assert node.site
    return Refusal(node.site, Code.ENTANGLED_EFFECT, message, advice, node.expr)


def changes_state(effect: Node) -> bool:
    return not any(word in effect.name.lower() for word in ("print", "assert", "check"))


def _picks_an_op(node: Node) -> bool:
    ops = (source for source in node.inputs if source.role is Role.OPERATION or source.changes)
    return isinstance(node.whole, Container) and isinstance(node.expr, ast.Subscript) and any(ops)


def is_metric(node: Node) -> bool:
    return ".metrics." in node.name


def makes_weights(node: Node) -> bool:
    """Whether it may create a variable of the model. Later layers are named and shared after it."""
    only_finds = node.is_list or node.collections_read or node.name.endswith("global_step")
    is_bookkeeping = node.takes_gradients or node.role is Role.OPERATION or is_metric(node)
    return bool(node.creates & Creates.STATE) and not (only_finds or is_bookkeeping)


def trains(nodes: Iterable[Node]) -> bool:
    return any(node.takes_gradients or node.name == "apply_gradients" for node in nodes)


def is_average_update(node: Node) -> bool:
    """It creates the averages too, which a mode that does not update them may still read."""
    return node.name == "apply" and any(source.role is Role.AVERAGE for source in node.inputs)
