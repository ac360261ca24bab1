"""Edits a recorded graph so that ops which race in TF1 run in the order in which the program made them."""

from __future__ import annotations

from collections import defaultdict
from typing import Any, Callable, Iterable

Kind = Any


def fetches_of(kind: Kind) -> list[str]:
    return [*kind["targets"], *(name for loss in kind["losses"] for name in loss)]


def put_in_order(
    definition: Any, nodes: dict[str, Any], kinds: dict[int, Kind], feeds: dict[int, set[str]]
) -> dict[int, Kind]:
    """Returns the kinds of step, with the names to fetch from now on.

    An edge that orders one kind would make another run ops that it does not have, such as a discriminator's
    pass over real images. So unless all kinds race alike, each gets a copy of the ops that it orders.
    """
    races = {frozenset(map(tuple, kind["races"])) for kind in kinds.values()}
    if len(races) == 1:
        for later, earlier in sorted(races.pop()):
            nodes[later].input.append("^" + earlier)
        return kinds
    return {
        number: _ordered_copy(definition, nodes, kind, feeds[number], f"tflift_kind_{number}/")
        for number, kind in kinds.items()
    }


def _ordered_copy(definition: Any, nodes: dict[str, Any], kind: Kind, fed: set[str], prefix: str) -> Kind:
    def is_fed(name: str) -> bool:
        return name in fed or name + ":0" in fed

    consumers = defaultdict(list)

    def inputs(name: str) -> list[str]:
        found = [_op_name(other) for other in nodes[name].input if not is_fed(other)]
        for other in found:
            consumers[other].append(name)
        return found

    _reached(map(_op_name, fetches_of(kind)), inputs)
    copied = _reached((later for later, _ in kind["races"]), consumers.__getitem__)

    def renamed(name: str) -> str:
        op = _op_name(name)
        return name.replace(op, prefix + op, 1) if op in copied and not is_fed(name) else name

    for name in sorted(copied):
        node = nodes[prefix + name] = definition.node.add()
        node.CopyFrom(nodes[name])
        node.name = prefix + name
        node.input[:] = list(map(renamed, node.input))
    for later, earlier in kind["races"]:
        nodes[prefix + later].input.append(renamed("^" + earlier))
    losses = [list(map(renamed, loss)) for loss in kind["losses"]]
    return {**kind, "targets": list(map(renamed, kind["targets"])), "losses": losses}


def _op_name(name: str) -> str:
    return name.lstrip("^").split(":")[0]


def _reached(roots: Iterable[str], neighbours: Callable[[str], list[str]]) -> set[str]:
    found = set(roots)
    waiting = list(found)
    while waiting:
        new = set(neighbours(waiting.pop())) - found
        found |= new
        waiting += new
    return found
