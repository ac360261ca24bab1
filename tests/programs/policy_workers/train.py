"""Workers compute gradients on their own copy of a network and apply them to the global one, in turn."""
import numpy as np
import tensorflow as tf

GLOBAL_NET_SCOPE = 'Global_Net'
N_S, N_A = 3, 2
np.random.seed(2)


class ACNet(object):
    def __init__(self, scope, globalAC=None):
        if scope == GLOBAL_NET_SCOPE:   # get global network
            with tf.variable_scope(scope):
                self.s = tf.placeholder(tf.float32, [None, N_S], 'S')
                self.params = self._build_net(scope)[-1]
        else:   # local net, calculate losses
            with tf.variable_scope(scope):
                self.s = tf.placeholder(tf.float32, [None, N_S], 'S')
                self.a_his = tf.placeholder(tf.int32, [None, ], 'A')
                self.v_target = tf.placeholder(tf.float32, [None, 1], 'Vtarget')
                self.a_prob, self.v, self.params = self._build_net(scope)

                td = tf.subtract(self.v_target, self.v, name='TD_error')
                with tf.name_scope('loss'):
                    log_prob = tf.reduce_sum(tf.log(self.a_prob) * tf.one_hot(self.a_his, N_A), axis=1, keep_dims=True)
                    self.loss = tf.reduce_mean(tf.square(td) - log_prob * tf.stop_gradient(td))
                with tf.name_scope('local_grad'):
                    self.grads = tf.gradients(self.loss, self.params)

            with tf.name_scope('sync'):
                self.pull_op = [l_p.assign(g_p) for l_p, g_p in zip(self.params, globalAC.params)]
                self.update_op = OPT.apply_gradients(zip(self.grads, globalAC.params))

    def _build_net(self, scope):
        w = lambda *shape: tf.constant_initializer(np.random.normal(0, .4, shape))
        l_a = tf.layers.dense(self.s, 6, tf.nn.relu6, kernel_initializer=w(N_S, 6), name='shared')
        a_prob = tf.layers.dense(l_a, N_A, tf.nn.softmax, kernel_initializer=w(6, N_A), name='ap')
        v = tf.layers.dense(l_a, 1, kernel_initializer=w(6, 1), name='v')  # state value
        return a_prob, v, tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope=scope + '/')

    def update_global(self, feed_dict):  # run by a local
        return SESS.run([self.update_op, self.loss], feed_dict)[1]

    def pull_global(self):  # run by a local
        SESS.run([self.pull_op])


class Worker(object):
    def __init__(self, name, globalAC):
        self.name = name
        self.AC = ACNet(name, globalAC)

    def work(self):
        global GLOBAL_EP
        buffer_s = np.random.randn(6, N_S)
        probs = SESS.run(self.AC.a_prob, feed_dict={self.AC.s: buffer_s})
        buffer_a = (np.random.rand(6) > probs[:, 0]).astype(int)
        v_s_ = SESS.run(self.AC.v, {self.AC.s: buffer_s[-1:]})[0, 0]
        feed_dict = {
            self.AC.s: buffer_s,
            self.AC.a_his: buffer_a,
            self.AC.v_target: np.vstack(buffer_s[:, 0] * (2 * buffer_a - 1) + 0.5 * v_s_),
        }
        loss = self.AC.update_global(feed_dict)
        self.AC.pull_global()
        GLOBAL_EP += 1
        print('RESULT', self.name, 'Ep:', GLOBAL_EP, 'loss', loss, 'value', v_s_)


if __name__ == "__main__":
    GLOBAL_EP = 0
    SESS = tf.Session()

    with tf.device("/cpu:0"):
        OPT = tf.train.RMSPropOptimizer(0.05, name='RMSPropA')
        GLOBAL_AC = ACNet(GLOBAL_NET_SCOPE)  # we only need its params
        workers = [Worker('W_%i' % i, GLOBAL_AC) for i in range(3)]

    SESS.run(tf.global_variables_initializer())
    while GLOBAL_EP < 12:
        for worker in workers:
            worker.work()
