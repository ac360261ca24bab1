"""Which expressions can go unevaluated, or be evaluated later, with no trace."""

from __future__ import annotations

import ast
import functools

from transforms import api
from transforms.api.rows import Kind
from transforms.passes.imports import RESERVED
from transforms.refine.draft import dotted
from transforms.refine.tidy.sheets import Round, Sheet
from transforms.syntax import children_of

_LOOKUPS = "current_store get_collection get_global_step global_variables trainable_variables"
_INERT_CALLS = frozenset(
    {"functools.partial", "types.SimpleNamespace", "tf.TensorSpec", "tf.no_op", "tf2_support.unfed"}
    | {f"tf2_support.{name}" for name in _LOOKUPS.split()}
)
_CONTAINERS = ("dict", "list", "set")
_VIEWS = ("items", "keys", "values")
_LITERALS = (ast.Tuple, ast.List, ast.Set, ast.Dict, ast.keyword, ast.Slice, ast.IfExp, ast.BoolOp)
_OPERATIONS = (ast.BinOp, ast.UnaryOp, ast.Compare, ast.Subscript)
_LEAVES = (
    ast.Name,
    ast.Constant,
    ast.Lambda,
    ast.expr_context,
    ast.operator,
    ast.unaryop,
    ast.cmpop,
    ast.boolop,
)
# An op is then found by its name, or by the number that it gets from the ops before it.
_OPS_ARE_NAMED = r":0['\"]|tf2_support\.(\w*_tensor|tensor_named|\w*graph\w*)\(|watches = "


@functools.cache
def plain_ops() -> frozenset[str]:
    rows = api.all_rows().values()
    targets = {row.target for row in rows if row.kind is Kind.OP and not row.adds_to and row.target}
    others = {row.target for row in rows if row.kind is not Kind.OP}
    return frozenset(
        name
        for name in targets - others
        if name.startswith("tf.") and not runs_functions(name) and "grad" not in name
    )


def runs_functions(name: str) -> bool:
    """Whether a function of TensorFlow may call what it is given, to judge by its name."""
    return any(
        part in name
        for part in ("cond", "case", "loop", "scan", "fold", "_fn", "func", "map", "custom_grad", "recompute")
    )


def is_pure(round_: Round, sheet: Sheet, node: ast.AST) -> bool:
    """It creates no variable, draws no number, adds to no collection and calls none of the user's code."""
    parts = list(children_of(node))
    if isinstance(node, _LEAVES):
        return True
    if isinstance(node, ast.Attribute):
        is_ours = dotted(sheet.module, node).partition(".")[0] in RESERVED
        # A property may build a part of the model on its first use.
        if not is_ours and round_.mentions(rf"def ({node.attr}|__getattr\w*)\(|\b{node.attr} = property"):
            return False
    elif isinstance(node, ast.Call):
        name = dotted(sheet.module, node.func)
        # With a positional argument, a container could use up an iterator.
        is_inert = name in _INERT_CALLS or (name in _CONTAINERS and not node.args)
        if not is_inert and (name not in plain_ops() or round_.mentions(_OPS_ARE_NAMED)):
            return False
        parts = [*node.args, *node.keywords]
    elif isinstance(node, ast.ListComp | ast.DictComp):
        match node.generators:
            case [ast.comprehension(_, ast.Call(ast.Attribute(ast.Name(), view), []), [])] if view in _VIEWS:
                parts.remove(node.generators[0])
            case _:
                return False
    elif not isinstance(node, _LITERALS) and (
        not isinstance(node, _OPERATIONS) or round_.mentions(_OPS_ARE_NAMED)
    ):
        return False
    return all(is_pure(round_, sheet, part) for part in parts)


def is_evaluated_first(sheet: Sheet, node: ast.AST, statement: ast.stmt) -> bool:
    """Whether the statement always evaluates the node, once, and only names and constants before it."""
    if not isinstance(statement, ast.Assign | ast.AugAssign | ast.Return | ast.Expr):
        return False
    while node is not statement.value:
        parent = sheet.module.parents[node]
        match parent:
            case ast.Tuple(order) | ast.List(order):
                earlier: list[ast.AST] = [*order]
            case ast.Dict(keys, values):
                earlier = [part for pair in zip(keys, values, strict=True) for part in pair if part]
            case ast.Call(function, positional, keywords):
                earlier = [function, *positional, *keywords]
            case ast.BinOp(left, _, right):
                earlier = [left, right]
            case ast.keyword() | ast.Subscript():
                earlier = list(children_of(parent))
            case _:
                return False
        if not all(_is_at_hand(part) for part in earlier[: earlier.index(node)]):
            return False
        node = parent
    return not isinstance(statement, ast.AugAssign) or isinstance(statement.target, ast.Name)


def _is_at_hand(node: ast.AST) -> bool:
    if isinstance(node, ast.Attribute | ast.keyword):
        return _is_at_hand(node.value)
    return isinstance(node, ast.Name | ast.Constant)
