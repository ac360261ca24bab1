"""Running metrics in Session programs. Real TF 1.15 gives the expected results."""

from textwrap import dedent

import pytest

from tests.harness import assert_prints_as_in_tf1
from transforms.engine import migrate
from transforms.findings import Code

START = """\
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
data = rng.randn(12, 2).astype(np.float32)
classes = rng.randint(0, 2, 12)
w = tf.Variable([[0.5, -0.2], [0.1, 0.3]])
"""

PROGRAMS = {
    "fed": """
        x = tf.placeholder(tf.float32, [None, 2])
        y = tf.placeholder(tf.int64, [None])
        logits = tf.matmul(x, w)
        loss = tf.losses.sparse_softmax_cross_entropy(y, logits)
        accuracy, update = tf.metrics.accuracy(y, tf.argmax(logits, 1))
        with tf.name_scope("running"):
            mean_loss, add_loss = tf.metrics.mean(loss, updates_collections=["each_step"])
        summary = tf.summary.scalar("accuracy", update)
        with tf.control_dependencies(tf.get_collection("each_step")):
            train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)
        seen = tf.keras.metrics.Sum()
        count = seen.update_state(y)
        reset_loss = tf.variables_initializer(tf.local_variables("running"))

        sess = tf.Session()
        sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
        sess.run(tf.variables_initializer(seen.variables))
        for start in (0, 4):
            feed = {x: data[start : start + 4], y: classes[start : start + 4]}
            sess.run(train, feed)
            print("RESULT not moved", *sess.run([accuracy, mean_loss], feed))
            sess.run([update, count], feed)
            print("RESULT moved", sess.run(accuracy), sess.run(seen.result()))
        sess.run(summary, {x: data[:3], y: classes[:3]})
        print("RESULT summarised", sess.run(accuracy))
        sess.run(reset_loss)
        print("RESULT reset one", *sess.run([accuracy, mean_loss]))
        print("RESULT update", sess.run(update * 100, {x: data, y: classes}))
        sess.run(tf.local_variables_initializer())
        print("RESULT reset all", sess.run(accuracy))
        """,
    "read_from_an_iterator": """
        slim = tf.contrib.slim
        iterator = tf.data.Dataset.from_tensor_slices((data, classes)).batch(5).make_initializable_iterator()
        x, y = iterator.get_next()
        scores = tf.nn.softmax(tf.matmul(x, w))
        values, updates = slim.metrics.aggregate_metric_map({
            "recall": slim.metrics.streaming_recall(tf.argmax(scores, 1), y),
            "auc": tf.metrics.auc(y, scores[:, 1]),
        })
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for epoch in range(2):
                sess.run(iterator.initializer)
                sess.run(tf.local_variables_initializer())
                while True:
                    try:
                        sess.run(updates)
                    except tf.errors.OutOfRangeError:
                        break
                    print("RESULT", sess.run(values["recall"]))
                print("RESULT", "{auc} {recall}".format(**sess.run(values)))
        """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    sources = {"train.py": START + dedent(PROGRAMS[name])}
    assert_prints_as_in_tf1(tmp_path, sources, tf1_python, trains=False)


def test_a_metric_that_only_a_hook_moves_is_refused():
    program = """
        x = tf.placeholder(tf.float32, [None, 2])
        loss = tf.reduce_sum(tf.matmul(x, w))
        tf.summary.scalar("loss", tf.metrics.mean(loss)[1])
        train = tf.train.AdamOptimizer().minimize(loss, tf.train.get_or_create_global_step())
        with tf.train.MonitoredTrainingSession(checkpoint_dir="model") as sess:
            sess.run(train, {x: data})
        """
    findings = migrate({"train.py": START + dedent(program)}).findings
    assert [finding.code for finding in findings] == [Code.ENTANGLED_EFFECT]
