"""What the steps were traced to, for programs that print, write or search their graph."""

from __future__ import annotations

import re
from typing import Any

import absl.logging
import tensorflow as tf

from .graph_protos import GraphDef
from .store import VariableStore, current_store
from .traces import _open_traces


def _step_traces(store: VariableStore) -> list[Any]:
    return [step.function.get_concrete_function().graph for step in store.collections.get("steps", ())]


def graph_def(store: VariableStore | None = None) -> Any:
    """The graph that was loaded into the store, or else the trace of its largest step.

    TensorFlow 2 has no graph of the whole program. A trace is for viewing: its variables are inputs.
    """
    store = store or current_store()
    if imports := store.collections.get("imports"):
        joined = GraphDef()
        for imported in imports:
            joined.MergeFrom(imported.graph_def())
        return joined
    absl.logging.log_first_n(
        absl.logging.WARNING, "This GraphDef shows one step; it cannot be run or frozen by other tools.", 1
    )
    largest = max(_step_traces(store), key=lambda trace: len(trace.get_operations()), default=None)
    return GraphDef() if largest is None else largest.as_graph_def()


def graph_operations(store: VariableStore | None = None) -> list[Any]:
    """Inside a step, its ops so far. Outside, those of the loaded graphs and of all steps, one for a name."""
    if traces := _open_traces():
        return traces[0].get_operations()
    store = store or current_store()
    loaded = [op for imported in store.collections.get("imports", ()) for op in imported.operations()]
    traced = [op for trace in _step_traces(store) for op in trace.get_operations()]
    return list({op.name: op for op in (*loaded, *traced)}.values())


def traced_tensor(name: str) -> tf.Tensor:
    """The tensor that the step in progress has computed under this name, such as "output/scores:0"."""
    for trace in _open_traces():
        operations = {op.name: op for op in trace.get_operations()}
        for spelling in (name, name.removeprefix(current_store().trace_prefix)):
            op_name, _, index = spelling.partition(":")
            op = operations.get(op_name)
            if op is None or op.type == "Placeholder":  # a step's inputs have the names of its parameters
                continue
            stem = re.sub(r"_\d+$", "", op_name)
            if stem != op_name and stem.lower() in map(str.lower, operations):
                raise KeyError(f"{name!r} is numbered by its place, which a step does not keep. Name the op.")
            return op.outputs[int(index or 0)]
    raise KeyError(f"This step computes no tensor {name!r}. Give the op that name with name=.")


def variable_by_name(name: str) -> tf.Variable:
    """The variable of the current store that has this name, with or without ":0"."""
    return current_store().variables[name.partition(":")[0].removesuffix("/read")]
