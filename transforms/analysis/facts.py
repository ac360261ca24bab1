"""What the interpreter saw: frames, reads and writes, graphs, and the places that run them."""

from __future__ import annotations

import ast
import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from transforms.analysis.project import Module, Project
from transforms.analysis.values import (
    END,
    Creates,
    External,
    Function,
    Guard,
    Node,
    Package,
    Role,
    Value,
    name_of_scope,
    tick,
)

Scope = ast.Module | ast.FunctionDef | ast.Lambda | ast.ClassDef


@dataclass(eq=False, repr=False, slots=True)
class Frame:
    """One execution of a module or one call of a function."""

    node: Scope
    module: Module
    parent: Frame | None = None  # the lexically enclosing frame
    caller: Site | None = None
    call: ast.Call | None = None  # None when TensorFlow or other outside code makes the call
    function: Function | None = None
    receiver: Value | None = None
    detached: bool = False  # runs outside the graph: an initializer, a dataset's map function
    traced: bool = False  # runs whole inside a step of a trainer, on a graph of its own
    attributes: dict[str, Binding] = field(default_factory=dict)  # its variables
    outer_names: dict[str, Frame] = field(default_factory=dict)  # global and nonlocal declarations
    sites: list[Site] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    returned: list[Value] = field(default_factory=list)
    start: int = field(default_factory=tick)

    def lexical_chain(self) -> Iterator[Frame]:
        frame: Frame | None = self
        while frame:
            yield frame
            frame = frame.parent

    def callers(self) -> list[Frame]:
        """Itself, and the frames that it was called from."""
        return [self, *(site.frame for site in self.caller.stack())] if self.caller else [self]

    def all_sites(self) -> Iterator[Site]:
        """Its own sites, and those of everything that it called."""
        waiting = self.sites[::-1]
        while waiting:
            yield (site := waiting.pop())
            for callee in reversed(site.callees):
                waiting += reversed(callee.sites)

    def __repr__(self) -> str:
        return f"<frame {name_of_scope(self.node) or self.module.path}>"


@dataclass(eq=False, repr=False, slots=True)
class Site:
    """One execution of a simple statement, or of the header of a compound one."""

    frame: Frame
    statement: ast.stmt
    guards: tuple[Guard, ...]
    loops: tuple[Site, ...]  # the loops that it runs in, callers' included
    time: int = field(default_factory=tick)
    end: int = 0  # when the statement was done, its blocks and calls included
    reads: list[Read] = field(default_factory=list)
    # By `getattr` and `hasattr`, and of what was set out of sight, such as a parsed argument.
    blind_reads: list[Read] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    nodes: list[Node] = field(default_factory=list)
    inspected: list[Value] = field(default_factory=list)  # looked into, not just passed along
    mutated: list[tuple[Value, ast.AST]] = field(default_factory=list)
    # Prints, file operations, and draws with their generator.
    side_effects: list[tuple[ast.Call, Value | None]] = field(default_factory=list)
    # What it changes in a call that is not followed, or that counts as a side effect instead.
    hidden_changes: Sequence[Slot | Value] = ()
    callees: list[Frame] = field(default_factory=list)
    is_root: bool = False  # opens or runs a graph, or declares an input
    needs_variables: bool = False  # everything built before it must exist by now

    def all_reads(self) -> list[Read]:
        """With those by `getattr`, `hasattr` and `vars` of what was seen to be assigned."""
        return (
            self.reads + [read for read in self.blind_reads if read.writes]
            if self.blind_reads
            else self.reads
        )

    def stack(self) -> Iterator[Site]:
        site: Site | None = self
        while site:
            yield site
            site = site.frame.caller

    def __repr__(self) -> str:
        return f"<site {self.frame.module.path}:{self.statement.lineno}>"


Slot = tuple[Frame | Value, object]  # a variable, attribute or dict entry: its owner and its key


@dataclass(eq=False, repr=False, slots=True)
class Write:
    site: Site
    target: ast.AST  # a name, attribute, subscript, parameter, import or definition
    slot: Slot
    value: Value
    previous: Binding | None  # what the slot held before
    time: int = field(default_factory=tick)

    @property
    def is_repeated(self) -> bool:
        """Whether the slot held the same before, as when a notebook's cells each import `tf`."""
        match self.value, self.previous and self.previous.value:
            case (External(new), External(old)) | (Package(new), Package(old)):
                return new == old
        return self.previous is not None and self.value is self.previous.value


@dataclass(eq=False, repr=False, slots=True)
class Binding:
    value: Value
    writes: frozenset[Write] = frozenset()


@dataclass(eq=False, repr=False, slots=True)
class Read:
    site: Site
    expr: ast.expr
    value: Value
    slot: Slot | None
    writes: frozenset[Write]
    time: int = field(default_factory=tick)


@dataclass(eq=False)
class Graph:
    site: Site | None
    is_traced: bool = False  # an estimator made it, for one call
    nodes: list[Node] = field(default_factory=list)
    collections: dict[object, list[Node]] = field(default_factory=lambda: defaultdict(list))
    global_step: Node | None = None
    regularizers: list[Node] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    restores: list[Site] = field(default_factory=list)  # and other writes of variables from outside


class Style:
    """The ways in which a program evaluates its graph."""

    SESSION = "session"  # session.run
    EVAL = "eval"  # tensor.eval and op.run
    SLIM = "slim"  # slim.learning.train
    SUMMARIES = "summaries"  # what a supervisor or slim's loop fetches by itself
    DATASET = "dataset"  # an iterator over a dataset that depends on inputs
    ESTIMATOR = "estimator"
    EXPLICIT = (SESSION, EVAL)  # the call itself gives the fetches and feeds


@dataclass(eq=False)
class Run:
    """One execution of something that evaluates the graph."""

    site: Site
    call: ast.Call
    style: str  # one of Style
    fetch_expr: ast.expr | None
    fetch: Value
    feed_expr: ast.expr | None = None
    feed: Value | None = None
    session: Node | None = None
    watched: list[Node] = field(default_factory=list)  # what the hooks of a monitored session ask for
    is_optional: bool = False  # an export: refusing it leaves a TODO, and the rest migrates
    time: int = field(default_factory=tick)


@dataclass(eq=False)
class Trace:
    """An estimator's model function, followed in one mode."""

    estimator: Node
    model_fn: Value | None  # a canned estimator has none
    mode: str
    graph: Graph
    site: Site  # stands for the estimator's own code, which calls the function
    spec: Value
    fetch: Value = field(default_factory=Value)  # what every step of this mode computes
    watched: list[Value] = field(default_factory=list)  # what hooks may ask for
    summaries: Node | None = None
    is_used: bool = False  # the program was seen to run this mode

    @property
    def frame(self) -> Frame | None:
        return self.site.callees[0] if self.model_fn and self.site.callees else None


@dataclass(eq=False)
class Input:
    """One call of an input function."""

    given_at: Site
    argument: ast.expr | None
    site: Site  # stands for the estimator's own code
    graph: Graph
    result: Value


@dataclass(eq=False)
class ControlBlock:
    site: Site
    item: ast.withitem
    dependencies: Value
    creates_ops: bool = False


@dataclass(eq=False)
class Summary:
    """What the first calls of a function gave, in code that nothing calls, and what follows from them."""

    samples: dict[Frame, Value] = field(default_factory=dict)
    is_quiet: bool | None = None  # they only made tensors from their arguments, if anything
    builds: bool = False
    varies: bool = False
    creates: Creates = Creates.NOTHING


@dataclass
class Facts:
    project: Project
    sites: list[Site] = field(default_factory=list)
    frames: list[Frame] = field(default_factory=list)
    graphs: list[Graph] = field(default_factory=list)
    runs: list[Run] = field(default_factory=list)
    estimators: list[Node] = field(default_factory=list)
    traces: list[Trace] = field(default_factory=list)
    inputs: list[Input] = field(default_factory=list)
    hook_graphs: list[Graph] = field(default_factory=list)  # what the hooks of estimators build
    hook_runs: list[Run] = field(default_factory=list)  # and what they run
    control_blocks: list[ControlBlock] = field(default_factory=list)
    values: dict[ast.AST, list[tuple[Site, Value]]] = field(default_factory=lambda: defaultdict(list))
    tested: set[Value] = field(default_factory=set)  # used in a condition, or otherwise needed as an object
    regularizers: set[Value] = field(default_factory=set)  # functions of the project that are given as such
    switched: set[ast.AST] = field(default_factory=set)  # `with` items and calls that name another graph
    branches: dict[ast.AST, set[bool]] = field(default_factory=lambda: defaultdict(set))
    decided: list[tuple[Site, ast.If | ast.IfExp]] = field(default_factory=list)
    uncalled: set[ast.AST] = field(default_factory=set)  # functions that nothing was seen to call
    called_until: int = END  # what comes later is only what those would do
    summaries: dict[ast.AST, Summary] = field(default_factory=lambda: defaultdict(Summary))
    styles: dict[Module, set[str]] = field(default_factory=lambda: defaultdict(set))

    @functools.cached_property
    def readers(self) -> dict[Write, list[Read]]:
        """Only to be asked for once the analysis is done."""
        found = defaultdict(list)
        for site in self.sites:
            for read in site.reads:
                for write in read.writes:
                    found[write].append(read)
        return found

    @functools.cached_property
    def graph_uses(self) -> list[Node]:
        """Likewise."""
        return [node for graph in self.graphs for node in graph.nodes if node.role is Role.GRAPH]

    @functools.cached_property
    def assignments(self) -> list[Write]:
        """Likewise."""
        return [write for site in self.sites if type(site.statement) is ast.Assign for write in site.writes]

    def uncalled_root(self, site: Site) -> Frame | None:
        """The call of a function that nothing was seen to call, if only that leads to the site."""
        return next((s.frame for s in reversed([*site.stack()]) if s.frame.node in self.uncalled), None)

    def values_of(self, expr: ast.AST) -> list[Value]:
        return [value for _, value in self.values.get(expr, ())]

    def value_at(self, expr: ast.AST, site: Site) -> Value | None:
        """What the expression last gave in the site's frame, up to the end of the site."""
        found = None
        for other, value in self.values.get(expr, ()):
            if other.frame is site.frame and other.time <= site.time:
                found = value
        return found
