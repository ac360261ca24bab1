# Tries every optimizer on the same problem, each in a fresh graph.
import itertools
from functools import partial

import numpy as np
import tensorflow as tf

rnd = np.random.RandomState(17)
X_all = rnd.randn(60, 4).astype(np.float32)
y_all = (np.sin(X_all[:, 0]) + X_all[:, 1] * X_all[:, 2]).reshape(-1, 1)

OPTIMIZERS = {
    'adadelta': partial(tf.train.AdadeltaOptimizer, rho=0.8, epsilon=1e-2),
    'ftrl': lambda lr: tf.train.FtrlOptimizer(lr, l1_regularization_strength=0.01),
    'nesterov': partial(tf.train.MomentumOptimizer, momentum=0.6, use_nesterov=True),
    'proximal': tf.train.ProximalAdagradOptimizer,
}


def neuron_layer(X, n_neurons, name, activation=None):
    with tf.name_scope(name):
        n_inputs = int(X.get_shape()[1])
        W = tf.Variable(rnd.randn(n_inputs, n_neurons).astype('f') * float(1 / np.sqrt(n_inputs)), name="kernel")
        b = tf.Variable(tf.zeros([n_neurons]), name="bias")
        Z = tf.matmul(X, W) + b
        return Z if activation is None else activation(Z)


results = {}
for name, sizes in itertools.product(sorted(OPTIMIZERS), [(5,), (4, 3)]):
    tf.reset_default_graph()
    tf.set_random_seed(42)

    X = tf.placeholder(tf.float32, shape=(None, 4), name="X")
    y = tf.placeholder(tf.float32, shape=(None, 1), name="y")

    with tf.name_scope("dnn"):
        net = X
        for i, size in enumerate(sizes):
            net = neuron_layer(net, size, "hidden%d" % i, tf.tanh)
        y_pred = neuron_layer(net, 1, "outputs")

    with tf.name_scope("train"):
        mse = tf.reduce_mean(tf.square(y_pred - y), name="mse")
        global_step = tf.Variable(0, trainable=False)
        if len(sizes) == 1:
            learning_rate = tf.train.inverse_time_decay(0.2, global_step, 4, 0.5, staircase=True)
        else:
            learning_rate = tf.train.natural_exp_decay(0.2, global_step, 4, 0.2)
        training_op = OPTIMIZERS[name](learning_rate).minimize(mse, global_step=global_step)

    init = tf.global_variables_initializer()

    with tf.Session() as sess:
        init.run()
        for epoch in range(4):
            for rows in np.array_split(rnd.permutation(40), 3):
                sess.run(training_op, feed_dict={X: X_all[rows], y: y_all[rows]})
        results[name, sizes] = mse.eval(feed_dict={X: X_all[40:], y: y_all[40:]})
        print("RESULT", name, len(sizes), "mse", results[name, sizes], "rate", learning_rate.eval(),
              "variables", len(tf.trainable_variables()))

print("RESULT best", min(results, key=results.get)[0])
