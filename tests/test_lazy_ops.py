"""Ops that a generator, `map`, a property or a loop makes run when TF1 ran them, or are refused."""

import pytest

from tests.harness import assert_prints_as_in_tf1
from transforms.engine import migrate

START = """\
import sys

import tensorflow as tf

u, v = tf.Variable(1.), tf.Variable(5.)
count = len(sys.argv) + 1
def bump(variable):
    return tf.assign_add(variable, 1.)
def bumps():
    for variable in (u, v):
        yield bump(variable)
def layer(inputs):
    return inputs * tf.Variable(2.)
class Counter:
    @property
    def bumped(self):
        return bump(u)
"""
RUN = """
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(op)
    print("RESULT", *sess.run([u, v]))
"""
TRAIN = """
train = tf.train.GradientDescentOptimizer(0.01).minimize(a * b)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(train)
    print("RESULT", sess.run(a), sess.run(b))
"""
MAKERS = {"expression": "(bump(each) for each in (u, v))", "map": "map(bump, [u, v])", "generator": "bumps()"}
USES = {
    "group": "op = tf.group(*{})",
    "named": "ops = {}\nop = tf.group(*ops)",
    "unpacked": "a, b = {}\nop = [a, b]",
    "edges": "with tf.control_dependencies({}):\n    op = tf.no_op()",
    "returned": "def make():\n    return {}\nop = tf.group(*make())",
    "never_used": "ops = {}\nop = bump(v)",
}
MIGRATING = {
    f"{maker}_{use}": template.format(text) + RUN
    for maker, text in MAKERS.items()
    for use, template in USES.items()
}
MIGRATING |= {
    "property_in_group": "counter = Counter()\nop = tf.group(counter.bumped)" + RUN,
    "property_as_edge": "it = Counter()\nwith tf.control_dependencies([it.bumped]):\n    op = bump(v)" + RUN,
    "chained_in_a_loop": """
op = tf.no_op()
for _ in range(count):
    with tf.control_dependencies([op]):
        op = bump(u)"""
    + RUN,
    "by_key_in_a_loop": "ops = {}\nfor k in range(count):\n    ops[k] = bump(u)\nop = tf.group(*ops.values())"
    + RUN,
    "layers_from_map": "a, b = map(layer, [u * v, u + v])" + TRAIN,
    "layers_from_expression": "a, b = (layer(each) for each in [u * v, u + v])" + TRAIN,
}
BATCHES = "[tf.data.Dataset.range(9).make_one_shot_iterator().get_next() for _ in range(count)]"
REFUSED = {
    "one_of_a_map": ("op, other = map(bump, [u, v])" + RUN, "T105"),
    "one_of_a_comprehension": ("op, other = [bump(u) for _ in range(count)]" + RUN, "T105"),
    "one_of_a_loop": (
        "ops = []\nfor _ in range(count):\n    ops.append(bump(u))\nop, other = ops" + RUN,
        "T105",
    ),
    "last_of_a_loop": ("for _ in range(count):\n    op = bump(u)" + RUN, "T105"),
    "last_list_of_a_loop": ("for _ in range(count):\n    op = []\n    op.append(bump(u))" + RUN, "T105"),
    "last_batch_of_a_loop": (
        "rows = tf.data.Dataset.range(9).make_one_shot_iterator()\n"
        "for _ in range(count):\n    op = rows.get_next()" + RUN,
        "T105",
    ),
    "last_of_a_loop_in_a_model_fn": (
        """
def model_fn(features, labels, mode):
    for _ in range(count):
        op = tf.train.AdamOptimizer().minimize(layer(features), tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=features, train_op=op)
tf.estimator.Estimator(model_fn).train(lambda: tf.data.Dataset.from_tensors(1.))""",
        "T105",
    ),
    "edges_of_a_context_manager": (
        """
import contextlib
@contextlib.contextmanager
def after_bump():
    with tf.control_dependencies([bump(u)]):
        yield
with after_bump():
    op = v * 2"""
        + RUN,
        "T105",
    ),
    "one_batch": (f"batches = {BATCHES}\nop, other = batches[0], batches[1]" + RUN, "T105"),
    "layers_made_apart": (
        "layers = map(layer, [u * v, u + v])\na = next(layers)\nb = next(layers)" + TRAIN,
        "T106",
    ),
}


@pytest.mark.parametrize("name", MIGRATING)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    sources = {"train.py": START + MIGRATING[name]}
    assert_prints_as_in_tf1(tmp_path, sources, tf1_python, trains="minimize" in MIGRATING[name])


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_run_too_much_is_refused(name):
    program, code = REFUSED[name]
    assert code in {finding.code.value for finding in migrate({"train.py": START + program}).findings}
