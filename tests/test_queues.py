"""Queue runners become datasets that give the batches of real TF 1.15."""

from textwrap import dedent

import pytest

from tests.harness import assert_same_results, migrate_fully
from tests.queue_programs import PROGRAMS, START
from tests.running import runner
from tests.trees import write_tree
from transforms.engine import migrate
from transforms.findings import Code

READS = """\
import tensorflow as tf

names = tf.train.string_input_producer(["a"])
"""
RUNS = """
with tf.train.MonitoredTrainingSession() as sess:
    sess.run(batch)
"""

REFUSED = {
    "has no dataset": """
        provider = tf.contrib.slim.dataset_data_provider.DatasetDataProvider()
        batch = tf.train.batch(provider.get(["image"]), 2)
        """,
    "depend on a placeholder": """
        batch = tf.train.batch([tf.string_join([names.dequeue(), tf.placeholder(tf.string, [])])], 2)
        """,
    "one reader is used in two ways": """
        reader = tf.TextLineReader()
        batch = [reader.read(names), reader.read(tf.train.string_input_producer(["b"]))]
        """,
    "computed anew": """
        batch = tf.train.input_producer(tf.random_uniform([3])).dequeue()
        """,
    "other ops than those that fill": """
        queue, count = tf.FIFOQueue(3, tf.int32), tf.Variable(0)
        tf.train.add_queue_runner(tf.train.QueueRunner(queue, [count.assign_add(1), queue.enqueue(count)]))
        batch = queue.dequeue()
        """,
    "makes variables": """
        number = tf.reshape(tf.string_to_number(names.dequeue()), [1, 1])
        batch = tf.train.batch([tf.layers.dense(number, 2)], 2)
        """,
    "makes state": """
        hidden = tf.layers.dense(tf.reshape(tf.string_to_number(names.dequeue()), [1, 1]), 2)
        batch = tf.train.batch([hidden], 2)
        """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_batches_match_tf1(name, tmp_path, tf1_python):
    sources = {"train.py": START + dedent(PROGRAMS[name])}
    write_tree(tmp_path / "original", sources)
    write_tree(tmp_path / "migrated", migrate_fully(sources, trains=False))
    expected = runner(tf1_python).run(tmp_path / "original").results()
    assert_same_results(runner().run(tmp_path / "migrated").results(), expected)


def test_the_usual_shape_becomes_a_plain_pipeline():
    source = START + dedent(PROGRAMS["the_usual_loop_trains_until_the_epochs_end"])
    output = migrate({"train.py": source}).outputs["train.py"]
    assert "records = tf.data.TFRecordDataset(filename_queue)" in output
    assert "return records.map(prepare_example)" in output
    assert not any(word in output for word in ("coord", "threads =", "once(", "init_scope", "finally"))


@pytest.mark.parametrize("reason", REFUSED)
def test_what_no_dataset_can_do_is_refused(reason):
    findings = migrate({"train.py": READS + dedent(REFUSED[reason]) + RUNS}).findings
    assert [(finding.code, reason in finding.message) for finding in findings] == [(Code.QUEUE, True)]
