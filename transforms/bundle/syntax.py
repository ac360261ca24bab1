"""Questions about the syntax of the parts, and the pieces that are left of it."""

from __future__ import annotations

import ast
import functools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeVar

from transforms.bundle.parts import Definition
from transforms.syntax import children_of, walk

Statement = ast.stmt | ast.ExceptHandler
_Node = TypeVar("_Node", bound=ast.AST)
IDENTITY_TESTS = frozenset({ast.Is, ast.IsNot})
_SCOPES = (ast.FunctionDef, ast.ClassDef, ast.Lambda)
_BINDING_NOTHING = frozenset({ast.Expr, ast.Return, ast.Raise})


@dataclass
class Piece:
    """What is left of one statement."""

    source: Statement
    node: Statement  # `source` itself, unless its own line has changed
    blocks: list[tuple[str, list[Piece]]] = field(default_factory=list)  # by field name; none if copied whole
    hoisted_from: Statement | None = None  # whose comments it takes over


def rebuilt(node: _Node, **fields: Any) -> _Node:
    """`node` with these fields. If they differ it is a new node, which has no position in the source."""
    old = vars(node)
    if fields.items() <= old.items():  # nodes compare by identity
        return node
    return type(node)(**{name: old.get(name) for name in node._fields} | fields)


def dotted(node: ast.expr) -> str:
    """`a.b.c` as text, or "" if `node` is anything else."""
    if isinstance(node, ast.Name):
        return node.id
    return f"{owner}.{node.attr}" if isinstance(node, ast.Attribute) and (owner := dotted(node.value)) else ""


def alternatives(node: ast.expr) -> list[ast.expr]:
    """The members of `A | B` or `(A, B)`."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitOr):
        return alternatives(node.left) + alternatives(node.right)
    return list(node.elts) if isinstance(node, ast.Tuple) else [node]


def string(node: ast.AST) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def is_literal(node: ast.AST, value: bool | None) -> bool:
    return isinstance(node, ast.Constant) and node.value is value


def is_identity_test(node: ast.AST) -> bool:
    return isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in IDENTITY_TESTS


def spreads_nothing(node: ast.AST) -> bool:
    """Whether it is `*()` or `**{}`."""
    if isinstance(node, ast.keyword):
        return not node.arg and isinstance(node.value, ast.Dict) and not node.value.keys
    return isinstance(node, ast.Starred) and isinstance(node.value, ast.Tuple) and not node.value.elts


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and string(node.value) is not None


@functools.cache
def parameters(arguments: ast.arguments) -> list[ast.arg]:
    every = [
        *arguments.posonlyargs,
        *arguments.args,
        arguments.vararg,
        *arguments.kwonlyargs,
        arguments.kwarg,
    ]
    return [parameter for parameter in every if parameter]


@functools.cache
def defaults(arguments: ast.arguments) -> dict[str, ast.expr]:
    positional = reversed([*arguments.posonlyargs, *arguments.args])
    pairs = [
        *zip(positional, reversed(arguments.defaults), strict=False),
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ]
    return {parameter.arg: default for parameter, default in pairs if default}


def target_names(target: ast.expr | None) -> list[str]:
    if isinstance(target, ast.Name):
        return [target.id]
    if isinstance(target, ast.Tuple | ast.List):
        return [name for element in target.elts for name in target_names(element)]
    return target_names(target.value) if isinstance(target, ast.Starred) else []


@functools.cache
def names_in(node: ast.AST) -> tuple[str, ...]:
    if isinstance(node, ast.Name):
        return (node.id,)
    return tuple(name for child in children_of(node) for name in names_in(child))


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """The nodes below `node`, but not those in the functions and classes below it."""
    pending = [node]
    while pending:
        for child in children_of(pending.pop()):
            yield child
            if not isinstance(child, _SCOPES):
                pending.append(child)


@functools.cache
def nodes_in(node: ast.AST) -> list[ast.AST]:
    return list(walk(node))


@functools.cache
def has_yield(function: ast.FunctionDef, definition: Definition) -> bool:
    is_possible = "yield" in definition.text_of(function)
    return is_possible and any(isinstance(node, ast.Yield | ast.YieldFrom) for node in _in_scope(function))


@functools.cache
def bindings(node: ast.AST, definition: Definition) -> Counter[str]:
    """How often each name is bound below `node`, in its scope."""
    counts = Counter(_bound_below(node))
    if ":=" in definition.text_of(node):
        counts.update(inner.target.id for inner in _in_scope(node) if isinstance(inner, ast.NamedExpr))
    return counts


@functools.cache
def only_passed_on(function: ast.FunctionDef) -> set[str]:
    """Those of `*args` and `**kwargs` that are used only to be spread in a call again."""
    names = {each.arg for each in (function.args.vararg, function.args.kwarg) if each}
    nodes = nodes_in(function) if names else []
    spread = {
        node.value
        for node in nodes
        if isinstance(node, ast.Starred | ast.keyword) and not getattr(node, "arg", None)
    }
    others = {node.id for node in nodes if isinstance(node, ast.Name) and node not in spread}
    return set() if "locals" in others else names - others


def study(definition: Definition) -> None:
    """Fills the caches that folding it will ask."""
    node = definition.node
    for function in node.body if isinstance(node, ast.ClassDef) else [node]:
        if isinstance(function, ast.FunctionDef):
            bindings(function, definition)
            has_yield(function, definition)
            defaults(function.args)
            for annotation in filter(
                None, [function.returns, *(p.annotation for p in parameters(function.args))]
            ):
                names_in(annotation)


def _bound_below(node: ast.AST) -> list[str]:
    names: list[str] = []
    for block in map(vars(node).get, ("body", "handlers", "orelse", "finalbody")):
        for statement in block if isinstance(block, list) else ():
            if type(statement) not in _BINDING_NOTHING:
                names += own_bindings(statement)
                if "body" in statement._fields and not isinstance(statement, _SCOPES):
                    names += _bound_below(statement)
    return names


def own_bindings(node: Statement) -> list[str]:
    """The names that a statement binds, apart from those in its blocks and expressions."""
    if isinstance(node, ast.Assign | ast.Delete):
        return [name for target in node.targets for name in target_names(target)]
    if isinstance(node, ast.AnnAssign | ast.AugAssign | ast.For):
        return target_names(node.target)
    if isinstance(node, ast.With):
        return [name for item in node.items for name in target_names(item.optional_vars)]
    if isinstance(node, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in node.names]
    if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
        return [node.name]
    return []
