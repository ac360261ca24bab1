"""Which findings are shown: `--select`, `--ignore` and `# tflift: ignore[CODE]`.

Hiding a finding changes the report, never the migration. An error cannot be hidden. A hidden TODO still
fails the run, unless it is waived: ignored by its own code.
"""

from __future__ import annotations

import contextlib
import functools
import io
import re
import tokenize
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from migrate.errors import InputError
from transforms.findings import Code, Finding, Severity

_COMMENT = re.compile(r"#\s*tflift:\s*ignore(?P<file>-file)?(?:\s*\[(?P<names>[^\]]*)\]|\s*(?:#|$))")
_NOT_CODE = (tokenize.NL, tokenize.COMMENT, tokenize.INDENT, tokenize.DEDENT)
_WHOLE_FILE = 0


def split_names(lists: Iterable[str]) -> list[str]:
    return [name for names in lists for name in names.replace(",", " ").split()]


def code_called(name: str) -> Code | None:
    """By its code or its name: `W203` or `updates-never-run`."""
    return next((code for code in Code if name.lower() in (code.value.lower(), code.slug)), None)


def codes_named(lists: Iterable[str]) -> frozenset[Code]:
    """Also takes the start of a code, such as `W` or `T10`, and `ALL`."""
    found: set[Code] = set()
    for name in split_names(lists):
        start = "" if name.upper() == "ALL" else name.upper()
        codes = {code for code in Code if code.value.startswith(start) or code.slug == name.lower()}
        if not codes:
            raise InputError(f"there is no finding {name}; `tflift explain` lists them")
        found |= codes
    return frozenset(found)


@dataclass(frozen=True)
class Selection:
    shown: frozenset[Code]
    waived: frozenset[Code]

    @classmethod
    def of(cls, select: Iterable[str], ignore: Iterable[str]) -> Selection:
        """Where both match a code, the more exact one decides, and `ignore` wins a tie."""
        select, ignore = split_names(select), split_names(ignore)
        errors = codes_named(["E"])
        for name in ignore:
            if codes_named([name]) <= errors:
                raise InputError(f"{name} is an error, which cannot be ignored; exclude the file instead")
        wanted, unwanted = _exactness(select or ["ALL"]), _exactness(ignore)
        shown = {code for code in wanted if wanted[code] > unwanted.get(code, -1)}
        return cls(errors | shown, frozenset(filter(None, map(code_called, ignore))))

    def waives(self, finding: Finding, text: str) -> bool:
        """`text` is that of the finding's file."""
        if finding.code.severity is Severity.ERROR:
            return False
        comments = _suppressed(text)
        return finding.code in self.waived.union(*(comments.get(n, ()) for n in (finding.line, _WHOLE_FILE)))


def _exactness(names: list[str]) -> dict[Code, int]:
    levels: dict[Code, int] = {}
    for name in names:
        level = 0 if name.upper() == "ALL" else min(len(name), len("W203"))
        levels |= {code: max(level, levels.get(code, 0)) for code in codes_named([name])}
    return levels


@functools.lru_cache(maxsize=8)
def _suppressed(text: str) -> dict[int, set[Code]]:
    """By line. A comment holds for the statement that it is in or above; of a block, for the head only."""
    found: dict[int, set[Code]] = defaultdict(set)
    pending: set[Code] = set()
    first = 0
    if "tflift:" not in text:
        return found
    with contextlib.suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(text).readline):
            if token.type == tokenize.COMMENT and (comment := _COMMENT.search(token.string)):
                (found[_WHOLE_FILE] if comment["file"] else pending).update(_listed(comment["names"]))
            elif token.type == tokenize.NEWLINE:
                for line in range(first, token.end[0] + 1) if first else ():
                    found[line] |= pending
                pending, first = set(), 0
            elif token.type not in _NOT_CODE:
                first = first or token.start[0]
    return found


def _listed(names: str | None) -> Iterable[Code]:
    """A comment without codes hides warnings only."""
    return codes_named(["W"]) if names is None else filter(None, map(code_called, split_names([names])))
