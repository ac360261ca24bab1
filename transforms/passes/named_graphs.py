"""Graphs that are saved, loaded, or searched by name."""

from __future__ import annotations

import ast
import functools

from transforms.analysis import lookups, op_names
from transforms.analysis.named_graphs import problem_of, uses
from transforms.analysis.values import External, Node, nodes_in, upstream
from transforms.api import all_rows
from transforms.api import graphs as api
from transforms.api.rows import Kind
from transforms.findings import Code
from transforms.passes import collection_items, evaluation, exports, graph_names, loaded_graphs
from transforms.passes.context import Context
from transforms.passes.graph_calls import in_entry_module, is_uncalled, module_of, refusal, site_of, written
from transforms.plan.planner import Plan
from transforms.rendering import Renderer, Rewrite, call_as, constant

# Each may only run once those before it have nothing left to do.
_PREPARATIONS = (
    graph_names.unbind_methods,
    loaded_graphs.reuse_own_saver,
    exports.reduce_to_signatures,
    evaluation.restart_iterators,
    evaluation.spell_out_evaluations,
    loaded_graphs.separate_loaded_runs,
    loaded_graphs.compute_on_results,
    graph_names.look_up_strings,
    collection_items.look_up_items,
    graph_names.use_python_names,
    graph_names.search_alike,
    exports.simplify_signatures,
    exports.name_searched_outputs,
    graph_names.check_lookups,
    loaded_graphs.check_loaded_tensors,
)
_FINDERS = {lookups.IN_TRACE: "traced_tensor", lookups.IN_STORE: "variable_by_name"}
_VISUALIZE = "tensorboard.plugins.projector.visualize_embeddings"


def prepare_names(context: Context) -> None:
    for prepare in _PREPARATIONS:
        prepare(context)
        if any(editor.rewrites for editor in context.editors.values()):
            return


def rewrite_named_graphs(context: Context, plan: Plan) -> None:
    exports.rewrite_exports(context, plan)
    for call, executions in uses(context.facts, *_graph_names()).items():
        use = executions[0]
        if problem := problem_of(executions):
            context.report(module_of(use), call, Code.NAMED_GRAPH, *problem[1:])
            context.take(module_of(use), call, call_as(use.name, call))
        elif rewrite := _rewrite_of(context, plan, call, executions):
            context.take(module_of(use), call, rewrite)
    _rewrite_projector(context)


@functools.cache
def _graph_names() -> list[str]:
    return [name for name, row in all_rows().items() if row.kind is Kind.GRAPH]


def _rewrite_of(context: Context, plan: Plan, call: ast.Call, executions: list[Node]) -> Rewrite | None:
    use = executions[0]
    owner = written(use, "self", "sess")
    store = [owner] if owner and owner in context.facts.switched else []

    def calling(function: str, *parameters: str) -> Rewrite | None:
        given = [written(use, name) for name in parameters]
        return functools.partial(_call, function, [*filter(None, given), *store]) if all(given) else None

    match use.name:
        case name if name in api.LOOKUPS and graph_names.is_certain(use):
            return _forgotten(context, plan, use)
        case name if name in api.LOOKUPS and isinstance(use.whole, Node):
            if use.whole.name in _FINDERS:
                _check_effects(context, executions)
                return functools.partial(_call, _FINDERS[use.whole.name], call.args[-1:])
            return calling(
                "imported_tensor" if use.name == api.TENSOR_BY_NAME else "imported_operation", "name"
            )
        case api.OPERATIONS:
            return calling("graph_operations")
        case api.GRAPH_DEF:
            return calling("graph_def")
        case api.RUN_LOADED:
            return functools.partial(_run_loaded, call.args[1], written(use, "feed_dict"), store)
        case api.IMPORT_GRAPH:
            return call_as("tf2_support.import_graph", call)
        case api.LOAD_SAVED_MODEL:
            return calling("load_saved_model", "tags", "export_dir")
        case api.IMPORT_META_GRAPH:
            _report_meta_graph(context, executions)
            given = [written(use, name) for name in ("meta_graph_or_file", "input_map")]
            return functools.partial(_call, "MetaGraph", [*filter(None, given)])
        case api.FREEZE if all(lookups.loads(each.graph) for each in executions):
            return calling("frozen_import", "output_node_names")
    return None


def _call(function: str, arguments: list[ast.expr], render: Renderer) -> str:
    return f"tf2_support.{function}({', '.join(map(render, arguments))})"


def _forgotten(context: Context, plan: Plan, use: Node) -> Rewrite:
    """A result that only said what to fetch or feed. The plan knows that without it."""
    if key := context.editor(site_of(use)).rewrites.get(use.expr):  # of a feed dict
        return key
    statement = module_of(use).parents[use.expr]
    if isinstance(statement, ast.Assign) and all(
        isinstance(target, ast.Name) and target not in plan.liveness.live for target in statement.targets
    ):
        context.editor(site_of(use)).delete(statement)
    return constant("None")


def _check_effects(context: Context, executions: list[Node]) -> None:
    """A step computes every tensor that the name may mean, which must not take a batch that TF1 left."""
    called = upstream(nodes_in(*(run.fetch for run in context.facts.runs if not run.is_optional)))
    for use in executions:
        if isinstance(use.whole, Node) and use.whole in called:
            effects = {frozenset(op_names.effects_behind([node])) for node in use.whole.members}
            if len(effects) > 1:
                message = "whether this takes a batch or changes state depends on the name that it is given"
                raise refusal(site_of(use), message, "use the Python variable that holds the tensor")


def _run_loaded(fetches: ast.expr, feed: ast.expr | None, store: list[ast.expr], render: Renderer) -> str:
    if feed is None:
        inputs, values = "[]", ""
    elif isinstance(feed, ast.Dict) and all(feed.keys):
        inputs = f"[{', '.join(render(key) for key in feed.keys if key)}]"
        values = ", ".join(map(render, feed.values))
    else:
        name = "feed" if not isinstance(feed, ast.Name | ast.Attribute) else render(feed)
        inputs = name if name == render(feed) else f"{name} := {render(feed)}"
        values = f"*{name}.values()"
    return f"tf2_support.imported_function({', '.join([inputs, *map(render, [fetches, *store])])})({values})"


def _report_meta_graph(context: Context, executions: list[Node]) -> None:
    """The finding goes to the script that needs the file, not to a module that training shares."""
    for use in executions:
        if not is_uncalled(context, site_of(use)):
            site = in_entry_module(site_of(use))
            context.report(
                site.frame.module,
                site.statement,
                Code.NAMED_GRAPH,
                "this loads a .meta file, and only those that TF1 wrote hold a graph",
                "for new checkpoints, build the model here with the code that trained it, and restore that",
            )


def _rewrite_projector(context: Context) -> None:
    """TensorBoard's own function would look for a variable under its TF1 name."""
    for module in context.modules:
        if "visualize_embeddings" not in module.text:
            continue
        for node in module.nodes_of(ast.Call):
            values = context.facts.values_of(node.func) if isinstance(node, ast.Call) else []
            if isinstance(node, ast.Call) and any(
                isinstance(v, External) and v.name == _VISUALIZE for v in values
            ):
                context.take(module, node, call_as("tf2_support.visualize_embeddings", node))
