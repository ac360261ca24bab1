"""Keras layers whose weights belong to the current variable scope."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from typing import Any

import keras
import tensorflow as tf

from .collections_ import add_regularizer, add_to_collection
from .replay import recorded
from .scopes import get_variable_scope, variable_scope
from .store import current_store
from .variables import get_variable


def _default_layer_name(layer_class: type) -> str:
    """Conv2DTranspose gives conv2d_transpose, BasicLSTMCell gives basic_lstm_cell."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=.)(?=[A-Z][a-z])", "_", layer_class.__name__).lower()
    return f"private{words}" if words.startswith("_") else words


def _count_unnamed_layer(name: str) -> str:
    """`name`, then `name_1` and so on, whatever the scope. It is what an unnamed tf.keras layer is called."""
    numbered = recorded("a layer's number", lambda: current_store().claim_name(f"layer {name}"))
    return numbered.removeprefix("layer ")


def _layer_weight(name: str, shape: Any, regularizer: Any = None, **settings: Any) -> Any:
    """A layer's own regularizer counts as well as its scope's, and is listed under the name scope."""
    variables = current_store().variables
    count = len(variables)
    weight = get_variable(name, shape, **settings)
    if recorded("whether a weight is new", lambda: len(variables) > count) and regularizer is not None:
        add_regularizer(weight, regularizer, f"{get_variable_scope().original_name_scope}{name}/Regularizer/")
    return weight


def _build_keras_layer(
    layer_class: type, inputs: tf.Tensor, /, *args: Any, trainable: bool = True, **settings: Any
) -> keras.layers.Layer:
    """Makes a layer in the dtype of `inputs`, with weights that `get_variable` creates or finds."""
    accepted = inspect.signature(layer_class).parameters
    settings.update(zip(accepted, args, strict=False))
    for key in accepted.keys() & {"kernel_initializer", "depthwise_initializer", "pointwise_initializer"}:
        settings.setdefault(key, None)  # leaves the choice to the scope
    for key in settings.keys() & {"units", "filters"}:
        settings[key] = int(settings[key])
    if all(max(tf.nest.flatten(settings.get(key, 1))) > 1 for key in ("strides", "dilation_rate")):
        raise ValueError("A convolution cannot have both strides and dilation above 1.")
    instance = layer_class(**settings, trainable=bool(trainable), dtype=inputs.dtype.name, autocast=False)

    def add_weight(name: str, shape: Any, dtype: Any = None, trainable: bool = True, **rest: Any) -> Any:
        return _layer_weight(
            name,
            shape,
            rest.get("regularizer"),
            dtype=tf.as_dtype(dtype or inputs.dtype),
            initializer=rest.get("initializer"),
            trainable=trainable and instance.trainable,
            constraint=rest.get("constraint"),
        )

    instance.add_weight = add_weight
    instance.build(tuple(inputs.shape))
    return instance


def _penalize_activity(outputs: tf.Tensor, regularizer: Any) -> tf.Tensor:
    penalty = None if regularizer is None else keras.regularizers.get(regularizer)(outputs)
    if penalty is not None:
        add_to_collection("regularization_losses", penalty / tf.cast(tf.shape(outputs)[0], penalty.dtype))
    return outputs


def layer(
    name: Any,
    layer_class: type,
    /,
    *args: Any,
    reuse: Any = None,
    activity_regularizer: Any = None,
    **settings: Any,
) -> Callable[..., tf.Tensor]:
    """`layer_class(*args, **settings)`, with weights that the LayerStore keeps under the scope `name`.

    Unlike a bare Keras layer it can be written where it is used: every trace, and every use with `reuse`,
    finds the same weights. They follow the input's dtype and the scope's initializer and regularizer.
    With None for a name, layers are called dense, dense_1 and so on.
    """

    def call(inputs: Any, **call_arguments: Any) -> tf.Tensor:
        default_name = _default_layer_name(layer_class)
        if not name:
            _count_unnamed_layer(default_name)
        with variable_scope(name or (default_name if reuse else None), default_name, reuse=reuse):
            inputs = tf.convert_to_tensor(inputs)
            outputs = _build_keras_layer(layer_class, inputs, *args, **settings)(inputs, **call_arguments)
            return _penalize_activity(outputs, activity_regularizer)

    return call
