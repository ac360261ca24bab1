"""What the engine touches, what it leaves alone, and how it says so."""

import subprocess
import sys
from textwrap import dedent

import pytest

from transforms.engine import migrate
from transforms.findings import Code
from transforms.passes.todos import without_todos

TRAINS = dedent("""\
    import tensorflow as tf

    x = tf.placeholder(tf.float32, [None])
    w = tf.Variable(1.0)
    loss = tf.reduce_sum(w * x)
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
    sess = tf.Session()
    sess.run(tf.global_variables_initializer())
    sess.run(train, {x: [1.0]})
    """)


def codes(migration):
    return [finding.code for finding in migration.findings]


def places(migration):
    return [(finding.path, finding.code) for finding in migration.findings]


@pytest.mark.parametrize(
    "source",
    [
        "import numpy as np\nprint(np.where([1], 2, 3))\n",
        "import tensorflow as tf\nv = tf.Variable(1.0)\ny = tf.nn.dropout(tf.where(v > 0, v, v), 0.1)\n",
        "import tensorflow as tf\ntf.compat.v1.logging.info('a')\nf = tf.function(tf.nn.dropout)\n",
    ],
    ids=["no tensorflow", "names that TF2 shares", "compat.v1 in TF2 code"],
)
def test_code_that_is_not_tf1_is_left_alone(source):
    migration = migrate({"main.py": source})
    assert (migration.outputs, migration.findings) == ({}, [])


def test_lines_that_need_no_change_keep_their_bytes():
    odd = "values = [ 1,2 ,\\\n\t3 ]   # as typed\n\n\n\ntext = '''a\n  b'''\n"
    assert odd in migrate({"train.py": odd + TRAINS}).outputs["train.py"]


def test_a_string_keeps_its_text_when_its_block_is_dedented():
    source = TRAINS + 'with sess:\n    print("""one\n    two""")\n'
    assert '\nprint("""one\n    two""")\n' in migrate({"train.py": source}).outputs["train.py"]


def test_comments_inside_a_rewritten_call_are_kept():
    source = TRAINS + "sess.run(loss,  # the fetch\n         {x: [2.0]})  # the feed\n"
    output = migrate({"train.py": source}).outputs["train.py"]
    assert "# the fetch" in output and "# the feed" in output


def test_a_slice_of_what_may_be_a_dict_is_ordinary_code():
    source = TRAINS + "sizes = {'a': 1} if input() else [1, 2]\nprint(sizes[:1])\n"
    assert migrate({"train.py": source}).findings == []


def test_a_file_that_does_not_parse_holds_up_only_its_own_program():
    migration = migrate({"old.py": "print('a'\n", "uses_old.py": "import old\n" + TRAINS, "train.py": TRAINS})
    assert places(migration) == [("old.py", Code.SYNTAX), ("uses_old.py", Code.LEFT_BEHIND)]
    assert set(migration.outputs) == {"train.py", "tf2_support.py"}


def test_an_unsupported_symbol_gets_one_todo_and_the_rest_migrates():
    migration = migrate({"train.py": TRAINS + "tf.contrib.kafka.KafkaDataset([])\n"})
    assert [(finding.line, finding.code) for finding in migration.findings] == [(10, Code.UNSUPPORTED_API)]
    output = migration.outputs["train.py"]
    assert output.count("# TODO(tflift): T101 tf.contrib.kafka.KafkaDataset") == 1
    assert "tf.GradientTape" in output


def test_an_unsupported_symbol_under_another_name_is_not_dropped():
    source = (
        TRAINS
        + "cell = tf.nn.rnn_cell.GRUCell\nif len(dir()) > 3:\n    cell = tf.contrib.kafka.Cell\ncell(4)\n"
    )
    assert codes(migrate({"train.py": source})) == [Code.UNSUPPORTED_API]


def test_a_refused_program_only_gets_its_todo_while_its_neighbour_migrates():
    layer = "import tensorflow as tf\n\ndef size():\n    return 3\n"
    refused = "import layer\n" + TRAINS + "sess.run(input())\n"
    migration = migrate({"layer.py": layer, "refused.py": refused, "train.py": "import layer\n" + TRAINS})
    assert [(finding.path, finding.line) for finding in migration.findings] == [("refused.py", 11)]
    assert without_todos(migration.outputs["refused.py"]) == refused
    assert {entry.path: entry.complete for entry in migration.entry_points} == {
        "refused.py": False,
        "train.py": True,
    }


@pytest.mark.parametrize(
    ("lines", "code"),
    [
        ("ops = [w.assign(v) for v in input()]\nsess.run(ops[int(input())])\n", Code.ENTANGLED_EFFECT),
        (
            "a = w.assign(0.0)\nedges = []\nif input():\n    edges.append(a)\n"
            "with tf.control_dependencies(edges):\n    y = w * 2\nsess.run(y)\n",
            Code.ENTANGLED_EFFECT,
        ),
        (
            "parts = tf.split(x, 2)\ny = tf.add_n(parts)\na, b = parts\nsess.run(y, {x: [1, 2], a: [1]})\n",
            Code.UNRESOLVED_FEED,
        ),
        ("sess.run(loss, {input(): [1.0]})\n", Code.UNRESOLVED_FEED),
        (
            "other = tf.Session()\nother.run(tf.global_variables_initializer())\nsess.run(w)\n",
            Code.UNSUPPORTED_SHAPE,
        ),
    ],
    ids=[
        "one op of a list",
        "an edge under a condition",
        "part of a nest fed",
        "feed by an unknown name",
        "two sessions",
    ],
)
def test_what_would_run_differently_is_refused(lines, code):
    assert codes(migrate({"train.py": TRAINS + lines})) == [code]


def test_support_goes_beside_each_entry_point():
    outputs = migrate({"a/train.py": TRAINS, "b/train.py": TRAINS}).outputs
    assert {"a/tf2_support.py", "b/tf2_support.py"} <= outputs.keys()


def test_new_imports_come_before_their_first_use():
    source = "from tensorflow import flags\nrate = flags.FLAGS\n" + TRAINS
    output = migrate({"train.py": source}).outputs["train.py"]
    assert output.index("import tf2_support") < output.index("tf2_support.FLAGS")


def test_rewriting_imports_neither_tensorflow_nor_the_tool():
    check = (
        "import sys; from transforms.engine import migrate; "
        f"assert migrate({{'train.py': {TRAINS!r}}}).outputs; "
        "sys.exit('tensorflow' in sys.modules or 'migrate' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_an_op_that_a_supervisor_was_to_run_is_not_dropped():
    source = TRAINS + "start = w.assign(2.0)\ntf.train.Supervisor(init_op=start)\n"
    assert codes(migrate({"train.py": source})) == [Code.UNSUPPORTED_ARGUMENT]


def test_a_variable_that_would_hide_a_new_import_is_reported():
    source = "keras = 'no'\n" + TRAINS + "sess.run(tf.layers.dense(x[None], 1), {x: [1.0]})\n"
    assert codes(migrate({"train.py": source})) == [Code.UNSUPPORTED_SHAPE]


def test_a_local_variable_elsewhere_does_not_stop_an_import():
    source = "def other(keras):\n    return keras\n" + TRAINS + "tf.layers.dense(tf.ones([1, 1]), 1)\n"
    assert "import keras\n" in migrate({"train.py": source}).outputs["train.py"]


def test_arguments_are_bound_by_name():
    source = TRAINS + "print(tf.train.global_step(global_step_tensor=w, sess=sess))\n"
    assert "print(int(w))\n" in migrate({"train.py": source}).outputs["train.py"]
