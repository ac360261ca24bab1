"""A program that has been rewritten, and is yet to be refined."""

from __future__ import annotations

import ast
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from transforms.analysis.project import Module, Project
from transforms.findings import Finding
from transforms.options import Options
from transforms.result import ModelForm


@dataclass
class Draft:
    """New code says `tf`, `keras` and `tf2_support`; their imports are added after the last refinement."""

    project: Project
    original: Project
    changed: set[str]  # the paths of the modules that the rewriter has changed
    options: Options
    is_complete: bool  # nothing in the program is left for a person
    findings: list[Finding] = field(default_factory=list)  # at lines of `original`
    models: list[ModelForm] = field(default_factory=list)

    @property
    def modules(self) -> list[Module]:
        return [module for path, module in self.project.modules.items() if path in self.changed]

    def update(self, texts: Mapping[str, str]) -> None:
        if texts:
            self.project = self.project.with_texts(dict(texts))
            self.changed.update(texts)


Refinement = Callable[[Draft], None]


def dotted(module: Module, expr: ast.AST) -> str:
    """`tf.nn.relu` for that name, whatever the module calls tensorflow. Empty if it is no dotted name."""
    parts = []
    while isinstance(expr, ast.Attribute):
        parts.append(expr.attr)
        expr = expr.value
    if not isinstance(expr, ast.Name):
        return ""
    return ".".join(["tf" if expr.id == module.tensorflow_alias else expr.id, *reversed(parts)])
