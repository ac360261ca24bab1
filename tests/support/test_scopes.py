"""Names, sharing and collections, against real TensorFlow 1.15; and scopes that are resumed."""

import json
import subprocess
import types

import pytest
import tensorflow as tf

from tests.support import scope_scenarios
from tests.support.scope_scenarios import SCENARIOS, unnamed_layer
from tests.support.tf1_process import tf1_environment
from transforms.support import (
    collections_,
    global_step,
    pending_updates,
    scopes,
    slim_variables,
    variable_lists,
    variables,
)
from transforms.support.store import AUTO_REUSE, LayerStore
from transforms.support.tracing import build, shared

PARTS = (collections_, global_step, pending_updates, scopes, slim_variables, variable_lists, variables)
api = types.SimpleNamespace(**{name: value for part in PARTS for name, value in vars(part).items()})
api.AUTO_REUSE = AUTO_REUSE


@pytest.fixture(autouse=True)
def store():
    with LayerStore() as fresh:
        yield fresh


@pytest.fixture(scope="module")
def expected(tf1_python):
    command = [tf1_python, "-I", scope_scenarios.__file__]
    environment = tf1_environment()
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr[-2000:]
    return json.loads(result.stdout.splitlines()[-1])


@pytest.mark.parametrize("name", [n for n in SCENARIOS if "collection" not in n])
def test_eager_code_matches_tf1(name, expected):
    assert SCENARIOS[name](api) == expected[name]


@pytest.mark.parametrize("name", SCENARIOS)
def test_every_trace_matches_tf1(name, expected, store):
    model = shared(lambda: SCENARIOS[name](api))
    assert build(model) == expected[name]
    state = dict(store.variables), dict(store.name_counts), dict(store.scope_counts)
    assert build(model) == expected[name]
    assert state == (store.variables, store.name_counts, store.scope_counts)


def test_resumed_scope_keeps_its_name_counters_and_reuse():
    with api.variable_scope(None, "net"):
        pass
    with api.variable_scope(None, "net", dtype=tf.float64), api.variable_scope("block"):
        unnamed_layer(api)

    @shared
    def rest():
        with api.variable_scope(None, "net", resume=True), api.variable_scope("block", resume=True) as scope:
            second = unnamed_layer(api)
            scope.reuse_variables()
            return second.name, second.dtype, api.variable(0.0).name

    assert rest() == rest() == ("net_1/block/layer_1/w:0", tf.float64, "net_1/block/Variable:0")
    with api.variable_scope(None, "net", resume=True), api.variable_scope("block", resume=True) as scope:
        assert scope.reuse is True
    with api.variable_scope("net_1/block", reuse=True, dtype=tf.float64):
        assert unnamed_layer(api).name == "net_1/block/layer/w:0"


def test_resumed_name_scope_gets_no_new_number():
    prefixes = []
    for resume in (True, False, True, False):
        with api.name_scope("train", resume=resume) as prefix:
            prefixes.append(prefix)
    assert prefixes == ["train/", "train_1/", "train_1/", "train_2/"]


def test_function_first_called_after_its_scope_has_closed():
    with api.variable_scope("net"):
        unnamed_layer(api)
        second, third = shared(lambda: unnamed_layer(api)), shared(lambda: unnamed_layer(api))
    assert [second().name, third().name] == ["net/layer_1/w:0", "net/layer_2/w:0"]
    with api.variable_scope("net", reuse=True):
        assert unnamed_layer(api).name == "net/layer/w:0"


def test_reuse_variables_reaches_out_of_a_shared_function_but_not_back_in():
    @shared
    def tower():
        before = api.get_variable_scope().reuse
        api.get_variable_scope().reuse_variables()
        return before

    assert [tower(), api.get_variable_scope().reuse, tower()] == [False, True, False]
