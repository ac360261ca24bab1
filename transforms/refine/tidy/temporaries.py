"""Removes the variables that only hand a value on."""

from __future__ import annotations

import ast
import itertools

from transforms import habits
from transforms.refine.tidy.dead_code import paired_value, without_pair
from transforms.refine.tidy.exports import is_exported
from transforms.refine.tidy.purity import is_evaluated_first
from transforms.refine.tidy.scopes import Scope
from transforms.refine.tidy.sheets import Edit, Round, Sheet, own_blocks
from transforms.syntax import walk

_TRAINER_SETTINGS = ("params", "config")
_LONGEST_INLINED = 40  # characters


def is_private(round_: Round, sheet: Sheet, scope: Scope, name: str) -> bool:
    """Whether the scope's own code is all that sees the variable."""
    is_local = isinstance(scope, ast.FunctionDef) or not is_exported(round_.draft, sheet.module, name)
    return is_local and sheet.names[scope].is_plain(name)


def merge_copies(round_: Round, sheet: Sheet, scope: Scope) -> None:
    """`a = b`, where `a` is assigned nowhere else and `b` not later, leaves one name for both."""
    for statement in (s for block in own_blocks(scope) for s in block if isinstance(s, ast.Assign)):
        for target in getattr(statement.targets[0], "elts", statement.targets[:1]):
            value = paired_value(sheet, statement, target)
            if isinstance(target, ast.Name) and isinstance(value, ast.Name) and sheet.is_new(statement):
                _merge(round_, sheet, scope, statement, target, value)


def _merge(
    round_: Round, sheet: Sheet, scope: Scope, statement: ast.Assign, target: ast.Name, value: ast.Name
) -> None:
    names = sheet.names[scope]
    if not names.is_plain(value.id) or not names.only_write(target.id) or sheet.is_repeated(statement, scope):
        return
    if any(sheet.span(write)[0] >= sheet.span(statement)[0] for write in names.writes[value.id]):
        return
    first = names.only_write(value.id)
    own = sheet.original.variables
    if isinstance(first, ast.Name) and value.id not in own and target.id in own:
        old, new, uses = value.id, target.id, [first, *(r for r in names.reads[value.id] if r is not value)]
    else:
        old, new, uses = target.id, value.id, [*names.reads.get(target.id, ())]
    is_step = first is not None and sheet.is_generated(first)  # the user's name was that of a tensor
    may_touch = (
        is_step
        or sheet.is_generated(scope)
        or all(sheet.is_new(use) or isinstance(sheet.module.parents[use], ast.Return) for use in uses)
    )
    is_visible = all(sheet.binder(new, use) is scope for use in uses)
    if (
        uses
        and may_touch
        and is_visible
        and is_private(round_, sheet, scope, old)
        and not _in_text(sheet, uses)
    ):
        edits = [without_pair(sheet, statement, target), *(sheet.replacing(use, new) for use in uses)]
        round_.change(edits, [(scope, old), (scope, new)])


def _in_text(sheet: Sheet, nodes: list[ast.Name]) -> bool:
    """Whether one is in an f-string, which may print its name."""
    return any(isinstance(outer, ast.JoinedStr) for node in nodes for outer in sheet.module.ancestors(node))


def inline_settings(round_: Round, sheet: Sheet, scope: Scope) -> None:
    """`params = self.params` serves several uses, since a trainer gives out a copy each time."""
    if not isinstance(scope, ast.FunctionDef) or not scope.args.args or not sheet.is_generated(scope):
        return
    names, receiver = sheet.names[scope], scope.args.args[0].arg
    is_in_trainer = scope.name.endswith("_step") or any(
        sheet.source(decorator) == "tf2_support.per_run" for decorator in scope.decorator_list
    )
    for statement in scope.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Attribute(ast.Name(owner), setting) as value):
                reads = names.reads.get(name, [])
                is_setting = owner == receiver and name == setting and name in _TRAINER_SETTINGS
                is_once = (
                    len(reads) == 1 and names.only_write(name) and not sheet.is_repeated(reads[0], scope)
                )
                if is_setting and is_once and is_in_trainer and not _in_text(sheet, reads):
                    edits = [sheet.removing(statement), sheet.replacing(reads[0], sheet.source(value))]
                    round_.change(edits, [(scope, name)])


def inline_temporaries(round_: Round, sheet: Sheet, scope: Scope) -> None:
    """A value goes to where the next statement uses it: if it is returned, or the user gave it no name."""
    is_method = scope in sheet.methods
    for block in own_blocks(scope):
        for statement, following in itertools.pairwise(block):
            match statement:
                case ast.Assign([ast.Name(name) as target], value) if sheet.owns_lines(statement):
                    is_returned = isinstance(following, ast.Return) and sheet.is_generated(scope)
                    if is_returned and getattr(following.value, "id", None) == name:  # type: ignore[attr-defined]
                        if name not in sheet.names[scope].captured and sheet.names[scope].is_plain(name):
                            round_.change(_returning(sheet, statement, target, following), [(scope, name)])
                    elif (
                        not is_method
                        and name not in sheet.original.variables
                        and _is_short_call(sheet, value)
                    ):
                        _inline(round_, sheet, scope, statement, following)


def _returning(sheet: Sheet, statement: ast.Assign, target: ast.Name, last: ast.stmt) -> list[Edit | None]:
    """The assignment becomes the return, unless a comment belongs to the return."""
    start, end = sheet.line_span(statement)[1], sheet.line_span(last)[1]
    equals = sheet.text.index("=", sheet.span(target)[1]) + 1
    is_bare = sheet.text[start:end].split() == ["return", target.id]
    if not is_bare or any(isinstance(node, ast.Yield | ast.YieldFrom) for node in walk(statement)):
        return [None]
    keyword = "return" if sheet.text[equals] == " " else "return "
    return [Edit(sheet, sheet.span(target)[0], equals, keyword), Edit(sheet, start, end, "")]


def _is_short_call(sheet: Sheet, value: ast.expr) -> bool:
    return isinstance(value, ast.Call) and len(sheet.source(value)) <= _LONGEST_INLINED


def _inline(round_: Round, sheet: Sheet, scope: Scope, statement: ast.Assign, following: ast.stmt) -> None:
    name, text = sheet.source(statement.targets[0]), sheet.source(statement.value)
    reads = sheet.names[scope].reads.get(name, [])
    if (
        len(reads) != 1
        or not sheet.names[scope].only_write(name)
        or not is_private(round_, sheet, scope, name)
    ):
        return
    read, parent = reads[0], sheet.module.parents[reads[0]]
    is_callee = isinstance(parent, ast.Call) and parent.func is read
    limit = round_.draft.options.line_length or habits.line_length(sheet.original.module.text)
    fits = habits.width(sheet.lines[read.lineno - 1]) + len(text) - len(name) <= limit and "\n" not in text
    is_next = sheet.module.statement_of(read) is following and is_evaluated_first(sheet, read, following)
    if fits and is_next and not is_callee:
        round_.change([sheet.removing(statement), sheet.replacing(read, text)], [(scope, name), following])
