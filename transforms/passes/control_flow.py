"""tf.cond, tf.case and tf.while_loop keep their names wherever TF2's give the same structure."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict

from transforms.analysis import versions
from transforms.analysis.sessions import argument
from transforms.analysis.values import Container, Function, Node, Value, options_of
from transforms.passes.context import Context
from transforms.passes.fallbacks import path_of
from transforms.passes.identities import spell_dict
from transforms.rendering import call_as

_GIVES_LIST = ("tf.gradients", "tf.identity_n", "tf.split", "tf.tuple", "tf.unstack", "tf.py_func")
_BRANCHES = ("true_fn", "false_fn", "fn1", "fn2")
_LOOP = ("cond", "body", "loop_vars")
_SAME_IN_LOOP = 7  # from the next parameter on, TF2's order differs


def rewrite_control_flow(context: Context) -> None:
    calls = [found for found in context.calls if found[2] in ("tf.cond", "tf.case", "tf.while_loop")]
    if not calls:
        return
    is_for_tf2 = versions.is_written_for_tf2(context.modules)
    results: dict[ast.AST, list[Value]] = defaultdict(list)
    for frame in context.facts.frames:
        results[frame.node] += frame.returned
    for module, call, name in calls:
        path = path_of(context, call.func) or ""
        if call in context.handled or versions.has_tf2_meaning(path, is_for_tf2):
            continue
        is_hidden = any(isinstance(given, ast.Starred) for given in call.args) or not all(
            keyword.arg for keyword in call.keywords
        )
        if name == "tf.cond":
            differs = _cond_differs(context, call, results)
        elif name == "tf.case":
            pairs = argument(call, ["pred_fn_pairs"], "pred_fn_pairs")
            differs = any(isinstance(v, Container) and v.kind == "dict" for v in _options(context, pairs))
            if isinstance(pairs, ast.Dict | ast.DictComp):
                context.editors[module].rewrites[pairs] = functools.partial(spell_dict, pairs)
        else:
            differs = _loop_differs(context, call)
        if differs or is_hidden:
            function = name.replace("tf", "tf2_support", 1)
            context.take(module, call, call_as(function, call))


def _options(context: Context, expr: ast.AST | None) -> list[Value]:
    values = context.facts.values_of(expr) if expr else []
    return [option for value in values for option in options_of(value)]


def _may_hold_one(value: Value) -> bool:
    if isinstance(value, Container) and value.kind in ("list", "tuple"):
        return len(value.items) == 1 or not value.is_exact()
    return isinstance(value, Node) and (value.is_list or value.name in _GIVES_LIST)


def _cond_differs(context: Context, call: ast.Call, results: dict[ast.AST, list[Value]]) -> bool:
    """Unless `strict`, TF1 took a single result out of its list."""
    if len(call.args) > 3 or any(keyword.arg == "strict" for keyword in call.keywords):
        return True
    branches = [*call.args[1:], *(keyword.value for keyword in call.keywords if keyword.arg in _BRANCHES)]
    for function in (value for branch in branches for value in _options(context, branch)):
        if isinstance(function, Function):
            node = function.node
            given = context.facts.values_of(node.body) if isinstance(node, ast.Lambda) else results[node]
            if any(_may_hold_one(option) for value in given for option in options_of(value)):
                return True
    return False


def _loop_differs(context: Context, call: ast.Call) -> bool:
    """TF1 took a single loop variable out of its list."""
    if len(call.args) > _SAME_IN_LOOP or any(k.arg == "return_same_structure" for k in call.keywords):
        return True
    given = _options(context, argument(call, _LOOP, "loop_vars"))
    return not given or not all(isinstance(v, Container) and v.is_exact() and len(v.items) > 1 for v in given)
