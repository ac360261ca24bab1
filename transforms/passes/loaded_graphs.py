"""Prepares the runs of a graph that the program loads. They need no plan, as they build no step."""

from __future__ import annotations

import ast

from transforms.analysis import lookups
from transforms.analysis.facts import Run, Style
from transforms.analysis.named_graphs import uses
from transforms.analysis.values import Node, Role, nodes_in, upstream
from transforms.api import graphs as api
from transforms.passes.context import Context
from transforms.passes.graph_calls import call_unbound, is_uncalled, module_of, refusal, spelled
from transforms.passes.graph_names import strings_of
from transforms.plan.requests import made_in_call
from transforms.syntax import children_of, receiver_of


def reuse_own_saver(context: Context) -> None:
    """A .meta file that is imported into the model's own graph gave a saver of the ops that were there."""
    for call, executions in uses(context.facts, api.IMPORT_META_GRAPH).items():
        if all(isinstance(use.whole, Node) and use.whole.role is Role.CHECKPOINT for use in executions):
            module = module_of(executions[0])
            context.editors[module].replace(call, spelled(context, module, "tf.train.Saver()"))


def _graph_of(run: Run) -> Node | None:
    return run.session or next(iter(nodes_in(run.fetch)), None)


def _is_of_loaded_graph(context: Context, run: Run) -> bool:
    owner = _graph_of(run)
    if not owner or not any(not load.members for load in lookups.loads(owner.graph)):
        return False
    nodes = upstream(nodes_in(run.fetch, *filter(None, [run.feed])))
    builds_too = any(node.varies for node in owner.graph.nodes)
    if builds_too and (not nodes or any(strings_of(context, run))):  # it may mean the program's own ops
        return False
    return all(node.name == lookups.IN_LOADED_GRAPH or node.whole is not None for node in nodes)


def separate_loaded_runs(context: Context) -> None:
    """A run of a loaded graph needs no plan. In the unbound form, the analysis does not count it as one."""
    by_call: dict[ast.Call, list[Run]] = {}
    for run in context.facts.runs if uses(context.facts, *api.LOADERS) else ():
        if run.style in Style.EXPLICIT and not run.is_optional:
            by_call.setdefault(run.call, []).append(run)
    for call, runs in by_call.items():
        run = runs[0]
        if run.fetch_expr and all(_is_of_loaded_graph(context, each) for each in runs):
            session = receiver_of(call) if run.style == Style.SESSION else None
            given = [*filter(None, [session, run.fetch_expr, run.feed_expr])]
            fields = ", ".join(["None"] * (session is None) + ["{}"] * len(given))
            call_unbound(context, run.site.frame.module, call, api.RUN_LOADED, fields, *given)


def compute_on_results(context: Context) -> None:
    """`run(tf.nn.softmax(loaded), feed)` runs the loaded graph, and then the op on its value."""
    for run in context.facts.runs if uses(context.facts, *api.LOADERS) else ():
        session, fed = receiver_of(run.call), nodes_in(*filter(None, [run.feed]))
        own = {node for node in upstream(nodes_in(run.fetch)) if not _is_loaded(node)}
        if run.style != Style.SESSION or not (
            session and run.fetch_expr and own and all(map(_is_loaded, fed))
        ):
            continue
        if not own <= set(made_in_call(run)) or any(node.varies for node in own):
            continue
        leaves = _loaded_leaves(context, run, run.fetch_expr)
        if len(leaves) == 1:
            editor = context.editor(run.site)
            arguments = ", ".join(map(editor.source, filter(None, [session, leaves[0], run.feed_expr])))
            editor.replace(leaves[0], f"{spelled(context, editor.module, api.RUN_LOADED)}({arguments})")
            editor.dropped.update(filter(None, [run.feed_expr]))


def _loaded_leaves(context: Context, run: Run, expr: ast.AST) -> list[ast.AST]:
    value = context.facts.value_at(expr, run.site)
    if isinstance(value, Node) and _is_loaded(value):
        return [expr]
    return [leaf for child in children_of(expr) for leaf in _loaded_leaves(context, run, child)]


def check_loaded_tensors(context: Context) -> None:
    """A loaded graph is called by itself, so its tensors cannot be in a step."""
    if not uses(context.facts, *api.LOADERS):
        return
    for run in context.facts.runs:
        is_mixed = any(map(_is_loaded, nodes_in(run.fetch, *filter(None, [run.feed]))))
        if is_mixed and not is_uncalled(context, run.site):
            message = "this runs a graph that the program loaded together with ops that it builds"
            raise refusal(run.site, message, "write one call for each")
    for node in context.nodes:
        is_built = node.site and node.whole is None and not is_uncalled(context, node.site)
        if node.site and is_built and any(map(_is_loaded, node.inputs)):
            raise refusal(
                node.site,
                "this builds new ops on a graph that the program loaded",
                "connect it with import_graph_def's input_map, or feed its results as NumPy values",
            )


def _is_loaded(node: Node) -> bool:
    while node.whole is not None and node.inputs:
        node = node.inputs[0]
    return node.name == lookups.IN_LOADED_GRAPH
