"""TF1's shapes held Dimension objects. TF2's hold numbers and None, which have no `value`."""

from __future__ import annotations

import ast
import functools
import re
from collections import defaultdict

from transforms.analysis.project import Module
from transforms.analysis.values import SHAPE, Container, options_of
from transforms.passes.context import Context
from transforms.rendering import Renderer, filled
from transforms.syntax import walk

_SHAPE_NAME = re.compile(r"(^|_)shapes?$")
_GIVES_SHAPE = re.compile(
    r"(get_shape|TensorShape|with_rank\w*|merge_with|concatenate|compute_output_shape)$"
)
_COMBINES = ("prod", "product", "reduce", "sum", "max", "min", "list", "tuple", "reversed")
_DIMENSION_METHODS = ("assert_is_compatible_with", "is_compatible_with", "merge_with")


class Dimensions:
    """The analysis knows most shapes. Those that only TensorFlow hands to a function are told by name."""

    def __init__(self, context: Context, module: Module) -> None:
        self._context, self._module = context, module

    def rewrite(self, node: ast.Attribute) -> None:
        editor, owner, parent = self._context.editors[self._module], node.value, self._module.parents[node]
        is_called = isinstance(parent, ast.Call) and parent.func is node
        if node.attr == "value" and not is_called and self._is_of_shape(owner, frozenset()):
            if any(isinstance(inner, ast.Attribute) and inner.attr == "dims" for inner in walk(owner)):
                editor.rewrites[node] = filled("tf.compat.dimension_value({})", owner)
            else:
                editor.rewrites[node] = lambda render: render.operand(owner)
        elif node.attr in _DIMENSION_METHODS and isinstance(owner, ast.Subscript) and _is_one_size(owner):
            editor.rewrites[owner] = functools.partial(_as_dimension, owner)

    def _is_of_shape(self, expr: ast.AST, seen: frozenset[str]) -> bool:
        """Whether it is a shape, a part of one, or computed from one."""
        options = [option for value in self._context.facts.values_of(expr) for option in options_of(value)]
        if options and all(isinstance(o, Container) and o.origin == SHAPE for o in options):
            return True
        match expr:
            case ast.Subscript(whole):
                return self._is_of_shape(whole, seen)
            case ast.BinOp(left, _, right):
                return self._is_of_shape(left, seen) or self._is_of_shape(right, seen)
            case ast.Call(ast.Name(name) | ast.Attribute(_, name), given):
                if name in _COMBINES:
                    return any(self._is_of_shape(part, seen) for part in given)
                return name == "Dimension" or bool(_GIVES_SHAPE.match(name))
            case ast.Attribute(_, name) if _SHAPE_NAME.search(name):
                return True
            case ast.Name(name) if _SHAPE_NAME.search(name):
                return True
            case ast.Name() | ast.Attribute() if (text := ast.unparse(expr)) not in seen:
                sources = self._sources[self._owner_of(expr), text]
                return any(self._is_of_shape(source, seen | {text}) for source in sources)
        return False

    def _owner_of(self, expr: ast.AST) -> ast.AST:
        """The function of a variable; the class of an attribute."""
        kind = ast.FunctionDef if isinstance(expr, ast.Name) else ast.ClassDef
        return next((o for o in self._module.ancestors(expr) if isinstance(o, kind)), self._module.tree)

    @functools.cached_property
    def _sources(self) -> dict[tuple[ast.AST, str], list[ast.expr]]:
        """What each name is assigned, unpacked or iterated from."""
        found: dict[tuple[ast.AST, str], list[ast.expr]] = defaultdict(list)
        for node in self._module.nodes_of(ast.Assign, ast.AugAssign, ast.For, ast.comprehension):
            match node:
                case (
                    ast.Assign([target, *_], source)
                    | ast.AugAssign(target, _, source)
                    | ast.For(target, source)
                    | ast.comprehension(target, source)
                ):
                    for part in target.elts if isinstance(target, ast.Tuple | ast.List) else [target]:
                        found[self._owner_of(part), ast.unparse(part)].append(source)
        return found


def _is_one_size(item: ast.Subscript) -> bool:
    return not isinstance(item.slice, ast.Slice) and ast.unparse(item.value).endswith(("shape", "_shape()"))


def _as_dimension(item: ast.Subscript, render: Renderer) -> str:
    return f"tf.compat.dimension_at_index({render(item.value)}, {render(item.slice)})"
