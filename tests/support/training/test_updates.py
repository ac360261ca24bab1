"""Optimizers, schedules, moving averages and slim's update, against TF 1.15."""

import keras
import numpy as np
import pytest
import tensorflow as tf

from transforms.api.optimizers import ROWS
from transforms.api.rows import Call, Unsupported
from transforms.support import adam, contrib_optimizers, optimizers, schedules
from transforms.support.averages import ExponentialMovingAverage
from transforms.support.global_step import get_or_create_global_step
from transforms.support.gradients import gradients
from transforms.support.optimize_loss import optimize_loss
from transforms.support.scopes import name_scope, variable_scope
from transforms.support.slim_training import apply_training
from transforms.support.tracing import build, shared
from transforms.support.variables import get_variable, initialize, variable

from . import update_cases as cases
from .harness import run_reference, step

ROW = {row.name: row for row in ROWS}
ROWS_SPEC = tf.TensorSpec([None], tf.int32)
SCALAR = tf.TensorSpec([], tf.float32)


@pytest.fixture(scope="module")
def reference(tf1_python, tmp_path_factory):
    return run_reference(tf1_python, "update_reference.py", tmp_path_factory.mktemp("updates"))


@pytest.fixture
def global_step():
    return get_or_create_global_step()


@pytest.fixture
def weights(global_step):
    with variable_scope("net"):
        return cases.create_weights(get_variable)


def train_step(weights, update):
    @step(ROWS_SPEC)
    def train(rows):
        with tf.GradientTape() as tape:
            return update(cases.compute_loss(weights, rows), tape)

    return train


def assert_trains_like(expected, store, *steps):
    for number, batch in enumerate(cases.batches()):
        steps[number % len(steps)](batch)
    assert sorted(store.variables) == sorted(expected)
    for name, value in expected.items():
        np.testing.assert_allclose(store.variables[name], value, rtol=1e-5, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("case", cases.OPTIMIZERS)
def test_optimizer(case, reference, store, weights, global_step):
    class_name = ROW["tf." + cases.OPTIMIZERS[case][0]].target.removeprefix("tf2_support.")
    optimizer_class = (vars(optimizers) | vars(adam) | vars(contrib_optimizers))[class_name]
    made = []

    @shared
    def update(loss, tape):
        made.append(optimizer_class(**cases.optimizer_arguments(case, global_step)))
        return made[-1].minimize(loss, global_step, tape=tape)

    # Two traces, each with an optimizer object of its own, go on from each other's state.
    steps = train_step(weights, update), train_step(weights, update)
    assert_trains_like(reference["minimize", case], store, *steps)
    optimizer = made[-1]
    slots = {name: optimizer.get_slot(weights[0], name).name for name in optimizer.get_slot_names()}
    assert (slots, [v.name for v in optimizer.variables()]) == reference["slots", case]
    assert isinstance(optimizer, keras.optimizers.Optimizer)


def test_optimizers_with_several_variable_lists_and_scopes(reference, store, weights, global_step):
    first, second, third = adam.Adam(0.05), adam.Adam(0.02), adam.Adam(0.01)
    steps = [
        train_step(weights, lambda loss, tape: first.minimize(loss, global_step, weights[:1], tape=tape)),
        train_step(weights, lambda loss, tape: first.minimize(loss, var_list=weights[:3], tape=tape)),
        train_step(weights, lambda loss, tape: second.minimize(loss, global_step, weights[2:], tape=tape)),
    ]
    with variable_scope("outer"), name_scope("inner"):
        steps.append(train_step(weights, lambda loss, tape: third.minimize(loss, global_step, tape=tape)))
    assert_trains_like(reference["shared_optimizers"], store, *steps)


def test_initialize_resets_slots_and_powers(reference, store, weights, global_step):
    optimizer = adam.Adam(lambda: cases.decaying_rate(global_step))
    train = train_step(weights, lambda loss, tape: optimizer.minimize(loss, global_step, tape=tape))
    train([1, 2, 3])
    initialize()
    assert_trains_like(reference["minimize", "adam"], store, train)


@pytest.mark.parametrize("case", cases.CREATE_TRAIN_OP)
def test_apply_training(case, reference, store, weights):
    optimizer, arguments = optimizers.Momentum(0.1, 0.5), cases.CREATE_TRAIN_OP[case]
    train = train_step(weights, lambda loss, tape: apply_training(loss, optimizer, tape=tape, **arguments))
    assert_trains_like(reference["create_train_op", case], store, train)


def test_apply_training_returns_the_earlier_loss_and_checks_it():
    w = variable(3.0)
    optimizer = optimizers.GradientDescent(1)

    @step(SCALAR)
    def train(x):
        with tf.GradientTape() as tape:
            loss = w * x
        return apply_training(loss, optimizer, tape=tape)

    assert (train(2.0), w.numpy()) == (6.0, 1.0)
    with pytest.raises(tf.errors.InvalidArgumentError, match="LossTensor is inf or nan"):
        train(np.nan)


@pytest.mark.parametrize("case", cases.OPTIMIZE_LOSS)
def test_optimize_loss(case, reference, store, weights, global_step):
    arguments = cases.OPTIMIZE_LOSS[case]
    train = train_step(weights, lambda loss, tape: optimize_loss(loss, global_step, tape=tape, **arguments))
    assert_trains_like(reference["optimize_loss", case], store, train)


@pytest.mark.parametrize("case", cases.AVERAGES)
def test_moving_average(case, reference, store, weights, global_step):
    arguments = cases.AVERAGES[case]
    count = {"num_updates": global_step} if "num_updates" in arguments else {}
    averages = ExponentialMovingAverage(**arguments | count)
    optimizer = optimizers.GradientDescent(0.3)

    def update(loss, tape):
        optimizer.minimize(loss, global_step, tape=tape)
        return averages.apply([weights[2], tf.identity(loss, name="loss")])

    steps = train_step(weights, update), train_step(weights, update)
    assert_trains_like(reference["average", case], store, *steps)
    restored = {name: v.name for name, v in averages.variables_to_restore().items()}
    assert restored == reference["restored", case]


def test_a_step_that_only_reads_finds_the_average_of_its_tensor():
    averages = ExponentialMovingAverage(0.5)
    update = step(SCALAR)(lambda x: averages.apply([x * 2, x * 3]))
    read = step(SCALAR)(lambda x: tf.stack([averages.average(x * 3), averages.average(x * 2)]))
    update(4.0)
    assert read(0.0).tolist() == [6.0, 4.0]
    with pytest.raises(ValueError, match="matches 0 of the averaged tensors"):
        step(SCALAR)(lambda x: averages.average(x * 5))


def test_averages_in_a_branch_of_a_shared_function():
    @shared
    def statistic(x, training):
        averages = ExponentialMovingAverage(0.5)
        mean = x * 2

        def updated():
            averages.apply([mean])
            return mean

        return tf.cond(training, updated, lambda: tf.identity(averages.average(mean)))

    flag = tf.TensorSpec([], tf.bool)
    build(statistic, SCALAR, flag)
    first, second = step(SCALAR, flag)(statistic), step(SCALAR, flag)(statistic)
    assert [first(4.0, True), second(2.0, True), first(9.0, False)] == [8.0, 4.0, 4.0]


@pytest.mark.parametrize("schedule", cases.SCHEDULES, ids=lambda schedule: schedule[0])
def test_schedule(schedule, reference, global_step):
    text = ROW[f"tf.train.{schedule[0]}"].rewrite(Call(cases.schedule_arguments(*schedule)))
    names = {"tf": tf, "np": np, "keras": keras, "tf2_support": schedules}
    assert isinstance(
        eval(text.removesuffix("(step)"), names), keras.optimizers.schedules.LearningRateSchedule
    )
    traced = step()(lambda: eval(text, names | {"step": global_step}))
    rates = []
    for number in range(cases.SCHEDULE_STEPS):
        global_step.assign(number)
        rates.append(traced())
    assert np.array(rates).dtype == reference[schedule].dtype
    np.testing.assert_allclose(rates, reference[schedule], rtol=1e-5)
    for given in (11, tf.constant(11)):
        np.testing.assert_allclose(eval(text, names | {"step": given}), reference[schedule][11], rtol=1e-5)


def test_noise_of_a_schedule_has_the_stated_variance():
    tf.random.set_seed(0)
    schedule = schedules.NoisyLinearCosineDecay(1.0, 6, initial_variance=4.0, variance_decay=2.0)
    # At step 3 the cosine factor is 1/2, and the noise has a deviation of 1/2.
    assert np.std(schedule(tf.fill([20000], 3))) == pytest.approx(0.25, rel=0.03)


def test_schedule_with_hidden_arguments_is_refused():
    with pytest.raises(Unsupported):
        ROW["tf.train.cosine_decay"].rewrite(Call({"learning_rate": "0.1"}, extra=["**options"]))


def test_gradients_of_inputs_frozen_variables_and_gradients():
    w, frozen = variable(2.0), variable(5.0, trainable=False)

    @step(SCALAR)
    def slopes(x):
        with tf.GradientTape(persistent=True) as tape:
            y = frozen * w**3 * x
            (of_w,) = gradients(y, w, tape=tape)
            (of_x,) = gradients(y, x, tape=tape)
            weighted = gradients([y, w * x], [w], [2.0, None], tape=tape)
            return gradients(y, [frozen], tape=tape) + weighted + gradients([of_w, of_x], w, tape=tape)

    assert slopes(3.0) == [24.0, 2 * 180.0 + 3.0, 180.0 + 60.0]


def test_constraint_follows_the_update():
    w = variable(1.0, constraint=tf.nn.relu)
    optimizers.GradientDescent(1.0).apply_gradients([(tf.constant(3.0), w)])
    assert w.numpy() == 0.0


def test_no_gradient_at_all_is_an_error():
    with pytest.raises(ValueError, match="No gradients provided"):
        adam.Adam().apply_gradients([(None, variable(1.0))])
