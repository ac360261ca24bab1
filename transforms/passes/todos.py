"""The comments that mark what is left for a person."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from transforms.analysis.project import Module, Project
from transforms.editing import Editor, Editors
from transforms.findings import Code, Finding
from transforms.syntax import blocks_of, first_line

_MARK = re.compile(r"# TODO\(tflift\): ")  # much quicker to search for
_TODO = re.compile(r"^[ \t]*# TODO\(tflift\): (T\d+) (.*?); (.*)\n", re.MULTILINE)


def mark(editors: Editors, project: Project, findings: Iterable[Finding]) -> None:
    """Puts one comment above the statement of each finding."""
    for finding in findings:
        editor = editors[project.modules[finding.path]]
        words = f"# TODO(tflift): {finding.code.value} {finding.message}; {finding.advice}".split()
        comment = " ".join(words) + "\n"
        notes = editor.notes[_statement_at(editor, finding.line)]
        if comment not in notes:
            notes.append(comment)


def _statement_at(editor: Editor, line: int) -> ast.stmt:
    around: list[ast.AST] = [editor.module.tree]
    statements: list[ast.stmt] = []
    for outer in around:
        inner = (node for block in blocks_of(outer) for node in block)
        holding = [node for node in inner if line <= (node.end_lineno or 0) and first_line(node) <= line]
        around += holding
        statements += filter(editor.owns_lines, holding)
    return max(statements, key=first_line, default=editor.module.tree.body[0])


def open_todos(module: Module) -> list[Finding]:
    codes = {code.value: code for code in Code}
    return [
        Finding(
            module.path, module.text.count("\n", 0, match.end()) + 1, 1, codes[match[1]], match[2], match[3]
        )
        for match in marks_in(module.text)
        if match[1] in codes
    ]


def marks_in(text: str) -> list[re.Match[str]]:
    starts = dict.fromkeys(text.rfind("\n", 0, mark.start()) + 1 for mark in _MARK.finditer(text))
    return [match for start in starts if (match := _TODO.match(text, start))]


def without_todos(text: str) -> str:
    return _TODO.sub("", text) if _MARK.search(text) else text
