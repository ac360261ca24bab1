import numpy as np
import tensorflow as tf
from base import BaseModel


class Linear(BaseModel):
    def build_graph(self, x):
        w = tf.Variable(tf.zeros([3, 1]), name='w')
        b = tf.Variable(0.5)
        return tf.matmul(x, w)[:, 0] + b


class Quadratic(BaseModel):
    def build_graph(self, x):
        both = tf.concat([x, x * x], axis=1)
        return tf.layers.dense(both, 1, kernel_initializer=tf.zeros_initializer())[:, 0]


if __name__ == '__main__':
    X = np.random.RandomState(2).randn(30, 3).astype(np.float32)
    Y = X[:, 0] - X[:, 1] ** 2
    for cls in [Linear, Quadratic]:
        m = cls('runs/' + cls.__name__, lr=0.5).fit(X, Y, epochs=4)
        print('RESULT', cls.__name__, '%.6f' % m.score(X, Y), '%.6f' % m.predict(X[:2])[1])
