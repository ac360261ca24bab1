"""The functions that the rewriter cut out of the user's code, and where they are called."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from transforms.refine.tidy.sheets import Round, Sheet

_NAME = re.compile(r"(compute|run|add|next)_\w+|collect(_\d+)?")


@dataclass(eq=False)
class Use:
    """A statement that is one call of a segment, with an argument for each parameter."""

    sheet: Sheet
    statement: ast.Assign | ast.Expr | ast.Return
    call: ast.Call
    caller: ast.FunctionDef

    @property
    def receiver(self) -> str:
        return self.sheet.source(self.call.func).rpartition(".")[0]

    @property
    def targets(self) -> list[str]:
        if not isinstance(self.statement, ast.Assign):
            return []
        target = self.statement.targets[0]
        return [self.sheet.source(each) for each in getattr(target, "elts", [target])]


@dataclass(eq=False)
class Segment:
    sheet: Sheet
    node: ast.FunctionDef
    uses: list[Use] = field(default_factory=list)
    exposures: list[ast.stmt] = field(default_factory=list)  # `self.compute_loss = compute_loss`
    is_passed: bool = False  # it has uses of other kinds
    is_read_as_attribute: bool = False

    @property
    def parameters(self) -> list[str]:
        return [parameter.arg for parameter in self.node.args.args]

    @property
    def body_start(self) -> int:
        return self.sheet.offset(self.node.lineno + 1)


def find_segments(round_: Round) -> Iterator[Segment]:
    for sheet in round_.sheets.values():
        for node in sheet.paths if _NAME.search(sheet.text) else ():
            if isinstance(node, ast.FunctionDef) and _NAME.fullmatch(node.name) and sheet.is_generated(node):
                scope = sheet.scope_of(node)
                header = sheet.lines[node.lineno - 1]
                is_plain = header.endswith("):") and not re.search(r"[*/#]", header)
                if (
                    is_plain
                    and not isinstance(scope, ast.ClassDef)
                    and sheet.names[scope].only_write(node.name)
                ):
                    yield _with_uses(round_, Segment(sheet, node), scope)


def _with_uses(round_: Round, segment: Segment, scope: ast.AST) -> Segment:
    sheet, name = segment.sheet, segment.node.name
    mentions: list[tuple[Sheet, ast.AST]] = []
    for read in sheet.names[scope].reads.get(name, ()):
        match sheet.module.parents[read]:
            case ast.Assign([ast.Attribute(ast.Name(), attribute)]) as statement if attribute == name:
                segment.exposures.append(statement)
            case _:
                mentions.append((sheet, read))
    if segment.exposures or isinstance(scope, ast.Module):
        modules = [module for module in round_.draft.project.modules.values() if name in module.text]
        is_unique = sum(module.text.count(f"def {name}(") for module in modules) == 1
        for module in modules:
            other = round_.sheets.get(module.path)
            attributes = module.nodes_of(ast.Attribute) if f".{name}" in module.text else ()
            reads = [node for node in attributes if node.attr == name and not isinstance(node.ctx, ast.Store)]
            is_quoted = bool(re.search(rf"['\"]{name}['\"]", module.text))
            is_imported = other is not sheet and re.search(rf"(?<![\w.]){name}\b", module.text)
            segment.is_read_as_attribute |= bool(reads) or is_quoted
            segment.is_passed |= is_quoted or bool(is_imported) or (bool(reads) and not (is_unique and other))
            mentions += [(other, read) for read in reads if other and is_unique]
    uses = [_use_at(where, mention, segment.node) for where, mention in mentions]
    segment.uses = [use for use in uses if use]
    segment.is_passed |= len(segment.uses) < len(uses)
    return segment


def _use_at(sheet: Sheet, mention: ast.AST, function: ast.FunctionDef) -> Use | None:
    call = sheet.module.parents[mention]
    if not isinstance(call, ast.Call) or call.func is not mention or call.keywords:
        return None
    statement, caller = sheet.module.parents[call], sheet.scope_of(call)
    if not isinstance(statement, ast.Assign | ast.Expr | ast.Return) or not isinstance(
        caller, ast.FunctionDef
    ):
        return None
    targets = [
        each for target in getattr(statement, "targets", ()) for each in getattr(target, "elts", [target])
    ]
    is_plain = (
        len(call.args) == len(function.args.args) - len(function.args.defaults)
        and not any(isinstance(argument, ast.Starred) for argument in call.args)
        and len(getattr(statement, "targets", ())) <= 1
        and all(isinstance(target, ast.Name) for target in targets)
        and ", = " not in sheet.source(statement)
        and statement.lineno == statement.end_lineno
    )
    is_ours = sheet.is_generated(caller) and caller is not function and sheet.owns_lines(statement)
    return Use(sheet, statement, call, caller) if is_plain and is_ours else None
