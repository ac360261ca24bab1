"""Variables, collections and gradients: the parts of a graph that code finds other than by name."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from transforms.analysis.facts import Graph
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    CHANGE,
    Bound,
    Const,
    Creates,
    External,
    Function,
    Instance,
    Node,
    Role,
    Value,
    contents,
    is_none,
    nodes_in,
    upstream,
)
from transforms.api.rows import Kind
from transforms.api.structure import COLLECTION_KEYS, VARIABLE_COLLECTIONS

UPDATE_OPS = "update_ops"
UNKNOWN_SCOPE = "*"
TRAINING_SUMMARIES = "training summaries"


def is_false(value: Value | None) -> bool:
    return isinstance(value, Const) and value.value is False


def callbacks(values: Iterable[Value]) -> list[Value]:
    """The project's own callables among the values."""
    return [
        inner
        for value in values
        for inner in contents(value)
        if type(inner) in (Function, Bound) or (type(inner) is Instance and _is_callable(inner))
    ]


def _is_callable(instance: Instance) -> bool:
    is_cell = any(base.row and base.row.kind is Kind.CELL for base in instance.cls.external_bases())
    return is_cell or any("__call__" in cls.attributes for cls in instance.cls.lineage())


def call_detached(machine: Machine, callback: Value, given: Value, expr: ast.AST) -> list[Node]:
    """Follows a function that runs apart from the graph. Returns the graph's nodes that it uses."""
    was_detached, machine.detached = machine.detached, True
    first_site, start = len(machine.facts.sites), given.time
    machine.call(callback, Arguments(spread=[given]), expr)
    machine.detached = was_detached
    reads = (read for site in machine.facts.sites[first_site:] for read in site.reads)
    return [read.value for read in reads if isinstance(read.value, Node) and read.value.time < start]


def variable(machine: Machine, name: str, given: dict[str, Value], expr: ast.AST) -> Node:
    for callback in callbacks(given.values()):
        call_detached(machine, callback, machine.opaque(), expr)
    result = machine.node(Role.VARIABLE, expr, name=name)
    result.arguments = given
    result.creates = Creates.NAME | Creates.STATE
    if name.endswith("global_step"):
        machine.site.needs_variables |= name.endswith("get_global_step")
        result.whole = global_step(machine, expr)
        return result
    if name != "tf.Variable" or not is_false(given.get("trainable")):
        result.creates |= Creates.ORDERED
    label = given.get("name")
    if name == "tf.Variable" and is_none(label):
        result.creates |= Creates.UNNAMED
    if isinstance(label, Const) and label.value == "global_step":
        result.whole = global_step(machine, expr)
    note_regularizers(
        machine, [*given.values(), *(v for scope in machine.scopes for v in scope.arguments.values())]
    )
    return result


def global_step(machine: Machine, expr: ast.AST) -> Node:
    """Stands for the graph's one global step, which the variables that name it have as their `whole`."""
    graph = machine.graph
    graph.global_step = graph.global_step or Node(Role.VARIABLE, expr, graph)
    return graph.global_step


def identity(node: Node) -> Value:
    step = node.graph.global_step
    return step if step is not None and node.whole is step else node


def variable_list(machine: Machine, expr: ast.AST, operands: Iterable[Value] = ()) -> Node:
    result = machine.node(Role.VARIABLE, expr, operands)
    result.is_list = True
    return result


def existing_variables(machine: Machine, expr: ast.AST, operands: Iterable[Value] = ()) -> Node:
    machine.site.needs_variables = True
    result = variable_list(machine, expr, operands)
    result.name = ast.unparse(expr.func if isinstance(expr, ast.Call) else expr)
    result.creates = Creates.STATE | Creates.ORDERED
    return result


def note_regularizers(machine: Machine, values: Iterable[Value]) -> None:
    found = (node for node in nodes_in(*values) if node.role is Role.REGULARIZER)
    machine.graph.regularizers += [node for node in found if node not in machine.graph.regularizers]


def collection_key(value: Value | None) -> object:
    """None stands for a key that is not known."""
    if isinstance(value, External):
        return COLLECTION_KEYS.get(value.canonical.removeprefix("tf.GraphKeys."))
    return value.value if isinstance(value, Const) else None


def add_to_collection(machine: Machine, key: object, value: Value, expr: ast.AST) -> None:
    entry = machine.node(Role.OPERATION, expr, [value], "add_to_collection")
    entry.creates = Creates.NAME if entry.varies else Creates.NAME | Creates.STATE | Creates.ORDERED
    entry.arguments = {"value": value}
    entry.moves_metric = any(node.moves_metric for node in entry.inputs)
    entry.graph.collections[key].append(entry)


def members(graph: Graph, key: object, scope: Value | None = None) -> list[Node]:
    """What the collection may hold."""
    is_custom = key not in COLLECTION_KEYS.values()
    keys = [
        k
        for k in graph.collections
        if k is None or k == key or (key is None and k not in COLLECTION_KEYS.values())
    ]
    found = [node for k in keys for node in graph.collections[k]]
    if not is_custom:  # only a call that was not followed can add to a standard collection unnoticed
        found = [node for node in found if node in graph.collections[key] or node.name == "unresolved"]
    if isinstance(scope, Node):
        prefix = scope.scope.partition(UNKNOWN_SCOPE)[0].rstrip("/")
    else:
        prefix = str(scope.value).rstrip("/") if isinstance(scope, Const) and scope.value else ""
    if not re.fullmatch(r"[\w/]*", prefix):  # a pattern
        return found
    prefix = re.sub(r"_\d+\b", "", prefix)  # TF numbers a scope that is opened again
    known = (re.sub(r"_\d+\b", "", node.scope.partition(UNKNOWN_SCOPE)[0]) for node in found)
    return [
        node
        for node, name in zip(found, known, strict=True)
        if name.startswith(prefix) or prefix.startswith(name)
    ]


def read_collection(machine: Machine, key: object, scope: Value | None, expr: ast.AST) -> Node:
    if key in VARIABLE_COLLECTIONS:
        return existing_variables(machine, expr)
    held = members(machine.graph, key, scope)
    if held and all(node.inputs and all(i.role is Role.VARIABLE for i in node.inputs) for node in held):
        return existing_variables(machine, expr)
    result = machine.node(Role.UPDATE if key == UPDATE_OPS else Role.TENSOR, expr, name="tf.get_collection")
    result.arguments = {"scope": scope} if scope else {}
    join(result, key, held)
    return result


def clear_collection(machine: Machine, key: object, expr: ast.AST) -> bool:
    """Returns whether that has to happen in the steps, as the collection holds their tensors."""
    if key in VARIABLE_COLLECTIONS or not any(node.varies for node in members(machine.graph, key)):
        return False
    change = machine.node(Role.OPERATION, expr, name=CHANGE)
    change.varies, change.creates = True, Creates.NAME
    change.graph.collections[key].append(change)
    return True


def join(reader: Node, key: object, held: list[Node]) -> None:
    reader.members += held
    reader.moves_metric |= any(node.moves_metric for node in held)
    reader.varies = True
    reader.creates |= Creates.NAME
    reader.collections_read.append(key)
    reader.certain_effects = reader.certain_effects.union(*(node.certain_effects for node in held))
    if key == "regularization_losses":  # computed from the variables that exist by then
        reader.creates |= Creates.STATE | Creates.ORDERED


def holds_updates(value: Value) -> bool:
    """Whether batch statistics or metric updates that nothing has applied yet may be in the value."""
    return any(node.role is Role.UPDATE or node.moves_metric for node in nodes_in(value))


def also_summarizes(effect: Node) -> bool:
    """Whether the call that makes a train op also makes summaries, which may be fetched without it."""
    beside = effect.site.nodes if effect.site else []
    return any(node.name == TRAINING_SUMMARIES and node.expr is effect.expr for node in beside)


def group(machine: Machine, expr: ast.AST, operands: list[Value], name: str) -> Node:
    nodes = nodes_in(*operands)
    if nodes and all(node.role is Role.INITIALIZER for node in nodes):
        return machine.node(Role.INITIALIZER, expr, operands, name)
    make = machine.effect if any(map(holds_updates, operands)) else machine.op
    result = make(expr, operands, name, Role.OPERATION)
    result.varies = True
    return result


def differentiate(node: Node, loss: Value | None, variables: Value | None) -> Node:
    node.takes_gradients = node.varies = True
    if loss:
        node.arguments["loss"] = loss
    if is_none(variables):  # it takes the trainable variables that exist by then
        node.creates |= Creates.STATE | Creates.ORDERED
    return node


def applying(node: Node, step: Value | None) -> Node:
    node.creates |= Creates.NAME | Creates.STATE
    node.changes = nodes_in(step) if step else []
    # Whichever gradients a filter kept, they come from the same forward pass.
    sources = (
        [n for n in upstream(node.inputs) if n.takes_gradients] if node.name == "apply_gradients" else []
    )
    if len(sources) == 1:
        node.certain_effects |= sources[0].certain_effects
    return node
