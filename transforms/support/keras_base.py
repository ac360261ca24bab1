"""The base of tf.keras layers in graph code, whose weights the store keeps."""

from __future__ import annotations

import dataclasses
import inspect
import math
import re
from collections.abc import Callable, Iterable
from typing import Any

import keras
import numpy as np
import tensorflow as tf

from .collections_ import add_to_collection, get_collection
from .keras_settings import keras_initializer, keras_regularizer
from .layers import _count_unnamed_layer
from .replay import _following_record, _Record, recorded
from .scopes import name_scope
from .store import current_store
from .tracing import build
from .variables import variable


@dataclasses.dataclass(eq=False, repr=False)
class _KeptByLayer:
    """What lasts when a shared function constructs the same layer again."""

    name: str
    building: _Record
    store: Any = None
    weights: dict[str, tf.Variable] = dataclasses.field(default_factory=dict)
    penalties: dict[object, Callable[[], Any]] = dataclasses.field(default_factory=dict)
    parts: dict[Any, Any] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(eq=False)
class _LayerCall:
    """One step of a functional model."""

    layer: Any
    inputs: Any
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    outputs: Any = None


@dataclasses.dataclass(eq=False)
class ModelTensor:
    """Like `keras.KerasTensor`: an input of a functional model, or what layers make of one."""

    shape: tf.TensorShape
    dtype: tf.DType
    made_by: _LayerCall | None = None


def _outline(function: Callable[..., Any], *args: Any) -> Any:
    """Traces `function` on ModelTensors only to create its weights and learn its results' shapes."""
    record = recorded("a call on a model's input", lambda: _Record("A layer"))

    def follow(*tensors: Any) -> Any:
        with _following_record(record):
            return function(*tensors)

    def to_spec(value: Any) -> Any:
        return tf.TensorSpec(value.shape, value.dtype) if isinstance(value, ModelTensor) else value

    specs = build(lambda given: follow(*given), list(tf.nest.map_structure(to_spec, args)))
    record.complete = True
    return tf.nest.map_structure(lambda spec: spec and ModelTensor(spec.shape, spec.dtype), specs)


def _keras_class_name(layer_class: type) -> str:
    """Conv2DTranspose gives conv2d_transpose, and StoredDropout gives dropout."""
    name = layer_class.__name__
    if layer_class.__module__.startswith(__package__ or __name__):
        name = name.removeprefix("Stored")
    name = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z0-9])", "_", name).lower()
    return f"private{name}" if name.startswith("_") else name


def _is_computed_from(tensor: Any, sources: Any) -> bool:
    wanted, seen, waiting = set(map(id, tf.nest.flatten(sources))), set(), [tensor]
    while waiting:
        if id(tensor := waiting.pop()) in wanted:
            return True
        if tf.is_symbolic_tensor(tensor) and tensor.op not in seen:
            seen.add(tensor.op)
            waiting += tensor.op.inputs
    return False


def _held_values(value: Any) -> Iterable[Any]:
    if isinstance(value, dict | list | tuple):
        return [
            leaf
            for part in (value.values() if isinstance(value, dict) else value)
            for leaf in _held_values(part)
        ]
    return [value]


_training_flags: list[Any] = [None]  # of the layer calls in progress


class StoredLayer:
    """Subclass it like `keras.layers.Layer`. It differs in that:

    - its weights join the store, named after the layers that were being called when they were made, and it
      finds them again when a shared function constructs it again;
    - they follow the type of the first input, and are listed as trainable even if the layer is frozen;
    - moving averages move only when `updates` is given to `apply_updates`.
    """

    supports_masking = False
    _sets_own_masks = False

    def __init__(
        self,
        trainable: bool = True,
        name: str | None = None,
        dtype: Any = None,
        *,
        input_shape: Any = None,
        batch_input_shape: Any = None,
        batch_size: int | None = None,
        activity_regularizer: Any = None,
    ) -> None:
        own_name = name or _count_unnamed_layer(_keras_class_name(type(self)))
        self._kept = recorded("a Keras layer", lambda: _KeptByLayer(own_name, _Record("build")))
        self._trainable, self.built = trainable, False
        self._dtype = None if dtype is None else tf.as_dtype(dtype).name
        self.activity_regularizer = keras_regularizer(activity_regularizer)
        if batch_input_shape is None and input_shape is not None:
            batch_input_shape = (batch_size, *input_shape)
        self._batch_input_shape = batch_input_shape

    @property
    def name(self) -> str:
        return self._kept.name

    @property
    def dtype(self) -> str | None:
        return self._dtype

    @property
    def trainable(self) -> bool:
        return self._trainable

    @trainable.setter
    def trainable(self, value: bool) -> None:
        self._trainable = value
        for part in self._parts():
            part.trainable = value

    def _parts(self) -> list[Any]:
        """The layers among its attributes. Variables among them become its weights."""
        for value in _held_values(vars(self)):
            if isinstance(value, tf.Variable):
                self._kept.weights.setdefault(value.name, value)
            elif isinstance(value, StoredLayer):
                self._kept.parts[value._kept] = value
            elif hasattr(type(value), "trainable_weights"):
                raise NotImplementedError(f"{self.name} can hold only Keras layers, not {value!r}.")
        return list(self._kept.parts.values())

    def _joined(self, own: list[Any], kind: str) -> list[Any]:
        return own + [member for part in self._parts() for member in getattr(part, kind)]

    def _own_weights(self, trainable: bool) -> list[tf.Variable]:
        self._parts()
        return [weight for weight in self._kept.weights.values() if weight.trainable == trainable]

    def _list_weights(self, kind: str) -> list[tf.Variable]:
        learning, other = self._own_weights(True), self._own_weights(False)
        if kind == "weights":
            return self.trainable_weights + self.non_trainable_weights
        if kind == "trainable_weights":
            return self._joined(learning, kind) if self.trainable else []
        return self._joined(other, kind) if self.trainable else self._joined(learning + other, "weights")

    def _listed(self, kind: str) -> list[tf.Variable]:
        return list(recorded(f"a layer's {kind}", lambda: self._list_weights(kind)))

    weights = variables = property(lambda self: self._listed("weights"))
    trainable_weights = trainable_variables = property(lambda self: self._listed("trainable_weights"))
    non_trainable_weights = property(lambda self: self._listed("non_trainable_weights"))
    non_trainable_variables = non_trainable_weights

    def count_params(self) -> int:
        return sum(math.prod(weight.shape) for weight in {id(w): w for w in self.weights}.values())

    def _family(self, trainable_only: bool = False) -> list[_KeptByLayer]:
        """Itself, and all the layers inside it."""
        if trainable_only and not self.trainable:
            return []
        return [self._kept, *(kept for part in self._parts() for kept in part._family(trainable_only))]

    @property
    def updates(self) -> list[Any]:
        """The pending updates of the calls in this step. They are not in "update_ops"."""
        family = recorded("the layers with updates", lambda: self._family(trainable_only=True))
        return [update for kept in family for update in get_collection((kept, "updates"))]

    @property
    def losses(self) -> list[tf.Tensor]:
        """The penalties on weights, and on this step's calls. They are not in "regularization_losses"."""
        found = []
        for kept, keys in recorded(
            "the layers with losses", lambda: [(k, [*k.penalties]) for k in self._family()]
        ):
            found += [*get_collection((kept, "losses")), *(kept.penalties[key]() for key in keys)]
        return [loss for loss in found if loss is not None]

    def get_updates_for(self, inputs: Any) -> list[Any]:
        """The updates that are computed from `inputs`; for None, those that depend on no input."""
        return [update for update in self.updates if _is_computed_from(update.value, inputs)]

    def get_losses_for(self, inputs: Any) -> list[tf.Tensor]:
        """The losses that are computed from `inputs`; for None, those that were added without inputs."""
        if inputs is None:
            return [loss for loss in self.losses if not hasattr(loss, "follows_inputs")]
        return [x for x in self.losses if hasattr(x, "follows_inputs") and _is_computed_from(x, inputs)]

    def add_loss(self, losses: Any, inputs: Any = None) -> None:
        for loss in tf.nest.flatten(losses):
            if callable(loss):
                self._kept.penalties[recorded("a penalty", object)] = loss
            elif loss is not None:
                loss = tf.identity(loss)
                if inputs is not None:
                    loss.follows_inputs = True
                add_to_collection((self._kept, "losses"), loss)

    def add_weight(
        self,
        name: str | None = None,
        shape: Any = None,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        collections: Any = None,
        synchronization: Any = tf.VariableSynchronization.AUTO,
        aggregation: Any = tf.VariableAggregation.NONE,
    ) -> tf.Variable:
        dtype = tf.as_dtype(dtype or self._dtype or tf.float32)
        self._dtype = self._dtype or dtype.name
        sizes = tf.TensorShape(() if shape is None else shape).as_list()
        make = keras_initializer(initializer or ("glorot_uniform" if dtype.is_floating else "zeros"))
        weight = variable(
            lambda: make(sizes, dtype=dtype),
            trainable,
            collections,
            name=name,
            dtype=dtype,
            constraint=keras.constraints.get(constraint),
            use_resource=True,  # an optimizer of the project's own may treat such variables differently
            synchronization=synchronization,
            aggregation=aggregation,
        )
        self._kept.weights[weight.name], self._kept.store = weight, current_store()
        if (penalize := keras_regularizer(regularizer)) is not None:
            self.add_loss(lambda: penalize(weight))
        return weight

    add_variable = add_weight

    def build(self, input_shape: Any) -> None:
        """Creates the weights."""
        self.built = True

    def call(self, inputs: Any) -> Any:
        return inputs

    def compute_mask(self, inputs: Any, mask: Any = None) -> Any:
        return mask if self.supports_masking else None

    def _build_once(self, shapes: Any, dtype: tf.DType) -> None:
        if self._kept.store not in (None, current_store()):
            raise ValueError(
                f"The weights of {self.name} belong to another store. Construct it where it is used."
            )
        if not self.built:
            self._dtype = self._dtype or dtype.name
            # An object that outlives a trace skips this next time, so it keeps a record of its own.
            with _following_record(self._kept.building):
                self.build(shapes)
            self.built = self._kept.building.complete = True

    def _takes(self, parameter: str) -> bool:
        accepted = inspect.signature(self.call).parameters.values()
        return any(p.name == parameter or p.kind is p.VAR_KEYWORD for p in accepted)

    def _compute(self, inputs: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        given = dict(zip(list(inspect.signature(self.call).parameters)[1:], args, strict=False)) | kwargs
        kwargs = {key: value for key, value in kwargs.items() if key != "training" or self._takes(key)}
        mask = tf.nest.map_structure(lambda tensor: getattr(tensor, "_keras_mask", None), inputs)
        mask = given.get("mask", mask if any(m is not None for m in tf.nest.flatten(mask)) else None)
        training = given.get("training", _training_flags[-1])
        for key, value in (("mask", mask), ("training", training)):
            if value is not None and key not in given and self._takes(key):
                kwargs[key] = value
        _training_flags.append(training)
        try:
            with name_scope(self.name):
                shapes = tf.nest.map_structure(lambda tensor: getattr(tensor, "shape", None), inputs)
                self._build_once(shapes, getattr(tf.nest.flatten(inputs)[0], "dtype", tf.float32))
                outputs = self.call(inputs, *args, **kwargs)
        finally:
            _training_flags.pop()
        self._parts()
        results = [result for result in tf.nest.flatten(outputs) if isinstance(result, tf.Tensor)]
        for result in results if self.activity_regularizer else ():
            penalty = self.activity_regularizer(result)
            self.add_loss(penalty / tf.cast(tf.shape(result)[0], penalty.dtype), inputs)
        if not (self._sets_own_masks or all(getattr(r, "_keras_mask", None) is not None for r in results)):
            masks = self.compute_mask(inputs, mask)
            for result, own in zip(
                results, [None] * len(results) if masks is None else tf.nest.flatten(masks), strict=False
            ):
                result._keras_mask = own
        return outputs

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        inputs = tf.nest.map_structure(
            lambda x: tf.convert_to_tensor(x) if isinstance(x, np.ndarray | float | int) else x, inputs
        )
        parts = tf.nest.flatten(inputs)
        if any(isinstance(part, ModelTensor) for part in parts):
            outputs = _outline(self._compute, inputs, args, kwargs)
        else:
            outputs = self._compute(inputs, args, kwargs)
        if all(hasattr(part, "made_by") for part in parts):
            outputs = tf.nest.map_structure(
                lambda y: tf.identity(y) if any(y is x for x in parts) else y, outputs
            )
            call = _LayerCall(self, inputs, args, kwargs, outputs)
            for output in tf.nest.flatten(outputs):
                output.made_by = call
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)
