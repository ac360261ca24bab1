"""Gives models their declared form: classes with their layers in `__init__`."""

from __future__ import annotations

from transforms.refine.declared.models import declare_models
from transforms.refine.draft import Refinement

REFINEMENTS: list[Refinement] = [declare_models]
