"""Writes a clean source file again as editors, systems and people save it."""

import ast
import io
import itertools
import tokenize

from transforms.syntax import blocks_of


def indented_by(unit):
    def form(text):
        lines, depth, starts_statement = text.split("\n"), 0, True
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            depth += (token.type == tokenize.INDENT) - (token.type == tokenize.DEDENT)
            if token.type == tokenize.NEWLINE:
                starts_statement = True
            elif starts_statement and token.string.strip():
                lines[token.start[0] - 1] = unit * depth + lines[token.start[0] - 1].lstrip()
                starts_statement = token.type == tokenize.COMMENT
        return "\n".join(lines)

    return form


def with_form_feeds(text):
    """On a line of their own between definitions, in front of a statement, and in a comment."""
    lines = text.split("\n")
    for number, statement in enumerate(ast.parse(text).body[1:]):
        line = min(node.lineno for node in [statement, *getattr(statement, "decorator_list", [])]) - 1
        lines[line] = ["\f\n", "\f", "# page\fbreak\n"][number % 3] + lines[line]
    return "\n".join(lines)


def with_semicolons(text):
    """Simple statements on adjacent lines are joined in pairs."""
    lines = text.split("\n")

    def is_simple(statement):
        rest = lines[statement.end_lineno - 1].encode()[statement.end_col_offset :]
        return not blocks_of(statement) and not rest

    joins = [
        first.end_lineno
        for node in ast.walk(ast.parse(text))
        for block in ([node.body] if isinstance(node, ast.Module) else blocks_of(node))
        if isinstance(node, ast.stmt | ast.Module)
        for first, second in zip(block[::2], block[1::2], strict=False)
        if is_simple(first) and is_simple(second) and second.lineno == first.end_lineno + 1
    ]
    for line in sorted(joins, reverse=True):
        lines[line - 1 : line + 1] = [f"{lines[line - 1]}; {lines[line].lstrip()}"]
    return "\n".join(lines)


def with_trailing_semicolons(text):
    lines = text.split("\n")
    for node in ast.walk(ast.parse(text)):
        if isinstance(node, ast.stmt) and not blocks_of(node):
            line = lines[node.end_lineno - 1].encode()
            lines[node.end_lineno - 1] = (
                line[: node.end_col_offset] + b";" + line[node.end_col_offset :]
            ).decode()
    return "\n".join(lines)


def with_one_line_blocks(text):
    """`if x: y`, where the block is one simple statement."""
    lines = text.split("\n")
    blocks = (b for node in ast.walk(ast.parse(text)) if isinstance(node, ast.stmt) for b in blocks_of(node))
    simple = (b[0] for b in blocks if len(b) == 1 and not blocks_of(b[0]))
    for line in sorted((statement.lineno for statement in simple), reverse=True):
        is_header = lines[line - 1].split()[0] in ("if", "elif", "else:", "for", "with", "def")
        if lines[line - 2].endswith(":") and "#" not in lines[line - 2] and not is_header:
            lines[line - 2 : line] = [f"{lines[line - 2]} {lines[line - 1].lstrip()}"]
    return "\n".join(lines)


def with_mixed_line_ends(text):
    return "".join(map(str.__add__, text.split("\n")[:-1], itertools.cycle(["\r\n", "\n", "\r\n"]))).encode()


# Each keeps the program's syntax tree.
LAYOUTS = {
    "tabs": indented_by("\t"),
    "two spaces": indented_by("  "),
    "form feeds": with_form_feeds,
    "semicolons": with_semicolons,
    "trailing semicolons": with_trailing_semicolons,
    "one-line blocks": with_one_line_blocks,
    "no final newline": lambda text: text.rstrip("\n"),
}

# Each keeps the program's text, below a first line of its own.
ENCODINGS = {
    "crlf": lambda text: f"# Windows\n{text}".replace("\n", "\r\n").encode(),
    "cr": lambda text: f"# Mac OS 9\n{text}".replace("\n", "\r").encode(),
    "bom": lambda text: f"# caf\u00e9 \u2028 \x85\n{text}".encode("utf-8-sig"),
    "latin-1": lambda text: f"# -*- coding: latin-1 -*- caf\u00e9 \x85\n{text}".encode("latin-1"),
    "gbk": lambda text: f"# coding=gbk \u8bad\u7ec3\u8846\n{text}".replace("\n", "\r\n").encode("gbk"),
}
