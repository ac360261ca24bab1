"""A variable's assignment methods as functions, for code that passes them around."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def assign(
    ref: tf.Variable,
    value: Any,
    validate_shape: bool | None = None,
    use_locking: bool | None = None,
    name: str | None = None,
) -> tf.Variable:
    return ref.assign(value)


def assign_add(
    ref: tf.Variable, value: Any, use_locking: bool | None = None, name: str | None = None
) -> tf.Variable:
    return ref.assign_add(value)


def assign_sub(
    ref: tf.Variable, value: Any, use_locking: bool | None = None, name: str | None = None
) -> tf.Variable:
    return ref.assign_sub(value)
