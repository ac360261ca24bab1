"""Small questions about syntax trees."""

from __future__ import annotations

import ast
import copy
import functools
import weakref
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
_Result = TypeVar("_Result")
Import = ast.Import | ast.ImportFrom


class _ChildGetters(dict[type[ast.AST], Callable[[Any], list[ast.AST]] | None]):
    """For each kind of node that may hold syntax, what lists it. `Load` and `Store` do not count."""

    def __missing__(self, kind: type[ast.AST]) -> Callable[[Any], list[ast.AST]] | None:
        fields = [name for name in kind._fields if name not in _PLAIN_FIELDS]
        is_leaf = not fields or kind in _HOLDING_ONLY_NAMES
        self[kind] = None if is_leaf else functools.partial(_held_in, fields)
        return self[kind]


_PLAIN_FIELDS = ("ctx", "id", "attr", "arg", "type_comment", "kwd_attrs")
_HOLDING_ONLY_NAMES = (ast.Constant, ast.Global, ast.Nonlocal, ast.alias)
_BLOCK_FIELDS = ("body", "handlers", "cases", "orelse", "finalbody")
_SIMPLE_STATEMENTS = frozenset(
    {ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.Raise, ast.Import, ast.ImportFrom}
)
_WITH_ONE_BLOCK = frozenset({ast.Module, ast.FunctionDef, ast.ClassDef, ast.With})
_OWN_SCOPES = frozenset({ast.FunctionDef, ast.Lambda, ast.ClassDef})
_CHILDREN = _ChildGetters(
    {
        ast.Attribute: lambda node: [node.value],
        ast.keyword: lambda node: [node.value],
        ast.Expr: lambda node: [node.value],
        ast.List: lambda node: [*node.elts],
        ast.Tuple: lambda node: [*node.elts],
        ast.Call: lambda node: [node.func, *node.args, *node.keywords],
        ast.Assign: lambda node: [*node.targets, node.value],
        ast.Subscript: lambda node: [node.value, node.slice],
        ast.BinOp: lambda node: [node.left, node.op, node.right],
        ast.Compare: lambda node: [node.left, *node.ops, *node.comparators],
        ast.If: lambda node: [node.test, *node.body, *node.orelse],
        ast.arg: lambda node: [node.annotation] if node.annotation else [],
    }
)
# The parser uses the same three objects everywhere.
_CONTEXTS = [node for node in ast.walk(ast.parse("a = b; del c")) if isinstance(node, ast.expr_context)]


def per_node(work_out: Callable[[ast.AST], _Result]) -> Callable[[ast.AST], _Result]:
    """Keeps a function's result for as long as the node lives. The result must not hold the node."""
    known: weakref.WeakKeyDictionary[ast.AST, _Result] = weakref.WeakKeyDictionary()

    @functools.wraps(work_out)
    def remembered(node: ast.AST) -> _Result:
        if node not in known:
            known[node] = work_out(node)
        return known[node]

    return remembered


def parents_below(root: ast.AST) -> dict[ast.AST, ast.AST]:
    """The parent of each node below the root, in the order of `ast.walk`."""
    parents: dict[ast.AST, ast.AST] = {}
    nodes = [root]
    for node in nodes:
        if get_children := _CHILDREN[type(node)]:
            for child in get_children(node):
                nodes.append(child)
                parents[child] = node
    parents |= dict.fromkeys(_CONTEXTS, root)  # for those who meet them in `ast.walk`
    return parents


def walk(root: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, without `Load` and `Store`, in a quarter of the time. Modules keep theirs: `nodes`."""
    nodes = [root]
    for node in nodes:
        if get_children := _CHILDREN[type(node)]:
            nodes += get_children(node)
    return nodes


def children_of(node: ast.AST) -> list[ast.AST]:
    get_children = _CHILDREN[type(node)]
    return get_children(node) if get_children else []


def _held_in(fields: list[str], node: ast.AST) -> list[ast.AST]:
    found: list[ast.AST] = []
    for name in fields:
        held = getattr(node, name, None)
        if type(held) is list:
            found += filter(None, held)
        elif isinstance(held, ast.AST):
            found.append(held)
    return found


def statements_below(root: ast.AST) -> list[ast.stmt]:
    """In the order of `ast.walk`, without a look at any expression."""
    found = [root]
    for node in found:
        if type(node) not in _SIMPLE_STATEMENTS:
            for name in _BLOCK_FIELDS:
                found += getattr(node, name, ())
    return [node for node in found[1:] if isinstance(node, ast.stmt)]


def blocks_of(statement: ast.AST) -> list[list[ast.stmt]]:
    if type(statement) in _SIMPLE_STATEMENTS:
        return []
    if type(statement) in _WITH_ONE_BLOCK:
        return [body] if (body := statement.body) else []  # type: ignore[attr-defined]
    if type(statement) is ast.If:
        return list(filter(None, (statement.body, statement.orelse)))
    owners = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    found = (getattr(owner, name, None) for owner in owners for name in ("body", "orelse", "finalbody"))
    return [block for block in found if isinstance(block, list) and block]


def own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """The node and the syntax below it, without the insides of functions and classes."""
    return _in_one_scope([node])


def nodes_of_scope(scope: ast.AST) -> Iterator[ast.AST]:
    return _in_one_scope(children_of(scope)[::-1])


def _in_one_scope(waiting: list[ast.AST]) -> Iterator[ast.AST]:
    while waiting:
        yield (node := waiting.pop())
        if type(node) not in _OWN_SCOPES:
            waiting += children_of(node)[::-1]


def surely_assigned(block: list[ast.stmt]) -> set[str]:
    """The targets that the block assigns whichever way its `if` statements go, unless it raises."""
    found: set[str] = set()
    for statement in block:
        if isinstance(statement, ast.If):
            ways = [
                way
                for way in (statement.body, statement.orelse)
                if not (way and isinstance(way[-1], ast.Raise))
            ]
            found |= set.intersection(*map(surely_assigned, ways)) if ways else set()
        else:
            stored = (n for n in own_nodes(statement) if isinstance(getattr(n, "ctx", None), ast.Store))
            found.update(map(ast.unparse, stored))
    return found


def placed_children(node: ast.AST) -> list[ast.AST]:
    """The nearest descendants that have a place in the text, in source order."""
    children = children_of(node)
    if type(node) is ast.JoinedStr:
        fields = [child for child in children if isinstance(child, ast.FormattedValue)]
        formats = (
            inner for each in fields if each.format_spec for inner in placed_children(each.format_spec)
        )
        children = [*(each.value for each in fields), *formats]
    found = []
    for child in children:
        found += [child] if hasattr(child, "lineno") else placed_children(child)
    return sorted(found, key=start_of) if len(found) > 1 else found


def start_of(node: ast.AST) -> tuple[int, int]:
    return node.lineno, node.col_offset  # type: ignore[attr-defined]


def first_line(statement: ast.stmt) -> int:
    """That of its first decorator, if it has any."""
    decorators: list[ast.expr] | None = getattr(statement, "decorator_list", None)
    return (decorators[0] if decorators else statement).lineno


def end_of(node: ast.AST) -> tuple[int, int]:
    return node.end_lineno, node.end_col_offset  # type: ignore[attr-defined]


def has_calls(expr: ast.AST) -> bool:
    return any(isinstance(node, ast.Call) for node in walk(expr))


def argument_values(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def last_name(expr: ast.AST) -> str:
    """`c` for `c` and `a().b.c`; empty for anything else."""
    return expr.id if type(expr) is ast.Name else expr.attr if type(expr) is ast.Attribute else ""


def callee_of(node: ast.AST) -> ast.AST:
    """The function of a call; any other node stands for itself."""
    return node.func if isinstance(node, ast.Call) else node


def receiver_of(call: ast.Call) -> ast.expr | None:
    return call.func.value if isinstance(call.func, ast.Attribute) else None


def unstarred(expr: ast.expr) -> ast.expr:
    return expr.value if isinstance(expr, ast.Starred) else expr


def value_of(statement: ast.stmt) -> ast.expr | None:
    """What a simple statement assigns, returns or just evaluates."""
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign | ast.Return | ast.Expr):
        return statement.value
    return None


def import_of_only(statement: Import, aliases: list[ast.alias]) -> str:
    """The line that imports just these of the statement's names; empty if there are none."""
    remainder = copy.copy(statement)
    remainder.names = aliases
    return f"{ast.unparse(remainder)}\n" if aliases else ""
