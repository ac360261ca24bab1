"""A notebook as one module: its code cells from top to bottom, each below a comment that marks its start."""

from __future__ import annotations

import ast
import bisect
import re
import textwrap
from dataclasses import dataclass, replace

from migrate.errors import Unreadable
from migrate.notebooks import magics, results
from migrate.notebooks.document import Cell, Document
from migrate.source import LINE_END, Source
from transforms.findings import Code, Finding
from transforms.syntax import walk

_MARK = "# ---- notebook cell {} ----"
_MARK_LINE = re.compile(r"[ \t]*# ---- notebook cell (\d+) ----")
_CELL_MAGIC = re.compile(r"%%(\w+).*\n*")
_PYTHON_BODIES = ("time", "timeit", "capture", "prun")
_FUTURE = re.compile(r"^from +__future__ +import +(\([^)]*\)|(?:.*\\\n)*[^\n#;]*)", re.MULTILINE)
_TF1 = re.compile(
    r"\btf\.(\w*Session|placeholder|get_variable|contrib|layers|estimator|train\.\w+Optimizer)\b|\bsess\w*\.run\("
)


@dataclass(frozen=True)
class _Part:
    """A cell's source is `before`, `code` and `after`. Only `code` is in the module, from its `line` on."""

    cell: Cell
    before: str
    code: str
    after: str
    line: int

    @property
    def lines_before(self) -> int:
        return self.before.count("\n")

    def source_with(self, code: str) -> str:
        if code == self.code:
            return self.cell.source
        if not code and not self.before.strip():
            return ""
        source = self.before + (code or "pass") + self.after  # a cell magic needs a body
        return source.replace("\n", "\r\n") if "\r\n" in self.cell.source else source


@dataclass(frozen=True)
class Notebook(Source):
    document: Document
    parts: tuple[_Part, ...]
    futures: str  # in a module they must come first, so the first line has those of all cells

    @classmethod
    def decode(cls, raw: bytes) -> Notebook:
        encoding = "utf-8-sig" if raw.startswith(b"\xef\xbb\xbf") else "utf-8"
        try:
            document = Document.parse(raw.decode(encoding))
        except UnicodeDecodeError as error:
            raise Unreadable(f"is not a notebook, which would be UTF-8: {error}", "restore it") from error
        pieces = {cell: piece for cell in document.cells if (piece := _split(cell.source))}
        futures = _futures("\n".join(code for _, code, _ in pieces.values()))
        parts, texts, line = [], [f"{futures}\n"], 2
        for cell, (before, code, after) in pieces.items():
            # Blank lines keep the mark from being taken for the comment of a statement.
            texts.append(f"\n{_MARK.format(cell.number)}\n\n{results.used(magics.hidden(code))}\n")
            parts.append(_Part(cell, before, code, after, line + 3))
            line += texts[-1].count("\n")
        return cls(raw, encoding, "".join(texts), document, tuple(parts), futures)

    def encode(self, text: str) -> bytes:
        """The notebook with each cell's share of `text`."""
        if text == self.text:
            return self.raw
        if magics.count(text) < magics.count(self.text):
            raise ValueError("a magic would be lost")
        own_functions = re.findall(r"\bdef +(\w+)", self.text)
        module = magics.shown(results.plain(_with_marks_between_statements(text)), own_functions)
        shares: dict[int, list[str]] = {part.cell.number: [] for part in self.parts}
        current, is_preamble = self.parts[0].cell.number, True
        for line in module.split("\n"):
            if (mark := _MARK_LINE.fullmatch(line)) and int(mark[1]) in shares:
                if is_preamble:
                    shares[current] = "\n".join(shares[current]).strip("\n").splitlines()
                current, is_preamble = max(current, int(mark[1])), False
            elif not (is_preamble and line == self.futures):
                shares[current].append(line)
        sources = {}
        for part in self.parts:
            lines = shares[part.cell.number]
            code = _trimmed("\n".join(line for line in lines if line != "None" or "None" in part.code))
            sources[part.cell] = part.source_with(code or _where_it_went(part.code, text, own_functions))
        return self.document.with_sources(sources).encode(self.encoding, errors="backslashreplace")

    def as_script(self) -> str:
        """Runs without IPython, whose magics it skips. Where it can, a line keeps its number in the JSON."""
        start = f"{magics.STAND_IN} = {results.USE} = lambda value: None; display = print"
        lines = [f"{self.futures}; {start}" if self.futures else start]
        for part in self.parts:
            lines += [""] * (part.cell.first_line + part.lines_before - 1 - len(lines))
            lines += magics.hidden(part.code).split("\n")
        return "\n".join([*lines, ""])

    def placed(self, finding: Finding) -> Finding:
        if not self.parts:
            return finding
        part = self.parts[max(bisect.bisect_right([p.line - 2 for p in self.parts], finding.line) - 1, 0)]
        offset = part.lines_before + min(max(finding.line - part.line, 0), part.code.count("\n"))
        line = part.cell.first_line + (offset if part.cell.is_listed else 0)
        message = f"cell {part.cell.number}, line {offset + 1}: {finding.message}"
        return replace(finding, line=line, message=message)

    def remarks(self, path: str, *, is_changed: bool) -> list[Finding]:
        found = []
        if is_changed and self.document.is_python2:
            message = "the notebook asks for a Python 2 kernel, where / between integers rounded down"
            advice = "choose a Python 3 kernel, and check its divisions"
            found.append(Finding(path, 1, 1, Code.PYTHON2_MEANING, message, advice))
        lines = enumerate(self.text.split("\n"), 1)
        unseen = [(number, "this magic") for number, line in lines if _hides_tf1(line)]
        seen = {part.cell for part in self.parts}
        for cell in self.document.cells:
            if cell not in seen and _TF1.search(cell.source):
                later = (part.line for part in self.parts if part.cell.number > cell.number)
                unseen.append((next(later, self.text.count("\n")), f"the magic of cell {cell.number}"))
        advice = "move that code into a plain cell or a file, and run tflift on it"
        return found + [
            Finding(path, line, 1, Code.LEFT_BEHIND, f"the TF1 code in {magic} is left as it is", advice)
            for line, magic in unseen
        ]


def _split(source: str) -> tuple[str, str, str] | None:
    """What comes before a cell's Python, the Python, and what follows. None if the cell has none."""
    source = LINE_END.sub("\n", source)
    if not (code := _trimmed(source)):
        return None
    before, _, after = source.partition(code)
    while magic := _CELL_MAGIC.match(code.lstrip()):
        if magic[1] not in _PYTHON_BODIES or not (body := _trimmed(code.lstrip()[magic.end() :])):
            return None
        before, code = before + code.removesuffix(body), body
    # IPython lets a whole cell be indented.
    return before, textwrap.dedent(code) if code[0] in " \t" else code, after


def _trimmed(code: str) -> str:
    """Without the blank lines around it."""
    indent = code[: len(code) - len(code.lstrip())].rpartition("\n")[2]
    return indent + code.strip() if code.strip() else ""


def _futures(code: str) -> str:
    lists = (re.sub(r"#.*", "", names) for names in _FUTURE.findall(code))
    names = dict.fromkeys(name for names in lists for name in re.findall(r"\w+", names))
    return f"from __future__ import {', '.join(names)}" if names else ""


def _hides_tf1(line: str) -> bool:
    return bool(magics.count(line) and "%" in line and _TF1.search(line))


def _where_it_went(code: str, text: str, own_functions: list[str]) -> str:
    """A comment for a cell that has become empty, if a new function has its last assignment."""
    functions = [node for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)]
    for name in reversed(re.findall(r"^(\w+) *=", code, re.MULTILINE)):
        for function in (f for f in functions if f.name not in own_functions):
            assigned = {
                t.id for n in walk(function) for t in getattr(n, "targets", ()) if isinstance(t, ast.Name)
            }
            if function.name == f"compute_{name}" or name in assigned:
                return f"# `{name}` is now computed in `{function.name}`."
    return ""


def _with_marks_between_statements(text: str) -> str:
    """A cell cannot start inside a statement, so a mark that was moved into one goes below it."""
    lines = text.split("\n")
    for statement in ast.parse(text).body:
        first = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", ())])
        span = slice(first - 1, statement.end_lineno)
        lines[span] = sorted(lines[span], key=lambda line: bool(_MARK_LINE.fullmatch(line)))
    return "\n".join(lines)
