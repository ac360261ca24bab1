"""Gradients with the meaning of TF1's `tf.gradients`, taken from a tape."""

from __future__ import annotations

import contextlib
import logging
from collections.abc import Generator
from typing import Any

import tensorflow as tf


def gradients(
    ys: Any,
    xs: Any,
    grad_ys: Any = None,
    name: str = "gradients",
    colocate_gradients_with_ops: bool = False,
    gate_gradients: bool = False,
    aggregation_method: Any = None,
    stop_gradients: Any = None,
    unconnected_gradients: Any = "none",
    *,
    tape: tf.GradientTape | None = None,
) -> list[Any]:
    """The gradient of the sum of `ys` for each of `xs`, always as a list.

    Unlike `tape.gradient`, it also works for sources that the tape did not watch. If a persistent
    tape is still open, the result can be differentiated again. Colocation, gating and aggregation
    only ever affected scheduling.
    """
    targets, sources = _one_or_many(ys), _one_or_many(xs)
    weights = None if grad_ys is None else _one_or_many(grad_ys)
    watched = all(isinstance(source, tf.Variable) and source.trainable for source in sources)
    if tape is None or not watched or stop_gradients is not None:
        return tf.gradients(
            targets,
            sources,
            weights,
            name,
            stop_gradients=stop_gradients,
            unconnected_gradients=unconnected_gradients,
        )
    if weights is not None:
        weights = [
            tf.ones_like(target) if weight is None else tf.convert_to_tensor(weight, target.dtype)
            for weight, target in zip(weights, targets, strict=True)
        ]
    with _without_open_tape_warning():
        return tape.gradient(targets, sources, weights, unconnected_gradients)


def _one_or_many(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


@contextlib.contextmanager
def _without_open_tape_warning() -> Generator[None, None, None]:
    # The warning is about eager code: a traced step drops what was recorded and not used.
    def keep(record: logging.LogRecord) -> bool:
        return "persistent tape inside its context" not in str(record.msg)

    tf.get_logger().addFilter(keep)
    try:
        yield
    finally:
        tf.get_logger().removeFilter(keep)


@contextlib.contextmanager
def _tape_paused(tape: tf.GradientTape | None) -> Generator[None, None, None]:
    with contextlib.ExitStack() as stack:
        if tape is not None:
            with contextlib.suppress(ValueError, RuntimeError):  # the tape is closed already
                stack.enter_context(tape.stop_recording())
        yield
