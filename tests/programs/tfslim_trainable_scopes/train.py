r"""Generic training script: first everything, then only the given scopes from that checkpoint."""
import numpy as np
import tensorflow as tf

from nets import nets_factory

slim = tf.contrib.slim

tf.app.flags.DEFINE_string('model_name', 'mlp', 'The name of the architecture to train.')
tf.app.flags.DEFINE_string('optimizer', 'adam', 'One of "adadelta", "adam" or "sgd".')
tf.app.flags.DEFINE_string('learning_rate_decay_type', 'polynomial', 'One of "fixed" or "polynomial".')
tf.app.flags.DEFINE_float('weight_decay', 0.02, 'The weight decay on the model weights.')
FLAGS = tf.app.flags.FLAGS


def _configure_learning_rate(global_step):
  if FLAGS.learning_rate_decay_type == 'fixed':
    return tf.constant(0.05, name='fixed_learning_rate')
  elif FLAGS.learning_rate_decay_type == 'polynomial':
    return tf.train.polynomial_decay(0.05, global_step, 5, 0.01, power=2.0, cycle=True)
  raise ValueError('learning_rate_decay_type [%s] was not recognized' % FLAGS.learning_rate_decay_type)


def _configure_optimizer(learning_rate):
  if FLAGS.optimizer == 'adadelta':
    optimizer = tf.train.AdadeltaOptimizer(learning_rate)
  elif FLAGS.optimizer == 'adam':
    optimizer = tf.train.AdamOptimizer(learning_rate, epsilon=0.01)
  elif FLAGS.optimizer == 'sgd':
    optimizer = tf.train.GradientDescentOptimizer(learning_rate)
  else:
    raise ValueError('Optimizer [%s] was not recognized' % FLAGS.optimizer)
  return optimizer


def _get_init_fn(checkpoint_path, exclusions):
  if checkpoint_path is None:
    return None
  variables_to_restore = [var for var in slim.get_model_variables()
                          if not any(var.op.name.startswith(e) for e in exclusions)]
  return slim.assign_from_checkpoint_fn(tf.train.latest_checkpoint(checkpoint_path), variables_to_restore)


def _get_variables_to_train(trainable_scopes):
  if trainable_scopes is None:
    return tf.trainable_variables()
  variables_to_train = []
  for scope in trainable_scopes.split(','):
    variables_to_train.extend(tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope.strip()))
  return variables_to_train


def run(train_dir, checkpoint_path=None, trainable_scopes=None):
  with tf.Graph().as_default():
    global_step = slim.create_global_step()
    features = np.random.RandomState(len(train_dir)).randn(32, 5).astype(np.float32)
    dataset = tf.data.Dataset.from_tensor_slices((features, features[:, :3].argmax(1))).batch(8).repeat()
    inputs, labels = dataset.make_one_shot_iterator().get_next()
    network_fn = nets_factory.get_network_fn(FLAGS.model_name, 3, FLAGS.weight_decay)
    logits, end_points = network_fn(inputs)
    tf.losses.sparse_softmax_cross_entropy(labels, logits)

    summaries = set(tf.get_collection(tf.GraphKeys.SUMMARIES))
    for end_point in end_points:
      summaries.add(tf.summary.histogram('activations/' + end_point, end_points[end_point]))
    for variable in slim.get_model_variables():
      summaries.add(tf.summary.histogram(variable.op.name, variable))
    print('RESULT end points', *end_points)

    learning_rate = _configure_learning_rate(global_step)
    optimizer = _configure_optimizer(learning_rate)
    summaries.add(tf.summary.scalar('learning_rate', learning_rate))

    total_loss = tf.add_n(tf.get_collection(tf.GraphKeys.LOSSES) + tf.losses.get_regularization_losses())
    gradients = optimizer.compute_gradients(total_loss, var_list=_get_variables_to_train(trainable_scopes))
    update_ops = tf.get_collection(tf.GraphKeys.UPDATE_OPS)
    update_ops.append(optimizer.apply_gradients(gradients, global_step=global_step))
    with tf.control_dependencies([tf.group(*update_ops)]):
      train_tensor = tf.identity(total_loss, name='train_op')

    # With a summary thread the batches would be shared out by chance, so its period is zero.
    loss = slim.learning.train(
        train_tensor, logdir=train_dir, master='', is_chief=True,
        init_fn=_get_init_fn(checkpoint_path, ['mlp/logits']),
        summary_op=tf.summary.merge(list(summaries), name='summary_op'),
        number_of_steps=9, log_every_n_steps=4, save_summaries_secs=0, save_interval_secs=0)
  print('RESULT', train_dir, loss)
  reader = tf.train.NewCheckpointReader(tf.train.latest_checkpoint(train_dir))
  for name in ('mlp/fc1/weights', 'mlp/fc1/BatchNorm/moving_mean', 'mlp/fc2/weights', 'mlp/logits/biases'):
    print('RESULT', name, np.abs(reader.get_tensor(name)).sum())


def main(_):
  run('all')
  run('last_layers', checkpoint_path='all', trainable_scopes='mlp/logits, mlp/fc2')


if __name__ == '__main__':
  tf.app.run()
