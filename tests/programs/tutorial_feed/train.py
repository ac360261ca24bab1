"""Trains and evaluates the digit network using a feed dictionary."""
from __future__ import absolute_import
from __future__ import division
from __future__ import print_function

import argparse
import os
import sys
import time

import numpy as np
import tensorflow as tf

import digits

FLAGS = None


class DataSet(object):

  def __init__(self, n, seed):
    centers = np.random.RandomState(0).randn(digits.NUM_CLASSES, digits.PIXELS)
    rng = np.random.RandomState(seed)
    self.labels = rng.randint(digits.NUM_CLASSES, size=n)
    self.images = centers[self.labels] + rng.randn(n, digits.PIXELS)
    self.num_examples = n
    self._at = 0

  def next_batch(self, size):
    rows = np.arange(self._at, self._at + size) % self.num_examples
    self._at += size
    return self.images[rows], self.labels[rows]


def placeholder_inputs(batch_size):
  images_placeholder = tf.placeholder(tf.float32, shape=(batch_size, digits.PIXELS))
  labels_placeholder = tf.placeholder(tf.int32, shape=(batch_size))
  return images_placeholder, labels_placeholder


def fill_feed_dict(data_set, images_pl, labels_pl):
  images_feed, labels_feed = data_set.next_batch(FLAGS.batch_size)
  feed_dict = {
      images_pl: images_feed,
      labels_pl: labels_feed,
  }
  return feed_dict


def do_eval(sess, eval_correct, images_placeholder, labels_placeholder, data_set):
  true_count = 0  # Counts the number of correct predictions.
  for step in range(data_set.num_examples // FLAGS.batch_size):
    feed_dict = fill_feed_dict(data_set, images_placeholder, labels_placeholder)
    true_count += sess.run(eval_correct, feed_dict=feed_dict)
  print('RESULT examples %d correct %d' % (data_set.num_examples, true_count))


def run_training():
  train, test = DataSet(100, 1), DataSet(60, 2)
  with tf.Graph().as_default():
    images_placeholder, labels_placeholder = placeholder_inputs(FLAGS.batch_size)
    logits = digits.inference(images_placeholder, FLAGS.hidden)
    loss = digits.loss(logits, labels_placeholder)
    train_op = digits.training(loss, FLAGS.learning_rate)
    eval_correct = digits.evaluation(logits, labels_placeholder)
    summary = tf.summary.merge_all()
    init = tf.global_variables_initializer()
    saver = tf.train.Saver()
    sess = tf.Session()
    summary_writer = tf.summary.FileWriter(FLAGS.log_dir, sess.graph)

    # And then after everything is built:
    sess.run(init)
    for step in range(FLAGS.max_steps):
      start_time = time.time()
      feed_dict = fill_feed_dict(train, images_placeholder, labels_placeholder)
      _, loss_value = sess.run([train_op, loss], feed_dict=feed_dict)
      duration = time.time() - start_time

      if step % 5 == 0:
        print('RESULT step %d loss %.6f' % (step, loss_value))
        print('(%.3f sec)' % duration)
        summary_str = sess.run(summary, feed_dict=feed_dict)
        summary_writer.add_summary(summary_str, step)
        summary_writer.flush()

      if (step + 1) % 15 == 0 or (step + 1) == FLAGS.max_steps:
        saver.save(sess, os.path.join(FLAGS.log_dir, 'model.ckpt'), global_step=step)
        do_eval(sess, eval_correct, images_placeholder, labels_placeholder, train)
        do_eval(sess, eval_correct, images_placeholder, labels_placeholder, test)


def main(_):
  if tf.gfile.Exists(FLAGS.log_dir):
    tf.gfile.DeleteRecursively(FLAGS.log_dir)
  tf.gfile.MakeDirs(FLAGS.log_dir)
  run_training()


if __name__ == '__main__':
  parser = argparse.ArgumentParser()
  parser.add_argument('--learning_rate', type=float, default=0.2)
  parser.add_argument('--max_steps', type=int, default=32)
  parser.add_argument('--hidden', type=int, default=12)
  parser.add_argument('--batch_size', type=int, default=20)
  parser.add_argument('--log_dir', default='logs')
  FLAGS, unparsed = parser.parse_known_args()
  tf.app.run(main=main, argv=[sys.argv[0]] + unparsed)
