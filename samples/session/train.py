"""Fits a curve in a Session. Control dependencies order batch norm, the step and the weight averages."""
import numpy as np
import tensorflow as tf


def main():
    x = tf.placeholder(tf.float32, [None, 1])
    y = tf.placeholder(tf.float32, [None, 1])
    training = tf.placeholder(tf.bool, [])

    hidden = tf.layers.batch_normalization(tf.layers.dense(x, 16), momentum=0.9, training=training)
    loss = tf.losses.mean_squared_error(y, tf.layers.dense(tf.tanh(hidden), 1, name='output'))

    averages = tf.train.ExponentialMovingAverage(0.9)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        descend = tf.train.RMSPropOptimizer(0.02).minimize(loss)
    with tf.control_dependencies([descend]):
        train_op = averages.apply(tf.trainable_variables())

    rng = np.random.RandomState(0)
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for _ in range(300):
            batch = rng.uniform(-2, 2, (64, 1))
            sess.run(train_op, {x: batch, y: np.sin(batch), training: True})
        grid = np.linspace(-2, 2, 50)[:, None]
        print('test loss %.3f' % sess.run(loss, {x: grid, y: np.sin(grid), training: False}))
        bias = tf.trainable_variables('output/bias')[0]
        print('averaged bias %.3f' % sess.run(averages.average(bias))[0])


if __name__ == '__main__':
    main()
