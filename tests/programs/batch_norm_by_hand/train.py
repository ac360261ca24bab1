"""Three ways that people wrote batch normalisation before there was a layer for it."""
import numpy as np
import tensorflow as tf
from tensorflow.python.training import moving_averages

DECAY = 0.6


def with_ema(x, phase_train):
    beta = tf.Variable(tf.constant(0.0, shape=[4]), name='beta')
    batch_mean, batch_var = tf.nn.moments(x, [0], name='moments')
    ema = tf.train.ExponentialMovingAverage(decay=DECAY)

    def mean_var_with_update():
        ema_apply_op = ema.apply([batch_mean, batch_var])
        with tf.control_dependencies([ema_apply_op]):
            return tf.identity(batch_mean), tf.identity(batch_var)

    mean, var = tf.cond(phase_train, mean_var_with_update,
                        lambda: (ema.average(batch_mean), ema.average(batch_var)))
    return tf.nn.batch_normalization(x, mean, var, beta, None, 1e-3)


def with_collection(x, phase_train):
    gamma = tf.get_variable('gamma', [4], initializer=tf.ones_initializer())
    moving_mean = tf.get_variable('moving_mean', [4], initializer=tf.zeros_initializer(), trainable=False)
    moving_var = tf.get_variable('moving_variance', [4], initializer=tf.ones_initializer(), trainable=False)
    mean, variance = tf.nn.moments(x, [0])
    tf.add_to_collection(tf.GraphKeys.UPDATE_OPS,
                         moving_averages.assign_moving_average(moving_mean, mean, DECAY, zero_debias=False))
    tf.add_to_collection(tf.GraphKeys.UPDATE_OPS, tf.assign_sub(moving_var, (1 - DECAY) * (moving_var - variance)))
    mean, variance = tf.cond(phase_train, lambda: (mean, variance), lambda: (moving_mean, moving_var))
    return gamma * (x - mean) * tf.rsqrt(variance + 1e-3)


def with_assigns(x, phase_train):
    pop_mean = tf.Variable(tf.zeros([x.get_shape()[-1]]), trainable=False)

    def training():
        batch_mean = tf.reduce_mean(x, 0)
        with tf.control_dependencies([tf.assign(pop_mean, pop_mean * DECAY + batch_mean * (1 - DECAY))]):
            return x - batch_mean

    return tf.cond(phase_train, training, lambda: x - pop_mean)


rs = np.random.RandomState(5)
xs = tf.placeholder(tf.float32, [None, 3])
ys = tf.placeholder(tf.float32, [None, 1])
on_train = tf.placeholder(tf.bool, name='phase_train')

layer, layer_inputs = xs, []
for index, norm in enumerate([with_ema, with_collection, with_assigns]):
    with tf.variable_scope('layer%d' % index):
        weights = tf.Variable(rs.randn(layer.shape[1], 4), dtype=tf.float32)
        layer = tf.tanh(norm(tf.matmul(layer, weights), on_train))
        layer_inputs.append(layer)
prediction = tf.reduce_sum(layer, 1, keep_dims=True)
cost = tf.nn.l2_loss(prediction - ys) / tf.to_float(tf.shape(xs)[0])
descend = tf.train.GradientDescentOptimizer(0.03).minimize(cost)
train_op = tf.group(descend, *tf.get_collection(tf.GraphKeys.UPDATE_OPS))

x_data = rs.randn(64, 3) + 2
y_data = np.cos(x_data[:, :1])
with tf.Session() as sess:
    tf.global_variables_initializer().run()
    for i in range(12):
        rows = rs.choice(64, 16, replace=False)
        train_op.run({xs: x_data[rows], ys: y_data[rows], on_train: True})
        if i % 3 == 2:
            test_cost, activations = sess.run([cost, layer_inputs], {xs: x_data, ys: y_data, on_train: False})
            print('RESULT', i, test_cost, *[a.std() for a in activations])
    # A forward pass in training mode moves the first and third layers' statistics, but not the second's.
    sess.run(cost, {xs: x_data + 1, ys: y_data, on_train: True})
    print('RESULT after a look', sess.run(cost, {xs: x_data, ys: y_data, on_train: False}))
