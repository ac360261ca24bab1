"""Optimizer classes of the project's own: the methods that they inherit, and the overrides those call."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from transforms.analysis import graphs, tensors
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    Class,
    Creates,
    Instance,
    Node,
    Role,
    Value,
    nodes_in,
    options_of,
)
from transforms.api.rows import Kind

_RULES = ("apply_dense", "apply_sparse", "apply_sparse_duplicate_indices")
_APPLY_METHODS = tuple(prefix + rule for rule in _RULES for prefix in ("_", "_resource_"))
_STATE_METHODS = frozenset(
    [
        *("_zeros_slot", "_get_or_make_slot", "_get_or_make_slot_with_initializer"),
        *("_create_non_slot_variable", "_get_non_slot_variable", "_get_beta_accumulators"),
    ]
)


def is_optimizer_class(cls: Class) -> bool:
    return any(base.row and base.row.kind is Kind.OPTIMIZER for base in cls.external_bases())


def call_inherited(
    machine: Machine, receiver: Instance, name: str, arguments: Arguments, expr: ast.AST
) -> Value:
    values = arguments.all()
    if name == "__init__":
        machine.inspect(*values)
        return machine.const(None)
    if name == "minimize":
        return _minimize(machine, receiver, arguments, expr)
    if name == "apply_gradients":
        return _apply_gradients(machine, receiver, arguments, expr)
    if name in (*_APPLY_METHODS, "_apply_sparse_shared", "_resource_scatter_add", "_finish"):
        return machine.effect(expr, values, name, Role.OPERATION)
    if name in _STATE_METHODS or (name == "get_slot" and machine.frame.receiver is receiver):
        state = machine.node(Role.VARIABLE, expr, name=name)
        state.creates, state.is_list = Creates.NAME | Creates.STATE, name == "_get_beta_accumulators"
        return state
    if name == "_call_if_callable" and values:
        return machine.call(values[0], Arguments(), expr) if graphs.callbacks(values) else values[0]
    return tensors.call_method(machine, _as_stock(machine, receiver, expr), name, arguments, expr)


def note_instance(machine: Machine, instance: Instance, arguments: Arguments, expr: ast.AST) -> None:
    """Gives an optimizer the node that a stock one has, so one that holds tensors is made in the step."""
    if is_optimizer_class(instance.cls):
        held = [*arguments.all(), *(binding.value for binding in instance.attributes.values())]
        # Not direct edges: a schedule may become a callable only for a stock optimizer's own use.
        node = machine.node(Role.OPTIMIZER, expr, [machine.node(Role.TENSOR, expr, with_nodes(held))])
        node.whole, node.creates = instance, Creates.NAME


def with_nodes(values: list[Value]) -> list[Value]:
    """The values, and the nodes of the project's own optimizers among them."""
    instances = [o for value in values for o in options_of(value) if isinstance(o, Instance) and o.site]
    made = (node for instance in instances if instance.site for node in instance.site.nodes)
    return [*values, *(node for node in made if node.role is Role.OPTIMIZER and node.whole in instances)]


def _as_stock(machine: Machine, receiver: Instance, expr: ast.AST) -> Node:
    """An optimizer made outside an estimator's graph is a node of another one, and gives it no edge."""
    own = (node for node in nodes_in(*with_nodes([receiver])) if node.graph is machine.graph)
    return next(own, None) or Node(Role.OPTIMIZER, expr, machine.graph)


def _overrides(receiver: Instance, name: str) -> bool:
    return any(name in cls.attributes for cls in receiver.cls.lineage())


def _call_method(machine: Machine, receiver: Value, name: str, arguments: Arguments, expr: ast.AST) -> Value:
    return machine.call(machine.attribute(receiver, name, expr), arguments, expr)


def _minimize(machine: Machine, receiver: Instance, arguments: Arguments, expr: ast.AST) -> Value:
    given = arguments.named(["loss", "global_step", "var_list"])
    steps = follow_training(machine, receiver, given, expr)
    operands = Arguments(arguments.args, arguments.keywords, [*arguments.spread, *steps])
    return tensors.call_method(machine, _as_stock(machine, receiver, expr), "minimize", operands, expr)


def follow_training(
    machine: Machine, optimizer: Value | None, given: dict[str, Value], expr: ast.AST
) -> list[Value]:
    """Follows what library code calls to train with an optimizer of the project's own.

    `given` may hold the `loss`, `var_list` and `global_step`. The caller's node needs the results as inputs.
    """
    options = options_of(optimizer) if optimizer else []
    own = [o for o in options if isinstance(o, Instance) and is_optimizer_class(o.cls)]
    return [_train(machine, receiver, given, expr) for receiver in own]


def _train(machine: Machine, receiver: Instance, given: dict[str, Value], expr: ast.AST) -> Value:
    loss, first_site, first_node = given.get("loss") or machine.op(expr, []), *_position(machine)
    variables = Arguments([loss], {"var_list": given.get("var_list") or machine.const(None)})
    pairs = _call_method(machine, receiver, "compute_gradients", variables, expr)
    # The tape goes to the caller's node. An override takes its gradients from the trace.
    inner = [node for site in machine.facts.sites[first_site:] for node in site.nodes]
    for node in (*inner, *machine.site.nodes[first_node:]):
        node.takes_gradients = False
    step = {"global_step": given.get("global_step") or machine.const(None), "name": machine.opaque()}
    return _call_method(machine, receiver, "apply_gradients", Arguments([pairs], step), expr)


def _position(machine: Machine) -> tuple[int, int]:
    return len(machine.facts.sites), len(machine.site.nodes)


def _apply_gradients(machine: Machine, receiver: Instance, arguments: Arguments, expr: ast.AST) -> Value:
    def follow(name: str, *args: Value) -> list[Value]:
        if not _overrides(receiver, name):
            return []
        return [_call_method(machine, receiver, name, Arguments(list(args)), expr)]

    variable = machine.node(Role.VARIABLE, expr)
    gradient = machine.op(expr, _tensors(arguments.all()))
    follow("_create_slots", graphs.variable_list(machine, expr))
    follow("_prepare")
    updates = []
    for name in _APPLY_METHODS:
        indices = [gradient] if name.startswith("_resource_apply_sparse") else []
        updates += follow(name, gradient, variable, *indices)
    done = machine.op(expr, [gradient, *updates], role=Role.OPERATION)
    finished = follow("_finish", machine.container("list", [done], exact=False), machine.opaque())
    operands = Arguments(arguments.args, arguments.keywords, [*arguments.spread, done, *finished])
    return tensors.call_method(machine, _as_stock(machine, receiver, expr), "apply_gradients", operands, expr)


def _tensors(values: Iterable[Value]) -> list[Node]:
    return [node for node in nodes_in(*values) if node.role is not Role.VARIABLE]
