"""The order in which a draft is refined."""

from __future__ import annotations

from collections.abc import Callable

from transforms.refine.draft import Draft

# Each keeps what the program computes, and leaves alone what it cannot prove that of.
_REFINEMENTS: list[Callable[[Draft], None]] = [
    # Models
    # Stock Keras classes
    # Tidying
    # Speed
]


def refine(draft: Draft) -> None:
    for refinement in _REFINEMENTS:
        refinement(draft)
