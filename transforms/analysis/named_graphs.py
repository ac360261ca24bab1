"""Graphs that are saved, loaded, or searched by name.

Each call leaves a *use* on its graph: a node that no op depends on, from which the passes learn what the
call was given, what it found (`whole`), or why it cannot be migrated.
"""

from __future__ import annotations

import ast
from collections.abc import Iterable

from transforms.analysis import exports, graphs, lookups, op_names
from transforms.analysis.facts import Facts, Graph
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.sessions import argument
from transforms.analysis.values import (
    Const,
    Creates,
    Node,
    Role,
    Value,
    is_none,
    nodes_in,
    options_of,
    text_in,
)
from transforms.api import graphs as api
from transforms.api.rows import Row

_PROBLEM, _ADVICE = "the problem", "the advice"


def call(machine: Machine, row: Row, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    name = row.name
    use = machine.made(Node(Role.GRAPH, expr, _graph_meant(machine, row, given, expr), name, given))
    use.graph.nodes.append(use)
    try:
        use.whole = _result(machine, use, arguments)
    except lookups.Unresolved as problem:
        use.arguments = given | {_PROBLEM: Const(problem.reason), _ADVICE: Const(problem.advice)}
    return use.whole or machine.opaque()


def uses(facts: Facts, *names: str) -> dict[ast.Call, list[Node]]:
    """Every execution of each call of these functions."""
    found: dict[ast.Call, list[Node]] = {}
    for node in facts.graph_uses:
        if node.name in names and isinstance(node.expr, ast.Call):
            found.setdefault(node.expr, []).append(node)
    return found


def is_found_by_name(value: Value) -> bool:
    """Whether a look-up gives the value, so that it gets to a run without the variable that held it."""
    nodes = nodes_in(value)
    calls = (use for node in nodes[:1] for use in node.graph.nodes if use.name in api.LOOKUPS and use.whole)
    return any(
        found in nodes and found.expr is not use.expr for use in calls for found in nodes_in(use.whole or use)
    )


def problem_of(executions: Iterable[Node]) -> tuple[Node, str, str] | None:
    """The first execution that cannot be migrated, with the message and the advice."""
    for use in executions:
        if message := text_in(use.arguments.get(_PROBLEM)):
            return use, message, text_in(use.arguments[_ADVICE]) or ""
    return None


def _graph_meant(machine: Machine, row: Row, given: dict[str, Value], expr: ast.AST) -> Graph:
    """That of the first argument, or the current one. An argument that names another is marked switched."""
    facts = machine.facts
    facts.switched.discard(expr)
    first = given.get(row.params[0])
    owners = [node for node in nodes_in(first) if node.role in (Role.GRAPH, Role.SESSION)] if first else []
    if not owners or owners[-1].graph is machine.graph:
        return machine.graph
    if isinstance(expr, ast.Call) and (written := next(iter([*expr.args, *expr.keywords]), None)):
        owner = written.value if isinstance(written, ast.keyword) else written
        facts.switched.add(owner)
        if row.name in (api.LOAD_SAVED_MODEL, api.GRAPH_DEF, api.OPERATIONS) or lookups.loads(
            owners[-1].graph
        ):
            holder = owner.value if isinstance(owner, ast.Attribute) and owner.attr == "graph" else owner
            facts.tested.update(option for value in facts.values_of(holder) for option in options_of(value))
    return owners[-1].graph


def _result(machine: Machine, use: Node, arguments: Arguments) -> Value:
    given = use.arguments
    if arguments.spread and use.name not in api.EVALUATIONS:
        raise lookups.Unresolved(f"the arguments of {use.name} are not all in view", "write each one out")
    match use.name:
        case name if name in api.LOOKUPS:
            return lookups.look_up(machine, use)
        case api.GRAPH_DEF | api.OPERATIONS:
            machine.site.needs_variables = True  # so the steps have been traced
        case api.IMPORT_GRAPH | api.IMPORT_META_GRAPH | api.LOAD_SAVED_MODEL:
            return _load(machine, use)
        case api.TENSOR_INFO if "tensor" in given:
            return given["tensor"]
        case api.SIGNATURE | api.PREDICT_SIGNATURE:
            exports.record_signature(machine, use)
        case api.FREEZE | api.FREEZE_TOOL:
            exports.check_freezing(machine, use)
        case name if name in api.EVALUATIONS:
            use.members = [
                node for node in graphs.members(use.graph, "summaries") if node.name != "unresolved"
            ]
    return machine.opaque()


def _load(machine: Machine, use: Node) -> Value:
    """A graph that is connected to the program's tensors is an op. Any other is only called."""
    given = use.arguments
    if not is_none(given.get("import_scope")):
        raise lookups.Unresolved("import_scope renames the loaded graph", "load it into a graph of its own")
    if use.name == api.IMPORT_META_GRAPH and (
        own := [n for n in use.graph.nodes if n.creates & Creates.STATE]
    ):
        savers = [node for node in use.graph.nodes if node.name == "tf.train.Saver"]
        if (
            savers
            and savers[0].time > own[-1].time
            and not argument(savers[0].expr, ["var_list"], "var_list")
        ):
            return machine.node(Role.CHECKPOINT, use.expr)
        if is_none(given.get("input_map")):
            raise lookups.Unresolved(
                "this loads a second copy of the model beside the one that the program builds",
                "restore the model that is built, with a tf.train.Saver",
            )
    if connected := nodes_in(*filter(None, [given.get("input_map")])):
        use.members = [machine.op(use.expr, connected, use.name)]
        use.members[0].varies = True
        op_names.keep_names(use.members)
        return use.members[0]
    if is_none(given.get("return_elements")):
        return machine.opaque()
    return lookups.loaded_tensor(machine, use)
