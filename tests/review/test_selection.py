"""--select, --ignore, suppression comments and [tool.tflift]."""

import json

import pytest

from migrate import api
from tests.review.projects import FROZEN, PROGRAM, SHARING, WITH_KAFKA, sources, tflift
from tests.trees import write_tree


def scanned(*arguments, expect=0):
    return json.loads(tflift("scan", "--json", *arguments, expect=expect).stdout)


def shown(*arguments, expect=0):
    return [finding["code"] for finding in scanned(*arguments, expect=expect)["findings"]]


@pytest.fixture
def both(root):
    return write_tree(root, {"frozen.py": FROZEN, "streamed.py": WITH_KAFKA})


@pytest.mark.parametrize(
    ("flags", "codes", "exit_code"),
    [
        ("", ["W204", "T101"], 1),
        ("--ignore W204", ["T101"], 1),
        ("--ignore frozen-schedule", ["T101"], 1),
        ("--select t101,W201", ["T101"], 1),
        ("--select W", ["W204"], 1),
        ("--ignore T", ["W204"], 1),
        ("--ignore ALL", [], 1),
        ("--ignore W --select W204", ["W204"], 1),
        ("--ignore W204 --select W", [], 1),
        ("--ignore T101", ["W204"], 0),
    ],
)
def test_a_todo_passes_only_if_it_is_ignored_by_its_own_code(both, flags, codes, exit_code):
    report = scanned(".", *flags.split(), expect=exit_code)
    assert [finding["code"] for finding in report["findings"]] == codes
    assert len(report["hidden_findings"]) == 2 - len(codes)
    assert not report["complete"]
    assert {entry["path"]: entry["runs"] for entry in report["entry_points"]}["streamed.py"] is False


def test_what_is_hidden_is_still_counted_and_still_written(both):
    assert "1 TODO (1 not shown)" in tflift("diff", ".", "--select", "W", expect=1).stderr
    ignoring = tflift("diff", ".", "--ignore", "T101,W204")
    assert "1 TODO (1 ignored), 1 warning (1 ignored)" in ignoring.stderr
    assert "streamed.py (session): will not run" in ignoring.stderr
    assert ignoring.stdout == tflift("diff", ".", expect=1).stdout


def test_an_error_is_never_hidden(root):
    write_tree(root, {"train.py": PROGRAM, "broken.py": "# tflift: ignore-file[E002]\nimport tensorflow(\n"})
    assert shown(".", "--select", "W", "--ignore", "ALL", expect=1) == ["E002"]
    assert "exclude the file instead" in tflift("scan", ".", "--ignore", "E002", expect=2).stderr


@pytest.mark.parametrize(
    ("old", "new", "is_hidden"),
    [
        ("decay(", "decay(  # tflift: ignore[W204]", True),
        ("0.5)", "0.5)  # noqa  # tflift: ignore[W201, frozen-schedule] on purpose", True),
        ("0.5)", "0.5)  # tflift: ignore", True),
        ("rate = ", "# tflift: ignore[W204]\nrate = ", True),
        ("import", "# tflift: ignore-file[W204]\nimport", True),
        ("0.5)", "0.5)  # tflift: ignore[W203]", False),
        ("0.5)", "0.5)  # tflift: ignore W203", False),
        ("global_step()", "global_step()  # tflift: ignore[W204]", False),
        ("0.5)", '0.5, name="# tflift: ignore[W204]")', False),
    ],
)
def test_a_comment_holds_for_its_statement(root, old, new, is_hidden):
    write_tree(root, {"train.py": FROZEN.replace(old, new)})
    assert shown(".") == ([] if is_hidden else ["W204"])


def test_a_comment_waives_a_todo_only_by_its_code_and_outlasts_the_migration(root):
    write_tree(root, {"train.py": WITH_KAFKA.replace("([])", "([])  # tflift: ignore")})
    assert shown(".", expect=1) == ["T101"]
    write_tree(root, {"train.py": WITH_KAFKA.replace("([])", "([])  # tflift: ignore[T101]")})
    plan = api.plan(".")
    assert plan.passes and not plan.complete and not plan.findings
    assert "will not run" in tflift("apply", ".").stderr
    assert "1 TODO (1 ignored)" in tflift("diff", "--check", ".").stderr


def test_settings_are_found_above_the_paths_and_flags_win(both, monkeypatch):
    write_tree(both, {"pyproject.toml": '[tool.tflift]\nignore = ["W204"]\nexclude = ["stream*"]\n'})
    monkeypatch.chdir(both.parent)
    assert shown("project") == shown("project/frozen.py") == []
    assert shown("project", "--select", "W204") == ["W204"]
    assert shown("project", "--isolated", expect=1) == ["W204", "T101"]
    assert api.plan("project", settings=api.Settings.load(["project"])).findings == ()


def test_an_excluded_path_stays_excluded_from_any_folder_and_beside_the_flag(root, monkeypatch):
    programs = dict.fromkeys(["src/old/a.py", "src/b.py", "src/c.py"], PROGRAM)
    write_tree(root, {**programs, "pyproject.toml": '[tool.tflift]\nexclude = ["src/old"]\n'})
    write_tree(root, {"src/pyproject.toml": "[project]\nname = 'inner'\n"})
    monkeypatch.chdir(root / "src")
    assert "excluded by [tool.tflift]" in tflift("apply", "old/a.py").stderr
    tflift("apply", ".", "--exclude", "b.py")
    assert [name for name in programs if sources(root)[name] != PROGRAM.encode()] == ["src/c.py"]


def test_xla_and_fix_come_from_the_settings_unless_a_flag_says_otherwise(root):
    write_tree(root, {"train.py": FROZEN})
    plain, asked = (tflift("diff", ".", *flags).stdout for flags in ([], ["--xla", "--fix", "W204"]))
    write_tree(root, {"pyproject.toml": '[tool.tflift]\nxla = true\nfix = ["W204"]\n'})
    assert tflift("diff", ".").stdout == asked != plain
    assert tflift("diff", ".", "--no-xla", "--fix", "W203").stdout == plain


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[tool.tflift\n", "line 1"),
        ("[tool]\ntflift = 1\n", "must be a table"),
        ("[tool.tflift]\nexlude = []\n", "no setting 'exlude'"),
        ("[tool.tflift]\ntf1-python = './run'\n", "no setting 'tf1-python'"),
        ("[tool.tflift]\nexclude = 'old'\n", "exclude must be a list of strings"),
        ("[tool.tflift]\nxla = 'no'\n", "xla must be true or false"),
        ("[tool.tflift]\nignore = ['W999']\n", "no finding W999"),
        ("[tool.tflift]\nfix = ['W']\n", "cannot fix W"),
    ],
)
def test_bad_settings_are_named_with_the_cause(root, text, cause):
    write_tree(root, {"train.py": PROGRAM, "pyproject.toml": text})
    stderr = tflift("apply", ".", expect=2).stderr
    assert str(root / "pyproject.toml") in stderr and cause in stderr
    assert (root / "train.py").read_text() == PROGRAM


def test_excluding_a_module_that_the_program_needs_does_not_pass_for_complete(root):
    script = PROGRAM.replace("\n\n", "\n\nimport model\n", 1) + "print(model.get_loss)\n"
    write_tree(root, {"train.py": script, "model.py": SHARING["model.py"]})
    stderr = tflift("scan", ".", "--exclude", "model.py", "--json", expect=1).stderr
    assert "train.py:3:1: T111 model.py is still TF1" in stderr and "will not run" in stderr


def test_a_comment_works_in_a_notebook_and_in_a_file_that_was_not_given(root):
    def notebook(code):
        cell = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None, "source": code}
        return json.dumps({"cells": [cell], "metadata": {}, "nbformat": 4, "nbformat_minor": 4}, indent=1)

    for comment, codes in (("", ["W204", "W220"]), ("  # tflift: ignore", [])):
        files = {
            "a.ipynb": notebook(FROZEN.replace("0.5)", f"0.5){comment}")),
            "b.py": f"import model{comment}\n",
        }
        write_tree(root, {"model.py": SHARING["model.py"], **files})
        assert shown("a.ipynb", "model.py") == codes
