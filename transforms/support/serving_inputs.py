"""What an exported model is given, and how that becomes the features of its prediction step."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .tracing import _map_leaves


def _by_name(given: Any, default_name: str) -> dict[Any, Any]:
    named = given if isinstance(given, dict) else {default_name: given}
    for name, value in named.items():
        if not isinstance(value, tf.Tensor | tf.SparseTensor | tf.TensorSpec | tf.SparseTensorSpec):
            raise ValueError(f"{name!r} must be a tensor or the spec of one, not {value!r}.")
    return named


class ServingInputReceiver:
    """The features of a model, and the inputs of its signatures, by name.

    They are TensorSpecs if the model takes its inputs as they come; otherwise see `ServingInput`.
    Features that are no dict reach the model as `{"feature": features}`.
    """

    def __init__(
        self, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None
    ) -> None:
        self.features: Any = _by_name(features, "feature")
        self.receiver_tensors = _by_name(receiver_tensors, "input")
        self.receiver_tensors_alternatives = receiver_tensors_alternatives and {
            name: _by_name(inputs, "input") for name, inputs in receiver_tensors_alternatives.items()
        }


class TensorServingInputReceiver(ServingInputReceiver):
    """For a model whose features are one tensor."""

    def __init__(
        self, features: Any, receiver_tensors: Any, receiver_tensors_alternatives: Any = None
    ) -> None:
        super().__init__({"feature": features}, receiver_tensors, receiver_tensors_alternatives)
        self.features = features


class ServingInput:
    """`receive` is traced with a tensor for each TensorSpec in `arguments`, and returns a receiver."""

    def __init__(self, receive: Callable[..., ServingInputReceiver], *arguments: Any) -> None:
        self.receive = receive
        self.arguments = arguments


def _map_specs(convert: Callable[[Any], Any], value: Any, done: dict[int, Any]) -> Any:
    """Converts the specs in a nest or a receiver. What was one object stays one."""
    if id(value) not in done:
        result = value
        if isinstance(value, tf.TypeSpec):
            result = convert(value)
        elif isinstance(value, ServingInputReceiver):
            result = object.__new__(type(value))
            vars(result).update({name: _map_specs(convert, x, done) for name, x in vars(value).items()})
        elif isinstance(value, dict | list | tuple):
            result = _map_leaves(lambda leaf: _map_specs(convert, leaf, done), value)
        done[id(value)] = result
    return done[id(value)]


def build_raw_serving_input_receiver_fn(
    features: dict[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInputReceiver]:
    """Inputs like these tensors or specs, but with `default_batch_size` as their first dimension."""

    def serving_input() -> ServingInputReceiver:
        batch = tf.TensorShape([default_batch_size])
        specs = {name: tf.TensorSpec(batch.concatenate(x.shape[1:]), x.dtype) for name, x in features.items()}
        return ServingInputReceiver(specs, specs)

    return serving_input


def build_parsing_serving_input_receiver_fn(
    feature_spec: dict[str, Any], default_batch_size: int | None = None
) -> Callable[[], ServingInput]:
    """One input, "examples": a batch of serialized tf.train.Example protos."""

    def receive(examples: tf.Tensor) -> ServingInputReceiver:
        return ServingInputReceiver(tf.io.parse_example(examples, feature_spec), {"examples": examples})

    return lambda: ServingInput(receive, tf.TensorSpec([default_batch_size], tf.string))
