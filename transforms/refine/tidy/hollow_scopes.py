"""Removes the scopes whose ops have gone into steps, and that now hold only specs and optimizers."""

from __future__ import annotations

import ast
import re

from transforms.analysis.project import Module
from transforms.lines import dedent, indent
from transforms.refine.draft import Draft, dotted
from transforms.refine.tidy.sheets import Edit, Round, Sheet, until_settled
from transforms.syntax import walk

_SCOPES = ("tf2_support.name_scope", "tf2_support.variable_scope", "tf.name_scope")
_UNNAMED = re.compile(
    r"tf\.(Sparse)?TensorSpec|len|int|keras\.optimizers\.[\w.]+"
    r"|tf2_support\.(GradientDescent|Momentum|Adam|Adagrad|Adadelta|RMSProp)"
)
_SELECTING = ("tf2_support.trainable_variables", "tf2_support.global_variables", "tf.TensorSpec")
# A name that is computed, or that a layer or variable has by default, would be numbered after the scope's.
_MAY_BE_GIVEN_AGAIN = re.compile(r"(?i)[\d/]|variable|dense|conv|connected|norm|rnn|cell|repeat|stack|^$")


def remove_hollow_scopes(draft: Draft) -> None:
    if draft.is_complete:
        until_settled(draft, _remove_hollow_scopes)


def _remove_hollow_scopes(round_: Round) -> None:
    for sheet in round_.sheets.values():
        for block in sheet.module.statements if "_scope(" in sheet.text else ():
            match block:
                case ast.With([ast.withitem(ast.Call(opener, [ast.Constant(str(name)) as label], []), None)]):
                    is_scope = dotted(sheet.module, opener) in _SCOPES and not _MAY_BE_GIVEN_AGAIN.search(
                        name
                    )
                    if is_scope and all(_names_nothing(sheet, each) for each in block.body):
                        round_.change([_unwrapped(sheet, block), *_openings_anew(round_, label)], [name])


def _names_nothing(sheet: Sheet, statement: ast.stmt) -> bool:
    calls = (node for node in walk(statement) if isinstance(node, ast.Call))
    is_simple = isinstance(statement, ast.Assign) and isinstance(statement.value, ast.Call)
    return is_simple and all(_UNNAMED.fullmatch(dotted(sheet.module, call.func)) for call in calls)


def _unwrapped(sheet: Sheet, block: ast.With) -> Edit | None:
    start, end = sheet.line_span(block)
    header, _, body = sheet.text[start:end].partition("\n")
    if block.body[0].lineno == block.lineno or not header.endswith("):"):
        return None
    text = indent(dedent(body.lstrip("\n"), sheet.indentation(block.body[0])), sheet.indentation(block))
    return Edit(sheet, start, end, text)


def _openings_anew(round_: Round, label: ast.Constant) -> list[Edit | None]:
    """The one block that went on with the scope now opens it. Any other use of the name keeps the scope."""
    name, edits = str(label.value).lower(), []
    for module in round_.draft.project.modules.values():
        for text in module.nodes_of(ast.Constant) if name in module.text.lower() else ():
            if text is label or not isinstance(text.value, str) or text.value.lower().split("/")[0] != name:
                continue
            user, sheet = module.parents[text], round_.sheets.get(module.path)
            match user:
                case ast.Call(_, [_], [ast.keyword("resume")]) if sheet and text.value == label.value:
                    edits.append(Edit(sheet, sheet.span(text)[1], sheet.span(user)[1], ")"))
                case _ if not _only_selects(module, text):
                    return [None]
    return [*edits] if len(edits) <= 1 else [None]


def _only_selects(module: Module, text: ast.Constant) -> bool:
    user = module.parents[text]
    call = module.parents[user] if isinstance(user, ast.keyword) else user
    is_key = isinstance(user, ast.Subscript) or text in getattr(user, "keys", ())
    return is_key or (isinstance(call, ast.Call) and dotted(module, call.func) in _SELECTING)
