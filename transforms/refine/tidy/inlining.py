"""Puts a segment's code in the place of its call."""

from __future__ import annotations

import ast

from transforms.lines import dedent, indent
from transforms.passes.imports import RESERVED
from transforms.refine.draft import dotted
from transforms.refine.tidy.originals import variable_counts
from transforms.refine.tidy.segments import Segment, Use
from transforms.refine.tidy.sheets import Edit, Round
from transforms.syntax import nodes_of_scope, walk

_ATOMS = (ast.Name, ast.Constant)


def inline(round_: Round, segment: Segment) -> bool:
    """A segment goes if it has one caller that can see it, or if it is no more than its call."""
    node, sheet = segment.node, segment.sheet
    if node.decorator_list or node.args.defaults or segment.is_passed:
        return False
    is_only_use = len(segment.uses) == 1 and not segment.uses[0].receiver
    if not is_only_use and not _only_forwards(segment):
        return False
    edits = [_in_place_of(segment, use) for use in segment.uses]
    has_moved = bool(segment.uses)
    edits += [sheet.removing(node, keeps_remark=not has_moved), *map(sheet.removing, segment.exposures)]
    return round_.change(edits, [node, *(use.caller for use in segment.uses)])


def _only_forwards(segment: Segment) -> bool:
    """It returns a name, an empty container, or what the user's function makes of some names."""
    if "#" in segment.sheet.whole_lines(segment.node):
        return False
    match segment.node.body:
        case [ast.Return(ast.Name() | ast.List([]) | ast.Dict([]))]:
            return True
        case [ast.Return(ast.Call(function, arguments, []))] if segment.uses:
            name = dotted(segment.sheet.module, function)
            is_own = bool(name) and name.partition(".")[0] not in RESERVED
            return is_own and all(isinstance(argument, ast.Name) for argument in arguments)
    return False


def _in_place_of(segment: Segment, use: Use) -> Edit | None:
    sheet, node = segment.sheet, segment.node
    body = sheet.text[segment.body_start : sheet.line_span(node)[1]]
    has_long_string = (
        '"""' in body
        or "'''" in body
        or any(
            isinstance(each, ast.Constant | ast.JoinedStr) and "\\\n" in sheet.source(each)
            for each in walk(node)
            if "\\\n" in body
        )
    )
    last = _final_return(node)
    exits = [n for n in nodes_of_scope(node) if isinstance(n, ast.Return | ast.Yield | ast.YieldFrom)]
    if has_long_string or exits != [last] * bool(last) or not _means_the_same(segment, use):
        return None
    arguments = _arguments(segment, use, body)
    if arguments is None or (not last and not isinstance(use.statement, ast.Expr)):
        return None
    names = sheet.names[node]
    changes = [
        sheet.replacing(read, text) for name, text in arguments.items() for read in names.reads.get(name, ())
    ]
    if last and not isinstance(use.statement, ast.Return):
        if not (ending := _ending(segment, use, last, arguments)):
            return None
        changes = [ending, *(change for change in changes if not ending.start <= change.start < ending.end)]
    for change in sorted(changes, key=lambda change: -change.start):
        start, end = change.start - segment.body_start, change.end - segment.body_start
        body = body[:start] + change.text + body[end:]
    text = indent(dedent(body, sheet.indentation(node.body[0])), use.sheet.indentation(use.statement))
    if "#" in use.sheet.whole_lines(use.statement):
        return None
    return (
        Edit(use.sheet, *use.sheet.line_span(use.statement), text)
        if text
        else use.sheet.removing(use.statement)
    )


def _final_return(function: ast.FunctionDef) -> ast.Return | None:
    last = function.body[-1]
    while isinstance(last, ast.With):
        last = last.body[-1]
    return last if isinstance(last, ast.Return) and last.value else None


def _means_the_same(segment: Segment, use: Use) -> bool:
    """Whether the names that the segment takes from around it are the same variables at the call."""
    sheet, names = segment.sheet, segment.sheet.names[segment.node]
    if names.untracked or (names.free and use.sheet is not sheet):
        return False
    owners = {sheet.source(statement).partition(".")[0] for statement in segment.exposures}
    same_object = {"self"} if use.receiver == "self" and owners == {"self"} else set()
    return all(
        sheet.binder(name, use.statement) is sheet.binder(name, segment.node)
        and (not use.receiver or sheet.binder(name, segment.node) is sheet.module.tree)
        for name in names.free - same_object
    )


def _arguments(segment: Segment, use: Use, body: str) -> dict[str, str] | None:
    """What to write for each parameter that has another name at the call. None if variables would clash."""
    names, around = segment.sheet.names[segment.node], use.sheet.names[use.caller]
    words, found = variable_counts(body), {}
    is_one_return = isinstance(segment.node.body[0], ast.Return)
    for parameter, argument in zip(segment.parameters, use.call.args, strict=True):
        text = use.sheet.source(argument)
        is_assigned = len(names.writes[parameter]) > 1
        if text == parameter:
            later = [read for read in around.reads[text] if read.lineno > use.statement.lineno]
            if is_assigned and (later or text in around.captured) and text not in use.targets:
                return None
            continue
        reads = names.reads.get(parameter, [])
        is_single = is_one_return and len(reads) == 1 and parameter not in names.captured
        is_fit = isinstance(argument, _ATOMS) or (
            is_single and isinstance(argument, ast.Call | ast.Subscript)
        )
        is_operand = all(
            not isinstance(segment.sheet.module.parents[read], ast.Attribute | ast.Subscript | ast.Compare)
            for read in reads
        )
        mentioned = {each.id for each in walk(argument) if isinstance(each, ast.Name)} - set(RESERVED)
        may_clash = any(
            name in words and (name in names.writes or name not in names.reads) for name in mentioned
        )
        if is_assigned or not is_fit or may_clash or (isinstance(argument, ast.Constant) and not is_operand):
            return None
        if any(
            isinstance(outer, ast.JoinedStr)
            for read in reads
            for outer in segment.sheet.module.ancestors(read)
        ):
            return None
        found[parameter] = text
    own = names.writes.keys() - {*segment.parameters, "_"}
    return None if any(name in around and name not in use.targets for name in own) else found


def _ending(segment: Segment, use: Use, last: ast.Return, arguments: dict[str, str]) -> Edit | None:
    """What becomes of the return."""
    sheet = segment.sheet
    assert last.value
    results = last.value.elts if isinstance(last.value, ast.Tuple) and len(use.targets) != 1 else [last.value]
    if all(isinstance(result, ast.Name) for result in results) and len(use.targets) in (0, len(results)):
        texts = [arguments.get(text, text) for text in map(sheet.source, results)]
        is_in_place = all(target in (text, "_") for target, text in zip(use.targets, texts, strict=False))
        is_alone = len(sheet.block_of(last)) == 1 and last is not segment.node.body[0]
        if is_in_place and not is_alone and "#" not in sheet.whole_lines(last) and sheet.owns_lines(last):
            return Edit(sheet, *sheet.line_span(last), "")
    start = sheet.span(last)[0]
    targets = (
        f"{use.sheet.source(use.statement.targets[0])} = " if isinstance(use.statement, ast.Assign) else ""
    )
    return (
        Edit(sheet, start, start + len("return "), targets)
        if sheet.source(last).startswith("return ")
        else None
    )
