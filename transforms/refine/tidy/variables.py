"""Applies the rules about statements and variables to each scope that the rewrite has reshaped."""

from __future__ import annotations

import ast
import re
from collections import Counter

from transforms.refine.draft import Draft
from transforms.refine.tidy import dead_code, feeds, numbered, spellings, temporaries
from transforms.refine.tidy.originals import variable_counts
from transforms.refine.tidy.scopes import Scope
from transforms.refine.tidy.sheets import Round, Sheet, until_settled

_RULES = (
    spellings.simplify_expressions,
    dead_code.remove_idle_statements,
    dead_code.remove_unread_variables,
    temporaries.merge_copies,
    temporaries.inline_settings,
    feeds.join_entries,
    feeds.pass_by_keyword,
    temporaries.inline_temporaries,
    numbered.drop_numbers,
)
_ASSIGNED = re.compile(r"\n[ \t]*(?:\(?(\w[\w, ]*)\)? *=(?!=)|(pass|None)$)| as (\w+)", re.MULTILINE)
_NAMES_A_STEP = re.compile(r"^\s*\w+ = (evaluate_\w+|\w+_step)$", re.MULTILINE)


def tidy_variables(draft: Draft) -> None:
    settled: set[tuple[str, str]] = set()  # the texts, by module, in which no rule found anything

    def apply_rules(round_: Round) -> None:
        for path, sheet in round_.sheets.items():
            if (path, sheet.text) in settled:
                continue
            functions = [each for each in sheet.paths if isinstance(each, ast.FunctionDef)]
            texts: dict[Scope, str] = {each: sheet.whole_lines(each) for each in functions}
            texts[sheet.module.tree] = sheet.text
            for scope, text in texts.items():
                if (path, text) not in settled and _is_reshaped(sheet, scope, text):
                    for rule in _RULES:
                        rule(round_, sheet, scope)
            for scope, text in texts.items():
                start, end = sheet.line_span(scope) if isinstance(scope, ast.FunctionDef) else (0, len(text))
                if not any(edit.start < end and start < edit.end for edit in sheet.edits):
                    settled.add((path, text))

    until_settled(draft, apply_rules)


def _is_reshaped(sheet: Sheet, scope: Scope, text: str) -> bool:
    """A test on the text alone, which most functions fail: they only call the same things by other names."""
    if isinstance(scope, ast.Module) or sheet.is_generated(scope):
        return True
    before = "\n".join(map(sheet.original.text_of, sheet.versions(scope)))
    if text.startswith(before):
        return False
    if _NAMES_A_STEP.search(text):
        return True
    if "**" in text or text.count("_,") < before.count("_,") or text.count(", _") < before.count(", _"):
        return True
    lines = Counter(before.split("\n"))
    lines.subtract(text.split("\n"))
    old, new = (variable_counts("\n".join(each.elements())) for each in (+lines, -lines))
    assigned = variable_counts(" ".join(name for found in _ASSIGNED.findall(text) for name in found))
    return any(old[name] != new[name] for name in assigned) or bool(spellings.CLUMSY.search(text))
