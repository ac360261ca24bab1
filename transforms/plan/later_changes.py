"""Python state that changes outside the steps, after model code has read it and before that code is traced.

TF1 took each value when it built the op. Such code is therefore traced first in its own place, and
`passes.run_once` gives later traces what that one saw. An iterator counts too, as a trace uses it up.
"""

from __future__ import annotations

import ast
import functools
import itertools
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping

from transforms.analysis import containers
from transforms.analysis.facts import Frame, Read, Site, Write
from transforms.analysis.values import Container, Instance, Value, is_excluded, nodes_in, options_of
from transforms.plan.access import Place
from transforms.plan.changing_state import can_be_skipped, outlasts_trace
from transforms.plan.decisions import Once, SideEffect, do_once, unsupported_shape
from transforms.plan.links import Linker
from transforms.plan.units import Layout, Occurrence
from transforms.syntax import callee_of, last_name

_Change = tuple[Site, ast.AST]


def keep_what_was_read(linker: Linker, traced_at: Mapping[Occurrence, list[Place]]) -> None:
    layout, changes = linker.layout, _changes_outside_steps(linker) if traced_at else {}
    effects: list[SideEffect] = []
    for occurrence, places in traced_at.items():
        is_repeated = len(places) > 1 or not set(places[0].site.loops) <= set(occurrence.site.loops)
        for read in _plain_reads(linker, occurrence):
            if is_repeated and _uses_up_iterator(linker, read):
                effects.append((read.site, read.expr, Once.COPY))
            for site, kind in _changes_to(linker, read, occurrence, changes):
                if _comes_between(site, read, places):
                    effects.append(effect := (read.site, read.expr, kind))
                    if effect in layout.decisions.once and all(site.time < place.time for place in places):
                        name = ast.unparse(read.expr)
                        message = f"this changes {name}, from which line {read.expr.lineno} has built ops"
                        raise unsupported_shape(site, message, "change a copy instead")
        for write in filter(functools.partial(outlasts_trace, linker), occurrence.writes):
            later = [site for site, _ in changes.get(write.slot, ()) if _comes_between(site, write, places)]
            if later and can_be_skipped(layout, write):
                effects.append((write.site, write.site.statement, Once.ASSIGNMENT))
            elif later and not nodes_in(write.value):
                _check_is_not_undone(layout, write, later)
    do_once(layout.decisions, effects)


def _check_is_not_undone(layout: Layout, write: Write, later: list[Site]) -> None:
    """Each trace repeats the write, which matters if code outside the steps reads what replaced it."""
    for change in (change for site in later for change in site.writes if change.slot == write.slot):
        if not all(layout.step_occurrence(read.site) for read in layout.readers[change]):
            name, line = ast.unparse(write.target), change.site.statement.lineno
            message = f"each trace would set {name} again here, and undo line {line}"
            raise unsupported_shape(write.site, message, f"set {name} outside the model's code")


def _comes_between(change: Site, use: Read | Write, traces: list[Place]) -> bool:
    """Also if a trace comes first in a loop, and so after the change of the turn before."""
    if change.time < use.time or is_excluded(change.guards, use.site.guards):
        return False
    loops = set(change.loops).difference(use.site.loops)
    return any(change.time < place.time or not loops.isdisjoint(place.site.loops) for place in traces)


def _changes_outside_steps(linker: Linker) -> dict[Hashable, list[_Change]]:
    """By the slot that is assigned, and by the object that is changed in place."""
    found: dict[Hashable, list[_Change]] = defaultdict(list)
    for site in linker.layout.facts.sites:
        if not linker.layout.step_occurrence(site):
            changes: list[tuple[Hashable, ast.AST]] = [
                (w.slot, w.target) for w in site.writes if not w.is_repeated
            ]
            changes += [*site.mutated, *((changed, site.statement) for changed in site.hidden_changes)]
            for when in (site, *_ends_of_blocks(site)) if changes else ():
                for changed, node in changes:
                    found[changed].append((when, node))
    return found


def _ends_of_blocks(site: Site) -> Iterator[Site]:
    """What a context manager of the project sets, it sets back when its block ends."""
    for outer in itertools.islice(site.stack(), 1, None):
        if isinstance(outer.statement, ast.With):
            yield Site(outer.frame, outer.statement, outer.guards, outer.loops, time=outer.end - 1)


def _plain_reads(linker: Linker, occurrence: Occurrence) -> Iterator[Read]:
    """Those that stay as they are written, and run with each trace."""
    linked = {use.read for use in linker.uses(occurrence)}
    for site in (site for site in occurrence.sites if not site.frame.detached):
        for read in (*site.reads, *site.blind_reads):
            is_load = type(getattr(read.expr, "ctx", ast.Load())) is ast.Load
            if is_load and read not in linked and read.expr not in linker.dissolved:
                yield read


def _changes_to(
    linker: Linker, read: Read, occurrence: Occurrence, changes: Mapping[Hashable, list[_Change]]
) -> Iterator[tuple[Site, Once]]:
    if read.slot and not _is_bound_with_its_function(read, occurrence):
        yield from ((site, Once.READ) for site, _ in changes.get(read.slot, ()))
        for instance in _instances_before(read):
            yield from ((site, Once.READ) for site, _ in changes.get((instance, read.slot[1]), ()))
    for value in options_of(read.value):
        if isinstance(value, Container) and value in changes and not _is_changed_in_steps(linker, value):
            noticed = (site for site, change in changes[value] if not _spares(change, value, read))
            yield from ((site, Once.COPY) for site in noticed)


def _instances_before(read: Read) -> list[Value]:
    """The object whose attribute fell back on that of its class."""
    inner = getattr(read.expr, "value", None)
    owners = (other.value for other in read.site.reads if other.expr is inner)
    return [
        owner for owner in owners if isinstance(owner, Instance) and read.slot and owner is not read.slot[0]
    ]


def _is_bound_with_its_function(read: Read, occurrence: Occurrence) -> bool:
    """A name in the statement itself becomes a default of the function that takes the statement."""
    is_variable = isinstance(read.expr, ast.Name) and read.slot and isinstance(read.slot[0], Frame)
    return bool(is_variable) and occurrence.unit.statement in read.site.frame.module.ancestors(read.expr)


def _is_changed_in_steps(linker: Linker, container: Container) -> bool:
    """Then it is made in the steps too."""
    layout = linker.layout
    return any(layout.step_occurrence(site) for site, _ in layout.mutators.get(container, ()))


def _spares(change: ast.AST, container: Container, read: Read) -> bool:
    """Whether only an item is read, and the change only adds another, as when a dict of weights grows."""
    item = read.site.frame.module.parents[read.expr]
    if not isinstance(item, ast.Subscript) or item.value is not read.expr:
        return False
    if container.kind == "list":
        is_from_start = isinstance(item.slice, ast.Constant | ast.Name)
        return is_from_start and last_name(callee_of(change)) in ("append", "extend")
    match change:
        case ast.Subscript(_, ast.Constant(key), ast.Store()) if container.kind == "dict":
            is_other = isinstance(item.slice, ast.Constant) and item.slice.value != key
            return is_other or (
                container.is_exact(read.time) and key not in containers.entries(container, read.time)
            )
    return False


def _uses_up_iterator(linker: Linker, read: Read) -> bool:
    parent = read.site.frame.module.parents[read.expr]
    return not any(parent is call for call, _ in read.site.side_effects) and any(
        isinstance(value, Container) and value.is_iterator and not linker.layout.step_occurrence(value.site)
        for value in options_of(read.value)
    )
