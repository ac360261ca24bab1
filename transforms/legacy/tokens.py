"""Splits Python 2 into tokens and statements. The standard tokenizer rejects it since Python 3.12."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_TOKEN = re.compile(
    r"""
      (?P<skipped> [ \t\f]+ | \\\n | \#[^\n]* )
    | (?P<newline> \n )
    | (?P<string> [bBfFuUrR]{0,2}
        (?: '''(?:[^\\]|\\.)*?''' | \"\"\"(?:[^\\]|\\.)*?\"\"\"
          | '(?:[^\\\n']|\\.)*' | "(?:[^\\\n"]|\\.)*" ) )
    | (?P<number> 0[xXoObB][0-9a-fA-F_]+[lL]? | (?:\d[\d_]*\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[jJlL]? )
    | (?P<name> \w+ )
    | (?P<operator> <> | (?:>>|<<|\*\*|//|[-+*/%&|^<>=!])=? | . )
    """,
    re.VERBOSE | re.DOTALL,
)
_BLOCK_WORDS = {"class", "def", "elif", "else", "except", "finally", "for", "if", "try", "while", "with"}
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")


class Token(NamedTuple):
    kind: str
    text: str
    start: int
    end: int
    depth: int  # of the brackets around it; a bracket is not inside itself


def logical_lines(text: str) -> list[list[Token]]:
    """Without comments, spaces and line ends."""
    lines: list[list[Token]] = [[]]
    depth = 0
    for match in _TOKEN.finditer(text):
        kind, word = match.lastgroup or "", match.group()
        if kind == "newline" and not depth:
            lines.append([])
        elif kind not in ("newline", "skipped"):
            depth = max(depth - (word in CLOSERS), 0)
            lines[-1].append(Token(kind, word, match.start(), match.end(), depth))
            depth += word in OPENERS
    return [line for line in lines if line]


def statements(line: list[Token]) -> Iterator[list[Token]]:
    """The header of a block, with its colon, and each simple statement."""
    if line[0].text in _BLOCK_WORDS and (colons := separators(line, ":")):
        yield line[: colons[0] + 1]
        line = line[colons[0] + 1 :]
    yield from filter(None, split(line, ";"))


def separators(tokens: Sequence[Token], mark: str) -> list[int]:
    """Where `mark` stands outside brackets, backticks and the parameters of a lambda."""
    found, lambdas, quoted = [], 0, False
    for index, token in enumerate(tokens):
        if token.depth != tokens[0].depth:
            continue
        if token.text == mark and not lambdas and not quoted:
            found.append(index)
        quoted ^= token.text == "`"
        lambdas += (token.text == "lambda") - (token.text == ":" and lambdas > 0)
    return found


def split(tokens: Sequence[Token], mark: str) -> list[list[Token]]:
    cuts = [-1, *separators(tokens, mark), len(tokens)]
    return [list(tokens[cuts[n] + 1 : cuts[n + 1]]) for n in range(len(cuts) - 1)]


def is_one_group(tokens: Sequence[Token]) -> bool:
    """Whether the tokens are one pair of parentheses and their contents."""
    outermost = [token.text for token in tokens if token.depth == tokens[0].depth]
    return outermost == ["(", ")"]
