import numpy as np
import tensorflow as tf


def default_hparams():
  return tf.contrib.training.HParams(vocab_size=11, dim=5, filter_sizes=[2, 3], num_filters=3,
                                     learning_rate=0.02, clip=0.5, warmup=4, batch_size=6)


def _init(shape, dtype=None, partition_info=None):
  return np.random.RandomState(int(np.prod(shape))).randn(*shape).astype('float32') * 0.3


def text_cnn(ids, hparams, is_training):
  table = tf.get_variable('embedding', [hparams.vocab_size, hparams.dim], initializer=_init)
  x = tf.nn.embedding_lookup(table, ids)
  pooled = []
  for size in hparams.filter_sizes:
    conv = tf.layers.conv1d(x, hparams.num_filters, size, activation=tf.nn.tanh, kernel_initializer=_init)
    pooled.append(tf.reduce_max(conv, axis=1))
  h = tf.concat(pooled, -1)
  if is_training:
    h = tf.nn.dropout(h, keep_prob=1.0)
  return tf.layers.dense(h, 2, kernel_initializer=_init, name='logits')


def create_model_fn(model_impl):
  def model_fn(features, labels, mode, params):
    logits = model_impl(features['ids'], params, mode == tf.estimator.ModeKeys.TRAIN)

    def _loss():
      return tf.losses.sparse_softmax_cross_entropy(labels, logits, weights=features['weight'])

    def _train():
      loss = _loss()
      step = tf.train.get_global_step()
      lr = params.learning_rate * tf.minimum(1.0, tf.to_float(step + 1) / params.warmup)
      tvars = tf.trainable_variables()
      grads, _ = tf.clip_by_global_norm(tf.gradients(loss, tvars), params.clip)
      op = tf.train.AdamOptimizer(lr, epsilon=1e-4).apply_gradients(zip(grads, tvars), global_step=step)
      return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=op)

    def _eval():
      return tf.estimator.EstimatorSpec(mode, loss=_loss(), eval_metric_ops={
          'acc': tf.metrics.accuracy(labels, tf.argmax(logits, -1))})

    def _predict():
      return tf.estimator.EstimatorSpec(mode, predictions={'logits': logits})

    return {tf.estimator.ModeKeys.TRAIN: _train,
            tf.estimator.ModeKeys.EVAL: _eval,
            tf.estimator.ModeKeys.PREDICT: _predict}[mode]()
  return model_fn
