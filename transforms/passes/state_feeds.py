"""A loop that feeds each tensor of a nest, such as an RNN's state, becomes one feed of the whole nest."""

from __future__ import annotations

import ast
from collections.abc import Hashable

from transforms.analysis.values import Role
from transforms.passes.context import Context
from transforms.syntax import blocks_of

_STATE_FIELDS = {"c": 0, "h": 1}
_LAYER = "layer"
Path = tuple[Hashable, ...]  # the text of a nest, and the steps from it to one of its parts
_Feed = tuple[str, ast.expr, str]  # the dict, the key and the value


def feed_whole_states(context: Context) -> None:
    for module in context.modules:
        if not any(isinstance(module.parents[n], ast.Assign) for n in module.nodes_of(ast.Subscript)):
            continue
        editor = context.editors[module]
        for block in (block for node in (module.tree, *module.statements) for block in blocks_of(node)):
            for index, first in enumerate(block):
                if isinstance(first, ast.For) and not first.orelse:
                    found, rest = _loop_over_layers(first), []
                else:
                    found, rest = _unpacked_state(block[index : index + 3]), block[index + 1 : index + 3]
                if found and context.is_always(found[1], Role.TENSOR):
                    feed, nest, values = found
                    whole = f"{feed}[{editor.source(nest)}] = {values}\n"
                    editor.replace(first, editor.comment_lines(first) + whole)
                    for statement in rest:
                        editor.delete(statement)


def _unpacked_state(statements: list[ast.stmt]) -> _Feed | None:
    """`c, h = state`, and a feed of each."""
    match statements:
        case [ast.Assign([ast.Tuple([_, _]) as target], nest), _, _]:
            names: dict[str, Path] = {}
            _bind(names, target, (ast.unparse(nest),))
            return _whole_feed(names, nest, statements[1:], [{(0,), (1,)}])
    return None


def _loop_over_layers(loop: ast.For) -> _Feed | None:
    names: dict[str, Path] = {}
    match loop.iter, loop.target:
        case ast.Call(ast.Name("zip"), [nest, other]), ast.Tuple([left, right]):
            _bind(names, left, (ast.unparse(nest), _LAYER))
            _bind(names, right, (ast.unparse(other), _LAYER))
        case ast.Call(ast.Name("enumerate"), [nest]), ast.Tuple([ast.Name(index), part]):
            names[index] = (_LAYER,)
            _bind(names, part, (ast.unparse(nest), _LAYER))
        case _:
            return None
    return _whole_feed(names, nest, loop.body, [{(_LAYER,)}, {(_LAYER, 0), (_LAYER, 1)}])


def _whole_feed(
    names: dict[str, Path], nest: ast.expr, body: list[ast.stmt], wholes: list[set[Path]]
) -> _Feed | None:
    """Matches statements that feed each part of `nest` with the same part of one other value."""
    feeds, sources, parts = set(), set(), set()
    for statement in body:
        match statement:
            case ast.Assign([ast.Subscript(ast.Name(feed), key)], value):
                fed, given = _path(names, key), _path(names, value)
                if fed[0] != ast.unparse(nest) or fed[1:] != given[1:]:
                    return None
                feeds.add(feed)
                sources.add(str(given[0]))
                parts.add(fed[1:])
            case _:
                return None
    return (feeds.pop(), nest, sources.pop()) if parts in wholes and len(feeds) == len(sources) == 1 else None


def _bind(names: dict[str, Path], target: ast.expr, path: Path) -> None:
    if isinstance(target, ast.Name):
        names[target.id] = path
    elif isinstance(target, ast.Tuple | ast.List):
        for index, part in enumerate(target.elts):
            _bind(names, part, (*path, index))


def _path(names: dict[str, Path], expr: ast.expr) -> Path:
    match expr:
        case ast.Name(name) if name in names:
            return names[name]
        case ast.Attribute(owner, field) if field in _STATE_FIELDS:
            return (*_path(names, owner), _STATE_FIELDS[field])
        case ast.Subscript(owner, ast.Name(index)) if names.get(index) == (_LAYER,):
            return (*_path(names, owner), _LAYER)
        case ast.Subscript(owner, ast.Constant(index)):
            inner = _path(names, owner)
            is_one_state = len(names) == 2 and all(_LAYER not in path for path in names.values())
            if len(inner) > 1 or (is_one_state and index in (0, 1)):
                return (*inner, index)
    return (ast.unparse(expr),)
