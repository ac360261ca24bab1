"""A step that is traced once, and computes on each call only the tensors that are asked for."""

from __future__ import annotations

import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import tensorflow as tf

from .initial_values import _evaluate_now
from .numpy_steps import _leaves_of
from .replay import outside_record
from .running_metrics import pending_metric_updates
from .store import current_store
from .traces import _open_traces, _trace_notes
from .tracing import _map_leaves, _new_trace


def tensor_named(name: str) -> Any:
    """The variable with this name, or in a step the tensor. Elsewhere, the name: a hook can ask for that."""
    if (variable := current_store().variables.get(name.removesuffix(":0"))) is not None:
        return variable
    traces = _open_traces()
    for trace in traces:
        if (tensor := _find_tensor(trace, name)) is not None:
            return tensor
    if traces:
        raise KeyError(f"This step has no tensor named {name!r}.")
    return name


def _find_tensor(trace: Any, name: str) -> tf.Tensor | None:
    if name.startswith("IteratorGetNext:"):  # TF1's name for the parts of a dataset's batch
        name = f"batch_part_{name.partition(':')[2]}"
    try:
        return trace.get_tensor_by_name(name if ":" in name else f"{name}:0")
    except (KeyError, ValueError):
        return None


def _held_by(value: Any, seen: dict[int, Any], depth: int = 10) -> Iterator[Any]:
    """The strs and symbolic tensors in a value's items, attributes, class attributes and closures."""
    if isinstance(value, str) or tf.is_symbolic_tensor(value):
        yield value
        return
    if (
        not depth
        or id(value) in seen
        or isinstance(value, int | float | bytes | types.ModuleType | tf.Variable)
    ):
        return
    seen[id(value)] = value
    library = (value if isinstance(value, type) else type(value)).__module__.partition(".")[0]
    parts: Iterable[Any] = ()
    if isinstance(value, dict):
        parts = value.values()
    elif isinstance(value, list | tuple | set | frozenset):
        parts = value
    elif isinstance(value, tf.SparseTensor):
        parts = tf.nest.flatten(value, expand_composites=True)
    elif isinstance(value, types.FunctionType):
        parts = [cell.cell_contents for cell in value.__closure__ or () if cell != types.CellType()]
    elif hasattr(value, "__dict__") and library not in ("tensorflow", "keras", "pandas", "builtins"):
        parts = [*vars(value).values(), *(value.__bases__ if isinstance(value, type) else [type(value)])]
    for part in parts:
        yield from _held_by(part, seen, depth - 1)


def _summary_sources(tensor: tf.Tensor) -> list[tf.Tensor]:
    """What a summary is encoded from. Any other tensor is its own source."""
    if not tensor.op.type.removesuffix("V2").endswith("Summary"):
        return [tensor]
    return [
        source for part in tensor.op.inputs if part.op.type != "Const" for source in _summary_sources(part)
    ]


def _has_seeded_draws(trace: Any) -> bool:
    graph = trace.as_graph_def()
    nodes = [*graph.node, *(node for function in graph.library.function for node in function.node_def)]
    return any("seed2" in node.attr and (node.attr["seed"].i or node.attr["seed2"].i) for node in nodes)


def _flat_call(
    function: Callable[..., Any], specs: list[tf.TensorSpec], jit_compile: bool | None = None
) -> Callable[[Any], Any]:
    """Traces `function`. For a small model, the argument checks of a normal call take longer than a step."""
    with _new_trace():
        concrete = tf.function(function, autograph=False, jit_compile=jit_compile).get_concrete_function(
            *specs
        )
    captured = concrete.captured_inputs
    return lambda tensors: concrete.inference_fn.call_flat(*tensors, *captured)


class _WatchedStep:
    """Traces `step` on `specs`. `finish` gets its result, and returns a dict that holds what to offer.

    Those tensors, the ones that its strs name and the members of collections can be asked for by name.
    """

    def __init__(
        self, step: Any, specs: tuple[Any, ...], finish: Callable[[Any], Any], counter: tf.Variable
    ) -> None:
        self._counter = counter
        self._offered: dict[str, tf.Tensor] = {}
        self._outputs: dict[str, tf.Tensor] = {}  # what the trace returns: the sources of those
        self._updates: dict[str, list[Any]] = {}  # the metrics that move when a tensor is asked for
        self._calls: dict[tuple[str, ...], Callable[..., Any]] = {}
        self._compute_all: Callable[..., Any] | None = None
        specs = _map_leaves(lambda spec: None if isinstance(spec, tf.NoneTensorSpec) else spec, specs)
        leaves = tf.nest.flatten(specs, expand_composites=True)
        self._fed = [index for index, leaf in enumerate(leaves) if isinstance(leaf, tf.TensorSpec)]
        # Named so that they take no name that the step gives to a tensor of its own.
        self._specs = [tf.TensorSpec(leaves[i].shape, leaves[i].dtype, f"batch_part_{i}") for i in self._fed]
        function = getattr(step, "python_function", step)

        @tf.autograph.experimental.do_not_convert
        def arguments(tensors: tuple[tf.Tensor, ...]) -> Any:
            by_place = dict(zip(self._fed, tensors, strict=True))
            parts = [by_place.get(index, leaf) for index, leaf in enumerate(leaves)]
            return tf.nest.pack_sequence_as(specs, parts, expand_composites=True)

        offer = tf.autograph.experimental.do_not_convert(lambda result: self._offer(finish(result)))

        def trace(*tensors: tf.Tensor) -> list[tf.Tensor]:
            with outside_record():  # a variable that tf.function saw being made would cause a second trace
                return offer(function(*arguments(tensors)))

        options = {option: getattr(step, f"_{option}", False) for option in ("autograph", "jit_compile")}
        with _new_trace():
            self._traced = tf.function(trace, **options).get_concrete_function(*self._specs)
        # Each pruned copy would start a seeded stream anew, and so repeat the draws of the others.
        if _has_seeded_draws(self._traced.graph):
            self._compute_all = _flat_call(lambda *tensors: self._traced(*tensors), self._specs)
            if compiled := _trace_notes(self._traced.graph).get("compile"):
                self._compute_all = compiled(self._traced)

    def _offer(self, holders: dict[str, Any]) -> list[tf.Tensor]:
        trace, store = _open_traces()[0], current_store()
        notes = _trace_notes(trace).items()
        collections = {key: members for key, members in notes if isinstance(key, tuple) and key[0] is store}
        store._eager_notes.update(collections)  # hooks read them after the trace
        members = [member for collection in collections.values() for member in collection.values]
        for held in _held_by([holders, members], {}):
            if isinstance(held, str) and held.removesuffix(":0") in store.variables:
                continue
            tensor = _find_tensor(trace, held) if isinstance(held, str) else held
            if tensor is not None and tensor.graph is trace and tensor.dtype not in (tf.resource, tf.variant):
                self._offered[held if isinstance(held, str) else tensor.name] = tensor
        self._offered.update({name: held for name, held in holders.items() if tf.is_symbolic_tensor(held)})
        if pending_metric_updates(self._offered):
            for name, tensor in self._offered.items():
                self._updates[name] = [found for found in pending_metric_updates(tensor) if not found.applied]
        sources = [source for tensor in self._offered.values() for source in _summary_sources(tensor)]
        sources += [value for found in self._updates.values() for one in found for value in one.new_values]
        self._outputs = {source.name: source for source in sources}
        return list(self._outputs.values())

    def names_in(self, fetches: Any) -> tuple[str, ...]:
        """The names under which the step offers what is in a nest of tensors and strs."""
        names = []
        for leaf in _leaves_of(fetches):
            for part in (
                [leaf.indices, leaf.values, leaf.dense_shape] if isinstance(leaf, tf.SparseTensor) else [leaf]
            ):
                name = part.name if tf.is_symbolic_tensor(part) else part
                if isinstance(name, str):
                    names += [
                        known
                        for known in (name, f"{name}:0", name.removesuffix(":0"))
                        if known in self._offered
                    ][:1]
        return tuple(dict.fromkeys(names))

    def run(self, arguments: tuple[Any, ...], names: tuple[str, ...]) -> tuple[dict[str, Any], int]:
        """The NumPy values of those names, and the global step afterwards."""
        if names not in self._calls:
            self._calls[names] = self._call_for(names)
        leaves = tf.nest.flatten(arguments, expand_composites=True)
        *values, step = self._calls[names]([leaves[index] for index in self._fed])
        return {name: value.numpy() for name, value in zip(names, values, strict=True)}, int(step.numpy())

    def _call_for(self, names: tuple[str, ...]) -> Callable[..., Any]:
        """A function around the trace that uses only some of its outputs. TensorFlow prunes the others."""
        updates = {id(update): update for name in names for update in self._updates.get(name, ())}

        def select(*outputs: tf.Tensor) -> list[tf.Tensor]:
            known: dict[Any, Any] = {}
            for source, output in zip(self._outputs.values(), outputs, strict=True):
                known.setdefault(source.op, {})[source.value_index] = output
            for update in updates.values():
                for variable, value in zip(update.variables, update.new_values, strict=True):
                    variable.assign(_evaluate_now(value, known))
            return [
                *(_evaluate_now(self._offered[name], known) for name in names),
                self._counter.read_value(),
            ]

        compute_all = self._compute_all
        if compute_all is None and (compiled := _trace_notes(self._traced.graph).get("compile")):
            wanted = {source.name for name in names for source in _summary_sources(self._offered[name])}
            wanted.update(value.name for update in updates.values() for value in update.new_values)
            places = tuple(index for index, key in enumerate(self._outputs) if key in wanted)
            compute_all = compiled(self._traced, places)
        if compute_all is None:
            return _flat_call(lambda *tensors: select(*self._traced(*tensors)), self._specs)
        call = _flat_call(select, [tf.TensorSpec(None, output.dtype) for output in self._outputs.values()])
        return lambda tensors: call(compute_all(tensors))
