"""A worker thread trains on targets that the network itself gave. The agent could open its own session."""
import threading

import numpy as np
import tensorflow as tf


class Agent:
    def __init__(self, sess=None):
        self.state = tf.placeholder(tf.float32, [None, 3])
        self.target = tf.placeholder(tf.float32, [None, 2])
        self.values = tf.layers.dense(self.state, 2)
        loss = tf.reduce_mean(tf.square(self.target - self.values))
        self.train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)
        if sess is None:
            sess = tf.Session()
            sess.run(tf.global_variables_initializer())
        self.sess = sess

    def learn(self):
        for _ in range(3):
            state = np.random.randn(4, 3)
            target = 1 + self.sess.run(self.values, {self.state: state}) / 2
            self.sess.run(self.train, {self.state: state, self.target: target})


sess = tf.Session()
agent = Agent(sess)
sess.run(tf.global_variables_initializer())
worker = threading.Thread(target=agent.learn)
worker.start()
worker.join()
