"""What tflift says about Estimator programs: each finding is on its line, and the mended form has none."""

from textwrap import dedent

import pytest

from transforms.engine import migrate

TEMPLATE = """\
import tensorflow as tf
{before}
def model_fn(features, labels, mode, params):
    output = tf.layers.dense(features, 1)
    loss = {loss}
    train_op = tf.train.{optimizer}.minimize(loss, tf.train.get_global_step())
    {inside}
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, training_hooks=[{hook}])

estimator = {estimator}
estimator.train(lambda: tf.data.Dataset.range(3))
"""
PLAIN = {
    "before": "",
    "loss": "tf.nn.l2_loss(output - labels)",
    "optimizer": "AdamOptimizer()",
    "inside": "",
    "hook": "",
    "estimator": "tf.estimator.Estimator(model_fn)",
}
OWN_LOSS = "tf.reduce_mean(error(labels, output, params))"
WARM = "tf.estimator.Estimator(model_fn, warm_start_from={})"
HOOK = """
    class Hook(tf.train.SessionRunHook):
        def __init__(self, wanted):
            self.wanted = wanted

        def before_run(self, run_context):
            {}  # here
    """

CASES = {
    "loss_function_ends_without_a_return": (
        "W206",
        {
            "before": """
                def error(labels, output, params):  # here
                    if params["squared"]:
                        return (labels - output) ** 2
                """,
            "loss": OWN_LOSS,
        },
    ),
    "loss_function_returns_a_constant": (
        "W206",
        {
            "before": """
                def error(labels, output, params):
                    if params["off"]:
                        return tf.constant(0.0)  # here
                    return (labels - output) ** 2
                """,
            "loss": OWN_LOSS,
        },
    ),
    "loss_function_returns_nothing": (
        "W206",
        {
            "before": """
                def error(labels, output):  # here
                    loss = tf.nn.l2_loss(labels - output)
                """,
            "loss": "error(labels, output)",
        },
    ),
    "schedule_outside_the_graph": (
        "W207",
        {
            "before": "rate = tf.train.cosine_decay(0.1, tf.train.get_or_create_global_step(), 9)  # here",
            "optimizer": "AdamOptimizer(rate)",
        },
    ),
    "running_metric_in_a_summary": (
        "W208",
        {"inside": "tf.summary.scalar('mean', tf.metrics.mean(loss)[1])  # here"},
    ),
    "warm_start_from_a_path": ("W209", {"estimator": WARM.format("'old'") + "  # here"}),
    "warm_start_by_one_pattern": (
        "W209",
        {
            "before": "start = tf.estimator.WarmStartSettings('old', '.*')  # here",
            "estimator": WARM.format("start"),
        },
    ),
    "tpu_behind_a_switch": (
        "W210",
        {"estimator": "tf.contrib.tpu.TPUEstimator(model_fn, use_tpu=bool(input()))  # here"},
    ),
    "real_tpu": ("T108", {"estimator": "tf.contrib.tpu.TPUEstimator(model_fn, train_batch_size=8)  # here"}),
    "batch_norm_never_updated": (
        "W203",
        {"loss": "tf.nn.l2_loss(tf.layers.batch_normalization(output, training=True) - labels)  # here"},
    ),
    "assignment_that_only_a_summary_runs": (
        "T105",
        {"inside": "tf.summary.scalar('seen', tf.Variable(0, trainable=False).assign_add(1))  # here"},
    ),
    "op_that_a_setting_may_leave_out": (
        "T105",
        {
            "inside": "reset = tf.trainable_variables()[1].assign([0.0])  # here\n"
            "    train_op = tf.group(train_op, reset) if params['reset'] else train_op"
        },
    ),
    "op_that_one_of_two_specs_leaves_out": (
        "T105",
        {
            "inside": "reset = tf.trainable_variables()[1].assign([0.0])  # here\n"
            "    if params['reset']:\n"
            "        return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=tf.group(train_op, reset))"
        },
    ),
    "variable_from_outside_the_graph": (
        "T106",
        {"before": "scale = tf.Variable(1.0)  # here", "loss": "tf.nn.l2_loss(scale * output - labels)"},
    ),
    "hook_takes_a_batch_of_its_own": (
        "T103",
        {"before": HOOK.format("run_context.session.run(self.wanted)"), "hook": "Hook(loss)"},
    ),
    "hook_feeds_a_computed_tensor": (
        "T104",
        {
            "before": HOOK.format("return tf.train.SessionRunArgs([], {self.wanted: 0})"),
            "hook": "Hook(output)",
        },
    ),
}
MENDED = {
    "plain": {},
    "loss_function_raises_otherwise": {
        "before": """
            def error(labels, output, params):
                if params["squared"]:
                    return (labels - output) ** 2
                raise ValueError("unknown loss")
            """,
        "loss": OWN_LOSS,
    },
    "method_keeps_the_loss_on_its_object": {
        "before": """
            class Net:
                def add_loss(self, labels, output):
                    self.loss = tf.nn.l2_loss(labels - output)

            net = Net()
            """,
        "loss": "net.add_loss(labels, output); loss = net.loss",
    },
    "schedule_inside_the_graph": {
        "optimizer": "AdamOptimizer(tf.train.cosine_decay(0.1, tf.train.get_global_step(), 9))"
    },
    "summary_of_the_batch": {"inside": "tf.summary.scalar('mean', loss)"},
    "warm_start_by_a_list": {"estimator": WARM.format("tf.estimator.WarmStartSettings('old', ['.*'])")},
    "warm_start_of_an_optimizer_without_state": {
        "optimizer": "GradientDescentOptimizer(0.1)",
        "estimator": WARM.format("'old'"),
    },
    "tpu_estimator_on_the_cpu": {"estimator": "tf.contrib.tpu.TPUEstimator(model_fn, use_tpu=False)"},
}


def source(changes):
    return TEMPLATE.format(**PLAIN | changes | {"before": dedent(changes.get("before", ""))})


@pytest.mark.parametrize("name", CASES)
def test_finding_is_on_its_line(name):
    code, changes = CASES[name]
    text = source(changes)
    line = next(number for number, line in enumerate(text.splitlines(), 1) if line.endswith("# here"))
    assert [(f.code.value, f.line) for f in migrate({"train.py": text}).findings] == [(code, line)]


@pytest.mark.parametrize("name", MENDED)
def test_sound_program_has_no_findings(name):
    migration = migrate({"train.py": source(MENDED[name])})
    assert migration.findings == []
    assert [(entry.styles, entry.complete) for entry in migration.entry_points] == [(("estimator",), True)]


@pytest.mark.parametrize(
    "statement",
    [
        "from tensorflow_estimator import estimator as lib",
        "from tensorflow_estimator.python.estimator import estimator as lib",
        "from tensorflow_estimator.python.estimator.api._v1 import estimator as lib",
        "from tensorflow.python.estimator import estimator_lib as lib",
    ],
)
def test_estimator_is_migrated_under_each_of_its_import_paths(statement):
    source = TEMPLATE.format(**PLAIN | {"before": statement, "estimator": "lib.Estimator(model_fn)"})
    migration = migrate({"train.py": source})
    assert not migration.findings
    assert "tf2_support.Trainer" in migration.outputs["train.py"]
    assert statement not in migration.outputs["train.py"]


@pytest.mark.parametrize(
    ("head", "more", "code"),
    [
        ("regression_head(loss_fn=tf.subtract)", "", "T102"),
        ("regression_head()", ", regularization_losses=[tf.constant(1.0)]", "T106"),
    ],
)
def test_a_head_with_more_in_its_loss_is_refused(head, more, code):
    source = f"""
        import tensorflow as tf

        def model_fn(features, labels, mode):
            head, logits = tf.contrib.estimator.{head}, tf.layers.dense(features["x"], 1)
            return head.create_estimator_spec(features, mode, logits, labels, tf.train.AdamOptimizer(){more})

        tf.estimator.Estimator(model_fn)
        """
    assert [finding.code.value for finding in migrate({"train.py": dedent(source)}).findings] == [code]
