"""slim's helpers for looking at a model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from .summaries import histogram_summary, image_summary, scalar_summary


def analyze_vars(variables: Iterable[tf.Variable], print_info: bool = False) -> tuple[int, int]:
    """The number of elements in `variables`, and the number of bytes."""
    lines = ["-" * 9, "Variables: name (type shape) [size]", "-" * 9]
    elements = size = 0
    for variable in variables:
        count = variable.shape.num_elements() or 0
        elements, size = elements + count, size + count * variable.dtype.size
        kind = f"{variable.dtype.name} {'x'.join(map(str, variable.shape))}"
        lines.append(f"{variable.name} ({kind}) [{count}, bytes: {count * variable.dtype.size}]")
    if print_info:
        print(*lines, f"Total size of variables: {elements}", f"Total bytes of variables: {size}", sep="\n")
    return elements, size


def _slim_tag(tensor: Any, name: str | None, prefix: str | None) -> str:
    name = name or tensor.name.partition(":")[0]
    return f"{prefix}/{name}" if prefix else name


def add_scalar_summary(tensor: Any, name: str | None = None, prefix: str | None = None) -> tf.Tensor:
    return scalar_summary(_slim_tag(tensor, name, prefix), tensor)


def add_image_summary(tensor: Any, name: str | None = None, prefix: str | None = None) -> tf.Tensor:
    return image_summary(_slim_tag(tensor, name, prefix), tensor)


def add_histogram_summary(tensor: Any, name: str | None = None, prefix: str | None = None) -> tf.Tensor:
    return histogram_summary(_slim_tag(tensor, name, prefix), tensor)


def add_histogram_summaries(tensors: Iterable[Any], prefix: str | None = None) -> list[tf.Tensor]:
    return [add_histogram_summary(tensor, prefix=prefix) for tensor in tensors]
