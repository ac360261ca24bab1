"""Decides where a symbol's arguments are out of view, so that it needs its row's `stand_in`."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from typing import TypeVar

from transforms.analysis.values import Bound, External, options_of
from transforms.api.builders import spell
from transforms.api.rows import Call, Kind, Row, Unsupported
from transforms.passes.context import Context

_FUNCTIONS = (Kind.OP, Kind.RANDOM, Kind.EFFECT, Kind.LAYER, Kind.SCOPE, Kind.PYTHON, Kind.CELL)

_Node = TypeVar("_Node", bound=ast.AST)


class StandIns:
    def __init__(self, context: Context) -> None:
        self._context = context

    def for_call(self, row: Row, call: ast.Call) -> str | None:
        """The function to call with the arguments as they are, if `*` or `**` may hide some that change."""
        has_star = any(isinstance(given, ast.Starred) for given in call.args)
        has_stars = any(keyword.arg is None for keyword in call.keywords)
        if not (row.stand_in and row.kind in _FUNCTIONS):
            return None
        given = [row.renames.get(name, name) for name in _names_given(row, call)]
        if len(set(given)) < len(given):  # a wrapper hands on both the old and the new name
            return row.stand_in
        if not (has_star or has_stars):
            return None
        if row.rewrite and (has_star or not _can_pass_on(row, call)):
            return row.stand_in
        return row.stand_in if has_stars and self._has_loose_keyword(row) else None

    def for_value(self, row: Row) -> str | None:
        """What stands for the symbol where it is passed around."""
        if not (row.stand_in and row.kind in _FUNCTIONS):
            return row.target
        counts = self._positional_counts[row.name]
        if row.target and all(_is_alike(row, count) for count in counts) and not self._has_loose_keyword(row):
            return row.target
        return row.stand_in

    def _has_loose_keyword(self, row: Row) -> bool:
        return any(name in self._loose_words and not _is_alike(row, 0, name) for name in row.params)

    def _nodes_of(self, kind: type[_Node]) -> list[_Node]:
        modules = self._context.facts.project.modules.values()
        return [node for module in modules for node in module.nodes_of(kind)]

    @functools.cached_property
    def _loose_words(self) -> set[object]:
        """What may end up as a keyword: strings, and keywords that TensorFlow is not given at once."""
        words: set[object] = {node.value for node in self._nodes_of(ast.Constant)}
        for call in self._nodes_of(ast.Call):
            if not self._is_direct(call):
                words.update(keyword.arg for keyword in call.keywords)
        return words

    def _is_direct(self, call: ast.Call) -> bool:
        root = call.func.value if isinstance(call.func, ast.Attribute) else None
        values = self._context.facts.values_of(root) if root else []
        return bool(self._context.symbol(call.func) and values and isinstance(values[0], External))

    @functools.cached_property
    def _positional_counts(self) -> dict[str, set[int]]:
        """How many arguments each symbol gets by position, in calls that do not name it."""
        counts: dict[str, set[int]] = defaultdict(set)
        for call in self._nodes_of(ast.Call):
            given = 99 if any(isinstance(arg, ast.Starred) for arg in call.args) else len(call.args)
            values = [] if self._is_direct(call) else self._context.facts.values_of(call.func)
            for callee in (option for value in values for option in options_of(value)):
                count = given
                while isinstance(callee, Bound):
                    count += len(callee.args)
                    callee = callee.function
                if isinstance(callee, External):
                    counts[callee.canonical].add(count)
        return counts


def _is_alike(row: Row, positional: int, keyword: str | None = None) -> bool:
    """Whether the target takes so many arguments by position, and this keyword, as TF1 did."""
    if not row.rewrite:
        return keyword not in row.renames
    names = [*row.params[:positional], *filter(None, [keyword])]
    call = Call({name: name for name in names}, min(positional, len(row.params)))
    try:
        text = row.rewrite(call)
    except Unsupported:
        return False
    return text == spell(text.partition("(")[0], call)


def _names_given(row: Row, call: ast.Call) -> list[str]:
    return [*row.params[: len(call.args)], *filter(None, (keyword.arg for keyword in call.keywords))]


def _can_pass_on(row: Row, call: ast.Call) -> bool:
    """Whether the row's own rewrite takes a call with `**`."""
    assert row.rewrite
    named = _names_given(row, call)
    try:
        row.rewrite(Call({name: name for name in named}, len(call.args), ["**rest"]))
    except Unsupported:
        return False
    return True
