"""Programs whose steps XLA compiles are judged without it, and then as written."""

import pytest

from tests.verify.conftest import edit

LOOP_WITH_NORM = """\
import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 3, 2])
outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.BasicRNNCell(4), x, dtype=tf.float32)
hidden = tf.layers.batch_normalization(outputs[:, -1], training=True)
loss = tf.reduce_mean(tf.layers.dense(hidden, 1) ** 2)
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train, {x: np.random.randn(8, 3, 2)})
"""


@pytest.fixture
def compiled(project):
    edit(project / "migrated.py", "@tf.function", "@tf.function(jit_compile=True)")
    return project / "migrated.py"


def test_a_compiled_step_with_dropout_is_shadowed_and_timed(verify, recording, compiled):
    result = verify(recording, compiled, "--html", "page.html")
    report = result.report
    assert report["verdict"] == "equivalent", result.output
    assert any(item.startswith("8 steps again, compiled by XLA") for item in report["compared"])
    (curve,) = report["phases"][0]["curves"]
    assert curve["migrated"] == pytest.approx(curve["original"], rel=1e-4)
    original, migrated = (report["sides"][s]["step_milliseconds"] for s in ("original, replayed", "migrated"))
    assert report["speed_up"] == pytest.approx(original / migrated)
    shown = f"{report['speed_up']:.2f} x with XLA"
    assert shown in result.output and shown in compiled.with_name("page.html").read_text()


def test_a_fault_that_shows_only_when_compiled_is_caught(verify, recording, compiled):
    edit(
        compiled,
        "(0.2 * (average",
        "((0.5 if tf.__internal__.get_enclosing_xla_context() else 0.2) * (average",
    )
    report = verify(recording, compiled, "--steps", "2").report
    assert (report["verdict"], report["cause"]) == ("diverged", "state")
    assert report["reason"].startswith("it is equivalent without XLA, but with it")


def test_a_program_without_xla_has_no_speed_up(faithful):
    assert faithful[0].report["speed_up"] is None


def test_tflifts_own_output_is_judged_though_the_originals_loop_cannot_run_in_order(verify, project):
    (project / "alone").mkdir()
    (project / "alone" / "train.py").write_text(LOOP_WITH_NORM)
    result = verify("alone/train.py", "--xla")
    assert result.report["verdict"] == "equivalent", result.output
    assert any(item.startswith("3 steps again, compiled by XLA") for item in result.report["compared"])
