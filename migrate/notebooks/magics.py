"""Turns IPython's own syntax into Python that keeps its place, line for line, and back."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterator

from migrate.notebooks import results
from transforms.syntax import walk

# A magic becomes a call of this name, or on a line of its own a string, which may stand among the imports.
STAND_IN = "__ipython__"

_LEXEME = re.compile(
    r"""'''(?:\\.|[^\\])*?'''|\"\"\"(?:\\.|[^\\])*?\"\"\"|'(?:\\.|[^\\\n'])*'|"(?:\\.|[^\\\n"])*"|#[^\n]*"""
    r"|\\\n|[][(){}\n]",
    re.DOTALL,
)
_REST_OF_LINE = r"(?:[^\n]*\\\n)*[^\n]*"
_MAGIC = re.compile(
    rf"(?P<before>[ \t]*(?:\w[\w., \t]*=[ \t]*(?=!|%[a-z]))?)"
    rf"(?P<magic>[%!?]{_REST_OF_LINE}|[\w.*]+\?\??[ \t]*(?=\n|\Z)"
    r"|from[ \t]+__future__[ \t]+import[ \t]+(?:\([^)]*\)|(?:[^\n]*\\\n)*[^\n#;]*[^\s#;]))"
)
_AUTOMAGIC = re.compile(
    r"(?:pip|conda|cd|ls|ll|cat|mkdir|rm|cp|mv|env|run|matplotlib|pylab|load_ext|tensorboard) +[-\w./~\"'].*"
)
_TIMER = re.compile(r"(%(?:time|timeit|prun)(?: +-[nrplsTD] *\w+| +-[a-z]+)*) +(.+)")
_RUN = re.compile(r"%run(?: +-i)? +(?:\./)?((?:[A-Za-z_]\w*/)*[A-Za-z_]\w*)\.py *")
_NOTE = re.compile(rf"[ \t]*# {STAND_IN} (.*)")


def hidden(code: str) -> str:
    """A cell's code as plain Python."""
    if _AUTOMAGIC.fullmatch(code):
        return _as_python(code, before="")
    parts, start = [], 0
    while start < len(code):
        if match := _MAGIC.match(code, start):
            parts.append(match["before"] + _as_python(match["magic"], match["before"]))
            start = match.end()
        end = _end_of_statement(code, start)
        parts.append(code[start:end])
        start = end
    return "".join(parts)


def shown(text: str, own_functions: Collection[str]) -> str:
    """Undoes `hidden` in a module. A timer is lost if its statement moved into a function that is new."""
    if STAND_IN not in text:
        return text
    tree, lines = ast.parse(text), text.split("\n")
    for node, magic in sorted(_magics(tree, lines, own_functions), key=lambda found: -found[0].lineno):
        first, last = node.lineno - 1, (node.end_lineno or node.lineno) - 1
        before = lines[first].encode()[: node.col_offset].decode()
        after = lines[last].encode()[node.end_col_offset :].decode()
        lines[first : last + 1] = [before + magic + _NOTE.sub("", after)]
    return "\n".join(lines).replace(f"# {STAND_IN} ", "# ")


def _as_python(magic: str, before: str) -> str:
    """What a magic runs in the notebook's own namespace is left for the rewriter to see."""
    is_alone = not before.strip()
    if (timed := _TIMER.fullmatch(magic)) and _is_simple_statement(timed[2]):
        if is_alone:
            return f"{results.used(timed[2])}  # {STAND_IN} {timed[1]}"
        if "#" not in timed[2]:
            return f"({timed[2]})  # {STAND_IN} = {timed[1]}"
    if is_alone and (script := _RUN.fullmatch(magic)):
        return f"from {script[1].replace('/', '.')} import *  # {STAND_IN} {magic}"
    breaks = "\n" * magic.count("\n")
    return f"{STAND_IN}({magic!r}{breaks})" if before or breaks else repr(f"{STAND_IN} {magic}")


def count(text: str) -> int:
    """Of the magics that a module hides, timers aside."""
    return len(re.findall(rf"""{STAND_IN}\(|["']{STAND_IN} """, text))


def _hidden_in(node: ast.AST) -> str | None:
    if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == STAND_IN:
        return ast.literal_eval(node.args[0])
    if isinstance(node, ast.Constant) and isinstance(node.value, str) and node.value.startswith(STAND_IN):
        return node.value.removeprefix(f"{STAND_IN} ")
    return None


def _is_simple_statement(code: str) -> bool:
    try:
        body = ast.parse(code).body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return len(body) == 1 and isinstance(body[0], ast.Expr | ast.Assign | ast.AugAssign)


def _end_of_statement(code: str, start: int) -> int:
    depth = 0
    for match in _LEXEME.finditer(code, start):
        if match[0] == "\n" and depth <= 0:
            return match.end()
        depth += (match[0] in ("(", "[", "{")) - (match[0] in (")", "]", "}"))
    return len(code)


def _magics(
    tree: ast.Module, lines: list[str], own_functions: Collection[str]
) -> Iterator[tuple[ast.expr | ast.stmt, str]]:
    """Each node that stands for a magic, and the magic."""
    nodes = walk(tree)
    new = (node for node in nodes if isinstance(node, ast.FunctionDef) and node.name not in own_functions)
    moved = {inner for function in new for inner in walk(function)}
    for node in nodes:
        if isinstance(node, ast.expr) and (magic := _hidden_in(node)):
            # Colab refuses to select TensorFlow 1.
            yield node, re.sub(r"^(%tensorflow_version +)1\S*", r"\g<1>2.x", magic)
        elif isinstance(node, ast.Expr | ast.Assign | ast.AugAssign | ast.ImportFrom) and node not in moved:
            own = lines[node.lineno - 1 : node.end_lineno]
            if note := _NOTE.search(own[-1].encode()[node.end_col_offset :].decode()):
                yield from _timed(node, note, own)


def _timed(node: ast.stmt, note: re.Match[str], lines: list[str]) -> Iterator[tuple[ast.stmt, str]]:
    """A magic takes one line. Nothing is given if joining the statement's lines would drop a comment."""
    if isinstance(node, ast.ImportFrom):
        if note[1].startswith("%run"):
            yield node, note[1]
    elif any("#" in line for line in lines[:-1]) or ";" in note.string[: note.start()]:
        return
    elif not note[1].startswith("= "):
        yield node, f"{note[1]} {_on_one_line(node, lines)}"
    elif isinstance(node, ast.Assign):
        targets = ast.unparse(node.targets[0]).removeprefix("(").removesuffix(")")
        yield node, f"{targets} {note[1]} {_on_one_line(node.value, lines)}"


def _on_one_line(node: ast.expr | ast.stmt, lines: list[str]) -> str:
    if len(lines) > 1:
        return ast.unparse(node)
    return lines[0].encode()[node.col_offset : node.end_col_offset].decode()
