"""Writes a folded statement as one line, in the spelling of its source wherever that is unchanged."""

from __future__ import annotations

import ast
import copy
from typing import Any

from transforms.bundle import syntax
from transforms.bundle.syntax import Statement

_WALRUS, _LAMBDA, _CONDITIONAL, _OR, _AND, _NOT, _COMPARISON, _BITS, _SUM, _PRODUCT, _SIGN, _ATOM = range(12)
_OPERATORS: dict[type, int] = {
    ast.Or: _OR,
    ast.And: _AND,
    ast.Not: _NOT,
    **dict.fromkeys((ast.Add, ast.Sub), _SUM),
    **dict.fromkeys((ast.Mult, ast.MatMult, ast.Div, ast.FloorDiv, ast.Mod), _PRODUCT),
    **dict.fromkeys((ast.USub, ast.UAdd, ast.Invert, ast.Pow), _SIGN),
}
_KINDS: dict[type, int] = {
    **dict.fromkeys((ast.NamedExpr, ast.Yield, ast.YieldFrom), _WALRUS),
    ast.Lambda: _LAMBDA,
    ast.IfExp: _CONDITIONAL,
    ast.Compare: _COMPARISON,
}
_TAKING_BARE_TUPLES = (ast.Assign, ast.Return, ast.Yield)


class Speller:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines

    def statement(self, node: Statement) -> str:
        """Of a compound statement, only the line that ends in a colon."""
        if isinstance(node, ast.FunctionDef):
            returns = f" -> {self.expression(node.returns)}" if node.returns else ""
            return f"def {node.name}({self._parameters(node.args)}){returns}:"
        if isinstance(node, ast.ClassDef):
            return ast.unparse(syntax.rebuilt(node, body=[], decorator_list=[]))
        if isinstance(node, ast.If | ast.While):
            return f"{type(node).__name__.lower()} {self.expression(node.test)}:"
        if isinstance(node, ast.For):
            return f"for {self._bare(node.target)} in {self.expression(node.iter)}:"
        if isinstance(node, ast.With):
            return f"with {', '.join(ast.unparse(self._shell(item)) for item in node.items)}:"
        if isinstance(node, ast.ExceptHandler):
            caught = f" {self.expression(node.type)}" if node.type else ""
            return f"except{caught} as {node.name}:" if node.name else f"except{caught}:"
        if isinstance(node, ast.Try):
            return "try:"
        if isinstance(node, ast.Expr):
            return self.expression(node.value)
        return ast.unparse(self._shell(node))

    def expression(self, node: ast.expr) -> str:
        first, last = getattr(node, "lineno", 0), getattr(node, "end_lineno", None)
        if first and (first == last or isinstance(node, ast.Constant | ast.JoinedStr)):
            lines = [line.encode() for line in self._lines[first - 1 : last]]  # columns count bytes
            lines[-1] = lines[-1][: node.end_col_offset]
            lines[0] = lines[0][node.col_offset :]
            return " ".join(line.decode().strip() for line in lines)
        if isinstance(node, ast.Lambda):
            return (
                f"lambda {self._parameters(node.args)}".rstrip() + f": {self._child(node, 'body', node.body)}"
            )
        if isinstance(node, ast.Call) and [*map(type, node.args), *node.keywords] == [ast.GeneratorExp]:
            return self._child(node, "func", node.func) + self.expression(node.args[0])
        text = ast.unparse(self._shell(node))
        return text[1:-1] if _rank(node) == _WALRUS else text

    def _parameters(self, arguments: ast.arguments) -> str:
        defaults = syntax.defaults(arguments)

        def spelled(parameter: ast.arg) -> str:
            text = parameter.arg + (
                f": {self.expression(parameter.annotation)}" if parameter.annotation else ""
            )
            if parameter.arg not in defaults:
                return text
            return text + (" = " if parameter.annotation else "=") + self.expression(defaults[parameter.arg])

        texts = [*map(spelled, arguments.posonlyargs), *["/"][: len(arguments.posonlyargs)]]
        texts += map(spelled, arguments.args)
        if arguments.vararg or arguments.kwonlyargs:
            texts.append("*" + (spelled(arguments.vararg) if arguments.vararg else ""))
        texts += map(spelled, arguments.kwonlyargs)
        return ", ".join([*texts, f"**{spelled(arguments.kwarg)}"] if arguments.kwarg else texts)

    def _shell(self, node: Any) -> Any:
        """A copy of `node` whose expressions are names that hold their text."""

        def replaced(name: str, value: Any) -> Any:
            if isinstance(value, list):
                return [replaced(name, each) for each in value]
            if isinstance(value, ast.expr):
                return ast.Name(self._child(node, name, value))
            return self._shell(value) if isinstance(value, ast.keyword | ast.comprehension) else value

        shell = copy.copy(node)
        for name, value in ast.iter_fields(node):
            setattr(shell, name, replaced(name, value))
        shell.lineno, shell.simple = 0, 1  # which statements need to be printed as written
        return shell

    def _bare(self, node: ast.expr) -> str:
        if isinstance(node, ast.Tuple) and len(node.elts) > 1:
            return ", ".join(self._child(node, "elts", each) for each in node.elts)
        return self.expression(node)

    def _child(self, parent: ast.AST, field: str, node: ast.expr) -> str:
        if isinstance(node, ast.Tuple) and (
            isinstance(parent, _TAKING_BARE_TUPLES) or field in ("slice", "target")
        ):
            return self._bare(node)
        text = self.expression(node)
        return f"({text})" if _rank(node) < _lowest_rank(parent, field, node) else text


def _rank(node: ast.AST) -> int:
    """How tightly an expression binds."""
    if isinstance(node, ast.BoolOp | ast.BinOp | ast.UnaryOp):
        return _OPERATORS.get(type(node.op), _BITS)
    return _KINDS.get(type(node), _ATOM)


def _lowest_rank(parent: ast.AST, field: str, node: ast.expr) -> int:
    """The rank below which `node` needs parentheses in this place."""
    if field == "func" or (field == "value" and isinstance(parent, ast.Attribute | ast.Subscript)):
        return _ATOM
    if isinstance(parent, ast.BoolOp):
        return _NOT
    if isinstance(parent, ast.BinOp):
        is_chain = field == "left" and isinstance(node, ast.BinOp) and not isinstance(parent.op, ast.Pow)
        goes_on = is_chain and (_rank(parent) != _BITS or type(getattr(node, "op", None)) is type(parent.op))
        return _rank(parent) + (not goes_on)
    if isinstance(parent, ast.UnaryOp | ast.Compare):
        return _rank(parent) + 1
    if isinstance(parent, ast.Dict):
        is_spread = field == "values" and parent.keys[parent.values.index(node)] is None
        return _BITS if is_spread else _LAMBDA
    if isinstance(parent, ast.IfExp | ast.comprehension):
        return _CONDITIONAL if field == "orelse" else _OR
    return _BITS if isinstance(parent, ast.Starred) else _OR if isinstance(parent, ast.Slice) else _LAMBDA
