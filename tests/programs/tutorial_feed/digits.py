"""Builds the digit network: inference(), loss(), training() and evaluation()."""
import math

import numpy as np
import tensorflow as tf

NUM_CLASSES = 4
PIXELS = 9

_rng = np.random.RandomState(5)


def _weights(n_in, n_out):
  return tf.Variable(_rng.randn(n_in, n_out).astype('float32') / math.sqrt(float(n_in)),
                     name='weights')


def inference(images, hidden_units):
  # Hidden
  with tf.name_scope('hidden1'):
    weights = _weights(PIXELS, hidden_units)
    biases = tf.Variable(tf.zeros([hidden_units]), name='biases')
    hidden = tf.nn.relu(tf.matmul(images, weights) + biases)
  # Linear
  with tf.name_scope('softmax_linear'):
    weights = _weights(hidden_units, NUM_CLASSES)
    biases = tf.Variable(tf.zeros([NUM_CLASSES]), name='biases')
    logits = tf.matmul(hidden, weights) + biases
  return logits


def loss(logits, labels):
  labels = tf.to_int64(labels)
  return tf.losses.sparse_softmax_cross_entropy(labels=labels, logits=logits)


def training(loss, learning_rate):
  tf.summary.scalar('loss', loss)
  optimizer = tf.train.GradientDescentOptimizer(learning_rate)
  # Counts the updates.
  global_step = tf.Variable(0, name='global_step', trainable=False)
  train_op = optimizer.minimize(loss, global_step=global_step)
  return train_op


def evaluation(logits, labels):
  correct = tf.nn.in_top_k(logits, labels, 1)
  return tf.reduce_sum(tf.cast(correct, tf.int32))
