"""Methods and attributes of TF1's tensors, variables, shapes and datasets."""

from __future__ import annotations

import ast
import functools

from transforms.analysis.project import Module
from transforms.analysis.sessions import argument
from transforms.analysis.values import (
    GRAPH_ROLES,
    SHAPE,
    Container,
    Node,
    Role,
    Value,
    has_role,
    nodes_in,
    options_of,
)
from transforms.editing import Editor
from transforms.findings import Code
from transforms.passes.api_calls import drop_session_arguments
from transforms.passes.context import Context
from transforms.rendering import Renderer, call_as, filled

_SPEC_FIELDS = {"output_types": "dtype", "output_shapes": "shape"}
_GRAPH_RECORDS = ("add_graph", "add_run_metadata", "add_meta_graph")


def rewrite_methods(context: Context) -> None:
    for module, call, method, receivers in context.method_calls():
        editor = context.editors[module]
        if call not in editor.rewrites:
            _method(context, editor, call, method, receivers)
    for module in context.modules:
        for node in ast.walk(module.tree):
            if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load):
                _attribute(context, module, node)
            elif isinstance(node, ast.Call) and context.is_always(node.func, Role.CHECKPOINT):
                drop_session_arguments(context, context.editors[module], node)
            elif isinstance(node, ast.Call) and ast.unparse(node.func) == "set":
                if any(held.role is not Role.VARIABLE for held in nodes_in(*context.facts.values_of(node))):
                    context.editors[module].replace(node.func, "tf2_support.TensorSet")
            elif (
                isinstance(node, ast.Compare)
                and len(node.ops) == 1
                and isinstance(node.ops[0], ast.Eq | ast.NotEq)
            ):
                _identity_test(context, module, node)
    for module, call in context.calls_of("tf.data.make_one_shot_iterator"):
        context.take(module, call, call_as("iter", call))


def _method(
    context: Context, editor: Editor, call: ast.Call, method: ast.Attribute, receivers: list[Value]
) -> None:
    owner, name = method.value, method.attr
    is_variable = all(has_role(receiver, Role.VARIABLE) for receiver in receivers)
    drop_session_arguments(context, editor, call)
    if name == "get_shape" and not call.args:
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
    if (
        node.attr == "value"
        and owners
        and all(isinstance(o, Container) and o.origin == SHAPE for o in owners)
    ):
        editor.rewrites[node] = filled("{}", owner)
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


def _identity_test(context: Context, module: Module, node: ast.Compare) -> None:
    """In TF1 `==` on a tensor asked whether it is the same object; in TF2 it compares elements."""
    sides = (node.left, node.comparators[0])
    if any(context.is_always(side, *GRAPH_ROLES) and not _may_be_nest(context, side) for side in sides):
        context.editors[module].rewrites[node] = functools.partial(_spell_identity, node)


def _may_be_nest(context: Context, expr: ast.expr) -> bool:
    """A list of variables, or a part of something, may be a plain Python value."""
    nodes = (o for value in context.facts.values_of(expr) for o in options_of(value) if isinstance(o, Node))
    return any(
        node.is_list or node.whole is not None or node.members or node.role is Role.UPDATE for node in nodes
    )


def _spell_identity(node: ast.Compare, render: Renderer) -> str:
    left, right = node.left, node.comparators[0]
    is_equal = isinstance(node.ops[0], ast.Eq)
    if any(isinstance(side, ast.Constant) and side.value is not None for side in (left, right)):
        return str(not is_equal)
    other = render(right) if isinstance(right, ast.Constant) else render.operand(right)
    return f"{render.operand(left)} {'is' if is_equal else 'is not'} {other}"
