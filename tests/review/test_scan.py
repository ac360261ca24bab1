"""What `scan` says of each entry point, and of the files around one that is given."""

import dataclasses
import json

import click

from migrate import api, report
from migrate.review import overview
from tests.review.projects import FROZEN, PROGRAM, SHARING, WITH_KAFKA, tflift
from tests.trees import write_tree

REFUSED = PROGRAM.replace("{x:", "{input():")


def blocks(text):
    """The rows under each heading, by the heading's first word."""
    parts = [part.splitlines() for part in text.strip().split("\n\n")]
    return {head.split()[0]: [(row[:17].strip(), row[18:]) for row in rows] for head, *rows in parts}


def test_each_entry_point_has_what_is_automatic_and_what_needs_a_person(root):
    write_tree(
        root, {**SHARING, "sub/frozen.py": FROZEN, "streamed.py": WITH_KAFKA, "broken.py": "tf.log(\n"}
    )
    stdout = tflift("scan", ".", expect=1).stdout
    found = {name: [row for row in rows if row[0] != "model"] for name, rows in blocks(stdout).items()}
    assert "tune.py (session): will run" in stdout and "streamed.py (session): will not run" in stdout
    assert [(label, text.partition(":")[0]) for label, text in found["tune.py"]] == [
        ("automatic", "model.py"),
        ("automatic", "tune.py"),
        ("new", "tf2_support.py"),
    ]
    assert "placeholders, sessions" in found["tune.py"][1][1]
    assert ("needs a person", "streamed.py: T101 at line 4") in found["streamed.py"]
    assert found["sub/frozen.py"][1:] == [
        ("new", "sub/tf2_support.py"),
        ("warnings", "sub/frozen.py: W204 at line 7"),
    ]
    assert found["Other"] == [("failed", "broken.py: E002 at line 1")]


def test_a_program_that_only_gets_a_todo_has_nothing_automatic(root):
    write_tree(root, {"train.py": REFUSED})
    assert [*blocks(tflift("scan", ".", expect=1).stdout).values()] == [
        [("needs a person", "train.py: T104 at line 11")]
    ]


def test_json_has_the_same_for_each_entry_point(root):
    write_tree(root, {**SHARING, "streamed.py": WITH_KAFKA})
    entries = {
        e["path"]: e for e in json.loads(tflift("scan", "--json", ".", expect=1).stdout)["entry_points"]
    }
    assert entries["train.py"]["automatic"] == ["model.py", "tf2_support.py", "train.py"]
    assert entries["train.py"]["needs_a_person"] == []
    assert [(f["code"], f["line"]) for f in entries["streamed.py"]["needs_a_person"]] == [("T101", 4)]


def test_each_model_stands_under_the_entry_points_that_use_it_with_its_form_and_why(root):
    plan = api.plan(write_tree(root, {**SHARING, "alone.py": PROGRAM}))
    plan = dataclasses.replace(plan, models=(api.ModelForm("model.py", "net", False, "its depth is a flag"),))
    found = blocks(click.unstyle("\n".join(overview.lines(plan))))
    row = ("model", "model.py: net is lazy (its depth is a flag)")
    assert [name for name, rows in found.items() if row in rows] == ["train.py", "tune.py"]
    assert [[m["form"] for m in e["models"]] for e in report.as_json(plan)["entry_points"]] == [
        [],
        ["lazy"],
        ["lazy"],
    ]


def test_one_file_brings_its_imports_and_names_the_scripts_that_would_break(root):
    others = {
        "tools/plot.py": "import os\n\ndef main():\n    from tune import (\n        x)\n",
        "tools/unrelated.py": "import models\nmodel = 1  # import model\n",
        "own/model.py": "",
        "own/use.py": "import model\n",
    }
    write_tree(root, {**SHARING, **others})
    assert "Imported, and must change with it: model.py" in tflift("diff", "train.py").stderr
    found = json.loads(tflift("scan", "--json", "train.py").stdout)
    assert found["also_changed"] == ["model.py"]
    assert [(f["path"], f["line"], f["code"]) for f in found["findings"]] == [
        ("tools/plot.py", 4, "W220"),
        ("tune.py", 3, "W220"),
    ]
    assert all("model.py" in finding["message"] for finding in found["findings"])
    for arguments in (["scan", "."], ["apply", "train.py", "--out", "../copy"]):
        assert "W220" not in tflift(*arguments).stderr
    assert "with it" not in tflift("scan", ".").stderr
