"""Which names the code outside the steps still needs, once it passes no tensors or sessions around."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterable

from transforms.analysis.facts import Frame, Read, Write
from transforms.analysis.sessions import argument
from transforms.analysis.values import (
    Choice,
    Const,
    Container,
    Function,
    Node,
    Role,
    Value,
    contents,
    has_role,
    is_none,
    items_of,
    nodes_in,
    options_of,
)
from transforms.api.structure import MONITORED_SESSION
from transforms.plan.segments import is_plumbing
from transforms.plan.units import Layout, Occurrence
from transforms.syntax import Import, walk


def is_plain_session(value: Value) -> bool:
    """A session that the rewrite does away with. A monitored one becomes an object that runs hooks."""
    return has_role(value, Role.SESSION) and all(node.name != MONITORED_SESSION for node in nodes_in(value))


class Liveness:
    def __init__(
        self, layout: Layout, consumed: set[ast.AST], kept: Iterable[ast.AST], linked: set[ast.AST]
    ) -> None:
        """`consumed` expressions vanish in the rewrite; `kept` targets are used by new code."""
        self.layout, self.facts = layout, layout.facts
        self._consumed, self._kept, self._linked = consumed, kept, linked
        self._live: set[ast.AST] = set()
        self._live_writes: list[Write] = []
        self.droppable: set[ast.AST] = set()  # statements and parameters that only hand on what may be dead
        self.arguments: dict[ast.AST, list[tuple[Frame, ast.expr]]] = defaultdict(list)
        self._writes: dict[ast.AST, list[Write]] = defaultdict(list)
        # Reads that count once their owner is live.
        self._waiting: dict[ast.AST, list[Read]] = defaultdict(list)
        for site in self.facts.sites:
            for write in site.writes:
                self._writes[write.target].append(write)
        self._find_droppable()
        self._owner_of: dict[ast.AST, ast.AST] = {
            expr: parameter for parameter, given in self.arguments.items() for _, expr in given
        }

    @functools.cached_property
    def live(self) -> set[ast.AST]:
        """Assignment targets and parameters. Most library modules never ask."""
        for site in self.facts.sites:
            occurrence = self.layout.step_occurrence(site)
            for read in site.all_reads():
                if read.expr not in self._consumed:
                    self._sort(occurrence, read)
        for target in self._kept:
            self._mark(target)
        return self._live

    @functools.cached_property
    def live_writes(self) -> list[Write]:
        return sorted(self._live_writes, key=lambda write: write.time) if self.live else []

    def is_dead(self, node: ast.AST) -> bool:
        return node in self.droppable and node not in self.live

    def _is_ghost(self, value: Value) -> bool:
        """Whether nothing but the graph was the point of the value."""
        if type(value) not in (Node, Choice, Container):
            return False
        if has_role(value, Role.SESSION_CONFIG, Role.INITIALIZER) or is_plain_session(value):
            return True
        leaves = [
            inner
            for inner in contents(value)
            if not isinstance(inner, Container | Choice) and not is_none(inner)
        ]
        is_feed = any(isinstance(item.key, Node) for inner in contents(value) for item in items_of(inner))
        return (
            bool(leaves)
            and not is_feed
            and all(isinstance(leaf, Node) and self.layout.is_symbolic(leaf) for leaf in leaves)
        )

    def _find_droppable(self) -> None:
        layout = self.layout
        for target, writes in self._writes.items():
            values = [write.value for write in writes if not is_none(write.value)]
            site = writes[0].site
            if (
                not values
                or not all(map(self._is_ghost, values))
                or any(layout.step_occurrence(w.site) for w in writes)
            ):
                continue
            if isinstance(target, ast.arg):
                self._add_parameter(
                    target, [write.site.frame for write in writes], all(map(is_plain_session, values))
                )
            elif isinstance(target, ast.alias):
                self.droppable.add(target)
            elif (
                isinstance(site.statement, ast.Assign)
                and target in site.statement.targets
                and len(site.statement.targets) == 1
            ):
                makes_it = all(
                    isinstance(v, Node) and v.role is not Role.INPUT and v.expr is site.statement.value
                    for v in values
                )
                if is_plumbing(site.statement) or makes_it:
                    self.droppable.add(site.statement)
        self.droppable.update(unit.statement for unit in layout.units.values() if unit.copied)

    def _add_parameter(self, parameter: ast.arg, frames: list[Frame], is_session: bool) -> None:
        function = frames[0].node
        assert isinstance(function, ast.FunctionDef | ast.Lambda)
        spec = function.args
        if parameter in (spec.vararg, spec.kwarg):
            return
        names = [p.arg for p in (*spec.posonlyargs, *spec.args)]
        found = []
        for frame in frames:
            if frame.call is None:
                if not is_session:  # tf2_support calls its callbacks without the session
                    return
                continue
            is_bound = frame.receiver is not None and not self._passes_receiver(frame)
            expr = argument(frame.call, names[1:] if is_bound else names, parameter.arg)
            has_other_callees = any(
                f.call is frame.call and f.node is not frame.node for f in self.facts.frames
            )
            is_hidden = any(isinstance(a, ast.Starred) for a in frame.call.args) or any(
                k.arg is None for k in frame.call.keywords
            )
            has_calls = expr is not None and any(isinstance(node, ast.Call) for node in walk(expr))
            if not is_session and (has_other_callees or has_calls or is_hidden):
                return
            if expr is not None and frame.caller:
                found.append((frame, expr))
        self.droppable.add(parameter)
        self.arguments[parameter] = found

    def _passes_receiver(self, frame: Frame) -> bool:
        """`Base.__init__(self, ...)`, as opposed to a call on the object or of its class."""
        if not frame.call or not frame.call.args:
            return False
        return any(isinstance(callee, Function) for callee in self.facts.values_of(frame.call.func))

    def _sort(self, occurrence: Occurrence | None, read: Read) -> None:
        if has_role(read.value, Role.SESSION, Role.SESSION_CONFIG) and self._is_spelled_none(read.value):
            return
        if occurrence and read.expr not in self._linked:
            for write in read.writes:
                provider = self.layout.step_occurrence(write.site)
                if not provider or (
                    provider.frame is not occurrence.frame and has_role(read.value, Role.VARIABLE)
                ):
                    self._mark(write.target)
        if occurrence and occurrence.unit.moved:
            return
        owner = occurrence.unit.statement if occurrence else self._owner(read)
        if owner is None or owner in self._live:
            self._count(read)
        else:
            self._waiting[owner].append(read)

    def _is_spelled_none(self, value: Value) -> bool:
        is_unneeded = is_plain_session(value) and self.facts.tested.isdisjoint(options_of(value))
        return is_unneeded or has_role(value, Role.SESSION_CONFIG)

    def _owner(self, read: Read) -> ast.AST | None:
        """What the read goes with, if that is dropped."""
        statement, expr = read.site.statement, read.expr
        if isinstance(statement, Import) and isinstance(expr, ast.Name):
            return next((a for a in statement.names if a.name == expr.id and a in self.droppable), None)
        parents = read.site.frame.module.parents
        node: ast.AST | None = expr
        while node and node not in self._owner_of and node not in self.droppable:
            node = parents.get(node)
        return node and self._owner_of.get(node, node)

    def _count(self, read: Read) -> None:
        for write in read.writes:
            self._mark(write.target)
        for container in contents(read.value, read.time):
            for site, _ in self.layout.mutators.get(container, ()):
                if (occurrence := self.layout.occurrence(site)) and occurrence.unit.copied:
                    self._revive(occurrence.unit.statement)

    def _mark(self, target: ast.AST) -> None:
        if target in self._live:
            return
        self._revive(target)
        for write in self._writes.get(target, ()):
            self._live_writes.append(write)
            occurrence = self.layout.step_occurrence(write.site)
            if not occurrence or occurrence.unit.copied:
                self._revive(occurrence.unit.statement if occurrence else write.site.statement)

    def _revive(self, owner: ast.AST) -> None:
        if owner not in self._live:
            self._live.add(owner)
            for read in self._waiting.pop(owner, ()):
                self._count(read)


def needs_real_value(layout: Layout, write: Write, inspected: set[Value]) -> bool:
    """Whether outside code uses more of a moved assignment than the fact that it is a tensor."""
    options = [
        option
        for option in options_of(write.value)
        if not isinstance(option, Const) or option.value is not None
    ]
    is_single = all(isinstance(option, Node) and option.role is not Role.VARIABLE for option in options)
    return not is_single or write in layout.tested_outside or not inspected.isdisjoint(options)
