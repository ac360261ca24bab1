import numpy as np
import tensorflow as tf

slim = tf.contrib.slim
MOVING_AVERAGE_DECAY = 0.8


def init(shape, dtype=None, partition_info=None):
  return np.random.RandomState(int(np.prod(shape))).randn(*shape).astype(np.float32) * .3


class LoadEMAHook(tf.train.SessionRunHook):
  """Swaps the averages in once the checkpoint is loaded."""

  def __init__(self, model_dir):
    super(LoadEMAHook, self).__init__()
    self._model_dir = model_dir

  def begin(self):
    ema = tf.train.ExponentialMovingAverage(MOVING_AVERAGE_DECAY)
    self._load_ema = tf.contrib.framework.assign_from_checkpoint_fn(
        tf.train.latest_checkpoint(self._model_dir), ema.variables_to_restore())

  def after_create_session(self, sess, coord):
    self._load_ema(sess)


def model_fn(features, labels, mode, params):
  is_training = mode == tf.estimator.ModeKeys.TRAIN
  with slim.arg_scope([slim.conv2d, slim.fully_connected], weights_initializer=init):
    net = slim.conv2d(features, 3, [3, 3], normalizer_fn=slim.batch_norm,
                      normalizer_params={'is_training': is_training, 'decay': 0.7})
    logits = slim.fully_connected(tf.reduce_mean(net, [1, 2]), 2, activation_fn=None)
  loss = tf.losses.softmax_cross_entropy(tf.one_hot(labels, 2), logits, label_smoothing=0.1)
  global_step = tf.train.get_global_step()
  ema = tf.train.ExponentialMovingAverage(decay=MOVING_AVERAGE_DECAY, num_updates=global_step)

  train_op, scaffold = None, None
  if is_training:
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
      train_op = tf.train.MomentumOptimizer(0.2, 0.9).minimize(loss, global_step)
    with tf.control_dependencies([train_op]):
      train_op = ema.apply(tf.trainable_variables())
  elif params['restore_averages']:
    scaffold = tf.train.Scaffold(saver=tf.train.Saver(ema.variables_to_restore()))
  return tf.estimator.EstimatorSpec(mode=mode, loss=loss, train_op=train_op, scaffold=scaffold)


def input_fn():
  rs = np.random.RandomState(0)
  y = rs.randint(2, size=16)
  x = rs.randn(16, 4, 4, 2) + y.reshape(-1, 1, 1, 1) * [.5, -.5]
  return tf.data.Dataset.from_tensor_slices((x.astype(np.float32), y)).batch(8).repeat()


plain = tf.estimator.Estimator(model_fn, 'ckpt', params={'restore_averages': False})
plain.train(input_fn, max_steps=10)
print('RESULT raw %.6f' % plain.evaluate(input_fn, steps=2)['loss'])
averaged = tf.estimator.Estimator(model_fn, 'ckpt', params={'restore_averages': True})
print('RESULT scaffold %.6f' % averaged.evaluate(input_fn, steps=2)['loss'])
print('RESULT hook %.6f' % plain.evaluate(input_fn, steps=2, hooks=[LoadEMAHook('ckpt')])['loss'])
