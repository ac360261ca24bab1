"""Gives the defaults of an `arg_scope` to the calls that it holds."""

from __future__ import annotations

import ast
import functools
from collections import Counter

from transforms.editing import Editor, Editors
from transforms.refine.declared.arg_scopes import Default, LocalScopes, local_scopes
from transforms.refine.declared.effects import Effects
from transforms.refine.declared.functions import keyword
from transforms.refine.declared.normal_forms import can_be_repeated, shared_values
from transforms.refine.declared.sites import SLIM_STATELESS, opening
from transforms.refine.declared.survey import Survey
from transforms.rendering import Renderer, constant

_MODE = "is_training"
_MOST_COPIES = 12  # more than these read worse than the block does


def pass_modes(survey: Survey, editors: Editors) -> None:
    """`is_training` leaves `normalizer_params`, to be an argument of each call of the layer."""
    effects = Effects(survey)
    for scopes in local_scopes(survey):
        function, editor = scopes.function, editors[scopes.function.module]
        users: dict[ast.Dict, list[ast.Call]] = {}
        for call in scopes.kernel_layers:
            if (entries := scopes.normalizer_entries(call)) and _MODE in _keys(entries):
                users.setdefault(entries, []).append(call)
        for entries, calls in users.items():
            place = _keys(entries).index(_MODE)
            mode = entries.values[place]
            if _has_no_other_use(scopes, entries) and can_be_repeated(effects, function, mode):
                editor.rewrites[entries] = functools.partial(_without_entry, entries=entries, place=place)
                for call in calls:
                    editor.appended[call][_MODE] = constant(f"{_MODE}={editor.source(mode)}")


def _keys(entries: ast.Dict) -> list[object]:
    return [getattr(key, "value", None) for key in entries.keys]


def _has_no_other_use(scopes: LocalScopes, entries: ast.Dict) -> bool:
    parents = scopes.function.module.parents
    uses: list[ast.AST] = [entries]
    if isinstance(assignment := parents[entries], ast.Assign):
        uses = [*scopes.function.loads_of(ast.unparse(assignment.targets[0]))]
    takers = {*scopes.kernel_layers, *map(opening, scopes.blocks)}
    return all(
        getattr(parents[use], "arg", "") == "normalizer_params" and parents[parents[use]] in takers
        for use in uses
    )


def _without_entry(render: Renderer, entries: ast.Dict, place: int) -> str:
    """The other entries keep their layout."""
    editor = render.editor
    starts = [editor.span(key)[0] for key in entries.keys if key]
    start, end = editor.span(entries)
    if place + 1 < len(starts):
        return editor.text[start : starts[place]] + editor.text[starts[place + 1] : end]
    before = editor.span(entries.values[place - 1])[1] if place else start + 1
    return editor.text[start:before] + (
        "}" if place == 0 else editor.text[editor.span(entries.values[place])[1] : end]
    )


def resolve_arg_scopes(survey: Survey, editors: Editors) -> None:
    """Where that would repeat too much, the block stays for the layers' constructors, without the mode."""
    for scopes in local_scopes(survey):
        editor = editors[scopes.function.module]
        normalized = {call: scopes.defaults(call, "batch_norm") for call in scopes.kernel_layers}
        if any(normalized.values()) and not scopes.is_whole_story:
            continue
        normalized = {
            call: found for call, found in normalized.items() if found and scopes.normalizer(call) != "None"
        }
        if scopes.blocks and all(_has_known_norm(scopes, call) for call in normalized):
            _Resolver(editor, scopes, normalized).write()


def _has_known_norm(scopes: LocalScopes, call: ast.Call) -> bool:
    is_known = scopes.normalizer_entries(call) or not scopes.value(call, "normalizer_params")
    return bool(is_known) and scopes.normalizer(call) == "batch_norm"


class _Resolver:
    """`normalized` has what the normalizers of layers take from the blocks."""

    def __init__(
        self, editor: Editor, scopes: LocalScopes, normalized: dict[ast.Call, dict[str, Default]]
    ) -> None:
        self._editor, self._scopes, self._normalized = editor, scopes, normalized
        self._given = {
            call: {key: default for key, default in scopes.defaults(call).items() if not keyword(call, key)}
            for call in scopes.function.calls
        }
        self._uses = Counter(
            d for found in (*self._given.values(), *normalized.values()) for d in found.values()
        )
        of_layers = [block for block in scopes.blocks if not scopes.listed(block) <= SLIM_STATELESS]
        copies = sum(count for d, count in self._uses.items() if d.block in of_layers and d.key != _MODE)
        has_comments = any(editor.comment_lines(opening(block)) for block in of_layers)
        takes_names = any(
            isinstance(scopes.value(call, "normalizer_params"), ast.Name) for call in normalized
        )
        self._staying = of_layers if copies > _MOST_COPIES or has_comments or takes_names else []
        self._names: dict[Default, str] = {}

    def _moves(self, default: Default) -> bool:
        return default.block not in self._staying or default.key == _MODE

    def write(self) -> None:
        taken: set[str] = set()
        for block in self._scopes.blocks:
            call = opening(block)
            if block in self._staying and any(given.arg != _MODE for given in call.keywords):
                self._editor.dropped.update(given for given in call.keywords if given.arg == _MODE)
                continue
            repeated = {d.key: d for d, count in self._uses.items() if d.block is block and count > 1}
            values = {key: default.value for key, default in repeated.items()}
            names, lines = shared_values(self._scopes.function, values, Renderer(self._editor), block, taken)
            self._names |= {repeated[key]: name for key, name in names.items()}
            self._editor.rewrites[block] = functools.partial(_opened_up, block=block, lines=lines)
        for call, defaults in self._given.items():
            added = {key: self._text(default) for key, default in defaults.items() if self._moves(default)}
            added |= self._for_normalizer(call) if call in self._normalized else {}
            for key, text in added.items():
                self._editor.appended[call][key] = constant(f"{key}={text}")

    def _text(self, default: Default) -> str:
        return self._names.get(default) or self._editor.source(default.value)

    def _for_normalizer(self, call: ast.Call) -> dict[str, str]:
        own = self._scopes.normalizer_entries(call)
        entries = {
            key: self._text(default)
            for key, default in self._normalized[call].items()
            if self._moves(default)
        }
        mode = entries.pop(_MODE, None)
        added = (
            {_MODE: mode} if mode and not keyword(call, _MODE) and not (own and _MODE in _keys(own)) else {}
        )
        if entries and own:
            self._editor.dropped.add(own)
            entries |= {str(k): self._editor.source(v) for k, v in zip(_keys(own), own.values, strict=True)}
        if entries:
            added["normalizer_params"] = (
                "{" + ", ".join(f'"{k}": {text}' for k, text in entries.items()) + "}"
            )
        return added


def _opened_up(render: Renderer, block: ast.With, lines: str) -> str:
    return lines + render.block(block.body)
