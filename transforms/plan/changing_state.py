"""Python state that model code reads and then changes. TF1 ran that code once; each trace runs it again.

Such reads and assignments count as side effects, so their code is traced in the program's own order first,
and `passes.run_once` makes later traces see what the first one saw.
"""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterator

from transforms.analysis.facts import Frame, Read, Slot, Write
from transforms.analysis.values import Instance, nodes_in
from transforms.plan.decisions import Once, SideEffect, decide, do_once, unsupported_shape
from transforms.plan.links import Linker
from transforms.plan.units import Layout
from transforms.syntax import last_name, walk


def note_changing_state(linker: Linker) -> None:
    layout = linker.layout
    sites = [site for unit in layout.units.values() if unit.in_steps for site in unit.sites]
    sites = [site for site in sites if not site.frame.detached]
    writes: dict[Slot, list[Write]] = defaultdict(list)
    for write in (write for site in sites for write in site.writes):
        if outlasts_trace(linker, write):
            writes[write.slot].append(write)
    reads: dict[Slot | None, list[Read]] = defaultdict(list)
    for read in (read for site in sites if writes for read in (*site.reads, *site.blind_reads)):
        if not _only_decides_reuse(read):
            reads[read.slot].append(read)

    effects: list[SideEffect] = []
    for slot, changes in writes.items():
        seen = [read for place in _with_class_defaults(slot) for read in reads[place]]
        if any(_is_from_outside(layout, read) and read.time < changes[-1].time for read in seen):
            _restart_sum(layout, seen)
            effects += _effects(layout, seen, changes)
    do_once(layout.decisions, effects)


def outlasts_trace(linker: Linker, write: Write) -> bool:
    owner = write.slot[0]
    if not isinstance(write.target, ast.Name | ast.Attribute) or not linker.pins.is_pinned(write):
        return False
    if isinstance(owner, Frame):
        return owner is not write.site.frame and linker.layout.outlasts_steps(owner)
    return not linker.layout.step_occurrence(owner.site)


def _with_class_defaults(slot: Slot) -> list[Slot]:
    owner, key = slot
    return [slot, *((cls, key) for cls in (owner.cls.lineage() if isinstance(owner, Instance) else ()))]


def _is_from_outside(layout: Layout, read: Read) -> bool:
    return not read.writes or not all(layout.step_occurrence(write.site) for write in read.writes)


def _only_decides_reuse(read: Read) -> bool:
    """A later trace finds the variables again whether it asks to reuse them or not."""
    match read.site.frame.module.parents.get(read.expr):
        case ast.keyword("reuse"):
            return True
        case ast.If(_, [ast.Expr(ast.Call(function))], []):
            return last_name(function) == "reuse_variables"
    return False


def _restart_sum(layout: Layout, reads: list[Read]) -> None:
    """`self.penalty = 0` goes into the steps if they add tensors to it."""
    for read in reads:
        statement = read.site.statement
        is_updated = any(write.slot == read.slot and nodes_in(write.value) for write in read.site.writes)
        for write in read.writes if is_updated else ():
            start = layout.occurrence(write.site)
            if not start or start.unit.in_steps or not isinstance(write.site.statement, ast.Assign):
                continue
            if start.unit.statement is write.site.statement is not statement:
                decide(layout.decisions.restarted, write.site.statement)


def _effects(layout: Layout, reads: list[Read], changes: list[Write]) -> Iterator[SideEffect]:
    skipped = {write for write in changes if can_be_skipped(layout, write)}
    yield from ((write.site, write.site.statement, Once.ASSIGNMENT) for write in changes if write in skipped)
    skipped_statements = {write.site.statement for write in skipped}
    of_tensors = {read.expr for read in reads if layout.is_symbolic(read.value, read.time)}
    for read in reads:
        is_stale = _is_from_outside(layout, read) or not skipped.isdisjoint(read.writes)
        if is_stale and read.site.statement not in skipped_statements:
            yield read.site, _kept_part(read, read.expr in of_tensors), Once.READ


def can_be_skipped(layout: Layout, write: Write) -> bool:
    """An assignment of plain Python that does nothing else."""
    site = write.site
    is_assignment = isinstance(site.statement, ast.Assign | ast.AugAssign) and len(site.writes) == 1
    is_plain = not (site.nodes or site.callees or nodes_in(write.value))
    has_effect = site.side_effects or layout.mutations(site) != site.mutated
    return is_assignment and is_plain and not has_effect and write.target in walk(site.statement)


def _kept_part(read: Read, may_be_tensor: bool) -> ast.AST:
    """A tensor belongs to its trace, so of a name that may hold one only the test for None is kept."""
    parent = read.site.frame.module.parents[read.expr]
    if not may_be_tensor and not isinstance(getattr(read.expr, "ctx", None), ast.Store):
        return read.expr
    match parent:
        case ast.Compare(_, [ast.Is() | ast.IsNot() | ast.Eq() | ast.NotEq()], [ast.Constant()]):
            return parent
        case ast.UnaryOp(ast.Not()):
            return parent
    name = ast.unparse(read.expr)
    raise unsupported_shape(
        read.site,
        f"the model reads {name} and then replaces it, so a second trace would start from the new value",
        f"pass {name} in as an argument, and return the new value",
    )
