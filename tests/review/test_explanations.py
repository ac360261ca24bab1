"""Each example of `tflift explain` does what it says."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrate import api
from migrate.cli import main
from tests.review.projects import PROGRAM, tflift
from tests.trees import write_tree
from transforms.findings import Code

FILE_COMMENT = re.compile(r"# (\w+\.py)(?:, saved as (\S+))?\n")


def run_example(example, root, pythons=None):
    """Writes the example's files over those in `root`, and runs its command."""
    command = "tflift scan ."
    for language, text in re.findall(r"```(\w+)\n(.*?)```", example, re.DOTALL):
        if language == "sh":
            command = re.sub(r"\$(\w+)", lambda name: str(pythons[name[1]]), text)
        else:
            name, encoding = found.groups() if (found := FILE_COMMENT.match(text)) else ("train.py", None)
            write_tree(root, {name: text.encode(encoding or "utf-8")})
    settings, _, arguments = command.partition("tflift ")
    environment = {"TFLIFT_DEBUG": None, **dict(setting.split("=") for setting in settings.split())}
    return CliRunner().invoke(main, [*shlex.split(arguments), "--json"], env=environment)


def codes(result):
    return [finding["code"] for finding in json.loads(result.stdout)["findings"]]


@pytest.mark.parametrize("code", sorted({*Code} - {Code.INTERNAL}, key=str), ids=lambda code: code.value)
def test_before_gives_the_finding_and_after_gives_none(code, root, request):
    page = api.explain(code)
    pythons = {"PYTHON_WITH_TF2": sys.executable}
    if "PYTHON_WITH_TF1" in page.after:
        pythons["PYTHON_WITH_TF1"] = request.getfixturevalue("tf1_python")
    assert set(codes(run_example(page.before, root, pythons))) == {code.value}
    after = run_example(page.after, root, pythons)
    assert (codes(after), after.exit_code) == ([], 0)


def test_the_example_of_an_internal_failure_shows_the_exception(root, monkeypatch):
    monkeypatch.setattr("transforms.editing.Editor.result", lambda *arguments: 1 / 0)
    page = api.explain("E003")
    assert codes(run_example(page.before, write_tree(root, {"train.py": PROGRAM}))) == ["E003"]
    assert isinstance(run_example(page.after, root).exception, ZeroDivisionError)


def test_the_reference_in_the_docs_is_current():
    reference = (Path(__file__).parents[2] / "docs/findings.md").read_text(encoding="utf-8")
    assert reference == tflift("explain", "--all").stdout, "run: tflift explain --all > docs/findings.md"


@pytest.mark.parametrize("name", ["W203", "w203", "updates-never-run"])
def test_explain_takes_a_code_or_a_name(name):
    text = tflift("explain", name).stdout
    assert text.index("moving statistics") < text.index("## Before") < text.index("## After")
    assert "--fix W203" in text


def test_explain_lists_the_codes_and_refuses_others():
    assert [line.split()[0] for line in tflift("explain").stdout.splitlines()] == [c.value for c in Code]
    assert "there is no finding W999" in tflift("explain", "W999", expect=2).stderr
