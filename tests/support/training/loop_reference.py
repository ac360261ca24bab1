"""What TF 1.15's managed loops do with loop_cases."""

import functools
import pickle

import loop_cases as cases
import tensorflow as tf
from tensorflow.python.training import training_util

tf.enable_resource_variables()


def build(batches):
    w = tf.get_variable("w", initializer=0.0)
    x = cases.dataset(batches).make_one_shot_iterator().get_next()
    return w, cases.compute_loss(w, x), tf.train.AdamOptimizer(0.1)


def run_slim(folder, batches, arguments):
    w, loss, optimizer = build(batches)
    train_op = tf.contrib.slim.learning.create_train_op(loss, optimizer)
    start = w.assign(1.0)
    last_loss = tf.contrib.slim.learning.train(
        train_op, folder, init_fn=lambda session: session.run(start), save_interval_secs=0, **arguments
    )
    return last_loss, cases.checkpoints_in(folder)


def run_monitor(folder, batches, arguments):
    w, loss, optimizer = build(batches)
    step = tf.train.get_or_create_global_step()
    # The hooks' read of the step would race with its increment.
    with tf.control_dependencies([training_util._get_or_create_global_step_read()]):
        train_op = optimizer.minimize(loss, step)
    tf.summary.scalar("cost", loss)
    start, log, arguments = w.assign(1.0), [], dict(arguments)
    hooks = [cases.recording_hook(tf.train.SessionRunHook, tf.train.SessionRunArgs({"loss": loss}), log)]
    if "stop" in arguments:
        hooks.append(tf.train.StopAtStepHook(**arguments.pop("stop")))
    scaffold = tf.train.Scaffold(init_fn=lambda _, session: session.run(start))
    monitored = tf.train.MonitoredTrainingSession("", True, folder, scaffold, hooks, **arguments)
    with monitored as session:
        while not session.should_stop():
            session.run(train_op)
    tf.summary.FileWriterCache.get(folder).flush()
    return log, cases.checkpoints_in(folder)


def in_new_graph(run, case):
    with tf.Graph().as_default():
        return run(*case)


results = {}
for name, run, table in [("slim", run_slim, cases.SLIM), ("monitor", run_monitor, cases.MONITOR)]:
    for case, runs in table.items():
        folder = name + "_" + case
        results[folder] = [in_new_graph(functools.partial(run, folder), one) for one in runs]

with tf.Graph().as_default():
    _, loss, optimizer = build(50)
    train_op = tf.contrib.slim.learning.create_train_op(loss, optimizer)
    for steps in (3, 2):
        with tf.train.MonitoredTrainingSession() as session:
            results["same_graph", steps] = [session.run(train_op) for _ in range(steps)]

with open("results.pickle", "wb") as file:
    pickle.dump(results, file)
