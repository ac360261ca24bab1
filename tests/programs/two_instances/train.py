"""Value estimation with an online and a target estimator, which are two objects of one class."""
import numpy as np
import tensorflow as tf


class Estimator():
    def __init__(self, scope="estimator", seed=0):
        self.scope = scope
        self.rng = np.random.RandomState(seed)
        with tf.variable_scope(scope):
            self._build_model()

    def _init(self, *shape):
        return tf.constant_initializer(0.4 * self.rng.randn(*shape))

    def _build_model(self):
        self.X_pl = tf.placeholder(shape=[None, 4, 4, 2], dtype=tf.uint8, name="X")
        self.y_pl = tf.placeholder(shape=[None], dtype=tf.float32, name="y")
        self.actions_pl = tf.placeholder(shape=[None], dtype=tf.int32, name="actions")

        X = tf.to_float(self.X_pl) / 255.0
        batch_size = tf.shape(self.X_pl)[0]
        conv = tf.contrib.layers.conv2d(X, 3, 2, 2, activation_fn=tf.nn.tanh,
                                        weights_initializer=self._init(2, 2, 2, 3))
        self.predictions = tf.contrib.layers.fully_connected(
            tf.contrib.layers.flatten(conv), 3, activation_fn=None, weights_initializer=self._init(12, 3))

        # Get the predictions for the chosen actions only
        gather_indices = tf.range(batch_size) * tf.shape(self.predictions)[1] + self.actions_pl
        self.action_predictions = tf.gather(tf.reshape(self.predictions, [-1]), gather_indices)
        self.loss = tf.reduce_mean(tf.squared_difference(self.y_pl, self.action_predictions))

        self.optimizer = tf.train.RMSPropOptimizer(0.05, 0.9, 0.0, 1e-6)
        self.train_op = self.optimizer.minimize(self.loss, global_step=tf.train.get_global_step())

    def predict(self, s, sess=None):
        sess = sess or tf.get_default_session()
        return sess.run(self.predictions, { self.X_pl: s })

    def update(self, sess, s, a, y):
        feed_dict = { self.X_pl: s, self.y_pl: y, self.actions_pl: a }
        _, loss = sess.run([self.train_op, self.loss], feed_dict)
        return loss


def copy_model_parameters(sess, estimator1, estimator2):
    e1_params = [t for t in tf.trainable_variables() if t.name.startswith(estimator1.scope)]
    e1_params = sorted(e1_params, key=lambda v: v.name)
    e2_params = [t for t in tf.trainable_variables() if t.name.startswith(estimator2.scope)]
    e2_params = sorted(e2_params, key=lambda v: v.name)

    update_ops = []
    for e1_v, e2_v in zip(e1_params, e2_params):
        op = e2_v.assign(e1_v)
        update_ops.append(op)

    sess.run(update_ops)


def learn(sess, q_estimator, target_estimator, steps):
    rng = np.random.RandomState(9)
    for _ in range(steps):
        total_t = sess.run(tf.train.get_global_step())
        if total_t % 6 == 5:
            copy_model_parameters(sess, q_estimator, target_estimator)
        states, next_states = rng.randint(256, size=(2, 10, 4, 4, 2))
        actions = rng.randint(3, size=10)
        best = np.argmax(q_estimator.predict(next_states, sess), axis=1)
        targets = states[:, 0, 0, 0] / 255. + 0.8 * target_estimator.predict(next_states)[np.arange(10), best]
        yield total_t, q_estimator.update(sess, states, actions, targets)


tf.reset_default_graph()
global_step = tf.Variable(0, name='global_step', trainable=False)
q_estimator = Estimator(scope="q", seed=1)
target_estimator = Estimator(scope="target_q", seed=2)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for t, loss in learn(sess, q_estimator, target_estimator, steps=20):
        if t % 2:
            print("RESULT step {} loss {:.6f}".format(t, loss))
    # One update of the target must leave the online estimator alone.
    blank = np.full((1, 4, 4, 2), 100)
    target_estimator.update(sess, blank, [1], [3.])
    for estimator in (q_estimator, target_estimator):
        print("RESULT", estimator.scope, *estimator.predict(blank)[0])
    print("RESULT steps", tf.train.global_step(sess, global_step))
