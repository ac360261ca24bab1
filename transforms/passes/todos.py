"""The comments that mark what is left for a person."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from transforms.analysis.project import Module, Project
from transforms.editing import Editor, Editors
from transforms.findings import Code, Finding
from transforms.syntax import first_line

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
    statements = [
        node
        for node in editor.module.statements
        if line <= (node.end_lineno or 0) and first_line(node) <= line and editor.owns_lines(node)
    ]
    return max(statements, key=first_line, default=editor.module.tree.body[0])


def open_todos(module: Module) -> list[Finding]:
    codes = {code.value: code for code in Code}
    return [
        Finding(
            module.path, module.text.count("\n", 0, match.end()) + 1, 1, codes[match[1]], match[2], match[3]
        )
        for match in _TODO.finditer(module.text)
        if match[1] in codes
    ]


def without_todos(text: str) -> str:
    return _TODO.sub("", text)
