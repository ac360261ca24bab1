"""A transformer of two layers of width 128 over 64 tokens, as an Estimator: `train.py STEPS BATCH_SIZE`."""
import sys

import numpy as np
import tensorflow as tf

STEPS, BATCH_SIZE = int(sys.argv[1]), int(sys.argv[2])
WORDS, WIDTH, HEADS, LENGTH = 256, 128, 4, 64


def split_heads(x):
    return tf.transpose(tf.reshape(x, [-1, LENGTH, HEADS, WIDTH // HEADS]), [0, 2, 1, 3])


def attention(x):
    query = split_heads(tf.layers.dense(x, WIDTH, name="query"))
    key = split_heads(tf.layers.dense(x, WIDTH, name="key"))
    value = split_heads(tf.layers.dense(x, WIDTH, name="value"))
    scores = tf.matmul(query, key, transpose_b=True) * (WIDTH // HEADS) ** -0.5
    context = tf.transpose(tf.matmul(tf.nn.softmax(scores), value), [0, 2, 1, 3])
    return tf.layers.dense(tf.reshape(context, [-1, LENGTH, WIDTH]), WIDTH, name="output")


def block(x):
    x = tf.contrib.layers.layer_norm(x + attention(x), begin_norm_axis=-1)
    hidden = tf.layers.dense(x, 4 * WIDTH, tf.nn.relu, name="expand")
    return tf.contrib.layers.layer_norm(x + tf.layers.dense(hidden, WIDTH, name="project"), begin_norm_axis=-1)


def model_fn(features, labels, mode):
    x = tf.nn.embedding_lookup(tf.get_variable("embedding", [WORDS, WIDTH]), features)
    x += tf.get_variable("positions", [LENGTH, WIDTH])
    for index in range(2):
        with tf.variable_scope("block_%d" % index):
            x = block(x)
    logits = tf.layers.dense(tf.reduce_mean(x, 1), 10, name="logits")
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    train_op = tf.train.AdamOptimizer(1e-4).minimize(loss, tf.train.get_global_step())
    log = tf.train.LoggingTensorHook({"loss": loss}, every_n_iter=1)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, training_hooks=[log])


def input_fn():
    rng = np.random.RandomState(0)
    examples = rng.randint(WORDS, size=(1024, LENGTH)), rng.randint(10, size=1024)
    return tf.data.Dataset.from_tensor_slices(examples).shuffle(1024).repeat().batch(BATCH_SIZE)


tf.logging.set_verbosity(tf.logging.INFO)
tf.estimator.Estimator(model_fn).train(input_fn, steps=STEPS)
