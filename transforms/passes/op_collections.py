"""Warns where the program may take only some of its own ops from a collection. A step runs them all."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from transforms.analysis.facts import Facts
from transforms.analysis.graphs import UNKNOWN_SCOPE
from transforms.analysis.values import CHANGE, Node, is_none, is_op, nodes_in, text_in, upstream
from transforms.findings import Code, Finding
from transforms.passes.mistakes import warning


def find_mistakes(facts: Facts) -> Iterator[Finding]:
    for graph in facts.graphs:
        readers = [node for node in graph.nodes if node.name == "tf.get_collection" and _ops_in(node)]
        reached = upstream(nodes_in(*(run.fetch for run in graph.runs))) if readers else set()
        for reader in (reader for reader in readers if reader in reached):
            if _may_leave_some_out(reader) or any(_selects_from(node, reader) for node in reached):
                message = "the migration runs every op that this may give, and TF1 perhaps only some"
                advice = "keep the ops that are to run in a list of their own"
                yield warning(reader.site, reader.expr, Code.EFFECT_ALWAYS_RUNS, message, advice)


def _ops_in(reader: Node) -> list[tuple[Node, Node]]:
    """Each entry with its op. The updates of batch norm are none: a step applies those that it finds."""
    entries = (entry for entry in reader.members if entry.name == "add_to_collection")
    return [(entry, op) for entry in entries for op in entry.inputs if is_op(op) and op.certain_effects]


def _may_leave_some_out(reader: Node) -> bool:
    key, scope = reader.collections_read[0], reader.arguments.get("scope")
    if any(member.name == CHANGE for member in reader.members):
        return True
    for entry, op in _ops_in(reader):
        guards = entry.site.guards if entry.site else ()
        is_optional = any(guard.is_branch and guard.since > op.time for guard in guards)
        if is_optional or key is None or entry not in reader.graph.collections[key]:
            return True
    if is_none(scope):
        return False
    prefix = scope.scope if isinstance(scope, Node) else text_in(scope)
    is_known = prefix is not None and UNKNOWN_SCOPE not in prefix
    return not (is_known and all(entry.scope.startswith(prefix or "") for entry, _ in _ops_in(reader)))


def _selects_from(node: Node, reader: Node) -> bool:
    return isinstance(node.expr, ast.Subscript) and node.whole is reader
