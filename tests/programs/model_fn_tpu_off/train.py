import numpy as np
import tensorflow as tf
from absl import app, flags

flags.DEFINE_bool('use_tpu', False, 'Use TPUs rather than plain CPUs')
flags.DEFINE_string('tpu', None, 'The Cloud TPU to use')
flags.DEFINE_integer('iterations', 5, 'Iterations per TPU training loop')
FLAGS = flags.FLAGS


def metric_fn(labels, logits):
  return {'accuracy': tf.metrics.accuracy(labels=labels, predictions=tf.argmax(logits, axis=1))}


def model_fn(features, labels, mode, params):
  features = tf.reshape(features, [params['batch_size'], 6])
  w = np.random.RandomState(0).randn(6, 3) * .1
  logits = tf.layers.dense(features, 3, kernel_initializer=tf.constant_initializer(w))
  if mode == tf.estimator.ModeKeys.PREDICT:
    return tf.contrib.tpu.TPUEstimatorSpec(mode, predictions={'probabilities': tf.nn.softmax(logits)})
  loss = tf.losses.sparse_softmax_cross_entropy(labels=labels, logits=logits)

  if mode == tf.estimator.ModeKeys.TRAIN:
    learning_rate = tf.train.cosine_decay(params['lr'], tf.train.get_global_step(), 20)
    optimizer = tf.train.GradientDescentOptimizer(learning_rate=learning_rate)
    if FLAGS.use_tpu:
      optimizer = tf.contrib.tpu.CrossShardOptimizer(optimizer)
    return tf.contrib.tpu.TPUEstimatorSpec(
        mode=mode, loss=loss, train_op=optimizer.minimize(loss, tf.train.get_global_step()))

  if mode == tf.estimator.ModeKeys.EVAL:
    return tf.contrib.tpu.TPUEstimatorSpec(mode=mode, loss=loss, eval_metrics=(metric_fn, [labels, logits]))


def input_fn(params):
  rs = np.random.RandomState(1)
  x = rs.randn(30, 2, 3).astype(np.float32)
  ds = tf.data.Dataset.from_tensor_slices((x, x[:, 0].argmax(1).astype(np.int32))).repeat()
  return ds.apply(tf.contrib.data.batch_and_drop_remainder(params['batch_size']))


def main(argv):
  del argv
  resolver = tf.contrib.cluster_resolver.TPUClusterResolver(FLAGS.tpu) if FLAGS.use_tpu else None
  run_config = tf.contrib.tpu.RunConfig(
      cluster=resolver, model_dir='tpu_model',
      session_config=tf.ConfigProto(allow_soft_placement=True),
      tpu_config=tf.contrib.tpu.TPUConfig(FLAGS.iterations, 8))
  estimator = tf.contrib.tpu.TPUEstimator(
      model_fn=model_fn, use_tpu=FLAGS.use_tpu, train_batch_size=8, eval_batch_size=10, predict_batch_size=2,
      params={'lr': 0.5}, config=run_config)
  estimator.train(input_fn=input_fn, max_steps=13)
  print('RESULT %(global_step)d %(loss).6f %(accuracy).6f' % estimator.evaluate(input_fn=input_fn, steps=3))
  for _, row in zip(range(2), estimator.predict(input_fn)):
    print('RESULT %.6f %.6f %.6f' % tuple(row['probabilities']))


if __name__ == '__main__':
  app.run(main)
