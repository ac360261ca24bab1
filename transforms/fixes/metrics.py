"""W208: a running metric in a training summary goes into the checkpoints.

TF1 had no way to say so that also opens older checkpoints, so this fix is written as TF2.
"""

from __future__ import annotations

import contextlib
import functools

from transforms.analysis.facts import Facts
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node, Role
from transforms.findings import Code, Finding
from transforms.fixes.proposals import Fix, NotEvident, remark
from transforms.fixes.train_ops import site_of
from transforms.passes.context import Context
from transforms.passes.mistakes import unsaved_metrics

_CHANGE = "this metric is now saved with each checkpoint"


def warnings(facts: Facts) -> dict[Finding, functools.partial[Fix]]:
    found = unsaved_metrics(facts)
    return {finding: functools.partial(_fix, facts, updates) for finding, updates in found.items()}


def checkpoint_metrics(context: Context) -> None:
    if Code.UNSAVED_METRIC not in context.options.fixes:
        return
    for updates in unsaved_metrics(context.facts).values():
        with contextlib.suppress(NotEvident):
            _fix(context.facts, updates)
            site = site_of(updates[0])
            context.wrap(site.frame.module, updates[0].expr, "tf2_support.checkpointed({})")
            remark(context.editor(site), site.statement, Code.UNSAVED_METRIC, _CHANGE)


def _fix(facts: Facts, updates: list[Node]) -> Fix:
    training = {update.graph for update in updates}
    for graph in facts.graphs:
        is_elsewhere = graph not in training and not graph.is_traced
        if is_elsewhere and any(node.expr is updates[0].expr for node in graph.nodes):
            raise NotEvident("the same line also makes a metric for evaluation, which must start from zero")
    for update in updates:
        for node in update.graph.nodes:
            if node.name == "tf.train.Saver" and (
                node.time < update.time or argument(node.expr, ["var_list"], "var_list")
            ):
                raise NotEvident(f"the Saver on line {node.line} leaves it out")
            if node.role is Role.INITIALIZER and _resets_metrics(node):
                raise NotEvident(f"the initializer on line {node.line} may be meant to reset it")
    return Fix(_CHANGE, lambda editors: None)


def _resets_metrics(initializer: Node) -> bool:
    return "local" in initializer.name or initializer.name in (
        "tf.variables_initializer",
        "tf.initialize_variables",
    )
