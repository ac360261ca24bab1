"""The cases of test_loops. TF 1.15 and TF 2 both import this."""

import os

import numpy as np
import tensorflow as tf

# Each case is several runs of a program on one folder: its number of batches, and the loop's arguments.
SLIM = {
    "resumed": [(50, {"number_of_steps": 4}), (50, {"number_of_steps": 7})],
    "resumed_past_the_end": [(50, {"number_of_steps": 4}), (50, {"number_of_steps": 2})],
    "input_runs_out": [(3, {}), (2, {"number_of_steps": 40})],
    "old_checkpoints_rotate": [(1, {})] * 7,
}

# For a monitor, `stop` holds the arguments of StopAtStepHook.
MONITOR = {
    "last_step": [(50, {"stop": {"last_step": 4}}), (50, {"stop": {"last_step": 3}})],
    "num_steps": [(50, {"stop": {"num_steps": 3}})] * 2,
    "input_runs_out": [(3, {}), (2, {})],
    "intervals": [(14, {"save_checkpoint_steps": 3, "save_summaries_steps": 4})] * 2,
    "no_checkpoints": [(2, {"save_checkpoint_secs": None})] * 2,
}


def dataset(batches):
    return tf.data.Dataset.from_tensor_slices(np.linspace(1, 2, batches, dtype=np.float32))


def compute_loss(w, x):
    return tf.square(w * x - 3.0)


def checkpoints_in(folder):
    return sorted(name for name in os.listdir(folder) if name.endswith(".index"))


def recording_hook(base, request, log):
    class Recorder(base):
        def begin(self):
            log.append("begin")

        def after_create_session(self, *arguments):
            log.append("created")

        def before_run(self, run_context):
            return request

        def after_run(self, run_context, run_values):
            log.append(round(float(run_values.results["loss"]), 3))

        def end(self, *arguments):
            log.append("end")

    return Recorder()
