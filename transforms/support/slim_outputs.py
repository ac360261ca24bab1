"""slim's named outputs ("end points") and its helpers for static shapes."""

from __future__ import annotations

import collections
from typing import Any

import tensorflow as tf

from .collections_ import add_to_collections, get_collection, get_collection_ref


def append_tensor_alias(tensor: Any, alias: str) -> Any:
    """Gives `tensor` one more name, under which `convert_collection_to_dict` lists it."""
    tensor.aliases = [*getattr(tensor, "aliases", ()), alias.removesuffix("/")]
    return tensor


def get_tensor_aliases(tensor: Any) -> list[str]:
    """The names that `tensor` was collected under, or else its own."""
    return getattr(tensor, "aliases", None) or [tensor.name.removesuffix(":0")]


def collect_named_outputs(collections: Any, alias: str, outputs: Any) -> Any:
    """Adds `outputs` to `collections`, if there are any, under the name `alias`."""
    if collections:
        add_to_collections(collections, append_tensor_alias(outputs, alias))
    return outputs


def convert_collection_to_dict(collection: str, clear_collection: bool = False) -> dict[str, Any]:
    """The tensors that this step has put in `collection`, by name."""
    named = [(alias, tensor) for tensor in get_collection(collection) for alias in get_tensor_aliases(tensor)]
    if clear_collection:
        get_collection_ref(collection).clear()
    return collections.OrderedDict(named)


def _known_dimension(shape: tf.TensorShape, axis: int, min_rank: int) -> int:
    if shape.rank is None or shape.rank < min_rank or shape[axis] is None:
        raise ValueError(f"Shape {shape} must have rank {min_rank} or more, and a known axis {axis}.")
    return int(shape[axis])


def last_dimension(shape: tf.TensorShape, min_rank: int = 1) -> int:
    """`shape[-1]`, which must be known."""
    return _known_dimension(shape, -1, min_rank)


def channel_dimension(shape: tf.TensorShape, data_format: str, min_rank: int = 1) -> int:
    """The number of channels, which must be known."""
    return _known_dimension(shape, 1 if data_format == "channels_first" else -1, min_rank)


def two_element_tuple(int_or_tuple: Any) -> tuple[int, int]:
    """A height and a width, from both or from one number."""
    height, width = [int_or_tuple] * 2 if isinstance(int_or_tuple, int) else int_or_tuple
    return int(height), int(width)


def get_variable_collections(variables_collections: Any, name: str) -> Any:
    """The collections for the variable `name`, from a list for all variables or a dict by name."""
    is_by_name = isinstance(variables_collections, dict)
    return variables_collections.get(name) if is_by_name else variables_collections


def n_positive_integers(n: int, value: Any) -> tuple[int, ...]:
    """`n` sizes, from that many or from one."""
    sizes = tuple(map(int, value)) if isinstance(value, (list, tuple, tf.TensorShape)) else (int(value),) * n
    if len(sizes) != n or min(sizes) < 1:
        raise ValueError(f"Expected {n} positive integers, not {value}.")
    return sizes
