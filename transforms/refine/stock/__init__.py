"""Puts stock Keras and TensorFlow in place of tf2_support, where that is exact for the use."""

from __future__ import annotations

from transforms.refine.draft import Refinement

REFINEMENTS: list[Refinement] = []
