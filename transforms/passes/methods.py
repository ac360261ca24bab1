"""Methods and attributes of TF1's tensors, variables, shapes and datasets."""

from __future__ import annotations

import ast
import functools

from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node, Role, Value, has_role, options_of
from transforms.editing import Editor
from transforms.findings import Code
from transforms.passes.api_calls import drop_session_arguments
from transforms.passes.context import Context
from transforms.passes.control_flow import rewrite_control_flow
from transforms.passes.dimensions import Dimensions
from transforms.passes.identities import COMPARING, Identities
from transforms.rendering import Renderer, call_as, filled

_SPEC_FIELDS = {"output_types": "dtype", "output_shapes": "shape"}
_GRAPH_RECORDS = ("add_graph", "add_run_metadata", "add_meta_graph")


def rewrite_methods(context: Context) -> None:
    for module, call, method, receivers in context.method_calls():
        editor = context.editors[module]
        if call not in editor.rewrites:
            _method(context, editor, call, method, receivers)
    rewrite_control_flow(context)
    identities = Identities(context)
    for module in context.modules:
        dimensions = Dimensions(context, module)
        for node in module.nodes_of(ast.Attribute, *COMPARING):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                dimensions.rewrite(node)
                _attribute(context, module, node)
            elif isinstance(node, ast.Call) and context.is_always(node.func, Role.CHECKPOINT):
                drop_session_arguments(context, context.editors[module], node)
            else:
                identities.rewrite(module, node)
    for module, call in context.calls_of("tf.data.make_one_shot_iterator"):
        context.take(module, call, call_as("iter", call))


def _method(
    context: Context, editor: Editor, call: ast.Call, method: ast.Attribute, receivers: list[Value]
) -> None:
    owner, name = method.value, method.attr
    is_variable = all(has_role(receiver, Role.VARIABLE) for receiver in receivers)
    drop_session_arguments(context, editor, call)
    is_saver = all(isinstance(receiver, Node) and receiver.name == "tf.train.Saver" for receiver in receivers)
    if is_saver and name in ("save", "restore") and (session := argument(call, ["sess"], "sess")):
        editor.dropped.add(session)  # in a function that nothing calls, it is not known to be one
    elif name == "get_shape" and not call.args:
        editor.rewrites[call] = lambda render: f"{render.operand(owner)}.shape"
    elif name == "initialized_value":
        editor.rewrites[call] = lambda render: f"{render.operand(owner)}.read_value()"
    elif name == "load" and is_variable and (value := argument(call, ["value"], "value")):
        editor.rewrites[call] = functools.partial(_load, owner, value)
    elif name == "make_one_shot_iterator":
        editor.rewrites[call] = filled("iter({})", owner)
    elif name in _GRAPH_RECORDS and isinstance(statement := editor.module.parents[call], ast.Expr):
        editor.delete(statement)


def _load(variable: ast.expr, value: ast.expr, render: Renderer) -> str:
    name = render.operand(variable)
    return f"{name}.assign(np.asarray({render(value)}, {name}.dtype.as_numpy_dtype))"


def _attribute(context: Context, module: Module, node: ast.Attribute) -> None:
    editor, owner = context.editors[module], node.value
    owners = [option for value in context.facts.values_of(owner) for option in options_of(value)]
    if node.attr == "device" and isinstance(owner, ast.Attribute) and owner.attr == "op":
        editor.rewrites[owner] = filled("{}", owner.value)
    elif node.attr == "name" and isinstance(owner, ast.Attribute) and owner.attr == "op":
        editor.rewrites[node] = filled("tf2_support.variable_name({})", owner.value)
    elif node.attr == "op" and owners and all(isinstance(o, Node) and o.is_effect for o in owners):
        editor.rewrites[node] = filled("{}", owner)
    elif node.attr in _SPEC_FIELDS and context.is_always(owner, Role.DATASET, Role.ITERATOR):
        field = _SPEC_FIELDS[node.attr]
        editor.rewrites[node] = lambda render: (
            f"tf.nest.map_structure(lambda spec: spec.{field}, {render.operand(owner)}.element_spec)"
        )
    elif node.attr == "name" and context.is_always(owner, Role.INPUT):
        context.report(
            module, node, Code.UNSUPPORTED_API, "placeholders have no names in TF2", "spell the name out"
        )
