"""Keras layers without weights, which a model can make once along with the others."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Collection

from transforms import naming
from transforms.editing import Editor
from transforms.refine.declared.functions import Function
from transforms.refine.declared.sites import by_key
from transforms.refine.declared.spelling import listed
from transforms.refine.draft import dotted
from transforms.rendering import Renderer, Rewrite, constant


def declare_weightless(
    editor: Editor, function: Function, taken: Collection[str]
) -> tuple[str, dict[ast.AST, Rewrite]]:
    """Lines for `__init__`, and the rewrites that use them. Layers with the same settings are one."""
    makers = {
        call: f"{dotted(function.module, call.func)}({listed(Renderer(editor), _settings(call))})"
        for call in function.calls
        if _kind(function, call) and getattr(function.module.parents[call], "func", None) is call
    }
    kinds = {text: _kind(function, call) for call, text in makers.items()}
    counts, seen, names = Counter(kinds.values()), Counter[str](), {}
    for text, kind in kinds.items():
        seen[kind] += 1
        names[text] = naming.fresh(f"{kind}{seen[kind]}" if counts[kind] > 1 else kind, taken)
    lines = "".join(f"self.{name} = {text}\n" for text, name in names.items())
    return lines, {call: constant(f"self.{names[text]}") for call, text in makers.items()}


def _settings(call: ast.Call) -> dict[str | int, ast.expr]:
    """A NamedModel keeps its layers from casting."""
    return {key: value for key, value in by_key(call).items() if key != "autocast"}


def _kind(function: Function, call: ast.Call) -> str:
    name = dotted(function.module, call.func)
    parts = (node for value in (*call.args, *call.keywords) for node in ast.walk(value))
    if not name.startswith("keras.layers.") or any(isinstance(node, ast.Name) for node in parts):
        return ""
    return "pool" if "Pooling" in name else "flatten" if name.endswith(".Flatten") else ""
