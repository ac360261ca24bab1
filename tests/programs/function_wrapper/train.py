"""A bandit policy moved by flat gradients in NumPy, with a baseline trained in the graph."""
import numpy as np
import tensorflow as tf

import tf_util as U

rng = np.random.RandomState(0)
tf.Session().__enter__()

ob = tf.placeholder(tf.float32, [None, 2])
ac = tf.placeholder(tf.int32, [None])
ret = tf.placeholder(tf.float32, [None])

with tf.variable_scope("pi"):
    logp = tf.nn.log_softmax(tf.layers.dense(ob, 3, kernel_initializer=tf.zeros_initializer()))
with tf.variable_scope("vf"):
    vpred = tf.squeeze(tf.layers.dense(ob, 1, kernel_initializer=tf.ones_initializer()), squeeze_dims=[1])

gain = tf.reduce_mean(tf.reduce_sum(logp * tf.one_hot(ac, 3), 1) * (ret - tf.stop_gradient(vpred)))
vferr = tf.reduce_mean(tf.square(vpred - ret))
var_list = tf.trainable_variables("pi")

act = U.function([ob], [tf.exp(logp)])
compute_lossandgrad = U.function([ob, ac, ret], [gain, U.flatgrad(gain, var_list)])
fit_baseline = U.function([ob, ret], [vferr], updates=[tf.train.AdamOptimizer(0.2).minimize(vferr)])
set_from_flat = U.SetFromFlat(var_list)

tf.get_default_session().run(tf.global_variables_initializer())
theta = 0.1 * rng.randn(9)
for iteration in range(6):
    set_from_flat(theta)
    obs = rng.randn(16, 2)
    probs, = act(obs)
    acs = (probs.cumsum(1)[:, :2] < rng.rand(16, 1)).sum(1)
    rets = (acs - 1) * obs[:, 0] + 1
    surrogate, g = compute_lossandgrad(obs, acs, rets)
    theta += 0.5 * g
    print("RESULT", iteration, surrogate, np.linalg.norm(g), *fit_baseline(obs, rets))
