"""Classic TF1 mistakes. The migration keeps what TF1 did; these say what that was."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import dataclass

from transforms import api
from transforms.analysis import graphs
from transforms.analysis.facts import ControlBlock, Facts, Graph, Site, Style
from transforms.analysis.metrics import updates_behind
from transforms.analysis.values import Node, Role, has_role, nodes_in, upstream
from transforms.api.rows import Kind
from transforms.findings import Code, Finding, finding_at
from transforms.passes.keras_layers import idle_updates


@dataclass
class TrainedGraph:
    graph: Graph
    reached: set[Node]  # what some run computes
    trainers: list[Node]  # the train ops among those


def trained_graphs(facts: Facts) -> Iterator[TrainedGraph]:
    for graph in facts.graphs:
        reached = upstream(node for run in graph.runs for node in nodes_in(run.fetch, *run.watched))
        if trainers := sorted(filter(is_trainer, reached), key=lambda node: node.time):
            yield TrainedGraph(graph, reached, trainers)


def is_trainer(node: Node) -> bool:
    return node.is_effect and any(source.role is Role.OPTIMIZER for source in node.inputs)


def find_mistakes(facts: Facts) -> list[Finding]:
    found = [*_loss_is_none(facts), *empty_control_blocks(facts), *idle_updates(facts)]
    for trained in trained_graphs(facts):
        found += [*updates_never_run(trained), *frozen_schedules(trained), *_unused_regularization(trained)]
    found += unsaved_metrics(facts)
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


def empty_control_blocks(facts: Facts) -> dict[Finding, ControlBlock]:
    useful = {block.item for block in facts.control_blocks if block.creates_ops}
    message = (
        "this control_dependencies block creates no op, so TF1 added no dependency "
        "and never ran its inputs for it"
    )
    advice = "create an op in the block, with tf.group or tf.identity, and migrate again"
    return {
        warning(block.site, block.site.statement, Code.EMPTY_CONTROL_BLOCK, message, advice): block
        for block in facts.control_blocks
        if block.item not in useful and nodes_in(block.dependencies)
    }


def updates_never_run(trained: TrainedGraph) -> dict[Finding, list[Node]]:
    reached = trained.reached
    updates = [
        node
        for node in trained.graph.collections[graphs.UPDATE_OPS]
        if (node.site and not reached.isdisjoint(node.inputs or [node])) or node.role is Role.OPERATION
    ]
    applied = {node.expr for node in updates if node in reached}
    skipped = [node for node in updates if node.expr not in applied and node.name != "unresolved"]
    message = (
        "nothing runs the UPDATE_OPS made here, so in TF1 the moving statistics kept their initial values"
    )
    advice = "make the train op depend on tf.get_collection(tf.GraphKeys.UPDATE_OPS), and migrate again"
    return {warning(n.site, n.expr, Code.UPDATES_NEVER_RUN, message, advice): skipped for n in skipped[:1]}


def frozen_schedules(trained: TrainedGraph) -> dict[Finding, Node]:
    rows = api.all_rows()
    changed = {graphs.identity(variable) for node in trained.reached for variable in node.changes}
    if any(isinstance(variable, Node) and variable.whole for variable in changed):
        return {}  # some unknown one of a list changes
    message = "nothing increments the step of this schedule, so in TF1 the rate never changed"
    advice = "pass that variable as global_step= to minimize or apply_gradients"
    found = {}
    for node in sorted(upstream(trained.trainers), key=lambda node: node.time):
        if node.graph is trained.graph and node.name in rows and rows[node.name].kind is Kind.SCHEDULE:
            sources = step_sources(node)
            counters = [source for source in sources if source.role is Role.VARIABLE]
            is_driven = any(source.role is Role.INPUT or source.is_effect for source in sources)
            if counters and not is_driven and changed.isdisjoint(map(graphs.identity, counters)):
                found[warning(node.site, node.expr, Code.FROZEN_SCHEDULE, message, advice)] = node
    return found


def step_sources(schedule: Node) -> set[Node]:
    """What the step that a schedule reads is computed from."""
    step = schedule.arguments.get("global_step") or schedule.arguments.get("x")
    return upstream(nodes_in(step)) if step else set()


def unsaved_metrics(facts: Facts) -> dict[Finding, list[Node]]:
    """The updates of the running metrics that a loop which resumes by itself writes summaries of."""
    summaries = [trace.summaries for trace in facts.traces if trace.summaries]
    managed = [node for run in facts.runs if run.style == Style.SUMMARIES for node in nodes_in(run.fetch)]
    managed += [node for run in facts.runs for node in run.watched if node.name == "summaries"]
    summaries += [node for node in managed if node.moves_metric and any(map(is_trainer, node.graph.nodes))]
    message = "this running metric is not checkpointed, so its summary jumps on every resume"
    advice = "summarize the batch's own value, or leave the metric to evaluation"
    found: dict[Finding, list[Node]] = {}
    for node in sorted(updates_behind(summaries), key=lambda node: node.time):
        found.setdefault(warning(node.site, node.expr, Code.UNSAVED_METRIC, message, advice), []).append(node)
    return found


def _unused_regularization(trained: TrainedGraph) -> Iterator[Finding]:
    graph, trainers = trained.graph, trained.trainers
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
