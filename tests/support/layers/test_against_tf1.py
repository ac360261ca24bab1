"""Layers, losses, initializers and RNNs give the names, values and gradients of TensorFlow 1.15."""

import numpy as np
import pytest
import tensorflow as tf

from tests.support.layers import differential
from tests.support.layers.contrib_cases import CONTRIB_CASES
from tests.support.layers.core_cases import CORE_CASES
from tests.support.layers.loss_cases import INITIALIZER_CASES, LOSS_CASES
from tests.support.layers.rnn_cases import RNN_CASES
from tests.support.layers.sequence_cases import SEQUENCE_CASES
from tests.support.layers.slim_cases import SLIM_CASES

TABLES = {
    "layers": CORE_CASES,
    "slim": SLIM_CASES,
    "loss": LOSS_CASES,
    "init": INITIALIZER_CASES,
    "contrib": CONTRIB_CASES,
    "rnn": RNN_CASES,
    "sequences": SEQUENCE_CASES,
}
CASES = {f"{family}: {name}": case for family, table in TABLES.items() for name, case in table.items()}
ROWS = [row for family in differential.FAMILIES for row in family.ROWS]


@pytest.fixture(scope="module")
def reference(tf1_python, tmp_path_factory):
    return differential.record(tf1_python, tmp_path_factory.mktemp("layers"), CASES, ROWS)


@pytest.mark.parametrize("name", CASES)
def test_matches_tf1(name, reference):
    differential.assert_same(CASES[name], reference["cases"][name])


def test_rows_match_tf1(reference):
    differential.assert_rows_hold(ROWS, CASES, reference)


def test_a_seeded_initializer_starts_every_variable_as_tf1_did(reference):
    expected = reference["cases"]["init: tf.random_normal_initializer(seed=1)"]["arrays"]["outputs"][2]
    support = differential.support()
    initializer = support.random_normal_initializer(seed=1)
    tf.random.set_seed(None)
    with support.LayerStore():
        for name in "ab":
            np.testing.assert_allclose(support.get_variable(name, [4, 3], None, initializer), expected, 1e-6)
