"""Removes what a person would not have written."""

from __future__ import annotations

from transforms.refine.draft import Refinement

REFINEMENTS: list[Refinement] = []
