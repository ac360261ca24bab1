"""Queue runners become datasets, in rounds that each leave a program for the next analysis.

1. Every queue becomes a dataset. What was put into one is marked `examples_of`, and what was taken `next_of`.
2. Functions pass datasets where they passed the tensors of one example.
3. The statements before each `examples_of` become a function.
4. A function that only returned the next batch returns the dataset, so that it runs outside the steps.
5. A dataset with several consumers is shared, and each `next_of` gets its iterator.
"""

from __future__ import annotations

import ast
import functools
from collections import defaultdict

from transforms.analysis import queues
from transforms.analysis.facts import Style
from transforms.analysis.repetition import has_several
from transforms.analysis.values import Node, Role, nodes_in
from transforms.api import queues as api
from transforms.api.rows import Kind
from transforms.passes import (
    branch_merges,
    eager_datasets,
    example_functions,
    example_returns,
    example_routes,
    queue_batches,
    queue_sources,
    queue_threads,
)
from transforms.passes.context import Context
from transforms.passes.example_regions import Region
from transforms.passes.queue_edits import Round
from transforms.plan.planner import Plan
from transforms.rendering import Renderer, filled
from transforms.syntax import receiver_of

_NAMES = frozenset(row.name for row in api.ROWS if row.kind is Kind.QUEUE)
_CONSUMERS = (queues.NEXT_OF, queues.NEXT_BATCH, queues.ITERATOR, queues.FILL)


def prepare_queues(context: Context) -> None:
    round_ = Round(context)
    branch_merges.rewrite_merges(round_)
    if any(name in _NAMES for _, _, name in context.calls):
        queue_sources.rewrite_sources(round_)
        queue_batches.rewrite_batches(round_)
        _keep_empty_summaries(round_)
    if any(
        word in module.text for module in context.modules for word in ("ueue_runner", "Runner", "RUNNERS")
    ):
        queue_threads.remove_threads(context)
    if context.editors.results():
        return
    marked = round_.support_calls(queues.EXAMPLES_OF)
    regions = [Region(round_, module, call) for module, call in marked if round_.sites(call)]
    ready = [region for region in regions if not region.waits]
    if not regions:
        if not example_returns.return_batches(round_):
            _share_datasets(round_)
            _make_iterators(round_)
    elif not ready:
        raise regions[0].refusal("this pipeline is part of itself")
    elif not (example_returns.return_datasets(round_, ready) or example_routes.pass_datasets(round_, ready)):
        example_functions.write_functions(round_, ready)


def _keep_empty_summaries(round_: Round) -> None:
    """Queues made summaries of how full they were, so `merge_all` was never None."""
    context = round_.context
    if not any(context.calls_of(*api.BATCHERS, *api.PRODUCERS, api.SLICE_PRODUCER, api.PROVIDER)):
        return
    fetched = nodes_in(*(run.fetch for run in context.facts.runs if run.style in Style.EXPLICIT))
    for module, call in context.calls_of("tf.summary.merge_all"):
        merged = round_.nodes(call)
        if not any(node.members for node in merged) and not set(merged).isdisjoint(fetched):
            context.editors[module].replace(call, f'{round_.tf(module)}.constant(b"")')


def _consumers(round_: Round) -> list[Node]:
    """Those inside the functions of examples too, which belong to no graph."""
    return [node for _, call in round_.support_calls(*_CONSUMERS) for node in round_.nodes(call)]


def _datasets_of(user: Node) -> list[Node]:
    if user.name in _CONSUMERS:
        given = nodes_in(user.arguments["dataset"])
    else:  # what a function reads has a consumer of its own
        given = nodes_in(*user.arguments.values()) if user.name != queues.EXAMPLES_FROM else []
    found = queues.originals(*(node for node in given if node.role is Role.DATASET))
    return [node for node in found if node.name not in api.READERS]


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
    for node in context.nodes:
        if node.name == "string_handle" and node.site and isinstance(node.expr, ast.Call):
            handle = filled("tf2_support.string_handle({})", receiver_of(node.expr) or node.expr)
            context.take(node.site.frame.module, node.expr, handle)
    if consumers := [node for node in _consumers(round_) if node.name != queues.FILL]:
        eager_datasets.make_eager(context, plan.layout, consumers)
        queue_threads.restart_for_later_sessions(context, consumers)
