"""A loop's statement runs whole in a step, so the step must want what every turn of it does."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable

from transforms.analysis.facts import Frame, Site, Write
from transforms.analysis.repetition import repeats
from transforms.analysis.values import (
    Container,
    Instance,
    Node,
    Value,
    all_contents,
    is_op,
    nodes_in,
    upstream,
)
from transforms.findings import Code
from transforms.plan.decisions import Refusal
from transforms.syntax import walk


def check_turns(reached: set[Node], is_in_step: Callable[[Site], object], blamed: Site | None = None) -> None:
    """Refuses a step that takes the batch or op of one turn, and leaves another's."""
    if (effect := _of_another_item(reached) or _overwritten(reached, is_in_step)) and effect.site:
        message = f"only some of the ops that line {effect.line} makes, one in each turn of a loop, are run"
        advice = "create each of them in a statement of its own"
        raise Refusal(blamed or effect.site, Code.ENTANGLED_EFFECT, message, advice)


def _of_another_item(reached: set[Node]) -> Node | None:
    taken = _by_list(reached)
    for whole, parts in taken.items():
        some = next(iter(parts.values()))
        sources = (node for node in upstream([some]) if node.name == "get_next" and node.is_effect)
        effects = [node for node in (*filter(is_op, some.inputs), *sources) if _is_made_for(node, whole)]
        if effects and _by_list(some.graph.nodes)[whole].keys() > parts.keys():
            return min(effects, key=lambda node: node.time)
    return None


def _by_list(nodes: Iterable[Node]) -> dict[Container, dict[Hashable, Node]]:
    """The items of lists and dicts of unknown length that are taken by a fixed index, or by unpacking."""
    found: dict[Container, dict[Hashable, Node]] = defaultdict(dict)
    for node in nodes:
        if isinstance(node.whole, Container):
            match node.expr:
                case ast.Subscript(_, ast.Constant() | ast.UnaryOp(_, ast.Constant()) as index):
                    found[node.whole][ast.dump(index)] = node
                case ast.Tuple(_, ast.Store()) | ast.List(_, ast.Store()):
                    found[node.whole][node] = node
    return found


def _is_made_for(effect: Node, whole: Container) -> bool:
    """Whether a loop, a comprehension or `map` makes it, once for each item."""
    return whole.site is not None and repeats(effect, whole.site, whole.site.frame.start)


def _overwritten(reached: set[Node], is_in_step: Callable[[Site], object]) -> Node | None:
    """An op or batch that each turn puts under the same name, so that only the last one is left."""
    by_loop: dict[Site, list[Node]] = defaultdict(list)
    for op in (node for node in reached if node.is_effect and (is_op(node) or node.name == "get_next")):
        for loop in op.site.loops if op.site else ():
            # Only a loop of unknown length has a guard. Under a condition, just one turn may make the op.
            inside = [guard for guard in (op.site or loop).guards if guard not in loop.guards]
            if inside and not any(guard.is_branch for guard in inside):
                by_loop[loop].append(op)
    for loop, ops in by_loop.items():
        jumps = (ast.Break, ast.Return, ast.Yield, ast.YieldFrom)
        if not is_in_step(loop) or any(isinstance(node, jumps) for node in walk(loop.statement)):
            continue
        kept = _kept_from_each_turn(loop, [site for site in loop.frame.all_sites() if loop in site.loops])
        collected = (node for members in ops[0].graph.collections.values() for node in members)
        lasting = upstream([*nodes_in(*kept), *collected])
        has_objects = any(isinstance(value, Instance) for value in all_contents(kept))
        if not has_objects and (lost := [op for op in ops if op not in lasting]):
            return min(lost, key=lambda node: node.time)
    return None


def _kept_from_each_turn(loop: Site, sites: list[Site]) -> list[Value]:
    """What a turn adds to a container, gives to other code or leaves for the next turn."""
    first_read = {read.slot: read.time for site in reversed(sites) for read in reversed(site.reads)}
    writes = [write for site in sites for write in site.writes]
    first_written = {write.slot: write.time for write in reversed(writes)}
    kept = [value for site in sites for value in site.inspected]
    for write in writes:
        is_carried = first_read.get(write.slot, loop.end) < first_written[write.slot]
        kept += [write.value] if is_carried or _may_be_of_this_turn(write, loop) else []
    for whole, target in (change for site in sites for change in site.mutated):
        has_fixed_key = isinstance(target, ast.Subscript) and isinstance(target.slice, ast.Constant)
        if (isinstance(whole, Container) and whole.within) or (whole.time < loop.time and not has_fixed_key):
            kept.append(whole)
    return kept


def _may_be_of_this_turn(write: Write, loop: Site) -> bool:
    """Whether it sets an attribute of what may be another object in each turn."""
    if isinstance(write.slot[0], Frame):
        return False
    owner = getattr(write.target, "value", None)
    if write.site.frame is not loop.frame or not isinstance(owner, ast.Name):
        return True
    names = (node for node in walk(loop.statement) if isinstance(node, ast.Name))
    return any(name.id == owner.id and isinstance(name.ctx, ast.Store) for name in names)
