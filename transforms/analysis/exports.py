"""Signatures and frozen graphs. A signature is a run whose step is handed over, not called."""

from __future__ import annotations

import ast

from transforms.analysis import containers, lookups, op_names, sessions
from transforms.analysis.facts import Facts, Site, Style
from transforms.analysis.lookups import Unresolved
from transforms.analysis.machine import Machine
from transforms.analysis.op_names import UNKNOWN, OpNames
from transforms.analysis.values import (
    Container,
    External,
    Node,
    Role,
    Value,
    has_role,
    is_none,
    nodes_in,
    text_in,
    upstream,
)
from transforms.api import all_rows
from transforms.api import graphs as api

_ONLY_SOME = ("variable_names_whitelist", "variable_names_blacklist", "initializer_nodes")
_OTHER_SOURCES = ("input_meta_graph", "input_saved_model_dir")


def key_text(key: Value | None) -> str | None:
    """What a key of a signature's inputs or outputs says."""
    return api.SIGNATURE_KEYS.get(key.canonical) if isinstance(key, External) else text_in(key)


def listed_inputs(use: Node) -> dict[str, Value]:
    inputs = use.arguments.get("inputs")
    if is_none(inputs):
        return {}
    is_dict = isinstance(inputs, Container) and inputs.kind == "dict"
    items = inputs.items if isinstance(inputs, Container) and is_dict else []
    if not items or not all(key_text(i.key) and has_role(i.value, Role.INPUT, Role.TENSOR) for i in items):
        raise Unresolved(
            "the inputs of this signature could not be followed",
            "write them as a dict from fixed names to tensors",
        )
    return {key_text(item.key) or "": item.value for item in items}


def record_signature(machine: Machine, use: Node) -> None:
    """The run feeds each input the name that it has in the signature. Without `inputs`, that is TF1's."""
    outputs, listed = use.arguments.get("outputs"), listed_inputs(use)
    results = nodes_in(outputs) if outputs else []
    if any(node.name == lookups.IN_LOADED_GRAPH for node in upstream(results)):
        raise Unresolved(
            "this exports a graph that the program loaded", "export from the code that builds the model"
        )
    if not outputs or not any(node.varies and node.role is not Role.VARIABLE for node in results):
        raise Unresolved(
            "this signature has no output that the model computes", "write its outputs as a dict of tensors"
        )
    given = nodes_in(*listed.values())
    names = OpNames(machine.facts, results[0].graph)
    for node in sorted(upstream(results, stop=given), key=lambda node: node.time):
        if node.role is Role.INPUT and node not in given:
            listed[_input_name(names, node)] = lookups.merged(machine.facts, [node]) or node
    feed = machine.container("dict")
    for name, source in listed.items():
        containers.put(machine, feed, source, machine.const(name), None)
    expr = sessions.argument(use.expr, ("inputs", "outputs"), "outputs")
    if run := sessions.record(machine, use.expr, Style.SESSION, expr, outputs):
        run.feed, run.is_optional = feed, True


def _input_name(names: OpNames, node: Node) -> str:
    if not (name := names.exact(node)):
        raise Unresolved(
            f"the export needs the input of line {node.line}, whose name in TF1 is not certain",
            "give that placeholder a fixed name that no other op has",
        )
    return name


def output_names(facts: Facts, site: Site, use: Node) -> list[str] | None:
    """The nodes that a freezing call asks for, if the source shows them."""
    expr = sessions.argument(use.expr, all_rows()[use.name].params, "output_node_names")
    value = use.arguments.get("output_node_names")
    found: list[str | None] = [None]
    if isinstance(value, Container) and value.kind in ("list", "tuple") and value.is_exact():
        found = [text_in(item.value) for item in value.items]
    elif use.name == api.FREEZE_TOOL and (text := text_in(value)):
        found = [*text.replace(" ", "").split(",")]
    match expr:
        case ast.Call(ast.Attribute(whole, "split"), [ast.Constant(str(separator))]):
            found = [*op_names.text_pattern(facts, site, whole).split(separator)]
    return [name for name in found if name] if all(name and UNKNOWN not in name for name in found) else None


def check_freezing(machine: Machine, use: Node) -> None:
    """Raises what the signature would raise that a preparation makes of this call."""
    given = use.arguments
    for parameter in (*_ONLY_SOME, *_OTHER_SOURCES):
        if not is_none(given.get(parameter)) and text_in(given[parameter]) != "":
            raise Unresolved(f"freezing with {parameter} has no TF2 form", "leave that argument out")
    if lookups.loads(use.graph):
        if use.name == api.FREEZE_TOOL:
            raise Unresolved(
                "this freezes a graph from a file", "call convert_variables_to_constants instead"
            )
        return
    results: list[Node] = []
    for name in output_names(machine.facts, machine.site, use) or [UNKNOWN]:
        found = lookups.resolve(machine.facts, use.graph, machine.site, f"{name}:0", api.TENSOR_BY_NAME)
        results += nodes_in(found) if isinstance(found, Value) else found if isinstance(found, list) else []
    if any(node.role not in (Role.TENSOR, Role.INPUT) for node in results) or not any(
        n.varies for n in results
    ):
        raise Unresolved("only tensors that the model computes can be frozen", "name only those as outputs")
    names = OpNames(machine.facts, use.graph)
    for node in upstream(results):
        if node.role is Role.INPUT:
            _input_name(names, node)
