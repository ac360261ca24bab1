"""Drops `autograph=False` from the steps in which AutoGraph would find nothing to convert."""

from __future__ import annotations

import ast

from transforms.refine.draft import Draft, dotted
from transforms.refine.tidy.purity import runs_functions
from transforms.refine.tidy.sheets import Edit, Round, Sheet, once
from transforms.syntax import walk

# AutoGraph rewrites all syntax but this, or cannot read it.
_STRAIGHT = (
    *(ast.Assign, ast.AugAssign, ast.Expr, ast.Return, ast.With, ast.withitem, ast.Call, ast.keyword),
    *(ast.Name, ast.Constant, ast.Attribute, ast.Subscript, ast.Slice, ast.Tuple, ast.List, ast.Dict),
    *(ast.BinOp, ast.UnaryOp, ast.Compare, ast.operator, ast.cmpop, ast.USub, ast.Invert),
)
_LIBRARIES = ("tf.", "keras.")  # it converts all other code that a step calls, tf2_support too
_STOCK_OBJECTS = ("tf.Variable", "tf.GradientTape", "keras.optimizers.")


def drop_needless_opt_outs(draft: Draft) -> None:
    once(draft, _drop_needless_opt_outs)


def _drop_needless_opt_outs(round_: Round) -> None:
    for sheet in round_.sheets.values():
        for step in sheet.paths if "autograph=False" in sheet.text else ():
            match step.decorator_list:
                case [*_, ast.Call(function, [], [*_, _] as keywords) as decorator] if sheet.is_generated(
                    step
                ):
                    kept = [each for each in keywords if sheet.source(each) != "autograph=False"]
                    is_opted_out = dotted(sheet.module, function) == "tf.function" and kept != keywords
                    if is_opted_out and isinstance(step, ast.FunctionDef) and _is_straight(sheet, step, ()):
                        options = f"({', '.join(map(sheet.source, kept))})" if kept else ""
                        round_.change(
                            [Edit(sheet, sheet.span(function)[1], sheet.span(decorator)[1], options)]
                        )


def _is_straight(sheet: Sheet, function: ast.FunctionDef, callers: tuple[ast.AST, ...]) -> bool:
    """Whether the function and all that it calls have no Python control flow."""
    # AutoGraph parses a function's lines by themselves, so they must all be indented.
    text = sheet.whole_lines(function)
    if function in callers or "tf2_support." in text.partition("def ")[2] or "__" in text or "\\\n" in text:
        return False
    if any(line.strip() and not line.startswith(sheet.indentation(function)) for line in text.split("\n")):
        return False
    nodes = [node for statement in function.body for node in walk(statement)]
    calls = (node for node in nodes if isinstance(node, ast.Call))
    return all(isinstance(node, _STRAIGHT) for node in nodes) and all(
        _is_straight_call(sheet, call, (*callers, function)) for call in calls
    )


def _is_straight_call(sheet: Sheet, call: ast.Call, callers: tuple[ast.AST, ...]) -> bool:
    name = dotted(sheet.module, call.func)
    if name.startswith(_LIBRARIES):
        return not (runs_functions(name) or name.startswith("tf.data"))
    owner, _, method = name.partition(".")
    names = sheet.names[sheet.binder(owner, call)]
    if name == "zip":  # of gradients and variables, which are lists
        return owner not in names.writes
    write = names.only_write(owner)
    if not method:
        return (
            isinstance(write, ast.FunctionDef)
            and not write.decorator_list
            and _is_straight(sheet, write, callers)
        )
    match write and sheet.module.parents[write]:
        case ast.Assign(_, ast.Call(maker)) | ast.withitem(ast.Call(maker)):
            return dotted(sheet.module, maker).startswith(_STOCK_OBJECTS)
    return False
