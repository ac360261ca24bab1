'''Trains twice in one log directory; the second Supervisor picks up where the first stopped.'''
import numpy as np
import tensorflow as tf


class Hyperparams:
    logdir = 'logdir'
    warmup = 6.
    lr = 0.1


hp = Hyperparams
X = np.random.RandomState(1).randn(40, 4).astype(np.float32)
Y = np.abs(X[:, :2] - X[:, 2:])


def noam(init_lr, global_step):
    step = tf.cast(global_step + 1, dtype=tf.float32)
    return init_lr * hp.warmup ** 0.5 * tf.minimum(step * hp.warmup ** -1.5, step ** -0.5)


def highway(inputs, scope):
    init = lambda k: tf.constant_initializer(np.random.RandomState(k + len(scope)).randn(4, 4) / 2)
    with tf.variable_scope(scope, use_resource=True):
        H = tf.layers.dense(inputs, units=4, activation=tf.nn.relu, kernel_initializer=init(0))
        T = tf.layers.dense(inputs, units=4, activation=tf.nn.sigmoid, kernel_initializer=init(9),
                            bias_initializer=tf.constant_initializer(-1.0))
        outputs = H * T
        outputs += inputs * (1. - T)
    return outputs


class Graph:
    def __init__(self, mode="train"):
        self.graph = tf.Graph()
        with self.graph.as_default():
            if mode == "train":
                data = tf.data.Dataset.from_tensor_slices((X, Y)).batch(8).repeat()
                self.x, self.y = data.make_one_shot_iterator().get_next()
            else:
                self.x = tf.placeholder(tf.float32, (None, 4))
            self.y_hat = highway(highway(self.x, "first"), "second")[:, :2]
            if mode == "train":
                self.loss = tf.reduce_mean(tf.abs(self.y_hat - self.y))
                self.global_step = tf.Variable(0, name='global_step', trainable=False)
                self.lr = noam(hp.lr, self.global_step)
                self.optimizer = tf.train.AdamOptimizer(learning_rate=self.lr)
                self.gvs = self.optimizer.compute_gradients(self.loss)
                self.clipped = []
                for grad, var in self.gvs:
                    self.clipped.append((tf.clip_by_value(grad, -.1, .1), var))
                self.train_op = self.optimizer.apply_gradients(self.clipped, global_step=self.global_step)
                tf.summary.scalar('loss', self.loss)
                self.merged = tf.summary.merge_all()


def train(num_epochs):
    g = Graph(); print("Training Graph loaded")
    sv = tf.train.Supervisor(graph=g.graph, logdir=hp.logdir, summary_op=None, save_model_secs=0)
    with sv.managed_session() as sess:
        for epoch in range(num_epochs):
            if sv.should_stop(): break
            for step in range(3):
                sess.run(g.train_op)
            loss, summary = sess.run([g.loss, g.merged])
            sv.summary_computed(sess, summary)
            gs, lr = sess.run([g.global_step, g.lr])
            print('RESULT step', gs, 'lr', lr, 'loss', loss)
            sv.saver.save(sess, hp.logdir + '/model_gs_%d' % gs)


def evaluate():
    g = Graph(mode="eval")
    with g.graph.as_default():
        sv = tf.train.Supervisor()
        with sv.managed_session(config=tf.ConfigProto(allow_soft_placement=True)) as sess:
            sv.saver.restore(sess, tf.train.latest_checkpoint(hp.logdir))
            print('RESULT error', np.abs(sess.run(g.y_hat, {g.x: X}) - Y).mean())


if __name__ == '__main__':
    train(3)
    train(2)
    evaluate()
