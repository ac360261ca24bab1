"""Removes what a person would not have written."""

from __future__ import annotations

from transforms.refine.draft import Refinement
from transforms.refine.tidy import spellings
from transforms.refine.tidy.autograph import drop_needless_opt_outs
from transforms.refine.tidy.blank_lines import close_gaps
from transforms.refine.tidy.functions import tidy_functions
from transforms.refine.tidy.hollow_scopes import remove_hollow_scopes
from transforms.refine.tidy.loss_objects import name_loss_objects
from transforms.refine.tidy.methods import make_methods
from transforms.refine.tidy.quotes import follow_quotes
from transforms.refine.tidy.unused_imports import remove_unused_imports
from transforms.refine.tidy.variables import tidy_variables
from transforms.refine.tidy.wrapping import wrap_segments

REFINEMENTS: list[Refinement] = [
    spellings.name_variable_lists,
    spellings.remove_empty_updates,
    tidy_functions,
    tidy_variables,
    remove_hollow_scopes,
    name_loss_objects,
    drop_needless_opt_outs,
    remove_unused_imports,
    spellings.align_docstrings,
    close_gaps,
    wrap_segments,
    make_methods,
    follow_quotes,
]
