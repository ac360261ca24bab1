"""Calls a signature of a SavedModel on NumPy values."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from typing import Any

import tensorflow as tf

from .exports import _as_keyword, _checkpoint_to_export, _ServedModel
from .numpy_steps import _array_feeder


class Predictor:
    """Unlike a signature, takes a dict of lists or arrays of any numeric type, and returns NumPy values."""

    def __init__(self, signature: Any, owner: Any) -> None:
        self._signature = signature
        self._owner = owner  # a signature holds its variables only weakly
        self._by_position, by_name = signature.structured_input_signature
        specs = {**{spec.name: spec for spec in self._by_position}, **by_name}
        self.feed_tensors = {_as_keyword(name): spec for name, spec in specs.items()}
        self.fetch_tensors = dict(signature.structured_outputs)

    def __call__(self, input_dict: Mapping[str, Any]) -> dict[str, Any]:
        given = {_as_keyword(name): value for name, value in input_dict.items()}
        if given.keys() != self.feed_tensors.keys():
            raise ValueError(
                f"The inputs are {sorted(self.feed_tensors)}, but {sorted(input_dict)} were given."
            )
        fed = {name: _array_feeder(spec, name)(given[name]) for name, spec in self.feed_tensors.items()}
        results = self._signature(*fed.values()) if self._by_position else self._signature(**fed)
        return {name: result.numpy() for name, result in results.items()}


def _signature_key(key: str | None, available: Mapping[str, Any]) -> str:
    key = key or tf.saved_model.DEFAULT_SERVING_SIGNATURE_DEF_KEY
    if key not in available:
        raise ValueError(f"There is no signature {key!r}, only {sorted(available)}.")
    return key


def load_predictor(
    export_dir: Any, signature_def_key: str | None = None, tags: str | None = None
) -> Predictor:
    """A predictor from a SavedModel of either TensorFlow. `tags` are separated by commas."""
    loaded = tf.saved_model.load(
        os.fsdecode(export_dir), [tag.strip() for tag in (tags or "serve").split(",")]
    )
    return Predictor(loaded.signatures[_signature_key(signature_def_key, loaded.signatures)], loaded)


def trainer_predictor(
    trainer: Any, serving_input_receiver_fn: Callable[[], Any], output_key: str | None = None
) -> Predictor:
    """A predictor from a trainer's latest checkpoint. Nothing is written."""
    model = _ServedModel(trainer, serving_input_receiver_fn, _checkpoint_to_export(trainer, None))
    return Predictor(model.function(_signature_key(output_key, model.signatures)), model)
