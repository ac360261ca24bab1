"""Finds the shared functions that need no record, and makes plain functions of them."""

from __future__ import annotations

import ast
from collections.abc import Collection

from transforms.editing import Editor, Editors
from transforms.refine.declared.effects import Effects
from transforms.refine.declared.flow import is_library
from transforms.refine.declared.functions import Function, support_name, words
from transforms.refine.declared.reaching import LOOPS
from transforms.refine.declared.sites import SCOPES, opened_by
from transforms.refine.declared.survey import SHARED, Survey
from transforms.refine.draft import Draft
from transforms.rendering import Renderer
from transforms.syntax import own_nodes, walk

# A shared function keeps reading the penalties that there were at its first call.
_PENALTY_READERS = words("get_total_loss get_regularization_loss get_regularization_losses")
_CHANGES_SURROUNDINGS = words("reset_store get_variable_scope")
_ADDS_PENALTIES = words("get_variable model_variable slim_variable add_to_collection apply_regularization")


def drop_records(draft: Draft) -> None:
    """For the shared functions that never had a layer."""
    texts = [module.text for module in draft.modules]
    if not any(SHARED in text for text in texts) or any("tf2_support.graph_def" in text for text in texts):
        return
    survey, editors = Survey(draft.project), Editors()
    for holder in survey.holders:
        if holder not in survey.creating and needs_no_record(survey, holder):
            drop_record(editors[holder.module], holder)
    draft.update(editors.results())


def drop_record(editor: Editor, holder: Function) -> None:
    def undecorated(render: Renderer) -> str:
        text = editor.dedented(render.unchanged(holder.node), holder.node)
        return text.partition("\n")[2].rstrip("\n") + "\n"

    editor.rewrites[holder.node] = undecorated


def needs_no_record(survey: Survey, holder: Function, moved_scopes: Collection[ast.AST] = ()) -> bool:
    """Whether nothing in it is created on each call, and every call finds things as the first one did."""
    module = holder.module
    has_scope = any(opened_by(module, node) in SCOPES and node not in moved_scopes for node in holder.nodes)
    if holder.decorators != {SHARED} or has_scope or holder.parent in survey.traced:
        return False
    block = holder.block
    callers = [_caller(survey, holder, mention) for _, mention in survey.functions.mentions(holder)]
    places = [block.index(caller) for caller in callers if caller in block]
    if len(set(places)) < len(callers):
        return False
    between = block[block.index(holder.node) + 1 : max(places, default=0) + 1]
    names = {support_name(module, node) for statement in between for node in walk(statement)}
    if not names.isdisjoint(_CHANGES_SURROUNDINGS):
        return False
    keeps_penalties = names.isdisjoint(_ADDS_PENALTIES) and _creates_nothing(survey, holder, between)
    return Effects(survey, _PENALTY_READERS if keeps_penalties else frozenset()).is_plain_throughout(holder)


def _caller(survey: Survey, holder: Function, mention: ast.AST) -> ast.stmt | None:
    """The statement that traces a use of the holder, if it does so just once and in no scope."""
    module, parent = holder.module, holder.module.parents.get(mention)
    if not isinstance(parent, ast.Call):
        return None
    if support_name(module, parent.func) == "build":
        return module.statement_of(mention)
    caller = survey.functions.holding(module, mention)
    if (
        parent.func is not mention
        or caller not in survey.holders
        or not caller
        or SHARED in caller.decorators
    ):
        return None
    around = caller.around(mention)
    is_simple = not any(isinstance(o, (ast.Lambda, *LOOPS)) or opened_by(module, o) for o in around)
    return caller.node if is_simple else None


def _creates_nothing(survey: Survey, holder: Function, statements: list[ast.stmt]) -> bool:
    """Whether no other model, and no code that might make one, comes into being among the statements."""
    others = (other for other in survey.holders if other is not holder and other in survey.creating)
    if any(other.parent is holder.parent for other in others):
        return False
    effects, module = Effects(survey), holder.module
    calls = (node for statement in statements for node in own_nodes(statement) if isinstance(node, ast.Call))
    return all(is_library(module, call.func) or effects.is_static(module, call) for call in calls)
