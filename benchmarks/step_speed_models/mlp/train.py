"""An MLP 784-256-256-10 with Adam, on random data: `train.py STEPS BATCH_SIZE`."""
import sys

import numpy as np
import tensorflow as tf

STEPS, BATCH_SIZE = int(sys.argv[1]), int(sys.argv[2])

rng = np.random.RandomState(0)
all_images = rng.rand(1024, 784).astype(np.float32)
all_labels = rng.randint(10, size=1024)

images = tf.placeholder(tf.float32, [None, 784])
labels = tf.placeholder(tf.int64, [None])
hidden = tf.layers.dense(images, 256, tf.nn.relu)
hidden = tf.layers.dense(hidden, 256, tf.nn.relu)
logits = tf.layers.dense(hidden, 10)
loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
train_op = tf.train.AdamOptimizer(1e-4).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(STEPS):
        rows = rng.randint(1024, size=BATCH_SIZE)
        _, loss_value = sess.run([train_op, loss], {images: all_images[rows], labels: all_labels[rows]})
        print("step", step, "loss", loss_value)
