"""Layer objects that take their variables from the scope in which they are first called."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import keras
import tensorflow as tf

from .layers import _default_layer_name, _layer_weight
from .replay import _following_record, _Record, outside_record, recorded
from .scopes import name_scope, variable_scope


class ScopedLayer:
    """The base of layers and RNN cells: override `build` and `call`, as for `keras.layers.Layer`.

    Unlike a Keras layer it names its variables after a variable scope, may use `get_variable` in `call`, and
    finds the same variables when a shared function constructs it again.
    """

    def __init__(
        self,
        trainable: bool = True,
        name: str | None = None,
        dtype: Any = None,
        _reuse: Any = None,
        _scope: Any = None,
        activity_regularizer: None = None,
    ) -> None:
        if activity_regularizer is not None:
            raise NotImplementedError("A custom layer cannot have an activity_regularizer.")
        self.trainable, self.built = trainable, False
        self._name, self._dtype, self._reuse, self._scope = name, dtype, _reuse, _scope
        self._kept: dict[str, Any] = recorded("a layer", lambda: {"build": _Record("build")})

    @property
    def name(self) -> str:
        return self._name or _default_layer_name(type(self))

    @property
    def dtype(self) -> str | None:
        return None if self._dtype is None else tf.as_dtype(self._dtype).name

    @property
    def scope_name(self) -> str:
        if "scope" not in self._kept:
            raise ValueError(f"The layer {self.name} has no scope until it is called.")
        return self._kept["scope"].name

    @property
    def trainable_variables(self) -> list[tf.Variable]:
        return [weight for weight in self.variables if weight.trainable and self.trainable]

    @property
    def non_trainable_variables(self) -> list[tf.Variable]:
        return [weight for weight in self.variables if not (weight.trainable and self.trainable)]

    @property
    def variables(self) -> list[tf.Variable]:
        """The variables that this layer, and the layers among its attributes, have asked for."""
        found = list(self._kept.get("variables", {}).values())
        for value in vars(self).values():
            parts = value if isinstance(value, (list, tuple)) else [value]
            found += [v for part in parts if isinstance(part, ScopedLayer) for v in part.variables]
        return sorted({id(v): v for v in found}.values(), key=lambda weight: not weight.trainable)

    weights = property(lambda self: self.variables)
    trainable_weights = property(lambda self: self.trainable_variables)
    non_trainable_weights = property(lambda self: self.non_trainable_variables)

    def add_weight(
        self,
        name: str,
        shape: Any,
        dtype: Any = None,
        initializer: Any = None,
        regularizer: Any = None,
        trainable: bool | None = None,
        constraint: Any = None,
        **options: Any,
    ) -> Any:
        with self._own_scope(None):
            return _layer_weight(
                name,
                shape,
                keras.regularizers.get(regularizer),
                dtype=tf.as_dtype(dtype or self._dtype or tf.float32),
                initializer=keras.initializers.get(initializer),
                trainable=self.trainable and trainable in (None, True),
                constraint=constraint,
                **options,
            )

    add_variable = add_weight

    def build(self, input_shape: Any) -> None:
        """Creates the variables."""

    def call(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return inputs

    @contextlib.contextmanager
    def _own_scope(self, scope: Any) -> Iterator[None]:
        kept = self._kept

        def remember(getter: Any, *args: Any, **kwargs: Any) -> Any:
            weight = getter(*args, **kwargs)
            if isinstance(weight, tf.Variable):
                kept.setdefault("variables", {})[weight.name] = weight
            return weight

        if "scope" not in kept:
            scope = self._scope or scope or (self.name if self._reuse else None)
            with outside_record(), variable_scope(scope, self.name, custom_getter=remember) as kept["scope"]:
                pass
        own, reuse = kept["scope"], kept.get("called") or self._reuse
        with (
            variable_scope(own, reuse=reuse, auxiliary_name_scope=False),
            name_scope(own.original_name_scope),
        ):
            yield

    def _build_from(self, inputs: Any) -> None:
        self._dtype = self._dtype or tf.nest.flatten(inputs)[0].dtype
        self.build(tf.nest.map_structure(lambda tensor: tensor.shape, inputs))

    def __call__(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        inputs = tf.nest.map_structure(lambda x: x if tf.is_tensor(x) else tf.convert_to_tensor(x), inputs)
        with self._own_scope(kwargs.pop("scope", None)):
            if not self.built:
                # An object that outlives a trace skips this next time, so it keeps a record of its own.
                with _following_record(self._kept["build"]):
                    self._build_from(inputs)
                self.built = self._kept["build"].complete = True
            outputs = self.call(inputs, *args, **kwargs)
        self._kept["called"] = True
        return outputs

    def apply(self, inputs: Any, *args: Any, **kwargs: Any) -> Any:
        return self(inputs, *args, **kwargs)
