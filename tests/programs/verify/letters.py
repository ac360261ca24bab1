"""An encoder and a decoder with dropout, on a vocabulary in the order of a set."""
import numpy as np
import tensorflow as tf

TEXT = "the quick brown fox jumps"
letters = list(set(TEXT) - set(" "))
ids = np.array([letters.index(letter) for letter in TEXT.replace(" ", "")][:20]).reshape(4, 5)

words = tf.placeholder(tf.int64, [None, None])
inputs = tf.one_hot(words, len(letters))
with tf.variable_scope("encode"):
    cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.BasicRNNCell(6), output_keep_prob=0.5)
    _, state = tf.nn.dynamic_rnn(cell, inputs, dtype=tf.float32)
with tf.variable_scope("decode"):
    cell = tf.nn.rnn_cell.DropoutWrapper(tf.nn.rnn_cell.BasicRNNCell(6), output_keep_prob=0.5)
    outputs, _ = tf.nn.dynamic_rnn(cell, inputs, initial_state=state)
loss = tf.losses.sparse_softmax_cross_entropy(words, tf.layers.dense(outputs, len(letters)))
train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        sess.run(train, {words: ids})
