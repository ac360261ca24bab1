"""How the rewrites of plain ops read."""

import pytest

from tests.api.tables import rewrite_all
from transforms.engine import migrate


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("tf.nn.dropout(x, 0.8)", "tf.nn.dropout(x, rate=0.2)"),
        ("tf.nn.dropout(x, keep_prob=self.keep)", "tf.nn.dropout(x, rate=1 - self.keep)"),
        ("tf.nn.dropout(x, 1.0 - drop, seed=1)", "tf.nn.dropout(x, rate=drop, seed=1)"),
        ("tf.nn.dropout(x, a if b else c)", "tf.nn.dropout(x, rate=1 - (a if b else c))"),
        ("tf.nn.dropout(x, **options)", "tf2_support.dropout_keeping(x, **options)"),
        ("tf.to_float(a + b, name='f')", "tf.cast(a + b, tf.float32, name='f')"),
        ("tf.div(x, 2.0)", "tf.divide(x, 2.0)"),
        ("tf.div(x, 2)", "tf2_support.div(x, 2)"),
        ("tf.where(mask)", "tf.where(mask)"),
        ("tf.argmax(x, 1, 'best')", "tf.argmax(x, 1, name='best')"),
        ("tf.nn.in_top_k(p, t, 5)", "tf.nn.in_top_k(predictions=p, targets=t, k=5)"),
        ("tf.nn.conv2d(x, w, s, p, use_cudnn_on_gpu=True)", "tf.nn.conv2d(x, w, s, p)"),
        ("tf.nn.conv2d(x, w, **options)", "tf.nn.conv2d(x, w, **options)"),
        ("tf.colocate_with(a or b)", "tf2_support.device((a or b).device)"),
        (
            "tf.nn.softmax_cross_entropy_with_logits(logits=z, labels=y)",
            "tf.nn.softmax_cross_entropy_with_logits(logits=z, labels=tf.stop_gradient(y))",
        ),
        (
            "tf.nn.softmax_cross_entropy_with_logits_v2(logits=z, labels=y)",
            "tf.nn.softmax_cross_entropy_with_logits(y, logits=z)",
        ),
        ("tf.logging.set_verbosity(tf.logging.INFO)", "absl.logging.set_verbosity(absl.logging.INFO)"),
        ("tf.logging.set_verbosity(20)", "tf2_support.set_verbosity(20)"),
        ("tf.gfile.Walk(top, in_order=False)", "tf.io.gfile.walk(top, topdown=False)"),
        ("tf.concat(1, [a, b])", "tf.concat([a, b], 1)"),
        ("tf.concat(parts, 1)", "tf.concat(parts, 1)"),
        ("tf.split(1, 4, x)", "tf.split(x, 4, 1)"),
        ("tf.cond(c, lambda: x, lambda: y)", "tf.cond(c, lambda: x, lambda: y)"),
        ("tf.cond(c, lambda: [x], lambda: [y])", "tf2_support.cond(c, lambda: [x], lambda: [y])"),
        ("tf.while_loop(c, b, [i, x])", "tf.while_loop(c, b, [i, x])"),
        ("tf.while_loop(c, b, [i])", "tf2_support.while_loop(c, b, [i])"),
        ("tf.reduce_sum(x, **options)", "tf.reduce_sum(x, **options)"),
        ("map(tf.transpose, xs)", "map(tf.transpose, xs)"),
        ("tf.mul(a, b)", "tf.multiply(a, b)"),
    ],
)
def test_a_call_is_rewritten_once(before, after):
    assert rewrite_all([before, after]) == ([after, after], [])


def _migrated(imports, expression):
    source = f"{imports}\ndef f(x):\n    return {expression}\n"
    migration = migrate({"model.py": source})
    assert migration.findings == []
    return migration.outputs["model.py"]


def test_plain_names_of_a_program_for_tf2_keep_their_meaning():
    start = "import tensorflow as tf\nscope = tf.compat.v1.get_variable_scope()\n"
    both = "tf.nn.dropout(x, 0.2), tf.compat.v1.nn.dropout(x, 0.2)"
    assert "tf.nn.dropout(x, rate=0.8), tf.nn.dropout(x, rate=0.8)" in _migrated(start, both)
    for_tf2 = start + "tf.compat.v1.disable_eager_execution()\n"
    assert "tf.nn.dropout(x, 0.2), tf.nn.dropout(x, rate=0.8)" in _migrated(for_tf2, both)


def test_the_tf_slim_package_stands_for_contrib_slim():
    migrated = _migrated("import tf_slim as slim", "slim.conv2d(x, 3, 3)")
    assert "tf2_support.conv2d(x, 3, 3)" in migrated
    assert "tf_slim" not in migrated


def test_a_module_that_defines_flags_is_still_imported():
    settings = "import tensorflow as tf\nflags = tf.app.flags\nFLAGS = flags.FLAGS\nslim = tf.contrib.slim\n"
    sources = {"a.py": "from config import FLAGS\nprint(FLAGS.rate)\n", "b.py": "from config import slim\n"}
    outputs = {**sources, **migrate({"config.py": settings, **sources}).outputs}
    assert (outputs["a.py"], outputs["b.py"]) == (sources["a.py"], "import config\n")


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("tf.fixed_size_partitioner(2)", "several shards"),
        ("tf.distributions.Normal(0.0, 1.0, True)", "validate_args"),
        ("tf.nn.softmax_cross_entropy_with_logits(**arguments)", "hides them"),
        ("tf.nn.softmax_cross_entropy_with_logits(logits, labels)", "order changed"),
        ("tf.nn.sigmoid_cross_entropy_with_logits(logits, labels)", "order changed"),
        ("tf.to_float()", "gives no x"),
    ],
)
def test_a_call_whose_meaning_is_in_doubt_is_refused(source, reason):
    [finding] = rewrite_all([source])[1]
    assert reason in finding
