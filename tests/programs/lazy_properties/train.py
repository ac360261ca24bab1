import functools

import numpy as np
import tensorflow as tf


def define_scope(function):
    """A property that runs once, inside a variable scope of its own name."""
    attribute = '_cache_' + function.__name__

    @property
    @functools.wraps(function)
    def decorator(self):
        if not hasattr(self, attribute):
            with tf.variable_scope(function.__name__):
                setattr(self, attribute, function(self))
        return getattr(self, attribute)
    return decorator


class Model:

    def __init__(self, data, target):
        self.data = data
        self.target = target
        self._error = None
        self.prediction
        self.optimize

    @define_scope
    def prediction(self):
        data_size = int(self.data.get_shape()[1])
        target_size = self.target.get_shape()[1].value
        weight, bias = self._weight_and_bias(data_size, 7)
        hidden = tf.nn.elu(tf.nn.xw_plus_b(self.data, weight, bias))
        weight, bias = self._weight_and_bias(7, target_size)
        return tf.nn.softmax(tf.matmul(hidden, weight) + bias)

    @define_scope
    def cost(self):
        return -tf.reduce_sum(self.target * tf.log(self.prediction + 1e-12))

    @define_scope
    def optimize(self):
        return tf.train.RMSPropOptimizer(0.03).minimize(self.cost)

    @property
    def error(self):
        if self._error is None:
            mistakes = tf.not_equal(tf.argmax(self.target, 1), tf.argmax(self.prediction, 1))
            self._error = tf.reduce_mean(tf.cast(mistakes, tf.float32))
        return self._error

    @staticmethod
    def _weight_and_bias(in_size, out_size):
        weight = np.random.normal(0, 0.4, (in_size, out_size))
        return tf.Variable(weight, dtype=tf.float32), tf.Variable(tf.constant(0.1, shape=[out_size]))


def main():
    np.random.seed(8)
    xs = np.random.randn(90, 5)
    ys = np.eye(3)[np.argmax(xs[:, :3] * xs[:, 2:], axis=1)]
    data = tf.placeholder(tf.float32, [None, 5])
    target = tf.placeholder(tf.float32, [None, 3])
    model = Model(data, target)
    sess = tf.Session()
    sess.run(tf.initialize_all_variables())
    for epoch in range(5):
        for start in range(0, 60, 10):
            sess.run(model.optimize, {data: xs[start:start + 10], target: ys[start:start + 10]})
        error, cost = sess.run([model.error, model.cost], {data: xs[60:], target: ys[60:]})
        print('RESULT epoch {:2d} error {:.4f} cost {:.5f}'.format(epoch + 1, error, cost))


if __name__ == '__main__':
    main()
