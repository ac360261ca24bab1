"""What TF 1.15 does with update_cases."""

import functools
import pickle

import numpy as np
import tensorflow as tf
import update_cases as cases

tf.enable_resource_variables()  # reference variables race with their own updates


def trained(make_train_ops):
    """Every variable, by name, after training with the given ops in turn."""
    with tf.Graph().as_default(), tf.Session() as session:
        step = tf.train.get_or_create_global_step()
        rows = tf.placeholder(tf.int32, [None])
        with tf.variable_scope("net"):
            weights = cases.create_weights(tf.get_variable)
        train_ops = make_train_ops(cases.compute_loss(weights, rows), weights, step)
        session.run(tf.global_variables_initializer())
        for number, batch in enumerate(cases.batches()):
            session.run(train_ops[number % len(train_ops)], {rows: batch})
        return session.run({v.op.name: v for v in tf.global_variables()})


def minimize(case, loss, weights, step):
    optimizer_class = functools.reduce(getattr, cases.OPTIMIZERS[case][0].split("."), tf)
    optimizer = optimizer_class(**cases.optimizer_arguments(case, step))
    pairs = optimizer.compute_gradients(loss)
    # Left to itself, weight decay races with the forward pass.
    with tf.control_dependencies([tf.group([gradient for gradient, _ in pairs if gradient is not None])]):
        train_op = optimizer.apply_gradients(pairs, step)
    slots = {name: optimizer.get_slot(weights[0], name).name for name in optimizer.get_slot_names()}
    results["slots", case] = slots, [v.name for v in optimizer.variables()]
    return [train_op]


def shared_optimizers(loss, weights, step):
    first = tf.train.AdamOptimizer(0.05)
    train_ops = [first.minimize(loss, step, weights[:1]), first.minimize(loss, var_list=weights[:3])]
    train_ops.append(tf.train.AdamOptimizer(0.02).minimize(loss, step, weights[2:]))
    with tf.variable_scope("outer"), tf.name_scope("inner"):
        train_ops.append(tf.train.AdamOptimizer(0.01).minimize(loss, step))
    return train_ops


def create_train_op(case, loss, weights, step):
    optimizer = tf.train.MomentumOptimizer(0.1, 0.5)
    return [tf.contrib.slim.learning.create_train_op(loss, optimizer, **cases.CREATE_TRAIN_OP[case])]


def optimize_loss(case, loss, weights, step):
    return [tf.contrib.layers.optimize_loss(loss, step, **cases.OPTIMIZE_LOSS[case])]


def average(case, loss, weights, step):
    loss = tf.identity(loss, name="loss")
    arguments = cases.AVERAGES[case]
    count = {"num_updates": step} if "num_updates" in arguments else {}
    averages = tf.train.ExponentialMovingAverage(**dict(arguments, **count))
    with tf.control_dependencies([tf.train.GradientDescentOptimizer(0.3).minimize(loss, step)]):
        train_op = averages.apply([weights[2], loss])
    results["restored", case] = {name: v.name for name, v in averages.variables_to_restore().items()}
    return [train_op]


def rates(name, text):
    with tf.Graph().as_default(), tf.Session() as session:
        step = tf.placeholder(tf.int64, [])
        arguments = cases.schedule_arguments(name, text)
        names = {"np": np, "tf": tf, "step": step}
        rate = getattr(tf.train, name)(**{key: eval(value, names) for key, value in arguments.items()})
        return np.array([session.run(rate, {step: number}) for number in range(cases.SCHEDULE_STEPS)])


results = {}
results["shared_optimizers"] = trained(shared_optimizers)
for function, table in [
    (minimize, cases.OPTIMIZERS),
    (create_train_op, cases.CREATE_TRAIN_OP),
    (optimize_loss, cases.OPTIMIZE_LOSS),
    (average, cases.AVERAGES),
]:
    for case in table:
        results[function.__name__, case] = trained(functools.partial(function, case))
for schedule in cases.SCHEDULES:
    results[schedule] = rates(*schedule)
with open("results.pickle", "wb") as file:
    pickle.dump(results, file)
