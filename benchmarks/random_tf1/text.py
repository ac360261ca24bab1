"""Puts pieces of Python text together."""

import re
from collections.abc import Callable, Iterable
from textwrap import dedent, indent

_GRAPH_NAME = re.compile(r"\$(\w+)")


def lines(*parts: str | None) -> str:
    return "\n".join(dedent(part).strip("\n").rstrip() for part in parts if part)


def block(header: str | None, *body: str | None) -> str:
    """A compound statement, or without a header just the body."""
    return f"{header}:\n{indent(lines(*body), '    ')}" if header else lines(*body)


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(lines(part) for part in parts if part)


def listed(*items: str | None) -> str:
    return ", ".join(item for item in items if item)


def function(name: str, parameters: Iterable[str], *body: str | None) -> str:
    return block(f"def {name}({listed(*parameters)})", *body)


def graph_names(*texts: str) -> list[str]:
    return list(dict.fromkeys(_GRAPH_NAME.findall("\n".join(texts))))


def spelled(text: str, spell: Callable[[str], str] = str) -> str:
    return _GRAPH_NAME.sub(lambda match: spell(match[1]), text)
