from layers import *


class Model(object):
    def __init__(self):
        self.name = self.__class__.__name__.lower()
        self.layers = []
        self.activations = []
        self.loss = 0
        self.optimizer = None
        self.opt_op = None

    def build(self):
        with tf.variable_scope(self.name):
            self._build()
        self.activations.append(self.inputs)
        for layer in self.layers:
            self.activations.append(layer(self.activations[-1]))
        self.outputs = self.activations[-1]
        self.vars = {var.name: var for var in tf.get_collection(tf.GraphKeys.GLOBAL_VARIABLES, scope=self.name)}
        self._loss()
        self.opt_op = self.optimizer.minimize(self.loss)


class NodeClassifier(Model):
    def __init__(self, placeholders, input_dim):
        super().__init__()
        self.inputs = placeholders['features']
        self.input_dim = input_dim
        self.output_dim = placeholders['labels'].get_shape().as_list()[1]
        self.placeholders = placeholders
        self.optimizer = tf.train.AdamOptimizer(learning_rate=0.05)
        self.build()

    def _build(self):
        self.layers.append(Propagate(self.input_dim, 5, self.placeholders))
        self.layers.append(Propagate(5, self.output_dim, self.placeholders, act=lambda x: x))

    def _loss(self):
        # Weight decay, on the first layer only
        for var in self.layers[0].vars.values():
            self.loss += 0.01 * tf.nn.l2_loss(var)
        loss = tf.nn.softmax_cross_entropy_with_logits(logits=self.outputs, labels=self.placeholders['labels'])
        mask = tf.cast(self.placeholders['labels_mask'], dtype=tf.float32)
        mask /= tf.reduce_mean(mask)
        self.loss += tf.reduce_mean(loss * mask)

    def predict(self):
        return tf.nn.softmax(self.outputs)
