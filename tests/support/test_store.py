"""Collections of tensors, regularization losses and pending updates, from one trace to the next."""

import numpy as np
import pytest
import tensorflow as tf

from transforms.support.collections_ import add_to_collection, get_collection, get_collection_ref
from transforms.support.numpy_steps import numpy_step
from transforms.support.pending_updates import PendingUpdate, apply_updates, assign_moving_average
from transforms.support.scopes import name_scope
from transforms.support.store import LayerStore, current_store, reset_store
from transforms.support.tracing import build, shared
from transforms.support.variables import get_variable, variable

NUMBER = tf.TensorSpec([])


@pytest.fixture
def store():
    with LayerStore() as fresh:
        yield fresh


def step(*signature):
    return lambda function: numpy_step(tf.function(function, input_signature=signature, autograph=False))


def test_reset_starts_an_empty_store():
    reset_store()
    old = current_store()
    get_variable("w", [])
    reset_store()
    assert (list(old.variables), current_store().variables) == (["w"], {})
    with old.as_default() as entered, pytest.raises(AssertionError):
        assert current_store() is entered is old
        reset_store()


def test_tensors_last_for_one_trace_and_are_not_added_twice(store):
    @shared
    def tower(x):
        add_to_collection("losses", x * 2)
        add_to_collection("notes", "built")

    build(tower, NUMBER)
    assert get_collection("losses") == []
    assert step()(lambda: get_collection("losses"))() == []

    @step(NUMBER)
    def losses(x):
        tower(x)
        tower(x)
        build(shared(lambda: add_to_collection("losses", tf.constant(1.0))))
        return tf.cond(x > 0, lambda: get_collection("losses"), lambda: [x])

    assert losses(3) == [6]
    assert get_collection("notes") == ["built"]


def test_step_inside_a_name_scope_filters_by_it(store):
    with name_scope("train") as scope:

        @step(NUMBER)
        def losses(x):
            add_to_collection("losses", x + 1)
            return get_collection("losses", scope), get_collection("losses", "test")

    assert losses(1) == ([2], [])


def test_regularizer_is_computed_under_the_readers_tape_with_this_traces_scale(store):
    model = shared(lambda scale: get_variable("w", initializer=3.0, regularizer=lambda w: scale * w * w))
    build(model, NUMBER)

    @step(NUMBER)
    def train(scale):
        with tf.GradientTape() as tape:
            w = model(scale)
            loss = tf.add_n(get_collection("regularization_losses"))
        w.assign_sub(tape.gradient(loss, w))
        return loss

    assert [train(0.25), train(1.0)] == [2.25, 2.25]
    assert store.variables["w"].numpy() == -1.5


def test_computed_collection_cannot_be_edited(store):
    get_variable("w", [], regularizer=tf.square)
    with pytest.raises(TypeError):
        del get_collection_ref("regularization_losses")[:]


def test_updates_run_only_where_applied_and_only_once(store):
    mean = variable(0.0, trainable=False)

    @shared
    def normalize(x, training):
        with name_scope("tower"):
            add_to_collection("update_ops", PendingUpdate(mean, x, 0.75, when=training))

    def train(x, training):
        normalize(x, training)
        apply_updates({"all": [get_collection("update_ops")]}, None, x)
        normalize(x, training)
        return apply_updates(get_collection("update_ops", "tower"))

    flag = tf.TensorSpec([], tf.bool)
    step(NUMBER, flag)(normalize)(8, True)
    assert mean.numpy() == 0
    train_step = step(NUMBER, flag)(train)
    train_step(8, False)
    assert mean.numpy() == 0
    train_step(8, True)
    assert mean.numpy() == 2


def test_either_branch_may_apply_an_update(store):
    mean = variable(0.0, trainable=False)

    @step(tf.TensorSpec([], tf.bool))
    def train(which):
        update = PendingUpdate(mean, tf.constant(8.0), 0.5)
        tf.cond(which, lambda: apply_updates(update), lambda: apply_updates(update))
        return mean

    assert [train(True), train(False)] == [4, 6]


def test_debiased_average_is_the_weighted_mean_of_its_inputs(store):
    mean = variable(100.0, trainable=False)
    update = step(NUMBER)(lambda x: assign_moving_average(mean, x, 0.5))
    np.testing.assert_allclose([update(3), update(6)], [3, (3 + 2 * 6) / 3], rtol=1e-6)
