"""Gives the defaults of an `arg_scope` to the calls that it holds, where those are all that it reaches."""

from __future__ import annotations

import ast
import functools
from dataclasses import dataclass

from transforms.editing import Editor, Editors
from transforms.refine.declared.effects import Effects
from transforms.refine.declared.functions import Function, keyword, support_name
from transforms.refine.declared.normal_forms import can_be_repeated, shared_values
from transforms.refine.declared.sites import (
    SLIM_CHAINS,
    SLIM_CLASSES,
    SLIM_KERNELS,
    SLIM_STATELESS,
    opened_by,
    opening,
)
from transforms.refine.declared.survey import Survey
from transforms.rendering import Renderer, constant
from transforms.syntax import start_of, walk

_SCOPED = frozenset({*SLIM_CLASSES, *SLIM_CHAINS, *SLIM_STATELESS, "arg_scope"})
_MODE = "is_training"


@dataclass(frozen=True)
class _Default:
    value: ast.expr
    block: ast.With
    key: str


def listed_functions(survey: Survey) -> set[str]:
    """The support functions that some `arg_scope` has defaults for."""
    lists = ((module, call.args[0]) for module, call in survey.support_calls("arg_scope") if call.args)
    origins = (origin for module, listed in lists for origin in survey.flow.origins(module, listed))
    return {support_name(module, node) for module, node in origins}


def resolve_arg_scopes(survey: Survey, editors: Editors) -> None:
    effects = Effects(survey)
    found = {
        f: [n for n in f.nodes if isinstance(n, ast.With) and opened_by(f.module, n) == "arg_scope"]
        for f in survey.traced
    }
    local = {
        f: blocks
        for f, blocks in found.items()
        if blocks and all(_is_local(survey, effects, f, b) for b in blocks)
    }
    all_are_local = sum(map(len, local.values())) == len(survey.support_calls("arg_scope"))
    for function, blocks in local.items():
        given = {call: _defaults(function, blocks, call, _applied(function, call)) for call in function.calls}
        norms = {
            call: _defaults(function, blocks, call, "batch_norm")
            for call in function.calls
            if _takes_normalizer(function, call)
        }
        normalized = {
            call: defaults
            for call, defaults in norms.items()
            if defaults and _normalizer(function, call, given[call]) != "None"
        }
        is_known = all(_has_known_norm(function, call, given[call]) for call in normalized)
        if is_known and (all_are_local or not any(norms.values())):
            _Resolver(editors[function.module], function, given, normalized).write(blocks)


def _is_local(survey: Survey, effects: Effects, function: Function, block: ast.With) -> bool:
    call, module = opening(block), function.module
    match call.args:
        case [ast.List(listed) | ast.Tuple(listed)] if all(
            support_name(module, each) in _SCOPED for each in listed
        ):
            if function.keeps_result(block) or not all(
                k.arg and can_be_repeated(effects, function, k.value) for k in call.keywords
            ):
                return False
        case _:
            return False
    inside = [node for statement in block.body for node in walk(statement)]
    callees = filter(None, (survey.functions.resolve(module, node) for node in inside))
    if any(
        support_name(f.module, node) in _SCOPED for f in survey.reached_from(callees) for node in walk(f.node)
    ):
        return False
    calls = [node for node in inside if isinstance(node, ast.Call)]
    scoped = [each for each in calls if support_name(module, each.func) in _SCOPED]
    others = (each for each in calls if each not in scoped and not support_name(module, each.func))
    is_explicit = all(k.arg for each in scoped for k in each.keywords) and {*scoped} <= {*function.calls}
    return is_explicit and all(effects.is_followed(module, each) for each in others)


def _applied(function: Function, call: ast.Call) -> str:
    """The function whose defaults the call takes."""
    name = support_name(function.module, call.func)
    position = {"repeat": 2, "stack": 1}.get(name)
    return (
        name
        if position is None or len(call.args) <= position
        else support_name(function.module, call.args[position])
    )


def _takes_normalizer(function: Function, call: ast.Call) -> bool:
    return _applied(function, call) in SLIM_KERNELS


def _defaults(function: Function, blocks: list[ast.With], call: ast.Call, name: str) -> dict[str, _Default]:
    around = function.around(call)
    holding = [block for block in blocks if not {*block.body}.isdisjoint(around)]
    return {
        str(given.arg): _Default(given.value, block, str(given.arg))
        for block in sorted(holding, key=start_of)
        if any(support_name(function.module, node) == name for node in walk(opening(block).args[0])) and name
        for given in opening(block).keywords
    }


def _value(call: ast.Call, defaults: dict[str, _Default], key: str) -> ast.expr | None:
    return keyword(call, key) or (defaults[key].value if key in defaults else None)


def _normalizer(function: Function, call: ast.Call, defaults: dict[str, _Default]) -> str:
    value = _value(call, defaults, "normalizer_fn")
    return "None" if value is None else support_name(function.module, value) or ast.unparse(value)


def _has_known_norm(function: Function, call: ast.Call, defaults: dict[str, _Default]) -> bool:
    parameters = _value(call, defaults, "normalizer_params")
    is_literal = isinstance(parameters, ast.Dict) and all(
        isinstance(key, ast.Constant) for key in parameters.keys
    )
    return _normalizer(function, call, defaults) == "batch_norm" and (parameters is None or is_literal)


class _Resolver:
    def __init__(
        self,
        editor: Editor,
        function: Function,
        given: dict[ast.Call, dict[str, _Default]],
        normalized: dict[ast.Call, dict[str, _Default]],
    ) -> None:
        self._editor, self._function, self._normalized = editor, function, normalized
        self._given = {
            call: {k: d for k, d in found.items() if not keyword(call, k)} for call, found in given.items()
        }
        self._names: dict[_Default, str] = {}

    def write(self, blocks: list[ast.With]) -> None:
        used = [d for found in (*self._given.values(), *self._normalized.values()) for d in found.values()]
        taken: set[str] = set()
        for block in blocks:
            repeated = {d.key: d for d in used if d.block is block and used.count(d) > 1}
            values = {
                key: default.value
                for key, default in repeated.items()
                if key != "normalizer_params" or not self._normalized
            }
            names, lines = shared_values(self._function, values, Renderer(self._editor), block, taken)
            self._names |= {repeated[key]: name for key, name in names.items()}
            self._editor.rewrites[block] = functools.partial(_opened_up, block=block, lines=lines)
        for call, defaults in self._given.items():
            added = {key: self._text(default) for key, default in defaults.items()}
            if call in self._normalized:
                added["normalizer_params"] = self._norm_parameters(call, defaults)
            self._editor.appended[call].update(
                {key: constant(f"{key}={text}") for key, text in added.items()}
            )

    def _text(self, default: _Default) -> str:
        return self._names.get(default) or self._editor.source(default.value)

    def _norm_parameters(self, call: ast.Call, defaults: dict[str, _Default]) -> str:
        entries = {key: self._text(default) for key, default in self._normalized[call].items()}
        if isinstance(own := _value(call, defaults, "normalizer_params"), ast.Dict):
            self._editor.dropped.add(own)
            pairs = zip(own.keys, own.values, strict=True)
            entries |= {getattr(key, "value", ""): self._editor.source(value) for key, value in pairs}
        return "{" + ", ".join(f'"{key}": {text}' for key, text in entries.items()) + "}"


def _opened_up(render: Renderer, block: ast.With, lines: str) -> str:
    return lines + render.block(block.body)


def pass_modes(survey: Survey, editors: Editors) -> None:
    """`is_training` leaves `normalizer_params`, to be an argument of each call of the layer."""
    effects = Effects(survey)
    for function in survey.traced:
        editor = editors[function.module]
        users: dict[ast.AST | None, list[ast.Call]] = {}
        for call in function.calls:
            value = keyword(call, "normalizer_params") if _takes_normalizer(function, call) else None
            users.setdefault(
                function.only_value(value.id) if isinstance(value, ast.Name) else value, []
            ).append(call)
        for parameters, calls in users.items():
            if not isinstance(parameters, ast.Dict) or not all(
                isinstance(k, ast.Constant) for k in parameters.keys
            ):
                continue
            entries = {
                getattr(k, "value", None): (k, v)
                for k, v in zip(parameters.keys, parameters.values, strict=True)
            }
            is_inline = isinstance(holder := function.module.parents[parameters], ast.keyword)
            is_only_use = is_inline or len(
                function.loads_of(ast.unparse(getattr(holder, "targets", [holder])[0]))
            ) == len(calls)
            if (
                _MODE in entries
                and is_only_use
                and (is_inline or can_be_repeated(effects, function, entries[_MODE][1]))
            ):
                mode = editor.source(entries.pop(_MODE)[1])
                rest = ", ".join(
                    f"{editor.source(key or value)}: {editor.source(value)}"
                    for key, value in entries.values()
                )
                editor.replace(parameters, "{" + rest + "}")
                editor.dropped.update([parameters] if is_inline and not rest else [])
                for call in calls:
                    editor.appended[call][_MODE] = constant(f"{_MODE}={mode}")
