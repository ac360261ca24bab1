"""Finds the units that build the graph and move into steps, and those that steps get a copy of."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable

from transforms.analysis.facts import Site, Write
from transforms.analysis.values import Creates, Node, Role, Value, has_role, input_list_of, nodes_in, upstream
from transforms.plan.decisions import Once, Scattered, decide, do_once, each_of, unsupported_shape
from transforms.plan.units import Layout, Occurrence, Unit, has_jump
from transforms.syntax import last_name

_NEVER_IN_A_STEP = (Role.INPUT, Role.SESSION, Role.INITIALIZER, Role.CHECKPOINT, Role.GRAPH, Role.SUPERVISOR)


def find_moved_units(layout: Layout, fed: Iterable[Node], computed_in_place: set[Node]) -> None:
    """`computed_in_place` are nodes that a run call evaluates eagerly."""
    layout.fed = set(fed)
    for graph in layout.facts.graphs:
        for node in graph.nodes:
            node.varies |= node in layout.fed or (
                node.role is not Role.VARIABLE and any(i.varies for i in node.inputs)
            )
    eager = _initial_values(layout) | computed_in_place
    each_of(layout.decisions, layout.units.values(), functools.partial(_move_if_it_builds, layout, eager))
    for statement, unit in layout.units.items():
        unit.moved |= statement in layout.decisions.restarted
    _spread(layout)
    _check_nothing_is_carried(layout)


def _check_nothing_is_carried(layout: Layout) -> None:
    """Each turn of a loop that stays defines its steps anew, and they start from what was there before it."""
    looping = [o for unit in layout.units.values() if unit.moved for o in unit.occurrences if o.site.loops]
    last = {write.slot: write for o in looping for write in o.writes if layout.is_symbolic(write.value)}
    for occurrence in looping:
        for read in occurrence.reads:
            if not (read.writes and read.slot in last and read.time < (write := last[read.slot]).time):
                continue
            first_written = max(earlier.time for earlier in read.writes)
            if any(first_written < loop.time and loop in write.site.loops for loop in occurrence.site.loops):
                raise unsupported_shape(
                    write.site,
                    f"a loop that runs the graph builds on the {ast.unparse(read.expr)} of its last turn",
                    "build the ops before the loop, and feed what changes",
                )


def _move_if_it_builds(layout: Layout, eager: set[Node], unit: Unit) -> None:
    built = [n for n in unit.nodes if n.varies and n not in eager and n.role not in _NEVER_IN_A_STEP]
    only_picks_parts = all(node.whole for node in built)
    can_move = not unit.is_header and unit.statement not in layout.holds_root
    if can_move and not all(map(_is_input_part, built)):
        _check_has_no_jump(layout, unit)
        unit.moved = True
    elif not only_picks_parts:
        raise unsupported_shape(
            built[0].site or unit.occurrences[0].site,
            "this statement both builds part of the graph and runs it or declares an input",
            "give the ops a statement of their own",
        )


def _check_has_no_jump(layout: Layout, unit: Unit) -> None:
    """A `return` has to stay in its function. Preparing the program again parts it from its ops."""
    if has_jump(unit.statement):
        if isinstance(unit.statement, ast.If | ast.With | ast.Try):
            decide(layout.decisions.opened, unit.statement)
        message = "this statement both builds part of the graph and leaves its function or loop"
        raise unsupported_shape(unit.occurrences[0].site, message, "give the ops a statement of their own")


def _initial_values(layout: Layout) -> set[Node]:
    """Nodes that only give variables their first values, and so can be computed on the spot."""
    nodes = [node for graph in layout.facts.graphs for node in graph.nodes]
    found: set[Node] = set()
    for node in nodes:
        if node.role is Role.VARIABLE and node.arguments:
            sources = upstream(nodes_in(*node.arguments.values()))
            if not any(map(_needs_a_step, sources)):
                found |= sources
    used = [node for node in nodes if node not in found and node.varies]
    used += [node for run in layout.facts.runs for node in nodes_in(run.fetch)]
    return found - upstream(used)


def _needs_a_step(node: Node) -> bool:
    is_layer = node.role is Role.TENSOR and bool(node.creates & Creates.ORDERED)
    return node.role is Role.INPUT or node.is_effect or is_layer


def _spread(layout: Layout) -> None:
    """Pulls in the statements that the moved ones cannot do without."""
    changed = True
    while changed:
        before = [(unit.moved, unit.copied) for unit in layout.units.values()]
        for unit in layout.units.values():
            if unit.copied and _is_assigned_again(layout, unit):
                unit.moved, unit.copied = True, False
            if unit.in_steps:
                _pull_in_containers(layout, unit)
            elif _is_plain(layout, unit):
                _classify_plain(layout, unit)
        changed = before != [(unit.moved, unit.copied) for unit in layout.units.values()]


def _is_plain(layout: Layout, unit: Unit) -> bool:
    is_definition = isinstance(unit.statement, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom)
    return not (
        unit.is_header or unit.statement in layout.holds_root or is_definition or has_jump(unit.statement)
    )


def _classify_plain(layout: Layout, unit: Unit) -> None:
    """Copies a statement that hands tensors on to moved ones; moves one that makes state from tensors."""
    reads = [read for occurrence in unit.occurrences for read in occurrence.reads]
    from_steps = any(layout.step_occurrence(write.site) for read in reads for write in read.writes)
    symbolic = any(layout.is_symbolic(read.value, read.time) for read in reads)
    if not (from_steps or symbolic):
        return
    made = [node for node in unit.nodes if node.role is Role.VARIABLE and node.creates]
    uses_tensor = any(layout.is_symbolic(value) for node in made for value in node.arguments.values())
    if uses_tensor or any(node.traced_with for node in unit.nodes):
        unit.moved = True
    elif symbolic and not (unit.creates or unit.has_side_effects):
        writes = (write for occurrence in unit.occurrences for write in occurrence.writes)
        is_wanted = any(
            layout.step_occurrence(read.site)
            and (layout.is_symbolic(write.value) or _only_steps_read(layout, write))
            for write in writes
            if not has_role(write.value, Role.INPUT)  # steps take it under any name
            for read in layout.readers[write]
        )
        unit.copied = is_wanted or unit.statement in layout.decisions.copied


def _is_assigned_again(layout: Layout, unit: Unit) -> bool:
    """A copy that stays comes after the steps, where it would undo what a later statement set."""
    return any(
        later.slot == write.slot and later.time > write.time and layout.is_moved(later.site)
        for occurrence in unit.occurrences
        for write in occurrence.writes
        for later in occurrence.frame.writes
    )


def _only_steps_read(layout: Layout, write: Write) -> bool:
    return all(layout.step_occurrence(read.site) for read in layout.readers[write])


def _pull_in_containers(layout: Layout, unit: Unit) -> None:
    """A container that a step fills has to be made anew, and filled in full, on each trace."""
    for occurrence in unit.occurrences:
        sites = (site for site in occurrence.sites if not site.frame.detached)
        filled = [value for site in sites for value, _ in layout.mutations(site)]
        for read in occurrence.reads:
            if layout.step_occurrence(read.value.site) and read.value in layout.mutators:
                filled.append(read.value)
        for container in filled:
            if isinstance(container, Node) and not container.is_list and not layout.is_moved(container.site):
                continue
            _take_settings_once(layout, container, occurrence)
            for site in (container.site, *(site for site, _ in layout.mutators[container])):
                if site and not layout.is_moved(site):
                    _move_or_open(layout, site, occurrence)


def _take_settings_once(layout: Layout, container: Value, occurrence: Occurrence) -> None:
    """`options.pop("rate")` on a caller's dict happens once, like a print, and the dict stays where it is."""
    made_in = layout.occurrence(container.site)
    if nodes_in(container) or (made_in and made_in.frame is occurrence.frame):
        return
    changes = [(site, expr) for site, expr in layout.mutators[container] if site in occurrence.sites]
    pops = [(s, e) for s, e in changes if isinstance(e, ast.Call) and last_name(e.func) == "pop"]
    if pops and pops == changes and not layout.step_occurrence(container.site):
        do_once(layout.decisions, ((site, call, Once.CALL) for site, call in pops))


def _move_or_open(layout: Layout, site: Site, needed_by: Occurrence) -> None:
    occurrence = layout.occurrence(site)
    is_helper_method = site.frame.receiver and not layout.is_open(site.frame)
    decisions = layout.decisions
    is_elsewhere = site.frame is not needed_by.frame and site.frame.receiver is needed_by.frame.receiver
    if site.frame.receiver and is_elsewhere and not (decisions.may_scatter or decisions.keeps_methods_whole):
        raise Scattered
    if occurrence and is_helper_method and isinstance(site.frame.node, ast.FunctionDef):
        decide(layout.decisions.opened, site.frame.node)
    if occurrence is None or not _is_plain(layout, occurrence.unit):
        raise unsupported_shape(
            needed_by.site,
            f"this fills a container from line {site.statement.lineno} while it builds the graph",
            "create the container in a statement of its own, next to the code that fills it",
        )
    occurrence.unit.moved, occurrence.unit.copied = True, False


def _is_input_part(node: Node) -> bool:
    """An unknown one of several placeholders, as a loop that fills a feed dict takes them."""
    is_of_container = node.whole is not None and not isinstance(node.whole, Node)
    return bool(input_list_of(node)) or (is_of_container and all(i.role is Role.INPUT for i in node.inputs))
