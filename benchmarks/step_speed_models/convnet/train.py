"""Seven 3x3 convolutions of 16 channels with batch norm, on random 16x16 images: `train.py STEPS BATCH_SIZE`."""
import sys

import numpy as np
import tensorflow as tf

STEPS, BATCH_SIZE = int(sys.argv[1]), int(sys.argv[2])

rng = np.random.RandomState(0)
all_images = rng.rand(1024, 16, 16, 3).astype(np.float32)
all_labels = rng.randint(10, size=1024)

images = tf.placeholder(tf.float32, [None, 16, 16, 3])
labels = tf.placeholder(tf.int64, [None])
net = images
for _ in range(7):
    net = tf.layers.conv2d(net, 16, 3, padding="same", use_bias=False)
    net = tf.nn.relu(tf.layers.batch_normalization(net, training=True))
logits = tf.layers.dense(tf.reduce_mean(net, [1, 2]), 10)
loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train_op = tf.train.MomentumOptimizer(0.01, 0.9).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for step in range(STEPS):
        rows = rng.randint(1024, size=BATCH_SIZE)
        _, loss_value = sess.run([train_op, loss], {images: all_images[rows], labels: all_labels[rows]})
        print("step", step, "loss", loss_value)
