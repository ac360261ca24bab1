import re

import numpy as np
import tensorflow as tf

MOVING_AVERAGE_DECAY = 0.9


def inputs(batch_size):
  rng = np.random.RandomState(6)
  labels = rng.randint(3, size=48)
  images = (rng.randn(3, 4, 4, 2)[labels] + rng.randn(48, 4, 4, 2)).astype(np.float32)
  dataset = tf.data.Dataset.from_tensor_slices((images, labels)).repeat().batch(batch_size, drop_remainder=True)
  return dataset.make_one_shot_iterator().get_next()


def _activation_summary(x):
  tensor_name = re.sub('tower_[0-9]*/', '', x.op.name)
  tf.summary.histogram(tensor_name + '/activations', x)
  tf.summary.scalar(tensor_name + '/sparsity', tf.nn.zero_fraction(x))


def _variable_with_weight_decay(name, shape, wd):
  values = 0.3 * np.random.RandomState(len(shape)).randn(*shape)
  with tf.device('/cpu:0'):
    var = tf.get_variable(name, shape, initializer=tf.constant_initializer(values), use_resource=True)
  if wd is not None:
    tf.add_to_collection('losses', tf.multiply(tf.nn.l2_loss(var), wd, name='weight_loss'))
  return var


def inference(images):
  with tf.variable_scope('conv1') as scope:
    kernel = _variable_with_weight_decay('weights', shape=[3, 3, 2, 4], wd=None)
    conv1 = tf.nn.relu(tf.nn.conv2d(images, kernel, [1, 1, 1, 1], padding='SAME'), name=scope.name)
    _activation_summary(conv1)
  pool1 = tf.nn.max_pool(conv1, ksize=[1, 3, 3, 1], strides=[1, 2, 2, 1], padding='SAME', name='pool1')
  norm1 = tf.nn.lrn(pool1, 2, bias=1.0, alpha=0.1, beta=0.75, name='norm1')
  with tf.variable_scope('softmax_linear') as scope:
    reshape = tf.reshape(norm1, [images.get_shape().as_list()[0], -1])
    weights = _variable_with_weight_decay('weights', [reshape.get_shape()[1].value, 3], wd=0.04)
    return tf.matmul(reshape, weights, name=scope.name)


def loss(logits, labels):
  cross_entropy = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
  tf.add_to_collection('losses', tf.reduce_mean(cross_entropy, name='cross_entropy'))
  # The total loss is the cross entropy plus all of the weight decay terms.
  return tf.add_n(tf.get_collection('losses'), name='total_loss')


def _add_loss_summaries(total_loss):
  loss_averages = tf.train.ExponentialMovingAverage(0.9, name='avg')
  losses = tf.get_collection('losses')
  loss_averages_op = loss_averages.apply(losses + [total_loss])
  for l in losses + [total_loss]:
    tf.summary.scalar(l.op.name + '_raw', l)
    tf.summary.scalar(l.op.name, loss_averages.average(l))
  return loss_averages_op


def train(total_loss, global_step):
  lr = tf.train.exponential_decay(0.1, global_step, 6, 0.5, staircase=True)
  tf.summary.scalar('learning_rate', lr)
  loss_averages_op = _add_loss_summaries(total_loss)

  with tf.control_dependencies([loss_averages_op]):
    opt = tf.train.GradientDescentOptimizer(lr)
    grads = opt.compute_gradients(total_loss)
  apply_gradient_op = opt.apply_gradients(grads, global_step=global_step)

  for grad, var in grads:
    if grad is not None:
      tf.summary.histogram(var.op.name + '/gradients', grad)

  variable_averages = tf.train.ExponentialMovingAverage(MOVING_AVERAGE_DECAY)
  with tf.control_dependencies([apply_gradient_op]):
    return variable_averages.apply(tf.trainable_variables())
