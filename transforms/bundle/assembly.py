"""Joins definitions into one module, under the imports that they need."""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

from transforms.bundle.parts import Definition, Import, Parts
from transforms.syntax import walk

_ANY = [Import("typing", "Any")]  # stands in annotations for a class that was left out


def assembled(
    parts: Parts,
    wanted: Iterable[str],
    names_in: Callable[[Definition], Collection[str]],
    text_of: Callable[[Definition], str],
) -> str:
    """The definitions of `wanted` and of all that they name."""
    pending = [definition for name in wanted for definition in parts.by_name[name]]
    reached: dict[Definition, Collection[str]] = {}
    while pending:
        if (definition := pending.pop()) not in reached:
            reached[definition] = names_in(definition)
            pending += (each for name in reached[definition] for each in parts.named(definition.part, name))

    defined = {name for definition in reached for name in definition.names}
    imports: set[Import] = set()
    module = ""
    previous: Definition | None = None
    for definition in parts.in_order(reached):
        if definition.keyword or (previous and previous.keyword):
            module += "\n\n"
        elif previous is None or previous.part is not definition.part:
            module += "\n"
        text = text_of(definition)
        for name in reached[definition]:
            for entry in definition.part.imports.get(name, _ANY if name == "Any" else ()):
                if entry.module and name in defined:  # another part has the name, so the import gives way
                    text, entry = (
                        _renamed(text, name, f"_{name}"),
                        Import(entry.module, entry.name, f"_{name}"),
                    )
                imports.add(entry)
        module += text
        previous = definition
    return _import_block(imports) + module


def conflicts(parts: Parts) -> list[str]:
    """Names that would mean two things once the parts share one file."""
    meanings: dict[str, set[str]] = defaultdict(set)
    for part in parts.by_part.values():
        for entry in (entry for entries in part.imports.values() for entry in entries):
            if not (entry.module and entry.bound in parts.by_name):
                origin = f"{entry.module}.{entry.name}" if entry.module or entry.alias else entry.bound
                meanings[entry.bound].add(f"imported as {origin.lstrip('.')}")
        for definition in part.definitions:
            for name in definition.names:
                meanings[name].add(f"defined in {part.name}")
            for name in definition.global_names.intersection(vars(builtins)) - part.visible - {*part.imports}:
                meanings[name].add("a builtin")
    return [f"{name}: {', '.join(sorted(ways))}" for name, ways in meanings.items() if len(ways) > 1]


def _renamed(text: str, old: str, new: str) -> str:
    lines = text.encode().split(b"\n")  # columns count bytes
    uses = (node for node in walk(ast.parse(text)) if isinstance(node, ast.Name) and node.id == old)
    for number, column in sorted(((node.lineno - 1, node.col_offset) for node in uses), reverse=True):
        lines[number] = lines[number][:column] + new.encode() + lines[number][column + len(old) :]
    return b"\n".join(lines).decode()


def _import_block(imports: set[Import]) -> str:
    text = ""
    for standard in (True, False):
        group = sorted((entry for entry in imports if entry.standard == standard), key=_import_key)
        lines = [f"import {entry}\n" for entry in group if not entry.module]
        for module in sorted({entry.module for entry in group} - {""}):
            names = ", ".join(str(entry) for entry in group if entry.module == module)
            lines.append(f"from {module} import {names}\n")
        if lines:
            text += "\n" + "".join(lines)
    return text


def _import_key(entry: Import) -> tuple[str, str]:
    return entry.name, entry.alias or ""
