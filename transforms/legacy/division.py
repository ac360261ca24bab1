"""Python 2's `/`, which rounded down when both sides were integers."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from transforms.findings import Code, Finding, finding_at
from transforms.legacy.flows import last_name
from transforms.legacy.numbers import Number, Numbers
from transforms.legacy.sources import Source
from transforms.legacy.splices import Fix, Splice
from transforms.syntax import walk

Division = ast.BinOp | ast.AugAssign

_TAKE_SIZES_FIRST = ("zeros", "ones", "empty", "eye")
_TAKE_SIZES_LATER = ("reshape", "tile", "placeholder", "get_variable")
_FUNCTION = "python2_divide"
# Decides at run time. Tensors and dimensions of TF 1.15 keep Python 2's methods under Python 3.
_DEFINITION = f"""\
def {_FUNCTION}(a, b, in_place=False):
    import numbers, operator
    for own, other, method in ((a, b, "__div__"), (b, a, "__rdiv__")):
        if hasattr(own, method):
            return getattr(own, method)(other)
    def is_whole(x):
        if isinstance(x, (list, tuple, range)):
            return all(map(is_whole, x))
        return isinstance(x, numbers.Integral) or getattr(getattr(x, "dtype", 0), "kind", "f") in "biu"
    name = "floordiv" if is_whole(a) and is_whole(b) else "truediv"
    return getattr(operator, "i" * in_place + name)(a, b)"""


def divisions(source: Source) -> list[Division]:
    if "division" in source.futures or "/" not in source.text:
        return []
    nodes: list[Division] = [*source.nodes(ast.BinOp), *source.nodes(ast.AugAssign)]
    return [node for node in nodes if isinstance(node.op, ast.Div)]


def settle_divisions(source: Source, numbers: Numbers, *, only_python2: bool) -> Iterator[Fix | Finding]:
    """Where Python 3 also ran the module, `/` changes only if that would have failed."""
    for node in divisions(source):
        kinds = {numbers.kind(source, operand) for operand in _operands(node)}
        if Number.FLOAT in kinds:
            continue
        if needs_integer(source, node) or (only_python2 and kinds == {Number.INTEGER}):
            start = _operator(source, node)
            yield Fix([(start, start + 1, "//")])
        elif not _is_truncated(source, node):
            code = " ".join(source.code(node).split())
            shown = code if len(code) <= 60 else f"{code[:57]}..."
            message = f"Python 2 rounded `{shown}` down if both sides were integers, and Python 3 does not"
            yield finding_at(source.path, node, Code.PYTHON2_DIVISION, message, "write // if they are")


def divide_at_run_time(source: Source) -> Iterator[Fix]:
    """Exact whatever the types, but not for people to read."""
    definition = [] if f"def {_FUNCTION}(" in source.text else [_DEFINITION]
    for node in divisions(source):
        start = _operator(source, node)
        if isinstance(node, ast.AugAssign):
            end = source.span(node)[1]
            call = f"= {_FUNCTION}({source.code(node.target)},"
            yield Fix([(start, start + 2, call), (end, end, ", True)")], definition)
        else:
            splices: list[Splice] = [*source.wrapping(node, f"{_FUNCTION}("), (start, start + 1, ",")]
            yield Fix(splices, definition)


def needs_integer(source: Source, node: ast.AST) -> bool:
    """Whether the value is used as a count, an index or a size, which a float cannot be."""
    parent = source.parent(node)
    if isinstance(parent, ast.BinOp):
        is_repeated = isinstance(parent.op, ast.Mult) and ast.List in map(type, _operands(parent))
        return is_repeated or (not isinstance(parent.op, ast.Mod | ast.Pow) and needs_integer(source, parent))
    if isinstance(parent, ast.Tuple | ast.List | ast.UnaryOp):
        return needs_integer(source, parent)
    if isinstance(parent, ast.Slice) or (isinstance(parent, ast.Subscript) and node is parent.slice):
        return True
    if isinstance(parent, ast.Call) and node in parent.args:
        name, is_first = last_name(parent.func), node is parent.args[0]
        if source.name_of(parent.func) in ("builtins.range", "builtins.xrange"):
            return True
        if not source.name_of(parent.func):
            return name == "reshape" and isinstance(parent.func, ast.Attribute)
        if name in _TAKE_SIZES_LATER:
            return parent.args.index(node) == 1
        return is_first and name in _TAKE_SIZES_FIRST
    if isinstance(parent, ast.Assign) and isinstance(target := parent.targets[0], ast.Name):
        is_only_value = len(source.lookup(target.id, target)[1]) == 1
        uses = (use for use in source.uses_of(target) if use.lineno > (parent.end_lineno or 0))
        return is_only_value and any(needs_integer(source, use) for use in uses)
    return False


def _is_truncated(source: Source, node: Division) -> bool:
    """`int(a / b)` is the same in both, unless the quotient is negative."""
    parent = source.parent(node)
    may_be_negative = any(isinstance(inner, ast.Sub | ast.USub) for inner in walk(node))
    return (
        isinstance(parent, ast.Call) and source.name_of(parent.func) == "builtins.int" and not may_be_negative
    )


def _operands(node: Division) -> tuple[ast.expr, ast.expr]:
    return (node.left, node.right) if isinstance(node, ast.BinOp) else (node.target, node.value)


def _operator(source: Source, node: Division) -> int:
    start = source.span(_operands(node)[0])[1]
    between = source.text[start : source.span(_operands(node)[1])[0]]
    return start + re.sub(r"#.*", lambda comment: " " * len(comment[0]), between).index("/")
