import zlib

import numpy as np
import tensorflow as tf

if "concat_v2" in dir(tf):
    def concat(tensors, axis, *args, **kwargs):
        return tf.concat_v2(tensors, axis, *args, **kwargs)
else:
    def concat(tensors, axis, *args, **kwargs):
        return tf.concat(tensors, axis, *args, **kwargs)


def normal(shape, stddev=0.3):
    seed = zlib.crc32(tf.get_variable_scope().name.encode())
    return tf.constant_initializer(stddev * np.random.RandomState(seed).randn(*shape))


class batch_norm(object):
    def __init__(self, epsilon=1e-3, momentum=0.8, name="batch_norm"):
        with tf.variable_scope(name):
            self.epsilon = epsilon
            self.momentum = momentum
            self.name = name

    def __call__(self, x, train=True):
        return tf.contrib.layers.batch_norm(x, decay=self.momentum, updates_collections=None,
                                            epsilon=self.epsilon, scale=True, is_training=train,
                                            scope=self.name)


def lrelu(x, leak=0.2, name="lrelu"):
    return tf.maximum(x, leak*x)


def conv2d(input_, output_dim, k=3, d=2, name="conv2d"):
    with tf.variable_scope(name):
        shape = [k, k, input_.get_shape().as_list()[-1], output_dim]
        w = tf.get_variable('w', shape, initializer=normal(shape))
        biases = tf.get_variable('biases', [output_dim], initializer=tf.constant_initializer(0.0))
        conv = tf.nn.conv2d(input_, w, strides=[1, d, d, 1], padding='SAME')
        return tf.reshape(tf.nn.bias_add(conv, biases), conv.get_shape())


def deconv2d(input_, output_shape, k=3, d=2, name="deconv2d"):
    with tf.variable_scope(name):
        # filter : [height, width, output_channels, in_channels]
        shape = [k, k, output_shape[-1], int(input_.get_shape()[-1])]
        w = tf.get_variable('w', shape, initializer=normal(shape))
        return tf.nn.conv2d_transpose(input_, w, output_shape=output_shape, strides=[1, d, d, 1])


def linear(input_, output_size, scope=None, with_w=False):
    shape = [input_.get_shape().as_list()[1], output_size]
    with tf.variable_scope(scope or "Linear"):
        matrix = tf.get_variable("Matrix", shape, tf.float32, normal(shape))
        if with_w:
            return tf.matmul(input_, matrix), matrix
        else:
            return tf.matmul(input_, matrix)
