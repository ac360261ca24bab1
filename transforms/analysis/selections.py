"""Ops that Python code picks from a collection. Only those that it picks may run."""

from __future__ import annotations

from transforms.analysis.machine import Machine
from transforms.analysis.values import Choice, Container, Guard, Node, Value, is_op, nodes_in, tick


def holds_ops(*values: Value) -> bool:
    return any(map(is_op, nodes_in(*values)))


def may_lose_ops(container: Container) -> Container:
    """From now on, a fetch of the container is not sure to run the ops in it."""
    for item in container.items:
        if holds_ops(item.value):
            item.guards = (*item.guards, Guard(tick(), True))
    return container


def doubted(machine: Machine, value: Value) -> Value:
    """The value as an operand of something that may keep only some of its ops."""
    is_collection = isinstance(value, Container) and holds_ops(value)
    return may_lose_ops(machine.opaque([value])) if is_collection else value


def choice_of_ops(machine: Machine, candidates: list[Value]) -> Choice | None:
    """Only if each was made once, by code of its own, so that each can have a step."""
    found = list(dict.fromkeys(value for candidate in candidates for value in _stood_for(candidate)))
    ops = [op for op in found if isinstance(op, Node) and is_op(op) and op.site and not op.site.loops]
    return machine.made(Choice(found, tick())) if len({op.expr for op in ops}) == len(found) > 1 else None


def batches_of_only_some(candidates: list[Node]) -> frozenset[Node]:
    """The reads of input that happen, or not, by which candidate is picked."""
    each = [node.certain_effects for node in candidates]
    unsure = frozenset.union(*each) - frozenset.intersection(*each)
    return frozenset(effect for effect in unsure if effect.name == "get_next")


def _stood_for(value: Value) -> list[Value]:
    if isinstance(value, Node) and isinstance(value.whole, Container):
        return [inner for source in value.inputs for inner in _stood_for(source)]
    return [value]
