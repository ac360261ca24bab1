"""A language model of two LSTM layers of 128 units over 35 steps, on random text: `train.py STEPS BATCH_SIZE`."""
import sys

import numpy as np
import tensorflow as tf

STEPS, BATCH_SIZE = int(sys.argv[1]), int(sys.argv[2])
WORDS, UNITS, LENGTH = 256, 128, 35

rng = np.random.RandomState(0)
text = rng.randint(WORDS, size=(1024, LENGTH + 1)).astype(np.int32)

words = tf.placeholder(tf.int32, [BATCH_SIZE, LENGTH])
next_words = tf.placeholder(tf.int32, [BATCH_SIZE, LENGTH])
embedding = tf.get_variable("embedding", [WORDS, UNITS])
cell = tf.nn.rnn_cell.MultiRNNCell([tf.nn.rnn_cell.BasicLSTMCell(UNITS) for _ in range(2)])
outputs, _ = tf.nn.dynamic_rnn(cell, tf.nn.embedding_lookup(embedding, words), dtype=tf.float32)
logits = tf.layers.dense(outputs, WORDS)
loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=next_words, logits=logits))
weights = tf.trainable_variables()
gradients, _ = tf.clip_by_global_norm(tf.gradients(loss, weights), 5.0)
train_op = tf.train.GradientDescentOptimizer(1.0).apply_gradients(zip(gradients, weights))

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(STEPS):
        batch = text[rng.randint(1024, size=BATCH_SIZE)]
        _, loss_value = sess.run([train_op, loss], {words: batch[:, :-1], next_words: batch[:, 1:]})
        print("step", step, "loss", loss_value)
