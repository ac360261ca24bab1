"""Notebooks migrate as scripts do, and only the source of their cells changes."""

import json
import shutil
import subprocess

import pytest

from migrate import api
from migrate.notebooks.notebook import Notebook
from tests.harness import PROGRAMS, assert_same_results, copy_program, expected_results
from tests.notebooks import cells_of_script, notebook, saved, sources_of
from tests.review.projects import tflift
from tests.running import runner
from tests.trees import snapshot, write_tree

MODEL = """\
import tensorflow as tf

def predict(x):
    return tf.layers.dense(x, 1, kernel_initializer=tf.constant_initializer(0.5))
"""
CELLS = [
    "## Fit a line\nWith `tf.Session()`, \u00e0 la TF1.",
    "%config InteractiveShell.cache_size = 100\nfrom __future__ import division\nimport tensorflow as tf\n"
    "import model",
    "# The inputs\nx = tf.placeholder(tf.float32, [None, 2])\nnames = !echo one\n",
    "error = model.predict(x) - 3",
    "",
    "## Training",
    "loss = tf.reduce_mean(tf.square(error))\n!true \\\n  # it's 100% (shell\n"
    "train_op = tf.train.AdamOptimizer(0.1).minimize(loss)",
    "%%sh\ntrue not Python",
    "  sess = tf.InteractiveSession()\n  tf.global_variables_initializer().run()",
    "%%time\nfeed = {x: [[1, 2]]}\nfor step in range(3):\n    %time sess.run(train_op, feed)\n"
    "    now = %time sess.run(loss, feed)\n    !true {step}\n"
    "    print('RESULT %d %f'\n          % (step, now))",
    "sess.run(loss, feed)  # shown",
    "note = '''\n%not a magic\n!nor this\n'''\nprint('RESULT', len(note))",
]
AS_A_SCRIPT = """\
import tensorflow as tf
import model
x = tf.placeholder(tf.float32, [None, 2])
loss = tf.reduce_mean(tf.square(model.predict(x) - 3))
train_op = tf.train.AdamOptimizer(0.1).minimize(loss)
sess = tf.InteractiveSession()
tf.global_variables_initializer().run()
for step in range(3):
    sess.run(train_op, {x: [[1, 2]]})
    print('RESULT %d %f' % (step, sess.run(loss, {x: [[1, 2]]})))
print('RESULT shown', sess.run(loss, {x: [[1, 2]]}))
print('RESULT 24')
"""
IN_IPYTHON = """\
import json, numbers, os
os.environ["IPYTHONDIR"] = os.path.abspath("ipython")
from IPython.core.interactiveshell import InteractiveShell

shell = InteractiveShell.instance()
for cell in json.load(open("train.ipynb", encoding="utf-8"))["cells"]:
    if cell["cell_type"] == "code":
        outcome = shell.run_cell("".join(cell["source"]))
        outcome.raise_error()
        if isinstance(outcome.result, numbers.Real):
            print("RESULT shown", outcome.result)
"""
SMALL = ["import tensorflow as tf", "y = tf.log(2.0)", "with tf.Session() as s:\n    print(s.run(y))"]


@pytest.fixture
def root(tmp_path, monkeypatch):
    files = {"train.ipynb": saved(notebook(CELLS)), "model.py": MODEL}
    monkeypatch.chdir(write_tree(tmp_path / "project", files))
    return tmp_path / "project"


def run_in_ipython(folder):
    return runner().run(write_tree(folder, {"run.py": IN_IPYTHON}), "run.py").results()


def migrated_cells(root, cells, **others):
    write_tree(root, {"train.ipynb": saved(notebook(cells)), **others})
    tflift("apply", "train.ipynb")
    assert tflift("diff", "train.ipynb").stdout == ""
    return sources_of(root / "train.ipynb")


def test_the_migrated_notebook_runs_in_ipython_with_the_results_of_tf1(root, tmp_path, tf1_python):
    original = write_tree(tmp_path / "original", {"train.py": AS_A_SCRIPT, "model.py": MODEL})
    tflift("apply", "train.ipynb")
    assert_same_results(run_in_ipython(root), runner(tf1_python).run(original).results())


@pytest.mark.parametrize("name", ["session_softmax_script", "estimator_external_loss"])
def test_a_program_that_is_spread_over_cells_prints_the_same(tmp_path, name):
    cells = cells_of_script((PROGRAMS / name / "train.py").read_text())
    (copy_program(name, tmp_path) / "train.py").unlink()
    api.plan(write_tree(tmp_path, {"train.ipynb": saved(notebook(cells))})).apply()
    assert_same_results(run_in_ipython(tmp_path), expected_results(name))


def test_code_and_magics_stay_in_their_cells(root):
    cells = migrated_cells(root, CELLS)
    assert [cells[n] for n in (0, 4, 5, 7, 11)] == [CELLS[n] for n in (0, 4, 5, 7, 11)]
    assert (
        cells[1].startswith(CELLS[1].partition("import tensorflow")[0]) and "import tf2_support" in cells[1]
    )
    assert cells[2] == CELLS[2].replace(
        "placeholder(tf.float32, [None, 2])", "TensorSpec([None, 2], tf.float32)"
    )
    assert cells[3].startswith("# `error` is now computed in `") and "GradientTape" in cells[6]
    assert "!true \\\n  # it's 100% (shell" in cells[6]
    assert cells[9].startswith("%%time\n") and "\n    %time train_step(" in cells[9]
    assert "\n    now = %time " in cells[9] and "\n    !true {step}\n" in cells[9]
    assert cells[10].endswith(")  # shown") and "__" not in "".join(cells[2:])


def joined(document):
    cells = [{**cell, "source": "".join(cell["source"])} for cell in document["cells"]]
    return {**document, "cells": cells}


FORMATS = {
    "jupyter": saved,
    "colab": lambda document: json.dumps(document, indent=2).encode(),
    "one line": lambda document: json.dumps(document, separators=(",", ":")).encode(),
    "windows": lambda document: b"\xef\xbb\xbf" + saved(document).replace(b"\n", b"\r\n"),
    "sources as strings": lambda document: saved(joined(document)),
}


@pytest.mark.parametrize("form", FORMATS)
def test_only_the_sources_change_in_the_json_and_the_patch_applies(root, tmp_path, form):
    write_tree(root, {"train.ipynb": FORMATS[form](notebook(CELLS))})
    before, patched = snapshot(root), shutil.copytree(root, tmp_path / "patched")
    subprocess.run(["git", "apply"], input=tflift("diff", ".").stdout_bytes, cwd=patched, check=True)
    tflift("apply", ".")
    content = (root / "train.ipynb").read_bytes()
    expected = notebook(CELLS)
    for cell, source in zip(expected["cells"], sources_of(root / "train.ipynb"), strict=True):
        cell["source"] = source.splitlines(keepends=True)
    assert content == FORMATS[form](expected) == (patched / "train.ipynb").read_bytes()
    assert b"GradientTape" in content and tflift("diff", ".").stdout == ""
    tflift("undo")
    assert snapshot(root) == before


def test_a_line_that_stays_keeps_its_escapes_and_a_cell_its_line_ends(root):
    cells = [*SMALL[:1], "less = 1 < 2\r\ny = tf.log(2.0)\r\nmore = 3", *SMALL[2:]]
    write_tree(root, {"train.ipynb": saved(notebook(cells)).replace(b"<", b"\\u003c")})
    tflift("apply", "train.ipynb")
    assert b'"less = 1 \\u003c 2\\r\\n",' in (root / "train.ipynb").read_bytes()
    assert "\n" not in sources_of(root / "train.ipynb")[1].replace("\r\n", "")


def test_nbformat_3(root):
    cells = [{"cell_type": "code", "input": [source], "outputs": []} for source in SMALL]
    write_tree(
        root, {"train.ipynb": saved({"metadata": {}, "nbformat": 3, "worksheets": [{"cells": cells}]})}
    )
    tflift("apply", "train.ipynb")
    code = "".join(
        map(
            "".join,
            (c["input"] for c in json.loads((root / "train.ipynb").read_text())["worksheets"][0]["cells"]),
        )
    )
    assert "tf.math.log" in code and "Session" not in code


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("%%time\n\nn = 1\nreader = tf.contrib.kafka.KafkaDataset([])", "T101 cell 3, line 4: "),
        ("n = 1\nif n:\n    n = = 2", "E002 cell 3, line 3: "),
        ("%debug sess.run(y)", "T111 cell 3, line 1: the TF1 code in this magic"),
    ],
)
def test_a_finding_names_the_cell_and_points_into_the_file(root, cell, words):
    write_tree(root, {"train.ipynb": saved(notebook(["## Title", SMALL[0], cell, *SMALL[1:]]))})
    [finding] = json.loads(tflift("scan", "--json", "train.ipynb", expect=1 + ("E" in words[0])).stdout)[
        "findings"
    ]
    assert f"{finding['code']} {finding['message']}".startswith(words)
    line = (root / "train.ipynb").read_text().split("\n")[finding["line"] - 1]
    assert json.loads(line) == cell.rpartition("\n")[2]


def test_tf1_code_in_a_cell_magic_is_reported(root):
    write_tree(root, {"train.ipynb": saved(notebook([f"%%writefile job.py\n{SMALL[2]}", SMALL[0]]))})
    assert "the TF1 code in the magic of cell 1" in tflift("scan", "train.ipynb", expect=1).stderr


def test_a_script_that_a_notebook_runs_is_migrated_with_it(root):
    setup = "import tensorflow as tf\nweight = tf.Variable(2.0)\nsess = tf.Session()\n"
    cells = ["%run setup.py", "sess.run(weight.initializer)\nprint(sess.run(weight))"]
    cells = migrated_cells(root, cells, **{"setup.py": setup})
    assert "%run setup.py" in cells[0] and "sess" not in cells[1] + (root / "setup.py").read_text()


def test_what_would_bring_tensorflow_1_back_is_changed_or_reported(root):
    cells = ["%tensorflow_version 1.x\n!pip install -q pandas tensorflow-gpu==1.15", *SMALL]
    write_tree(root, {"train.ipynb": saved(notebook(cells, {"kernelspec": {"name": "python2"}}))})
    stderr = tflift("apply", "train.ipynb").stderr
    assert "tensorflow-gpu==1.15 is out of date" in stderr and "asks for a Python 2 kernel" in stderr
    assert sources_of(root / "train.ipynb")[0] == cells[0].replace("1.x", "2.x")


def test_python_2_cells_are_ported(root):
    cells = migrated_cells(root, ["pip install six", *SMALL, "print 'done'", "tf.log?"])
    assert (cells[0], *cells[-2:]) == ("pip install six", "print('done')", "tf.log?")


def test_notebooks_that_have_nothing_to_do_with_tensorflow_are_passed_over(root):
    others = {
        "scratch.ipynb": saved(notebook(["this is not Python"])),
        "plots.ipynb": saved(notebook(["library(tensorflow)"], {"kernelspec": {"language": "R"}})),
        ".ipynb_checkpoints/train-checkpoint.ipynb": saved(notebook(CELLS)),
    }
    plan = api.plan(write_tree(root, others))
    assert not plan.findings and {*others}.isdisjoint(change.path for change in plan.changes)


def test_a_notebook_that_was_not_given_but_imports_a_changed_module_is_named(root):
    write_tree(root, {"train.py": AS_A_SCRIPT})
    assert "cell 2, line 4: this file depends on model.py" in tflift("scan", "train.py").stderr


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda raw: raw[:500], "is not valid JSON"),
        (lambda raw: raw.replace(b' "cells"', b'<<<<<<< HEAD\n "cells"'), "has merge conflict markers"),
        (lambda raw: b'{"cells": [3]}', "is not a notebook"),
        (lambda raw: b"[]", "is not a notebook"),
        (lambda raw: raw.decode().encode("latin-1"), "would be UTF-8"),
    ],
)
def test_a_damaged_notebook_is_named_and_untouched(root, damage, cause):
    write_tree(root, {"train.ipynb": damage(saved(notebook(CELLS)))})
    before = snapshot(root)
    [line] = (line for line in tflift("apply", "train.ipynb", expect=2).stderr.splitlines() if cause in line)
    assert line.startswith("train.ipynb:") and snapshot(root) == before


def test_a_cell_never_starts_inside_a_statement():
    source = Notebook.decode(saved(notebook(["a = 1", "b = 2", "c = 3"])))
    head, _, rest = source.text.partition("a = 1\n")
    moved, _, tail = rest.partition("b = 2\n")
    content = source.encode(f"{head}def f():\n    a = 1\n{moved}    b = 2\n{tail}")
    cells = ["".join(cell["source"]) for cell in json.loads(content)["cells"]]
    assert [cell.split() for cell in cells][::2] == [
        ["def", "f():", "a", "=", "1", "b", "=", "2"],
        ["c", "=", "3"],
    ]
