"""Removes the imports, and the second names for modules, whose last use the rewrite took away."""

from __future__ import annotations

import ast
import re

from transforms import global_names
from transforms.passes.imports import RESERVED
from transforms.refine.draft import Draft, dotted
from transforms.refine.tidy.exports import is_exported
from transforms.refine.tidy.sheets import Round, Sheet, once
from transforms.syntax import Import, import_of_only


def remove_unused_imports(draft: Draft) -> None:
    once(draft, _remove_aliases)
    once(draft, _remove_imports)


def _remove_aliases(round_: Round) -> None:
    for sheet in round_.sheets.values():
        for statement in sheet.module.tree.body:
            match statement:
                case ast.Assign([ast.Name(name)], ast.Attribute() as value) if sheet.is_new(statement):
                    is_ours = dotted(sheet.module, value).partition(".")[0] in RESERVED
                    if is_ours and _is_orphaned(round_, sheet, name):
                        round_.change([sheet.removing(statement)])


def _remove_imports(round_: Round) -> None:
    for sheet in round_.sheets.values():
        for statement in sheet.module.tree.body:
            if not isinstance(statement, Import) or getattr(statement, "module", "") == "__future__":
                continue
            kept = [a for a in statement.names if not _is_unused(round_, sheet, statement, a)]
            if not kept:
                round_.change([sheet.removing(statement)])
            elif len(kept) < len(statement.names) and "#" not in sheet.source(statement):
                round_.change([sheet.replacing(statement, import_of_only(statement, kept).rstrip())])


def _is_unused(round_: Round, sheet: Sheet, statement: Import, alias: ast.alias) -> bool:
    name = alias.asname or alias.name.partition(".")[0]
    if name == "*" or (name == sheet.module.tensorflow_alias and global_names.is_read(sheet.module, "tf")):
        return False
    project = round_.draft.project
    origin = f"{getattr(statement, 'module', None) or ''}.{alias.name}".lstrip(".")
    level = getattr(statement, "level", 0)
    is_orphaned = _is_orphaned(round_, sheet, name)
    # Importing one of the project's modules may define flags or register a model.
    return is_orphaned and not (
        project.locate(sheet.module, origin, level) or _is_only_import_of_own(round_, sheet, statement)
    )


def _is_only_import_of_own(round_: Round, sheet: Sheet, statement: Import) -> bool:
    if not isinstance(statement, ast.ImportFrom):
        return False
    project = round_.draft.project
    location = project.locate(sheet.module, statement.module or "", statement.level)
    source = None if location is None else project.module_at(location)
    is_read = any(global_names.is_read(sheet.module, alias.asname or alias.name) for alias in statement.names)
    return source is not None and not is_read and not _only_defines(source.tree)


def _only_defines(tree: ast.Module) -> bool:
    return all(
        isinstance(statement, Import | ast.FunctionDef | ast.ClassDef)
        or isinstance(getattr(statement, "value", None), ast.Constant)
        for statement in tree.body
    )


def _is_orphaned(round_: Round, sheet: Sheet, name: str) -> bool:
    before = sheet.original.module
    if global_names.is_read(sheet.module, name) or (
        name in before.text and not global_names.is_read(before, name)
    ):
        return False
    has_hidden_use = re.search(
        rf"(?<![\w.])(eval|exec|globals)\(|\bdel .*\b{name}\b|['\"]{name}['\"]\]", sheet.text
    )
    return not has_hidden_use and not is_exported(round_.draft, sheet.module, name)
