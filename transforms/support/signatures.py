"""Steps as the signatures of a SavedModel."""

from __future__ import annotations

import dataclasses
import inspect
import json
import os
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from .exports import _as_keyword, _relabel_signatures, _save_signatures, _traced_once
from .variables import variable_name

_TENSOR_NAMES_FILE = "assets.extra/tensor_names.json"
_TENSOR_NAMES_FORMAT = 1


@dataclasses.dataclass
class Signature:
    """A step that returns a dict, as others will call it.

    `inputs` gives the step's parameter for each name that callers use. Those with `defaults` need not be
    given. `tensor_names` says which input or output a TF1 tensor name stands for, where the two differ.
    """

    step: Any
    inputs: Mapping[str, str]
    method_name: str | None = tf.saved_model.PREDICT_METHOD_NAME
    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    tensor_names: Mapping[str, str] = dataclasses.field(default_factory=dict)

    def parameters(self) -> dict[str, Any]:
        """The spec of each of the step's parameters; () for an input that the model was built without."""
        function = self.step.function
        names = inspect.signature(function.python_function).parameters
        specs = dict(zip(names, function.input_signature, strict=True))
        if odd := [
            name for name, spec in specs.items() if not isinstance(spec, tf.TensorSpec) and spec != ()
        ]:
            raise NotImplementedError(f"Only dense tensors can be exported as inputs, and {odd[0]} is none.")
        return specs

    def required(self) -> dict[str, tf.TensorSpec]:
        specs = self.parameters()
        given = {key: specs.get(name) for key, name in self.inputs.items() if key not in self.defaults}
        return {key: spec for key, spec in given.items() if isinstance(spec, tf.TensorSpec)}

    def function(self) -> Any:
        specs, required = self.parameters(), self.required()

        def serve(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
            given = {self.inputs[key]: tensor for key, tensor in zip(required, tensors, strict=True)}
            for key, value in self.defaults.items():
                given[self.inputs[key]] = tf.constant(value, specs[self.inputs[key]].dtype)
            return dict(self.step.function.get_concrete_function()(*(given.get(name, ()) for name in specs)))

        return _traced_once(
            serve, [tf.TensorSpec(spec.shape, spec.dtype, _as_keyword(key)) for key, spec in required.items()]
        )


class SavedModelBuilder:
    """Calls `tf.saved_model.save` with all variables of the steps' store, and keeps tags and method names."""

    def __init__(self, export_dir: Any) -> None:
        self._directory = os.fsdecode(export_dir)
        if tf.io.gfile.exists(self._directory) and tf.io.gfile.listdir(self._directory):
            raise AssertionError(f"Export directory already exists, and isn't empty: {self._directory}")
        tf.io.gfile.makedirs(self._directory)

    def add_meta_graph_and_variables(
        self, tags: Iterable[str], signature_def_map: Mapping[str, Signature], saver: Any = None
    ) -> None:
        """Writes the model, with the values that its variables have now."""
        if not signature_def_map:
            raise ValueError("A SavedModel of TensorFlow 2 is only called through signatures; give it one.")
        if saver and any(name != variable_name(v) for name, v in saver.variables.items()):
            raise NotImplementedError("This saver renames variables. Restore with it, then export without.")
        store = next(iter(signature_def_map.values())).step._store
        with store:
            functions = {name: signature.function() for name, signature in signature_def_map.items()}
        labels = {name: (s.method_name or "", list(s.required())) for name, s in signature_def_map.items()}
        _save_signatures(store, functions, self._directory)
        _relabel_signatures(self._directory, labels, list(tags))
        if names := {key: dict(s.tensor_names) for key, s in signature_def_map.items() if s.tensor_names}:
            content = json.dumps({"format": _TENSOR_NAMES_FORMAT, "signatures": names})
            tf.io.write_file(os.path.join(self._directory, _TENSOR_NAMES_FILE), content)

    def save(self, as_text: bool = False) -> bytes:
        """The path of the model's file. It is always binary, which every loader accepts."""
        return os.fsencode(os.path.join(self._directory, "saved_model.pb"))


def simple_save(export_dir: Any, signature: Signature) -> None:
    """Exports a model for serving, with one signature as its default."""
    SavedModelBuilder(export_dir).add_meta_graph_and_variables(
        [tf.saved_model.SERVING], {tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY: signature}
    )
