"""Feature columns and lookup tables give TF 1.15's values, variable names and gradients."""

import contextlib
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from tests.api.row_rewriter import rewrite
from tests.api.tables import migrated_namespace
from tests.running import runner
from tests.support.canned import cases
from transforms.support.column_layers import input_layer
from transforms.support.columns import EmbeddingColumn, HashedColumn, IdentityColumn, IndicatorColumn
from transforms.support.contrib_columns import ContribEmbeddingColumn, sparse_column_with_hash_bucket
from transforms.support.lookup_tables import index_table_from_file, index_table_from_tensor
from transforms.support.store import LayerStore
from transforms.support.tracing import shared


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("columns")
    (folder / "words.txt").write_text(cases.WORDS)
    with contextlib.chdir(folder):
        yield folder


@pytest.fixture(scope="module")
def tf1(tf1_python, folder):
    for name in ("cases.py", "reference.py"):
        shutil.copy(Path(__file__).with_name(name), folder)
    runner(tf1_python).run(folder, "reference.py").results()
    return pickle.loads((folder / "reference.pickle").read_bytes())


@pytest.fixture(scope="module")
def names(folder):
    names = dict(migrated_namespace(), features=cases.features(tf))
    for name, column in cases.COLUMNS.items():
        names[name] = eval(rewrite(cases.in_full(column)), names)
    return names


@pytest.mark.parametrize("case", cases.TENSORS)
def test_values_and_gradients_are_those_of_tf1(case, tf1, names):
    support, code = names["tf2_support"], rewrite(cases.in_full(case))
    with support.LayerStore() as store:
        compute = support.shared(lambda: tf.convert_to_tensor(eval(code, names)))
        compute()
        variables = {variable.name: variable for variable in store.variables.values()}
        for variable in variables.values():
            variable.assign(cases.filling(variable))
        with tf.GradientTape(persistent=True) as tape:
            value = compute()
            target = tf.sin(value) if variables else None
    expected, expected_gradients = tf1[case]
    assert (value.numpy().dtype, value.shape) == (expected.dtype, expected.shape)
    if value.dtype.is_floating:
        np.testing.assert_allclose(value, expected, rtol=1e-5, atol=1e-6)
    else:
        assert value.numpy().tolist() == expected.tolist()
    assert variables.keys() == expected_gradients.keys()
    for name, (dense, rows) in expected_gradients.items():
        gradient = tape.gradient(target, variables[name])
        np.testing.assert_allclose(tf.convert_to_tensor(gradient), dense, rtol=1e-5, atol=1e-6)
        assert set(np.asarray(getattr(gradient, "indices", []))) == set(rows)


@pytest.mark.parametrize("case", cases.SPECS)
def test_examples_are_parsed_as_in_tf1(case, tf1, names):
    assert cases.described(eval(rewrite(cases.in_full(case)), names)) == tf1[case]


@pytest.mark.parametrize(
    ("column", "stddev"),
    [
        (EmbeddingColumn(HashedColumn("word", 400), 25), 1 / 5),
        (ContribEmbeddingColumn(sparse_column_with_hash_bucket("word", 400), 25), 1 / 20),
    ],
)
def test_embeddings_start_from_a_truncated_normal(column, stddev):
    with LayerStore() as store:
        input_layer({"word": ["a"]}, [column])
    (table,) = store.variables.values()
    assert np.abs(table).max() <= 2 * stddev
    assert np.std(table) == pytest.approx(0.88 * stddev, rel=0.05)


def test_an_id_out_of_range_is_an_error():
    with LayerStore(), pytest.raises(tf.errors.InvalidArgumentError, match="'floor' must be in"):
        input_layer({"floor": [3]}, [IndicatorColumn(IdentityColumn("floor", 3))])


def test_a_categorical_column_must_be_wrapped():
    with LayerStore(), pytest.raises(ValueError, match="wrap it"):
        input_layer({"word": ["a"]}, [HashedColumn("word", 3)])


def test_two_traces_share_one_table():
    with LayerStore() as store:
        find = shared(lambda words: index_table_from_tensor(tf.constant(["a", "b"])).lookup(words))
        found = [tf.function(find, autograph=False)(tf.constant(words)) for words in (["b"], ["a", "z"])]
    assert [ids.numpy().tolist() for ids in found] == [[1], [0, -1]]
    assert len(store.collections["lookup_tables"]) == 1


def test_a_table_reads_the_file_as_it_is_now(tmp_path):
    path, found = tmp_path / "words.txt", []
    with LayerStore():
        for text in ("a\nb\n", "b\na\n"):
            path.write_text(text)
            found.append(int(index_table_from_file(str(path)).lookup(tf.constant("a"))))
    assert found == [0, 1]
