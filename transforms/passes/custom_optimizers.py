"""A program's own optimizer classes get the base that has TF1's protected methods."""

from __future__ import annotations

import ast

from transforms import api
from transforms.analysis.optimizers import is_optimizer_class
from transforms.analysis.project import Module
from transforms.analysis.values import Instance
from transforms.api.rows import Kind
from transforms.passes import blocks
from transforms.passes.context import Context
from transforms.rendering import constant

_BASE = "tf2_support.CustomOptimizer"


def rewrite_optimizer_classes(context: Context) -> None:
    for module in context.modules:
        for node in ast.walk(module.tree):
            if isinstance(node, ast.ClassDef):
                _rewrite_class(context, module, node)
    for module, call in context.calls_of("tf.init_scope"):
        if _only_finds_state(context, module, call):
            context.take(module, call, constant(""))
            item = module.parents[call]
            assert isinstance(item, ast.withitem)
            blocks.drop_item(context.editors[module], item)


def _only_finds_state(context: Context, module: Module, call: ast.Call) -> bool:
    """An `init_scope` block in an optimizer's method. Its variables are created outside the trace anyway."""
    item = module.parents[call]
    sites = [site for site in context.facts.sites if site.statement is module.parents.get(item)]
    receivers = [site.frame.receiver for site in sites]
    return (
        isinstance(item, ast.withitem)
        and bool(sites)
        and all(isinstance(receiver, Instance) and is_optimizer_class(receiver.cls) for receiver in receivers)
        and not any(node.is_effect and s.time < node.time < s.end for s in sites for node in context.nodes)
    )


def _rewrite_class(context: Context, module: Module, definition: ast.ClassDef) -> None:
    for base in definition.bases:
        row = api.all_rows().get(context.symbol(base) or "")
        if row is None or row.kind is not Kind.OPTIMIZER or row.target is None:
            continue
        context.take(
            module, base, constant(_BASE if row.name == "tf.train.Optimizer" else f"{_BASE}, {row.target}")
        )
        if any(context.calls_of("tf.enable_resource_variables")):
            context.editors[module].insert_after(definition, f"{definition.name}.resource_variables = True\n")
