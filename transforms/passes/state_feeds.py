"""A loop that feeds each tensor of a nest, such as an RNN's state, becomes one feed of the whole nest."""

from __future__ import annotations

import ast

from transforms.analysis.values import Role
from transforms.passes.context import Context

_STATE_FIELDS = {"c": 0, "h": 1}
_LAYER = "layer"
Path = tuple[object, ...]  # the text of a nest, and the steps from it to one of its parts


def feed_whole_states(context: Context) -> None:
    for module in context.modules:
        for loop in ast.walk(module.tree):
            if isinstance(loop, ast.For) and not loop.orelse and (found := _whole_feed(loop)):
                feed, nest, values = found
                if context.is_always(nest, Role.TENSOR):
                    editor = context.editors[module]
                    comments = "".join(f"{comment}\n" for comment in editor.comments_between(*editor.span(loop)))
                    editor.replace(loop, f"{comments}{feed}[{editor.source(nest)}] = {values}\n")


def _whole_feed(loop: ast.For) -> tuple[str, ast.expr, object] | None:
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
    feeds, sources, parts = set(), set(), set()
    for statement in loop.body:
        match statement:
            case ast.Assign([ast.Subscript(ast.Name(feed), key)], value):
                fed, given = _path(names, key), _path(names, value)
                if fed[0] != ast.unparse(nest) or fed[1:] != given[1:]:
                    return None
                feeds.add(feed)
                sources.add(given[0])
                parts.add(fed[1:])
            case _:
                return None
    is_whole = parts in ({(_LAYER,)}, {(_LAYER, 0), (_LAYER, 1)})
    return (feeds.pop(), nest, sources.pop()) if is_whole and len(feeds) == len(sources) == 1 else None


def _bind(names: dict[str, Path], target: ast.expr, path: Path) -> None:
    if isinstance(target, ast.Name):
        names[target.id] = path
    for index, part in enumerate(getattr(target, "elts", ())):
        _bind(names, part, (*path, index))


def _path(names: dict[str, Path], expr: ast.expr) -> Path:
    match expr:
        case ast.Name(name) if name in names:
            return names[name]
        case ast.Attribute(owner, field) if field in _STATE_FIELDS and len(inner := _path(names, owner)) > 1:
            return (*inner, _STATE_FIELDS[field])
        case ast.Subscript(owner, ast.Name(index)) if names.get(index) == (_LAYER,):
            return (*_path(names, owner), _LAYER)
        case ast.Subscript(owner, ast.Constant(index)) if len(inner := _path(names, owner)) > 1:
            return (*inner, index)
    return (ast.unparse(expr),)
