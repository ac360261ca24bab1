"""In code that nothing calls, a helper that has shown what it does need not be followed again.

A zoo of networks, and its tests, call the same blocks thousands of times. What is called is always followed.
"""

from __future__ import annotations

import ast
import functools

from transforms.analysis import graphs, outside
from transforms.analysis.facts import Frame, Summary
from transforms.analysis.machine import Arguments, Machine
from transforms.analysis.values import (
    Choice,
    Const,
    Container,
    Creates,
    External,
    Function,
    Instance,
    Item,
    Node,
    Role,
    Value,
    all_contents,
    nodes_in,
)

_SITES_IN_FULL = 3_000  # a smaller analysis is quick anyway
_SAMPLES = 2
_QUIET_ROLES = frozenset({Role.TENSOR, Role.VARIABLE, Role.UPDATE, Role.SCOPE, Role.REGULARIZER})
_MAX_NESTING = 3


def note_call(machine: Machine, frame: Frame, result: Value) -> None:
    machine.last_frames[frame.node] = frame
    if frame.start > machine.facts.called_until and not frame.detached:
        summary = machine.facts.summaries[frame.node]
        if len(summary.samples) < _SAMPLES:
            summary.samples[frame] = result


def in_place_of(machine: Machine, function: Function, arguments: Arguments, expr: ast.AST) -> Value | None:
    """What stands for the call's result, or None if the call has to be followed."""
    if machine.site.time < machine.facts.called_until or machine.graph.is_traced:
        return None
    if _has_nothing_to_show(machine, function, arguments):
        return outside.call_unresolved(machine, arguments, expr)
    summary = machine.facts.summaries.get(function.node)
    if not summary or len(summary.samples) < _SAMPLES or len(machine.facts.sites) < _SITES_IN_FULL:
        return None
    if summary.is_quiet is None:
        _sum_up(summary)
    if not summary.is_quiet or not all(map(_is_plain_argument, all_contents(arguments.all()))):
        return None
    machine.inspect(*arguments.all())
    tensor = None
    if summary.builds:
        around = [node for scope in machine.scopes for node in scope.inputs]
        tensor = machine.op(expr, [*arguments.all(), *around], "unresolved")
        tensor.varies |= summary.varies
        tensor.creates = summary.creates
        if summary.varies:
            tensor.graph.collections[None].append(tensor)
    return _like(machine, [*summary.samples.values()][-1], tensor)


def _has_nothing_to_show(machine: Machine, function: Function, arguments: Arguments) -> bool:
    """A plain function from tensors to tensors, once it has been followed."""
    earlier = machine.last_frames.get(function.node)
    if not earlier or function.owner or function.scope.parent or graphs.callbacks(arguments.all()):
        return False
    if not any(node.role is Role.TENSOR for node in nodes_in(*arguments.all())):
        return False
    if earlier not in machine.plain_frames:
        sites = list(earlier.all_sites())
        reads = (
            read for site in sites for read in site.reads if read.slot and read.value.time < earlier.start
        )
        machine.plain_frames[earlier] = (
            not any(
                site.is_root or any(n.is_effect or n.takes_gradients for n in site.nodes) for site in sites
            )
            and not any(isinstance(r.value, Node) and lasts_with_module(r.slot[0]) for r in reads if r.slot)
            and any(node.varies for node in nodes_in(*earlier.returned))
        )
    return machine.plain_frames[earlier]


def lasts_with_module(owner: Frame | Value) -> bool:
    if isinstance(owner, Frame):
        return owner.parent is None
    made_in = owner.site.frame.node if owner.site else None
    return isinstance(made_in, ast.Module | ast.ClassDef) and not isinstance(owner, Instance)


def _sum_up(summary: Summary) -> None:
    made = [[node for site in frame.all_sites() for node in site.nodes] for frame in summary.samples]
    nodes = [node for some in made for node in some]
    summary.builds, summary.varies = bool(nodes), any(node.varies for node in nodes)
    summary.creates = functools.reduce(Creates.__or__, {node.creates for node in nodes}, Creates.NOTHING)
    summary.is_quiet = (
        all(node.role in _QUIET_ROLES and not (node.is_effect or node.takes_gradients) for node in nodes)
        and (all(made) or not nodes_in(*nodes, *summary.samples.values()))
        and all(_is_data(value) for value in all_contents(summary.samples.values()))
        and all(map(_keeps_to_itself, summary.samples))
    )


def _keeps_to_itself(frame: Frame) -> bool:
    """Whether the call met the graph only through its arguments and its result."""

    def is_older(owner: Frame | Value) -> bool:
        return (owner.start if isinstance(owner, Frame) else owner.time) < frame.start

    for site in frame.all_sites():
        if site.is_root or site.needs_variables or site.side_effects:
            return False
        if any(is_older(value) and nodes_in(value) for value, _ in site.mutated):
            return False
        left = (write.value for write in site.writes if is_older(write.slot[0]))
        if not all(type(value) in (Const, Container, Choice) for value in all_contents(left)):
            return False
        if nodes_in(*(read.value for read in site.reads if _is_state(read.slot, frame))):
            return False
    return True


def _is_state(slot: tuple[Frame | Value, object] | None, frame: Frame) -> bool:
    owner = slot and slot[0]
    if isinstance(owner, Frame):
        return owner.start < frame.start
    return isinstance(owner, Value) and not isinstance(owner, Container) and owner.time < frame.start


def _is_data(value: Value) -> bool:
    if isinstance(value, Node):
        return value.role is Role.TENSOR
    return isinstance(value, Const | Choice) or (isinstance(value, Container) and not value.cls)


def _is_plain_argument(value: Value) -> bool:
    if isinstance(value, Instance):
        return not nodes_in(*(binding.value for binding in value.attributes.values()))
    if isinstance(value, Node):
        return value.role in _QUIET_ROLES or value.role is Role.INPUT
    return isinstance(value, Const | Container | Choice | External)


def _like(machine: Machine, sample: Value, tensor: Node | None, depth: int = 0) -> Value:
    """A value of the sample's kind, whose tensors are all `tensor`."""
    held = [tensor] if tensor and nodes_in(sample) else []
    if isinstance(sample, Choice):
        sample = next((option for option in sample.options if nodes_in(option)), sample)
    if held and isinstance(sample, Node):
        return held[0]
    if not isinstance(sample, Container) or sample.kind == "opaque" or depth > _MAX_NESTING:
        return machine.opaque(held, sample.origin if isinstance(sample, Container) else "")
    if sample.kind == "tuple" and sample.is_exact():
        return machine.container("tuple", [_like(machine, i.value, tensor, depth + 1) for i in sample.items])
    result = machine.container(sample.kind, exact=False)
    key = machine.opaque() if sample.kind == "dict" else None
    result.items = [Item(value, machine.site, machine.guards, key) for value in held]
    return result
