"""Exports a trainer's prediction step as a SavedModel with the signatures that TF1 gave it."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

import absl.logging
import tensorflow as tf

from .checkpoint_reader import _CHECKPOINT_FORMAT
from .export_outputs import _offered_outputs, _Signature
from .global_step import create_global_step
from .graph_protos import _read_message, _write_message
from .replay import outside_record
from .serving_inputs import ServingInput, ServingInputReceiver, _map_specs
from .startup import Scaffold
from .store import VariableStore
from .tracing import _new_trace
from .trainer_runs import _start_trainer_variables
from .trainers import Mode, _as_outputs


def _traced_once(function: Callable[..., Any], specs: list[Any]) -> Any:
    def trace(*tensors: Any) -> Any:
        with outside_record():  # a variable that tf.function saw being made would cause a second trace
            return function(*tensors)

    with _new_trace():
        return tf.function(trace, autograph=False).get_concrete_function(*specs)


class _ServedModel:
    """The serving input and the prediction step, each traced once, and the signatures made of the two."""

    def __init__(self, trainer: Any, serving_input_fn: Callable[[], Any], checkpoint_path: Any) -> None:
        self.store = VariableStore()
        earlier_mode, trainer.mode_in_progress = trainer.mode_in_progress, None
        try:
            with self.store:
                create_global_step()
                self._trace_input(serving_input_fn())
                self._trace_model(trainer.predict_step)
                _start_trainer_variables(trainer, self._scaffold, checkpoint_path)
        finally:
            trainer.mode_in_progress = earlier_mode
        self.signatures: dict[str, _Signature] = {}
        alternatives = (self._receiver.receiver_tensors_alternatives or {}).items()
        prefixed = {f"{name or None}:": inputs for name, inputs in alternatives}
        for prefix, inputs in {"": self._receiver.receiver_tensors, **prefixed}.items():
            for key, output in self._offered.items():
                if signature := output.signature(inputs):
                    self.signatures[f"{prefix}{key or None}"] = signature
                else:
                    absl.logging.info("Leaving out the signature %s%s: its inputs do not fit.", prefix, key)

    def _trace_input(self, given: Any) -> None:
        if isinstance(given, ServingInputReceiver):
            given = ServingInput(lambda receiver: receiver, given)
        if not isinstance(given, ServingInput):
            raise TypeError(
                f"A serving input function must return a receiver or a ServingInput, not {given!r}."
            )
        specs: list[Any] = []
        _map_specs(specs.append, given.arguments, {})

        def receive(*tensors: Any) -> list[Any]:
            self._inputs = tensors
            done = dict(zip(map(id, specs), tensors, strict=True))
            self._receiver = given.receive(*(_map_specs(lambda spec: spec, x, done) for x in given.arguments))
            self._features = tf.nest.flatten(self._receiver.features)
            return self._features

        self._receive = _traced_once(receive, specs)

    def _trace_model(self, step: Any) -> None:
        def predict(*features: Any) -> list[tf.Tensor]:
            packed = tf.nest.pack_sequence_as(self._receiver.features, features)
            outputs = _as_outputs(getattr(step, "python_function", step)(packed), Mode.PREDICT)
            self._scaffold = outputs.scaffold or Scaffold()
            self._offered = _offered_outputs(outputs.export_outputs, outputs.predictions)
            held = tf.nest.flatten([vars(output) for output in self._offered.values()])
            self._outputs = [value for value in held if isinstance(value, tf.Tensor)]
            return self._outputs

        self._predict = _traced_once(predict, list(map(tf.type_spec_from_value, self._features)))

    def function(self, name: str) -> Any:
        """The concrete function of a signature. Its inputs are the receiver's, or the features themselves."""
        _, inputs, outputs = self.signatures[name]
        place = {id(tensor): index for index, tensor in enumerate(inputs.values())}
        takes_features = all(id(feature) in place for feature in self._features)
        sources = self._features if takes_features else self._inputs
        used = {tensor.op for tensor in tf.nest.flatten(self._features, expand_composites=True)}
        if not all(isinstance(tensor, tf.Tensor) for tensor in (*inputs.values(), *sources)):
            raise NotImplementedError(f"The signature {name!r} cannot have a sparse input.")
        if not takes_features and (
            place.keys() - set(map(id, sources))
            or any(id(x) not in place and (x.consumers() or x.op in used) for x in sources)
        ):
            raise NotImplementedError(
                f"The inputs of the signature {name!r} must be all that the serving input function "
                "declares, or all its features."
            )

        def serve(*tensors: tf.Tensor) -> dict[str, tf.Tensor]:
            given = [tensors[place[id(x)]] if id(x) in place else _unused_input(x) for x in sources]
            results = self._predict(*(given if takes_features else self._receive(*given)))
            by_id = dict(zip(map(id, self._outputs), results, strict=True))
            return {key: by_id[id(output)] for key, output in outputs.items()}

        return _traced_once(
            serve, [tf.TensorSpec(x.shape, x.dtype, _as_keyword(key)) for key, x in inputs.items()]
        )


def _unused_input(like: tf.Tensor) -> tf.Tensor:
    return tf.zeros([size or 0 for size in like.shape] if like.shape.rank else [], like.dtype)


def _as_keyword(name: str) -> str:
    """What tf.function makes of an input's name. It takes either spelling as a keyword."""
    word = re.sub(r"[^A-Za-z0-9]", "_", name)
    return word if word[:1].isalpha() else f"arg_{word}"


def _relabel_signatures(directory: str, labels: Mapping[str, tuple[str, list[str]]], tags: list[str]) -> None:
    """Restores what servers go by: TensorFlow 2 calls every method "predict", and respells input names."""
    path = os.path.join(directory, "saved_model.pb")
    model = _read_message("SavedModel", path)
    (graph,) = model.meta_graphs
    graph.meta_info_def.tags[:] = tags
    for name, (method, inputs) in labels.items():
        signature = graph.signature_def[name]
        signature.method_name = method
        for key in (key for key in inputs if key != _as_keyword(key)):
            signature.inputs[key].CopyFrom(signature.inputs[_as_keyword(key)])
            del signature.inputs[_as_keyword(key)]
    _write_message(model, path)
    if tf.io.gfile.exists(checksum := os.path.join(directory, "fingerprint.pb")):
        tf.io.gfile.remove(checksum)


def _save_signatures(store: VariableStore, functions: Mapping[str, Any], directory: str) -> None:
    named = set(map(id, store.variables.values()))
    # Laid out like a checkpoint, so that a warm start can read the variables by name.
    root = tf.train.Checkpoint(
        variables=dict(store.variables),
        tf2_support_format=tf.Variable(_CHECKPOINT_FORMAT, trainable=False),
        other_variables=[
            v for function in functions.values() for v in function.variables if id(v) not in named
        ],
        tables=store.get_collection("lookup_tables"),
    )
    tf.saved_model.save(root, directory, signatures=dict(functions))


def _save_served(model: _ServedModel, directory: str) -> None:
    functions = {name: model.function(name) for name in model.signatures}
    labels = {name: (method, list(inputs)) for name, (method, inputs, _) in model.signatures.items()}
    _save_signatures(model.store, functions, directory)
    if any(
        method != tf.saved_model.PREDICT_METHOD_NAME or inputs != list(map(_as_keyword, inputs))
        for method, inputs in labels.values()
    ):
        _relabel_signatures(directory, labels, [tf.saved_model.SERVING])


def _checkpoint_to_export(trainer: Any, checkpoint_path: Any) -> str:
    if not (path := checkpoint_path or trainer.latest_checkpoint()) and trainer.warm_start_from:
        path = os.fsdecode(
            getattr(trainer.warm_start_from, "ckpt_to_initialize_from", trainer.warm_start_from)
        )
        path = tf.train.latest_checkpoint(path) if tf.io.gfile.isdir(path) else path
    if not path:
        raise ValueError(f"Couldn't find trained model at {trainer.model_dir}.")
    return path


def export_saved_model(
    trainer: Any,
    export_dir_base: Any,
    serving_input_receiver_fn: Callable[[], Any],
    assets_extra: Mapping[str, str] | None = None,
    as_text: bool = False,
    checkpoint_path: Any = None,
    experimental_mode: str = Mode.PREDICT,
) -> bytes:
    """Saves the trainer's `predict_step` in a new folder that is named by the time, and returns that.

    Unlike Keras's `export`, it takes the weights from a checkpoint, by default the latest.
    """
    if experimental_mode != Mode.PREDICT:
        raise NotImplementedError("Only the prediction step can be exported.")
    if not callable(serving_input_receiver_fn):
        raise ValueError("A serving input function must be given.")
    if as_text:
        absl.logging.warning("TensorFlow 2 writes saved_model.pb, also where as_text asks for a .pbtxt.")
    model = _ServedModel(trainer, serving_input_receiver_fn, _checkpoint_to_export(trainer, checkpoint_path))
    base = os.fsdecode(export_dir_base)
    while tf.io.gfile.exists(directory := os.path.join(base, str(int(time.time())))):
        time.sleep(0.1)
    # A server that watches the folder must not see half a model.
    unfinished = os.path.join(base, f"temp-{os.path.basename(directory)}")
    _save_served(model, unfinished)
    for name, source in (assets_extra or {}).items():
        target = os.path.join(unfinished, "assets.extra", os.fsdecode(name))
        tf.io.gfile.makedirs(os.path.dirname(target))
        tf.io.gfile.copy(source, target)
    tf.io.gfile.rename(unfinished, directory)
    return os.fsencode(directory)
