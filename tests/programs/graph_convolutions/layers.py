import numpy as np
import tensorflow as tf

# global unique layer ID dictionary for layer name assignment
_LAYER_UIDS = {}


def get_layer_uid(layer_name=''):
    _LAYER_UIDS[layer_name] = _LAYER_UIDS.get(layer_name, 0) + 1
    return _LAYER_UIDS[layer_name]


def glorot(shape, name=None):
    bound = np.sqrt(6.0 / sum(shape))
    return tf.Variable(np.random.uniform(-bound, bound, shape), dtype=tf.float32, name=name)


class Layer(object):
    def __init__(self, **kwargs):
        layer = self.__class__.__name__.lower()
        self.name = kwargs.get('name') or layer + '_' + str(get_layer_uid(layer))
        self.vars = {}

    def _call(self, inputs):
        raise NotImplementedError

    def __call__(self, inputs):
        with tf.name_scope(self.name):
            return self._call(inputs)


class Propagate(Layer):
    def __init__(self, input_dim, output_dim, placeholders, act=tf.nn.relu, **kwargs):
        super(Propagate, self).__init__(**kwargs)
        self.act = act
        self.support = placeholders['support']
        with tf.variable_scope(self.name + '_vars'):
            for i in range(len(self.support)):
                self.vars['weights_' + str(i)] = glorot([input_dim, output_dim], name='weights_' + str(i))

    def _call(self, x):
        supports = list()
        for i, support in enumerate(self.support):
            supports.append(tf.sparse_tensor_dense_matmul(support, tf.matmul(x, self.vars['weights_' + str(i)])))
        return self.act(tf.add_n(supports))
