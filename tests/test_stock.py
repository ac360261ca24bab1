"""Stock Keras and TensorFlow stand in for tf2_support where real TF 1.15 gives the same, and nowhere else."""

import re

import pytest

from tests.harness import assert_same_results, migrate_fully, variant
from tests.running import runner
from tests.stock_programs import EXACT, NOT_EXACT, START
from tests.trees import write_tree
from transforms import bundle
from transforms.engine import migrate
from transforms.options import Options
from transforms.passes.imports import support_names
from transforms.refine.stock.program import SEES_ALL_VARIABLES


def migrated(program):
    return migrate_fully({"train.py": START + program})


@pytest.mark.parametrize("name", EXACT)
def test_stock_form_gives_what_tf1_gave(name, tmp_path, tf1_python):
    phrases, replaced, program = EXACT[name]
    sources = migrated(program)
    text = re.sub(r"(?<=\()\n\s+|\n\s+(?= \w)", "", sources["train.py"]).replace("'", '"')
    assert support_names(text).isdisjoint(replaced.split()), sources["train.py"]
    assert [phrase for phrase in phrases if phrase.replace("'", '"') not in text] == [], sources["train.py"]

    write_tree(tmp_path / "tf1", {"train.py": START + program})
    write_tree(tmp_path / "tf2", sources)
    expected = runner(tf1_python).run(tmp_path / "tf1").results()
    assert_same_results(runner().run(tmp_path / "tf2").results(), expected)


@pytest.mark.parametrize("name", NOT_EXACT)
def test_support_stays_where_stock_would_differ(name):
    kept, program = NOT_EXACT[name]
    differing, near = (migrated(variant(program, second))["train.py"] for second in (False, True))
    assert kept in support_names(differing), differing
    assert kept not in support_names(near), near


def test_xla_fuses_the_update_so_wide_layers_get_keras_optimizers(tmp_path, tf1_python):
    sources = {"train.py": START + variant(NOT_EXACT["wide_layers"][1], False)}
    outputs = migrate(sources, options=Options(xla=True)).outputs
    assert "keras.optimizers.Adam(" in outputs["train.py"] and "jit_compile=True" in outputs["train.py"]
    expected = runner(tf1_python).run(write_tree(tmp_path / "tf1", sources)).results()
    assert_same_results(runner().run(write_tree(tmp_path / "tf2", outputs)).results(), expected)


def test_a_library_keeps_its_losses_in_the_collection():
    library = "def loss(x, y):\n    return tf.losses.mean_squared_error(y, tf.layers.dense(x, 1))\n"
    outputs = migrate({"model.py": START + library}).outputs
    assert "mean_squared_error" in support_names(outputs["model.py"])


def test_every_part_of_the_support_that_saves_or_resets_variables_is_known():
    others = [name for name in bundle.public_names() if not SEES_ALL_VARIABLES.search(name)]
    others.remove("ExponentialMovingAverage")  # only its variables_to_restore does, which is looked for
    found = re.findall(
        r"^class Checkpoints\b|^def initialize\(|^def global_variables\(", bundle.bundle(others), re.M
    )
    assert found == []
