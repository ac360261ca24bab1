"""The functions that gave lists in Python 2, and give iterators and views in Python 3."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from transforms.legacy.flows import last_name
from transforms.legacy.sources import Source
from transforms.legacy.splices import Fix
from transforms.syntax import receiver_of, walk

_FUNCTIONS = ("builtins.map", "builtins.filter", "builtins.zip", "builtins.range")
_VIEWS = ("keys", "values", "items")
_READ_ONCE = {
    *(
        "all",
        "any",
        "dict",
        "enumerate",
        "filter",
        "frozenset",
        "iter",
        "list",
        "map",
        "max",
        "min",
        "reduce",
    ),
    *("set", "sorted", "sum", "tuple", "zip", "izip", "imap", "join", "extend", "update", "writelines"),
    *("chain", "product", "combinations", "permutations", "cycle", "Counter", "OrderedDict", "deque"),
}
_TAKE_RANGES = {"reversed", "sample", "choice", "permutation", "array", "asarray", "tqdm", "plot"}
_LIST_METHODS = ("append", "extend", "insert", "pop", "remove", "reverse", "sort")
_CHANGING_METHODS = (*_LIST_METHODS, "clear", "pop", "popitem", "setdefault", "update")
_NUMPY_READERS = ("array", "asarray", "mean", "sum", "std", "max", "min", "argmax", "argmin", "concatenate")


def _lazy_calls(source: Source) -> Iterator[tuple[ast.Call, str]]:
    for call in source.calls(*_FUNCTIONS):
        yield call, last_name(call.func)
    for call, method in source.method_calls(*_VIEWS):
        if not call.args and not call.keywords:
            yield call, method.attr


def misused_as_lists(source: Source) -> Iterator[tuple[ast.Call, str]]:
    """The calls whose result is evidently used in a way that fails under Python 3."""
    for call, name in _lazy_calls(source):
        uses: list[ast.expr] = [call]
        parent = source.parent(call)
        if isinstance(parent, ast.Assign) and isinstance(target := parent.targets[0], ast.Name):
            uses = list(source.uses_of(target)) if len(source.lookup(target.id, target)[1]) == 1 else []
        if any(_needs_list(source, use, name) for use in uses) and not source.is_guarded(call):
            yield call, name


def wrap_misused(source: Source) -> Iterator[Fix]:
    return (Fix(source.wrapping(call, "list(")) for call, _ in misused_as_lists(source))


def wrap_all(source: Source) -> Iterator[Fix]:
    """For a module that ran under Python 2: a list, wherever it could make a difference."""
    for call, name in _lazy_calls(source):
        if not _may_be_lazy(source, call, name):
            yield Fix(source.wrapping(call, "list("))


def _needs_list(source: Source, use: ast.expr, name: str) -> bool:
    parent = source.parent(use)
    if isinstance(parent, ast.Subscript) and parent.value is use:
        return name != "range" or not isinstance(parent.ctx, ast.Load)
    if isinstance(parent, ast.Attribute):
        return parent.attr in _LIST_METHODS
    if isinstance(parent, ast.BinOp) and isinstance(parent.op, ast.Add | ast.Mult):
        other = parent.right if parent.left is use else parent.left
        is_alike = isinstance(other, ast.Call) and last_name(other.func) in (name, "list")
        return is_alike or isinstance(other, ast.List | ast.ListComp)
    if isinstance(parent, ast.Call) and parent.args[:1] == [use]:
        function = source.name_of(parent.func)
        if function in ("random.shuffle", "numpy.random.shuffle"):
            return True
        if function == "builtins.len":
            return name in ("map", "filter", "zip")
        is_read = function.removeprefix("numpy.") in _NUMPY_READERS and function.startswith("numpy.")
        return name != "range" and (is_read or function == "random.choice")
    return False


def _may_be_lazy(source: Source, call: ast.Call, name: str) -> bool:
    parent = source.parent(call)
    is_sized = name == "range" or name in _VIEWS
    if isinstance(parent, ast.For) and parent.iter is call:
        return name == "range" or not _is_changed_in(parent, call)
    if isinstance(parent, ast.comprehension):
        return parent.iter is call
    if isinstance(parent, ast.Assign):
        return all(isinstance(target, ast.Tuple | ast.List) for target in parent.targets)
    if isinstance(parent, ast.Compare):
        return call in parent.comparators and all(isinstance(op, ast.In | ast.NotIn) for op in parent.ops)
    if isinstance(parent, ast.Call) and call in parent.args:
        function = last_name(parent.func)
        if function in ("max", "min", "sum") and not isinstance(parent.func, ast.Name):
            return name == "range"
        return (
            function in _READ_ONCE
            or (function == "len" and is_sized)
            or (function in _TAKE_RANGES and name == "range")
        )
    return isinstance(parent, ast.Starred)


def _is_changed_in(loop: ast.For, call: ast.Call) -> bool:
    """Whether the loop adds to or takes from what the call reads; a list was a snapshot."""
    viewed = receiver_of(call)
    held = {ast.unparse(expr) for expr in ([viewed] if viewed else call.args)}
    key = ast.unparse(loop.target.elts[0] if isinstance(loop.target, ast.Tuple) else loop.target)
    for node in (inner for statement in loop.body for inner in walk(statement)):
        if isinstance(node, ast.Subscript) and ast.unparse(node.value) in held:
            is_same_key = viewed and isinstance(node.ctx, ast.Store) and ast.unparse(node.slice) == key
            if not isinstance(node.ctx, ast.Load) and not is_same_key:
                return True
        elif (
            isinstance(node, ast.Attribute)
            and node.attr in _CHANGING_METHODS
            and ast.unparse(node.value) in held
        ):
            return True
    return False
