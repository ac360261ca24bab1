"""Canned estimators go on from a model_dir that TF 1.15 wrote, and train as it does."""

import ast
import inspect
from textwrap import dedent

import pytest

from tests.harness import assert_migrates
from tests.running import runner
from transforms.api.canned import CONSTRUCTORS, TRAINER_PARAMETERS, model_class
from transforms.engine import migrate
from transforms.findings import Code
from transforms.support import canned_models, learn_models

START = """\
import os
import shutil

import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
TABLE = {
    "x": rng.randn(20, 2).astype(np.float32),
    "town": rng.choice(["ely", "rye", "bath"], (20, 1)),
    "weight": rng.rand(20).astype(np.float32),
}
TWO, THREE = rng.randint(2, size=20), rng.randint(3, size=20)


def show(results):
    for key, value in sorted(results.items()):
        print("RESULT", key, np.asarray(value).dtype.name, np.shape(value), *np.ravel(value))


def show_variables(model):
    show({name: model.get_variable_value(name) for name in model.get_variable_names()})


def resumed(make, start):
    # TF1 runs first and leaves its random start here. Both versions go on from a copy.
    if not os.path.exists("start"):
        start(make("start"))
    shutil.rmtree("work", ignore_errors=True)
    shutil.copytree("start", "work")
    return make("work")

"""

PROGRAMS = {
    "estimator": """
        def rows(labels):
            return tf.estimator.inputs.numpy_input_fn(TABLE, labels, 8, shuffle=False)

        def decaying():
            return tf.train.AdamOptimizer(tf.train.exponential_decay(0.1, tf.train.get_global_step(), 2, 0.5))

        x = tf.feature_column.numeric_column("x", 2)
        names = np.array(["no", "yes"])[TWO]
        model = resumed(
            lambda folder: tf.estimator.DNNClassifier(
                [3], [x], folder, weight_column="weight",  # of each example
                label_vocabulary=["no", "yes"], optimizer=decaying, activation_fn=tf.tanh, batch_norm=True),
            lambda first: first.train(rows(names), steps=1))
        model.train(rows(names))
        show(model.evaluate(rows(names)))
        show(next(model.predict(rows(None))))
        show_variables(model)

        kind = tf.estimator.LinearRegressor if len(TABLE) == 3 else tf.estimator.LinearClassifier
        line = kind([x], "line_%d" % os.getpid(), **{"label_dimension": 2}).train(rows(TABLE["x"] ** 2))
        show_variables(line)
        """,
    "learn": """
        from tensorflow.contrib import layers, learn

        with open("rows.csv", "w") as file:
            file.write("20,2\\n" + "".join("%f,%f,%d\\n" % (a, b, c) for (a, b), c in zip(TABLE["x"], THREE)))
        rows = learn.datasets.base.load_csv_with_header("rows.csv", np.int64, np.float32)
        columns = learn.infer_real_valued_columns_from_input(rows.data)
        model = resumed(
            lambda folder: learn.DNNLinearCombinedClassifier(
                folder, 3, linear_feature_columns=[layers.real_valued_column("")],
                dnn_feature_columns=columns, dnn_hidden_units=[3], gradient_clip_norm=0.5),
            lambda first: first.fit(rows.data, rows.target, steps=1))
        model.fit(x=rows.data, y=rows.target, steps=9, batch_size=8)
        recall = learn.MetricSpec(tf.contrib.metrics.streaming_recall, learn.PredictionKey.CLASSES)
        show(model.evaluate(rows.data, rows.target, batch_size=8, metrics={"recall": recall}))
        print("RESULT", *model.predict(rows.data, batch_size=8))
        show_variables(model)
        """,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_migration_prints_what_tf1_printed(name, tmp_path, tf1_python):
    (tmp_path / "train.py").write_text(START + dedent(PROGRAMS[name]))
    assert_migrates(tmp_path, runner(tf1_python).run(tmp_path).results())


@pytest.mark.parametrize("constructor", CONSTRUCTORS)
def test_model_and_trainer_share_out_the_parameters(constructor):
    model = (vars(canned_models) | vars(learn_models))[model_class(constructor).rpartition(".")[2]]
    params = CONSTRUCTORS[constructor].params
    assert list(inspect.signature(model).parameters) == [p for p in params if p not in TRAINER_PARAMETERS]
    assert model.trainer_arguments == {i: p for i, p in enumerate(params) if p in TRAINER_PARAMETERS}


def test_one_class_serves_every_constructor_of_a_module():
    source = """\
        import tensorflow as tf
        from tensorflow.estimator import DNNRegressor

        def build(columns, CannedTrainer, *rest):
            tf.estimator.LinearClassifier(columns, "linear", 3)
            DNNRegressor([4], *rest)
        """
    text = migrate({"models.py": dedent(source)}).outputs["models.py"]
    assert [node.name for node in ast.parse(text).body if isinstance(node, ast.ClassDef)] == [
        "CannedTrainer_2"
    ]
    assert 'CannedTrainer_2(tf2_support.LinearClassifier(columns, 3), model_dir="linear")' in text
    assert "tf2_support.trainer_maker(CannedTrainer_2, tf2_support.DNNRegressor)([4], *rest)" in text


def test_what_has_no_exact_form_is_refused_on_its_line():
    source = """\
        import tensorflow as tf

        columns = [tf.contrib.layers.real_valued_column("x")]
        tf.estimator.BoostedTreesClassifier(columns, 1)
        tf.contrib.linear_optimizer.SDCAOptimizer("id")
        model = tf.contrib.learn.LinearRegressor(columns, enable_centered_bias=True)
        model.export("exported")
        tf.contrib.learn.LinearRegressor(columns, enable_centered_bias=False)
        class Mine(tf.estimator.DNNClassifier): pass
        """
    findings = migrate({"train.py": dedent(source)}).findings
    api, argument = Code.UNSUPPORTED_API, Code.UNSUPPORTED_ARGUMENT
    assert sorted((f.line, f.code) for f in findings) == [
        (4, api),
        (5, api),
        (6, argument),
        (7, api),
        (9, api),
    ]


def test_only_mnist_is_loaded_by_name():
    source = """\
        import tensorflow as tf

        digits = tf.contrib.learn.datasets.load_dataset("mnist")
        flowers = tf.contrib.learn.datasets.load_dataset("iris")
        """
    migration = migrate({"data.py": dedent(source)})
    assert 'digits = tf2_support.read_mnist("MNIST-data")' in migration.outputs["data.py"]
    assert [(f.line, f.code) for f in migration.findings] == [(4, Code.UNSUPPORTED_ARGUMENT)]
