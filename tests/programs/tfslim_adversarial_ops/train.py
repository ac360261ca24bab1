"""Domain adaptation: two create_train_ops with their own variables and update ops, in a plain loop."""
import numpy as np
import tensorflow as tf
from tensorflow.contrib import slim

rng = np.random.RandomState(14)


def fc(x, n, **kwargs):
    values = rng.randn(x.shape.as_list()[-1], n) * 0.5
    return slim.fully_connected(x, n, weights_initializer=tf.constant_initializer(values), **kwargs)


class Adapter(object):
    def __init__(self, mode='train'):
        self.mode = mode
        self.encoder = tf.make_template('encoder', self._encoder)

    def _encoder(self, x, is_training):
        with slim.arg_scope([slim.batch_norm], decay=0.5, is_training=is_training):
            return fc(x, 4, normalizer_fn=slim.batch_norm, activation_fn=tf.tanh, scope='fc1')

    def critic(self, features):
        with tf.variable_scope('critic', reuse=tf.AUTO_REUSE):
            net = fc(features, 5, normalizer_fn=slim.batch_norm, normalizer_params=dict(decay=0.5), scope='fc1')
            return fc(net, 1, activation_fn=None, scope='fc2')

    def build_model(self):
        self.src = tf.placeholder(tf.float32, [None, 3], 'source')
        self.trg = tf.placeholder(tf.float32, [None, 3], 'target')
        self.features = self.encoder(tf.concat([self.src, self.trg], 0), True)
        self.test_features = self.encoder(self.trg, False)
        src_logits, trg_logits = tf.split(self.critic(self.features), 2)

        self.d_loss = (tf.losses.sigmoid_cross_entropy(tf.ones_like(src_logits), src_logits) +
                       tf.losses.sigmoid_cross_entropy(tf.zeros_like(trg_logits), trg_logits))
        self.g_loss = tf.losses.sigmoid_cross_entropy(tf.ones_like(trg_logits), trg_logits)
        self.step = slim.get_or_create_global_step()

        with tf.variable_scope('train_ops'):
            self.d_train_op = slim.learning.create_train_op(
                self.d_loss, tf.train.AdagradOptimizer(0.1), global_step=None,
                variables_to_train=slim.get_trainable_variables('critic'),
                update_ops=tf.get_collection(tf.GraphKeys.UPDATE_OPS, 'critic'), clip_gradient_norm=0.3)
            self.g_train_op = tf.contrib.training.create_train_op(
                self.g_loss, tf.train.MomentumOptimizer(0.1, 0.5),
                variables_to_train=slim.get_trainable_variables('encoder'),
                update_ops=tf.get_collection(tf.GraphKeys.UPDATE_OPS, 'encoder'),
                transform_grads_fn=lambda pairs: [(0.5 * g, v) for g, v in pairs], summarize_gradients=True)


class Solver(object):
    def __init__(self, model, train_iter=9):
        self.model = model
        self.train_iter = train_iter
        self.config = tf.ConfigProto(gpu_options=tf.GPUOptions(allow_growth=True))

    def train(self):
        model = self.model
        model.build_model()
        with tf.Session(config=self.config) as sess:
            sess.run([tf.global_variables_initializer(), tf.local_variables_initializer()])
            for step in range(self.train_iter):
                feed_dict = {model.src: rng.randn(8, 3), model.trg: rng.randn(8, 3) * 2 + 1}
                d = sess.run(model.d_train_op, feed_dict)
                if step % 2 == 0:
                    g = sess.run(model.g_train_op, feed_dict)
                    print('RESULT [%d] d_loss: %.6f g_loss: %.6f' % (sess.run(model.step), d, g))
            print('RESULT features', *sess.run(model.test_features, {model.trg: np.ones((1, 3))})[0])
            for variable in slim.get_variables_by_suffix('moving_mean'):
                print('RESULT', variable.op.name, *sess.run(variable))


if __name__ == '__main__':
    Solver(Adapter()).train()
