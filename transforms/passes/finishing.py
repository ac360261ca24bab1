"""The last changes to a rewritten module: its imports, and its line breaks."""

from __future__ import annotations

from transforms.analysis.project import Module
from transforms.passes.imports import missing_imports
from transforms.passes.long_lines import wrap_long_lines
from transforms.passes.todos import without_todos


def finished_text(module: Module, original: Module, line_length: int | None = None) -> str:
    module, imports = missing_imports(module, original.tree)
    lines = wrap_long_lines(module, original.text, line_length)
    for index in sorted(imports, reverse=True):
        place = index
        while place and not without_todos(lines[place - 1] or "\n"):  # a TODO stays with its statement
            place -= 1
        if index == len(lines):  # the module has no final newline
            lines += (f"\n{line}" for line in imports[index])
        else:
            lines[place:place] = [f"{line}\n" for line in imports[index]]
    return "".join(lines)
