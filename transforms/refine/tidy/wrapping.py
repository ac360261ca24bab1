"""Decorators written as calls, for a step whose function is defined elsewhere."""

from __future__ import annotations

import ast
from collections.abc import Callable

from transforms.refine.draft import Draft, dotted
from transforms.refine.tidy.sheets import Edit, Round, Sheet, once

_STEPS = ("tf2_support.numpy_step", "tf2_support.reading_step")


def is_step(sheet: Sheet, function: ast.FunctionDef) -> bool:
    return any(dotted(sheet.module, decorator) in _STEPS for decorator in function.decorator_list[:1])


def decorated(function: ast.FunctionDef, text: str, source: Callable[[ast.AST], str]) -> str:
    """What the function's decorators make of `text`."""
    for decorator in reversed(function.decorator_list):
        options = getattr(decorator, "keywords", ())
        callee = source(getattr(decorator, "func", decorator))
        text = f"{callee}({', '.join([text, *map(source, options)])})"
    return text


def only_naming(sheet: Sheet, function: ast.FunctionDef) -> ast.Assign | None:
    """The next statement, if it stores the function and is its only use."""
    block, names = sheet.block_of(function), sheet.names[sheet.scope_of(function)]
    match block[block.index(function) + 1 :], names.reads.get(function.name):
        case [ast.Assign([ast.Attribute()], value) as statement, *_], [read] if read is value:
            gap = sheet.text[sheet.line_span(function)[1] : sheet.line_span(statement)[1]]
            return statement if sheet.owns_lines(statement) and "#" not in gap else None
    return None


def replacing_definition(sheet: Sheet, function: ast.FunctionDef, target: str, value: str) -> Edit:
    """One assignment for the function, and for the statement that only stores it."""
    start, end = sheet.line_span(function)
    if naming := only_naming(sheet, function):
        target, end = sheet.source(naming.targets[0]), sheet.line_span(naming)[1]
    return Edit(sheet, start, end, f"{sheet.indentation(function)}{target} = {value}\n")


def wrap_segments(draft: Draft) -> None:
    """A step that only hands its inputs to a segment needs no function of its own."""
    once(draft, _wrap_segments)


def _wrap_segments(round_: Round) -> None:
    for sheet in round_.sheets.values():
        for step in sheet.paths if "tf2_support.numpy_step" in sheet.text else ():
            if isinstance(step, ast.FunctionDef) and is_step(sheet, step) and sheet.is_generated(step):
                segment = _only_called(sheet, step)
                if segment and "#" not in sheet.whole_lines(step):
                    value = decorated(step, segment.name, sheet.source)
                    round_.change([replacing_definition(sheet, step, step.name, value)])


def _only_called(sheet: Sheet, step: ast.FunctionDef) -> ast.FunctionDef | None:
    """Its parameters must be the step's, since runs pass them by name."""
    match step.body:
        case [ast.Return(ast.Call(ast.Name(name), arguments, []) as call)]:
            segment = sheet.names[sheet.binder(name, call)].only_write(name)
            if isinstance(segment, ast.FunctionDef) and sheet.is_generated(segment):
                is_alike = ast.dump(segment.args) == ast.dump(step.args)
                forwards = list(map(sheet.source, arguments)) == [each.arg for each in step.args.args]
                return segment if is_alike and forwards and not is_step(sheet, segment) else None
    return None
