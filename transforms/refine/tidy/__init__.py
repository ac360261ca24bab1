"""Removes what a person would not have written."""

from __future__ import annotations

from transforms.refine.draft import Refinement
from transforms.refine.tidy.quotes import follow_quotes

REFINEMENTS: list[Refinement] = [follow_quotes]
