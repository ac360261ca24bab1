"""Whether a layer's scope name can be its Keras name."""

from __future__ import annotations

import ast
import itertools
import re

from transforms import naming
from transforms.refine.declared.functions import Function
from transforms.refine.declared.survey import Survey

_NUMBER = "1"  # stands for any
_MOST_TEXTS = 64
_FIELD = re.compile(r"%[\d.]*[dis]|\{\d*(:\d*d)?\}")


def suits_keras(survey: Survey, function: Function, name: ast.expr, class_name: str) -> bool:
    """Keras takes no slash, and a name like those that it makes up would pass for one of them."""
    made_up = naming.snake_case(class_name.rpartition(".")[2])
    texts = _Texts(survey).of(function, name)
    return texts is not None and not any(
        "/" in text or re.fullmatch(rf"{made_up}(_\d+)?", text) for text in texts
    )


class _Texts:
    """The texts that an expression may give; None where that is not known."""

    def __init__(self, survey: Survey) -> None:
        self._survey = survey
        self._open: set[tuple[Function, str]] = set()

    def of(self, function: Function, expr: ast.expr) -> set[str] | None:
        match expr:
            case ast.Constant(value):
                return {value if isinstance(value, str) else "" if value is None else _NUMBER}
            case ast.Name(name) if (function, name) not in self._open and name in function.bindings:
                self._open.add((function, name))
                found = [self._bound(function, binding) for binding in function.bindings[name]]
                self._open.discard((function, name))
                return _union(found)
            case ast.BinOp(ast.Constant(str(template)), ast.Mod(), values):
                return self._filled(
                    function, template, values.elts if isinstance(values, ast.Tuple) else [values]
                )
            case ast.Call(ast.Attribute(ast.Constant(str(template)), "format"), values, []):
                return self._filled(function, template, values)
            case ast.BinOp(left, ast.Add(), right):
                return _joined([self.of(function, left), self.of(function, right)])
            case ast.JoinedStr(parts):
                return _joined([self.of(function, part) for part in parts])
            case ast.FormattedValue(inner) | ast.Call(ast.Name("str"), [inner]):
                return self.of(function, inner)
        return None

    def _filled(self, function: Function, template: str, values: list[ast.expr]) -> set[str] | None:
        fields = [match.group() for match in _FIELD.finditer(template)]
        literals = _FIELD.sub("\0", template).split("\0")
        is_reordered = any(re.match(r"\{\d", each) for each in fields) and len(fields) > 1
        if len(fields) != len(values) or is_reordered:
            return None
        pieces: list[set[str] | None] = [{literals[0]}]
        for each, value, literal in zip(fields, values, literals[1:], strict=True):
            pieces += [{_NUMBER} if re.search("[di]", each) else self.of(function, value), {literal}]
        return _joined(pieces)

    def _bound(self, function: Function, binding: ast.AST) -> set[str] | None:
        parents = function.module.parents
        if isinstance(binding, ast.arg):
            return _union(self._passed(function, binding.arg))
        match parents[binding], parents[parents[binding]]:
            case ast.Assign([ast.Name()], value), _:
                return self.of(function, value)
            case ast.For(_, ast.Call(ast.Name("range"))), _:
                return {_NUMBER}
            case ast.Tuple([first, _]), ast.For(_, ast.Call(ast.Name("enumerate"))) if first is binding:
                return {_NUMBER}
        return None

    def _passed(self, function: Function, parameter: str) -> list[set[str] | None]:
        found = []
        for module, mention in self._survey.functions.mentions(function):
            call, caller = module.parents[mention], self._survey.functions.holding(module, mention)
            if not (caller and isinstance(call, ast.Call)):
                return [None]
            given, default = function.arguments(call).get(parameter), function.defaults.get(parameter)
            found.append(self.of(caller, given) if given else self.of(function, default) if default else None)
        return found or [None]


def _union(options: list[set[str] | None]) -> set[str] | None:
    known = [texts for texts in options if texts is not None]
    return set().union(*known) if len(known) == len(options) else None


def _joined(pieces: list[set[str] | None]) -> set[str] | None:
    known = [texts for texts in pieces if texts is not None]
    joined = ["".join(parts) for parts in itertools.islice(itertools.product(*known), _MOST_TEXTS + 1)]
    return set(joined) if len(known) == len(pieces) and len(joined) <= _MOST_TEXTS else None
