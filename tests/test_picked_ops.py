"""Of the ops in a list or dict, a step runs just those that the program picked."""

from textwrap import dedent

import pytest

from tests.harness import assert_prints_as_in_tf1
from transforms.engine import migrate

MODEL = """\
import collections, itertools, operator, random, sys

import tensorflow as tf

random.seed(0)
x = tf.placeholder(tf.float32, [3])
w = tf.Variable([1., 2., 3.], use_resource=True)
v = tf.Variable(1., use_resource=True)
first = tf.square(tf.reduce_sum(w * w * x) - 9.)
second = tf.square(tf.reduce_sum(w * x) * v - 7.)
adam, descent = tf.train.AdamOptimizer(0.1), tf.train.GradientDescentOptimizer(0.001)
"""
OPS = "a = adam.minimize(first)\nb = descent.minimize(second)\n"
LOOP = """
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    feed = {{x: [1, 2, 1]}}
    for i in range(4 * len(sys.argv)):
        {}
        print("RESULT", *sess.run([first, second], feed))
"""
TABLE = 'ops = {"a": adam.minimize(first), "b": descent.minimize(second), "sum": first + second}'

# What comes before the loop, and its first statement.
MIGRATING = {
    "index": (OPS + "ops = [a, b]", "sess.run(ops[i % 2], feed)"),
    "index_with_a_loss": (
        "ops = [adam.minimize(second), descent.minimize(second)]",
        'print("RESULT", sess.run([ops[i % 2], second], feed)[1])',
    ),
    "random_choice": (OPS, "sess.run(random.choice([a, b]), feed)"),
    "get": (OPS + "ops = {0: a, 1: b}", "sess.run(ops.get(i % 2), feed)"),
    "sorted_rows": (OPS + "ops = {2: a, 1: b}", "for _, op in sorted(ops.items()): sess.run(op, feed)"),
    "assignments": ("ops = [tf.assign_add(v, 1.), tf.assign(v, v * 2)]", "sess.run(ops[i % 2])"),
    "key_of_a_literal": (TABLE, 'sess.run(ops["a" if i % 2 else "b"], feed)'),
    "tensor_beside_ops": (TABLE, 'print("RESULT", sess.run(ops["sum"], feed))'),
    "unpacked": ("a, b = adam.minimize(first), descent.minimize(second)", "sess.run(b, feed)"),
    "rows_of_tensors": (
        OPS + 'rows = [("twice", first * 2), ("top", tf.reduce_max(w * x))]',
        'for name, tensor in rows: print("RESULT", name, sess.run(tensor, feed))',
    ),
    "named_tuples": (
        """
        Task = collections.namedtuple("Task", "name loss op")
        tasks = [Task("a", first, tf.train.AdamOptimizer(0.1).minimize(first)),
                 Task("b", second, tf.train.MomentumOptimizer(0.001, 0.9).minimize(second))]
        """,
        'for task in tasks: print("RESULT", task.name, sess.run([task.loss, task.op], feed)[0])',
    ),
    "returned_with_input_and_saver": (
        """
        def build():
            y = tf.placeholder(tf.float32, [3])
            loss = tf.reduce_sum(w * y)
            return dict(y=y, twice=loss * 2, train=adam.minimize(loss), saver=tf.train.Saver())
        graph = build()
        """,
        'sess.run(graph["train"], {graph["y"]: [1, 2, i]}); graph["saver"].save(sess, "./model")',
    ),
    "all_in_another_order": (OPS + "both = tf.group(*set([b, tf.no_op()]))", "sess.run(both, feed)"),
    "all_that_are_not_none": (OPS, "sess.run(list(filter(None, [a, None])), feed)"),
}
REFUSED = {
    "sample": ("", "random.sample([a, b], 1)"),
    "sample_in_a_group": ("op = tf.group(*random.sample([a, b], 1))", "op"),
    "cycle": ("ops = itertools.cycle([a, b])", "next(ops)"),
    "deque": ("ops = collections.deque([a, b])", "ops[i % 2]"),
    "filter": ("", "list(filter(lambda op: op is a, [a, b]))"),
    "slice": ("ops = [a, b]", "ops[:len(sys.argv)]"),
    "repetition": ("", "[a] + [b] * (i % 2)"),
    "difference": ("", "list({a, b} - {b})"),
    "minimum": ("", "min([(i % 2, a), (0.5, b)])[1]"),
    "unknown_function": ("", "operator.itemgetter(i % 2)([a, b])"),
    "cleared": ("ops = [a]\nops.clear()\nops.append(b)", "ops"),
}


def sources_of(setup, statement):
    return {"train.py": MODEL + dedent(setup) + LOOP.format(statement)}


@pytest.mark.parametrize("name", MIGRATING)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    sources = sources_of(*MIGRATING[name])
    outputs = assert_prints_as_in_tf1(tmp_path, sources, tf1_python, trains="minimize" in sources["train.py"])
    assert "only_if" not in outputs["train.py"]


@pytest.mark.parametrize("name", REFUSED)
def test_some_ops_out_of_several_are_refused(name):
    setup, fetch = REFUSED[name]
    [finding] = migrate(sources_of(OPS + setup, f"sess.run({fetch}, feed)")).findings
    assert finding.code.value == "T105"
