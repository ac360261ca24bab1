"""Graphs that the program loads from a file, and calls as functions between named tensors."""

from __future__ import annotations

import dataclasses
import functools
import json
import os
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import tensorflow as tf

from .checkpoint_reader import CheckpointReader
from .exports import _as_keyword
from .frozen_graphs import _fold_variables
from .graph_protos import _new_message, _read_message, _write_message, extract_sub_graph
from .numpy_steps import _array_feeder, to_numpy
from .scopes import unique_name
from .signatures import _TENSOR_NAMES_FILE, _TENSOR_NAMES_FORMAT
from .store import VariableStore, current_store
from .tracing import _map_leaves, once


@dataclasses.dataclass(frozen=True)
class ImportedTensor:
    """Describes a tensor of a loaded graph, for use as an input or output of `imported_function`."""

    name: str
    shape: tf.TensorShape = dataclasses.field(compare=False)
    dtype: tf.DType = dataclasses.field(compare=False)
    model: Any = dataclasses.field(repr=False)


@dataclasses.dataclass(frozen=True)
class ImportedOperation:
    name: str
    type: str
    outputs: list[ImportedTensor]

    def values(self) -> tuple[ImportedTensor, ...]:
        return tuple(self.outputs)


class _GraphModel:
    """A graph of TF1, as `tf.saved_model.load` gives it. Its names are used with `prefix` before them."""

    def __init__(self, loaded: Any, prefix: str = "") -> None:
        self.loaded, self.prefix = loaded, prefix
        self.functions: dict[Any, Callable[..., Any]] = {}

    def graph_def(self) -> Any:
        return self.loaded.graph.as_graph_def()

    def operations(self) -> list[ImportedOperation]:
        return [
            ImportedOperation(self.prefix + op.name, op.type, list(map(self._described, op.outputs)))
            for op in self.loaded.graph.get_operations()
        ]

    def _described(self, tensor: tf.Tensor) -> ImportedTensor:
        return ImportedTensor(self.prefix + tensor.name, tensor.shape, tensor.dtype.base_dtype, self)

    def tensor(self, name: str) -> ImportedTensor:
        if not name.startswith(self.prefix):
            raise KeyError(name)
        return self._described(self.loaded.graph.get_tensor_by_name(name.removeprefix(self.prefix)))

    def function(self, inputs: Sequence[str], outputs: Sequence[str]) -> Callable[..., Any]:
        feeds, fetches = ([name.removeprefix(self.prefix) for name in names] for names in (inputs, outputs))
        return self.loaded.prune(feeds, fetches)


class _SignatureModel:
    """A SavedModel of TensorFlow 2, in which only the inputs and outputs of signatures can be reached."""

    def __init__(self, loaded: Any, meta_graph: Any, aliases: Mapping[str, Mapping[str, str]]) -> None:
        self.loaded, self.meta_graph = loaded, meta_graph
        self.functions: dict[Any, Callable[..., Any]] = {}
        self._ends = {
            key: [_ends_by_name(ends, aliases.get(key, {})) for ends in (signature.inputs, signature.outputs)]
            for key, signature in meta_graph.signature_def.items()
            if key in loaded.signatures
        }

    def graph_def(self) -> Any:
        return self.meta_graph.graph_def

    def operations(self) -> list[ImportedOperation]:
        names = dict.fromkeys(name for pair in self._ends.values() for ends in pair for name in ends)
        return [ImportedOperation(name.removesuffix(":0"), "Identity", [self.tensor(name)]) for name in names]

    def tensor(self, name: str) -> ImportedTensor:
        for ends in (ends for pair in self._ends.values() for ends in pair if name in ends):
            info = ends[name][1]
            return ImportedTensor(name, tf.TensorShape(info.tensor_shape), tf.as_dtype(info.dtype), self)
        raise KeyError(name)

    def function(self, inputs: Sequence[str], outputs: Sequence[str]) -> Callable[..., Any]:
        for key, (given, results) in self._ends.items():
            fed = {_as_keyword(given[name][0]): place for place, name in enumerate(inputs) if name in given}
            is_whole = len(fed) == len(inputs) == len(self.meta_graph.signature_def[key].inputs)
            if is_whole and results.keys() >= set(outputs):
                wanted = [results[name][0] for name in outputs]
                return functools.partial(_call_signature, self.loaded.signatures[key], fed, wanted)
        raise ValueError(f"No signature of this SavedModel computes {list(outputs)} from {list(inputs)}.")


def _ends_by_name(ends: Mapping[str, Any], aliases: Mapping[str, str]) -> dict[str, tuple[str, Any]]:
    """A signature's inputs or outputs with their keys: by the name in the file, and by the one of TF1."""
    old_names = {key: name for name, key in aliases.items()}
    found = {f"{old_names.get(key, key)}:0": (key, info) for key, info in ends.items()}
    return found | {info.name: (key, info) for key, info in ends.items()}


def _call_signature(signature: Any, fed: Mapping[str, int], wanted: list[str], *tensors: Any) -> list[Any]:
    results = signature(**{keyword: tensors[place] for keyword, place in fed.items()})
    return [results[key] for key in wanted]


def _load_meta_graph(meta_graph: Any, reader: CheckpointReader | None = None) -> Any:
    """Goes by way of a SavedModel, since a plain tf.function cannot hold TF1's loops and variables."""
    model = _new_message("SavedModel", saved_model_schema_version=1, meta_graphs=[meta_graph])
    model.meta_graphs[0].meta_info_def.tags[:] = [tf.saved_model.SERVING]
    for node in model.meta_graphs[0].graph_def.node:
        node.ClearField("device")
    with tempfile.TemporaryDirectory() as directory:
        _write_message(model, os.path.join(directory, "saved_model.pb"))
        if reader:
            names = sorted(reader.get_variable_to_shape_map())
            tf.raw_ops.SaveV2(
                prefix=os.path.join(directory, "variables", "variables"),
                tensor_names=names,
                shape_and_slices=[""] * len(names),
                tensors=[tf.constant(reader.get_tensor(name)) for name in names],
            )
        return tf.saved_model.load(directory)


def _add_import(model: Any, store: VariableStore | None) -> None:
    (store or current_store()).collections.setdefault("imports", []).append(model)


def import_graph(
    graph_def: Any,
    input_map: Mapping[str, Any] | None = None,
    return_elements: Iterable[str] | None = None,
    name: str | None = None,
) -> Any:
    """Loads a frozen graph for `imported_function`. Inside a step, it adds the graph's ops to that step."""
    if tf.inside_function() and return_elements and any(node.op == "Enter" for node in graph_def.node):
        fed = {key if ":" in key else f"{key}:0": value for key, value in (input_map or {}).items()}
        model = once(_load_meta_graph, _new_message("MetaGraphDef", graph_def=graph_def))
        return once(model.prune, list(fed), list(return_elements))(*map(tf.convert_to_tensor, fed.values()))
    if tf.inside_function():
        return tf.graph_util.import_graph_def(graph_def, input_map, return_elements, name)
    if input_map:
        raise NotImplementedError("An input_map can only be given inside a step.")
    prefix = "" if name == "" else unique_name(name or "import") + "/"
    loaded = _load_meta_graph(_new_message("MetaGraphDef", graph_def=graph_def))
    _add_import(_GraphModel(loaded, prefix), None)
    if return_elements is None:
        return None
    return [
        (imported_tensor if ":" in part else imported_operation)(prefix + part) for part in return_elements
    ]


def load_saved_model(tags: Iterable[str], export_dir: Any, store: VariableStore | None = None) -> Any:
    """Loads a SavedModel of either TensorFlow for `imported_function`. Returns its MetaGraphDef."""
    directory, tags = os.fsdecode(export_dir), set(tags)
    loaded = tf.saved_model.load(directory, list(tags))
    saved = _read_message("SavedModel", os.path.join(directory, "saved_model.pb"))
    meta_graph = next(graph for graph in saved.meta_graphs if set(graph.meta_info_def.tags) == tags)
    if not meta_graph.HasField("object_graph_def"):
        _add_import(_GraphModel(loaded), store)
        return meta_graph
    names: dict[str, Any] = {"format": _TENSOR_NAMES_FORMAT, "signatures": {}}
    if tf.io.gfile.exists(path := os.path.join(directory, _TENSOR_NAMES_FILE)):
        names = json.loads(tf.io.read_file(path).numpy())
    if names["format"] != _TENSOR_NAMES_FORMAT:
        raise ValueError(f"{path} has format {names['format']}. Use the tf2_support.py that wrote it.")
    _add_import(_SignatureModel(loaded, meta_graph, dict(names["signatures"])), store)
    return meta_graph


class MetaGraph(_GraphModel):
    """Loads a .meta file that TF1 wrote, for `imported_function`. `restore` gives its variables values."""

    def __init__(self, path: Any, input_map: Any = None) -> None:
        if input_map:
            raise NotImplementedError("A .meta file cannot be connected to the tensors of a step.")
        self._meta_graph = _read_message("MetaGraphDef", os.fsdecode(path))
        if not self._meta_graph.graph_def.node:
            raise ValueError(
                f"{path} holds no graph, as TensorFlow 2 wrote its checkpoint. "
                "Build the model with the code that trained it, and restore that."
            )
        super().__init__(_load_meta_graph(_new_message("MetaGraphDef", graph_def=self._meta_graph.graph_def)))
        _add_import(self, None)

    def restore(self, save_path: Any) -> None:
        for key in set(self._meta_graph.collection_def) - {"variables", "local_variables"}:
            del self._meta_graph.collection_def[key]  # queue runners and the like cannot be loaded
        self.loaded = _load_meta_graph(self._meta_graph, CheckpointReader(save_path))
        self.functions.clear()

    def graph_def(self) -> Any:
        return self._meta_graph.graph_def


def frozen_import(output_names: Sequence[str], store: VariableStore | None = None) -> Any:
    """What a loaded graph of TF1 needs for these nodes, with constants for its variables."""
    model = imported_tensor(f"{output_names[0]}:0", store).model
    if not isinstance(model, _GraphModel) or model.prefix:
        raise NotImplementedError("Only a graph that TF1 wrote, loaded under its own names, can be frozen.")
    graph = extract_sub_graph(model.graph_def(), list(output_names))
    reads = {"VariableV2": "read:0", "Variable": "read:0", "VarHandleOp": "Read/ReadVariableOp:0"}
    sources = {node.name: f"{node.name}/{reads[node.op]}" for node in graph.node if node.op in reads}
    _fold_variables(graph, imported_function([], sources, store)() if sources else {})
    return graph


def imported_tensor(name: str, store: VariableStore | None = None) -> ImportedTensor:
    """The tensor with this name, such as "input:0", in the graphs that were loaded."""
    for model in (store or current_store()).collections.get("imports", ()):
        try:
            return model.tensor(name)
        except KeyError:
            continue
    raise KeyError(f"The name {name!r} refers to a tensor which does not exist in a loaded graph.")


def imported_operation(name: str, store: VariableStore | None = None) -> ImportedOperation:
    """The op with this name in the graphs that were loaded."""
    for model in (store or current_store()).collections.get("imports", ()):
        for operation in model.operations():
            if operation.name == name:
                return operation
    raise KeyError(f"The name {name!r} refers to an operation which does not exist in a loaded graph.")


def imported_function(inputs: Iterable[Any], outputs: Any, store: VariableStore | None = None) -> Any:
    """The part of a loaded graph between these tensors or names, as a function of NumPy values.

    `outputs` may be a nest. Each part is cut out once, so asking for it again costs little.
    """

    def described(tensor: Any) -> ImportedTensor:
        if isinstance(tensor, ImportedOperation) or (isinstance(tensor, str) and ":" not in tensor):
            raise NotImplementedError(f"A loaded graph only computes tensors, and {tensor!r} is an op.")
        return imported_tensor(tensor, store) if isinstance(tensor, str) else tensor

    sources, results = list(map(described, inputs)), _map_leaves(described, outputs)
    names: dict[str, Any] = {}
    _map_leaves(lambda tensor: names.setdefault(tensor.name, tensor.model), results)
    (model,) = set(names.values())
    key = tuple(tensor.name for tensor in sources), tuple(names)
    if key not in model.functions:
        model.functions[key] = model.function(*key)
    function = model.functions[key]
    feeders = [_array_feeder(tf.TensorSpec(tensor.shape, tensor.dtype), tensor.name) for tensor in sources]

    def call(*values: Any) -> Any:
        computed = function(*(feed(value) for feed, value in zip(feeders, values, strict=True)))
        by_name = dict(zip(names, to_numpy(list(computed)), strict=True))
        return _map_leaves(lambda tensor: by_name[tensor.name], results)

    return call
