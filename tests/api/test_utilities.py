"""The import paths by which programs reach TF1's plain Python helpers."""

import pytest

from transforms.engine import migrate

PROGRAM = """\
import tensorflow as tf
{imports}
value = {use}
with tf.Session() as sess:
    print(value, sess.run(tf.constant(1)))
"""


def migrated(imports, use):
    return migrate({"train.py": PROGRAM.format(imports=imports, use=use)})


@pytest.mark.parametrize(
    ("imports", "before", "after"),
    [
        (
            "from tensorflow.examples.tutorials.mnist import input_data",
            "input_data.read_data_sets('d')",
            "tf2_support.read_mnist('d')",
        ),
        (
            "from tensorflow.contrib.learn.python.learn.datasets.mnist import read_data_sets",
            "read_data_sets('d')",
            "tf2_support.read_mnist('d')",
        ),
        ("from tensorflow.examples.tutorials.mnist import mnist", "mnist.IMAGE_PIXELS", "784"),
        (
            "from tensorflow.contrib import learn",
            "learn.preprocessing.VocabularyProcessor.restore('v')",
            "tf2_support.VocabularyProcessor.restore('v')",
        ),
        ("", "tf.contrib.training.HParams(rate=1)", "tf2_support.HParams(rate=1)"),
        ("", "tf.keras.datasets.mnist.load_data()", "tf.keras.datasets.mnist.load_data()"),
        (
            "from tensorflow.keras.utils import to_categorical",
            "to_categorical([1])",
            "tf2_support.to_categorical([1])",
        ),
        ("", "tf.logging", "absl.logging"),
        ("logging = tf.logging", "logging.fatal('stop')", "absl.logging.error('stop')"),
        ("", "tf.train.replica_device_setter(0)", "tf2_support.replica_device_setter(0)"),
    ],
)
def test_a_helper_is_found_by_its_import_path(imports, before, after):
    migration = migrated(imports, before)
    assert migration.findings == []
    assert f"value = {after}\n" in migration.outputs["train.py"]


def test_a_summary_that_prints_is_refused():
    [finding] = migrated(
        "", "tf.contrib.slim.summaries.add_scalar_summary(1.0, 'a', print_summary=True)"
    ).findings
    assert "print_summary" in finding.message
