"""Cross-validation of a linear SVM: one graph, initialised again for each fold."""
import numpy as np
import tensorflow as tf
from tensorflow.python.framework import ops
ops.reset_default_graph()

np.random.seed(41)
x_vals = np.random.randn(48, 3)
y_vals = np.sign(x_vals.dot([1., -2., .5]) + .6 * np.random.randn(48))

# Create graph
sess = tf.Session()

x_data = tf.placeholder(shape=[None, 3], dtype=tf.float64)
y_target = tf.placeholder(shape=[None, 1], dtype=tf.float64)
alpha = tf.placeholder_with_default(np.float64(0.01), shape=())

A = tf.Variable(np.random.randn(3, 1))
b = tf.Variable(np.random.randn(1, 1))
model_output = tf.subtract(tf.matmul(x_data, A), b)

# Loss = max(0, 1-pred*actual) + alpha * L2_norm(A)^2
l2_norm = tf.reduce_sum(tf.square(A))
hinge = tf.reduce_mean(tf.maximum(np.float64(0), 1. - model_output * y_target))
loss = tf.add(hinge, tf.multiply(alpha, l2_norm))
accuracy = tf.reduce_mean(tf.cast(tf.equal(tf.sign(model_output), y_target), tf.float32))

my_opt = tf.train.AdamOptimizer(0.15)
train_step = my_opt.minimize(loss)
reset_optimizer = tf.variables_initializer(my_opt.variables())


def run_train(session, train_x, train_y, strength=None):
    feed = {x_data: train_x, y_target: np.transpose([train_y])}
    if strength is not None:
        feed.update({alpha: strength})
    for i in range(8):
        session.run(train_step, feed_dict=feed)
    return session.run(loss, feed_dict=feed)


def cross_validate(session, split_size=3):
    for fold in np.split(np.arange(48), split_size):
        rest = np.setdiff1d(np.arange(48), fold)
        session.run(tf.global_variables_initializer())
        first = run_train(session, x_vals[rest], y_vals[rest])
        # A second phase with a stronger penalty and no memory of the first
        session.run(reset_optimizer)
        second = run_train(session, x_vals[rest], y_vals[rest], strength=0.3)
        held_out = session.run(accuracy, feed_dict={x_data: x_vals[fold], y_target: y_vals[fold, None]})
        print('RESULT', first, second, held_out)


cross_validate(sess)
[[a1], [a2], [a3]] = sess.run(A)
[[offset]] = sess.run(b)
print('RESULT slope', -a2 / a1, 'intercept', offset / a1)
sess.run(A.initializer)
print('RESULT norm at the start', sess.run(l2_norm), 'offset kept', sess.run(b)[0, 0])
