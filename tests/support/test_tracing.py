"""shared, once, build, unfed, numpy_step and seeds."""

import collections
import gc

import keras
import numpy as np
import pytest
import tensorflow as tf

from transforms.support.arg_scopes import arg_scope, current_arg_scope
from transforms.support.devices import device
from transforms.support.numpy_steps import numpy_step, to_numpy
from transforms.support.replay import outside_record
from transforms.support.scopes import unique_name, variable_scope
from transforms.support.seeds import set_random_seed
from transforms.support.store import LayerStore
from transforms.support.tracing import build, once, shared, unfed
from transforms.support.variable_lists import trainable_variables
from transforms.support.variables import get_variable, variable

ROWS = tf.TensorSpec([None, 2])
Pair = collections.namedtuple("Pair", "first second")


@pytest.fixture(autouse=True)
def store():
    with LayerStore() as fresh:
        yield fresh


def step(*signature):
    return lambda function: numpy_step(tf.function(function, input_signature=signature, autograph=False))


def test_step_is_traced_once_and_its_tape_sees_new_variables():
    traces = []

    @step(ROWS)
    def gradient(x):
        traces.append(once(keras.Variable, 1.0))
        with tf.GradientTape() as tape:
            w = variable(tf.ones([2]))
            loss = tf.reduce_sum(x * w)
        return tape.gradient(loss, w)

    assert len(traces) == 1
    np.testing.assert_array_equal(gradient([[1, 2], [3, 4]]), [4, 6])
    assert len(traces) == 1


def test_steps_share_variables_made_in_branches_and_loops(store):
    inner = shared(lambda x: x * get_variable("scale", initializer=2.0))

    @shared
    def model(x, training):
        x = tf.cond(training, lambda: x + variable(tf.ones([2]) * 3), lambda: inner(x))
        return tf.while_loop(lambda i, x: i < 2, lambda i, x: (i + 1, inner(x) + variable(1.0)), (0, x))[1]

    flag = tf.TensorSpec([], tf.bool)
    assert build(model, ROWS, flag) == ROWS
    first, second = step(ROWS, flag)(model), step(ROWS)(lambda x: model(x, tf.constant(False)))
    assert len(store.variables) == 3
    store.variables["scale"].assign(1.0)
    assert first([[0, 1]], True).tolist() == [[5, 6]]
    assert second([[0, 1]]).tolist() == [[2, 3]]


def test_replay_sees_what_the_first_call_saw():
    variable(1.0, name="early")

    @shared
    def look():
        nested = shared(lambda: variable(0.0, trainable=False))
        return [v.name for v in trainable_variables()], unique_name("loss"), id(once(list)), nested().name

    first = look()
    variable(1.0, name="late")
    assert look() == first
    assert first[:2] == (["early:0"], "loss")


def test_shared_function_returns_to_its_store_and_scopes(store):
    with LayerStore() as own, variable_scope("net"), arg_scope({"conv": {"stride": 2}}):
        model = shared(lambda: (get_variable("w", []).name, current_arg_scope()))
    with variable_scope("elsewhere"):
        assert model() == ("net/w:0", {"conv": {"stride": 2}})
    assert (list(own.variables), store.variables, current_arg_scope()) == (["net/w"], {}, {})


def test_call_that_strays_from_the_first_is_an_error():
    model = shared(lambda names: [get_variable(name, []) for name in names])
    model("a")
    with pytest.raises(RuntimeError, match="the variable b where its first call asked for the variable a"):
        model("b")
    with pytest.raises(RuntimeError, match="nothing more"):
        model("ab")


def test_state_made_outside_the_record_need_not_be_made_again():
    @shared
    def count():
        state = once(dict)
        if not state:
            with outside_record():
                state["calls"] = tf.Variable(0)
        return state["calls"].assign_add(get_variable("one", initializer=1))

    assert [step()(count)(), step()(count)()] == [1, 2]


def test_build_runs_nothing_and_describes_the_result():
    total = variable(0.0)

    def model(inputs, size, label):
        total.assign_add(1.0)
        return {"out": Pair(inputs["x"][0] @ tf.ones([2, size]), total), "label": label}

    result = build(model, {"x": [ROWS]}, 5, label="a")
    assert result == {"out": Pair(tf.TensorSpec([None, 5]), total), "label": "a"}
    assert total.numpy() == 0


def test_unfed_input_is_harmless_where_it_is_not_needed():
    def model(x, labels):
        tf.debugging.assert_equal(tf.shape(x)[0], tf.shape(labels)[0])
        return x * 2, tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x)

    labels = tf.TensorSpec([None], tf.int32, name="labels")
    assert step(ROWS)(lambda x: model(x, unfed(labels))[0])(np.ones([3, 2])).sum() == 12
    needs_labels = step(ROWS)(lambda x: model(x, unfed(labels))[1])
    with pytest.raises(ValueError, match="needs a value for 'labels'"):
        needs_labels(np.ones([3, 2]))


@pytest.mark.parametrize("shape", [None, [], [None, 3, None]])
def test_unfed_input_has_the_static_shape_of_its_spec(shape):
    spec = tf.TensorSpec(shape, tf.string)
    assert build(lambda: unfed([spec])) == [spec]


def test_feeds_are_converted_and_checked():
    @step(ROWS, tf.TensorSpec([], tf.int32), tf.TensorSpec(None, tf.string))
    def echo(x, count=7, text="a"):
        return x, count, text

    x, count, text = echo(np.ones([1, 2], np.float64), text=["b", "c"])
    assert (x.dtype, count, type(count), text.tolist()) == (np.float32, 7, np.int32, [b"b", b"c"])
    assert echo(count=2.9, x=[[True, False]])[1:] == (2, b"a")
    with pytest.raises(ValueError, match=r"shape \(2,\) for x"):
        echo([1, 2])
    with pytest.raises(TypeError, match="does not fit count"):
        echo([[1, 2]], 2**40)
    with pytest.raises(TypeError, match="'x'"):
        echo()


@pytest.mark.parametrize("mapping", [dict, collections.OrderedDict])
def test_nested_feeds_reach_the_right_inputs(mapping):
    number = tf.TensorSpec([])
    echo = step(mapping(z=number, a=Pair(number, number)), [number])(lambda named, rest: (rest, named))
    assert echo({"a": (1, 2), "z": 3}, [4]) == ([4], {"z": 3, "a": Pair(1, 2)})
    with pytest.raises(ValueError, match="rest has 1 parts"):
        echo({"a": (1, 2), "z": 3}, [4, 5])


def test_results_keep_their_structure():
    count = variable(0)

    @step()
    def run():
        count.assign_add(1)
        return {"op": tf.no_op(), "pair": Pair(count, None), "name": "loss", "again": [count + 0] * 2}

    assert run() == {"op": None, "pair": Pair(1, None), "name": "loss", "again": [1, 1]}
    assert run()["pair"].first == 2
    assert step()(tf.no_op)() is None
    assert to_numpy({"v": [count, keras.Variable(3.0)], "s": "text"}) == {"v": [2, 3], "s": "text"}


def test_sparse_values_and_datasets():
    @step(tf.SparseTensorSpec([None, 2]))
    def double(x):
        return x * 2, tf.data.Dataset.from_tensor_slices(x.values), "text"

    doubled, dataset, text = double(([[0, 1]], [3], [2, 2]))
    assert (doubled.values.tolist(), doubled.dense_shape.tolist(), text) == ([6], [2, 2], "text")
    assert list(dataset.as_numpy_iterator()) == [3]


def test_variable_does_not_share_memory_with_a_feed():
    kept = variable(tf.zeros([64, 2]))
    keep = step(ROWS)(lambda x: kept.assign(x))
    for offset in range(16):  # TensorFlow shares only well-aligned arrays
        fed = np.ones(128 + 16, np.float32)[offset : offset + 128].reshape(64, 2)
        keep(fed)[:] = 5
        fed[:] = 9
        assert kept.numpy().max() == 1


def test_step_outlives_its_store():
    with LayerStore():
        read = step()(lambda: variable(4.0) + 1)
    gc.collect()
    assert read() == 5


@pytest.mark.parametrize("name", ["/gpu:9", "/job:ps/task:0", "/cpu:3", "", None, lambda op: "/cpu:0"])
def test_missing_device_gives_way(name):
    def compute():
        with device(name):
            return variable(tf.constant(2.0)) * 2

    assert compute().numpy() == step()(compute)() == 4


def test_seeded_draws_repeat_but_steps_and_branches_are_independent():
    def noise():
        return tf.random.normal([])

    def draws():
        set_random_seed(1)
        starts = [build(lambda: variable(noise())).numpy() for _ in range(2)]
        flag = tf.TensorSpec([], tf.bool)
        steps = [
            step(flag)(lambda on: [noise(), tf.cond(on, noise, noise), tf.cond(on, noise, noise)])
            for _ in range(2)
        ]
        return starts + [value for run in steps * 2 for value in run(True)]

    try:
        first, second = draws(), draws()
    finally:
        set_random_seed(None)
    assert first == second
    assert len(set(first)) == len(first)
