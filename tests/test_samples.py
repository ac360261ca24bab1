"""The samples migrate completely, and docs/samples.md shows them as they are.

`python -m tests.test_samples` writes the page's excerpts again. Each follows a comment such as
`<!-- after slim: first words ... last words -->`, which names its first and last lines.
"""

import functools
import re
from pathlib import Path
from textwrap import dedent

import pytest

from tests.harness import migrate_fully, read_sources

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "samples.md"
SAMPLES = sorted(script.parent.name for script in ROOT.glob("samples/*/train.py"))
EXCERPT = re.compile(r"(<!-- (before|after) (\w+): (.+?) \.\.\. (.+?) -->\n)(?:```python\n(?s:.*?)```\n)?")


@functools.cache
def versions(sample: str) -> dict[str, str]:
    sources = read_sources(ROOT / "samples" / sample)
    return {"before": sources["train.py"], "after": migrate_fully(sources)["train.py"]}


def excerpt(marker: re.Match[str]) -> str:
    comment, version, sample, first, last = marker.groups()
    lines = rf"^[^\n]*{re.escape(first)}.*?{re.escape(last)}[^\n]*\n"
    found = re.search(lines, versions(sample)[version], re.MULTILINE | re.DOTALL)
    assert found, f"no such lines: {comment}"
    return f"{comment}```python\n# {version.title()}\n{dedent(found[0])}```\n"


def fresh_page() -> str:
    return EXCERPT.sub(excerpt, PAGE.read_text())


@pytest.mark.parametrize("sample", SAMPLES)
def test_sample_migrates_completely(sample):
    assert "tf2_support" in versions(sample)["after"]


def test_the_page_shows_every_sample_before_and_after():
    shown = {(sample, version) for _, version, sample, *_ in EXCERPT.findall(PAGE.read_text())}
    assert shown == {(s, version) for s in SAMPLES if s != "quickstart" for version in ("before", "after")}


def test_the_excerpts_are_what_tflift_writes():
    assert PAGE.read_text() == fresh_page(), "run: python -m tests.test_samples"


if __name__ == "__main__":
    PAGE.write_text(fresh_page())
