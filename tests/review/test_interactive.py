"""No answer to `apply --interactive` leaves a program half migrated."""

import itertools
import re
import shutil

import pytest

from migrate import api
from tests.review.projects import PROGRAM, SHARING, WITH_KAFKA, sources, tflift
from tests.trees import write_tree

USES_DATA = "import data\n" + PROGRAM
FILES = {**SHARING, "alone.py": USES_DATA, "data.py": "SIZE = 1\n", "sub/other.py": USES_DATA}
GROUPS = [
    {"alone.py", "tf2_support.py"},
    {"model.py", "train.py", "tune.py", "tf2_support.py"},
    {"sub/other.py", "sub/tf2_support.py"},
]


def written(root):
    return {name for name, content in sources(root).items() if content.decode() != FILES.get(name)}


def definitions(content):
    return set(re.findall(rb"^ *(?:def|class) \w+", content, re.MULTILINE))


def test_programs_are_grouped_only_by_the_files_that_change(root):
    groups = api.plan(write_tree(root, FILES)).groups
    assert [{change.path for change in group.changes} for group in groups] == GROUPS


def test_a_shared_module_without_tensorflow_joins_programs_if_it_changes(root):
    groups = api.plan(write_tree(root, FILES | {"data.py": "print 'loading'\n"})).groups
    assert [{change.path for change in group.changes} for group in groups] == [
        {"data.py", *GROUPS[0], *GROUPS[2]},
        GROUPS[1],
    ]


def test_a_module_found_through_sys_path_goes_with_its_script(root):
    script = "import sys\nsys.path.append('../lib')\n" + SHARING["train.py"]
    [group] = api.plan(write_tree(root, {"bin/train.py": script, "lib/model.py": SHARING["model.py"]})).groups
    assert {change.path for change in group.changes} == {"bin/train.py", "bin/tf2_support.py", "lib/model.py"}


def test_every_choice_writes_whole_groups_and_the_rest_can_follow(root, tmp_path):
    whole = shutil.copytree(write_tree(root, FILES), tmp_path / "whole")
    api.plan(whole).apply()
    for answers in itertools.product("yn", repeat=3):
        tflift("apply", "-i", ".", typed="\n".join(answers) + "\n", expect=int("n" in answers))
        chosen = [group for group, answer in zip(GROUPS, answers, strict=True) if answer == "y"]
        assert written(root) == set().union(*chosen)
        tflift("apply", ".")
        now, wanted = sources(root), sources(whole)
        # A support file that grows later keeps more than the programs use.
        assert definitions(now.pop("tf2_support.py")) >= definitions(wanted.pop("tf2_support.py"))
        assert now == wanted
        for _ in set(answers):
            tflift("undo")
        assert not written(root)


@pytest.mark.parametrize(("typed", "chosen"), [("n\na\n", [1, 2]), ("what\n\nd\nyes\nq\n", [0])])
def test_all_quit_diff_and_help(root, typed, chosen):
    result = tflift("apply", "--interactive", str(write_tree(root, FILES)), typed=typed, expect=1)
    assert written(root) == set().union(*(GROUPS[index] for index in chosen))
    assert "+++ b/alone.py" in result.stdout and "Group 3" not in result.stderr
    assert (
        ("+++ b/tf2_support.py" in result.stdout) == ("leave it as it is" in result.stderr) == ("d" in typed)
    )


def test_input_that_ends_early_writes_nothing(root):
    result = tflift("apply", "-i", str(write_tree(root, FILES)), typed="y\n", expect=2)
    assert "nothing was written" in result.stderr and not written(root)


def test_a_group_shows_its_findings_and_one_that_is_left_is_not_said_to_run(root):
    write_tree(root, {"a.py": PROGRAM, "b.py": WITH_KAFKA, "c.py": PROGRAM})
    _, first, second, third = tflift("apply", "-i", ".", typed="y\nn\nn\n", expect=1).stderr.split("Group")
    assert "T101" in second and "b.py (session): will not run" in second and "T101" not in first + third
    summary = third.partition("Left as it was: b.py, c.py\n")[2]
    assert "a.py (session): will run" in summary and "c.py" not in summary


def test_a_script_that_would_break_is_named_before_the_question_and_only_if_it_would(root):
    write_tree(root, SHARING)
    asked, _, summary = tflift("apply", "-i", "train.py", typed="n\n", expect=1).stderr.partition(
        "Apply this"
    )
    assert "tune.py:3:1: W220" in asked and "W220" not in summary
