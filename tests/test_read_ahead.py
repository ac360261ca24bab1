"""A pipeline that shares state with the program computes each element when TF1 did."""

from textwrap import dedent

import pytest

from tests.harness import assert_prints_as_in_tf1, migrate_fully

START = """\
import time

import numpy as np
import tensorflow as tf

np.random.seed(0)
level = [0.]
scale = tf.Variable(1., trainable=False, use_resource=True)
grow = tf.assign_add(scale, 1.)
x = tf.placeholder(tf.float32, [3])
def rows(k=1.):
    while True:
        yield np.float32(np.random.rand(3) * k + level[0])
def draw(i):
    row = tf.py_func(lambda i: np.float32(np.random.rand(3)), [i], tf.float32)
    return tf.reshape(row, [3])
"""
TRAINING = """
iterator = data.make_initializable_iterator()
w = tf.Variable([1., 2., 3.], use_resource=True)
total = tf.reduce_sum(iterator.get_next() * w)
train = tf.train.GradientDescentOptimizer(0.01).minimize(total)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    sess.run(iterator.initializer)
    for i in range(4):
        level[0] = i
        print("RESULT", sess.run([total, train])[0], np.random.rand())
        time.sleep(0.05)  # lets a pipeline that reads ahead do so
        sess.run(grow)
"""
GENERATOR = "tf.data.Dataset.from_generator(rows, tf.float32, [3])"
PIPELINES = {
    "generator": f"data = {GENERATOR}\ndata = data.batch(2)",
    "map_after_generator": f"data = {GENERATOR}.batch(2).map(lambda row: row + 1)",
    "generator_in_flat_map": f"data = tf.data.Dataset.range(9).flat_map(lambda i: {GENERATOR}.take(2))",
    "python_op": "data = tf.data.Dataset.range(9).map(draw)",
    "python_op_in_apply": "data = tf.data.Dataset.range(9).apply(lambda each: each.map(draw))",
    "variable": "data = tf.data.Dataset.range(99).batch(3).map(lambda i: tf.cast(i, tf.float32) * scale)",
}
PROGRAMS = {name: pipeline + TRAINING for name, pipeline in PIPELINES.items()}
PROGRAMS["fed_generator_in_one_statement"] = TRAINING.replace(
    "data.make", "tf.data.Dataset.from_generator(rows, tf.float32, [3], [x]).make"
).replace("iterator.initializer", "iterator.initializer, {x: [1, 2, 3]}")
PROGRAMS["estimator"] = dedent(f"""
    def model_fn(features, labels, mode):
        loss = tf.reduce_mean((features * tf.get_variable("k", initializer=[1., 2., 3.]) - 1) ** 2)
        train_op = tf.train.GradientDescentOptimizer(0.1).minimize(loss, tf.train.get_global_step())
        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)
    def input_fn():
        return {GENERATOR}.batch(2)
    estimator = tf.estimator.Estimator(model_fn)
    for i in range(2):
        estimator.train(input_fn, steps=3)
        print("RESULT", estimator.evaluate(input_fn, steps=2)["loss"])
    """)


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    sources = {"train.py": START + PROGRAMS[name]}
    assert_prints_as_in_tf1(tmp_path, sources, tf1_python)


def test_a_pipeline_of_plain_ops_may_read_ahead():
    pipeline = dedent("""
        def noisy(i):
            with tf.control_dependencies([tf.assert_non_negative(i)]):
                return tf.cast(i, tf.float32) + tf.random_normal([3])
        data = tf.data.Dataset.range(9).map(noisy)""")
    assert "on_demand" not in migrate_fully({"train.py": START + pipeline + TRAINING})["train.py"]
