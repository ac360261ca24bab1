"""Named lists in the current store. Keys are strings such as "losses" and "update_ops"."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import tensorflow as tf

from .replay import recorded
from .store import _Penalty, current_store


def add_to_collection(name: Hashable, value: Any) -> None:
    """Variables and Python values stay for good. Tensors stay until their trace ends."""
    current_store().add_to_collection(name, value)


def add_to_collections(names: str | Iterable[Hashable], value: Any) -> None:
    current_store().add_to_collections(names, value)


def get_collection(key: Hashable, scope: str | None = None) -> list[Any]:
    """A copy of a collection. With `scope`, the members whose name starts with that pattern."""
    return current_store().get_collection(key, scope)


def get_collection_ref(key: Hashable) -> Any:
    """The collection itself, to be changed in place."""
    return current_store().get_collection_ref(key)


def add_regularizer(variable: tf.Variable, regularizer: Callable[[Any], Any], name: str = "") -> None:
    """Makes `regularizer(variable)` a member of "regularization_losses", computed on each read.

    Unlike a Keras layer's `losses`, it can be selected by scope. `name` is what the scope is matched with.
    """
    penalty = _Penalty(name or variable.name.removesuffix(":0") + "/Regularizer/", variable, regularizer)
    first = recorded("a regularizer", lambda: penalty)
    current_store().keep("regularization_losses", first)
    first.regularizer = regularizer  # its scale may be a tensor of the present trace
