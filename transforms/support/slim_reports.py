"""slim's helpers for looking at a model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import tensorflow as tf

from .store import current_store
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
    if not name:
        name = tensor.name.partition(":")[0]
        current_store().name_counts.setdefault(name.lower(), 1)  # a tag that is an op's name gets a number
    return f"{prefix}/{name}" if prefix else name


def add_scalar_summary(tensor: Any, name: str | None = None, prefix: str | None = None) -> tf.Tensor:
    return scalar_summary(_slim_tag(tensor, name, prefix), tensor)


def add_image_summary(tensor: Any, name: str | None = None, prefix: str | None = None) -> tf.Tensor:
    return image_summary(_slim_tag(tensor, name, prefix), tensor)


def add_histogram_summary(tensor: Any, name: str | None = None, prefix: str | None = None) -> tf.Tensor:
    return histogram_summary(_slim_tag(tensor, name, prefix), tensor)


def add_histogram_summaries(tensors: Iterable[Any], prefix: str | None = None) -> list[tf.Tensor]:
    return [add_histogram_summary(tensor, prefix=prefix) for tensor in tensors]


def add_scalar_summaries(tensors: Iterable[Any], prefix: str | None = None) -> list[tf.Tensor]:
    return [add_scalar_summary(tensor, prefix=prefix) for tensor in tensors]


def add_image_summaries(tensors: Iterable[Any], prefix: str | None = None) -> list[tf.Tensor]:
    return [add_image_summary(tensor, prefix=prefix) for tensor in tensors]


def add_zero_fraction_summary(tensor: Any, name: str | None = None, prefix: str | None = None) -> tf.Tensor:
    tag = f"{_slim_tag(tensor, name, prefix)}/Fraction_of_Zero_Values"
    return scalar_summary(tag, tf.nn.zero_fraction(tensor))


def add_zero_fraction_summaries(tensors: Iterable[Any], prefix: str | None = None) -> list[tf.Tensor]:
    return [add_zero_fraction_summary(tensor, prefix=prefix) for tensor in tensors]


def summarize_tensor(tensor: Any, tag: str | None = None) -> tf.Tensor | None:
    """A scalar summary or a histogram, or None for strings and booleans."""
    if tensor.dtype in (tf.string, tf.bool):
        return None
    summary: Any = scalar_summary if tensor.shape.rank == 0 else histogram_summary
    return summary(tag or f"{_slim_tag(tensor, None, None)}_summary", tensor)


def summarize_tensors(tensors: Iterable[Any], summarizer: Any = summarize_tensor) -> list[tf.Tensor | None]:
    return [summarizer(tensor) for tensor in tensors]


def summarize_activation(op: Any) -> tf.Tensor:
    """A histogram of a tensor and, if it comes from a rectifier, the share of the inputs that it cut off."""
    name, source = _slim_tag(op, None, None), op.op
    if source.type in ("Relu", "Relu6", "Softplus"):
        scalar_summary(f"{name}/zeros", tf.reduce_mean(tf.cast(source.inputs[0] < 0, tf.float32)))
    if source.type == "Relu6":
        scalar_summary(f"{name}/sixes", tf.reduce_mean(tf.cast(source.inputs[0] > 6, tf.float32)))
    return histogram_summary(f"{name}/activation", op)
