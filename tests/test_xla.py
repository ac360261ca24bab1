"""`--xla` compiles the steps that can take it, explains the others, and changes no result."""

import pytest

from tests.harness import assert_same_results, copy_program, expected_results, read_sources
from tests.running import runner
from tests.trees import write_tree
from transforms.engine import migrate
from transforms.findings import Code
from transforms.options import Options

XLA = Options(xla=True)
FELL_BACK = "runs without XLA"

SESSION = """\
import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 2])
w = tf.Variable([[1.0, 2.0], [3.0, 4.0]])
optimizer = tf.train.MomentumOptimizer(0.01, 0.9)
y = tf.matmul(x, w)
{}
loss = tf.reduce_mean(y**2)
train = optimizer.minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for rows in {}:
        print("RESULT", sess.run([train, loss], {{x: np.ones((rows, 2))}})[1])
"""

SLIM = """\
import tensorflow as tf

slim = tf.contrib.slim
data = tf.data.Dataset.from_tensor_slices([1.0, 2.0, float("nan")])
data = data.map(lambda value: (tf.py_func(abs, [value], value.dtype), tf.as_string(value)))
x, unused_text = data.make_one_shot_iterator().get_next()
loss = (tf.Variable(3.0) * x) ** 2
train_op = slim.learning.create_train_op(loss, tf.train.GradientDescentOptimizer(0.1))
slim.learning.train(train_op, None, number_of_steps=3)
"""

ESTIMATOR = """\
import tensorflow as tf


def model_fn(features, labels, mode):
    y = tf.layers.dense(features, 1)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions=tf.as_string(y))
    loss = tf.losses.mean_squared_error(labels, y)
    tf.summary.scalar("error", loss)
    train_op = tf.train.AdamOptimizer().minimize(loss, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def input_fn():
    return tf.data.Dataset.from_tensors(([[1.0]], [[2.0]]))


estimator = tf.estimator.Estimator(model_fn)
estimator.train(input_fn)
print(list(estimator.predict(input_fn)))
"""


def session(line="", rows="[2, 2, 2]"):
    return SESSION.format(line, rows)


def compiled(source):
    """The migrated script, and the messages of W218."""
    migration = migrate({"train.py": source}, options=XLA)
    return migration.outputs["train.py"], [
        f.message for f in migration.findings if f.code is Code.NOT_COMPILED
    ]


def run_migrated(folder, sources, options=XLA):
    write_tree(folder, sources | migrate(sources, options=options).outputs)
    return runner().run(folder)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("y *= tf.py_func(abs, [x], tf.float32)", "tf.py_func calls Python"),
        ("y = tf.Print(y, [y])", "tf.Print prints"),
        ("y = tf.check_numerics(y, 'y')", "drop the check"),
        ("y *= tf.string_to_number(tf.as_string(x))", "works on strings"),
        ("y = tf.boolean_mask(y, y > 0)", "depends on the data"),
        ("y = tf.gather_nd(y, tf.where(y > 0))", "depends on the data"),
        ("y = tf.nn.dropout(y, 0.5, seed=1)", "ignore the seed"),
        ("tf.set_random_seed(1)\ny += tf.random_normal([2])", "ignore the seed"),
        ("y += tf.nn.embedding_lookup(w, tf.argmax(x, 1))", "only the rows"),
        ("y = tf.while_loop(lambda v: tf.reduce_sum(v) < 9, lambda v: v * 2, [y])", "without a bound"),
        (
            "table = tf.contrib.lookup.index_table_from_tensor([1, 2], dtype=tf.int64)\n"
            "y *= tf.to_float(table.lookup(tf.argmax(x, 1)))",
            "look-up table",
        ),
    ],
)
def test_explains_a_step_that_it_does_not_compile(line, reason):
    text, (message,) = compiled(session(line))
    assert reason in message
    assert "jit_compile" not in text


@pytest.mark.parametrize(
    "line",
    [
        "y = tf.nn.dropout(y, 0.5)",
        "y = tf.where(y > 0, y, -y)",
        "y = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.argmax(x, 1), logits=y)",
        "tf.set_random_seed(1)\ny *= tf.Variable(tf.random_normal([2]))",
        "optimizer = tf.train.AdamOptimizer()\ny += tf.nn.embedding_lookup(w, tf.argmax(x, 1))",
        "unfetched = tf.summary.histogram('y', y)",
    ],
)
def test_compiles_a_step_that_only_looks_as_if_it_could_not_be(line):
    text, messages = compiled(session(line))
    assert (text.count("jit_compile=True"), messages) == (1, [])


def test_nothing_is_compiled_or_bundled_unless_asked():
    outputs = migrate({"train.py": session()}).outputs
    assert "jit_compile" not in outputs["train.py"]
    assert "xla_with_fallback" not in outputs["tf2_support.py"]


def test_an_estimator_is_compiled_mode_by_mode():
    text, (message,) = compiled(ESTIMATOR)
    assert "jit_compile=True)\n    def train_step" in text
    assert "jit_compile=True)\n    def predict_step" not in text
    assert message.startswith("predict_step is not compiled: tf.as_string")


def test_a_distributed_estimator_is_not_compiled():
    config = "config=tf.estimator.RunConfig(train_distribute=tf.distribute.MirroredStrategy())"
    text, messages = compiled(ESTIMATOR.replace("Estimator(model_fn)", f"Estimator(model_fn, {config})"))
    assert "jit_compile" not in text
    assert any("distribution strategy" in message for message in messages)


@pytest.mark.parametrize("name", ["slim_manual_train_op", "estimator_old_checkpoint"])
def test_compiled_programs_print_what_tf1_printed(name, tmp_path):
    run = run_migrated(copy_program(name, tmp_path), read_sources(tmp_path))
    assert "jit_compile=True" in (tmp_path / "train.py").read_text()
    assert_same_results(run.results(), expected_results(name))
    assert FELL_BACK not in run.stderr


def test_a_compiled_slim_step_reads_its_input_first_and_still_stops_at_nan(tmp_path):
    run = run_migrated(tmp_path, {"train.py": SLIM})
    assert "jit_compile=True" in (tmp_path / "train.py").read_text()
    assert "LossTensor is inf or nan" in run.stderr and run.returncode
    assert FELL_BACK not in run.stderr


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (session("y *= tf.linalg.lu(x).lu[0, 0]"), "No registered 'Lu"),
        (session(rows="range(1, 12)"), "keep changing shape"),
    ],
    ids=["kernel", "shapes"],
)
def test_a_step_that_xla_turns_out_not_to_take_warns_and_trains_the_same(source, reason, tmp_path):
    source = source.replace("np.ones((rows, 2))", "np.eye(rows, 2) / 9")
    run = run_migrated(tmp_path / "xla", {"train.py": source})
    (warning,) = [line for line in run.stderr.splitlines() if FELL_BACK in line]
    assert reason in warning
    assert_same_results(run.results(), run_migrated(tmp_path, {"train.py": source}, Options()).results())
