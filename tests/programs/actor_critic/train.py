"""Deterministic policy gradients on a point that should stay near the origin."""
import numpy as np
import tensorflow as tf

np.random.seed(1)

#####################  hyper parameters  ####################
TAU = 0.1       # soft replacement
GAMMA = 0.9     # reward discount
BATCH = 12
S_DIM, A_DIM = 3, 2


def dense(x, units, name, activation=None, trainable=True):
    w = np.random.uniform(-.5, .5, (x.shape[-1].value, units))
    return tf.layers.dense(x, units, activation, kernel_initializer=tf.constant_initializer(w),
                           trainable=trainable, name=name)


class ActorNetwork(object):
    def __init__(self, sess, learning_rate, action_bound):
        self.sess = sess
        self.action_bound = action_bound
        self.inputs, self.scaled_out = self.create_actor_network('actor')
        self.network_params = tf.trainable_variables()
        self.target_inputs, self.target_scaled_out = self.create_actor_network('actor_target')
        self.target_network_params = tf.trainable_variables()[len(self.network_params):]

        self.update_target_network_params = \
            [self.target_network_params[i].assign(tf.multiply(self.network_params[i], TAU) +
                                                  tf.multiply(self.target_network_params[i], 1. - TAU))
             for i in range(len(self.target_network_params))]

        # This gradient will be provided by the critic network
        self.action_gradient = tf.placeholder(tf.float32, [None, A_DIM])
        raw = tf.gradients(self.scaled_out, self.network_params, -self.action_gradient)
        self.actor_gradients, _ = tf.clip_by_global_norm(list(map(lambda g: tf.div(g, BATCH), raw)), 5.)
        self.optimize = tf.train.AdamOptimizer(learning_rate).\
            apply_gradients(zip(self.actor_gradients, self.network_params))

    def create_actor_network(self, scope):
        inputs = tf.placeholder(tf.float32, [None, S_DIM])
        with tf.variable_scope(scope):
            out = dense(dense(inputs, 8, 'l1', tf.nn.relu), A_DIM, 'a', tf.nn.tanh)
        return inputs, tf.multiply(out, self.action_bound)

    def train(self, inputs, a_gradient):
        self.sess.run(self.optimize, feed_dict={self.inputs: inputs, self.action_gradient: a_gradient})

    def predict(self, inputs):
        return self.sess.run(self.scaled_out, feed_dict={self.inputs: inputs})

    def predict_target(self, inputs):
        return self.sess.run(self.target_scaled_out, feed_dict={self.target_inputs: inputs})

    def update_target_network(self):
        self.sess.run(self.update_target_network_params)


class CriticNetwork(object):
    def __init__(self, sess, learning_rate):
        self.sess = sess
        self.s = tf.placeholder(tf.float32, [None, S_DIM], 's')
        self.a = tf.placeholder(tf.float32, [None, A_DIM], 'a')
        self.y = tf.placeholder(tf.float32, [None, 1], 'y')
        with tf.variable_scope('Critic'):
            self.q = self._build_net('eval_net', trainable=True)
            self.q_ = self._build_net('target_net', trainable=False)
        e_params = tf.get_collection(tf.GraphKeys.GLOBAL_VARIABLES, scope='Critic/eval_net')
        t_params = tf.get_collection(tf.GraphKeys.GLOBAL_VARIABLES, scope='Critic/target_net')
        self.soft_replace = [tf.assign(t, (1 - TAU) * t + TAU * e) for t, e in zip(t_params, e_params)]
        self.loss = tf.losses.mean_squared_error(self.y, self.q)
        self.train_op = tf.train.AdamOptimizer(learning_rate).minimize(self.loss, var_list=e_params)
        self.a_grads = tf.gradients(self.q, self.a)[0]

    def _build_net(self, scope, trainable):
        with tf.variable_scope(scope):
            net = dense(tf.concat([self.s, self.a], axis=1), 10, 'l1', tf.nn.softplus, trainable)
            return dense(net, 1, 'q', trainable=trainable)

    def learn(self, s, a, r, s_, a_):
        y = r + GAMMA * self.sess.run(self.q_, {self.s: s_, self.a: a_})
        loss, _ = self.sess.run([self.loss, self.train_op], {self.s: s, self.a: a, self.y: y})
        self.sess.run(self.soft_replace)
        return loss

    def action_gradients(self, s, a):
        return self.sess.run(self.a_grads, {self.s: s, self.a: a})


with tf.Session() as sess:
    actor = ActorNetwork(sess, 0.01, 2.)
    critic = CriticNetwork(sess, 0.02)
    sess.run(tf.global_variables_initializer())

    for step in range(24):
        s = np.random.randn(BATCH, S_DIM)
        a = actor.predict(s) + 0.3 * np.random.randn(BATCH, A_DIM)    # exploration
        s_ = s + 0.2 * np.c_[a, a.sum(1)]
        r = -np.square(s_).mean(1, keepdims=True)
        td = critic.learn(s, a, r, s_, actor.predict_target(s_))
        actor.train(s, critic.action_gradients(s, actor.predict(s)))
        actor.update_target_network()
        if step % 4 == 3:
            print('RESULT', step, 'td %.6f' % td, 'reward %.6f' % r.mean())
    probe = [[1., 0., -1.]]
    print('RESULT policy', *actor.predict(probe)[0], 'target', *actor.predict_target(probe)[0])
