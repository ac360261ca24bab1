"""Keras models whose variables have their TF1 names."""

from __future__ import annotations

import contextlib
import functools
import inspect
import re
from collections.abc import Callable, Iterator
from typing import Any

import keras
import tensorflow as tf

from .layers import _count_unnamed_layer, _default_layer_name, _layer_weight
from .replay import outside_record
from .scopes import _counting_on, _under_variable_scope, name_scope, variable_scope
from .store import VariableScope, _surroundings, current_store


class _Scope:
    """A scope that is opened when its first layer is called, and resumed for every later call."""

    def __init__(self, opening: Any = None, outer: _Scope | None = None) -> None:
        self.outer = outer
        self._opening = opening or contextlib.nullcontext()
        self._opened: tuple[VariableScope, str] | None = None

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        store = current_store()
        with contextlib.ExitStack() as stack:
            if self.outer is not None:
                stack.enter_context(self.outer.entered())
            if self._opened is None:
                with outside_record():
                    stack.enter_context(self._opening)
                self._opened = store.variable_scope, store.name_scope
            else:
                stack.enter_context(_counting_on(store, self._opened[0]))
                stack.enter_context(_under_variable_scope(store, self._opened[0], self._opened[1]))
            yield


@functools.cache
def _with_named_weights(layer_class: type) -> type:
    class Named(layer_class):
        """The same layer, in the dtype of its input, with weights that are named after its scope."""

        def __call__(self, inputs: Any, **arguments: Any) -> tf.Tensor:
            with self.scope.entered():
                inputs = tf.convert_to_tensor(inputs)
                if not self.built:
                    self.autocast, self.dtype_policy = False, inputs.dtype.name
                    with outside_record():
                        self.build(tuple(inputs.shape))
                return super().__call__(inputs, **arguments)

        def add_weight(self, name: str, shape: Any, initializer: Any, **options: Any) -> Any:
            is_glorot = type(initializer) is keras.initializers.GlorotUniform
            is_default = is_glorot and initializer.get_config()["seed"] is None
            return _layer_weight(
                name,
                shape,
                options.get("regularizer"),
                dtype=tf.as_dtype(options.get("dtype") or self.dtype),
                initializer=None if is_default else initializer,  # leaves the choice to the scope
                trainable=self.trainable and options.get("trainable", True),
                constraint=options.get("constraint"),
            )

    Named.__name__ = Named.__qualname__ = layer_class.__name__
    return Named


def named(name: Any, layer: keras.layers.Layer, reuse: Any = None) -> keras.layers.Layer:
    """Gives a layer of a NamedModel any scope name: Keras rejects "a/b", and "dense" looks like its own."""
    default_name = _default_layer_name(type(layer))
    if not name:
        with outside_record():
            _count_unnamed_layer(default_name)
    layer.scope = _Scope(variable_scope(name or (default_name if reuse else None), default_name, reuse=reuse))
    layer_class: Any = type(layer)
    layer.__class__ = _with_named_weights(layer_class)
    return layer


class NamedModel(keras.Model):
    """A Keras model whose variables have their TF1 names, by which they are selected, saved and restored.

    `name` is the variable scope of all that it holds. Unnamed layers are numbered within their scope, in
    the order of their first calls. Unlike stock Keras, a call casts no input and takes any Python value.
    """

    def __init__(self, name: Any = None, default_name: str | None = None, **scope_settings: Any) -> None:
        super().__init__(name=re.sub(r"\W", "_", name) if isinstance(name, str) and name else None)
        has_scope = name is not None or default_name is not None
        self.scope = _Scope(variable_scope(name, default_name, **scope_settings) if has_scope else None)
        self._block: _Scope | None = None
        self._is_building = self._was_called = False
        self._placed: set[int] = set()
        self._created: list[tf.Variable] = []
        self._defaults = _surroundings.arg_scope

    def __setattr__(self, name: str, value: Any) -> None:
        """Keras would replace a list or dict of settings by a tracked copy."""
        is_container = isinstance(value, dict | list | tuple) and len(value) > 0
        if is_container and not any(isinstance(part, keras.layers.Layer) for part in value):
            object.__setattr__(self, name, value)
        else:
            super().__setattr__(name, value)

    def variable_scope(self, name: Any, default_name: str | None = None, **settings: Any) -> Any:
        """A block whose layers and variables belong to that variable scope."""
        return self._declaring_in(variable_scope(name, default_name, **settings))

    def name_scope(self, name: Any, default_name: str | None = None) -> Any:
        """A block whose layers and variables belong to that name scope."""
        return self._declaring_in(name_scope(name, default_name))

    @contextlib.contextmanager
    def _declaring_in(self, opening: Any) -> Iterator[None]:
        self._place_new_layers()
        block = self._block = _Scope(opening, self._block)
        with block.entered() if self._is_building else contextlib.nullcontext():
            yield
        self._place_new_layers()
        self._block = block.outer

    def _place_new_layers(self) -> None:
        for layer in self.layers:
            if id(layer) not in self._placed:
                self._placed.add(id(layer))
                if not hasattr(layer, "scope"):
                    is_unnamed = re.fullmatch(rf"{_default_layer_name(type(layer))}(_\d+)?", layer.name)
                    named(None if is_unnamed else layer.name, layer)
                layer.scope.outer = self._block

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        with self.scope.entered():
            if self._was_called:
                return self.call(*args, **kwargs)
            known = len(variables := current_store().variables)
            self._build_for(inspect.signature(self.call).bind(*args, **kwargs))
            outputs = self.call(*args, **kwargs)
            self._created = list(variables.values())[known:]
            return outputs

    def _build_for(self, call: inspect.BoundArguments) -> None:
        """As in Keras, `build(self, x_shape)` is given the shape of the argument `x`."""
        call.apply_defaults()
        arguments = {f"{name}_shape": value for name, value in call.arguments.items()}
        wanted = inspect.signature(self.build).parameters
        outer_defaults, _surroundings.arg_scope = _surroundings.arg_scope, self._defaults
        self._is_building = self._was_called = True
        try:
            with outside_record():
                self.build(**{name: getattr(arguments[name], "shape", None) for name in wanted})
        finally:
            _surroundings.arg_scope, self._is_building = outer_defaults, False
        self._place_new_layers()

    def build(self) -> None:
        """Creates what cannot be made in `__init__`: variables, and layers that depend on a shape."""

    @property
    def weights(self) -> list[tf.Variable]:
        """Those that its first call created."""
        return list(self._created)

    @property
    def trainable_weights(self) -> list[tf.Variable]:
        return [weight for weight in self._created if weight.trainable]

    @property
    def non_trainable_weights(self) -> list[tf.Variable]:
        return [weight for weight in self._created if not weight.trainable]

    variables = weights
    trainable_variables = trainable_weights
    non_trainable_variables = non_trainable_weights


def per_run(make: Callable[[Any], Any]) -> Any:
    """A trainer's model. Each of its loops makes a new one, and restores the latest checkpoint into it."""

    def model_of(trainer: Any) -> Any:
        store, model = trainer.__dict__.get(key, (None, None))
        if model is None or (tf.inside_function() and store is not current_store()):
            with outside_record():
                store, model = trainer.__dict__[key] = current_store(), make(trainer)
        return model

    key = f"_{make.__name__}"
    return property(model_of)
