"""Finds the code cells in a notebook's JSON, and replaces their source without touching another byte."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from migrate.errors import Unreadable

_DECODER = json.JSONDecoder()
_SEPARATORS = re.compile(r"[\s,:]*")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_MEND_IT = "restore it, or leave it out with --exclude"


@dataclass(frozen=True)
class Cell:
    """`start` and `end` are the offsets of its source in the JSON."""

    number: int  # among all cells, from 1
    source: str
    start: int
    end: int
    first_line: int  # of its source, in the JSON
    is_listed: bool  # each line of its source is on a line of the JSON


@dataclass(frozen=True)
class Document:
    json_text: str
    cells: tuple[Cell, ...]  # those with code; none if the language is not Python
    is_python2: bool

    @classmethod
    def parse(cls, text: str) -> Document:
        """Reads nbformat 4 and 3."""
        try:
            metadata = json.loads(text).get("metadata", {})
            kernel, language = (metadata.get(key) or {} for key in ("kernelspec", "language_info"))
            is_python = "python" in (language.get("name") or kernel.get("language") or "python").lower()
            is_python2 = kernel.get("name") == "python2" or str(language.get("version")).startswith("2.")
            return cls(text, tuple(_code_cells(text)) if is_python else (), is_python2)
        except json.JSONDecodeError as error:
            raise Unreadable(f"is not valid JSON: {error.msg}", _MEND_IT, error.lineno) from error
        except (AttributeError, KeyError, TypeError, ValueError, RecursionError) as error:
            raise Unreadable("is not a notebook: its cells are missing or malformed", _MEND_IT) from error

    def with_sources(self, sources: Mapping[Cell, str]) -> str:
        parts, done = [], 0
        for cell in self.cells:
            if sources.get(cell, cell.source) != cell.source:
                parts += [self.json_text[done : cell.start], self._written(cell, sources[cell])]
                done = cell.end
        return "".join([*parts, self.json_text[done:]])

    def _written(self, cell: Cell, source: str) -> str:
        """Laid out as the cell's old source was, with the same escapes in the lines that stay."""
        text, is_ascii = self.json_text, self.json_text.isascii()
        if text[cell.start] == '"':
            return json.dumps(source, ensure_ascii=is_ascii)
        if not source:
            return "[]"
        old = list(_members(text, cell.start))
        spellings = {value: text[start:end] for value, start, end in old}
        opening, closing = text[cell.start : old[0][1]], text[old[-1][2] : cell.end]
        between = text[old[0][2] : old[1][1]] if len(old) > 1 else "," + opening[1:]
        lines = (
            spellings.get(line) or json.dumps(line, ensure_ascii=is_ascii) for line in _LINE.findall(source)
        )
        return opening + between.join(lines) + closing


def _members(text: str, start: int) -> Iterator[tuple[Any, int, int]]:
    """Each item of the array at `start`, with its offsets. An object gives keys and values in turn."""
    if text[start] not in "[{":
        raise ValueError("neither an array nor an object")
    end = start + 1
    while text[start := _past_separators(text, end)] not in "]}":
        value, end = _DECODER.raw_decode(text, start)
        yield value, start, end


def _fields(text: str, start: int) -> dict[str, tuple[Any, int, int]]:
    members = _members(text, start)
    return {key: value for (key, _, _), value in zip(members, members, strict=True)}


def _past_separators(text: str, offset: int) -> int:
    match = _SEPARATORS.match(text, offset)
    return match.end() if match else offset


def _code_cells(text: str) -> Iterator[Cell]:
    top = _fields(text, _past_separators(text, 0))
    sheets = (
        [top] if "cells" in top else [_fields(text, at) for _, at, _ in _members(text, top["worksheets"][1])]
    )
    cells = (member for sheet in sheets for member in _members(text, sheet["cells"][1]))
    line, counted = 1, 0
    for number, (cell, at, _) in enumerate(cells, 1):
        if cell["cell_type"] == "code":
            value, start, end = _fields(text, at)["source" if "source" in cell else "input"]
            line, counted = line + text.count("\n", counted, start), start
            source = "".join(value)
            is_listed = text.count("\n", start, end) == len(_LINE.findall(source)) + 1
            yield Cell(number, source, start, end, line + is_listed, is_listed)
