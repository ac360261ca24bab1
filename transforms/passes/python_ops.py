"""Prepares an Estimator program by marking the Python ops that only some steps need as stateless."""

from __future__ import annotations

import ast
from collections import defaultdict

from transforms.analysis.facts import Run
from transforms.analysis.sessions import argument
from transforms.analysis.values import Node, Role, nodes_in, upstream
from transforms.api import all_rows
from transforms.passes.context import Context
from transforms.rendering import constant

_PY_FUNC = "tf.py_func"


def relax_python_ops(context: Context) -> None:
    """A step runs a stateful op whether or not it uses the result, and a stateless one only if it does."""
    by_call: dict[ast.AST, list[Node]] = defaultdict(list)
    for node in context.nodes:
        if node.name == _PY_FUNC and node.is_effect:
            by_call[node.expr].append(node)
    if not by_call:
        return
    fetched = upstream(nodes_in(*(trace.fetch for trace in context.facts.traces)))
    run_for_effect = {
        source
        for node in context.nodes
        for source in (node.inputs if node.role is Role.OPERATION and not node.is_effect else node.controls)
    }
    run_for_effect.update(nodes_in(*(run.fetch for run in context.facts.runs if not _is_kept(run))))
    for call, nodes in by_call.items():
        # With constant inputs, a stateless op would be computed once and for all.
        is_function = all(any(source.varies for source in node.inputs) for node in nodes)
        is_optional = any(node.graph.is_traced and node not in fetched for node in nodes)
        is_set = argument(call, all_rows()[_PY_FUNC].params, "stateful") is not None
        if is_function and is_optional and not is_set and run_for_effect.isdisjoint(nodes):
            assert nodes[0].site
            context.editor(nodes[0].site).appended[call]["stateful"] = constant("stateful=False")


def _is_kept(run: Run) -> bool:
    """Whether the whole result gets a name, so that the step returns all that was fetched."""
    parent = run.site.frame.module.parents[run.call]
    return isinstance(parent, ast.Assign) and isinstance(parent.targets[0], ast.Name)
