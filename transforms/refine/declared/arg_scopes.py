"""What each call takes from the `arg_scope` blocks of its own function."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import NamedTuple

from transforms.refine.declared.effects import Effects
from transforms.refine.declared.functions import Function, keyword, support_name
from transforms.refine.declared.normal_forms import can_be_repeated
from transforms.refine.declared.sites import (
    SLIM_CHAINS,
    SLIM_CLASSES,
    SLIM_KERNELS,
    SLIM_STATELESS,
    opened_by,
    opening,
)
from transforms.refine.declared.survey import Survey
from transforms.syntax import start_of, walk

_SCOPED = frozenset({*SLIM_CLASSES, *SLIM_CHAINS, *SLIM_STATELESS, "arg_scope"})


class Default(NamedTuple):
    value: ast.expr
    block: ast.With
    key: str


@dataclass
class LocalScopes:
    """`blocks` is empty unless each of the function's blocks reaches nothing but the calls that it holds."""

    function: Function
    blocks: list[ast.With]
    is_whole_story: bool = False  # no block of the program reaches further

    def applied(self, call: ast.Call) -> str:
        """The function whose defaults the call takes."""
        name = support_name(self.function.module, call.func)
        position = {"repeat": 2, "stack": 1}.get(name)
        if position is None or len(call.args) <= position:
            return name
        return support_name(self.function.module, call.args[position])

    def listed(self, block: ast.With) -> set[str]:
        return {support_name(self.function.module, node) for node in walk(opening(block).args[0])} - {""}

    def defaults(self, call: ast.Call, name: str | None = None) -> dict[str, Default]:
        """Those for the call's own function, or for `name` at its place."""
        around = self.function.around(call)
        return {
            str(given.arg): Default(given.value, block, str(given.arg))
            for block in sorted(self.blocks, key=start_of)
            if not {*block.body}.isdisjoint(around) and (name or self.applied(call)) in self.listed(block)
            for given in opening(block).keywords
        }

    def value(self, call: ast.Call, key: str) -> ast.expr | None:
        default = self.defaults(call).get(key)
        return keyword(call, key) or (default.value if default else None)

    @property
    def kernel_layers(self) -> list[ast.Call]:
        return [call for call in self.function.calls if self.applied(call) in SLIM_KERNELS]

    def normalizer(self, call: ast.Call) -> str:
        value = self.value(call, "normalizer_fn")
        return "None" if value is None else support_name(self.function.module, value) or ast.unparse(value)

    def normalizer_entries(self, call: ast.Call) -> ast.Dict | None:
        """The literal that the layer's `normalizer_params` come from."""
        value = self.value(call, "normalizer_params")
        value = self.function.only_value(value.id) if isinstance(value, ast.Name) else value
        is_literal = isinstance(value, ast.Dict) and all(isinstance(k, ast.Constant) for k in value.keys)
        return value if isinstance(value, ast.Dict) and is_literal else None


def local_scopes(survey: Survey) -> list[LocalScopes]:
    effects, found = Effects(survey), []
    for function in survey.traced:
        statements = (node for node in function.nodes if isinstance(node, ast.With))
        blocks = [block for block in statements if opened_by(function.module, block) == "arg_scope"]
        is_local = all(_is_local(survey, effects, function, block) for block in blocks)
        found.append(LocalScopes(function, blocks if is_local else []))
    is_whole_story = sum(len(scopes.blocks) for scopes in found) == len(survey.support_calls("arg_scope"))
    for scopes in found:
        scopes.is_whole_story = is_whole_story
    return found


def listed_functions(survey: Survey) -> set[str]:
    """The support functions that some `arg_scope` has defaults for."""
    lists = ((module, call.args[0]) for module, call in survey.support_calls("arg_scope") if call.args)
    origins = (origin for module, listed in lists for origin in survey.flow.origins(module, listed))
    return {support_name(module, node) for module, node in origins}


def _is_local(survey: Survey, effects: Effects, function: Function, block: ast.With) -> bool:
    call, module = opening(block), function.module
    listed = getattr(call.args[0], "elts", None) if len(call.args) == 1 else None
    if listed is None or any(support_name(module, each) not in _SCOPED for each in listed):
        return False
    is_steady = all(given.arg and can_be_repeated(effects, function, given.value) for given in call.keywords)
    if function.keeps_result(block) or not is_steady:
        return False
    inside = [node for statement in block.body for node in walk(statement)]
    callees = survey.reached_from(filter(None, (survey.functions.resolve(module, node) for node in inside)))
    if any(support_name(f.module, node) in _SCOPED for f in callees for node in walk(f.node)):
        return False
    calls = [node for node in inside if isinstance(node, ast.Call)]
    scoped = [each for each in calls if support_name(module, each.func) in _SCOPED]
    others = (each for each in calls if not support_name(module, each.func))
    is_explicit = all(k.arg for each in scoped for k in each.keywords) and {*scoped} <= {*function.calls}
    return is_explicit and all(effects.is_followed(module, each) for each in others)
