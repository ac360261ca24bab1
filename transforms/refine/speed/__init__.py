"""Makes steps faster without changing what they compute."""

from __future__ import annotations

from transforms.refine.draft import Refinement

REFINEMENTS: list[Refinement] = []
