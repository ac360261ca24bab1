"""A program exports under TF 1.15 and, migrated, under TF 2. The two SavedModels must serve alike."""

from textwrap import dedent

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

from tests.harness import assert_same_results, migrate_fully
from tests.running import runner
from tests.trees import write_tree
from transforms.engine import migrate
from transforms.findings import Code
from transforms.support.checkpoint_reader import load_variable

PROGRAM = """\
import os

import numpy as np
import tensorflow as tf

export = tf.estimator.export
SPEC = {"size/xy": tf.FixedLenFeature([2], tf.float32), "Word": tf.FixedLenFeature([], tf.string)}


def input_fn():
    sizes = np.random.RandomState(0).randn(4, 2).astype(np.float32)
    features = {"size/xy": sizes, "Word": ["red", "blue", "teal", "red"]}
    return tf.data.Dataset.from_tensor_slices((features, [0, 1, 1, 0])).batch(2)


def model_fn(features, labels, mode):
    ids = tf.contrib.lookup.index_table_from_file("words.txt", num_oov_buckets=1).lookup(features["Word"])
    inputs = tf.concat([features["size/xy"], tf.one_hot(ids, 3)], 1)
    logits = tf.layers.dense(inputs, 2, kernel_initializer=tf.zeros_initializer())
    if mode == tf.estimator.ModeKeys.PREDICT:
        scores = tf.nn.softmax(logits)
        outputs = {
            tf.saved_model.signature_constants.DEFAULT_SERVING_SIGNATURE_DEF_KEY: export.PredictOutput(
                {"class/id": tf.argmax(logits, 1), "scores": scores}
            ),
            "classify": export.ClassificationOutput(scores),
            "regress": export.RegressionOutput(logits[:, 0]),
        }
        return tf.estimator.EstimatorSpec(mode, scores, export_outputs=outputs)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    train_op = tf.train.GradientDescentOptimizer(0.5).minimize(loss, tf.train.get_global_step())
    accuracy, mean = tf.keras.metrics.SparseCategoricalAccuracy(), tf.keras.metrics.Mean()
    accuracy.update_state(labels, logits)
    mean(tf.abs(logits))
    metrics = {"accuracy": accuracy, "mean": mean}
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, eval_metric_ops=metrics)


def serving_input():
    serialized = tf.placeholder(tf.string, [None])
    # Clients send centimetres.
    features = tf.parse_example(serialized, SPEC)
    features["size/xy"] /= 100
    return export.ServingInputReceiver(features, serialized, {"parsed": features})


custom = tf.estimator.Estimator(model_fn, "model")
os.makedirs("model/export/latest/1000000000")
exporters = [
    tf.estimator.LatestExporter("latest", serving_input, {"more/words": "words.txt"}, exports_to_keep=1),
    tf.estimator.BestExporter("best", serving_input),
]
metrics, folders = tf.estimator.train_and_evaluate(
    custom, tf.estimator.TrainSpec(input_fn, 2), tf.estimator.EvalSpec(input_fn, exporters=exporters)
)
print("RESULT", metrics["accuracy"], metrics["mean"], folders[1])

raw = {"size/xy": tf.placeholder(tf.float32, [1, 2]), "Word": tf.placeholder(tf.string, [1])}
folder = custom.export_savedmodel("raw", export.build_raw_serving_input_receiver_fn(raw))
predict = tf.contrib.predictor.from_saved_model(folder)
print("RESULT", type(folder), os.path.dirname(folder), os.path.basename(folder).isdigit())
print("RESULT", *predict({"size/xy": [[1, 2]], "Word": ["blue"]})["scores"][0])

columns = [
    tf.feature_column.numeric_column("size/xy", 2),
    tf.feature_column.categorical_column_with_vocabulary_file("Word", "words.txt", 2),
]
canned = tf.estimator.LinearClassifier(columns, "canned_model").train(input_fn)
parse = export.build_parsing_serving_input_receiver_fn(tf.feature_column.make_parse_example_spec(columns))
canned.export_saved_model("canned", parse)
"""

FEATURES = {"size/xy": [[0.5, -1.0], [20.0, 3.0], [0.0, 1.0]], "Word": [b"red", b"blue", b"pink"]}
SIGNATURES = {
    "model/export/latest": {"serving_default", "classify", "regress", "parsed:serving_default"},
    "raw": {"serving_default"},
    "canned": {"serving_default", "classification", "regression", "predict"},
}


@pytest.fixture(scope="module")
def versions(tf1_python, tmp_path_factory):
    """The folders in which the original and the migrated program ran, and what they printed."""
    original, migrated = tmp_path_factory.mktemp("original"), tmp_path_factory.mktemp("migrated")
    sources, words = {"train.py": PROGRAM}, {"words.txt": "red\nblue\n"}
    write_tree(original, sources | words)
    write_tree(migrated, migrate_fully(sources) | words)
    printed = runner(tf1_python).run(original).results(), runner().run(migrated).results()
    for folder in (original, migrated):
        (folder / "words.txt").unlink()  # an export has to bring its own copy
    return original, migrated, printed


def signatures_of(folder):
    def described(tensors):
        return {name: (info.dtype, str(tf.TensorShape(info.tensor_shape))) for name, info in tensors.items()}

    (graph,) = SavedModel.FromString((folder / "saved_model.pb").read_bytes()).meta_graphs
    return list(graph.meta_info_def.tags), {
        name: (signature.method_name, described(signature.inputs), described(signature.outputs))
        for name, signature in graph.signature_def.items()
        if name != "__saved_model_init_op"
    }


def examples():
    for size, word in zip(*FEATURES.values(), strict=True):
        example = tf.train.Example()
        example.features.feature["size/xy"].float_list.value.extend(size)
        example.features.feature["Word"].bytes_list.value.append(word)
        yield example.SerializeToString()


def predictions_of(folder):
    model, results = tf.saved_model.load(str(folder)), {}
    for name, (_, inputs, _) in signatures_of(folder)[1].items():
        given = {key: tf.constant(FEATURES.get(key) or list(examples())) for key in inputs}
        results |= {(name, key): value.numpy() for key, value in model.signatures[name](**given).items()}
    return results


@pytest.mark.parametrize("base", SIGNATURES)
def test_both_versions_export_the_same_signatures_and_predictions(base, versions):
    (original,), (migrated,) = ((folder / base).iterdir() for folder in versions[:2])
    assert signatures_of(migrated) == signatures_of(original)
    assert signatures_of(migrated)[1].keys() == SIGNATURES[base]
    expected, actual = predictions_of(original), predictions_of(migrated)
    assert actual.keys() == expected.keys()
    for key, value in expected.items():
        if value.dtype.kind == "f":
            np.testing.assert_allclose(actual[key], value, rtol=1e-5, atol=1e-6, err_msg=str(key))
        else:
            np.testing.assert_array_equal(actual[key], value, err_msg=str(key))


def test_metrics_exporters_and_a_predictor_give_what_they_gave_in_tf1(versions):
    expected, printed = versions[2]
    assert_same_results(printed, expected)


def test_an_export_holds_extra_assets_and_variables_by_name(versions):
    original, migrated = (next((folder / "model/export/latest").iterdir()) for folder in versions[:2])
    assert (migrated / "assets.extra/more/words").read_text() == "red\nblue\n"
    kernels = [
        load_variable(folder / "variables/variables", "dense/kernel") for folder in (migrated, original)
    ]
    np.testing.assert_allclose(*kernels, rtol=1e-5)


def migrated_function(body):
    head = "import tensorflow as tf\n\n\n"
    return migrate({"serve.py": head + dedent(body).lstrip("\n")})


def test_only_what_computes_moves_into_the_inner_function():
    migration = migrated_function("""
        def serving_input(scale):
            image = tf.placeholder(tf.uint8, [None, 4])
            pixels = tf.cast(image, tf.float32) * scale
            key = tf.placeholder(tf.string, [None])
            return tf.estimator.export.ServingInputReceiver({"x": pixels}, {"image": image, "key": key})

        def plain_input():
            inputs = {name: tf.placeholder(tf.float32, [None]) for name in "ab"}
            return tf.estimator.export.ServingInputReceiver(inputs, inputs)

        def save(estimator):
            return estimator.export_savedmodel("out", plain_input, strip_default_attrs=True)
        """)
    assert migration.findings == []
    assert migration.outputs["serve.py"].endswith(
        dedent("""
        def serving_input(scale):
            image = tf.TensorSpec([None, 4], tf.uint8)
            key = tf.TensorSpec([None], tf.string)

            def receive(image, key):
                pixels = tf.cast(image, tf.float32) * scale
                return tf2_support.ServingInputReceiver({"x": pixels}, {"image": image, "key": key})

            return tf2_support.ServingInput(receive, image, key)

        def plain_input():
            inputs = {name: tf.TensorSpec([None], tf.float32) for name in "ab"}
            return tf2_support.ServingInputReceiver(inputs, inputs)

        def save(estimator):
            return tf2_support.export_saved_model(estimator, "out", plain_input)
        """)
    )


@pytest.mark.parametrize(
    "statement, code",
    [
        ("x = inputs = tf.abs(tf.placeholder(tf.float32))", Code.UNSUPPORTED_SHAPE),
        ("x = inputs = tf.placeholder_with_default(1.0, [])", Code.UNSUPPORTED_API),
    ],
)
def test_a_serving_function_with_no_exact_form_is_refused(statement, code):
    migration = migrated_function(f"""
        def serving_input():
            {statement}
            return tf.estimator.export.ServingInputReceiver(x, inputs)
        """)
    assert [finding.code for finding in migration.findings] == [code]
