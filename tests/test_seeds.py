"""What a seed fixed in TF1, it fixes afterwards."""

from textwrap import dedent

import pytest

from tests.dataflow_programs import START, TRAINING
from tests.harness import assert_prints_as_in_tf1

SEEDED_STARTS = """
    def weight():
        return tf.Variable(tf.truncated_normal([3], stddev=0.5, seed=7))
    first, second = weight(), weight()
    third = tf.get_variable("third", [3], initializer=tf.random_normal_initializer(seed=3))
    total = tf.reduce_sum(first * second * third * x * w)
    """
PROGRAMS = {
    "one_seed_for_several_variables": dedent(SEEDED_STARTS),
    "and_a_graph_seed": "tf.set_random_seed(5)" + dedent(SEEDED_STARTS),
    "in_a_layer": dedent("""
        tf.set_random_seed(5)
        def layer(inputs):
            return inputs * tf.Variable(tf.truncated_normal([3], seed=7))
        total = tf.reduce_sum(layer(layer(x)) * w)
        """),
    "layers_leave_pythons_stream_alone": dedent("""
        import random
        random.seed(0)
        hidden = tf.layers.separable_conv2d(tf.reshape(x, [1, 1, 1, 3]), 2, 1)
        total = 0 * tf.reduce_sum(tf.layers.dense(hidden, 2)) + tf.reduce_sum(w * x)
        """),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    ending = 'print("RESULT", random.random())\n' * ("import random" in PROGRAMS[name])
    sources = {"train.py": START + PROGRAMS[name] + TRAINING + ending}
    assert_prints_as_in_tf1(tmp_path, sources, tf1_python)
