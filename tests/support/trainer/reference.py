"""Runs the scenarios under TF 1.15, in the working directory."""

import contextlib
import glob
import pickle
import shutil
import tempfile
import types

import scenarios
import tensorflow as tf
from tensorflow_estimator.python.estimator import early_stopping


def scalars(folder, tags):
    tf.summary.FileWriterCache.clear()
    events = [event for file in glob.glob(folder + "/events.*") for event in tf.train.summary_iterator(file)]
    return sorted((v.tag, e.step, v.simple_value) for e in events for v in e.summary.value if v.tag in tags)


def read_input(input_fn, most):
    batches = []
    with tf.Graph().as_default():
        tensors = input_fn()
        with tf.train.MonitoredSession() as session:
            while len(batches) < most:
                batches.append(session.run(tensors))
    return [tensor.shape.as_list() for tensor in tf.nest.flatten(tensors)], batches


def names_of(module, names):
    return {name: getattr(module, name) for name in names.split()}


api = types.SimpleNamespace(
    **names_of(tf, "variable_scope get_variable set_random_seed"),
    **names_of(
        tf.train, "get_global_step init_from_checkpoint Scaffold LoggingTensorHook CheckpointSaverListener"
    ),
    **names_of(
        tf.estimator, "RunConfig WarmStartSettings VocabInfo TrainSpec EvalSpec train_and_evaluate Exporter"
    ),
    **names_of(tf.estimator.experimental, "stop_if_no_increase_hook InMemoryEvaluatorHook"),
    **names_of(tf.estimator.tpu, "TPUConfig InputPipelineConfig"),
    trainer=tf.estimator.Estimator,
    tpu_trainer=tf.estimator.tpu.TPUEstimator,
    TPURunConfig=tf.estimator.tpu.RunConfig,
    Outputs=tf.estimator.EstimatorSpec,
    tpu_outputs=tf.estimator.tpu.TPUEstimatorSpec,
    Hook=tf.train.SessionRunHook,
    HookRequest=tf.train.SessionRunArgs,
    Checkpoints=tf.train.Saver,
    Adam=tf.train.AdamOptimizer,
    GradientDescent=tf.train.GradientDescentOptimizer,
    tape=contextlib.ExitStack,
    minimize=lambda optimizer, loss, tape: optimizer.minimize(loss, tf.train.get_global_step()),
    streaming_mean=tf.metrics.mean,
    scalar_summary=tf.summary.scalar,
    numpy_input_fn=tf.estimator.inputs.numpy_input_fn,
    batches_from=lambda input_fn: input_fn,
    read_eval_metrics=early_stopping.read_eval_metrics,
    copy_of_tf1_run=lambda folder: shutil.copytree("tf1_run", folder),
    scalars=scalars,
    read_input=read_input,
)

tempfile.tempdir = "."
api.trainer(scenarios.regression(api, adam=True), "tf1_run").train(scenarios.endless, steps=5)
results = {name: scenarios.plain(run(api)) for name, run in scenarios.SCENARIOS.items()}
with open("results.pickle", "wb") as file:
    pickle.dump(results, file)
