"""What code outside the steps asks of model code, and only a trace in its place can tell."""

from __future__ import annotations

import ast

from transforms.analysis.facts import Read, Write
from transforms.analysis.values import (
    Choice,
    Role,
    has_role,
    is_conditional,
    is_none,
    nodes_in,
    options_of,
)
from transforms.plan.decisions import decide, unsupported_shape
from transforms.plan.units import Layout, Occurrence
from transforms.syntax import last_name


def note_outside_tests(layout: Layout) -> None:
    if not any(unit.moved for unit in layout.units.values()):
        return
    sites = [site for site in layout.facts.sites if not layout.is_moved(site)]
    reads = [read for site in sites if not layout.step_occurrence(site) for read in site.reads]
    _note_attribute_tests(layout, [read for site in sites for read in site.blind_reads])
    _note_plain_values(layout, reads)
    _note_none_tests(layout, reads)


def _note_attribute_tests(layout: Layout, reads: list[Read]) -> None:
    for read in filter(_looks_for_attribute, reads):
        for write in read.writes:
            if occurrence := layout.step_occurrence(write.site):
                _set_by_trace(layout, occurrence, write)


def _note_plain_values(layout: Layout, reads: list[Read]) -> None:
    """What a helper leaves behind, such as its width."""
    for write in (write for read in reads for write in read.writes):
        occurrence = layout.step_occurrence(write.site)
        if occurrence and write.site.frame is not occurrence.frame and not nodes_in(write.value):
            occurrence.unit.is_looked_for = True


def _note_none_tests(layout: Layout, reads: list[Read]) -> None:
    tested = {node for read in reads if _tests_for_none(read) for node in nodes_in(read.value)}
    for unit in layout.units.values() if tested else ():
        for occurrence in unit.occurrences if unit.moved else ():
            for write in occurrence.writes:
                if not tested.isdisjoint(options_of(write.value)):
                    _let_none_show(layout, occurrence, write)


def _looks_for_attribute(read: Read) -> bool:
    """`hasattr`, or `getattr` with a default."""
    call = read.expr
    return isinstance(call, ast.Call) and (last_name(call.func) == "hasattr" or len(call.args) == 3)


def _tests_for_none(read: Read) -> bool:
    if type(read.value) is not Choice or not any(map(is_none, read.value.options)):
        return False
    match read.site.frame.module.parents[read.expr]:
        case ast.Compare(_, _, [ast.Constant(None)]) | ast.UnaryOp(ast.Not()) | ast.BoolOp():
            return True
        case ast.If(test) | ast.IfExp(test) | ast.While(test):
            return test is read.expr
    return False


def _set_by_trace(layout: Layout, occurrence: Occurrence, write: Write) -> None:
    occurrence.unit.is_looked_for = True
    layout.decisions.pinned.add(str(write.slot[1]))


def _let_none_show(layout: Layout, occurrence: Occurrence, write: Write) -> None:
    """What stands for a tensor outside the steps is never None, so it may stand only where there is one."""
    statement, is_own = occurrence.unit.statement, write.site.frame is occurrence.frame
    is_in_branch = is_conditional(write.site.guards, occurrence.site.guards)
    if is_own and is_in_branch and isinstance(statement, ast.If | ast.With):
        decide(layout.decisions.opened, statement)
    if not is_own:
        if isinstance(write.target, ast.Attribute) and not has_role(write.value, Role.OPERATION):
            _set_by_trace(layout, occurrence, write)
    elif is_in_branch or any(map(is_none, options_of(write.value))):
        if has_role(write.value, Role.OPERATION):
            message = f"whether {ast.unparse(write.target)} is None is decided while its op is built"
            raise unsupported_shape(write.site, message, "build the op in an `if` statement of its own")
        layout.tested_outside.add(write)
