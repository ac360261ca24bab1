"""A Python file's bytes as text for the rewriter, and migrated text as bytes of the same form."""

from __future__ import annotations

import codecs
import difflib
import re
import tokenize
from collections import Counter
from dataclasses import dataclass

from migrate.errors import Unreadable
from transforms.findings import Finding

LINE_END = re.compile(r"\r\n|\r|\n")
_SAVE_AS_UTF8 = "save it as UTF-8, or declare its encoding"


@dataclass(frozen=True)
class Source:
    """A file as it is on disk, and as the rewriter sees it: `text` has no BOM and `\\n` line ends."""

    raw: bytes
    encoding: str
    text: str

    @classmethod
    def decode(cls, raw: bytes) -> Source:
        """Decodes as Python does. Raises `Unreadable` for what Python would not read."""
        if raw.startswith((b"\xff\xfe", b"\xfe\xff")):
            raise Unreadable("is UTF-16, which Python cannot run", "save it as UTF-8")
        if (at := raw.find(b"\0")) >= 0:
            message = "is a binary file, or damaged: it holds NUL bytes"
            raise Unreadable(message, "restore it, or leave it out with --exclude", _line_at(raw, at))
        try:
            encoding = _encoding(raw)
            return cls(raw, encoding, raw.decode(encoding).replace("\r\n", "\n").replace("\r", "\n"))
        except (SyntaxError, ValueError, LookupError) as error:
            line = _line_at(error.object, error.start) if isinstance(error, UnicodeDecodeError) else 1
            raise Unreadable(f"cannot be decoded: {error}", _SAVE_AS_UTF8, line) from error

    def encode(self, text: str) -> bytes:
        """`text` in this file's encoding. Unchanged lines keep their bytes; new ones end as most do."""
        mark = "".encode(self.encoding)
        old = self.raw.removeprefix(mark).splitlines(keepends=True)
        ends = Counter(end for line in old if (end := line[len(line.rstrip(b"\r\n")) :]))
        usual = max(ends, key=ends.__getitem__, default=b"\n")
        new = self._encoded_lines(text, usual)
        # Lines differ from their plain encoding if ends are mixed, or a character has two codes.
        if (plain := self._encoded_lines(self.text, usual)) != old and len(plain) == len(old):
            matcher = difflib.SequenceMatcher(None, plain, new, autojunk=False)
            for was, now, size in matcher.get_matching_blocks():
                new[now : now + size] = old[was : was + size]
        content = mark + b"".join(new)
        if not content.isascii() and _encoding(content) != self.encoding:
            raise ValueError("its coding line would be lost")
        return content

    def placed(self, finding: Finding) -> Finding:
        """A finding about `text`, at its place in the file on disk."""
        return finding

    def remarks(self, path: str, *, is_changed: bool) -> list[Finding]:
        """What the rewriter cannot know, because it is not in `text`."""
        return []

    def _encoded_lines(self, text: str, end: bytes) -> list[bytes]:
        content = text.encode(self.encoding.removesuffix("-sig"))
        return content.replace(b"\n", end).splitlines(keepends=True)


def _encoding(raw: bytes) -> str:
    """`tokenize` wants the first two lines in UTF-8, but Python lets them be in the declared encoding."""
    mark = codecs.BOM_UTF8 if raw.startswith(codecs.BOM_UTF8) else b""
    head = raw.removeprefix(mark).decode("ascii", errors="replace").encode("ascii", errors="replace")
    return tokenize.detect_encoding(iter((mark + head).splitlines(keepends=True)).__next__)[0]


def _line_at(raw: bytes, offset: int) -> int:
    return raw.count(b"\n", 0, offset) + 1
