"""Two passes race, in branches, to update a batch norm. A second kind of step has only one."""
import numpy as np
import tensorflow as tf


def critic(x, reuse):
    with tf.variable_scope("critic", reuse=reuse):
        x = tf.layers.dense(x, 4, name="hidden")
        x = tf.contrib.layers.batch_norm(x, 0.9, is_training=training, updates_collections=None, scope="norm")
        return tf.reduce_mean(tf.square(tf.layers.dense(x, 1, name="score") - 1))


training = tf.placeholder(tf.bool, [])
real = tf.placeholder(tf.float32, [8, 3])
fake = tf.placeholder(tf.float32, [8, 3])
slow = real
for _ in range(20):
    slow = tf.tanh(slow)
real_loss = critic(slow, False)
fake_loss = critic(fake, True)
both = tf.train.GradientDescentOptimizer(0.05).minimize(real_loss + fake_loss)
one = tf.train.GradientDescentOptimizer(0.05).minimize(fake_loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(2):
        sess.run(both, {training: True, real: np.random.randn(8, 3), fake: 1 + np.random.randn(8, 3)})
        sess.run(one, {training: True, fake: 1 + np.random.randn(8, 3)})
