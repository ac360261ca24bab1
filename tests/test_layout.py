"""New code keeps to its file's line length, imports and names."""

import ast
from textwrap import dedent

import pytest

from migrate.line_length import with_line_length
from tests.harness import PROGRAMS, read_sources
from tests.pyflakes import new_findings
from tests.trees import write_tree
from transforms.analysis.project import parse
from transforms.engine import as_python3, migrate
from transforms.habits import line_length
from transforms.options import FAITHFUL, Options
from transforms.passes.finishing import finished_text
from transforms.passes.long_lines import wrap_long_lines

LAYOUTS = {
    "under the bracket": (
        "y = f(first_one, second_one, third_one, fourth)",
        "y = f(first_one, second_one, third_one,\n      fourth)",
    ),
    "below the call": (
        "result = module.function(first_one, second_one)",
        "result = module.function(\n    first_one, second_one)",
    ),
    "at an operator": (
        "y = first_function(a) + second_function(b, c)",
        "y = (first_function(a)\n     + second_function(b, c))",
    ),
    "a list": (
        "y = [first_one, second_one, third_one, fourth]",
        "y = [first_one, second_one, third_one,\n     fourth]",
    ),
    "a line for each": (
        "y = f(\n    a,\n    g(first_one, second_one, third_one, d),\n)",
        "y = f(\n    a,\n    g(first_one, second_one, third_one,\n      d),\n)",
    ),
    "a call that lost its start": ("opt \\\n      .minimize(loss)", "opt.minimize(loss)"),
    "lines left behind": (
        "y = f(first_one, second_one, third_one,\n            fourth)",
        "y = f(first_one, second_one, third_one,\n      fourth)",
    ),
    "numbers and strings that hold operators": (
        "y = f(1e-05, 0x1e + 1, 'a, (b', r'\\'', last_one)",
        "y = f(1e-05, 0x1e + 1, 'a, (b', r'\\'',\n      last_one)",
    ),
    "a remark": ("y = f(a)  # a remark may run over the margin", None),
    "a comment inside": ("y = f(first_one, second_one, third_one, d,  # why\n      e)", None),
    "a string of several lines": ("y = f(first_one, second_one, third_one, '''a\n b''')", None),
}


def laid_out(text, original, limit):
    return "".join(wrap_long_lines(parse("a.py", text), original, limit))


@pytest.mark.parametrize("name", LAYOUTS)
def test_layout(name):
    before, after = LAYOUTS[name]
    assert laid_out(before + "\n", "", 40) == (after or before) + "\n"


def test_a_continuation_never_starts_left_of_its_statement():
    text = "if a:\n    y = f(lambda: g(b,\nc,\nd))\n"
    assert laid_out(text, "", 40) == f"if a:\n    y = f(lambda: g(b,\n{'':20}c,\n{'':20}d))\n"


def test_the_users_own_long_lines_stay():
    text = "y = f(first_one, second_one, third_one, fourth)\n"
    assert laid_out(text, text, 40) == text


def test_layout_keeps_the_meaning_of_every_test_program():
    for path, text in read_sources(PROGRAMS).items():
        for source in as_python3({path: text}).values() if "print " in text else [text]:
            assert ast.dump(ast.parse(laid_out(source, "", 60))) == ast.dump(ast.parse(source)), path


@pytest.mark.parametrize(
    ("widths", "limit"),
    [
        ([20, 30], 88),
        ([75, 78, 79], 79),
        ([75, 78, 80], 80),
        ([93], 100),
        ([200], 120),
        ([75] * 60 + [110], 79),
    ],
)
def test_line_length_is_the_narrowest_usual_one_that_the_file_keeps(widths, limit):
    assert line_length("\n".join("x" * width for width in widths)) == limit


@pytest.mark.parametrize(
    ("files", "limit"),
    [
        ({"code/pyproject.toml": "[tool.black]\nline-length = 97\n"}, 97),
        ({".git/HEAD": "", "setup.cfg": "[flake8]\nmax-line-length=72\n"}, 72),
        ({"setup.cfg": "[flake8]\nmax-line-length=72\n"}, None),
        ({"code/.editorconfig": b"\xff\nmax_line_length = off\n"}, None),
    ],
)
def test_line_length_comes_from_the_projects_settings(files, limit, tmp_path):
    write_tree(tmp_path, {"code/train.py": "", **files})
    assert with_line_length(FAITHFUL, tmp_path / "code").line_length == limit


def test_imports_go_beside_their_like():
    header = "import os\n\nimport numpy as np\nimport tensorflow as tf\n\n"
    code = "absl.flags.DEFINE_string('a', '', '')\nf(keras.a, types.b, tf2_support.c)\n"
    assert finished_text(parse("a.py", header + code), parse("a.py", header)).split("\n")[:10] == [
        *("import os", "import types", ""),
        *("from absl import flags", "import keras", "import numpy as np", "import tensorflow as tf"),
        *("import tf2_support", "", "flags.DEFINE_string('a', '', '')"),
    ]


PROGRAM = dedent("""\
    import tensorflow as tf


    def report(sess,
               title,
               value,
               unit=None):
        print(title, value)


    x = tf.placeholder(tf.float32, [None])
    scale = tf.placeholder_with_default(1.0, [])
    w = tf.Variable(1.0)
    # The error.
    with tf.name_scope('loss'):
        loss = tf.reduce_sum(x * w * scale)
    size = tf.size(x)
    optimizer = tf.train.AdamOptimizer().minimize(loss)
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    sess.run(optimizer, {x: [1.0]})
    sess.run(optimizer, {x: [1.0], scale: 2.0})
    count, error = sess.run([size, loss], {x: [1.0]})
    report(
        sess,
        'a',
        count + error,
    )
    """)


def test_migration_keeps_the_users_breaks_order_and_comments():
    text = migrate({"train.py": PROGRAM}).outputs["train.py"]
    assert "def report(title,\n           value,\n           unit=None):" in text
    assert "report(\n    'a',\n    count + error,\n)" in text
    assert "count, error = evaluate_size_and_loss(x=[1.0])" in text
    assert "train_step(x=[1.0])\ntrain_step_with_scale(x=[1.0], scale=2.0)" in text
    assert "    # The error.\n    return tf.reduce_sum(" in text
    assert "optimizer_optimizer" not in text


def test_migration_keeps_to_the_line_length_that_is_set():
    text = migrate({"train.py": PROGRAM}, options=Options(line_length=60)).outputs["train.py"]
    assert max(map(len, text.split("\n"))) <= 60


def test_only_new_findings_count():
    before = {"a.py": "import os\nimport sys\nprint sys.argv\n"}
    after = {"a.py": "import os\nimport sys\n"}
    assert new_findings(before, after, lambda _: {"a.py": "import os\nimport sys\nprint(sys.argv)\n"}) == [
        "a.py: F401 `sys` imported but unused"
    ]
    assert new_findings(before, before, as_python3) == []
