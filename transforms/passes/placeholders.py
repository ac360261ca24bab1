"""A placeholder becomes the TensorSpec of a step's parameter, and a feed dict is keyed by parameter names."""

from __future__ import annotations

import ast
import functools

from transforms.analysis.tensorflow import literal_default
from transforms.analysis.values import Container, Value, nodes_in, options_of
from transforms.api import all_rows
from transforms.findings import Code
from transforms.passes.api_calls import bind
from transforms.passes.context import Context
from transforms.plan.decisions import Refusal
from transforms.plan.needs import WITH_DEFAULT
from transforms.plan.planner import Plan, plan_names_key
from transforms.rendering import Renderer

_DEFAULT_TYPES = {bool: "tf.bool", int: "tf.int32", float: "tf.float32", str: "tf.string", bytes: "tf.string"}


def rewrite_placeholders(context: Context, plan: Plan) -> None:
    named = _rewrite_feed_keys(context, plan)
    for module, call, name in context.calls:
        if name in ("tf.placeholder", "tf.sparse_placeholder", WITH_DEFAULT):
            context.take(module, call, functools.partial(_spec, call, name, named.get(call)))


def _spec(call: ast.Call, name: str, label: str | None, render: Renderer) -> str:
    given = bind(render, call, all_rows()[name].params).arguments
    shape = given.get("shape", "None")
    if name == WITH_DEFAULT and (default := literal_default(call)):
        given["dtype"] = _DEFAULT_TYPES[type(default.value)]
    elif name == WITH_DEFAULT:
        return f"tf.raw_ops.PlaceholderWithDefault(input={given['input']}, shape={shape})"
    kind = "tf.SparseTensorSpec" if name == "tf.sparse_placeholder" else "tf.TensorSpec"
    if "tf.constant(" in shape:  # a sparse placeholder took a tensor
        shape = f"{shape}.numpy()"
    return f"{kind}({shape}, {given.get('dtype', 'tf.float32')}" + (f', "{label}")' if label else ")")


def _rewrite_feed_keys(context: Context, plan: Plan) -> dict[ast.AST, str]:
    """Returns the placeholders whose specs must carry their names, because a variable key finds them."""
    named: dict[ast.AST, str] = {}
    given = (
        request.run.feed for request in plan.requests if request.run.feed and not request.run.is_optional
    )
    feeds = dict.fromkeys(option for feed in given for option in options_of(feed))
    for feed in feeds:
        for item in feed.items if isinstance(feed, Container) else ():
            key, editor = item.key_expr, context.editor(item.site)
            if not item.key or not nodes_in(item.key):
                continue
            if key is not None and (name := plan_names_key(plan, key)):
                editor.replace(key, f'"{name}"')
            elif key is not None and key in plan.keys_by_id:
                context.wrap(item.site.frame.module, key, "id({})")
            elif key is not None and all(node.name == "tf.placeholder" for node in nodes_in(item.key)):
                named |= {node.expr: plan.input_name(node) for node in nodes_in(item.key)}
                editor.rewrites[key] = functools.partial(_name_of_spec, key)
            else:
                message = "the keys of this feed dict are not written out"
                raise Refusal(
                    item.site, Code.UNRESOLVED_FEED, message, "write the dict with each key by its name"
                )
    _rewrite_look_ups(context, plan, set(feeds))
    return named


def _rewrite_look_ups(context: Context, plan: Plan, feeds: set[Value]) -> None:
    """Later uses of a feed dict's entries take the new keys too."""
    by_id = {
        node for request in plan.requests for feed in request.feeds if feed.is_by_id for node in feed.nodes
    }
    for module in context.modules if feeds else ():
        for holder, key in filter(None, map(_look_up, module.nodes_of(ast.Subscript, ast.Compare, ast.Call))):
            held = (option for value in context.facts.values_of(holder) for option in options_of(value))
            if feeds.isdisjoint(held) or not (inputs := nodes_in(*context.facts.values_of(key))):
                continue
            if by_id.issuperset(inputs):
                context.wrap(module, key, "id({})")
            elif name := plan_names_key(plan, key):
                context.editors[module].replace(key, f'"{name}"')
            context.handled.add(module.parents[key])


def _look_up(node: ast.AST) -> tuple[ast.expr, ast.expr] | None:
    """The dict and the key."""
    match node:
        case (
            ast.Subscript(holder, key, ast.Load() | ast.Del())
            | ast.Compare(key, [ast.In() | ast.NotIn()], [holder])
            | ast.Call(ast.Attribute(holder, "get" | "pop"), [key, *_])
        ):
            return holder, key
    return None


def _name_of_spec(key: ast.expr, render: Renderer) -> str:
    return f"{render.unchanged(key)}.name"
