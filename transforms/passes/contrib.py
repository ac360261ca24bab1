"""Simpler forms of tf.contrib code."""

from __future__ import annotations

from transforms.passes.context import Context


def prepare_contrib(context: Context) -> None:
    pass
