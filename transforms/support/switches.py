"""Lets a part leave out work that only another part has a use for."""

from __future__ import annotations


def _in_use(*names: str) -> bool:
    """Whether the program reaches a function, class or attribute with one of these names. Here, any may."""
    return True
