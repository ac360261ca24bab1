"""A Keras loss is made once, above the code that calls it."""

from __future__ import annotations

import ast
from collections import defaultdict

from transforms import naming
from transforms.lines import SPACE
from transforms.refine.draft import Draft, dotted
from transforms.refine.tidy.sheets import Edit, Round, Sheet, once
from transforms.syntax import last_name


def name_loss_objects(draft: Draft) -> None:
    once(draft, _name_loss_objects)


def _name_loss_objects(round_: Round) -> None:
    for sheet in round_.sheets.values():
        if "keras.losses." in sheet.text and "keras.losses." not in sheet.original.module.text:
            round_.change(_edits(round_, sheet))


def _edits(round_: Round, sheet: Sheet) -> list[Edit]:
    losses: dict[str, list[ast.Call]] = defaultdict(list)
    for call in sorted(sheet.module.nodes_of(ast.Call), key=sheet.span):
        if isinstance(call.func, ast.Call) and _is_fixed_loss(sheet, call.func):
            losses[sheet.source(call.func)].append(call.func)
    if not losses:
        return []
    # A star import could take the name to any module.
    taken = set().union(*(naming.identifiers(m.tree) for m in round_.draft.project.modules.values()))
    edits, lines = [], []
    for text, calls in losses.items():
        kind = naming.snake_case(last_name(calls[0].func))
        settings = "".join(f"_with_{each.arg}" for each in calls[0].keywords if each.arg != "from_logits")
        wishes = ["loss_fn"] * (len(losses) == 1) + [kind + settings * (len(losses) > 1), f"{kind}_fn"]
        name = naming.first_free(wishes, taken, numbered=wishes[-1])
        taken.add(name)
        lines.append(f"{name} = {text}\n")
        edits += [sheet.replacing(call, name) for call in calls]
    first = next(iter(losses.values()))[0]
    top = [first, *sheet.module.ancestors(first)][-2]
    assert isinstance(top, ast.stmt)
    place = sheet.comments_start(top)
    return [Edit(sheet, place, place, "".join([SPACE, *lines, SPACE])), *edits]


def _is_fixed_loss(sheet: Sheet, call: ast.Call) -> bool:
    is_fixed = not call.args and all(isinstance(each.value, ast.Constant) for each in call.keywords)
    return is_fixed and dotted(sheet.module, call.func).startswith("keras.losses.")
