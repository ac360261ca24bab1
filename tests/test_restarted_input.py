"""An iterator that starts finds its dataset as it did in TF1. Only whether orders agree is compared."""

import pytest

from tests.harness import assert_prints_as_in_tf1
from transforms.engine import migrate

START = """\
import sys

import tensorflow as tf

no_seed = None if len(sys.argv) == 1 else 1
data = tf.data.Dataset.range(40)
"""
EPOCHS = """
iterator = data.batch(40).make_initializable_iterator()
batch = iterator.get_next()
with tf.Session() as sess:
    epochs = []
    for _ in range(3):
        sess.run(iterator.initializer)
        epochs.append(tuple(sess.run(batch)))
print("RESULT", len(set(epochs)))
"""
SPLIT = """
train = data.take(20).batch(20).make_one_shot_iterator().get_next()
test = data.skip(20).batch(20).make_one_shot_iterator().get_next()
with tf.Session() as sess:
    print("RESULT", set(sess.run(train)).isdisjoint(sess.run(test)))
"""
SIDE_BY_SIDE = """
pairs = tf.data.Dataset.zip((data.map(tf.negative), data.map(tf.identity))).batch(40)
first, second = pairs.make_one_shot_iterator().get_next()
with tf.Session() as sess:
    print("RESULT", not sess.run(first + second).any())
"""
SESSIONS = """
batch = data.batch(10).make_one_shot_iterator().get_next()
starts = []
for _ in range(3):
    with tf.Session() as sess:
        starts.append(tuple(sess.run(batch)))
print("RESULT", len(set(starts)))
"""
SEEDED = "data = data.shuffle(40, seed=1)"
GRAPH_SEED = "tf.set_random_seed({})\ndata = data.shuffle(40)"
PROGRAMS = {
    "seeded_epochs": SEEDED + EPOCHS,
    "seeded_split": SEEDED + SPLIT,
    "seeded_side_by_side": SEEDED + SIDE_BY_SIDE,
    "seeded_shards": SEEDED
    + """
shards = [data.shard(2, i).batch(20).make_one_shot_iterator().get_next() for i in range(len(sys.argv) + 1)]
with tf.Session() as sess:
    print("RESULT", len({number for shard in sess.run(shards) for number in shard}))
""",
    "seeded_sessions": SEEDED + SESSIONS,
    "graph_seed_split": GRAPH_SEED.format(3) + SPLIT,
    "graph_seed_is_none": GRAPH_SEED.format("no_seed") + EPOCHS,
    "own_seed_is_none": "data = data.shuffle(40, no_seed)" + EPOCHS,
    "no_reshuffle_without_seed": "data = data.shuffle(40, None, False)" + EPOCHS,
    "cached_shuffle": "data = data.shuffle(40).cache()" + EPOCHS,
    "cached_draws": "data = data.map(lambda i: tf.random_uniform([]))\ndata = data.cache()" + EPOCHS,
    "slices_of_a_variable": """
values = tf.Variable([1, 2])
grow = tf.assign_add(values, [1, 1])
iterator = tf.data.Dataset.from_tensor_slices(values).make_initializable_iterator()
value = iterator.get_next()
with tf.Session() as sess:
    sess.run(values.initializer)
    for _ in range(2):
        sess.run(grow)
        sess.run(iterator.initializer)
        print("RESULT", sess.run(value))
""",
    "sessions": "data = data.repeat()" + SESSIONS,
    "monitored_sessions": "data = data.repeat()"
    + SESSIONS.replace("tf.Session", "tf.train.MonitoredSession"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    sources = {"train.py": START + PROGRAMS[name]}
    assert_prints_as_in_tf1(tmp_path, sources, tf1_python, trains=False)


@pytest.mark.parametrize(
    "pipeline",
    [
        SEEDED + ".repeat(2)",
        "data = data.shuffle(40).cache().repeat()",
        "data = data.apply(tf.data.experimental.shuffle_and_repeat(40, seed=1))",
        "data = tf.data.Dataset.list_files('*', seed=1)",
    ],
)
def test_what_cannot_be_kept_gets_a_warning(pipeline):
    assert [finding.code.value for finding in migrate({"train.py": START + pipeline + EPOCHS}).findings] == [
        "W221"
    ]


@pytest.mark.parametrize(
    ("pipeline", "reader"),
    [
        ("data = data.shuffle(40)", EPOCHS),
        ("data = data.map(tf.negative).cache()", EPOCHS),
        ("data = data.shuffle(40, seed=1, reshuffle_each_iteration=False).repeat()", SPLIT),
        (SEEDED + ".cache().repeat()", EPOCHS.replace("for _ in range(3)", "if True")),
    ],
    ids=["no seed", "nothing random", "one order", "one start"],
)
def test_a_pipeline_that_acts_the_same_is_left_alone(pipeline, reader):
    migration = migrate({"train.py": START + pipeline + reader})
    assert not migration.findings and f"\n{pipeline}\n" in migration.outputs["train.py"]
