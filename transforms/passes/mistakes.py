"""Classic TF1 mistakes. The migration keeps what TF1 did; these say what that was."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from transforms import api
from transforms.analysis import graphs
from transforms.analysis.facts import Facts, Graph, Site
from transforms.analysis.values import Node, Role, has_role, nodes_in, upstream
from transforms.api.rows import Kind
from transforms.findings import Code, Finding, finding_at
from transforms.passes.keras_layers import idle_updates


def find_mistakes(facts: Facts) -> list[Finding]:
    found = [*_loss_is_none(facts), *_empty_control_blocks(facts), *idle_updates(facts)]
    for graph in facts.graphs:
        reached = upstream(node for run in graph.runs for node in nodes_in(run.fetch, *run.watched))
        trainers = [
            node for node in reached if node.is_effect and any(n.role is Role.OPTIMIZER for n in node.inputs)
        ]
        if trainers:
            found += _updates_never_run(graph, reached)
            found += _frozen_schedules(graph, reached, trainers)
            found += _unused_regularization(graph, trainers)
    return list(dict.fromkeys(found))


def warning(site: Site | None, node: ast.AST, code: Code, message: str, advice: str) -> Finding:
    assert site
    return finding_at(site.frame.module.path, node, code, message, advice)


def _loss_is_none(facts: Facts) -> Iterator[Finding]:
    for run in facts.runs:
        if run.style == "slim" and isinstance(run.fetch, Node) and has_role(run.fetch, Role.OPERATION):
            yield warning(
                run.fetch.site,
                run.fetch.expr,
                Code.LOSS_IS_NONE,
                f"this op has no value, so slim.learning.train (line {run.call.lineno}) trained "
                "but logged and returned None as the loss",
                "use slim.learning.create_train_op, or make the migrated step return the loss",
            )


def _empty_control_blocks(facts: Facts) -> Iterator[Finding]:
    useful = {block.item for block in facts.control_blocks if block.creates_ops}
    for block in facts.control_blocks:
        if block.item not in useful and nodes_in(block.dependencies):
            yield warning(
                block.site,
                block.site.statement,
                Code.EMPTY_CONTROL_BLOCK,
                "this control_dependencies block creates no op, so TF1 added no dependency "
                "and never ran its inputs for it",
                "create an op in the block, with tf.group or tf.identity, and migrate again",
            )


def _updates_never_run(graph: Graph, reached: set[Node]) -> Iterator[Finding]:
    updates = [
        node
        for node in graph.collections[graphs.UPDATE_OPS]
        if (node.site and not reached.isdisjoint(node.inputs or [node])) or node.role is Role.OPERATION
    ]
    applied = {node.expr for node in updates if node in reached}
    skipped = [node for node in updates if node.expr not in applied and node.name != "unresolved"]
    if skipped:
        yield warning(
            skipped[0].site,
            skipped[0].expr,
            Code.UPDATES_NEVER_RUN,
            "nothing runs the UPDATE_OPS made here, "
            "so in TF1 the moving statistics kept their initial values",
            "make the train op depend on tf.get_collection(tf.GraphKeys.UPDATE_OPS), and migrate again",
        )


def _frozen_schedules(graph: Graph, reached: set[Node], trainers: list[Node]) -> Iterator[Finding]:
    rows = api.all_rows()
    changed = {graphs.identity(variable) for node in reached for variable in node.changes}
    if any(isinstance(variable, Node) and variable.whole for variable in changed):
        return  # some unknown one of a list changes
    for node in sorted(upstream(trainers), key=lambda node: node.time):
        if node.graph is graph and node.name in rows and rows[node.name].kind is Kind.SCHEDULE:
            step = node.arguments.get("global_step") or node.arguments.get("x")
            sources = upstream(nodes_in(step)) if step else set()
            counters = [source for source in sources if source.role is Role.VARIABLE]
            is_driven = any(source.role is Role.INPUT or source.is_effect for source in sources)
            if counters and not is_driven and changed.isdisjoint(map(graphs.identity, counters)):
                yield warning(
                    node.site,
                    node.expr,
                    Code.FROZEN_SCHEDULE,
                    "nothing increments the step of this schedule, so in TF1 the rate never changed",
                    "pass that variable as global_step= to minimize or apply_gradients",
                )


def _unused_regularization(graph: Graph, trainers: list[Node]) -> Iterator[Finding]:
    if graph.regularizers and not any(
        "regularization_losses" in node.collections_read for node in upstream(trainers)
    ):
        regularizer = graph.regularizers[0]
        yield warning(
            regularizer.site,
            regularizer.expr,
            Code.UNUSED_REGULARIZATION,
            "this regularizer never reaches the loss, so TF1 trained without it",
            "add tf.losses.get_regularization_loss() to the loss, and migrate again",
        )
