"""Attributes and globals that steps assign in their own place, because no local could stand for them."""

from __future__ import annotations

import ast
import functools
import itertools
from collections.abc import Iterator

from transforms.analysis.facts import Frame, Read, Site, Write
from transforms.analysis.values import Value, name_of_scope
from transforms.plan.decisions import Refusal, decide, unsupported_shape
from transforms.plan.units import Layout, Occurrence
from transforms.syntax import last_name, walk


class Pins:
    def __init__(self, layout: Layout) -> None:
        self.layout = layout

    def by_name_at(self, site: Site) -> Iterator[tuple[Read, list[Write]]]:
        """What `getattr` and the like read of the attributes that steps assign, which so stay in place."""
        for read in site.blind_reads:
            if provided := [write for write in read.writes if self.layout.step_occurrence(write.site)]:
                yield read, sorted(provided, key=lambda write: write.time)

    def is_pinned(self, write: Write) -> bool:
        """An attribute or global that a helper sets. Steps keep it in its place rather than in a local."""
        owner, key = write.slot
        return (isinstance(owner, Frame), key) in self._pinned and not (
            owner is write.site.frame and owner.parent
        )

    def pin(self, read: Read) -> None:
        """Plans again with the attribute that it reads kept on its objects, unless that has been tried."""
        if isinstance(read.expr, ast.Attribute) and read.slot:
            decide(self.layout.decisions.pinned, str(read.slot[1]))

    def ambiguous(self, read: Read) -> Refusal:
        """One text reads several values, so no one local can stand for it."""
        self.pin(read)
        message = f"{ast.unparse(read.expr)} stands for several different tensors in one statement"
        return unsupported_shape(read.site, message, "pass each one to this function as an argument")

    def check_can_be_passed(self, read: Read, occurrence: Occurrence) -> None:
        """A property, or a method that syntax calls, can take no new parameter."""
        for frame in itertools.takewhile(lambda f: f is not occurrence.frame, read.site.frame.callers()):
            if not frame.call and frame.receiver and _takes_no_more(frame.node):
                self.pin(read)
                message = f"{name_of_scope(frame.node)} uses the tensor {ast.unparse(read.expr)} from outside"
                raise unsupported_shape(read.site, message, "make it a plain method")

    def is_on_moved_object(self, write: Write) -> bool:
        owner = write.slot[0]
        return isinstance(owner, Value) and self.layout.is_moved(owner.site)

    @functools.cached_property
    def _pinned(self) -> set[tuple[bool, object]]:
        layout = self.layout
        found: set[tuple[bool, object]] = {(False, name) for name in layout.decisions.pinned}
        for site in layout.facts.sites:
            if occurrence := layout.step_occurrence(site):
                found.update((False, read.slot[1]) for read, _ in self.by_name_at(site) if read.slot)
                escaping = (write.slot for write in site.writes if self._escapes(write, occurrence))
                found.update((isinstance(owner, Frame), key) for owner, key in escaping)
        return found

    def _escapes(self, write: Write, occurrence: Occurrence) -> bool:
        layout, owner, frame = self.layout, write.slot[0], write.site.frame
        if frame is occurrence.frame and self._is_read_by_own_helper(write, occurrence):
            if owner is frame:
                message = (
                    f"this statement sets {write.slot[1]}, and calls a function that reads it from outside"
                )
                raise unsupported_shape(write.site, message, "pass it to that function as an argument")
            return True
        if isinstance(owner, Frame):
            escapes = owner is not frame and layout.outlasts_steps(owner)
            own = (other for other in owner.writes if other.slot == write.slot and other.site.frame is owner)
            if escapes and any(layout.is_moved(other.site) for other in own):
                message = f"this function and the code around it both build on {write.slot[1]}"
                raise unsupported_shape(write.site, message, "pass it as an argument, and return it")
            return escapes
        if frame is occurrence.frame:
            return layout.is_moved(owner.site) or _picks_its_owner(write, occurrence)
        return layout.occurrence(owner.site) is not occurrence

    def _is_read_by_own_helper(self, write: Write, occurrence: Occurrence) -> bool:
        """As in `for rate in rates: block()`, where `block` reads `rate`, and would not see a local."""
        return any(
            self.layout.occurrence(read.site) is occurrence
            and occurrence.unit.statement not in read.site.frame.module.ancestors(read.expr)
            for read in self.layout.readers[write]
        )


def _picks_its_owner(write: Write, occurrence: Occurrence) -> bool:
    """As in `for net in nets: net.loss = ...`, where one local could not stand for all the attributes."""
    if not isinstance(write.target, ast.Attribute):
        return False
    owner = walk(write.target.value)
    assigned = {each.slot[1] for each in occurrence.writes if each.slot[0] is occurrence.frame}
    return any(isinstance(node, ast.Name) and node.id in assigned for node in owner)


def _takes_no_more(function: ast.AST) -> bool:
    name, decorators = name_of_scope(function), getattr(function, "decorator_list", ())
    is_special = name.startswith("__") and name not in ("__init__", "__call__")
    return is_special or any(last_name(each) in ("property", "setter") for each in decorators)
