"""The state of the abstract interpreter, and the primitive operations on it."""

from __future__ import annotations

import abc
import ast
import contextlib
import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from transforms.analysis.facts import Binding, ControlBlock, Facts, Frame, Graph, Read, Site, Slot, Write
from transforms.analysis.values import (
    Choice,
    Class,
    Const,
    Container,
    Function,
    Guard,
    Instance,
    Item,
    Node,
    Role,
    Value,
    certain_effects,
    has_role,
    nodes_in,
    tick,
)

T = TypeVar("T")
V = TypeVar("V", bound=Value)
Owner = Frame | Value
MAX_OPTIONS = 48
_NOT_OPERANDS = frozenset(
    {Role.ESTIMATOR, Role.SESSION, Role.GRAPH, Role.SCOPE, Role.REGULARIZER, Role.SESSION_CONFIG}
)
_UNSEEN = Binding(Value())
_REFERENCES = (ast.Name, ast.Attribute, ast.Subscript)


@dataclass(slots=True)
class Arguments:
    """`spread` holds the values of `*args` and `**kwargs` whose items are not known."""

    args: list[Value] = field(default_factory=list)
    keywords: dict[str, Value] = field(default_factory=dict)
    spread: list[Value] = field(default_factory=list)

    def all(self) -> list[Value]:
        return [*self.args, *self.keywords.values(), *self.spread]

    def with_spread(self, value: Value) -> Arguments:
        return Arguments(self.args, self.keywords, [*self.spread, value])

    def named(self, params: Sequence[str]) -> dict[str, Value]:
        return dict(zip(params, self.args, strict=False)) | self.keywords


class Machine(abc.ABC):
    site: Site

    def __init__(self, facts: Facts, undecided: set[ast.AST]) -> None:
        self.facts = facts
        self.undecided = undecided  # conditions to follow both ways, even where they are known
        self.guards: tuple[Guard, ...] = ()
        self.loops: tuple[Site, ...] = ()
        self.temporaries: dict[str, Value] = {}  # variables of the comprehensions in progress
        self.graphs: list[Graph] = []
        self.new_default_graph(None)
        self.control_blocks: list[ControlBlock | None] = []  # None clears the outer ones
        self.scopes: list[Node] = []
        self.sessions: list[Node] = []
        self.detached = False
        self.detached_nodes: list[Node] = []  # they belong to no graph
        self.last_frames: dict[ast.AST, Frame] = {}  # by function
        self.receivers: dict[Class, dict[Instance, None]] = {}  # the objects whose methods were called
        self.plain_frames: dict[Frame, bool] = {}
        self._trail: list[tuple[Owner, str, Binding | None]] = []

    @abc.abstractmethod
    def evaluate(self, expr: ast.expr) -> Value: ...

    @abc.abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abc.abstractmethod
    def call(self, callee: Value, arguments: Arguments, expr: ast.AST, direct: bool = False) -> Value: ...

    @abc.abstractmethod
    def run_body(self, frame: Frame) -> Value: ...

    @abc.abstractmethod
    def attribute(self, value: Value, name: str, expr: ast.AST) -> Value: ...

    @abc.abstractmethod
    def load_module(self, location: str) -> Frame | None: ...

    @property
    def frame(self) -> Frame:
        return self.site.frame

    @property
    def graph(self) -> Graph:
        return self.graphs[-1]

    def new_graph(self, site: Site | None) -> Graph:
        self.facts.graphs.append(Graph(site))
        return self.facts.graphs[-1]

    def new_default_graph(self, site: Site | None) -> None:
        self.graphs[:1] = [self.new_graph(site)]

    @contextlib.contextmanager
    def apart(self) -> Iterator[None]:
        """What is called in the block belongs to no statement, and is under none of the blocks around it."""
        outer = self.site, self.scopes, self.control_blocks, self.loops, self.guards, self.detached
        self.site = Site(self.frame, self.site.statement, (), ())
        self.scopes, self.control_blocks, self.loops, self.guards, self.detached = [], [], (), (), False
        try:
            yield
        finally:
            self.site, self.scopes, self.control_blocks, self.loops, self.guards, self.detached = outer

    @contextlib.contextmanager
    def tracing(self) -> Iterator[Graph]:
        """A new graph, as an estimator makes for each call."""
        self.graphs.append(self.new_graph(self.site))
        self.graph.is_traced = True
        try:
            with self.apart():
                yield self.graph
        finally:
            self.graphs.pop()

    def made(self, value: V) -> V:
        value.site = self.site
        return value

    def const(self, value: object) -> Const:
        return Const(value, site=self.site)

    def opaque(self, holding: Iterable[Value] = (), origin: str = "") -> Container:
        result = Container("opaque", [], self.guards, origin=origin, site=self.site)
        if holding:
            result.items = [Item(value, self.site, self.guards) for value in holding]
        return result

    def container(self, kind: str, values: Iterable[Value] = (), exact: bool = True) -> Container:
        result = Container(kind, [], self.guards, site=self.site)
        if values:
            result.items = [Item(value, self.site, self.guards) for value in values]
        if not exact:
            result.exact_until = 0
        return result

    def choice(self, values: Iterable[Value], since: int) -> Value:
        return self.choice_by(tick(), dict(enumerate(values)), since)

    def for_each_option(self, choice: Choice, convert: Callable[[Value], Value | None]) -> Value:
        """A choice that goes the same way as another. Options that convert to None are left out."""
        results = {option: convert(option) for option in choice.options}

        def rebuilt(value: Value) -> Value | None:
            if not isinstance(value, Choice):
                return results[value]
            if value not in results:
                cases = {way: found for way, case in value.cases.items() if (found := rebuilt(case))}
                part = results[value] = self.choice_by(value.selector, cases, value.since) if cases else None
                if (
                    isinstance(part, Choice)
                    and part.selector == value.selector
                    and part not in cases.values()
                ):
                    part.decided_at = value.decided_at or value.site
            return results[value]

        return rebuilt(choice) or self.opaque()

    def choice_by(self, selector: int, cases: dict[int, Value], since: int) -> Value:
        values = list(dict.fromkeys(cases.values()))
        if len(values) <= 1:
            return values[0] if values else self.opaque()
        first = values[0]
        if type(first) is Const and all(type(v) is Const and v.value is first.value for v in values):
            return self.const(first.value)
        options: list[Value] = []
        earliest = since
        for value in values:
            if type(value) is Choice:
                options += value.options
                earliest = min(earliest, value.since)
            else:
                options.append(value)
        if len(options := list(dict.fromkeys(options))) > MAX_OPTIONS:
            return self.opaque(options)
        for option in options:
            if type(option) is Node and option.role is Role.INPUT and option.time > since:
                option.may_be_computed |= any(has_role(other, Role.TENSOR) for other in options)
        return Choice(options, earliest, selector=selector, cases=cases, site=self.site)

    def node(self, role: Role, expr: ast.AST, operands: Iterable[Value] = (), name: str = "") -> Node:
        """A new vertex of the graph, with an edge from each operand."""
        operands = list(operands)
        found = nodes_in(*operands)
        inputs = [node for node in found if node.role not in _NOT_OPERANDS]
        graph = inputs[0].graph if inputs and not self.graph.is_traced else self.graph
        result = Node(role, expr, graph, name, inputs=inputs, scope=self.name_scope(), site=self.site)
        for node in inputs:
            result.varies |= node.varies
            result.moves_metric |= node.moves_metric and role is Role.TENSOR
        for operand in operands if any(node.certain_effects for node in found) else ():
            if effects := certain_effects(operand):
                result.certain_effects = (
                    result.certain_effects | effects if result.certain_effects else effects
                )
        if self.detached:
            self.detached_nodes.append(result)
        else:
            graph.nodes.append(result)
            self.site.nodes.append(result)
        return result

    def op(self, expr: ast.AST, operands: Iterable[Value], name: str = "", role: Role = Role.TENSOR) -> Node:
        """A node that is an op, and so takes edges from the `control_dependencies` blocks around it."""
        edges = []
        for block in reversed(self.control_blocks):
            if block is None:
                break
            block.creates_ops = True
            edges.append(block.dependencies)
        operands = list(operands)
        result = self.node(role, expr, [*operands, *edges], name)
        if edges:
            data = set(nodes_in(*operands))
            result.controls = [node for node in nodes_in(*edges) if node not in data]
        if not result.varies:
            result.varies = any(node.role is Role.VARIABLE for node in result.inputs)
        return result

    def effect(self, expr: ast.AST, operands: Iterable[Value], name: str, role: Role = Role.TENSOR) -> Node:
        result = self.op(expr, operands, name, role)
        result.varies = result.is_effect = True
        result.certain_effects |= {result}
        return result

    def name_scope(self) -> str:
        return self.scopes[-1].scope if self.scopes else ""

    def call_special(self, owner: Value, name: str, args: list[Value], expr: ast.AST) -> Value | None:
        """A method that syntax calls, such as `__getitem__`. None unless the project's own class has it."""
        for cls in owner.cls.lineage() if type(owner) is Instance else ():
            if name in cls.attributes:
                method = cls.attributes[name].value
                return (
                    self.call(method, Arguments([owner, *args]), expr) if type(method) is Function else None
                )
        return None

    def inspect(self, *values: Value) -> None:
        self.site.inspected += values

    def store(self, owner: Owner, key: str, value: Value, target: ast.AST) -> None:
        old, site = owner.attributes.get(key), self.site
        write = Write(site, target, (owner, key), value, old)
        site.writes.append(write)
        (owner if type(owner) is Frame else site.frame).writes.append(write)
        self._trail.append((owner, key, old))
        owner.attributes[key] = Binding(value, frozenset([write]))

    def rebind(self, owner: Owner, key: str, binding: Binding | None) -> None:
        self._trail.append((owner, key, owner.attributes.get(key)))
        _set(owner, key, binding)

    def run_call(self, frame: Frame, bind_parameters: Callable[[], None]) -> Value:
        """The branches around a call need not undo or merge its variables, which no other branch has."""
        mark = len(self._trail)
        bind_parameters()
        result = self.run_body(frame)
        self._trail[mark:] = [change for change in self._trail[mark:] if change[0] is not frame]
        return result

    def load(self, owner: Owner, key: object, binding: Binding, expr: ast.AST) -> Value:
        if isinstance(expr, _REFERENCES):
            self.site.reads.append(Read(self.site, expr, binding.value, (owner, key), binding.writes))
        return binding.value

    def note_blind_read(self, owner: Value, key: str, expr: ast.AST, is_test: bool = False) -> None:
        if isinstance(expr, ast.expr):
            binding = owner.attributes.get(key, _UNSEEN)
            value = _UNSEEN.value if is_test else binding.value
            self.site.blind_reads.append(Read(self.site, expr, value, (owner, key), binding.writes))

    def note_hidden_change(self, *changed: Slot | Value) -> None:
        self.site.hidden_changes = [*self.site.hidden_changes, *changed]

    def note_all_read(self, owner: Value, expr: ast.AST) -> None:
        for key in owner.attributes:
            self.note_blind_read(owner, key, expr)

    @contextlib.contextmanager
    def guarded(self, guard: Guard) -> Iterator[None]:
        outer = self.guards
        self.guards = (*outer, guard)
        try:
            yield
        finally:
            self.guards = outer

    def each_way(self, ways: Sequence[Callable[[], T]]) -> list[T]:
        """Forks over branches that all fall through, and returns what each gave."""
        results: list[T] = []

        def follow(way: Callable[[], T]) -> bool:
            results.append(way())
            return True

        self.fork([functools.partial(follow, way) for way in ways])
        return results

    def fork(self, branches: Sequence[Callable[[], bool]]) -> bool:
        """Runs each branch from the present state, then merges. A branch returns whether it falls through."""
        since, site, guards, mark, any_falls = tick(), self.site, self.guards, len(self._trail), False
        slots: dict[tuple[Owner, str], object] = {}
        outcomes: list[tuple[bool, dict[tuple[Owner, str], Binding | None]]] = []
        for index, branch in enumerate(branches):
            self.guards = (*guards, Guard(since, index == 0) if len(branches) == 2 else Guard(tick(), True))
            falls_through = branch()
            any_falls |= falls_through
            changed = {(owner, key): owner.attributes.get(key) for owner, key, _ in self._trail[mark:]}
            outcomes.append((falls_through, changed))
            slots |= changed
            while len(self._trail) > mark:
                _set(*self._trail.pop())
        self.site, self.guards = site, guards
        for owner, key in slots:
            # A branch that returned leaves its mark on objects, but not on this frame's variables.
            bindings = {
                way: binding
                for way, (falls, changed) in enumerate(outcomes)
                if falls or not any_falls or owner is not site.frame
                if (binding := changed.get((owner, key), owner.attributes.get(key)))
            }
            if len(bindings) == 1 and type((only := next(iter(bindings.values()))).value) is not Choice:
                self.rebind(owner, key, only)
            elif bindings:
                value = self.choice_by(since, {way: b.value for way, b in bindings.items()}, since)
                merged = Binding(value, frozenset().union(*(binding.writes for binding in bindings.values())))
                self.rebind(owner, key, merged)
                if isinstance(value, Choice) and value.time > since:
                    value.writes = sorted(merged.writes, key=lambda write: write.time)
        return any_falls


def _set(owner: Owner, key: str, binding: Binding | None) -> None:
    if binding is None:
        owner.attributes.pop(key, None)
    else:
        owner.attributes[key] = binding
