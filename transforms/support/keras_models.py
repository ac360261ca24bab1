"""Sequential, functional and subclassed tf.keras models in graph code."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .keras_base import ModelTensor, StoredLayer, _LayerCall, _outline


def model_input(
    shape: Any = None,
    batch_size: int | None = None,
    name: str | None = None,
    dtype: Any = None,
    *,
    tensor: Any = None,
    batch_shape: Any = None,
) -> Any:
    """Like `keras.Input`, for a StoredModel."""
    if tensor is not None:
        tensor = tf.convert_to_tensor(tensor)
        tensor.made_by = None
        return tensor
    sizes = batch_shape or (batch_size, *([shape] if isinstance(shape, int) else shape))
    return ModelTensor(tf.TensorShape(sizes), tf.as_dtype(dtype or tf.float32))


def model_input_layer(
    input_shape: Any = None,
    batch_size: int | None = None,
    dtype: Any = None,
    *,
    name: str | None = None,
    batch_input_shape: Any = None,
) -> Any:
    """Like `keras.layers.InputLayer`, as the first layer of a StoredSequential."""
    return model_input(input_shape, batch_size, name, dtype, batch_shape=batch_input_shape)


def _calls_between(inputs: Any, outputs: Any) -> tuple[list[_LayerCall], list[StoredLayer]]:
    """The calls in an order that can run, and their layers, those furthest from the outputs first."""
    ends = set(map(id, tf.nest.flatten(inputs)))
    calls: list[_LayerCall] = []
    depths: dict[StoredLayer, int] = {}

    def sources(values: Any) -> list[_LayerCall]:
        parts = [
            part for part in tf.nest.flatten(values) if hasattr(part, "made_by") and id(part) not in ends
        ]
        if any(part.made_by is None for part in parts):
            raise ValueError("The outputs of this model need an input that is not among its inputs.")
        return [part.made_by for part in parts]

    def visit(call: _LayerCall) -> None:
        if call not in calls:
            depths.setdefault(call.layer, 0)
            for source in sources((call.inputs, call.args, call.kwargs)):
                visit(source)
            calls.append(call)

    if not all(hasattr(output, "made_by") for output in tf.nest.flatten(outputs)):
        raise ValueError("The outputs of a functional model must be made from its inputs by layers alone.")
    for last in sources(outputs):
        visit(last)
    reached: dict[_LayerCall, int] = {}
    for call in reversed(calls):
        depths[call.layer] = max(reached.get(call, 0), depths[call.layer])
        for source in sources((call.inputs, call.args, call.kwargs)):
            reached[source] = max(reached.get(source, 0), depths[call.layer] + 1)
    return calls, sorted(depths, key=lambda layer: -depths[layer])


class StoredModel(StoredLayer):
    """Like `keras.Model`, functional or subclassed, but made of StoredLayers, and without `fit`."""

    def __init__(
        self, inputs: Any = None, outputs: Any = None, name: str | None = None, **kwargs: Any
    ) -> None:
        super().__init__(name=name, **kwargs)
        if outputs is not None:
            self._ends, self._sets_own_masks, self.built = (inputs, outputs), True, True
            self._calls, self._layers = _calls_between(inputs, outputs)

    def _joined(self, own: list[Any], kind: str) -> list[Any]:
        return super()._joined([], kind) + own

    def _list_weights(self, kind: str) -> list[tf.Variable]:
        learning, other = self._own_weights(True), self._own_weights(False)
        if kind == "weights":
            return self._joined(learning + other, kind)
        if kind == "non_trainable_weights" and not self.trainable:
            return self._joined(learning, "trainable_weights") + self._joined(other, kind)
        return super()._list_weights(kind)

    def build(self, input_shape: Any) -> None:
        """Creates the weights, by tracing `call`."""
        shapes = input_shape if isinstance(input_shape, list) else [input_shape]
        inputs = [ModelTensor(tf.TensorShape(shape), tf.float32) for shape in shapes]
        mode = {"training": False} if "training" in inspect.signature(self.call).parameters else {}
        _outline(lambda given: self.call(given, **mode), inputs if shapes is input_shape else inputs[0])
        self.built = True

    def _build_once(self, shapes: Any, dtype: tf.DType) -> None:
        if type(self).build is StoredModel.build:  # the call itself builds the layers
            self._dtype, self.built = self._dtype or dtype.name, True
        super()._build_once(shapes, dtype)

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        tensors = tf.nest.flatten(inputs)
        for tensor, own in zip(
            tensors, [None] * len(tensors) if mask is None else tf.nest.flatten(mask), strict=True
        ):
            tensor._keras_mask = own
        known = dict(zip(map(id, tf.nest.flatten(self._ends[0])), tensors, strict=True))

        def computed(values: Any) -> Any:
            return tf.nest.map_structure(lambda value: known.get(id(value), value), values)

        for call in self._calls:
            mode = (
                {"training": training} if "training" in inspect.signature(call.layer.call).parameters else {}
            )
            outputs = call.layer(computed(call.inputs), *computed(call.args), **mode | computed(call.kwargs))
            known.update(zip(map(id, tf.nest.flatten(call.outputs)), tf.nest.flatten(outputs), strict=True))
        return computed(self._ends[1])

    def summary(self, print_fn: Callable[[str], Any] = print) -> None:
        print_fn(f'Model: "{self.name}"')
        for layer in self._parts():
            print_fn(f"  {layer.name} ({type(layer).__name__}): {layer.count_params():,}")
        print_fn(f"Total params: {self.count_params():,}")


class StoredSequential(StoredModel):
    """Like `keras.Sequential`. If the first layer knows its input shape, each is built as it is added."""

    _sets_own_masks = True

    def __init__(self, layers: Any = None, name: str | None = None) -> None:
        super().__init__(name=name)
        self._layers = []
        self._last: ModelTensor | None = None
        for layer in layers if isinstance(layers, list | tuple) else [layers] if layers else []:
            self.add(layer)

    def add(self, layer: Any) -> None:
        if isinstance(layer, ModelTensor):
            self._last = layer
            return
        if not isinstance(layer, StoredLayer):
            raise TypeError(f"Only Keras layers can be added to {self.name}, not {layer!r}.")
        if not self._layers and self._last is None:
            first = layer
            while getattr(first, "_layers", None) and isinstance(first, StoredModel):
                first = first._layers[0]
            if first._batch_input_shape:
                self._last = model_input(batch_shape=first._batch_input_shape, dtype=first.dtype)
        if self._last is not None:
            self._last = layer(self._last)
        self._layers.append(layer)

    def call(self, inputs: Any, training: Any = None, mask: Any = None) -> Any:
        for layer in self._layers:
            accepted = inspect.signature(layer.call).parameters
            inputs = layer(
                inputs, **{k: v for k, v in (("training", training), ("mask", mask)) if k in accepted}
            )
            mask = getattr(inputs, "_keras_mask", None)
        return inputs
