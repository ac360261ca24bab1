"""Each metric is rewritten by its row, and must then give what TF 1.15 gave on the same batches."""

import ast
import inspect
import pickle
import shutil
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf

from tests.api.row_rewriter import rewrite, rows_called
from tests.api.tables import TABLES, migrated_namespace
from tests.running import runner
from tests.support.metrics import cases
from transforms.api.builders import spell
from transforms.api.rows import Call, Kind

BATCHES = [tf.nest.map_structure(tf.constant, batch) for batch in cases.EVEN]
SPECS = {name: tf.TensorSpec([None, *value.shape[1:]], value.dtype) for name, value in BATCHES[0].items()}


@pytest.fixture(scope="module")
def tf1(tf1_python, tmp_path_factory):
    folder = tmp_path_factory.mktemp("metrics")
    for name in ("cases.py", "reference.py"):
        shutil.copy(Path(__file__).with_name(name), folder)
    runner(tf1_python).run(folder, "reference.py").results()
    return pickle.loads((folder / "reference.pickle").read_bytes())


def names_for(batch):
    return {**migrated_namespace(), **cases.namespace(tf, batch)}


@pytest.fixture(scope="module")
def tf2():
    support = migrated_namespace()["tf2_support"]
    variables, values = {}, {}

    @tf.function(input_signature=[SPECS], autograph=False)
    def step(batch):
        names, updates = names_for(batch), {}
        for case in cases.PAIRS:
            known = len(support.local_variables())
            values[case], updates[case] = eval(rewrite(case), names)
            variables[case] = [
                (v.name, v.dtype.name, list(v.shape)) for v in support.local_variables()[known:]
            ]
        return updates

    def read_values():
        known = {}
        return {case: support._evaluate_now(value, known).numpy() for case, value in values.items()}

    with support.LayerStore():
        update = support.numpy_step(step)
    course = [read_values()]
    for batch in BATCHES:
        course += [update(batch), read_values()]
    return variables, course


def assert_same(got, want):
    assert (got.dtype, got.shape) == (want.dtype, want.shape)
    np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("case", cases.PAIRS)
def test_a_metric_has_the_variables_values_and_updates_of_tf1(case, tf1, tf2):
    assert tf2[0][case] == tf1[0][case]
    for got, want in zip(tf2[1], tf1[1], strict=True):
        assert_same(got[case], want[case])


@pytest.mark.parametrize("case", cases.OBJECTS, ids=" of ".join)
def test_a_keras_metric_gives_the_result_of_tf1(case, tf1):
    with migrated_namespace()["tf2_support"].LayerStore():
        metric = eval(rewrite(case[0]), migrated_namespace())
    assert isinstance(metric, keras.metrics.Metric)
    assert_same(cases.result_of(tf, metric, case[1]), tf1[2][case])


def test_every_function_has_a_case_and_takes_what_its_rows_pass():
    def call_of(row):
        given = Call(dict.fromkeys(row.params, "a"), positional=len(row.params))
        return ast.parse(row.rewrite(given) if row.rewrite else spell(row.target, given), mode="eval").body

    rows = [row for row in TABLES["metrics"].ROWS if row.kind is Kind.METRIC and not row.advice]
    called = {name for case in [*cases.PAIRS, *dict(cases.OBJECTS)] for name in rows_called(case)}
    tried = {call_of(row).func.attr for row in rows if row.name in called}
    for row in (row for row in rows if "aggregate" not in row.name):
        call = call_of(row)
        assert row.name in called if "keras" in row.name else call.func.attr in tried
        signature = inspect.signature(eval(ast.unparse(call.func), migrated_namespace()))
        signature.bind(*call.args, **{keyword.arg: keyword.value for keyword in call.keywords})


def test_a_value_that_is_given_out_with_its_update_includes_the_batch():
    support = migrated_namespace()["tf2_support"]

    @tf.function(input_signature=[tf.TensorSpec([None])], autograph=False)
    def step(x):
        (value, update), (idle, _) = support.streaming_mean(x), support.streaming_auc(x, x)
        return 100 * value, update, idle

    with support.LayerStore():
        run = support.numpy_step(step)
    assert [run(x) for x in ([1, 3], [8])] == [(200, 2, 0), (400, 4, 0)]


def test_predictions_are_checked_when_a_metric_moves():
    support = migrated_namespace()["tf2_support"]
    with support.LayerStore():
        _, update = support.streaming_auc([1], [1.5])
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"must be in \[0, 1\]"):
        support.apply_updates(update)
