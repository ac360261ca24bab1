"""Estimator programs under a strategy, on two logical CPUs. Real TF 1.15 gives the expected results."""

from textwrap import dedent

import pytest

from tests.harness import assert_migrates, migrate_fully
from tests.running import runner
from tests.trees import write_tree
from transforms.engine import migrate

START = """\
import numpy as np
import tensorflow as tf

two = tf.distribute.MirroredStrategy(["/cpu:0", "/cpu:1"], tf.distribute.ReductionToOneDevice())
# With the one thread that TF1 gets in tests, it would wait for ever at the end of a distributed input.
cpus = tf.ConfigProto(device_count={"CPU": 2}, inter_op_parallelism_threads=4, use_per_session_threads=True)
rng = np.random.RandomState(0)
x, ids, y = rng.randn(22, 3).astype(np.float32), rng.randint(5, size=22), rng.randint(2, size=22)

def start(shape, dtype=None, partition_info=None):
    return np.cos(np.arange(np.prod(shape), dtype=np.float32)).reshape(shape)

def input_fn():
    return tf.data.Dataset.from_tensor_slices(({"x": x, "ids": ids}, y)).batch(4)

class Report(tf.train.SessionRunHook):
    def before_run(self, context):
        return tf.train.SessionRunArgs(tf.get_collection("losses")[-1])

    def after_run(self, context, values):
        print("RESULT loss", values.results)

def show(estimator):
    for name in estimator.get_variable_names():
        print("RESULT", name, np.abs(estimator.get_variable_value(name)).sum())
"""

PROGRAMS = {
    "mean_loss_and_resuming_without_a_strategy": """
        def model_fn(features, labels, mode):
            training = mode == tf.estimator.ModeKeys.TRAIN
            with tf.variable_scope("net", initializer=start):
                h = features["x"] + tf.gather(tf.get_variable("table", [5, 3]), features["ids"])
                h = tf.layers.batch_normalization(h, momentum=0.5, training=training)
                h = tf.contrib.layers.batch_norm(tf.tanh(h), decay=0.5, is_training=training)
                logits = tf.layers.dense(h, 2, kernel_regularizer=tf.contrib.layers.l2_regularizer(0.1))
            tf.losses.sparse_softmax_cross_entropy(labels, logits)
            loss = tf.losses.get_total_loss()
            tf.summary.scalar("total", loss)
            if not training:
                metrics = {"accuracy": tf.metrics.accuracy(labels, tf.argmax(logits, 1))}
                return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)
            step = tf.train.get_global_step()
            rate = tf.train.exponential_decay(0.1, step, 2, 0.5)
            with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
                train = tf.train.AdamOptimizer(rate, epsilon=0.1).minimize(loss, step)
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)

        config = tf.estimator.RunConfig(session_config=cpus, train_distribute=two, eval_distribute=two)
        mirrored = tf.estimator.Estimator(model_fn, "model", config)
        alone = tf.estimator.Estimator(model_fn, "model")
        alone.train(input_fn, [Report()], steps=1)
        mirrored.train(input_fn, [Report()])
        show(mirrored)
        for name, value in sorted(mirrored.evaluate(input_fn).items()):
            print("RESULT", name, value)
        alone.train(input_fn, [Report()], steps=2)
        """,
    "summed_losses_and_gradients": """
        def model_fn(features, labels, mode, params):
            logits = tf.layers.dense(features["x"], 2, kernel_initializer=start)
            loss = tf.losses.sparse_softmax_cross_entropy(labels, logits, reduction=params["reduction"])
            largest = tf.get_variable("largest", initializer=0.0, trainable=False,
                                      aggregation=tf.VariableAggregation.MEAN)
            optimizer, variables = params["optimizer"], tf.trainable_variables()
            if params["by_hand"]:
                pairs = list(zip(tf.gradients(loss, variables), variables))
            else:
                pairs = optimizer.compute_gradients(loss, variables)
            pairs = [(tf.clip_by_norm(gradient, 0.5), variable) for gradient, variable in pairs]
            update = optimizer.apply_gradients(pairs)
            with tf.control_dependencies([update]):
                counted = tf.train.get_global_step().assign_add(1)
            train = tf.group(counted, largest.assign(tf.reduce_max(logits)))
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train)

        class Doubled(tf.train.MomentumOptimizer):
            def _resource_apply_dense(self, grad, var):
                return super()._resource_apply_dense(2 * grad, var)

        optimizer = Doubled(0.1, 0.5)
        one = tf.contrib.distribute.OneDeviceStrategy("/cpu:0")
        for strategy, reduction, by_hand in [
            (two, tf.losses.Reduction.SUM, False),
            (two, tf.losses.Reduction.MEAN, True),
            (one, tf.losses.Reduction.MEAN, False),
        ]:
            config = tf.estimator.RunConfig(session_config=cpus, train_distribute=strategy)
            params = {"optimizer": optimizer, "reduction": reduction, "by_hand": by_hand}
            estimator = tf.estimator.Estimator(model_fn, None, config, params)
            estimator.train(lambda: input_fn().take(5), [Report()])  # too few for a third round
            show(estimator)
        """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path_factory, tf1_python):
    original, migrated = tmp_path_factory.mktemp("original"), tmp_path_factory.mktemp("migrated")
    for folder in (original, migrated):
        (folder / "train.py").write_text(START + dedent(PROGRAMS[name]))
    assert_migrates(migrated, runner(tf1_python).run(original).results())


def test_variables_have_a_copy_on_each_device_and_cannot_drift_apart(tmp_path):
    program = """
        def model_fn(features, labels, mode):
            w = tf.get_variable("w", initializer=1.0)
            print("RESULT", w.name, *[copy.device.rpartition("device:")[2] for copy in w.values])
            loss = tf.reduce_sum(w * features["x"])
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=tf.assign_sub(w, loss))

        config = tf.estimator.RunConfig(session_config=cpus, train_distribute=two)
        tf.estimator.Estimator(model_fn, "model", config).train(input_fn)
        """
    write_tree(tmp_path, migrate_fully({"train.py": START + dedent(program)}, trains=False))
    run = runner().run(tmp_path)
    assert "RESULT w:0 CPU:0 CPU:1" in run.stdout
    assert "ValueError: Each replica would give w:0 a value of its own" in run.stderr


@pytest.mark.parametrize(
    ("code", "advice"),
    [
        ("tf.contrib.distribute.ParameterServerStrategy()", "no parameter servers"),
        ("tf.distribute.experimental.MultiWorkerMirroredStrategy()", "one process"),
        ("tf.distribute.experimental.TPUStrategy()", "CPU or GPU"),
        ("tf.contrib.estimator.TowerOptimizer(None)", "whole batch"),
        ("tf.distribute.MirroredStrategy().scope()", "train_distribute"),
    ],
)
def test_other_ways_to_distribute_are_refused(code, advice):
    source = f"import tensorflow as tf\nx = tf.placeholder(tf.float32)\nthing = {code}\n"
    (finding,) = migrate({"train.py": source}).findings
    assert finding.line == 3
    assert advice in finding.advice
