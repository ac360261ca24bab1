"""Rewrites the syntax that only Python 2 has, token by token, so that nothing else moves."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator, Sequence

from transforms.legacy.splices import Splice
from transforms.legacy.tokens import Token, is_one_group, logical_lines, separators, split, statements

_TAB_STOP = 8  # as Python 2 counted
_BAD_ESCAPE = re.compile(r"\\\\|\\(?:u(?![0-9a-fA-F]{4})|U(?!00[0-9a-fA-F]{6})|N(?!\{))")
_STRING_PREFIX = re.compile(r"[A-Za-z]*")


def syntax_splices(text: str) -> list[Splice]:
    lines = logical_lines(text)
    futures = {t.text for line in lines if line[1:2] and line[1].text == "__future__" for t in line}
    names = {token.text for line in lines for token in line if token.kind == "name"}
    splices: list[Splice] = []
    for number, line in enumerate(lines):
        splices += _literals(line)
        splices += _backticks(line)
        for statement in statements(line):
            word = statement[0].text
            splices += _lambda_parameters(statement, names)
            if word == "print" and "print_function" not in futures:
                splices += _print(text, statement)
            elif word == "exec":
                splices += _exec(text, statement)
            elif word == "raise":
                splices += _raise(text, statement)
            elif word == "except":
                splices += _except(statement)
            elif word == "def":
                splices += _def_parameters(text, statement, lines[number : number + 2], names)
    return splices


def keyword_splices(text: str) -> list[Splice]:
    """`async` and `await` were ordinary names until Python 3.7."""
    lines = logical_lines(text)
    if any(line[0].text == "async" and line[1:2] and line[1].text == "def" for line in lines):
        return []
    return [(t.end, t.end, "_") for line in lines for t in line if t.text in ("async", "await")]


def tab_splices(text: str) -> list[Splice]:
    """Gives every statement the kind of indentation that most have, at the width that Python 2 saw."""
    spans = [(text.rfind("\n", 0, line[0].start) + 1, line[0].start) for line in logical_lines(text)]
    old = [text[start:end] for start, end in spans]
    new = [indentation.expandtabs(_TAB_STOP) for indentation in old]
    mostly_tabs = sum("\t" in indentation for indentation in old) > sum(
        " " in indentation for indentation in old
    )
    if mostly_tabs and not any(len(indentation) % _TAB_STOP for indentation in new):
        new = ["\t" * (len(indentation) // _TAB_STOP) for indentation in new]
    return [(*span, after) for span, before, after in zip(spans, old, new, strict=True) if before != after]


def _literals(line: list[Token]) -> Iterator[Splice]:
    for token in line:
        new = token.text
        if token.kind == "number":
            new = re.sub(r"^0(?=\d*[1-9]\d*$)", "0o", new.rstrip("lL"))
        elif token.kind == "string":
            new = _string(new)
        elif new == "<>":
            new = "!="
        if new != token.text:
            yield token.start, token.end, new


def _string(literal: str) -> str:
    body = _STRING_PREFIX.sub("", literal, count=1)
    prefix = literal.removesuffix(body).lower()
    if prefix == "ur":  # raw, but for \u and \U
        if not re.search(r"\\[uU]", body):
            return f"r{body}"
        return re.sub(r"\\([^uU])", lambda m: "\\\\" + re.sub(r"""([\\'"])""", r"\\\1", m[1]), body)
    if prefix == "b" and not body.isascii():
        return literal[0] + re.sub(r"[^\0-\x7f]+", lambda m: repr(m[0].encode())[2:-1], body)
    if not prefix:  # "C:\users" held a backslash
        return _BAD_ESCAPE.sub(lambda m: m[0] if m[0] == "\\\\" else f"\\{m[0]}", body)
    return literal


def _backticks(line: list[Token]) -> Iterator[Splice]:
    opened: list[int] = []
    for index, token in enumerate(line):
        if token.text != "`":
            continue
        before = line[index - 1]
        follows_operand = before.text in (")", "]", "}") or (before.text == "`" and index - 1 not in opened)
        follows_operand |= before.kind != "operator" and not keyword.iskeyword(before.text)
        if opened and (follows_operand or before.text in ("None", "True", "False")):
            first = opened.pop()
            brackets = 1 + bool(separators(line[first + 1 : index], ","))
            yield line[first].start, line[first].end, "repr" + "(" * brackets
            yield token.start, token.end, ")" * brackets
        else:
            opened.append(index)


def _gap(text: str, before: Token, after: Token, new: str) -> Splice:
    """Replaces what stands between two tokens, and keeps a continued line continued."""
    old = text[before.end : after.start]
    return before.end, after.start, new + (old[old.index("\n") :] if "\n" in old else "")


def _print(text: str, statement: list[Token]) -> Iterator[Splice]:
    word, *rest = statement
    if rest and (is_one_group(rest) or rest[0].text in ("=", ".")):
        return
    options = []
    if rest and rest[0].text == ">>":
        stream = split(rest[1:], ",")[0]
        if not stream:
            return
        options.append(f"file={text[stream[0].start : stream[-1].end]}")
        rest = rest[len(stream) + 2 :]
    if not rest:
        yield word.end, statement[-1].end, f"({''.join(options)})"
        return
    yield _gap(text, word, rest[0], "(")
    if rest[-1].text == ",":
        yield rest[-1].end, rest[-1].end, " " + ", ".join(['end=" "', *options]) + ")"
    else:
        yield rest[-1].end, rest[-1].end, "".join(f", {option}" for option in options) + ")"


def _exec(text: str, statement: list[Token]) -> Iterator[Splice]:
    word, *rest = statement
    if not rest or is_one_group(rest):
        return
    yield _gap(text, word, rest[0], "(")
    for index in separators(rest, "in")[:1]:
        yield rest[index - 1].end, rest[index].end, ","
    yield rest[-1].end, rest[-1].end, ")"


def _raise(text: str, statement: list[Token]) -> Iterator[Splice]:
    parts = split(statement[1:], ",")
    if len(parts) not in (2, 3) or not all(parts):
        return
    kind, value = parts[:2]
    # A tuple was the exception's arguments.
    opening, closing = ("", "") if is_one_group(value) else ("(", ")")
    yield _gap(text, kind[-1], value[0], opening) if opening else (kind[-1].end, value[0].start, "")
    if len(parts) == 3:
        yield _gap(text, value[-1], parts[2][0], f"{closing}.with_traceback(")
        closing = ")"
    yield statement[-1].end, statement[-1].end, closing


def _except(statement: list[Token]) -> Iterator[Splice]:
    for index in separators(statement, ",")[:1]:
        if len(statement) == index + 3:
            yield statement[index - 1].end, statement[index + 1].start, " as "


def _patterns(parameters: Sequence[Token], taken: set[str]) -> Iterator[tuple[list[Token], str]]:
    """Each parameter that is a tuple, and a new name for it."""
    for parameter in split(parameters, ","):
        pattern = split(parameter, "=")[0]
        if pattern and is_one_group(pattern):
            name = "_".join(token.text.strip("_") for token in pattern if token.kind == "name").strip("_")
            name = name or "item"
            while name in taken and len(pattern) > 3:
                name += "_"
            yield pattern, name if len(pattern) > 3 else pattern[1].text


def _def_parameters(
    text: str, header: list[Token], lines: list[list[Token]], taken: set[str]
) -> Iterator[Splice]:
    unpackings = []
    for pattern, name in _patterns(header[3:-2], taken):
        yield pattern[0].start, pattern[-1].end, name
        if len(pattern) > 3:
            unpackings.append(f"{' '.join(text[pattern[1].start : pattern[-2].end].split())} = {name}")
    if not unpackings:
        return
    if len(lines[0]) > len(header):
        yield header[-1].end, header[-1].end, "".join(f" {line};" for line in unpackings)
    elif len(lines) == 2:
        first = lines[1]
        start = text.rfind("\n", 0, first[0].start) + 1
        indentation = text[start : first[0].start]
        if all(token.kind == "string" for token in first):
            yield first[-1].end, first[-1].end, "".join(f"\n{indentation}{line}" for line in unpackings)
        else:
            yield start, start, "".join(f"{indentation}{line}\n" for line in unpackings)


def _lambda_parameters(statement: list[Token], taken: set[str]) -> Iterator[Splice]:
    for index, token in enumerate(statement):
        if token.text != "lambda" or not (colons := separators(rest := statement[index + 1 :], ":")):
            continue
        body = _lambda_body(rest[colons[0] :])
        for pattern, name in _patterns(rest[: colons[0]], taken):
            yield pattern[0].start, pattern[-1].end, " " * (pattern[0].start == token.end) + name
            items = dict(_items(pattern, name))
            for before, used, after in zip(body, body[1:], [*body[2:], token], strict=False):
                if used.text in items and before.text != "." and after.text != "=":
                    yield used.start, used.end, items[used.text]


def _lambda_body(tokens: list[Token]) -> list[Token]:
    """From the colon, which is the first of `tokens`."""
    ends = [index + 1 for mark in (",", "for", ":") for index in separators(tokens[1:], mark)]
    ends += [index for index, token in enumerate(tokens) if token.depth < tokens[0].depth]
    return tokens[: min(ends, default=len(tokens))]


def _items(pattern: list[Token], holder: str) -> Iterator[tuple[str, str]]:
    """Each name of a pattern, and how to index it out of `holder`."""
    if len(pattern) == 1:
        yield pattern[0].text, holder
    elif len(parts := split(pattern[1:-1], ",")) == 1:
        yield from _items(parts[0], holder) if parts[0] else ()
    else:
        for index, part in enumerate(filter(None, parts)):
            yield from _items(part, f"{holder}[{index}]")
