"""slim's ways to create a variable."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf

from .arg_scopes import add_arg_scope
from .devices import device
from .scopes import get_variable_scope
from .variables import get_variable, variable


def _get_variable_on(place: Any, custom_getter: Callable[..., Any] | None, name: str, **settings: Any) -> Any:
    getter = (
        functools.partial(custom_getter, reuse=get_variable_scope().reuse) if custom_getter else get_variable
    )
    with device(place or ""):
        return getter(name, **settings)


@add_arg_scope
def slim_variable(
    name: str,
    shape: Any = None,
    dtype: Any = None,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    device: Any = None,
    partitioner: Any = None,
    custom_getter: Callable[..., Any] | None = None,
    **settings: Any,
) -> Any:
    """`get_variable` that takes defaults from `arg_scope`, and a device."""
    return _get_variable_on(
        device,
        custom_getter,
        name,
        shape=shape,
        dtype=dtype,
        initializer=initializer,
        regularizer=regularizer,
        trainable=trainable,
        collections=["variables"] if collections is None else list(collections),
        caching_device=caching_device,
        partitioner=partitioner,
        **settings,
    )


@add_arg_scope
def model_variable(
    name: str,
    shape: Any = None,
    dtype: Any = tf.float32,
    initializer: Any = None,
    regularizer: Any = None,
    trainable: bool = True,
    collections: Iterable[str] | None = None,
    caching_device: Any = None,
    device: Any = None,
    partitioner: Any = None,
    custom_getter: Callable[..., Any] | None = None,
    **settings: Any,
) -> Any:
    """`slim_variable` for a variable that `get_model_variables()` lists."""
    return slim_variable(
        name,
        shape=shape,
        dtype=dtype,
        initializer=initializer,
        regularizer=regularizer,
        trainable=trainable,
        collections=[*(collections or ()), "variables", "model_variables"],
        caching_device=caching_device,
        device=device,
        partitioner=partitioner,
        custom_getter=custom_getter,
        **settings,
    )


def local_variable(
    initial_value: Any, validate_shape: bool = True, name: str | None = None, use_resource: bool | None = None
) -> tf.Variable:
    """A variable that is neither trained nor saved."""
    return variable(initial_value, False, ["local_variables"], validate_shape, name=name)


def global_variable(
    initial_value: Any, validate_shape: bool = True, name: str | None = None, use_resource: bool | None = None
) -> tf.Variable:
    """A variable that is saved but not trained."""
    return variable(initial_value, False, ["variables"], validate_shape, name=name)
