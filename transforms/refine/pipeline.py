"""The order in which a draft is refined."""

from __future__ import annotations

from transforms.refine import declared, stock, tidy
from transforms.refine.declared.records import drop_records
from transforms.refine.draft import Draft


def refine(draft: Draft) -> None:
    """Each refinement keeps what the program computes, and leaves alone what it cannot prove that of."""
    for refinement in (*declared.REFINEMENTS, *stock.REFINEMENTS, drop_records, *tidy.REFINEMENTS):
        refinement(draft)
