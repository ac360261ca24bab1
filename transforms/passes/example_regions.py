"""Finds the statements that compute one example, for the place where TF1 put examples into a queue."""

from __future__ import annotations

import ast
import functools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from transforms import naming
from transforms.analysis import queues
from transforms.analysis.facts import Frame, Read, Site, Slot
from transforms.analysis.project import Module
from transforms.analysis.values import (
    FOREVER,
    GRAPH_ROLES,
    Container,
    Creates,
    Node,
    Role,
    Value,
    nodes_in,
    options_of,
    upstream,
)
from transforms.passes.queue_edits import ANY, ONE, TUPLE, Round, is_nested
from transforms.plan.decisions import Refusal
from transforms.plan.folding import binds
from transforms.plan.units import has_jump
from transforms.syntax import walk

SOURCES = (queues.NEXT_OF, queues.NEXT_BATCH, "get_next", "tf.train.limit_epochs", *queues.DEQUEUES)
_MAY_BE_LISTS = (
    *(
        "unstack",
        "split",
        "decode_csv",
        "decode_items",
        "as_example",
        "py_func",
        "cond",
        "case",
        "while_loop",
    ),
    *("map_fn", "unique", "sequence_example", "tuple", "unresolved", *SOURCES),
)
_GATHER = "compute each example in one function, from the read to the tensors that are batched"


@dataclass
class Crossing:
    """A variable or attribute that carries a tensor of the example into or out of a region."""

    text: str
    slot: Slot
    values: list[Value]
    reads: list[Read]

    @property
    def as_component(self) -> str:
        """tf.data would stack a list."""
        is_list = any(getattr(option, "kind", "") == "list" for v in self.values for option in options_of(v))
        return f"tuple({self.text})" if is_list else self.text


def element_of(crossings: list[Crossing]) -> tuple[str, str, str]:
    """The element that holds them all, the target that takes it apart, and its form."""
    target = ", ".join(crossing.text for crossing in crossings)
    if len(crossings) == 1:
        return crossings[0].as_component, target, form_of(crossings[0].values)
    return f"({', '.join(crossing.as_component for crossing in crossings)})", target, TUPLE


def form_of(values: Iterable[Value]) -> str:
    def form(value: Value) -> str:
        if isinstance(value, Container):
            return {"dict": ONE, "opaque": ANY}.get(value.kind, TUPLE)
        if isinstance(value, Node) and value.name == queues.NEXT_OF and isinstance(value.expr, ast.Call):
            return str(ast.literal_eval(value.expr.args[1]))
        return ANY if not isinstance(value, Node) or value.name.endswith(_MAY_BE_LISTS) else ONE

    forms = {form(option) for value in values for option in options_of(value)}
    return forms.pop() if len(forms) == 1 else ANY


def is_element(value: Value, is_outermost: bool = True) -> bool:
    """Whether a dataset can carry the value and give it back as it was."""
    return all(
        (isinstance(option, Node) and option.role is Role.TENSOR)
        or (
            isinstance(option, Container)
            and (option.kind in ("tuple", "dict") or (option.kind == "list" and is_outermost))
            and all(is_element(item.value, False) for item in option.items)
            and bool(option.items)
        )
        for option in options_of(value)
    )


def makes_variables(node: Node) -> bool:
    """A function that could not be followed is taken to be preprocessing."""
    return bool(node.creates & Creates.ORDERED) and node.name != "unresolved"


class Region:
    """The statements before one `examples_of`, in its own block, that belong in a function of one example.

    Other statements between them stay where they are, unless their order matters.
    """

    def __init__(self, round_: Round, module: Module, call: ast.Call) -> None:
        self.round, self.module, self.call = round_, module, call
        self.editor = round_.context.editors[module]
        self.example = call.args[0]
        self.threads = call.keywords[0].value if call.keywords else None
        self.anchor = module.statement_of(call)
        self.is_nested = is_nested(module, call)
        self.scope = self.editor.scope_of(call)
        self.own_sites = round_.sites(call)
        self.frames = {
            next(f for f in site.frame.lexical_chain() if not isinstance(f.node, ast.Lambda))
            for site in self.own_sites
        }
        given = upstream(nodes_in(*round_.facts.values_of(self.example)))
        self.wanted = {node for node in given if node.varies and node.role in GRAPH_ROLES}
        self.wanted -= {node for node in self.wanted if node.role is Role.VARIABLE}
        self.tensors = set(self.wanted)  # and what is computed from them
        for graph in {node.graph for node in self.wanted}:
            for node in graph.nodes:
                if not self.tensors.isdisjoint(node.inputs):
                    self.tensors.add(node)
        self.barrier: ast.stmt | None = None  # the last statement that uses the example and cannot move
        self.statements = self._select()

    def refusal(self, message: str, advice: str = _GATHER) -> Refusal:
        return self.round.refusal(self.call, message, advice)

    def holds_example(self, value: Value, time: int = FOREVER) -> bool:
        return not self.tensors.isdisjoint(nodes_in(value, time=time))

    def sites_of(self, statements: Iterable[ast.stmt]) -> list[Site]:
        inside = {node for statement in statements for node in walk(statement)}
        own = [site for frame in self.frames for site in frame.sites if site.statement in inside]
        own = [site for site in own if site.statement is not site.frame.node]
        return [*own, *(inner for site in own for callee in site.callees for inner in callee.all_sites())]

    def touches(self, statement: ast.stmt) -> bool:
        return any(
            not self.tensors.isdisjoint(site.nodes)
            or any(self.holds_example(read.value, read.time) for read in site.reads)
            for site in self.sites_of([statement])
        )

    def _can_move(self, statement: ast.stmt) -> bool:
        sites = self.sites_of([statement])
        nodes = [node for site in sites for node in site.nodes]
        has_state = any(makes_variables(node) or (node.changes and node not in self.wanted) for node in nodes)
        is_local = not isinstance(statement, ast.Global | ast.Nonlocal) and self.editor.owns_lines(statement)
        return is_local and not (has_jump(statement) or has_state or any(site.is_root for site in sites))

    def _select(self) -> list[ast.stmt]:
        block = self.editor.block_of(self.anchor)
        before = block[: block.index(self.anchor)]
        touching = {statement for statement in before if self.touches(statement)}
        while True:
            chosen = self._with_companions(before, touching.intersection(before))
            fixed = [
                statement for statement in before if statement in chosen and not self._can_move(statement)
            ]
            if not fixed:
                return [statement for statement in before if statement in chosen]
            self.barrier = fixed[-1]
            before = before[before.index(self.barrier) + 1 :]

    def _with_companions(self, before: list[ast.stmt], chosen: set[ast.stmt]) -> set[ast.stmt]:
        """Adds what makes the lists that they fill, and what has to follow them."""
        size = 0
        while size != len(chosen):
            size = len(chosen)
            makers = {
                outer.statement
                for site in self.sites_of(chosen)
                for value, _ in site.mutated
                if isinstance(value, Container) and value.site and self.holds_example(value)
                for outer in value.site.stack()
                if outer.frame in self.frames
            }
            chosen.update(s for s in before if not makers.isdisjoint(walk(s)))
            chosen.update(self._followers(before, chosen))
        return chosen

    def _followers(self, before: list[ast.stmt], chosen: set[ast.stmt]) -> Iterator[ast.stmt]:
        """Statements that must keep their place after chosen ones."""
        bound: set[str] = set()
        mentioned: set[str] = set()
        sites: set[Site] = set()
        for statement in before:
            if statement not in chosen and sites:
                own = self.sites_of([statement])
                reads = [read for site in own for read in site.reads]
                follows = any(write.site in sites for read in reads for write in read.writes)
                if not (follows or binds(statement) & (mentioned - {"_"}) or _loaded(statement) & bound):
                    continue
                yield statement
            elif statement not in chosen:
                continue
            bound |= binds(statement)
            mentioned |= naming.variables(statement)
            sites.update(self.sites_of([statement]))

    @functools.cached_property
    def _example_syntax(self) -> set[ast.AST]:
        return set(walk(self.example))

    @functools.cached_property
    def sites(self) -> list[Site]:
        """Those of the statements, and of the functions that the example's expression calls."""
        made = {node.site: node.time for node in self.round.nodes(self.call)}
        called = [
            callee
            for site in self.own_sites
            for callee in site.callees
            if callee.start < made.get(site, 0)
            and (callee.call is None or callee.call in self._example_syntax)
        ]
        return [*self.sites_of(self.statements), *(site for callee in called for site in callee.all_sites())]

    @functools.cached_property
    def nodes(self) -> list[Node]:
        written = (
            node for site in self.own_sites for node in site.nodes if node.expr in self._example_syntax
        )
        return [*(node for site in self.sites for node in site.nodes), *written]

    @functools.cached_property
    def example_reads(self) -> list[Read]:
        return [read for site in self.own_sites for read in site.reads if read.expr in self._example_syntax]

    @functools.cached_property
    def reads(self) -> list[Read]:
        return [*(read for site in self.sites for read in site.reads), *self.example_reads]

    @property
    def waits(self) -> bool:
        """Another pipeline is made inside this one, and comes first."""
        return any(node.name == queues.EXAMPLES_OF for node in self.nodes)

    @functools.cached_property
    def entering(self) -> list[Crossing]:
        """The example's tensors that were computed before the region."""
        inside = set(self.sites)
        reads = [
            read
            for read in self.reads
            if any(w.site not in inside and self.holds_example(w.value, read.time) for w in read.writes)
        ]
        known = upstream(nodes_in(*(read.value for read in reads))) | set(self.nodes)
        if any(node.role is Role.INPUT for node in self.wanted):
            message = "the examples depend on a placeholder, which a runner's threads could not feed"
            raise self.refusal(message, "compute them from constants")
        if any(map(makes_variables, self.nodes)):
            raise self.refusal("the expression that computes an example also makes variables")
        if not self.wanted <= known:
            raise self.refusal("tflift cannot follow the tensors of one example to this place")
        return self.crossings(reads)

    @functools.cached_property
    def _outside_reads(self) -> list[Read]:
        inside = set(self.reads)
        writes = (write for site in self.sites for write in site.writes)
        found = (read for write in writes for read in self.round.readers[write] if read not in inside)
        return list(dict.fromkeys(found))

    @functools.cached_property
    def leaving(self) -> list[Crossing]:
        """The example's tensors that other code uses too."""
        reads = [read for read in self._outside_reads if self.holds_example(read.value, read.time)]
        if any(node.role is Role.VARIABLE for node in upstream(nodes_in(*(read.value for read in reads)))):
            raise self.refusal("a tensor that depends on variables is both queued and used directly")
        return self.crossings(reads)

    @functools.cached_property
    def settings(self) -> list[str]:
        """The variables that the statements give plain Python values, for other code."""
        reads = [read for read in self._outside_reads if not self.holds_example(read.value, read.time)]
        made = set(self.nodes)
        if any(node in made and node.role is Role.TENSOR for node in nodes_in(*(r.value for r in reads))):
            raise self.refusal("a constant is made among the ops of one example, and used elsewhere")
        slots = (read.slot for read in reads if read.slot)
        return sorted({str(key) for owner, key in slots if owner in self.frames})

    def crossings(self, reads: Iterable[Read]) -> list[Crossing]:
        found: dict[str, Crossing] = {}
        for read in sorted(reads, key=lambda read: min(write.time for write in read.writes)):
            assert read.slot
            text = self._spelling(read)
            is_unknown = isinstance(read.value, Container) and read.value.kind == "opaque"
            if text is None or not (is_unknown or is_element(read.value)):
                raise self.refusal(f"`{ast.unparse(read.expr)}` passes tensors of one example out of sight")
            crossing = found.setdefault(text, Crossing(text, read.slot, [], []))
            crossing.values.append(read.value)
            crossing.reads.append(read)
        return list(found.values())

    def _spelling(self, read: Read) -> str | None:
        """How the region's own function names what was read."""
        assert read.slot
        owner, key = read.slot
        if isinstance(owner, Frame):
            is_own = any(frame in self.frames for frame in read.site.frame.lexical_chain())
            is_outer = any(owner in frame.lexical_chain() for frame in self.frames)
            return str(key) if owner in self.frames or (is_own and is_outer) else None
        bound = {name for statement in self.statements for name in binds(statement)}
        for frame in self.frames:
            for name, binding in frame.attributes.items():
                if binding.value is owner and name not in bound:
                    return f"{name}.{key}"
        is_own = read.site.frame in self.frames and naming.variables(read.expr).isdisjoint(bound)
        return ast.unparse(read.expr) if is_own else None


def _loaded(statement: ast.stmt) -> set[str]:
    return {n.id for n in walk(statement) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)}
