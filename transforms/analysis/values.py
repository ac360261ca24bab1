"""Abstract values. Two references to one object here mean one object in the running program."""

from __future__ import annotations

import ast
import enum
import functools
import itertools
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from transforms import api
from transforms.api.rows import Row

if TYPE_CHECKING:
    from transforms.analysis.facts import Binding, Frame, Graph, Site, Write

FOREVER = sys.maxsize
END = FOREVER - 1  # after every event, while what lasts forever still holds
_MAX_NESTING = 16
CHANGE = "change"  # the name of a node that changes a list or collection in place
SHAPE = "shape"  # the origin of a static shape, and of its dimensions
tick = itertools.count(1).__next__  # orders every event of an analysis


class Guard(NamedTuple):
    """One branch of a condition, or the body of a loop, that may or may not run."""

    since: int  # when the condition was tested; negative for a loop
    branch: bool

    @property
    def is_branch(self) -> bool:
        return self.since > 0

    @property
    def opposite(self) -> Guard:
        return Guard(self.since, not self.branch)


def is_excluded(guards: Iterable[Guard], here: tuple[Guard, ...]) -> bool:
    """Whether code under `guards` lies in the other branch of a condition around `here`."""
    return any(guard.opposite in here for guard in guards)


def is_conditional(guards: Iterable[Guard], here: tuple[Guard, ...]) -> bool:
    """Whether code under `guards` lies in a branch that `here` is not in, and so may not have run."""
    return any(guard.is_branch and guard not in here for guard in guards)


def name_of_scope(node: ast.AST) -> str:
    """Modules and lambdas have none."""
    return node.name if isinstance(node, ast.FunctionDef | ast.ClassDef) else ""


@dataclass(eq=False, repr=False, slots=True)
class Value:
    site: Site | None = field(default=None, kw_only=True)
    time: int = field(default_factory=tick, kw_only=True)
    attributes: dict[str, Binding] = field(default_factory=dict, kw_only=True)


@dataclass(eq=False, repr=False, slots=True)
class Const(Value):
    value: object
    of_mode: bool = False  # follows from an estimator's mode alone


@dataclass(eq=False, repr=False, slots=True)
class External(Value):
    """Something imported from outside the project, by its import path."""

    name: str

    @property
    def row(self) -> Row | None:
        return _meaning(self.name)[0]

    @property
    def canonical(self) -> str:
        return _meaning(self.name)[1]


@functools.cache
def _meaning(name: str) -> tuple[Row | None, str]:
    return (api.find(name), api.canonical(name)) if api.is_tensorflow(name) else (None, name)


@dataclass(eq=False, repr=False, slots=True)
class Package(Value):
    """A module or folder of the project."""

    location: str


@dataclass(eq=False, repr=False, slots=True)
class Function(Value):
    node: ast.FunctionDef | ast.Lambda
    scope: Frame
    defaults: dict[str, Value]
    captured: dict[str, Value]  # variables of the comprehensions around a lambda
    owner: Class | None = None
    decorators: tuple[str, ...] = ()


@dataclass(eq=False, repr=False, slots=True)
class Class(Value):
    node: ast.ClassDef | None
    bases: list[Value]
    fields: tuple[str, ...] | None = None  # of a namedtuple
    _lineage: list[Class] = field(default_factory=list, init=False)

    def lineage(self) -> list[Class]:
        if not self._lineage:
            self._lineage = [self]
            for base in self.bases:
                if isinstance(base, Class):
                    inherited = base.lineage()
                    self._lineage = [cls for cls in self._lineage if cls not in inherited] + inherited
        return self._lineage

    def external_bases(self) -> list[External]:
        return [base for cls in self.lineage() for base in cls.bases if isinstance(base, External)]


@dataclass(eq=False, repr=False, slots=True)
class Instance(Value):
    cls: Class


@dataclass(eq=False, repr=False, slots=True)
class Super(Value):
    receiver: Value
    after: Class


@dataclass(eq=False, repr=False, slots=True)
class Bound(Value):
    """A function with some arguments given: a method of an object, or a `functools.partial`."""

    function: Value
    args: list[Value]
    keywords: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False, repr=False, slots=True)
class Method(Value):
    """A method of a built-in container or of a TensorFlow object."""

    receiver: Value
    name: str


@dataclass(eq=False, repr=False, slots=True)
class Item:
    value: Value
    site: Site
    guards: tuple[Guard, ...]
    key: Value | None = None
    key_expr: ast.expr | None = None
    time: int = field(default_factory=tick)


@dataclass(eq=False, repr=False, slots=True)
class Container(Value):
    """A list, tuple or dict; or any other object, which may hold what was put into it."""

    kind: str  # "list", "tuple", "dict" or "opaque"
    items: list[Item] = field(default_factory=list)
    guards: tuple[Guard, ...] = ()
    exact_until: int = FOREVER  # from then on, the items are only what it may hold
    cls: Class | None = None  # of a namedtuple
    literal: ast.expr | None = None  # the display that made it
    origin: str = ""  # the outside function that made it
    is_iterator: bool = False  # a loop over it uses it up
    within: Container | None = None  # it stands for an unknown item of this one

    def items_at(self, time: int = FOREVER) -> list[Item]:
        return [item for item in self.items if item.time < time]

    def is_exact(self, time: int = END) -> bool:
        return self.kind != "opaque" and time < self.exact_until

    def new_guards(self, item: Item) -> list[Guard]:
        return [] if item.guards is self.guards else [g for g in item.guards if g not in self.guards]


@dataclass(eq=False, repr=False, slots=True)
class Choice(Value):
    """One of several values, picked by a condition that was tested at `since`."""

    options: list[Value]
    since: int
    writes: list[Write] = field(default_factory=list)  # the assignments to one name that it merges
    # Choices with one selector go the same way. `cases` has the value for each way; it may be a choice too.
    selector: int = field(default_factory=tick)
    cases: dict[int, Value] = field(default_factory=dict)
    decided_at: Site | None = None  # for a part of another choice, where that was made

    def __post_init__(self) -> None:
        self.cases = self.cases or dict(enumerate(self.options))


Picks = Mapping[int, int]  # for some selectors, the way that is taken


def picked(value: Value, picks: Picks) -> Value:
    """What the value is if conditions went these ways."""
    while isinstance(value, Choice) and picks.get(value.selector) in value.cases:
        value = value.cases[picks[value.selector]]
    return value


class Role(enum.Enum):
    __hash__ = object.__hash__  # Enum's own is written in Python

    INPUT = enum.auto()  # a placeholder
    TENSOR = enum.auto()
    VARIABLE = enum.auto()  # one variable, or a list of them
    OPERATION = enum.auto()  # has no value when fetched
    UPDATE = enum.auto()  # batch statistics that wait to be applied
    OPTIMIZER = enum.auto()
    AVERAGE = enum.auto()
    CELL = enum.auto()
    DATASET = enum.auto()
    ITERATOR = enum.auto()
    SCOPE = enum.auto()
    REGULARIZER = enum.auto()
    INITIALIZER = enum.auto()  # of variables or of an iterator
    CHECKPOINT = enum.auto()
    ESTIMATOR = enum.auto()
    SESSION = enum.auto()
    SUPERVISOR = enum.auto()
    GRAPH = enum.auto()
    SESSION_CONFIG = enum.auto()
    LOOP_CONDITION = enum.auto()  # an entry of slim's train_step_kwargs


class Creates(enum.Flag):
    """What making a node does to the store, which decides how far its statement can move."""

    NOTHING = 0
    NAME = enum.auto()  # takes a name from the scopes around it
    STATE = enum.auto()  # makes variables, or looks them up
    ORDERED = enum.auto()  # its place among the other variables shows, in lists or through reuse
    UNNAMED = enum.auto()  # a variable that is numbered by its place
    LAYER = NAME | STATE | ORDERED


GRAPH_ROLES = frozenset({Role.INPUT, Role.TENSOR, Role.VARIABLE, Role.OPERATION, Role.UPDATE})


@dataclass(eq=False, repr=False, slots=True)
class Node(Value):
    """A TensorFlow object: a vertex of the graph, or any nest of them that one call gave."""

    role: Role
    expr: ast.AST
    graph: Graph
    name: str = ""  # canonical name of the function, or the method, that made it
    arguments: dict[str, Value] = field(default_factory=dict)
    inputs: list[Node] = field(default_factory=list)  # data and control edges
    controls: list[Node] = field(default_factory=list)  # those of the inputs that are control edges
    members: list[Node] = field(default_factory=list)  # edges to what a collection held
    collections_read: list[object] = field(default_factory=list)
    whole: Value | None = None  # what this is a part of
    scope: str = ""  # as much of the name scope as is known
    varies: bool = False  # has to be computed anew on each run
    is_effect: bool = False
    moves_metric: bool = False  # the update of a running metric, or a tensor computed from one
    takes_gradients: bool = False
    is_list: bool = False  # of variables
    may_be_computed: bool = False  # a placeholder, where another branch puts a tensor under the same name
    is_input_list: bool = False  # of placeholders, as many as the running program makes
    shares_state: bool = False  # a dataset whose elements depend on when they are computed
    draws: bool = False  # a dataset with random ops in its function
    creates: Creates = Creates.NOTHING
    traced_with: list[Node] = field(default_factory=list)  # needed in the same trace, though not to run
    changes: list[Node] = field(default_factory=list)  # the variables that it is known to write
    certain_effects: frozenset[Node] = frozenset()  # those it depends on whichever way conditions went

    @property
    def line(self) -> int:
        return self.expr.lineno if isinstance(self.expr, ast.expr | ast.stmt | ast.arg) else 0

    def __repr__(self) -> str:
        return f"<{self.role.name} {self.name} line {self.line}>"


def options_of(value: Value) -> list[Value]:
    return value.options if type(value) is Choice else [value]


def items_of(value: Value) -> list[Item]:
    return value.items if isinstance(value, Container) else []


def text_in(value: Value | None) -> str | None:
    """The string that the value is known to be."""
    return value.value if isinstance(value, Const) and isinstance(value.value, str) else None


def has_role(value: Value, *roles: Role) -> bool:
    """Whether the value is a node of one of these roles, if it is not None."""
    if type(value) is not Choice:
        return type(value) is Node and value.role in roles
    is_ever = False
    for option in value.options:
        if type(option) is Node and option.role in roles:
            is_ever = True
        elif not is_none(option):
            return False
    return is_ever


def is_op(node: Node) -> bool:
    """Whether it is run for what it changes."""
    return node.role is Role.OPERATION or (node.is_effect and bool(node.changes))


def is_none(value: Value | None) -> bool:
    return value is None or (type(value) is Const and value.value is None)


def input_list_of(value: Value) -> Node | None:
    """The list of placeholders that the value is one of."""
    if not isinstance(value, Node) or value.whole is None:
        return None
    whole = value.whole
    if not isinstance(whole, Node):
        return input_list_of(value.inputs[0]) if len(value.inputs) == 1 else None
    is_slice = isinstance(whole.expr, ast.Subscript) and isinstance(whole.expr.slice, ast.Slice)
    return whole if whole.is_input_list else input_list_of(whole) if is_slice else None


def is_of_mode(value: Value) -> bool:
    return isinstance(value, Const) and value.of_mode


_HOLDERS = (Container, Choice)
_NO_EFFECTS: frozenset[Node] = frozenset()


def contents(value: Value, time: int = FOREVER) -> Iterable[Value]:
    """The value, and everything inside it through containers and choices."""
    if type(value) not in _HOLDERS:
        return (value,)
    found: dict[Value, None] = {}
    _gather([value], time, found)
    return found


def all_contents(values: Iterable[Value], time: int = FOREVER) -> Iterable[Value]:
    """Each only once."""
    found: dict[Value, None] = {}
    _gather(values, time, found)
    return found


def _gather(values: Iterable[Value], time: int, found: dict[Value, None]) -> None:
    for value in values:
        if value not in found:
            found[value] = None
            if type(value) is Choice:
                _gather(value.options, time, found)
            elif type(value) is Container and value.items:
                inner = []
                for item in value.items:
                    if item.time < time:
                        if item.key is not None and type(item.key) is not Const:
                            inner.append(item.key)
                        inner.append(item.value)
                _gather(inner, time, found)


def nodes_in(*values: Value, time: int = FOREVER) -> list[Node]:
    if len(values) == 1 and type(only := values[0]) not in _HOLDERS:
        return [only] if type(only) is Node else []
    found: dict[Value, None] = {}
    _gather(values, time, found)
    return [value for value in found if type(value) is Node]


def certain_effects(value: Value, depth: int = 0) -> frozenset[Node]:
    """The effects that the value depends on whenever they exist.

    An effect made inside a branch is certain: its statement runs only when the branch does.
    """
    if type(value) is Node:
        return value.certain_effects
    found = _NO_EFFECTS
    if type(value) is Choice:
        each = [certain_effects(option, depth + 1) for option in value.options]
        if any(each):
            later = (effect for effects in each for effect in effects if effect.time > value.since)
            found = frozenset.intersection(*each).union(later)
    elif type(value) is Container and depth < _MAX_NESTING:
        for item in value.items:
            if effects := certain_effects(item.value, depth + 1):
                since = max((guard.since for guard in value.new_guards(item) if guard.is_branch), default=0)
                found = found.union(effect for effect in effects if effect.time > since)
    return found


def upstream(nodes: Iterable[Node], stop: Iterable[Node] = ()) -> set[Node]:
    """The nodes and everything that they are computed from, up to those in `stop`."""
    found, ends = set(nodes), set(stop)
    waiting = list(found)
    while waiting:
        node = waiting.pop()
        if node not in ends:
            for source in (*node.inputs, *node.members) if node.members else node.inputs:
                if source not in found:
                    found.add(source)
                    waiting.append(source)
    return found
