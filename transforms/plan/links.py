"""Where each value that a step uses comes from."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import cast

from transforms.analysis import containers
from transforms.analysis.facts import Binding, Frame, Read, Site, Write
from transforms.analysis.values import (
    END,
    Choice,
    Const,
    Container,
    Instance,
    Node,
    Picks,
    Role,
    Value,
    contents,
    has_role,
    is_conditional,
    is_excluded,
    is_none,
    items_of,
    nodes_in,
    options_of,
    picked,
)
from transforms.plan.decisions import Refusal, decide, unsupported_shape
from transforms.plan.pins import Pins
from transforms.plan.units import Layout, Occurrence

_MAX_PATH = 4


@dataclass(eq=False)
class Link:
    """With `writes`, a statement in the steps provides the value. With `parts`, it is put together again.

    With neither, it is a placeholder, a variable, a constant, or an op, which leaves no value behind.
    """

    value: Value
    writes: list[Write] = field(default_factory=list)
    path: str = ""  # from what the writes hold to the value
    parts: dict[object, Link] | None = None
    fillers: list[Occurrence] = field(default_factory=list)  # of a container
    optional_fillers: list[Occurrence] = field(default_factory=list)
    is_plain: bool = False  # Python's own value, which stands where other executions have a tensor

    def walk(self) -> Iterator[Link]:
        yield self
        for part in (self.parts or {}).values():
            yield from part.walk()


@dataclass(eq=False)
class Use:
    """A place in a unit, or in one of its helpers, that takes a value from outside the unit."""

    read: Read
    link: Link
    in_helper: bool


def paths(
    value: Value, time: int, depth: int = _MAX_PATH, picks: Picks | None = None
) -> Iterator[tuple[str, Value]]:
    """The value and its definite parts, each with the text that leads to it."""
    yield "", value
    if picks and picked(value, picks) is not value:
        value = picked(value, picks)
        yield "", value
    if not depth:
        return
    steps: list[tuple[str, Value]] = []
    if isinstance(value, Container) and value.kind == "dict":
        known = containers.entries(value, time).items()
        steps = [
            (f"[{key!r}]", items[0].value)
            for key, items in known
            if isinstance(key, str | int) and len(items) == 1
        ]
    elif isinstance(value, Container) and value.is_exact(time):
        fields = next((cls.fields for cls in value.cls.lineage() if cls.fields), None) if value.cls else None
        steps = [
            (f".{fields[i]}" if fields else f"[{i}]", item.value)
            for i, item in enumerate(value.items_at(time))
        ]
    elif isinstance(value, Instance):
        bound = ((name, _as_of(binding, time)) for name, binding in value.attributes.items())
        steps = [(f".{name}", binding.value) for name, binding in bound if binding and name.isidentifier()]
    for step, part in steps:
        if not isinstance(part, Const):
            yield from ((step + rest, inner) for rest, inner in paths(part, time, depth - 1, picks))


def _as_of(binding: Binding | None, time: int) -> Binding | None:
    while binding and (later := [write for write in binding.writes if write.time > time]):
        binding = min(later, key=lambda write: write.time).previous
    return binding


def _inner_of(expr: ast.AST | None) -> ast.expr | None:
    """`a` for `a.b` and for `a[b]`."""
    return expr.value if isinstance(expr, ast.Attribute | ast.Subscript) else None


def leaves_no_value(value: Value) -> bool:
    """Ops have run by the time their name is used, so nothing has to be passed for them."""
    return has_role(value, Role.OPERATION)


def holder_of(node: Node) -> Write:
    """The assignment that first names the node."""
    assert node.site
    for site in node.site.stack():
        writes = [
            write
            for write in site.writes
            if node in options_of(write.value) and not isinstance(write.target, ast.arg)
        ]
        if writes and isinstance(site.statement, ast.Assign):
            return writes[0]
    raise _unnamed(node.site)


def _unnamed(site: Site) -> Refusal:
    return unsupported_shape(site, "this input has no name of its own", "assign it to a variable first")


def link_to_input(layout: Layout, node: Node) -> Link:
    """The assignment in an open function that first holds a placeholder, perhaps inside a dict or list."""
    assert node.site
    for site in node.site.stack():
        if layout.is_open(site.frame) and isinstance(site.statement, ast.Assign):
            for write in site.writes:
                for path, part in paths(write.value, site.end):
                    if node in options_of(part) and not isinstance(write.target, ast.arg):
                        return Link(node, [write], path)
    raise _unnamed(node.site)


class Linker:
    def __init__(self, layout: Layout, dissolved: set[ast.AST]) -> None:
        self.layout = layout
        self.dissolved = dissolved  # expressions that the rewrite leaves out
        self.pins = Pins(layout)
        self._uses: dict[Occurrence, list[Use]] = {}

    def uses(self, occurrence: Occurrence) -> list[Use]:
        if occurrence not in self._uses:
            self._uses[occurrence] = [
                use for site in occurrence.sites for use in self._uses_at(site, occurrence)
            ]
            self._uses[occurrence] += self._kept_if_unassigned(occurrence)
            self._uses[occurrence] += [
                Use(read, self.with_fillers(Link(read.value, provided), read.time, None), False)
                for site in occurrence.sites
                for read, provided in self.pins.by_name_at(site)
                if not self.is_own(read, occurrence)
            ]
        return self._uses[occurrence]

    def _uses_at(self, site: Site, occurrence: Occurrence) -> Iterator[Use]:
        by_expr: dict[ast.AST | None, Read] = {read.expr: read for read in site.reads}
        module = site.frame.module
        covered: set[ast.AST] = set()  # chains that begin with a value that is already at hand
        for read in site.reads:
            inner = _inner_of(read.expr)
            parent = module.parents.get(read.expr)
            outer = by_expr.get(parent) if _inner_of(parent) is read.expr else None
            if read.expr in self.dissolved or inner in covered:
                covered.add(read.expr)
            elif self.is_own(read, occurrence):
                if not isinstance(read.value, Instance) or self.layout.is_moved(read.value.site):
                    covered.add(read.expr)
            elif link := self._link_read(read, outer, occurrence):
                covered.add(read.expr)
                in_helper = occurrence.unit.statement not in module.ancestors(read.expr)
                yield Use(read, link, in_helper)

    def is_own(self, read: Read, occurrence: Occurrence) -> bool:
        if read.writes:
            return all(self.layout.occurrence(write.site) is occurrence for write in read.writes)
        owner = read.slot[0] if read.slot else None
        return isinstance(owner, Value) and self.layout.occurrence(owner.site) is occurrence

    def _link_read(self, read: Read, outer: Read | None, occurrence: Occurrence) -> Link | None:
        layout = self.layout
        outside = [write for write in read.writes if layout.occurrence(write.site) is not occurrence]
        provided = sorted(
            (w for w in outside if layout.step_occurrence(w.site)), key=lambda write: write.time
        )
        if provided and leaves_no_value(read.value):
            return Link(read.value)
        if provided and (self._is_in_closure(read) or self._is_built_earlier(read, provided, occurrence)):
            return None
        if provided:
            return self.with_fillers(Link(read.value, provided), read.time, outer)
        value = read.value
        if len(outside) < len(read.writes):  # also set in this unit, which starts from the outside value
            value = max(outside, key=lambda write: write.time).value
        is_remade = (
            isinstance(value, Container) and layout.step_occurrence(value.site) and value in layout.mutators
        )
        if is_remade or (
            layout.is_symbolic(value, read.time) and not (outer and isinstance(value, Container))
        ):
            return self.by_value(value, read.time, read.site, outer)
        return Link(value, is_plain=True) if read.expr in layout.decisions.passed else None

    def _is_in_closure(self, read: Read) -> bool:
        """A function that a helper made in this trace still sees that helper's variables."""
        owner = read.slot and read.slot[0]
        return isinstance(owner, Frame) and not self.layout.outlasts_steps(owner)

    def _is_built_earlier(self, read: Read, provided: list[Write], occurrence: Occurrence) -> bool:
        """Variables that another function's steps create are kept from its build, not created again."""
        providers = [self.layout.step_occurrence(write.site) for write in provided]
        is_elsewhere = all(p and p.unit.moved and p.frame is not occurrence.frame for p in providers)
        is_filled_here = any(
            self.layout.occurrence(site) is occurrence for site, _ in self.layout.mutators.get(read.value, ())
        )
        is_plain = not self.layout.is_symbolic(read.value) and not any(map(self.pins.is_pinned, provided))
        return is_elsewhere and is_plain and not is_filled_here and has_role(read.value, Role.VARIABLE)

    def with_fillers(self, link: Link, time: int, outer: Read | None) -> Link:
        for container in contents(link.value, time):
            for site, expr in self.layout.mutators.get(container, ()):
                filler = self.layout.step_occurrence(site)
                if not filler or site.time > time:
                    continue
                is_dict = isinstance(container, Container) and container.kind == "dict"
                key = (
                    expr.slice.value
                    if isinstance(expr, ast.Subscript) and isinstance(expr.slice, ast.Constant)
                    else None
                )
                is_other_entry = (
                    is_dict and key is not None and not (outer and outer.slot == (container, key))
                )
                fillers = link.optional_fillers if is_other_entry else link.fillers
                fillers.append(filler)
        return link

    def _kept_if_unassigned(self, occurrence: Occurrence) -> list[Use]:
        """A name that an `if` or a loop may leave as it was has to come in, to go out again."""
        layout, found = self.layout, {}
        for write in occurrence.writes:
            earlier = write.previous
            if write.site.frame is not occurrence.frame or write.site is occurrence.site or not earlier:
                continue
            outside = frozenset(w for w in earlier.writes if layout.occurrence(w.site) is not occurrence)
            if write.slot not in found and any(outside & read.writes for read in layout.readers[write]):
                site, target = occurrence.site, cast(ast.expr, write.target)
                read = Read(site, target, earlier.value, write.slot, outside, site.time)
                if not any(other.expr is target for other in site.reads):
                    site.reads.append(read)
                found[write.slot] = self._link_read(read, None, occurrence), read
        return [Use(read, link, False) for link, read in found.values() if link]

    @functools.cached_property
    def _providers(self) -> dict[Value, list[tuple[Write, str]]]:
        found, called_until = defaultdict(list), self.layout.facts.called_until
        for unit in self.layout.units.values():
            for occurrence in unit.occurrences if unit.in_steps else ():
                for write in occurrence.writes:
                    if self._outlasts(write, occurrence):
                        is_picked_here = self.layout.occurrence(write.value.site) is occurrence
                        for held in {write.value, *(options_of(write.value) if is_picked_here else ())}:
                            for path, part in paths(held, called_until if write.time < called_until else END):
                                if path or held is write.value:
                                    found[part].append((write, path))
        return found

    def _outlasts(self, write: Write, occurrence: Occurrence) -> bool:
        """Whether later units can find what the write stored."""
        if write.slot[0] is occurrence.frame:
            return True
        is_visible = write.site.frame is occurrence.frame or self.pins.is_pinned(write)
        return is_visible and not self.pins.is_on_moved_object(write)

    def _is_overwritten(self, write: Write, time: int) -> bool:
        owner = write.slot[0]
        later = (
            owner.writes
            if isinstance(owner, Frame)
            else (w for f in self.layout.facts.frames for w in f.writes)
        )
        return any(
            w.slot == write.slot and write.time < w.time < time and self.layout.step_occurrence(w.site)
            for w in later
            if not is_excluded(w.site.guards, write.site.guards)
        )

    def by_value(self, value: Value, time: int, user: Site, outer: Read | None = None) -> Link:
        """Finds a value that reached its user by a way that steps do not take, such as a parameter."""
        if has_role(value, Role.INPUT) or leaves_no_value(value) or isinstance(value, Const):
            return Link(value)
        candidates = [
            (write, path)
            for write, path in self._providers.get(value, ())
            if write.time < time and not self._is_overwritten(write, time)
        ]
        if candidates:
            write, path = min(
                candidates,
                key=lambda pair: (
                    is_conditional(pair[0].site.guards, user.guards),
                    pair[0].time,
                    len(pair[1]),
                ),
            )
            link = self.with_fillers(Link(value, [write], path), time, outer)
            filler = self.layout.step_occurrence(value.site)
            if filler and path:
                link.fillers.append(filler)
            for container in contents(write.value, time) if path else ():
                holding = (item for item in items_of(container) if value in contents(item.value, time))
                link.fillers += filter(None, (self.layout.step_occurrence(item.site) for item in holding))
            return link
        if isinstance(value, Choice) and self.layout.step_occurrence(value.decided_at):
            links = [self.by_value(case, time, user) for case in value.cases.values() if not is_none(case)]
            writes = sorted({write for link in links for write in link.writes}, key=lambda write: write.time)
            if len({(write.slot, link.path) for link in links for write in link.writes}) == 1:
                return Link(value, writes, links[0].path, fillers=[f for link in links for f in link.fillers])
        if isinstance(value, Choice) and self.layout.step_occurrence(value.site):
            merged = [write for write in value.writes if self.layout.step_occurrence(write.site)]
            if merged and not self._is_overwritten(merged[-1], time):
                return self.with_fillers(Link(value, merged), time, outer)
        if isinstance(value, Container) and value.is_exact(time) and value.cls is None:
            items = (
                containers.entries(value, time)
                if value.kind == "dict"
                else dict(enumerate([i] for i in value.items_at(time)))
            )
            if all(isinstance(key, str | int) for key in items):
                parts = {key: found[-1].value for key, found in items.items()}
                if all(self._can_be_put_back(part, time) for part in parts.values()):
                    return Link(
                        value, parts={key: self.by_value(part, time, user) for key, part in parts.items()}
                    )
        if has_role(value, Role.VARIABLE) and not self.layout.step_occurrence(value.site):
            return Link(value)
        self._copy_holder(value, time)
        nodes = nodes_in(value)
        origin = f" from line {nodes[0].site.statement.lineno}" if nodes and nodes[0].site else ""
        raise unsupported_shape(
            user,
            f"a tensor{origin} gets here by a way that cannot be followed",
            "keep it in a variable or attribute of its own, and use that name here",
        )

    def _can_be_put_back(self, part: Value, time: int) -> bool:
        return isinstance(part, Const) or has_role(part, Role.VARIABLE) or self.layout.is_symbolic(part, time)

    def _copy_holder(self, value: Value, time: int) -> None:
        """Gives the steps a copy of some plain statement that names the value, and plans again."""
        layout = self.layout
        if isinstance(value, Choice) and (occurrence := layout.occurrence(value.site)):
            decide(layout.decisions.copied, occurrence.unit.statement)
        for site in layout.facts.sites:
            if site.time < time and any(write.value is value for write in site.writes):
                occurrence = layout.occurrence(site)
                if occurrence and not occurrence.unit.in_steps:
                    decide(layout.decisions.copied, occurrence.unit.statement)
