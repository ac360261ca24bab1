"""The text that makes a site's layer, and the text that applies it."""

from __future__ import annotations

import ast
import re
from collections.abc import Mapping

from transforms.refine.declared.functions import Function, support_name
from transforms.refine.declared.layouts import Layout
from transforms.refine.declared.scope_names import suits_keras
from transforms.refine.declared.sites import Role, Site
from transforms.refine.declared.survey import Survey
from transforms.rendering import Renderer

_SEEDS_PYTHON = re.compile(r"(?<![\w.])random\.seed\b|from random import .*(\bseed\b|\*)|import random as ")
_SEPARABLE = ("depthwise_initializer", "pointwise_initializer")


class Speller:
    def __init__(
        self, survey: Survey, models: Mapping[Function, Layout], classes: Mapping[Function, str]
    ) -> None:
        self._survey, self._models, self._classes = survey, models, classes
        # Keras's default initializer takes a number from `random`, which would shift the program's draws.
        self._seeds_python = any(_SEEDS_PYTHON.search(m.text) for m in survey.project.modules.values())

    def made(self, render: Renderer, function: Function, site: Site) -> str:
        statement = function.module.statement_of(site.call)
        if site.is_value:
            return render.editor.dedented(render.unchanged(site.call), statement)
        if site.callee:
            settings = self._in_order(site, site.settings, self._models[site.callee].settings)
            text = f"{self._class_of(render, site, site.callee)}({listed(render, settings)})"
        elif site.role is Role.KERAS:
            text = self._keras_layer(render, function, site)
        else:
            text = f"{site.class_name}({listed(render, site.settings)})"
        return render.editor.dedented(text, statement)

    def applied(self, render: Renderer, site: Site, reference: str) -> str:
        if site.is_value:
            return reference
        inputs = (
            self._in_order(site, site.inputs, self._models[site.callee].inputs)
            if site.callee
            else site.inputs
        )
        return f"{reference}({listed(render, inputs)})"

    def _class_of(self, render: Renderer, site: Site, callee: Function) -> str:
        match site.call.func:
            case ast.Attribute(module) if not callee.owner:
                return f"{render(module)}.{self._classes[callee]}"
            case ast.Name(name) if name != callee.name:  # imported under another name
                return name
        return self._classes[callee]

    @staticmethod
    def _in_order(
        site: Site, given: Mapping[str | int, ast.expr], parameters: list[str]
    ) -> dict[str | int, ast.expr]:
        """By position where they were, and still can be."""
        ordered: dict[str | int, ast.expr] = {}
        for position, name in enumerate(parameters):
            if name in given and given[name] in site.call.args and len(ordered) == position:
                ordered[position] = given[name]
        taken = parameters[: len(ordered)]
        return ordered | {
            name: value for name, value in given.items() if name in parameters and name not in taken
        }

    def _keras_layer(self, render: Renderer, function: Function, site: Site) -> str:
        flow, module = self._survey.flow, function.module
        settings = dict(site.settings)
        name, reuse = settings.pop("name", None), settings.pop("reuse", None)
        is_named_apart = reuse or (name and not suits_keras(self._survey, function, name, site.class_name))
        texts: dict[str | int, str] = {key: render(value) for key, value in settings.items()}
        for key in settings.keys() & {0, "units", "filters"}:
            if "Normalization" not in site.class_name and flow.may_be_float(module, settings[key]):
                texts[key] = f"int({texts[key]})"
        if "trainable" in settings and not flow.is_boolean(module, settings["trainable"]):
            texts["trainable"] = f"bool({texts['trainable']})"
        if self._seeds_python and site.class_name.startswith("keras.layers."):
            for key in _SEPARABLE if "Separable" in site.class_name else ("kernel_initializer",):
                texts.setdefault(key, "None")
        if not is_named_apart:
            return f"{site.class_name}({_joined(texts | ({'name': render(name)} if name else {}))})"
        outer: dict[str | int, str] = {
            0: render(name) if name else "None",
            1: f"{site.class_name}({_joined(texts)})",
        }
        return f"tf2_support.named({_joined(outer | ({'reuse': render(reuse)} if reuse else {}))})"


def listed(render: Renderer, arguments: Mapping[str | int, ast.expr]) -> str:
    spelled = {key: render(v) if hasattr(v, "lineno") else ast.unparse(v) for key, v in arguments.items()}
    return _joined(spelled)


def _joined(arguments: Mapping[str | int, str]) -> str:
    by_position = [text for key, text in arguments.items() if isinstance(key, int)]
    return ", ".join(
        [*by_position, *(f"{key}={text}" for key, text in arguments.items() if isinstance(key, str))]
    )


def without_once(render: Renderer, call: ast.Call) -> str:
    """Where a statement runs only once, a draw needs no record."""
    first, *rest = render.arguments(call)
    if isinstance(first, ast.Lambda) and not rest:
        return render.operand(first.body)
    return f"{render.operand(first)}({', '.join(map(render, rest))})"


def is_once_without_ops(function: Function, node: ast.AST) -> bool:
    is_once = isinstance(node, ast.Call) and support_name(function.module, node.func) == "once"
    return is_once and f"{function.module.tensorflow_alias}." not in ast.unparse(node)
