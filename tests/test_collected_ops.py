"""A step takes from a collection what TF1 took, or the migration warns."""

import pytest

from tests.harness import assert_prints_as_in_tf1
from transforms.engine import migrate

START = """\
import sys

import tensorflow as tf

UPDATES = tf.GraphKeys.UPDATE_OPS
x = tf.placeholder(tf.float32, [2, 3])
w = tf.Variable([1., 2., 3.], use_resource=True)
u, v = (tf.Variable(0., trainable=False, use_resource=True) for _ in "uv")
def norm(k, name):
    return tf.layers.batch_normalization(x * w * k, training=True, name=name, momentum=0.5)
optimizer = tf.train.GradientDescentOptimizer(0.01)
"""
TRAIN = """
loss = tf.reduce_sum(tf.square(w - 5))
with tf.control_dependencies({}):
    train = {}
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        sess.run(train, {{x: [[1, 2, 1], [0, 1, 4]]}})
    print("RESULT", *[value.sum() for value in sess.run(tf.global_variables())])
"""
ALL = "tf.get_collection(UPDATES)"
NORMS = 'norm(1, "a")\n{}\nnorm(2, "b")'
OWN = 'with tf.name_scope("a"):\n    tf.add_to_collection(UPDATES, u.assign_add(1))\n{}\n' + (
    'with tf.name_scope("b"):\n    tf.add_to_collection(UPDATES, v.assign_add(1))'
)


def sources_of(model, edges, train="optimizer.minimize(loss, var_list=[w])"):
    return {"train.py": START + model + TRAIN.format(edges, train)}


MIGRATING = {
    "slice": sources_of(NORMS.format(""), f"{ALL}[:2]"),
    "those_since": sources_of(NORMS.format(f"count = len({ALL})"), f"{ALL}[count:]"),
    "difference": sources_of(NORMS.format(f"before = set({ALL})"), f"list(set({ALL}) - before)"),
    "deleted": sources_of(NORMS.format("del tf.get_collection_ref(UPDATES)[:]"), ALL),
    "cleared": sources_of(NORMS.format("tf.get_default_graph().clear_collection(UPDATES)"), ALL),
    "own_ops_by_scope": sources_of(OWN.format(""), 'tf.get_collection(UPDATES, "b")'),
    "popped_loss": sources_of(
        "tf.losses.mean_squared_error(x[0], w)\ntf.losses.add_loss(w[0])\n"
        'tf.get_collection_ref("losses").pop()',
        "None",
        "optimizer.minimize(tf.losses.get_total_loss())",
    ),
    "gradients_in_a_comprehension": sources_of(
        "parts = [w, tf.Variable(1.)] * len(sys.argv)",
        "None",
        "tf.group(*[optimizer.minimize(tf.nn.l2_loss(part) + 0 * loss, var_list=[part]) for part in parts])",
    ),
}
WARNED = {
    "slice": sources_of(OWN.format(""), f"{ALL}[:1]"),
    "computed_scope": sources_of(OWN.format(""), "tf.get_collection(UPDATES, sys.argv[-1])"),
    "cleared": sources_of(OWN.format("tf.get_default_graph().clear_collection(UPDATES)"), ALL),
    "added_under_a_condition": sources_of(
        "op = u.assign_add(1)\nif sys.argv[1:]:\n    tf.add_to_collection(UPDATES, op)", ALL
    ),
}


@pytest.mark.parametrize("name", MIGRATING)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    sources = MIGRATING[name]
    assert_prints_as_in_tf1(tmp_path, sources, tf1_python)
    assert "W217" not in {finding.code.value for finding in migrate(sources).findings}


@pytest.mark.parametrize("name", WARNED)
def test_taking_some_of_the_programs_own_ops_gets_a_warning(name):
    assert "W217" in {finding.code.value for finding in migrate(WARNED[name]).findings}
