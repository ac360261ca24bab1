"""Estimator programs train as they did under real TF 1.15, and carry on exactly where they stopped."""

import ast

import pytest

from tests.estimator_programs import PROGRAMS, program
from tests.harness import PROGRAMS as FOLDERS
from tests.harness import assert_migrates, assert_same_results, migrate_fully, read_sources
from tests.running import runner
from tests.trees import write_tree

RESUMABLE = program("""
    import os
    import sys

    class Watch(tf.train.SessionRunHook):
        def before_run(self, run_context):
            return tf.train.SessionRunArgs("cost:0")

        def after_run(self, run_context, run_values):
            print("RESULT", repr(float(run_values.results)), flush=True)
            self.steps = getattr(self, "steps", 0) + 1
            if self.steps == int(sys.argv[2]):
                os._exit(0)

    def model_fn(features, labels, mode):
        for width in [4, 4, 2]:
            features = dense(features, width, use_bias=False)
            features = tf.tanh(tf.layers.batch_normalization(features, momentum=0.5, training=mode == Keys.TRAIN))
        loss = tf.identity(tf.losses.mean_squared_error(labels, dense(features, 1)), name="cost")
        with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
            train_op = tf.train.AdamOptimizer(0.05).minimize(loss, tf.train.get_global_step())
        return Spec(mode, loss=loss, train_op=train_op)

    config = tf.estimator.RunConfig(sys.argv[1], save_checkpoints_steps=3)
    estimator = tf.estimator.Estimator(model_fn, config=config)
    estimator.train(lambda: batches().repeat(), [Watch()], max_steps=12)
    print("RESULT evaluation", repr(float(estimator.evaluate(batches)["loss"])))
    """)  # noqa: E501

SCHEDULE = """
    {outside}
    def model_fn(features, labels, mode, params):
        {inside}
        loss = tf.losses.mean_squared_error(labels, dense(features, 1))
        return Spec(mode, loss=loss, train_op=tf.train.AdamOptimizer(rate * 2).minimize(loss, step))

    report(tf.estimator.Estimator(model_fn))
    columns = [tf.feature_column.numeric_column("x", [3])]
    linear = tf.estimator.LinearRegressor(columns, optimizer={optimizer})
    report(linear, lambda: batches().map(lambda x, y: ({{"x": x}}, y)))
    """
DECAY = "tf.maximum(tf.train.exponential_decay(0.1, {}, 1, 0.5), 0.03)"


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    (tmp_path / "train.py").write_text(program(PROGRAMS[name]))
    assert_migrates(tmp_path, runner(tf1_python).run(tmp_path).results())


def test_killed_training_resumes_in_a_new_process_with_the_same_losses(tmp_path, tf1_python):
    def train(folder, killed_after, python=None):
        chosen = runner(python) if python else runner()
        return chosen.run(tmp_path, "train.py", folder, str(killed_after)).results()

    (tmp_path / "train.py").write_text(RESUMABLE)
    under_tf1 = train("tf1", 0, tf1_python)
    write_tree(tmp_path, migrate_fully({"train.py": RESUMABLE}))
    uninterrupted = train("whole", 0)
    assert_same_results(uninterrupted, under_tf1)

    # The last checkpoint is that of step 6, so step 7 is done again.
    assert train("parts", 7) == uninterrupted[:7]
    assert train("parts", 0) == uninterrupted[6:]


def test_schedule_from_outside_the_graph_trains_like_one_from_inside(tmp_path, tf1_python):
    inside = SCHEDULE.format(
        outside="",
        inside=f"step = tf.train.get_global_step(); rate = {DECAY.format('step')}",
        optimizer=f"lambda: tf.train.AdagradOptimizer({DECAY.format('tf.train.get_global_step()')})",
    )
    outside = SCHEDULE.format(
        outside=f"step = tf.Variable(0, trainable=False); rate = {DECAY.format('step')}",
        inside="",
        optimizer="tf.train.AdagradOptimizer(rate)",
    )
    (tmp_path / "train.py").write_text(program(inside))
    expected = runner(tf1_python).run(tmp_path).results()
    (tmp_path / "train.py").write_text(program(outside))
    assert "same graph" in runner(tf1_python).run(tmp_path).stderr
    assert_migrates(tmp_path, expected)


def test_model_function_becomes_a_model_and_a_trainer_with_the_forward_pass_written_once():
    text = migrate_fully(read_sources(FOLDERS / "estimator_cnn"))["train.py"]
    members = {
        node.name: [member.name for member in node.body if isinstance(member, ast.FunctionDef)]
        for node in ast.parse(text).body
        if isinstance(node, ast.ClassDef)
    }
    assert members == {
        "GlyphModel": ["__init__", "call"],
        "GlyphTrainer": ["model", "train_step", "eval_step", "predict_step", "train", "evaluate", "predict"],
    }
    assert text.count("keras.layers.Conv2D") == 2
    assert text.count(".apply_gradients(") == 1
    assert 'GlyphTrainer(model_dir="glyph_model")' in text


def test_model_function_of_a_library_and_its_importers_follow_the_new_name():
    library = program(PROGRAMS["scope_around_everything"].partition("estimator = ")[0])
    assert "def train_step" in migrate_fully({"nets.py": library})["nets.py"]
    user = "import tensorflow as tf\nfrom nets import model_fn\n\ntf.estimator.Estimator(model_fn, 'run')\n"
    text = migrate_fully({"nets.py": library, "train.py": user})["train.py"]
    assert "from nets import Trainer\n" in text
    assert "Trainer('run')" in text
