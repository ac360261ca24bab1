"""Sessions, and every other way in which a program runs its graph."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from transforms.analysis import graphs, hooks
from transforms.analysis.facts import Graph, Run, Style
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    GRAPH_ROLES,
    Node,
    Role,
    Value,
    has_role,
    is_none,
    nodes_in,
)
from transforms.api import all_rows, structure

BY_NAME = ("get_tensor_by_name", "as_graph_element")


def argument(call: ast.AST, params: Sequence[str], name: str) -> ast.expr | None:
    """The expression that a call gives for a parameter."""
    if not isinstance(call, ast.Call):
        return None
    for parameter, given in zip(params, call.args, strict=False):
        if isinstance(given, ast.Starred):
            break
        if parameter == name:
            return given
    return next((keyword.value for keyword in call.keywords if keyword.arg == name), None)


def mark_root(machine: Machine) -> None:
    machine.site.is_root = machine.site.needs_variables = True


def graph_of(machine: Machine, graph: Graph, expr: ast.AST) -> Node:
    return machine.made(Node(Role.GRAPH, expr, graph))


def _session(machine: Machine, name: str, graph: Graph, expr: ast.AST) -> Node:
    mark_root(machine)
    session = machine.node(Role.SESSION, expr, name=name)
    session.graph = graph
    return session


def record(
    machine: Machine, call: ast.AST, style: str, fetch_expr: ast.expr | None, fetch: Value
) -> Run | None:
    """Only a call that is written out can be rewritten, so no other counts as a run."""
    mark_root(machine)
    if not isinstance(call, ast.Call):
        return None
    found = Run(machine.site, call, style, fetch_expr, fetch)
    machine.facts.runs.append(found)
    fetched = nodes_in(fetch)
    graph = fetched[0].graph if fetched else machine.graph
    graph.runs.append(found)
    return found


def run(machine: Machine, session: Node | None, arguments: Arguments, expr: ast.AST) -> Value:
    params = ("fetches", "feed_dict")
    given = arguments.named(params)
    found = record(
        machine,
        expr,
        Style.SESSION,
        argument(expr, params, "fetches"),
        given.get("fetches", machine.opaque()),
    )
    if found:
        found.feed_expr = argument(expr, params, "feed_dict")
        found.feed = given.get("feed_dict")
        found.session = session
        found.watched = session.members if session else []
    return machine.opaque()


def evaluate(machine: Machine, fetch: Value, arguments: Arguments, expr: ast.AST) -> Value:
    """`tensor.eval()` and `op.run()`."""
    takes_no_feed = arguments.args and has_role(arguments.args[0], Role.SESSION)  # Variable.eval(session)
    params = ("session",) if takes_no_feed else ("feed_dict", "session")
    method = expr.func if isinstance(expr, ast.Call) else None
    found = record(
        machine, expr, Style.EVAL, method.value if isinstance(method, ast.Attribute) else None, fetch
    )
    if found:
        found.feed_expr = argument(expr, params, "feed_dict")
        found.feed = arguments.named(params).get("feed_dict")
    return machine.opaque()


def call(machine: Machine, name: str, given: dict[str, Value], arguments: Arguments, expr: ast.AST) -> Value:
    chosen = [node.graph for node in nodes_in(*given.values()) if node.role is Role.GRAPH]
    graph = chosen[0] if chosen else machine.graph
    if name in structure.SESSIONS:
        session = _session(machine, name, graph, expr)
        if name == "tf.InteractiveSession":
            machine.sessions.insert(0, session)
        return session
    if name in structure.SESSION_CONFIGS:
        return machine.node(Role.SESSION_CONFIG, expr, name=name)
    if name in structure.INITIALIZERS:
        machine.site.needs_variables = True
        machine.inspect(*given.values())
        initializer = machine.node(Role.INITIALIZER, expr, name=name)
        initializer.arguments = given
        return initializer
    match name:
        case "tf.Graph":
            machine.site.is_root = True
            return graph_of(machine, machine.new_graph(machine.site), expr)
        case "tf.get_default_graph":
            return graph_of(machine, graph, expr)
        case "tf.reset_default_graph":
            mark_root(machine)
            machine.new_default_graph(machine.site)
        case "tf.get_default_session":
            return machine.made(Node(Role.SESSION, expr, graph, "tf.Session"))
        case "tf.train.global_step":
            mark_root(machine)
            machine.inspect(*given.values())
        case "tf.train.SessionRunArgs":
            return machine.opaque(arguments.all())
        case structure.SLIM_TRAIN_STEP:
            mark_root(machine)
            return machine.opaque()
        case structure.MONITORED_SESSION:
            return _monitored_session(machine, given, graph, expr)
        case "tf.train.Supervisor":
            supervisor = _session(machine, name, graph, expr)
            supervisor.role = Role.SUPERVISOR
            _start_services(machine, name, given, graph, expr)
            return supervisor
        case structure.SLIM_TRAIN:
            _slim_train(machine, given, graph, expr)
    return machine.opaque()


def merged_summaries(machine: Machine, graph: Graph, expr: ast.AST) -> Node | None:
    """What the drivers fetch by default. It belongs to no statement: the step merges them itself."""
    held = graphs.members(graph, "summaries")
    if not any(node.name != "unresolved" for node in held):
        return None
    merged = Node(Role.TENSOR, expr, graph, "summaries")
    graphs.join(merged, "summaries", held)
    return merged


def _start_services(
    machine: Machine, name: str, given: dict[str, Value], graph: Graph, expr: ast.AST
) -> None:
    if not is_none(given.get("logdir")):
        fetch = given.get("summary_op") or merged_summaries(machine, graph, expr)
        if fetch and nodes_in(fetch):
            record(
                machine, expr, Style.SUMMARIES, argument(expr, all_rows()[name].params, "summary_op"), fetch
            )
    for init_fn in graphs.callbacks([given["init_fn"]] if "init_fn" in given else []):
        machine.call(init_fn, Arguments([_session(machine, "tf.Session", graph, expr)]), expr)


def _slim_train(machine: Machine, given: dict[str, Value], graph: Graph, expr: ast.AST) -> None:
    params = all_rows()[structure.SLIM_TRAIN].params
    train_op = given.get("train_op", machine.opaque())
    _start_services(machine, structure.SLIM_TRAIN, given, graph, expr)
    record(machine, expr, Style.SLIM, argument(expr, params, "train_op"), train_op)
    for step_fn in graphs.callbacks([given["train_step_fn"]] if "train_step_fn" in given else []):
        step = machine.made(Node(Role.VARIABLE, expr, graph, whole=graphs.global_step(machine, expr)))
        conditions = given.get("train_step_kwargs") or machine.made(Node(Role.LOOP_CONDITION, expr, graph))
        session = _session(machine, "tf.Session", graph, expr)
        outer_loops, machine.loops = machine.loops, (*machine.loops, machine.site)
        machine.call(step_fn, Arguments([session, train_op, step, conditions]), expr)
        machine.loops = outer_loops


def _monitored_session(machine: Machine, given: dict[str, Value], graph: Graph, expr: ast.AST) -> Node:
    """The session's `members` are the tensors that its hooks ask for."""
    session = _session(machine, structure.MONITORED_SESSION, graph, expr)
    wanted = hooks.follow(machine, given.values(), graph, expr)
    session.members = [node for node in nodes_in(*wanted) if node.role in GRAPH_ROLES - {Role.VARIABLE}]
    has_folder = not is_none(given.get("checkpoint_dir")) or not is_none(given.get("summary_dir"))
    is_off = all(
        key in given and is_none(given[key]) for key in ("save_summaries_steps", "save_summaries_secs")
    )
    if has_folder and not is_off and (merged := merged_summaries(machine, graph, expr)):
        session.members.append(merged)
    return session


def attribute(machine: Machine, node: Node, name: str, expr: ast.AST) -> Value | None:
    """What a supervisor offers to be fetched."""
    if node.role is Role.SUPERVISOR and name == "summary_op":
        return merged_summaries(machine, node.graph, expr)
    if node.role is Role.SUPERVISOR and name == "global_step":
        step = machine.node(Role.VARIABLE, expr)
        step.whole = graphs.global_step(machine, expr)
        return step
    return None


def call_method(machine: Machine, node: Node, name: str, arguments: Arguments, expr: ast.AST) -> Value:
    if node.role is Role.SESSION and name == "run":
        return run(machine, node, arguments, expr)
    if name in ("eval", "run"):
        return evaluate(machine, node, arguments, expr)
    if name == "as_default":
        return node
    if node.role is Role.GRAPH and name == "clear_collection":
        key = graphs.collection_key(arguments.named(("name",)).get("name"))
        if graphs.clear_collection(machine, key, expr):
            return machine.const(None)
    if node.role is Role.GRAPH and name in ("get_collection", "get_collection_ref"):
        given = arguments.named(("name", "scope"))
        return graphs.read_collection(
            machine, graphs.collection_key(given.get("name")), given.get("scope"), expr
        )
    if node.role is Role.GRAPH and name in BY_NAME and machine.graph.is_traced:
        named = machine.node(Role.TENSOR, expr, name=name)
        named.varies = True
        return named
    if node.role is Role.GRAPH and name in ("get_operations", "get_name_scope"):
        machine.site.needs_variables = True
        return machine.opaque()
    mark_root(machine)
    if node.role is Role.SUPERVISOR and name in ("managed_session", "prepare_or_wait_for_session"):
        return _session(machine, "tf.Session", node.graph, expr)
    if node.role is Role.CHECKPOINT and name != "save":
        node.graph.restores.append(machine.site)
    machine.inspect(*arguments.all())
    return machine.opaque()
