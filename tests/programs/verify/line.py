"""Fits a line for ever, from unseeded NumPy draws."""
import numpy as np
import tensorflow as tf

x = tf.placeholder(tf.float32, [None, 1])
y = tf.placeholder(tf.float32, [None, 1])
slope = tf.Variable(np.random.randn(1, 1), dtype=tf.float32, name="slope")
loss = tf.reduce_mean(tf.square(tf.matmul(x, slope) - y))
train = tf.train.GradientDescentOptimizer(0.05).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    while True:
        points = np.random.RandomState().randn(8, 1)
        sess.run(train, {x: points, y: 3 * points})
        print(sess.run(loss, {x: points, y: 3 * points}))
