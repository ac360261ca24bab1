"""Lines of code, and the marks that they carry until their file is complete."""

from __future__ import annotations

import re

# Stands for a line end inside a string literal, which indenting must leave alone.
STRING_NEWLINE = "\0"

# Lines that stand for vertical space until the file is complete.
GAP = "\x01\n"  # a statement was here: keep the blank lines of one side only
SPACE = "\x02\n"  # next to a new definition
# Enough for text that is known to parse, and twenty times as fast as tokenize.
STRING = "|".join(
    rf"{q * 3}[^{q}\\]*(?:(?:\\.|{q}(?!{q * 2}))[^{q}\\]*)*{q * 3}"
    rf"|{q}(?!{q * 2})[^{q}\\\n]*(?:\\.[^{q}\\\n]*)*{q}"
    for q in "'\""
)
COMMENT_OR_STRING = re.compile(rf"#[^\n]*|{STRING}", re.DOTALL)
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_CODE = re.compile(r"^[ \t\f\x01\x02]*[^ \t\f\n\x01\x02#]", re.MULTILINE)
_MARKED_BLANKS = re.compile(r"^(?:[ \t]*\n)*[ \t]*[\x01\x02]\n(?:[ \t]*[\x01\x02]?\n)*", re.MULTILINE)


def indent(text: str, prefix: str) -> str:
    if not text:
        return text
    return "".join(prefix + line.lstrip("\f") if line.strip() else line for line in split_lines(text))


def dedent(text: str, prefix: str) -> str:
    return "".join(line.removeprefix(prefix) for line in split_lines(text))


def split_lines(text: str) -> list[str]:
    return _LINE.findall(text)  # str.splitlines also splits at form feeds


def has_code(text: str) -> bool:
    return bool(_CODE.search(text))


def _settle_blank_lines(match: re.Match[str]) -> str:
    blanks, text = match.group(), match.string
    previous = text[text.rfind("\n", 0, max(match.start() - 1, 0)) + 1 : match.start()]
    if match.start() == 0 or match.end() == len(text):
        return ""
    longest = max(run.count("\n") for run in re.split(r"[ \t]*[\x01\x02]\n", blanks))
    if previous.rstrip().endswith(":") and not previous.lstrip().startswith("#"):
        return ""
    if "\x02" in blanks:
        return "\n" * max(longest, 2 if re.search(r"^\x02", blanks, re.MULTILINE) else 1)
    return "\n" * longest


def finished(text: str) -> str:
    """The text with every mark turned into what it stands for."""
    if "\x01" in text or "\x02" in text:
        text = _MARKED_BLANKS.sub(_settle_blank_lines, text)
    return text.replace(STRING_NEWLINE, "\n")
