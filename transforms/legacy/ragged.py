"""Lists of uneven items, of which NumPy made arrays of objects until 1.24, and now makes an error."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from transforms.legacy.flows import Flow, Flows, last_name
from transforms.legacy.sources import Source
from transforms.legacy.splices import Fix

_HELPER = "tf2_support.uneven_array"
_CONVERTERS = ("numpy.array", "numpy.asarray")
_READERS = ("numpy.random.choice", "numpy.random.permutation")
_KEEP_ITEMS = ("list", "tuple", "sorted", "sample", "reversed")
_TRANSITION_PART = re.compile(r"r|reward|done|terminal")  # of an agent's memory: arrays beside numbers
_MAX_STEPS = 200


def fixes(source: Source, flows: Flows) -> Iterator[Fix]:
    """The helper gives what NumPy does for an even list, so a wrong suspicion costs nothing but looks."""
    for call in source.calls(*_CONVERTERS):
        if len(call.args) == 1 and not call.keywords and _may_be_uneven(flows, source, call.args[0], False):
            yield Fix([source.replacing(call.func, _HELPER)])
    for call in source.calls(*_READERS):
        # `choice` takes one dimension only, so any list of lists that it was given was uneven.
        if call.args and _may_be_uneven(flows, source, call.args[0], last_name(call.func) == "choice"):
            yield Fix(source.wrapping(call.args[0], f"{_HELPER}("))
    for call in source.calls("numpy.vstack"):
        rows = call.args[0] if call.args else None
        if isinstance(rows, ast.Name | ast.Attribute | ast.Call) and _may_be_uneven(
            flows, source, rows, False
        ):
            yield Fix(source.wrapping(rows, f"[{_HELPER}(row) for row in ", "]"))


def _may_be_uneven(flows: Flows, source: Source, expr: ast.expr, any_list: bool) -> bool:
    """Follows the list back; with each value goes how many lists it is inside of."""
    pending = [(Flow(source, expr), 0)]
    for (owner, node, is_item), depth in pending:
        depth -= is_item
        if node is None or depth > 1:
            continue
        if _is_uneven(owner, node, depth) or (
            any_list and depth == 1 and isinstance(node, ast.List | ast.ListComp)
        ):
            return True
        found = [(flow, depth + deeper) for flow, deeper in _parts(flows, owner, node)]
        pending += (entry for entry in found if entry not in pending and len(pending) < _MAX_STEPS)
    return False


def _is_uneven(source: Source, node: ast.AST, depth: int) -> bool:
    if isinstance(node, ast.Call):
        is_zip = source.name_of(node.func) == "builtins.zip" and len(node.args) > 1
        return (is_zip and depth == 0) or (depth == 1 and _splits_words(node))
    if isinstance(node, ast.ListComp) and depth == 1:
        return _splits_words(node.generators[0].iter)
    names = [last_name(item) for item in node.elts] if isinstance(node, ast.List | ast.Tuple) else []
    return depth >= 0 and len(names) > 2 and any(map(_TRANSITION_PART.fullmatch, names[2:]))


def _splits_words(node: ast.AST) -> bool:
    is_split = isinstance(node, ast.Call) and last_name(node.func) == "split"
    return is_split and [ast.unparse(given) for given in getattr(node, "args", ())] in ([], ["' '"])


def _parts(flows: Flows, source: Source, node: ast.AST) -> list[tuple[Flow, int]]:
    """The values that this one is made from, each with how much deeper it lies."""
    if isinstance(node, ast.ListComp | ast.GeneratorExp):
        return [(Flow(source, node.elt), 1)]
    if isinstance(node, ast.List):
        return [(Flow(source, item), 1) for item in node.elts]
    if isinstance(node, ast.AugAssign):
        return [(Flow(source, node.value), 0)]
    if isinstance(node, ast.Subscript) and not isinstance(node.slice, ast.Constant):
        return [(Flow(source, node.value, not isinstance(node.slice, ast.Slice)), 0)]
    if isinstance(node, ast.Call) and node.args and source.name_of(node.func):
        return [(Flow(source, node.args[0]), 0)] if last_name(node.func) in _KEEP_ITEMS else []
    stores = flows.stores(source, node) if isinstance(node, ast.Name | ast.Attribute) else []
    return [*((flow, 0) for flow in flows.into(source, node)), *((flow, 1) for flow in stores)]
