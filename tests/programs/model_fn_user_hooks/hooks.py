import time

import numpy as np
import tensorflow as tf


class LoggerHook(tf.train.SessionRunHook):
    def __init__(self, tensors, every):
        self._tensors, self._every = tensors, every

    def begin(self):
        self._step = -1
        self._start = time.time()

    def before_run(self, run_context):
        self._step += 1
        if self._step % self._every == 0:
            return tf.train.SessionRunArgs(self._tensors)

    def after_run(self, run_context, run_values):
        if run_values.results is not None:
            print('RESULT step %d loss %.6f norm %.6f' % (self._step, run_values.results['loss'], run_values.results['norm']))


class StopWhenSmall(tf.estimator.SessionRunHook):
    def __init__(self, threshold):
        self.threshold = threshold

    def before_run(self, run_context):
        return tf.estimator.SessionRunArgs(tf.get_collection(tf.GraphKeys.LOSSES)[0])

    def after_run(self, run_context, run_values):
        if run_values.results < self.threshold:
            run_context.request_stop()


class WeightReport(tf.train.SessionRunHook):
    def begin(self):
        self.weights = tf.trainable_variables()
        self.step = tf.train.get_global_step()

    def after_create_session(self, session, coord):
        print('RESULT starting at', session.run(self.step))

    def end(self, session):
        print('RESULT final', session.run(self.step), '%.6f' % sum(np.abs(w).sum() for w in session.run(self.weights)))


class Collect(tf.train.SessionRunHook):
    def __init__(self, name):
        self.name, self.seen = name, []

    def before_run(self, run_context):
        return tf.train.SessionRunArgs(run_context.session.graph.get_tensor_by_name(self.name))

    def after_run(self, run_context, run_values):
        self.seen.extend(run_values.results)


class Listener(tf.train.CheckpointSaverListener):
    def after_save(self, session, global_step_value):
        print('RESULT saved', global_step_value)
