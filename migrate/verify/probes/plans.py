"""Works out what one `Session.run` of the original does: what it reads, writes, draws and differentiates."""

from __future__ import annotations

from collections import defaultdict
from typing import Any

import tensorflow as tf

from .operations import MIXING, PRODUCTS, ancestors, in_order, is_optimizer, is_source, is_write, queue_used

_VARIABLES = ("VarHandleOp", "VariableV2", "Variable")
_PASS_THROUGH = ("Switch", "RefSwitch", "Enter", "RefEnter", "Identity", "RefIdentity")
_CALLBACKS = ("PyFunc", "PyFuncStateless")
_DELIVERING = ("IteratorGetNext", "QueueDequeue", "ReaderRead", "Unstage")
_UNALIGNED = ("RandomGamma", "RandomPoisson", "CandidateSampler", "Parameterized")


class GraphFacts:
    """What the hooks saw while one graph was being built."""

    def __init__(self) -> None:
        self.variables: dict[str, Any] = {}
        self.lines: dict[str, str | None] = {}
        self.slots: set[str] = set()
        self.gradients: list[tuple[list[Any], list[Any], str | None]] = []
        self.plans: dict[Any, Plan] = {}
        self.seen: set[int] = set()
        self.created: list[tuple[Any, str | None, bool]] = []

    def name_new_variables(self) -> None:
        while self.created:
            variable, line, is_slot = self.created.pop(0)
            name = variable.op.name
            if variable.op.type not in _VARIABLES:  # the result of an assignment poses as a variable
                continue
            self.variables.setdefault(name, variable)
            self.lines.setdefault(name, line)
            if is_slot:
                self.slots.add(name)


def facts_of(graph: Any) -> GraphFacts:
    if not hasattr(graph, "tflift_facts"):
        graph.tflift_facts = GraphFacts()
    return graph.tflift_facts


def variable_behind(tensor: Any) -> str | None:
    """Returns the name of the variable that a handle or reference tensor stands for."""
    op = tensor.op
    while op.type in _PASS_THROUGH or (is_write(op.type) and op.outputs):
        op = op.inputs[0].op
    return op.name if op.type in _VARIABLES else None


class Plan:
    def __init__(self, graph: Any, fetches: list[Any], fed: frozenset[str]) -> None:
        facts = facts_of(graph)
        facts.name_new_variables()
        self.graph, self.fed = graph, fed
        self.targets = [fetch.name for fetch in fetches if fetch.name not in fed]
        roots = [getattr(fetch, "op", fetch) for fetch in fetches if fetch.name not in fed]
        self._ops = ancestors(roots, fed, control=True)
        ops = in_order(self._ops)

        self._writes: dict[str, list[Any]] = defaultdict(list)
        for op in ops:
            name = variable_behind(op.inputs[0]) if is_write(op.type) else None
            if name in facts.variables:
                self._writes[name].append(op)
        self.applies = any(is_optimizer(op.type) for op in ops)
        optimized = set()
        for op in ops:
            if is_optimizer(op.type):
                state = [t for t in op.inputs if t.dtype == tf.resource or t.dtype._is_ref_dtype]
                optimized.add(variable_behind(state[0]))
                facts.slots.update(filter(None, map(variable_behind, state[1:])))

        self.used = [op.name for op in ops if op.name in facts.variables]
        trainable = {v.op.name for v in graph.get_collection("trainable_variables")} | optimized
        self.trainable = {name for name in self.used if name in trainable and _is_float(facts, name)}
        local = {v.op.name for v in graph.get_collection("local_variables")}
        self.private = (facts.slots | local) - self.trainable
        self.written = [name for name in self.used if name in self._writes]
        self.changed = set(self.written) | (facts.slots.intersection(self.used) if self.applies else set())
        self.sites = [op.tflift_site for op in ops if hasattr(op, "tflift_site")]

        updates = [
            op
            for name in self.written
            if name not in self.private and _is_float(facts, name)
            for op in self._writes[name]
            if op is not facts.variables[name].initializer
        ]
        computed = any(op.type in MIXING for op in ancestors(updates, fed))
        self.is_step = self.applies or (computed and bool(self.trainable))
        mixes = any(op.type in MIXING for op in ops)
        self.is_evaluation = not self.is_step and mixes and bool(self.trainable) and not updates
        self.outputs = [f for f in fetches if isinstance(f, tf.Tensor) and f.dtype.is_floating]
        self.outputs = [f for f in self.outputs if f.name not in fed and not variable_behind(f)]
        self.outputs = [f for f in self.outputs if f.op.type != "ReadVariableOp"]
        consumed = {tensor.name for op in ops for tensor in op.inputs}
        self.feeds = sorted(fed & consumed)
        sources = (op for op in ops if is_source(op.type))
        self.inputs = [t for op in sources if graph.is_fetchable(op) for t in op.outputs if t.name not in fed]
        self.inputs = [tensor for tensor in self.inputs if tensor.dtype not in (tf.variant, tf.resource)]
        # A batch often holds more than the run uses, such as row numbers, or labels in a prediction.
        self.unused = {tensor.name for tensor in self.inputs} - consumed
        self.batch: dict[str, list[str]] = defaultdict(list)  # by the op that delivers it
        for tensor in self.inputs:
            if tensor.name in consumed and tensor.op.type.startswith(_DELIVERING):
                self.batch[tensor.op.name].append(tensor.name)
        self.fetches_batch = not self.used and any(op.type.startswith(_DELIVERING) for op in ops)
        self.queues = [use for use in map(queue_used, ops) if use]
        self.unaligned = sorted({op.type for op in ops if any(word in op.type for word in _UNALIGNED)})
        self.tokens = {op.get_attr("token").decode() for op in ops if op.type in _CALLBACKS}
        self.tokens -= {op.get_attr("token").decode() for op in ops if hasattr(op, "tflift_site")}
        self.site_tokens = [op.get_attr("token").decode() for op in ops if hasattr(op, "tflift_site")]

        self.losses: list[Any] = []
        self.products: list[Any] = []
        self.layer_count = 0  # of an evaluation, if it is the same in every run
        self.line: str | None = None
        if self.is_step:
            self._find_losses(facts)
        elif self.is_evaluation:
            self._find_layers(ops)

    def _find_layers(self, ops: list[Any]) -> None:
        products = [op for op in ops if op.type in PRODUCTS and op.outputs[0].dtype.is_floating]
        plain = [op for op in products if op._control_flow_context is None and self.graph.is_fetchable(op)]
        if plain and plain[-1] is products[-1]:
            self.products = [plain[0].outputs[0], plain[-1].outputs[0]]
            self.layer_count = len(plain) if plain == products else 0

    def _find_losses(self, facts: GraphFacts) -> None:
        for losses, gradient_ops, line in facts.gradients:
            if any(op in self._ops for op in gradient_ops) and all(map(self._is_free_to_fetch, losses)):
                self.line = self.line or line
                if not any([t.name for t in known] == [t.name for t in losses] for known in self.losses):
                    self.losses.append(losses)
        forward = ancestors([loss.op for losses in self.losses for loss in losses], self.fed)
        products = [op for op in in_order(forward) if op.type in PRODUCTS and self.graph.is_fetchable(op)]
        self.products = [
            op.outputs[0] for op in products[:1] + products[1:][-1:] if op._control_flow_context is None
        ]

    def _is_free_to_fetch(self, tensor: Any) -> bool:
        added = ancestors([tensor.op], self.fed, control=True) - self._ops
        return tensor.op._control_flow_context is None and not any(
            op.type == "Placeholder" or is_source(op.type) or is_write(op.type) for op in added
        )

    def origin_of(self, name: str) -> tuple[bool, set[str]]:
        """Returns whether the value written to a variable is drawn, and which variables it is made from."""
        values = [tensor.op for op in self._writes[name] for tensor in list(op.inputs)[1:]]
        sources = ancestors(values, self.fed)
        drawn = any(hasattr(op, "tflift_site") for op in sources)
        return drawn, {op.name for op in sources if op.type in _VARIABLES} - {name}

    def feeding_training(self) -> set[str]:
        """Returns the variables that the updates of the trainable ones are computed from."""
        writes = [op for name in self.trainable for op in self._writes.get(name, ())]
        return {op.name for op in ancestors(writes, self.fed) if op.type in _VARIABLES}

    def races(self) -> list[tuple[str, str]]:
        """Returns a read and a write of one variable that TF1 may run in either order, the later made first.

        Only reads that flow into a variable are listed.
        """
        writes = [op for name in self.written if name not in self.private for op in self._writes[name]]
        reads = [op for op in ancestors(writes, self.fed) if op.type == "ReadVariableOp"]
        bit = {op: 1 << number for number, op in enumerate(reads + writes) if not _is_in_loop(op)}
        after = self._preceding(bit)
        # An op in a branch may never run, so others wait for the first op outside that needs it.
        ends: dict[int, Any] = {}
        ended = 0
        for op in in_order(self._ops):
            while op._control_flow_context is None and after[op] & ~ended:
                newest = 1 << ((after[op] & ~ended).bit_length() - 1)
                ends[newest], ended = op, ended | newest
        pairs = (
            in_order([read, write])
            for read in in_order(reads)
            for write in self._writes.get(variable_behind(read.inputs[0]) or "", ())
            if read in bit and write in bit
        )
        racing = ((later, ends.get(bit[first])) for first, later in pairs if not after[later] & bit[first])
        return [(later.name, end.name) for later, end in racing if end and end._id < later._id]

    def _preceding(self, bit: dict[Any, int]) -> dict[Any, int]:
        """Returns, for each op, the bits of those that it needs, and its own."""
        needs = {
            op: [t.op for t in op.inputs if t.name not in self.fed] + op.control_inputs
            for op in in_order(self._ops)
        }
        after = {op: bit.get(op, 0) for op in needs}
        changed = True
        while changed:  # a branch's switches are made after the ops that they feed
            changed = False
            for op, others in needs.items():
                before = after[op]
                for other in others:
                    after[op] |= after.get(other, 0)
                changed |= after[op] != before
        return after


def _is_in_loop(op: Any) -> bool:
    context = op._control_flow_context
    return context is not None and context.GetWhileContext() is not None


def _is_float(facts: GraphFacts, name: str) -> bool:
    return facts.variables[name].dtype.base_dtype.is_floating
