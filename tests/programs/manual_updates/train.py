"""Learning without tf.train: k-means, a scanned filter fitted by hand-written momentum, and ordered counters."""
from __future__ import division, print_function

import numpy as np
import tensorflow as tf

rs = np.random.RandomState(30)


def kmeans(points, k):
    points = tf.constant(points, tf.float32)
    centroids = tf.Variable(tf.slice(points, [0, 0], [k, -1]))
    distances = tf.reduce_sum(tf.square(tf.expand_dims(points, 0) - tf.expand_dims(centroids, 1)), 2)
    assignments = tf.argmin(distances, dimension=0)
    means = tf.unsorted_segment_sum(points, assignments, k) / \
        tf.unsorted_segment_sum(tf.ones_like(points), assignments, k)
    update_centroids = tf.assign(centroids, means)
    with tf.Session() as session:
        session.run(centroids.initializer)
        for _ in range(3):
            values, members = session.run([update_centroids, assignments])
            print('RESULT centroids', *values.ravel(), *np.bincount(members))


def fit_filter(signal, target):
    inputs = tf.placeholder(tf.float32, [None])
    keep, gain = params = [tf.Variable(0.2), tf.Variable(0.5)]
    states = tf.scan(lambda previous, x: keep * previous + gain * x, inputs, initializer=0.)
    _, power = tf.while_loop(lambda i, p: i < 4, lambda i, p: (i + 1, p * keep), [0, 1.])
    cost = tf.reduce_mean((states - target) ** 2) + power

    updates = []
    for param, grad in zip(params, tf.tuple(tf.gradients(cost, params))):
        velocity = tf.Variable(tf.zeros(param.get_shape()), trainable=False)
        velocity_t = velocity.assign(0.5 * velocity - 0.1 * grad)
        updates.append(param.assign_add(velocity_t))

    steps = tf.Variable(0, trainable=False)
    history = tf.Variable(tf.zeros([3]), trainable=False, collections=[tf.GraphKeys.LOCAL_VARIABLES])
    with tf.control_dependencies(updates):
        record = tf.scatter_update(history, tf.mod(steps, 3), tf.identity(keep))
        with tf.control_dependencies([record]):
            count = tf.assign_add(steps, 1)
    with tf.control_dependencies([count]):
        train_op = tf.no_op(name='train')

    with tf.Session() as session:
        session.run(tf.group(tf.global_variables_initializer(), tf.local_variables_initializer()))
        for i in range(5):
            session.run(train_op, {inputs: signal})
            print('RESULT cost', session.run(cost, {inputs: signal}), *session.run(history), session.run(steps))
        print('RESULT one more', session.run(count, {inputs: signal}), *session.run(params))


kmeans(rs.randn(20, 2) + 3 * rs.randint(2, size=(20, 1)), 2)
signal = rs.randn(12)
fit_filter(signal, np.convolve(signal, 0.6 ** np.arange(12))[:12].astype(np.float32))
