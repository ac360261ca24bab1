"""Stops training with Adam half-way, and goes on from the checkpoint in two ways."""
import os
import tempfile

import numpy as np
import tensorflow as tf


def input_fn():
    points = np.random.RandomState(0).randn(32, 3).astype(np.float32)
    return tf.data.Dataset.from_tensors((points, points.dot(np.float32([[1], [-2], [3]])))).repeat()


def line_model_fn(features, labels, mode):
    guess = tf.layers.dense(features, 1, kernel_initializer=tf.zeros_initializer())
    loss = tf.losses.mean_squared_error(labels, guess)
    if mode == tf.estimator.ModeKeys.EVAL:
        return tf.estimator.EstimatorSpec(mode, loss=loss)
    train_op = tf.train.AdamOptimizer(0.1).minimize(loss, global_step=tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def train(label, estimator, steps):
    estimator.train(input_fn, steps=steps)
    scores = estimator.evaluate(input_fn, steps=1)
    print('%-16s step %d, loss %.4f' % (label, scores['global_step'], scores['loss']))


def main(folder):
    whole, halves, fresh = (os.path.join(folder, name) for name in ('whole', 'halves', 'fresh'))
    train('uninterrupted', tf.estimator.Estimator(line_model_fn, whole), 20)

    train('first half', tf.estimator.Estimator(line_model_fn, halves), 10)
    # A warm start takes only the trainable variables: Adam and the step begin anew.
    train('optimizer reset', tf.estimator.Estimator(line_model_fn, fresh, warm_start_from=halves), 10)
    # The same model_dir gives back Adam's moments, its bias correction and the step.
    train('resumed', tf.estimator.Estimator(line_model_fn, halves), 10)


if __name__ == '__main__':
    with tempfile.TemporaryDirectory() as scratch:
        main(scratch)
