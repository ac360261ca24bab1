"""A cell shows the value of its last expression, so the rewriter must see that value as used."""

from __future__ import annotations

import ast
import re

from transforms.legacy.tokens import logical_lines
from transforms.syntax import walk

USE = "__shown__"
# Of a statement without what is in its brackets, and with a space after each token.
_RUN = re.compile(r"\w+ (?:\. \w+ |\( \) |\[ \] )*\. (?:run|eval) \( \) ")


def used(code: str) -> str:
    """A cell's code, with a call around the run that ends it. An op's own `run()` gives nothing."""
    if (".run" not in code and ".eval" not in code) or not (lines := logical_lines(code)):
        return code
    start, end = lines[-1][0].start, lines[-1][-1].end
    outline = "".join(f"{token.text} " for token in lines[-1] if not token.depth)
    if (
        code[start - 1 : start] not in ("", "\n")
        or not _RUN.fullmatch(outline)
        or code.endswith("run()", 0, end)
    ):
        return code
    return f"{code[:start]}{USE}({code[start:end]}){code[end:]}"


def plain(text: str) -> str:
    """Undoes `used` in a module."""
    if USE not in text:
        return text
    lines = text.encode().split(b"\n")
    calls = (n for n in walk(ast.parse(text)) if isinstance(n, ast.Call) and ast.unparse(n.func) == USE)
    for call in sorted(calls, key=lambda call: -call.lineno):
        first, last = call.lineno - 1, (call.end_lineno or call.lineno) - 1
        before, after = lines[first][: call.col_offset], lines[last][call.end_col_offset :]
        whole = b"\n".join(lines[first : last + 1])
        group = whole[len(before) + len(USE) : len(whole) - len(after)]
        value = group[1:-1].strip()
        lines[first : last + 1] = [before + (value if _stands_alone(value) else group) + after]
    return b"\n".join(lines).decode()


def _stands_alone(expression: bytes) -> bool:
    try:
        ast.parse(expression, mode="eval")
    except SyntaxError:
        return False
    return b"#" not in expression.rpartition(b"\n")[2]
