"""What a fix has to say about one warning."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, replace

from transforms.analysis.facts import Site
from transforms.editing import Editor, Editors
from transforms.findings import Code, Finding


class NotEvident(Exception):
    """The program does not show what its author meant. The message says why."""


@dataclass(frozen=True)
class Fix:
    change: str  # what the program now does, as a clause
    edit: Callable[[Editors], None]


def announced(warning: Finding, change: str) -> Finding:
    """What stands in the place of a warning that was fixed."""
    is_about_training = warning.code is not Code.UNSAVED_METRIC
    what = "training" if is_about_training else "its summary after a resume"
    message = f"--fix {warning.code.value}: {change}, so {what} will differ from TF1's"
    advice = "check the result, or leave out the flag to keep what TF1 did"
    return replace(warning, code=Code.TRAINING_CHANGED, message=message, advice=advice)


def declined(warning: Finding, reason: str) -> Finding:
    return replace(warning, message=f"{warning.message} (not fixed, because {reason})")


def remark(editor: Editor, statement: ast.stmt, code: Code, change: str) -> None:
    comment = f"# Unlike in TF1, {change} (--fix {code.value}).\n"
    if comment not in editor.notes[statement]:
        editor.notes[statement].append(comment)


def require_own_lines(site: Site, statement: ast.stmt) -> None:
    if not Editor(site.frame.module).owns_lines(statement):
        raise NotEvident(f"line {statement.lineno} holds more than one statement")
