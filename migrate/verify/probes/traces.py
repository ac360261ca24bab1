"""Instruments the migrated program's tf.functions as they are traced, and says what each one does."""

from __future__ import annotations

import functools
from typing import Any, Callable, Iterator

import numpy as np
import tensorflow as tf

from .compiled import DrawPool, LossMeter, calls_xla, is_in_xla
from .draws import KIND_OF_OP, Site, callback, callback_of_many, replace_in_graph
from .operations import ITERATOR_OUTPUTS, MIXING, PRODUCTS, ancestors, is_optimizer, is_write

_PRODUCTS_WATCHED = 6

Swap = Callable[..., Any]


class Trace:
    """One traced graph. After `finish` its facts include those of the functions and branches it calls."""

    def __init__(self, graph: Any) -> None:
        self.graph = graph
        self.sites: list[Site] = []
        self.written: set[int] = set()
        self.read: set[int] = set()
        self.applies = False
        self.differentiates = False
        self.mixes = False
        self.fetches = False
        self.gives_only_text = False
        self.key = object()
        self.parts = {self.key}  # those of its branches and callees too, but not of its datasets' functions
        self.placed = self.has_run = False
        self.in_xla = self.uses_xla = False
        self.meters: list[LossMeter] = []
        self.line: str | None = None
        self._gradients: list[tuple[list[Any], list[Any], str | None]] = []
        self._inner: list[tuple[int, Trace]] = []
        self._products: list[Any] = []

    def note_call(self, inner: Trace) -> None:
        call = (self.graph.num_operations(), inner)
        if call not in self._inner[-1:]:  # a concrete function calls its `inference_fn`
            self._inner.append(call)

    def note_gradients(self, losses: list[Any], gradients: list[Any], line: str | None) -> None:
        self._gradients.append((losses, gradients, line))

    def finish(
        self,
        result: Any,
        serve: Callable[[Site, int], np.ndarray],
        tap: Callable[[str, Any], None],
        swap: Swap | None,
    ) -> Any:
        """Adds the taps, replaces the random ops, and returns the function's result to match.

        What iterators deliver passes through `swap`, if there is one.
        """
        ops = self.graph.get_operations()
        outputs = [t for t in _tensors(result) if getattr(t, "graph", None) is self.graph]
        effects = [op for op in ops if is_write(op.type) or (op._is_stateful and _calls_function(op))]
        live = ancestors([*effects, *(tensor.op for tensor in outputs)])

        self.gives_only_text = bool(outputs) and all(tensor.dtype == tf.string for tensor in outputs)
        self.in_xla = is_in_xla(self.graph)
        self.uses_xla = self.in_xla or any(map(calls_xla, ops))
        replaced = {}
        if swap and not self.in_xla:
            replaced = _swap_batches([op for op in ops if op in live], functools.partial(swap, self.key))
        for op in live:
            self.mixes |= op.type in MIXING
            self.applies |= is_optimizer(op.type)
            self.read.update(_handle_ids(op.inputs))
            if is_write(op.type):
                self.written.update(_handle_ids([op.inputs[0]]))
            if op.type in ITERATOR_OUTPUTS:
                self.fetches = True
                for tensor in () if self.in_xla else op.outputs:
                    _add_tap(tap, "input", replaced.get(id(tensor), tensor))
        self._tap_losses(live, tap)
        self._products = [op for op in ops if op.type in PRODUCTS and op in live and not self.in_xla]

        placed: list[tuple[int, list[Site]]] = []
        for op in [op for op in ops if op in live and op.type in KIND_OF_OP]:
            site = Site(op)
            placed.append((ops.index(op), [site]))
            real = op.outputs[0]
            consumers = real.consumers()
            if self.in_xla:
                site.shape, site.pool = real.shape, DrawPool()
            aligned = site.pool.stand_in_for(op) if site.pool else replace_in_graph(op, site, serve)
            replaced[id(real)] = aligned
            _redirect(consumers, real, aligned)
        for position, inner in self._inner:
            placed.append((position - 1, inner.sites))
            self.written |= inner.written
            self.read |= inner.read
            self.applies |= inner.applies
            self.differentiates |= inner.differentiates
            self.mixes |= inner.mixes
            self.fetches |= inner.fetches
            self.parts |= inner.parts
            self.meters += [meter for meter in inner.meters if meter not in self.meters]
            self.line = self.line or inner.line
        self.sites = [site for _, sites in sorted(placed, key=lambda item: item[0]) for site in sites]
        self._gradients, self._inner = [], []
        if any(id(tensor) in replaced for tensor in outputs):
            return tf.nest.map_structure(lambda value: replaced.get(id(value), value), result)
        return result

    def tap_layers(self, tap: Callable[[str, Any], None]) -> None:
        """If this may be an evaluation, has it report the size and norm of each product. Follows `finish`."""
        in_control_flow = getattr(self.graph, "is_control_flow_graph", False)
        if not self.read or self.differentiates or in_control_flow:
            return
        for output in (op.outputs[0] for op in self._products if op.outputs[0].dtype.is_floating):
            squares = tf.reduce_sum(tf.square(tf.cast(tf.stop_gradient(output), tf.float32)), axis=-1)
            norm = tf.sqrt(tf.reduce_sum(tf.cast(squares, tf.float64)))
            _add_tap(tap, "layer", tf.stack([tf.cast(tf.size(output, tf.int64), tf.float64), norm]))

    def _tap_losses(self, live: set[Any], tap: Callable[[str, Any], None]) -> None:
        arguments = {tensor.op for tensor in [*self.graph.inputs, *self.graph.internal_captures]}
        tapped: set[tuple[int, ...]] = set()
        for losses, gradients, line in self._gradients:
            if not any(getattr(t, "graph", None) is self.graph and t.op in live for t in _tensors(gradients)):
                continue
            self.differentiates, self.line = True, self.line or line
            losses = [loss for loss in losses if getattr(loss, "graph", None) is self.graph]
            forward = ancestors(loss.op for loss in losses)
            unfed = (
                op.type == "Placeholder" and "_user_specified_name" not in op.node_def.attr
                for op in forward - live - arguments
            )
            if not losses or any(unfed) or tuple(map(id, losses)) in tapped:
                continue
            tapped.add(tuple(map(id, losses)))
            total = tf.add_n([tf.reduce_sum(tf.cast(loss, tf.float64)) for loss in losses])
            if self.in_xla:
                self.meters.append(LossMeter(total))
                continue
            _add_tap(tap, "loss", total)
            products = [op for op in self.graph.get_operations() if op in forward and op.type in PRODUCTS]
            for op in products[:1] + products[1:][-_PRODUCTS_WATCHED:]:
                _add_tap(tap, "product", op.outputs[0])


def is_numeric(value: Any) -> bool:
    dtype = value.dtype if isinstance(value, tf.Tensor) else tf.string
    return dtype.is_floating or dtype.is_integer or dtype.is_bool


def is_plain(tensor: Any) -> bool:
    return is_numeric(tensor) or tensor.dtype == tf.string


def _swap_batches(ops: list[Any], swap: Swap) -> dict[int, Any]:
    """`swap` gets the values, whether each is used, and the iterator if the values are all that it gave."""

    def swapped(used: list[bool], source: int | None, *values: Any) -> list[np.ndarray]:
        return swap(
            [np.asarray(v, dtype=object if isinstance(v, bytes) else None) for v in values], used, source
        )

    replaced = {}
    previous: list[Any] = []
    for op in (op for op in ops if op.type in ITERATOR_OUTPUTS):
        tensors = list(filter(is_plain, op.outputs))
        if not tensors:
            continue
        consumers = [tensor.consumers() for tensor in tensors]
        source = next(_handle_ids([op.inputs[0]]), None) if len(tensors) == len(op.outputs) else None
        function = functools.partial(swapped, list(map(bool, consumers)), source)
        functools.update_wrapper(function, swapped)
        with tf.control_dependencies(previous):
            others = callback_of_many(function, tensors, [tensor.dtype for tensor in tensors])
        previous = [others[0].op]
        others[0].op.tflift_swap = True
        for tensor, other, readers in zip(tensors, others, consumers):
            other.set_shape(tensor.shape)
            _redirect(readers, tensor, other)
            replaced[id(tensor)] = other
    return replaced


def _redirect(consumers: list[Any], old: Any, new: Any) -> None:
    for consumer in consumers:
        for index, tensor in enumerate(list(consumer.inputs)):
            if tensor is old:
                consumer._update_input(index, new)


def _add_tap(tap: Callable[[str, Any], None], what: str, tensor: Any) -> None:
    def report(value: np.ndarray) -> bool:
        tap(what, value)
        return True

    if is_numeric(tensor):
        callback(report, tf.stop_gradient(tensor), tf.bool)


def _calls_function(op: Any) -> bool:
    return op.type in ("StatefulPartitionedCall", "If", "While", "Case", "EagerPyFunc", "PyFunc")


def _tensors(structure: Any) -> Iterator[Any]:
    for value in tf.nest.flatten(structure):
        parts = tf.nest.flatten(value, expand_composites=True) if not isinstance(value, tf.Variable) else ()
        yield from (part for part in parts if tf.is_symbolic_tensor(part))


def _handle_ids(tensors: Any) -> Iterator[int]:
    """Follows resource tensors out through the captures, to the eager handles that they stand for."""
    for tensor in tensors:
        while tensor is not None and tensor.dtype == tf.resource and tf.is_symbolic_tensor(tensor):
            if tensor.op.type == "Identity":
                tensor = tensor.op.inputs[0]
                continue
            if not hasattr(tensor, "tflift_outer"):
                for outer, inner in getattr(tensor.graph, "captures", ()):
                    inner.tflift_outer = outer
            tensor = getattr(tensor, "tflift_outer", None)
        if tensor is not None and tensor.dtype == tf.resource:
            yield tensor._id
