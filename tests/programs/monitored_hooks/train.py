import glob

import tensorflow as tf

import network


def train():
  with tf.Graph().as_default():
    global_step = tf.train.get_or_create_global_step()
    images, labels = network.inputs(12)
    logits = network.inference(images)
    loss = network.loss(logits, labels)
    train_op = network.train(loss, global_step)

    class _LoggerHook(tf.train.SessionRunHook):
      """Logs the loss."""

      def begin(self):
        self._step = -1

      def before_run(self, run_context):
        self._step += 1
        return tf.train.SessionRunArgs(loss)  # Asks for loss value.

      def after_run(self, run_context, run_values):
        if self._step % 3 == 0:
          print('RESULT step %d, loss = %.6f' % (self._step, run_values.results))

      def end(self, session):
        print('RESULT ended at', session.run(global_step))

    logging_hook = tf.train.LoggingTensorHook(
        {'total': loss}, every_n_iter=7, formatter=lambda values: print('RESULT logged', values['total']))
    with tf.train.MonitoredTrainingSession(
        checkpoint_dir='train_dir', save_summaries_steps=5,
        hooks=[tf.train.StopAtStepHook(last_step=16), tf.train.NanTensorHook(loss), _LoggerHook(), logging_hook],
        config=tf.ConfigProto(log_device_placement=False)) as mon_sess:
      while not mon_sess.should_stop():
        mon_sess.run(train_op)
  print('RESULT wrote events', bool(glob.glob('train_dir/**/events.*', recursive=True)))


def evaluate():
  with tf.Graph().as_default():
    images, labels = network.inputs(48)
    loss = network.loss(network.inference(images), labels)
    # Restore the moving average version of the learned variables.
    variable_averages = tf.train.ExponentialMovingAverage(network.MOVING_AVERAGE_DECAY)
    saver = tf.train.Saver(variable_averages.variables_to_restore())
    with tf.Session() as sess:
      ckpt = tf.train.get_checkpoint_state('train_dir')
      saver.restore(sess, ckpt.model_checkpoint_path)
      step = ckpt.model_checkpoint_path.split('/')[-1].split('-')[-1]
      print('RESULT averaged loss at step', step, sess.run(loss))


def main(argv=None):
  train()
  evaluate()


if __name__ == '__main__':
  tf.logging.set_verbosity(tf.logging.INFO)
  tf.app.run()
