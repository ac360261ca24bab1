"""A program's own optimizer classes get the base that has TF1's protected methods."""

from __future__ import annotations

import ast
import re

from transforms import api
from transforms.analysis.facts import Frame
from transforms.analysis.optimizers import is_optimizer_class
from transforms.analysis.project import Module
from transforms.analysis.values import Instance, Node, Role, is_excluded, upstream
from transforms.api.rows import Kind
from transforms.findings import Code
from transforms.passes import blocks
from transforms.passes.context import Context
from transforms.rendering import constant, filled
from transforms.syntax import walk

_BASE = "tf2_support.CustomOptimizer"
_ASSIGNMENT = re.compile(r"(^|\.)(assign|scatter_)")
_IGNORES_VALUE = re.compile(r"(^|\.)(zeros_like|ones_like|shape|size|rank|handle)$")


def rewrite_optimizer_classes(context: Context) -> None:
    for module in context.modules:
        for node in module.nodes_of(ast.ClassDef):
            _rewrite_class(context, module, node)
    for module, call in context.calls_of("tf.init_scope"):
        if _only_finds_state(context, module, call):
            context.take(module, call, constant(""))
            item = module.parents[call]
            assert isinstance(item, ast.withitem)
            blocks.drop_item(context.editors[module], item)
    for frame in filter(_is_optimizer_method, context.facts.frames):
        _report_unordered_reads(context, frame)


def _is_optimizer_method(frame: Frame) -> bool:
    return isinstance(frame.receiver, Instance) and is_optimizer_class(frame.receiver.cls)


def _report_unordered_reads(context: Context, frame: Frame) -> None:
    """TF1 ran a read with no edge from an assignment first, as a rule. TF2 runs it where it is written."""
    assignments: dict[ast.AST, Node] = {}  # the latest of each, so those of this round of a loop
    for node in sorted((node for site in frame.sites for node in site.nodes), key=lambda node: node.time):
        is_assignment = node.is_effect and bool(_ASSIGNMENT.search(node.name) and node.inputs)
        operands = [source for source in node.inputs[is_assignment:] if source not in node.controls]
        reads = node.role is Role.TENSOR and node.whole is None and not _IGNORES_VALUE.search(node.name)
        for earlier in assignments.values() if reads else ():
            assert earlier.site and node.site
            if (
                earlier.inputs[0] in operands
                and earlier.line < node.line
                and not is_excluded(earlier.site.guards, node.site.guards)
                and earlier not in upstream([node])
            ):
                context.report(
                    frame.module,
                    node.expr,
                    Code.ENTANGLED_EFFECT,
                    f"this reads a variable that line {earlier.line} assigns, and nothing orders the two, "
                    "so TF1 mostly gave it the old value",
                    "read it above that line for the old value, or use the assignment's result for the new",
                )
        if is_assignment:
            assignments[node.expr] = node


def _only_finds_state(context: Context, module: Module, call: ast.Call) -> bool:
    """An `init_scope` block in an optimizer's method. Its variables are created outside the trace anyway."""
    item = module.parents[call]
    sites = [site for site in context.facts.sites if site.statement is module.parents.get(item)]
    return (
        isinstance(item, ast.withitem)
        and bool(sites)
        and all(_is_optimizer_method(site.frame) for site in sites)
        and not any(node.is_effect and s.time < node.time < s.end for s in sites for node in context.nodes)
    )


def _compare_stores(context: Context, module: Module, definition: ast.ClassDef) -> None:
    """`self._power.graph is not var.graph` is how an optimizer notices that it is used for a new model."""
    for comparison in (node for node in walk(definition) if isinstance(node, ast.Compare)):
        for side in (comparison.left, *comparison.comparators):
            if isinstance(side, ast.Attribute) and side.attr == "graph":
                context.take(module, side, filled("tf2_support.store_of({})", side.value))


def _rewrite_class(context: Context, module: Module, definition: ast.ClassDef) -> None:
    for base in definition.bases:
        row = api.all_rows().get(context.symbol(base) or "")
        if row is None or row.kind is not Kind.OPTIMIZER or row.target is None:
            continue
        context.take(
            module, base, constant(_BASE if row.name == "tf.train.Optimizer" else f"{_BASE}, {row.target}")
        )
        _compare_stores(context, module, definition)
        if any(context.calls_of("tf.enable_resource_variables")):
            context.editors[module].insert_after(definition, f"{definition.name}.resource_variables = True\n")
