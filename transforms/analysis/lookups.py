"""What `get_tensor_by_name` and `get_operation_by_name` give."""

from __future__ import annotations

import ast
import math
import re

from transforms.analysis import graphs, op_names
from transforms.analysis.facts import Facts, Graph, Site
from transforms.analysis.machine import Machine
from transforms.analysis.op_names import UNKNOWN, OpNames
from transforms.analysis.values import (
    Choice,
    Guard,
    Node,
    Role,
    Value,
    contents,
    is_none,
)
from transforms.api import graphs as api
from transforms.api.structure import COLLECTION_KEYS

# The names of the nodes that stand for a result which is only found while the program runs.
IN_LOADED_GRAPH, IN_TRACE, IN_STORE = "loaded tensor", "traced tensor", "stored variable"

_COLLECTION_ITEM = re.compile(r"([\w./ -]+)\[(-?\d+)\]")  # no op can have such a name
_BY_PYTHON_NAME = "use the Python variable that holds the tensor"


class Unresolved(Exception):
    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason)
        self.reason, self.advice = reason, advice


def loads(graph: Graph) -> list[Node]:
    """The calls that have loaded something into the graph."""
    return [node for node in graph.nodes if node.role is Role.GRAPH and node.name in api.LOADERS]


def loaded_tensor(machine: Machine, use: Node) -> Node:
    result = machine.node(Role.TENSOR, use.expr, name=IN_LOADED_GRAPH)
    result.graph = use.graph
    return result


def look_up(machine: Machine, use: Node) -> Value:
    call = use.expr
    assert isinstance(call, ast.Call)
    name = op_names.text_pattern(machine.facts, machine.site, call.args[-1])
    found = resolve(machine.facts, use.graph, machine.site, name, use.name)
    if isinstance(found, Value):
        return found
    if found == IN_LOADED_GRAPH:
        return loaded_tensor(machine, use)
    if found == IN_STORE:
        variable = graphs.existing_variables(machine, call)
        variable.is_list, variable.name = False, IN_STORE
        return variable
    assert isinstance(found, list)
    op_names.keep_names(found)
    result = machine.node(Role.TENSOR, call, name=IN_TRACE)
    result.graph, result.members, result.varies = use.graph, found, True
    result.certain_effects = frozenset().union(*(node.certain_effects for node in found))
    return result


def resolve(facts: Facts, graph: Graph, site: Site, name: str, function: str) -> Value | list[Node] | str:
    """The value that has the name; or the nodes to search in a trace; or where else to look for it."""
    if item := collection_item(graph, site, name):
        return item
    op_name, _, index = name.partition(":")
    is_tensor = function != api.OPERATION_BY_NAME
    names = OpNames(facts, graph)
    match = names.find(op_name, _known_guards(site))
    loaded = loads(graph)
    if loaded and (UNKNOWN in op_name or not match.sure):
        if not any(load.members for load in loaded):
            return IN_LOADED_GRAPH
        if not is_tensor or any(load.name != api.IMPORT_GRAPH for load in loaded):
            raise Unresolved(
                "this looks into a saved graph that input_map connects to the program's own",
                "build the model with the code that trained it, or feed the loaded graph NumPy values",
            )
        return [node for load in loaded for node in load.members]
    if not match.sure and is_tensor and names.is_variable(op_name):
        return IN_STORE
    if (
        index in ("", "0")
        and function != api.IN_TRACE_BY_NAME
        and (value := _certain(facts, match.sure, site))
    ):
        return value
    candidates = match.sure + match.possible
    if not candidates and UNKNOWN in op_name:
        raise Unresolved(
            "this looks into a graph in which nothing was seen to be built or loaded", _BY_PYTHON_NAME
        )
    if not candidates:
        raise Unresolved(
            f"no op that the program builds is known to be called {name}",
            f"give that op this name with name=, or {_BY_PYTHON_NAME}",
        )
    if not is_tensor:
        raise Unresolved(f"which op is called {name} is not certain", "use the Python variable that holds it")
    return _searchable(names, match, name)


def collection_item(graph: Graph, site: Site, name: str) -> Value | None:
    """For a name such as `losses[0]`, what is certain to be at that place of the program's own collection."""
    match = _COLLECTION_ITEM.fullmatch(name)
    if not match or match[1] in COLLECTION_KEYS.values() or loads(graph):
        return None
    held = [entry for entry in graphs.members(graph, match[1]) if entry.time < (site.end or math.inf)]
    guards, index = set(_known_guards(site)), int(match[2])
    is_known = all(
        entry in graph.collections[match[1]] and entry.site and guards.issuperset(entry.site.guards)
        for entry in held
    )
    if not is_known or not -len(held) <= index < len(held) or any(e.site and e.site.loops for e in held):
        return None
    value = held[index].arguments.get("value")
    return value if isinstance(value, Node) and value.role is not Role.VARIABLE else None


def _searchable(names: OpNames, match: op_names.Match, name: str) -> list[Node]:
    """A step has the names of TF1, but for inputs, the insides of layers, and ops that TF1 numbered."""
    op_name = name.partition(":")[0]
    for node in match.sure:
        if node.role is not Role.TENSOR or names.is_layer_output(node) or names.is_numbered(node, op_name):
            raise Unresolved(
                f"{name} could not be traced to one tensor that the code around here holds",
                f"pass it through tf.identity with a name of its own, or {_BY_PYTHON_NAME}",
            )
    found = [
        node
        for node in match.sure + match.possible
        if node.role is Role.TENSOR and not node.members
        if node in match.sure or all(each.name == "get_next" for each in op_names.effects_behind([node]))
    ]
    if not any(node.varies for node in found):
        raise Unresolved(f"which tensor is called {name} is decided while the program runs", _BY_PYTHON_NAME)
    if not all(node.varies for node in match.sure):
        raise Unresolved(f"{name} is a constant that no step holds", _BY_PYTHON_NAME)
    return [node for node in found if node.varies]


def _known_guards(site: Site) -> tuple[Guard, ...]:
    """A method runs only where its object was made."""
    receivers = (outer.frame.receiver for outer in site.stack())
    return (*site.guards, *(g for each in receivers if each and each.site for g in each.site.guards))


def _certain(facts: Facts, nodes: list[Node], site: Site) -> Value | None:
    if not nodes or not all(map(op_names.has_one_result, nodes)):
        return None
    if len(nodes) > 1:
        return merged(facts, nodes)
    (node,) = nodes
    own_loops = [guard for guard in (node.site.guards if node.site else ()) if not guard.is_branch]
    if any(guard not in site.guards for guard in own_loops):
        return None
    return node if node.role is not Role.TENSOR or _is_held(node, site) else None


def merged(facts: Facts, nodes: list[Node]) -> Choice | None:
    """The value that is one of just these nodes, or None, whichever way conditions went."""
    since = max(node.time for node in nodes)
    for site in (site for site in facts.sites if site.end > since or not site.end):
        values = [read.value for read in site.reads] + [write.value for write in site.writes]
        values += [binding.value for binding in site.frame.attributes.values()]
        for value in values:
            if isinstance(value, Choice) and {o for o in value.options if not is_none(o)} == set(nodes):
                return value
    return None


def _is_held(node: Node, user: Site) -> bool:
    """Whether an assignment keeps the node beyond the helper that made it."""
    running = {site.frame for site in user.stack()}
    for site in node.site.stack() if node.site else ():
        frame = site.frame
        lasts = frame in running or not frame.parent or any(inner.is_root for inner in frame.all_sites())
        for write in site.writes:
            is_kept = lasts or write.slot[0] is not frame
            is_assigned = isinstance(site.statement, ast.Assign) and not isinstance(write.target, ast.arg)
            if (
                is_kept
                and is_assigned
                and not isinstance(write.value, Choice)
                and node in contents(write.value)
            ):
                return True
    return False
