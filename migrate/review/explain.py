"""The explanation of each finding. One page each serves `tflift explain`, docs/findings.md and the tests."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

from transforms.findings import Code
from transforms.options import FIXABLE

_PAGES = Path(__file__).with_name("explanations")
_INTRODUCTION = """\
# Findings

<!-- Made from migrate/review/explanations/ by `tflift explain --all > docs/findings.md`. -->

A finding reads `path:line:column: CODE what; next step`, at a line of the file as tflift read it.
`tflift explain CODE` prints its section of this page.
[migrating.md](migrating.md#hiding-findings) says how to hide a finding.

| Letter | Means | Exit code |
|---|---|---|
| E | An error. The file is untouched, with the programs that import it | 1 |
| T | Left for a person, under a `# TODO(tflift)` comment | 1 |
| W | A warning, mostly of a bug in the original. Mend it in the TF1 code, then migrate | 0 |

In each example, "before" gives the finding, and "after" is the same TF1 program once it is mended.
"""


@dataclass(frozen=True)
class Explanation:
    code: Code
    title: str
    reason: str  # Markdown, as are the examples
    before: str
    after: str

    def markdown(self, level: int = 1) -> str:
        heading = "#" * level
        fix = f"`--fix {self.code.value}` mends it during the migration." if self.code in FIXABLE else ""
        parts = [
            f"{heading} {self.code.value} {self.code.slug}",
            f"**{self.title}.** {self.reason}",
            fix,
            *(f"{heading}# Before", self.before, f"{heading}# After", self.after),
        ]
        return "\n\n".join(filter(None, parts)) + "\n"


def explanation(code: Code) -> Explanation:
    text = (_PAGES / f"{code.value}.md").read_text(encoding="utf-8")
    head, before, after = re.split(r"^## (?:Before|After)$", text, flags=re.MULTILINE)
    title, _, reason = head.removeprefix("# ").partition("\n")
    return Explanation(code, title, reason.strip(), before.strip(), after.strip())


def listing() -> list[str]:
    width = max(len(code.slug) for code in Code)
    return [f"{code.value}  {code.slug:<{width}}  {explanation(code).title}" for code in Code]


def reference() -> str:
    """The text of docs/findings.md."""
    pages = [explanation(code) for code in Code]
    rows = [
        f"| [{page.code.value}](#{page.code.value.lower()}-{page.code.slug}) | {page.title} | "
        f"{'yes' if page.code in FIXABLE else ''} |\n"
        for page in pages
    ]
    table = "".join(["| Code | Finding | `--fix` |\n|---|---|---|\n", *rows])
    return "\n".join([_INTRODUCTION, table, *(page.markdown(level=2) for page in pages)])
