"""Queue runners become datasets, in rounds that each leave a program for the next analysis.

1. Every queue becomes a dataset. What was put into one is marked `examples_of`, and what was taken `next_of`.
2. Functions pass datasets where they passed the tensors of one example.
3. The statements before each `examples_of` become a function.
4. A dataset with several consumers is shared, and each `next_of` gets its iterator.
"""

from __future__ import annotations

import ast
import functools
from collections import defaultdict

from transforms.analysis import queues
from transforms.analysis.values import Node, Role, nodes_in, upstream
from transforms.api import queues as api
from transforms.passes import (
    branch_merges,
    example_functions,
    example_routes,
    queue_batches,
    queue_sources,
    queue_threads,
)
from transforms.passes.context import Context
from transforms.passes.example_regions import Region
from transforms.passes.queue_edits import Round, has_several
from transforms.plan.planner import Plan
from transforms.rendering import Renderer, filled

_CONSUMERS = (queues.NEXT_OF, queues.NEXT_BATCH, queues.ITERATOR, queues.FILL)


def prepare_queues(context: Context) -> None:
    round_ = Round(context)
    branch_merges.rewrite_merges(round_)
    queue_sources.rewrite_sources(round_)
    queue_batches.rewrite_batches(round_)
    queue_threads.remove_threads(context)
    if context.editors.results():
        return
    regions = [Region(round_, module, call) for module, call in round_.support_calls(queues.EXAMPLES_OF)]
    ready = [region for region in regions if not region.waits]
    if not regions:
        _share_datasets(round_)
        _make_iterators(round_)
    elif not ready:
        raise regions[0].refusal("this pipeline is part of itself")
    elif not (example_routes.return_datasets(round_, ready) or example_routes.pass_datasets(round_, ready)):
        example_functions.write_functions(round_, ready)


def _consumers(round_: Round) -> list[Node]:
    """Those inside the functions of examples too, which belong to no graph."""
    return [node for _, call in round_.support_calls(*_CONSUMERS) for node in round_.nodes(call)]


def _datasets_of(user: Node) -> list[Node]:
    if user.name in _CONSUMERS:
        given = nodes_in(user.arguments["dataset"])
    else:  # what a function reads has a consumer of its own
        given = nodes_in(*user.arguments.values()) if user.name != queues.EXAMPLES_FROM else []
    found = [node for node in given if node.role is Role.DATASET and node.name not in api.READERS]
    return [whole for node in found for whole in _wholes(node)]


def _wholes(dataset: Node) -> list[Node]:
    """An unknown one of several datasets stands for them all."""
    return [w for part in dataset.inputs for w in _wholes(part)] if dataset.whole else [dataset]


def _share_datasets(round_: Round) -> None:
    """Consumers of one queue divided its elements among them, where each iterator would get them all."""
    users: dict[Node, list[Node]] = defaultdict(list)
    waiting = _consumers(round_)
    for user in waiting:
        for dataset in dict.fromkeys(_datasets_of(user)):
            if dataset not in users:
                waiting.append(dataset)
            users[dataset].append(user)
    for dataset, found in users.items():
        is_shared = dataset.name in (queues.SHARED, queues.UNFILLED, queues.EXAMPLES_FROM, "shared_records")
        if dataset.site and not is_shared and has_several(found, dataset):
            editor = round_.context.editor(dataset.site)
            editor.rewrites[dataset.expr] = functools.partial(_shared, dataset.expr)


def _shared(dataset: ast.AST, render: Renderer) -> str:
    return f"{queues.SHARED}({render.unchanged(dataset)})"


def _make_iterators(round_: Round) -> None:
    for module, call in round_.support_calls(queues.NEXT_OF):
        round_.context.take(module, call, filled(f"{queues.ITERATOR}({{}}).get_next()", call.args[0]))


def rewrite_queues(context: Context, plan: Plan) -> None:
    round_ = Round(context)
    for module, call, method, _ in context.method_calls():
        if method.attr == "string_handle" and any(node.name == method.attr for node in round_.nodes(call)):
            context.take(module, call, filled("tf2_support.string_handle({})", method.value))
    _build_datasets_once(round_, plan)


def _build_datasets_once(round_: Round, plan: Plan) -> None:
    """Datasets last across calls, so those in a function of one example, or for a step, are made eagerly."""
    consumers = [node for node in _consumers(round_) if node.site]
    eager = {}
    for consumer in consumers:
        assert consumer.site
        if not consumer.site.frame.detached and consumer.name != queues.NEXT_BATCH:
            continue  # the plan sees to these
        for node in upstream(nodes_in(consumer.arguments["dataset"])):
            if node.site and isinstance(node.expr, ast.Call | ast.BinOp | ast.Subscript):
                frame = node.site.frame
                if frame.detached or frame.traced or plan.layout.step_occurrence(node.site):
                    eager[node.expr] = frame.module
    for expr, module in eager.items():
        if not any(outer in eager for outer in module.ancestors(expr)):
            round_.context.wrap(module, expr, "tf2_support.once(lambda: {})")
