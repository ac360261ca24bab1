"""Batch norm, dropout, a shuffled dataset, a decaying rate and averaged weights."""
import os
import sys

import numpy as np
import tensorflow as tf

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 12
features = np.loadtxt("features.txt", dtype=np.float32)
labels = (features.sum(axis=1) > 0).astype(np.int64)

batches = tf.data.Dataset.from_tensor_slices((features, labels)).shuffle(32).repeat().batch(16)
x, y = batches.make_one_shot_iterator().get_next()


def network(x, training):
    normal = tf.random_normal_initializer(0, 0.3)
    hidden = tf.layers.dense(x / 2, 12, use_bias=False, kernel_initializer=normal, name="hidden", reuse=not training)
    hidden = tf.nn.relu(tf.layers.batch_normalization(hidden, momentum=0.9, training=training, reuse=not training))
    hidden = tf.nn.dropout(hidden, keep_prob=0.75) if training else hidden
    return tf.layers.dense(hidden, 2, name="logits", reuse=not training)


logits = network(x, training=True)
probabilities = tf.nn.softmax(network(tf.constant(features), training=False))
weights = tf.trainable_variables()
loss = tf.losses.sparse_softmax_cross_entropy(y, logits) + 0.01 * tf.nn.l2_loss(weights[0])

step = tf.train.get_or_create_global_step()
rate = tf.train.exponential_decay(0.01, step, 5, 0.5, staircase=True)
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    descend = tf.train.AdamOptimizer(rate).minimize(loss, step)
# Nothing orders the average after the update, so TF1 may read either value.
train = tf.group(descend, tf.train.ExponentialMovingAverage(0.8).apply(weights[:1]))

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(STEPS):
        sess.run(train)
    print(sess.run(probabilities))
    os.makedirs("logs")
    tf.train.Saver().save(sess, "logs/model")
