"""Keras layers without weights, which a model can make once along with the others."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Collection

from transforms import naming
from transforms.editing import Editor
from transforms.refine.declared.functions import Function, support_name
from transforms.refine.declared.sites import by_key
from transforms.refine.declared.spelling import listed
from transforms.refine.draft import dotted
from transforms.rendering import Renderer, Rewrite, constant
from transforms.syntax import argument_values, walk

_WEIGHTLESS = re.compile(r"keras\.layers\.(\w+Pooling\dD|Flatten)")


def declare_weightless(
    editor: Editor, function: Function, taken: Collection[str]
) -> tuple[str, dict[ast.AST, Rewrite]]:
    """Lines for `__init__`, and the rewrites that use them. Layers with the same settings are one."""
    makers = {call.func: text for call in function.calls if (text := _maker(editor, function, call))}
    kinds = {text: "pool" if "Pooling" in text else "flatten" for text in makers.values()}
    counts, seen, names = Counter(kinds.values()), Counter[str](), {}
    for text, kind in kinds.items():
        seen[kind] += 1
        names[text] = naming.fresh(f"{kind}{seen[kind]}" if counts[kind] > 1 else kind, taken)
    lines = "".join(f"self.{name} = {text}\n" for text, name in names.items())
    return lines, {call: constant(f"self.{names[text]}") for call, text in makers.items()}


def _maker(editor: Editor, function: Function, call: ast.Call) -> str | None:
    """What makes the layer that the call applies, if its settings are constants."""
    if support_name(function.module, call.func) == "flatten" and len(call.args) == 1 and not call.keywords:
        return "keras.layers.Flatten()"
    if not isinstance(maker := call.func, ast.Call):
        return None
    name = dotted(function.module, maker.func)
    parts = (node for value in argument_values(maker) for node in walk(value))
    if not _WEIGHTLESS.fullmatch(name) or any(isinstance(node, ast.Name) for node in parts):
        return None
    settings = {key: value for key, value in by_key(maker).items() if key != "autocast"}
    return f"{name}({listed(Renderer(editor), settings)})"
