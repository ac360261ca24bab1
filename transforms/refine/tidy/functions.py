"""Leaves fewer and larger functions than the planner cut, as an author would write them."""

from __future__ import annotations

import ast

from transforms.refine.draft import Draft, dotted
from transforms.refine.tidy.chaining import Uses, chain
from transforms.refine.tidy.inlining import inline
from transforms.refine.tidy.segments import find_segments
from transforms.refine.tidy.sheets import Round, Sheet, until_settled


def tidy_functions(draft: Draft) -> None:
    until_settled(draft, _join_segments)


def _join_segments(round_: Round) -> None:
    segments = list(find_segments(round_))
    uses: Uses = {use.statement: (segment, use) for segment in segments for use in segment.uses}
    inlined = [inline(round_, segment) for segment in segments]
    if any(inlined) or any([chain(round_, segment, uses) for segment in reversed(segments)]):  # noqa: C419
        return
    for segment in segments:
        # One that nothing calls is there for code that is not in view.
        if segment.uses and segment.exposures and not segment.is_read_as_attribute:
            round_.change(map(segment.sheet.removing, segment.exposures))
    for sheet in round_.sheets.values():
        for node in sheet.paths if "def create_variables" in sheet.text else ():
            if isinstance(node, ast.FunctionDef) and node.name.startswith("create_variables"):
                _build_directly(round_, sheet, node)


def _build_directly(round_: Round, sheet: Sheet, function: ast.FunctionDef) -> None:
    """A build of one call needs no function around it."""
    block = sheet.block_of(function)
    match function.body, block[block.index(function) + 1 :]:
        case (
            [ast.Expr(ast.Call() as call) | ast.Return(ast.Call() as call) as only],
            [ast.Expr(ast.Call() as build) | ast.Assign(_, ast.Call() as build) as following, *_],
        ) if dotted(sheet.module, build.func) == "tf2_support.build" and sheet.is_generated(function):
            given = [sheet.source(argument) for argument in (*call.args, *call.keywords)]
            forwards = given == [parameter.arg for parameter in function.args.args]
            callee = dotted(sheet.module, call.func)
            is_built = sheet.source(build.args[0]) == function.name and callee.partition(".")[0] not in given
            gives_the_same = isinstance(only, ast.Return) or isinstance(following, ast.Expr)
            if callee and forwards and is_built and gives_the_same and not function.decorator_list:
                round_.change(
                    [sheet.removing(function), sheet.replacing(build.args[0], sheet.source(call.func))]
                )
