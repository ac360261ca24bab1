"""Refuses a regularizer of the project that would see other Python values than it saw in TF1."""

from __future__ import annotations

import ast

from transforms.analysis.facts import Facts, Frame, Read, Write
from transforms.plan.decisions import unsupported_shape


def check_regularizers(facts: Facts) -> None:
    """TF1 called one when it made the variable. Now it is called when the losses are read."""
    frames = [frame for frame in facts.frames if frame.function in facts.regularizers]
    reads = [
        read
        for frame in frames
        for site in frame.all_sites()
        for read in site.reads
        if read.value.time < frame.start and all(write.time < frame.start for write in read.writes)
    ]
    by_slot = {read.slot: read for read in reversed(reads)}
    for write in (write for site in facts.sites if by_slot for write in site.writes):
        read = None if write.is_repeated else by_slot.get(write.slot)
        if read and (read.time < write.time or _is_set_each_turn(write, read)):
            name = ast.unparse(read.expr)
            message = (
                f"a regularizer reads {name}, which line {write.site.statement.lineno} changes after its use"
            )
            raise unsupported_shape(read.site, message, f"give it {name} as the default of a parameter")


def _is_set_each_turn(write: Write, read: Read) -> bool:
    owner = write.slot[0]
    made = owner.start if isinstance(owner, Frame) else owner.time
    loops = (*write.site.loops, write.site)
    return any(made < loop.time and loop in read.site.loops for loop in loops)
