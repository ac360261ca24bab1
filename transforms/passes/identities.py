"""TF1 compared and hashed tensors by identity. TF2 compares their elements, and cannot hash them."""

from __future__ import annotations

import ast
import functools

from transforms.analysis.project import Module
from transforms.analysis.tensors import ELEMENT
from transforms.analysis.values import (
    GRAPH_ROLES,
    Container,
    Node,
    Role,
    Value,
    has_role,
    items_of,
    nodes_in,
    options_of,
)
from transforms.passes.context import Context
from transforms.rendering import Renderer
from transforms.syntax import last_name

COMPARING = (ast.Compare, ast.Call, ast.Set, ast.SetComp, ast.Dict, ast.DictComp)
_DICTS = {"dict": "TensorDict", "OrderedDict": "OrderedTensorDict"}


class Identities:
    def __init__(self, context: Context) -> None:
        self._context = context

    def rewrite(self, module: Module, node: ast.AST) -> None:
        editor = self._context.editors[module]
        if node in editor.rewrites or node in self._context.handled:
            return
        match node:
            case ast.Compare(left, [ast.Eq() | ast.NotEq()], [right]):
                if self._is_one_node(left) or self._is_one_node(right) or self._tests_element(left, right):
                    editor.rewrites[node] = functools.partial(_spell_identity, node)
            case ast.Compare(left, [ast.In() | ast.NotIn()], [right]) if self._is_search(left, right):
                self._context.wrap(module, right, "tf2_support.TensorSet({})")
            case ast.Call(ast.Attribute(whole, "index"), [item]) if self._is_search(item, whole):
                editor.rewrites[node] = lambda r: f"list(map(id, {r(whole)})).index(id({r(item)}))"
            case ast.Call(ast.Name("set")) if self._holds_tensors(node):
                editor.replace(node.func, "tf2_support.TensorSet")
            case ast.Set() | ast.SetComp() if self._holds_tensors(node):
                editor.rewrites[node] = lambda r: f"tf2_support.TensorSet([{r.unchanged(node)[1:-1]}])"
            case ast.Dict() | ast.DictComp() if self._is_keyed_by_tensors(node):
                editor.rewrites[node] = functools.partial(spell_dict, node)
            case ast.Call(function) if last_name(function) in _DICTS and self._is_keyed_by_tensors(node):
                if name := _DICTS.get(ast.unparse(function).removeprefix("collections.")):
                    editor.replace(function, f"tf2_support.{name}")

    def _options(self, expr: ast.AST) -> list[Value]:
        return [option for value in self._context.facts.values_of(expr) for option in options_of(value)]

    def _is_one_node(self, expr: ast.expr) -> bool:
        """A list of variables, or a part of something, may be a plain Python value."""
        return self._context.is_always(expr, *GRAPH_ROLES) and not any(
            node.is_list or node.whole is not None or node.members or node.role is Role.UPDATE
            for node in self._options(expr)
            if isinstance(node, Node)
        )

    def _tests_element(self, left: ast.expr, right: ast.expr) -> bool:
        """Whether a dataset's function compares its argument with a number. With text, it may be a key."""
        number = right.operand if isinstance(right, ast.UnaryOp) else right
        is_number = isinstance(number, ast.Constant) and type(number.value) in (int, float)
        options = self._options(left) if is_number and isinstance(left, ast.Name | ast.Subscript) else []
        return bool(options) and all(map(_is_part_of_element, options))

    def _holds_tensors(self, expr: ast.AST) -> bool:
        """Variables are no concern: those of tf2_support compare by identity."""
        held = nodes_in(*self._options(expr))
        return any(node.role in GRAPH_ROLES - {Role.VARIABLE} for node in held)

    def _is_search(self, item: ast.expr, whole: ast.expr) -> bool:
        """Whether a tensor or variable is looked for in a list, and either side has a tensor."""
        wholes = self._options(whole)
        is_list = all(
            isinstance(value, Node) or (isinstance(value, Container) and value.kind in ("list", "tuple"))
            for value in wholes
        )
        is_node = self._context.is_always(item, Role.TENSOR, Role.VARIABLE)
        is_node &= not any(map(_may_be_name, self._options(item)))
        return bool(wholes) and is_list and is_node and any(map(self._holds_tensors, (item, whole)))

    @functools.cached_property
    def _fed(self) -> set[Node]:
        feeds = (option for run in self._context.facts.runs if run.feed for option in options_of(run.feed))
        return {node for feed in feeds for item in items_of(feed) if item.key for node in nodes_in(item.key)}

    def _is_keyed_by_tensors(self, expr: ast.AST) -> bool:
        """Feed dicts are not: they get names for keys."""
        keys = [item.key for value in self._options(expr) for item in items_of(value) if item.key]
        nodes = nodes_in(*keys)
        is_feed = any(node.role is Role.INPUT or node in self._fed for node in nodes)
        sure = (option for key in keys for option in options_of(key) if not _may_be_name(option))
        return not is_feed and any(has_role(key, Role.TENSOR) for key in sure)


def _is_part_of_element(value: Value) -> bool:
    """A parameter with a default may have kept that."""
    if not isinstance(value, Node) or not isinstance(value.whole, Node):
        return False
    if not isinstance(value.expr, ast.arg):
        return _is_part_of_element(value.whole)
    function = value.site and value.site.frame.function
    return value.whole.name == ELEMENT and bool(function and value.expr.arg not in function.defaults)


def _may_be_name(value: Value) -> bool:
    """A part of what an op gave may be the key of a dict. Gradients hold only tensors and variables."""
    if not isinstance(value, Node) or value.role is Role.VARIABLE:
        return not isinstance(value, Node)
    return value.whole is not None and not value.takes_gradients and _may_be_dict(value.whole)


def _may_be_dict(whole: Value) -> bool:
    if not isinstance(whole, Node) or whole.takes_gradients:
        return not isinstance(whole, Node)
    return whole.whole is None or _may_be_dict(whole.whole)


def _spell_identity(node: ast.Compare, render: Renderer) -> str:
    left, right = node.left, node.comparators[0]
    is_equal = isinstance(node.ops[0], ast.Eq)
    if any(isinstance(side, ast.Constant) and side.value is not None for side in (left, right)):
        return str(not is_equal)
    other = render(right) if isinstance(right, ast.Constant) else render.operand(right)
    return f"{render.operand(left)} {'is' if is_equal else 'is not'} {other}"


def spell_dict(node: ast.Dict | ast.DictComp, render: Renderer) -> str:
    if isinstance(node, ast.DictComp):
        editor = render.editor
        start = editor.text.index("for", editor.span(node.value)[1])
        parts = [part for loop in node.generators for part in (loop.target, loop.iter, *loop.ifs)]
        loops = render.splice(start, editor.span(node)[1] - 1, parts)
        return f"tf2_support.TensorDict(({render(node.key)}, {render(node.value)}) {loops})"
    pairs = (
        f"({render(key)}, {render(value)})" if key else f"*{render.operand(value)}.items()"
        for key, value in zip(node.keys, node.values, strict=True)
    )
    return f"tf2_support.TensorDict({'[' + ', '.join(pairs) + ']' if node.keys else ''})"
