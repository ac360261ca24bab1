"""Files as people have them give the same result as clean ones, and bad ones are named and left alone."""

import ast
import functools
import os
import re
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest

from migrate import api, limits
from tests import forms
from tests.harness import PROGRAMS, assert_migrates, copy_program, expected_results, read_sources
from tests.review.projects import tflift
from tests.running import runner
from tests.trees import snapshot, write_tree
from transforms import engine
from transforms.engine import migrate

SAMPLE = (Path(__file__).parents[1] / "samples/quickstart/train.py").read_text()
MODEL = """\
import tensorflow as tf

def loss_of(x):
    return tf.reduce_mean(tf.log(1 + tf.square(tf.layers.dense(x, 1))))
"""
TRAIN = """\
import tensorflow as tf
import model

x = tf.placeholder(tf.float32, [None, 2])
train_op = tf.train.AdamOptimizer(0.1).minimize(model.loss_of(x))
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train_op, {x: [[1, 1]]})
"""
CONFLICT = "<<<<<<< HEAD\nrate = 1\n=======\nrate = 2\n>>>>>>> faster\n"


@pytest.fixture
def root(tmp_path, monkeypatch):
    """A program of two files, and an unrelated one."""
    files = {"app/train.py": TRAIN, "app/model.py": MODEL, "other/train.py": SAMPLE}
    monkeypatch.chdir(write_tree(tmp_path / "project", files))
    return tmp_path / "project"


@functools.cache
def migrated(text):
    return migrate({"train.py": text}).outputs["train.py"]


def is_migrated(file):
    return not re.search(rb"tf\.(Session|layers)", file.read_bytes())


@functools.cache
def unrefined_statements(text):
    """Refinements and the order of imports follow the look of a file, so they are left out."""
    with mock.patch.object(engine, "refine"):
        body = ast.parse(migrate({"train.py": text}).outputs["train.py"]).body
    imports = [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    return sorted(map(ast.unparse, imports)) + [ast.unparse(node) for node in body if node not in imports]


@pytest.mark.parametrize("layout", forms.LAYOUTS)
@pytest.mark.parametrize("name", ["actor_critic", "session_grad_accumulation", "model_fn_callable_lambda"])
def test_a_layout_gives_the_same_program_as_the_clean_file(name, layout):
    clean = read_sources(PROGRAMS / name)["train.py"]
    odd = forms.LAYOUTS[layout](clean)
    assert odd != clean and ast.dump(ast.parse(odd)) == ast.dump(ast.parse(clean))
    assert unrefined_statements(odd) == unrefined_statements(clean)


def test_a_file_with_every_layout_at_once_trains_as_the_clean_one(tmp_path):
    text = read_sources(copy_program("session_grad_accumulation", tmp_path))["train.py"]
    for layout in ("tabs", "one-line blocks", "semicolons", "form feeds", "no final newline"):
        text = forms.LAYOUTS[layout](text)
    assert_migrates(write_tree(tmp_path, {"train.py": text}), expected_results("session_grad_accumulation"))


@pytest.mark.parametrize("unit", ["\t", "  "])
def test_new_code_is_indented_as_the_file_is(unit):
    output = migrated(forms.indented_by(unit)(SAMPLE))
    assert forms.indented_by(unit)(output) == output


def test_form_feeds_and_a_missing_final_newline_are_kept():
    text = forms.with_form_feeds(SAMPLE).rstrip("\n")
    assert migrated(text).count("\f") == text.count("\f") and not migrated(text).endswith("\n")


@pytest.mark.parametrize("form", forms.ENCODINGS)
def test_encoding_line_ends_and_mode_are_kept_under_an_odd_name(tmp_path, form):
    name = "mod\u00e8les \u8bad/entra\u00eene 1.py"
    saved = forms.ENCODINGS[form]
    write_tree(tmp_path, {name: saved(SAMPLE)})
    (tmp_path / name).chmod(0o750)
    before = snapshot(tmp_path)
    api.plan(tmp_path).apply()
    assert snapshot(tmp_path)[name] == (before[name][0], saved(migrated(SAMPLE)))
    assert not api.plan(tmp_path).changes
    api.undo(tmp_path)
    assert snapshot(tmp_path) == before


def test_with_mixed_line_ends_the_lines_that_stay_keep_theirs(tmp_path):
    old = forms.with_mixed_line_ends(SAMPLE)
    api.plan(write_tree(tmp_path, {"train.py": old})).apply()
    new = (tmp_path / "train.py").read_bytes()
    assert new.replace(b"\r\n", b"\n").decode() == migrated(SAMPLE)
    assert old[old.index(b"BATCH_SIZE =") : old.index(b"\ndef network")].rstrip() in new


def test_a_name_that_is_not_utf_8_is_migrated(root):
    name = os.fsdecode(b"other/entra\xeene.py")
    try:
        (root / "other/train.py").rename(root / name)
    except OSError:
        pytest.skip("this file system takes only UTF-8")
    before = snapshot(root)
    for command in (["scan"], ["scan", "--json"], ["diff"], ["apply"]):
        tflift(*command, ".")
    assert is_migrated(root / name)
    tflift("undo")
    assert snapshot(root) == before


BAD = {
    "syntax error": (lambda text: text + "def broken(:\n", "E002 this is not valid Python"),
    "merge markers": (lambda text: text + CONFLICT, "E002 has merge conflict markers"),
    "binary": (lambda text: text.encode() + bytes(range(256)), "E001 is a binary file"),
    "undecodable": (lambda text: text.encode() + b"name = '\xe9'\n", "E001 cannot be decoded"),
    "utf-16": (lambda text: text.encode("utf-16"), "E001 is UTF-16"),
    "too large": (
        lambda text: text + "#" * limits.MAX_CODE_BYTES,
        "E001 is too large: over the limit of 5 MB",
    ),
    "too deep": (lambda text: text + "n = 1" + " + 1" * limits.MAX_DEPTH, "E001 is nested too deeply"),
    "read-only": (lambda text: text, "E001 is read-only"),
}


@pytest.mark.parametrize("bad", ["app/train.py", "app/model.py"])
@pytest.mark.parametrize("kind", BAD)
def test_a_bad_file_is_named_and_holds_back_its_program_and_no_other(root, kind, bad):
    damage, cause = BAD[kind]
    write_tree(root, {bad: damage((root / bad).read_text())})
    (root / bad).chmod(0o444 if kind == "read-only" else 0o644)
    before = snapshot(root / "app")
    stderr = tflift("apply", ".", expect=1).stderr
    assert any(line.startswith(f"{bad}:") and cause in line for line in stderr.splitlines()), stderr
    assert "app/train.py (session): will run" not in stderr
    assert snapshot(root / "app") == before
    assert is_migrated(root / "other/train.py") and (root / "other/tf2_support.py").exists()


def test_a_read_only_script_holds_back_all_that_share_a_changed_module_with_it(root):
    write_tree(root, {"app/resume.py": TRAIN, "app/alone.py": SAMPLE, "app/settings.py": "RATE = 1\n"})
    for name in ("resume.py", "settings.py"):
        (root / "app" / name).chmod(0o444)
    plan = api.plan(".")
    assert [change.path for change in plan.changes if "app" in change.path] == [
        "app/alone.py",
        "app/tf2_support.py",
    ]
    assert [(finding.path, finding.code.value) for finding in plan.findings] == [
        ("app/model.py", "T111"),
        ("app/resume.py", "E001"),
        ("app/train.py", "T111"),
    ]


def test_a_read_only_folder_holds_back_its_files(root):
    (root / "app").chmod(0o555)
    before = snapshot(root / "app")
    assert "app/train.py:1:1: E001 is in a read-only folder" in tflift("apply", ".", expect=1).stderr
    assert snapshot(root / "app") == before and is_migrated(root / "other/train.py")


def test_a_wholly_read_only_tree_can_be_previewed_and_copied_but_not_applied(root, tmp_path):
    patch = tflift("diff", ".").stdout
    for file in root.rglob("*.py"):
        file.chmod(0o444)
    before = snapshot(root)
    assert tflift("diff", ".").stdout == patch
    assert "model.py is read-only; nothing was changed" in tflift("apply", ".", expect=2).stderr
    tflift("apply", ".", "--out", str(tmp_path / "copy"))
    assert snapshot(root) == before and is_migrated(tmp_path / "copy/app/model.py")


@pytest.mark.parametrize("given", [["."], ["app/train.py", "app/model.py", "other"]])
def test_a_module_that_is_a_link_out_of_the_project_holds_back_its_program(root, tmp_path, given):
    (root / "app/model.py").rename(tmp_path / "model.py")
    (root / "app/model.py").symlink_to(tmp_path / "model.py")
    before = snapshot(root / "app")
    assert "app/model.py:1:1: E001 is a link to" in tflift("apply", *given, expect=1).stderr
    assert snapshot(root / "app") == before and (root / "app/model.py").is_symlink()
    assert is_migrated(root / "other/train.py") and sorted(os.listdir(tmp_path)) == ["model.py", "project"]


def test_a_linked_folder_outside_is_not_searched_and_not_written_to(root, tmp_path):
    outside = write_tree(tmp_path / "outside", {"model.py": MODEL, "script.py": SAMPLE})
    (root / "app/model.py").unlink()
    (root / "app/nets").symlink_to(outside)
    write_tree(root, {"app/train.py": TRAIN.replace("import model", "from nets import model")})
    before = snapshot(outside)
    stderr = tflift("apply", ".", expect=1).stderr
    assert "app/nets/model.py:1:1: E001 is a link to" in stderr and "script.py" not in stderr
    assert snapshot(outside) == before and not is_migrated(root / "app/train.py")


def test_links_within_the_project_stay_links_and_their_files_are_migrated_once(root):
    expected = {change.path: change.after for change in api.plan(".").changes}
    (root / "lib").mkdir()
    (root / "app/model.py").rename(root / "lib/net.py")
    (root / "app/model.py").symlink_to("../lib/net.py")
    (root / "run.py").symlink_to("other/train.py")
    expected["lib/net.py"] = expected.pop("app/model.py")
    before, plan = snapshot(root), api.plan(".")
    assert {change.path: change.after for change in plan.changes} == expected and not plan.findings
    assert [len(group.changes) for group in plan.groups] == [3, 2]
    plan.apply()
    assert (root / "app/model.py").is_symlink() and (root / "run.py").is_symlink()
    assert tflift("diff", ".").stdout == ""
    api.undo(root)
    assert snapshot(root) == before


def test_a_linked_module_that_two_programs_need_changed_in_two_ways_is_refused(root):
    model = MODEL + "\ndef update(loss):\n    return tf.train.AdamOptimizer(0.1).minimize(loss)\n"
    uses_update = TRAIN.replace("tf.train.AdamOptimizer(0.1).minimize", "model.update")
    write_tree(root, {"app/model.py": model, "twin/train.py": uses_update})
    (root / "twin/model.py").symlink_to("../app/model.py")
    plan = api.plan(".")
    assert [change.path for change in plan.changes] == ["other/tf2_support.py", "other/train.py"]
    assert any("their programs need different changes" in finding.message for finding in plan.findings)


HUGE = {
    "sparse.py": ("too large", None),
    "sparse.ipynb": ("too large", None),
    "dense.py": ("1,000,000 tokens", "x = [" + "1," * 2_000_000 + "]"),
    "sum.py": ("nested too deeply", "x = 1" + "+1" * 400_000),
    "signs.py": ("nested too deeply", "x = " + "-" * 100_000 + "1"),
    "calls.py": ("nested too deeply", "x = f" + ".g()" * 20_000),
    "elifs.py": ("nested too deeply", "if x: pass\n" + "elif x: pass\n" * 20_000),
    "brackets.py": ("too many nested parentheses", "x = " + "(" * 100_000 + ")" * 100_000),
    "blocks.py": ("too many levels of indentation", "".join(" " * n + "if x:\n" for n in range(1000))),
    "arrays.ipynb": ("not a notebook", "[" * 100_000),
}


def test_files_past_the_limits_are_refused_within_1_gb(root):
    for name, (_, text) in HUGE.items():
        with open(root / name, "w") as file:
            file.write(text) if text else file.truncate(4 << 30)
    limited = (
        "import resource as r; r.setrlimit(r.RLIMIT_AS, (1 << 30, 1 << 30)); import tflift; tflift.main()"
    )
    command = [sys.executable, "-c", limited, "apply", root]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], capture_output=True, text=True)
    assert done.returncode == 1 and "Traceback" not in done.stderr
    for name, (cause, _) in HUGE.items():
        assert any(f"/{name}:" in line and cause in line for line in done.stderr.splitlines()), name
    assert is_migrated(root / "app/train.py")


LONG = {
    "sum": {"model.py": MODEL.replace("1 + ", "x[0, 0] + " * (limits.MAX_DEPTH - 20))},
    "elifs": {
        "model.py": MODEL + "if x: y = tf.log(1.0)\n" + "elif x: y = tf.log(2.0)\n" * (limits.MAX_DEPTH - 20)
    },
    "call chain": {
        "model.py": MODEL.replace("loss_of", "f0")
        + "".join(f"def f{n + 1}(x):\n    return f{n}(x) + tf.log(2.0)\n" for n in range(1000))
        + "loss_of = f1000\n"
    },
    "chain of models": {
        "model.py": MODEL.replace("loss_of", "f0")
        + "".join(f"def f{n + 1}(x):\n    return f{n}(x)\n" for n in range(300))
        + "def loss_of(x):\n    return f300(x)\n"
    },
    "import cycle": {
        "model.py": "import m0\ndef loss_of(x):\n    return m0.loss_of(x)\n",
        **{f"m{n}.py": f"import m{n + 1}\n" for n in range(1, 150)},
        "m0.py": "import m1\n" + MODEL,
        "m150.py": "import model, m0\n",
    },
}


@pytest.mark.parametrize("shape", LONG)
def test_long_chains_and_cycles_are_ordinary(root, shape):
    plan = api.plan(write_tree(root / "app", LONG[shape]))
    assert not plan.findings
    assert b"GradientTape" in {change.path: change.after for change in plan.changes}["train.py"]
    assert not any(b"tf.log(" in c.after or b"tf.layers" in c.after for c in plan.changes if c.before)


def test_an_update_at_the_end_of_a_long_call_chain_still_runs(tmp_path, tf1_python):
    chain = "".join(f"def f{n + 1}(x):\n    return f{n}(x)\n" for n in range(100))
    program = f"""\
import tensorflow as tf
def f0(x):
    count = tf.get_variable("count", initializer=0.0, trainable=False)
    tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, tf.assign_add(count, 1.0))
    return tf.square(x * tf.get_variable("w", initializer=2.0)) + count
{chain}
x = tf.placeholder(tf.float32, [])
loss = f100(x)
updates = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train_op, {{x: 1}})
        sess.run(updates)
        print("RESULT", sess.run(loss, {{x: 1}}))
"""
    write_tree(tmp_path, {"train.py": program})
    assert_migrates(tmp_path, runner(tf1_python).run(tmp_path).results())


@pytest.mark.parametrize("given", [".", "app/train.py"])
@pytest.mark.parametrize("link", ["app/model.py", "app/nets"])
def test_in_a_copy_a_link_leads_to_the_migrated_file(root, tmp_path, given, link):
    module = "nets/model.py" if link == "app/nets" else "model.py"
    train = TRAIN.replace("import model", "from nets import model") if link == "app/nets" else TRAIN
    (root / "app/model.py").unlink()
    write_tree(root, {"app/lib/model.py": MODEL, "app/train.py": train})
    (root / link).symlink_to(root / "app/lib" / ("" if link == "app/nets" else "model.py"))
    before = snapshot(root)
    tflift("apply", given, "--out", str(tmp_path / "copy"))
    assert is_migrated(tmp_path / "copy" / ("app" if given == "." else "") / module)
    assert snapshot(root) == before


@pytest.mark.parametrize("name", ["TRAIN.PY", "train"])
def test_a_script_without_the_usual_ending_is_migrated_when_it_is_named(root, name):
    write_tree(root, {name: f"#!/usr/bin/env python\n{SAMPLE}"})
    tflift("apply", name)
    assert (root / name).read_text() == f"#!/usr/bin/env python\n{migrated(SAMPLE)}"
