"""Canned estimators."""

from __future__ import annotations

from transforms.passes.context import Context


def rewrite_canned(context: Context) -> None:
    """No symbol of this family has a row yet."""
