"""SavedModels and frozen graphs of a Session program. Each is reduced to signatures, which are steps."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterator

from transforms import naming
from transforms.analysis import exports, lookups
from transforms.analysis.named_graphs import problem_of, uses
from transforms.analysis.op_names import OpNames
from transforms.analysis.project import Module
from transforms.analysis.tensorflow import literal_default
from transforms.analysis.values import Container, Node, Role, has_role, items_of, nodes_in, text_in, upstream
from transforms.api import graphs as api
from transforms.findings import Code
from transforms.passes.context import Context
from transforms.passes.graph_calls import module_of, site_of, spelled, written
from transforms.passes.runs import step_of
from transforms.plan.needs import WITH_DEFAULT
from transforms.plan.planner import Plan
from transforms.plan.routes import Route
from transforms.rendering import Renderer, filled
from transforms.syntax import blocks_of

SIGNATURES = (api.SIGNATURE, api.PREDICT_SIGNATURE)
_ADD_GRAPH = "add_meta_graph_and_variables"
_ADD_GRAPH_PARAMETERS = (
    *("sess", "tags", "signature_def_map", "assets_collection", "legacy_init_op", "clear_devices"),
    *("main_op", "strip_default_attrs", "saver"),
)


def reduce_to_signatures(context: Context) -> None:
    """A preparation. It leaves only `build_signature_def` and `predict_signature_def`, on tensors."""
    facts = context.facts
    for call, (use, *_) in uses(facts, api.TENSOR_INFO).items():
        if tensor := written(use, "tensor"):
            context.editor(site_of(use)).rewrites[call] = functools.partial(_operand, tensor)
    for call, (use, *_) in uses(facts, api.SIMPLE_SAVE).items():
        given = [written(use, name) for name in ("export_dir", "inputs", "outputs")]
        if all(given) and not _runs_ops(context, written(use, "legacy_init_op")):
            signature = spelled(context, module_of(use), api.PREDICT_SIGNATURE)
            template = f"tf2_support.simple_save({{}}, {signature}({{}}, {{}}))"
            context.editor(site_of(use)).rewrites[call] = filled(template, *filter(None, given))
    for call, (use, *_) in uses(facts, api.CLASSIFY_SIGNATURE, api.REGRESS_SIGNATURE).items():
        _spell_out_signature(context, call, use)
    for call, executions in uses(facts, api.FREEZE, api.FREEZE_TOOL).items():
        if not problem_of(executions) and not any(lookups.loads(use.graph) for use in executions):
            _freeze(context, call, executions)
    _trim_builder_calls(context)


def _operand(expr: ast.expr, render: Renderer) -> str:
    return render.operand(expr)


def _runs_ops(context: Context, expr: ast.expr | None) -> bool:
    """Whether an op for the time of loading does more than fill tables, which TF2 sees to by itself."""
    values = context.facts.values_of(expr) if expr else []
    resets = any(isinstance(value, Container) and value.origin.startswith(api.MAIN_OP) for value in values)
    nodes = upstream(nodes_in(*values))
    return resets or any(node.is_effect or node.name == "tf.global_variables_initializer" for node in nodes)


def _spell_out_signature(context: Context, call: ast.Call, use: Node) -> None:
    module, examples = module_of(use), written(use, "examples")
    keys = {"classes": "classes", "scores": "scores", "predictions": "outputs"}
    outputs = {key: expr for name, key in keys.items() if (expr := written(use, name))}
    kind = "CLASSIFY" if use.name == api.CLASSIFY_SIGNATURE else "REGRESS"
    method = spelled(context, module, f"tf.saved_model.{kind}_METHOD_NAME")
    entries = ", ".join(f'"{key}": {{}}' for key in outputs)
    template = (
        spelled(context, module, api.SIGNATURE) + '({{"inputs": {}}}, {{' + entries + "}}, " + f"{method})"
    )
    if examples:
        context.editors[module].rewrites[call] = filled(template, examples, *outputs.values())


def _freeze(context: Context, call: ast.Call, executions: list[Node]) -> None:
    use = executions[0]
    module, session, names = module_of(use), written(use, "sess"), written(use, "output_node_names")
    editor = context.editors[module]
    graph = (
        f"{editor.source(session)}.graph" if session else spelled(context, module, "tf.get_default_graph()")
    )
    lookup = spelled(context, module, api.TENSOR_BY_NAME)
    known = [exports.output_names(context.facts, site_of(each), each) for each in executions]
    if known[0] and all(other == known[0] for other in known):
        outputs = "{" + ", ".join(f'"{name}": {lookup}({graph}, "{name}:0")' for name in known[0]) + "}"
    elif names:
        name = naming.fresh("name", naming.variables(call))
        listed = editor.source(names)
        if use.name == api.FREEZE_TOOL:
            listed = f'{Renderer(editor).operand(names)}.replace(" ", "").split(",")'
        outputs = f'[{lookup}({graph}, {name} + ":0") for {name} in {listed}]'
    else:
        return
    signature = f"{spelled(context, module, api.PREDICT_SIGNATURE)}(None, {outputs})"
    checkpoint, path = written(use, "input_checkpoint"), written(use, "output_graph")
    if use.name == api.FREEZE:
        editor.replace(call, f"tf2_support.frozen_graph({signature})")
    elif checkpoint and path:
        arguments = f"{signature}, {editor.source(checkpoint)}, {editor.source(path)}"
        editor.replace(call, f"tf2_support.freeze_checkpoint({arguments})")


def _trim_builder_calls(context: Context) -> None:
    """Assets, devices and initialisation are TensorFlow's own business now."""
    for module, call, method in _builder_calls(context):
        if method.attr != _ADD_GRAPH:
            continue
        given = _builder_arguments(call)
        kept = {name: given[name] for name in ("tags", "signature_def_map", "saver") if name in given}
        starts = (given.get(name) for name in ("main_op", "legacy_init_op"))
        if "sess" in given and len(kept) > 1 and not any(_runs_ops(context, expr) for expr in starts):
            fields = ", ".join(f"{name}={{}}" for name in kept)
            context.editors[module].rewrites[call] = filled(f"{{}}({fields})", method, *kept.values())


def _builder_calls(context: Context) -> Iterator[tuple[Module, ast.Call, ast.Attribute]]:
    if any(context.calls_of(api.BUILDER)):
        for module, call, method, receivers in context.method_calls():
            if any(isinstance(value, Container) and value.origin == api.BUILDER for value in receivers):
                yield module, call, method


def _builder_arguments(call: ast.Call) -> dict[str, ast.expr]:
    by_position = dict(zip(_ADD_GRAPH_PARAMETERS, call.args, strict=False))
    return by_position | {keyword.arg or "": keyword.value for keyword in call.keywords}


def simplify_signatures(context: Context) -> None:
    """A preparation. Outputs get plain strings as keys, and each is something that a step computes."""
    for use in (use for executions in uses(context.facts, *SIGNATURES).values() for use in executions):
        outputs = use.arguments.get("outputs")
        if not (isinstance(outputs, Container) and isinstance(outputs.literal, ast.Dict) and outputs.site):
            continue
        editor = context.editor(outputs.site)
        values = dict(zip(outputs.literal.keys, outputs.literal.values, strict=True))
        for item in (item for item in outputs.items if item.key_expr in values and item.key_expr):
            assert item.key_expr
            if text_in(item.key) is None and (key := exports.key_text(item.key)):
                editor.replace(item.key_expr, f'"{key}"')
            if has_role(item.value, Role.INPUT, Role.VARIABLE):
                identity, value = spelled(context, editor.module, "tf.identity"), values[item.key_expr]
                editor.replace(value, f"{identity}({editor.source(value)})")


def name_searched_outputs(context: Context) -> None:
    """A preparation. An output that a step has to search for gets a statement, and a name of its own."""
    found = uses(context.facts, *api.LOOKUPS)
    for call, (use, *_) in uses(context.facts, api.PREDICT_SIGNATURE).items():
        editor, outputs = context.editor(site_of(use)), written(use, "outputs")
        statement = editor.module.statement_of(call)
        if not isinstance(outputs, ast.Dict) or blocks_of(statement) or problem_of([use]):
            continue
        taken = naming.identifiers(editor.module.tree)
        for key, value in zip(outputs.keys, outputs.values, strict=True):
            results = [each.whole for each in found.get(value, ())] if isinstance(value, ast.Call) else []
            is_searched = any(isinstance(node, Node) and node.name == lookups.IN_TRACE for node in results)
            if is_searched and isinstance(key, ast.Constant):
                taken.add(name := naming.fresh(naming.identifier(str(key.value).lower()), taken))
                editor.insert_before(statement, f"{name} = {editor.source(value)}\n")
                editor.replace(value, name)


def rewrite_exports(context: Context, plan: Plan) -> None:
    for call, executions in uses(context.facts, *SIGNATURES).items():
        module = module_of(executions[0])
        if route := plan.routes.get((call, "session")):
            settings = _settings(context, route, executions[0])
            method = written(executions[0], "method_name")
            context.take(module, call, functools.partial(_signature, route, method, settings))
    for module, call, attribute in _builder_calls(context):
        given = _builder_arguments(call)
        if attribute.attr == "add_meta_graph":
            message, advice = "a SavedModel of TF2 holds one graph", "give all signatures in the first call"
        elif attribute.attr == _ADD_GRAPH and "signature_def_map" not in given:
            message = "this export has no signature, and TF2 cannot find tensors by name in a SavedModel"
            advice = "pass a signature_def_map with the inputs and outputs"
        elif attribute.attr == _ADD_GRAPH and "sess" in given:
            message, advice = (
                "this export changes or initialises variables whenever it is loaded",
                "leave that op out, or run it before exporting",
            )
        else:
            continue
        context.report(module, call, Code.NAMED_GRAPH, message, advice)


def _settings(context: Context, route: Route, use: Node) -> list[str]:
    """The arguments of a Signature that the analysis found: its inputs, and what else it has to know."""
    inputs, defaults, old_names = {}, {}, {}
    listed = exports.listed_inputs(use)
    for invocation in route.invocations:
        run = invocation.request.run
        names = OpNames(context.facts, nodes_in(run.fetch)[0].graph)
        for feed in invocation.request.feeds:
            key, node = text_in(feed.items[-1].value) or "", feed.nodes[-1]
            inputs[key] = invocation.parameters[feed.key]
            if key not in listed and node.name == WITH_DEFAULT and (default := literal_default(node.expr)):
                defaults[key] = default.value
            old_names[names.exact(node) or key] = key
        for item in items_of(run.fetch) if listed else ():
            if (output := text_in(item.key)) and isinstance(item.value, Node):
                old_names[names.exact(item.value) or output] = output
    old_names = {name: key for name, key in old_names.items() if name not in (key, "Identity")}
    optional: dict[str, dict] = {"defaults": defaults, "tensor_names": old_names}
    return [_dict(inputs), *(f"{name}={_dict(value)}" for name, value in optional.items() if value)]


def _dict(entries: dict) -> str:
    return repr(entries).replace("'", '"') if '"' not in repr(entries) else repr(entries)


def _signature(route: Route, method: ast.expr | None, settings: list[str], render: Renderer) -> str:
    arguments = [step_of(route, render), settings[0], *([render(method)] if method else []), *settings[1:]]
    return f"tf2_support.Signature({', '.join(arguments)})"
