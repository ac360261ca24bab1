"""Keras layers inside graph code."""

from __future__ import annotations

from transforms.passes.context import Context


def rewrite_keras_layers(context: Context) -> None:
    """No symbol of this family has a row yet."""
