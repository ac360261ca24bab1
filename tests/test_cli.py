"""The command line, as a user meets it."""

import json
import os
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from click.testing import CliRunner

from migrate.cli import main
from tests.trees import snapshot, write_tree

CHECKOUT = Path(__file__).parents[1]
PROGRAM = """\
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 2])
w = tf.Variable([[1.0], [2.0]])
loss = tf.reduce_mean(tf.log(1 + tf.square(tf.matmul(x, w))))
train_op = tf.train.AdamOptimizer(0.1).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train_op, {x: [[1, 1]]})
"""
WITH_KAFKA = PROGRAM.replace("w = ", "reader = tf.contrib.kafka.KafkaDataset([])\nw = ")


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path / "project", {"train.py": PROGRAM, "plain.py": "x = 1\n"}))
    return tmp_path / "project"


def tflift(*arguments, expect=0):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False, env={"TFLIFT_DEBUG": "1"})
    assert result.exit_code == expect, result.output
    return result


def test_version():
    assert metadata.version("tflift") in tflift("--version").stdout


def test_help_lists_every_command():
    commands = tflift("--help").stdout.partition("Commands:")[2].strip().splitlines()
    assert [line.split()[0] for line in commands] == [
        "scan",
        "diff",
        "apply",
        "undo",
        "verify",
        "support",
        "explain",
        "completion",
    ]


def test_apply_then_undo_gives_the_same_tree(root):
    before = snapshot(root)
    result = tflift("apply", ".")
    assert result.stdout == ""
    assert "train.py (session): will run" in result.stderr and "1 file rewritten, 1 new" in result.stderr
    assert "tf.GradientTape" in (root / "train.py").read_text()
    assert tflift("diff", "--check", ".").stdout == ""
    assert "Restored train.py" in tflift("undo").stderr
    assert snapshot(root) == before


def test_scan_and_diff_write_nothing(root):
    before = snapshot(root)
    assert "train.py" in tflift("scan", ".").stdout
    assert tflift("diff", ".").stdout == tflift("diff", "--check", "train.py", expect=1).stdout != ""
    assert snapshot(root) == before


def test_the_diff_of_a_subfolder_applies_from_the_working_folder(root, monkeypatch):
    monkeypatch.chdir(root.parent)
    tflift("apply", "project", "--out", "copy")
    assert (root / "train.py").read_text() == PROGRAM
    subprocess.run(["git", "apply"], input=tflift("diff", "project").stdout_bytes, check=True)
    assert snapshot(root) == snapshot(root.parent / "copy")


def test_what_needs_a_person_gives_exit_code_1_and_names_the_entry_point(root):
    write_tree(root, {"streamed.py": WITH_KAFKA})
    stderr = tflift("apply", ".", expect=1).stderr
    assert "streamed.py:4:" in stderr and "T101" in stderr and "KafkaDataset" in stderr
    assert "streamed.py (session): will not run until you mend streamed.py" in stderr
    assert "train.py (session): will run" in stderr
    assert tflift("diff", ".", expect=1).stdout == ""


def test_scan_as_json(root):
    write_tree(root, {"streamed.py": WITH_KAFKA})
    report = json.loads(tflift("scan", "--json", ".", expect=1).stdout)
    assert {file["path"]: file["status"] for file in report["files"]} == {
        "plain.py": "unchanged",
        "streamed.py": "needs a person",
        "tf2_support.py": "new",
        "train.py": "automatic",
    }
    assert {e["path"]: e["complete"] for e in report["entry_points"]} == {
        "streamed.py": False,
        "train.py": True,
    }
    assert [(f["path"], f["line"], f["severity"]) for f in report["findings"]] == [("streamed.py", 4, "todo")]


@pytest.mark.parametrize("content", [b"import tensorflow as tf\nprint('two'\n", b"import tensorflow\n\xff\n"])
def test_a_broken_file_is_reported_and_untouched_and_stops_no_other(root, content):
    write_tree(root, {"broken.py": content})
    assert "broken.py:" in tflift("apply", "broken.py", expect=2).stderr
    assert "1 failed" in tflift("apply", ".", expect=1).stderr
    assert (root / "broken.py").read_bytes() == content
    assert (root / "train.py").read_text() != PROGRAM


def test_a_windows_file_stays_one(root):
    write_tree(root, {"train.py": PROGRAM.replace("\n", "\r\n").encode("utf-8-sig")})
    tflift("apply", "train.py")
    content = (root / "train.py").read_bytes()
    assert content.startswith(b"\xef\xbb\xbf") and b"GradientTape" in content
    assert content.count(b"\n") == content.count(b"\r\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["scan"], "Missing argument"),
        (["diff", "absent.py"], "absent.py: No such file"),
        (["apply", ".", "--out", "plain.py"], "plain.py: exists and is not an empty folder"),
        (["apply", ".", "--tf1-python", "absent/python"], "absent/python: not an executable"),
        (["apply", ".", "--fix", "W201"], "only W202, W203, W204, W208 have a fix"),
        (["undo"], "nothing to undo"),
    ],
)
def test_bad_usage_gives_exit_code_2_and_the_cause(root, arguments, message):
    before = snapshot(root)
    assert message in tflift(*arguments, expect=2).stderr
    assert snapshot(root) == before


def test_rewriting_loads_neither_tensorflow_nor_the_users_code(root, tmp_path):
    write_tree(
        root, dict.fromkeys(["transforms.py", "migrate.py", "train.py"], f"import os; os._exit(9)\n{PROGRAM}")
    )
    launcher = write_tree(tmp_path / "bin", {"launch.py": "from tflift import main\nmain()\n"})
    command = [sys.executable, "-X", "importtime", launcher / "launch.py", "diff", "."]
    environment = {
        **os.environ,
        "PYTHONPATH": f"{root}{os.pathsep}{CHECKOUT}",
        "TFLIFT_CACHE_DIR": str(tmp_path / "cache"),
    }
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-500:]
    loaded = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "migrate.api" in loaded
    assert loaded.isdisjoint({"tensorflow", "keras", "rattler", "migrate.verify"})
    assert not (tmp_path / "cache").exists()
