"""A segment that is always given what another returns calls that one itself, so its callers need not."""

from __future__ import annotations

import ast
from collections.abc import Mapping

from transforms.refine.draft import dotted
from transforms.refine.tidy.purity import plain_ops
from transforms.refine.tidy.segments import Segment, Use
from transforms.refine.tidy.sheets import Edit, Round
from transforms.syntax import walk

Uses = Mapping[ast.stmt, tuple[Segment, Use]]
_STATELESS = ("tf.device", "tf.nn.embedding_lookup", "tf2_support.embedding_lookup")


def chain(round_: Round, segment: Segment, uses: Uses) -> bool:
    if segment.is_passed or not segment.uses:
        return False
    candidates = [_suppliers(use, uses) for use in segment.uses]
    for first in candidates[0]:
        if all(first in each for each in candidates) and _may_call(segment, first):
            pairs = [(each[first], use) for each, use in zip(candidates, segment.uses, strict=True)]
            if edits := _chained(first, segment, pairs):
                return round_.change(edits, [first.node, segment.node, *(use.caller for use in segment.uses)])
    return False


def _suppliers(use: Use, uses: Uses) -> dict[Segment, Use]:
    """The calls that could as well be made at the start of this one."""
    block = use.sheet.block_of(use.statement)
    found: dict[Segment, Use] = {}
    mentioned: set[str] = set()
    for statement in reversed(block[: block.index(use.statement)]):
        if statement not in uses:
            break
        segment, earlier = uses[statement]
        own = {*earlier.targets, *map(use.sheet.source, earlier.call.args)}
        is_free = not found or (_creates_nothing(segment) and mentioned.isdisjoint(own))
        if is_free and earlier.receiver == use.receiver and segment not in found:
            found[segment] = earlier
        # A build runs nothing, so there the order only matters among segments that create state.
        if not use.caller.name.startswith("create_variables"):
            break
        mentioned.update(earlier.targets)
    return found


def _creates_nothing(segment: Segment) -> bool:
    """A call of a model or of the user's code may create variables, with or without a decorator."""
    calls = (node for node in walk(segment.node) if isinstance(node, ast.Call))
    names = (dotted(segment.sheet.module, call.func) for call in calls)
    return not segment.node.decorator_list and all(
        name in _STATELESS or name in plain_ops() for name in names
    )


def _may_call(segment: Segment, first: Segment) -> bool:
    sheet = segment.sheet
    is_beside = first.sheet is sheet and first.node in sheet.block_of(segment.node) and first is not segment
    decorators = [sheet.source(each) for each in segment.node.decorator_list]
    # A shared function must ask for the same state on each call, which a constant could switch.
    is_steady = (
        decorators == ["tf2_support.shared"]
        and not first.node.decorator_list
        and not any(isinstance(argument, ast.Constant) for use in first.uses for argument in use.call.args)
    )
    return is_beside and (not decorators or is_steady) and first.node.name not in sheet.names[segment.node]


def _chained(first: Segment, segment: Segment, pairs: list[tuple[Use, Use]]) -> list[Edit | None]:
    sheet, node = segment.sheet, segment.node
    wirings = [_wiring(first, segment, *pair) for pair in pairs]
    if not wirings[0] or any(not each or each[0] != wirings[0][0] for each in wirings):
        return []
    results = wirings[0][0]
    given = list(wirings[0][1])
    names = sheet.names[node]
    if any(name in names and name not in segment.parameters for name in first.parameters if name in given):
        return []
    order = _in_callers_order(given, wirings[0][1], pairs[0][1])
    defaults = segment.parameters[len(segment.parameters) - len(node.args.defaults) :]
    bound = [
        f"{name}={sheet.source(value)}" for name, value in zip(defaults, node.args.defaults, strict=True)
    ]
    if not set(defaults).isdisjoint(given):
        return []
    inputs = first.parameters[: len(pairs[0][0].call.args)]
    opening = (
        f"{sheet.indentation(node)}def {node.name}({', '.join([*order, *bound])}):\n"
        f"{sheet.indentation(node.body[0])}{', '.join(results)} = {first.node.name}({', '.join(inputs)})\n"
    )
    edits: list[Edit | None] = [Edit(sheet, sheet.offset(node.lineno), segment.body_start, opening)]
    for (earlier, use), wiring in zip(pairs, wirings, strict=True):
        assert wiring
        call = f"{use.sheet.source(use.call.func)}({', '.join(wiring[1][name] for name in order)})"
        edits += [use.sheet.removing(earlier.statement), use.sheet.replacing(use.call, call)]
    return edits


def _wiring(
    first: Segment, segment: Segment, earlier: Use, use: Use
) -> tuple[list[str], dict[str, str]] | None:
    """The parameter that each result of the first call goes to, and the arguments of the joint call."""
    source, names = use.sheet.source, use.sheet.names[use.caller]
    arguments = dict(zip(segment.parameters, map(source, use.call.args), strict=False))
    results = []
    for target in earlier.targets:
        takers = [name for name, text in arguments.items() if text == target]
        is_passed_on = len(takers) == len(names.reads.get(target, ())) == 1
        if target != "_" and not (is_passed_on and names.only_write(target)):
            return None
        results.append(takers[0] if is_passed_on else "_")
    own = dict(zip(first.parameters, map(source, earlier.call.args), strict=False))
    rest = {name: text for name, text in arguments.items() if name not in results}
    agrees = all(rest.get(name, text) == text for name, text in own.items())
    return (results, own | rest) if agrees and set(results) - {"_"} and "_" not in own else None


def _in_callers_order(parameters: list[str], arguments: dict[str, str], use: Use) -> list[str]:
    """What the caller has computed comes first, then its own parameters, and last the tape and switches."""
    theirs = [parameter.arg for parameter in use.caller.args.args]

    def rank(name: str) -> int:
        text = arguments[name]
        is_setting = name == "tape" or not text.isidentifier() or text in ("True", "False", "None")
        return theirs.index(text) if text in theirs else len(theirs) if is_setting else -1

    return sorted(parameters, key=rank)
