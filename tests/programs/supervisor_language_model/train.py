"""A word model with a training and a validation copy that share weights, run by a Supervisor."""
import numpy as np
import tensorflow as tf

flags = tf.flags
flags.DEFINE_string("save_path", "model", "Model output directory.")
FLAGS = flags.FLAGS


class SmallConfig(object):
  max_grad_norm = 0.8
  num_steps = 3
  hidden_size = 5
  keep_prob = 1.0
  batch_size = 4
  vocab_size = 7


def uniform(shape, dtype=tf.float32, partition_info=None):
  return tf.constant(np.random.RandomState(sum(shape)).uniform(-.5, .5, shape), dtype)


class WordModel(object):

  def __init__(self, is_training, config):
    self.config = config
    self._input = tf.placeholder(tf.int32, [config.batch_size, config.num_steps])
    self._targets = tf.placeholder(tf.int32, [config.batch_size, config.num_steps])

    def make_cell():
      cell = tf.contrib.rnn.BasicLSTMCell(config.hidden_size, forget_bias=0.0, reuse=not is_training)
      if is_training and config.keep_prob < 1:
        cell = tf.contrib.rnn.DropoutWrapper(cell, output_keep_prob=config.keep_prob)
      return cell

    cell = tf.contrib.rnn.MultiRNNCell([make_cell() for _ in range(2)], state_is_tuple=True)
    self._initial_state = state = cell.zero_state(config.batch_size, tf.float32)
    with tf.device("/cpu:0"):
      embedding = tf.get_variable("embedding", [config.vocab_size, config.hidden_size])
      inputs = tf.nn.embedding_lookup(embedding, self._input)

    outputs = []
    with tf.variable_scope("RNN"):
      for time_step in range(config.num_steps):
        if time_step > 0: tf.get_variable_scope().reuse_variables()
        (cell_output, state) = cell(inputs[:, time_step, :], state)
        outputs.append(cell_output)
    output = tf.reshape(tf.concat(outputs, 1), [-1, config.hidden_size])
    logits = tf.layers.dense(output, config.vocab_size, name="softmax")
    loss = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=tf.reshape(self._targets, [-1]), logits=logits)
    self._cost = tf.reduce_sum(loss) / config.batch_size
    self._final_state = state

    if not is_training:
      return

    self._lr = tf.Variable(0.0, trainable=False)
    tvars = tf.trainable_variables()
    grads, _ = tf.clip_by_global_norm(tf.gradients(self._cost, tvars), config.max_grad_norm)
    self._train_op = tf.train.GradientDescentOptimizer(self._lr).apply_gradients(
        zip(grads, tvars), global_step=tf.train.get_or_create_global_step())
    self._new_lr = tf.placeholder(tf.float32, shape=[], name="new_learning_rate")
    self._lr_update = tf.assign(self._lr, self._new_lr)

  def assign_lr(self, session, lr_value):
    session.run(self._lr_update, feed_dict={self._new_lr: lr_value})

  @property
  def initial_state(self):
    return self._initial_state

  @property
  def lr(self):
    return self._lr

  @property
  def train_op(self):
    return self._train_op


def run_epoch(session, model, data, eval_op=None):
  costs, n = 0.0, model.config.num_steps
  state = session.run(model.initial_state)
  fetches = {"cost": model._cost, "final_state": model._final_state}
  if eval_op is not None:
    fetches["eval_op"] = eval_op

  for start in range(0, data.shape[1] - 1, n):
    feed_dict = {model._input: data[:, start:start + n], model._targets: data[:, start + 1:start + n + 1]}
    for i, (c, h) in enumerate(model.initial_state):
      feed_dict[c] = state[i].c
      feed_dict[h] = state[i].h
    vals = session.run(fetches, feed_dict)
    state = vals["final_state"]
    costs += vals["cost"]
  return np.exp(costs / (data.shape[1] - 1))


def main(_):
  words = np.random.RandomState(0).choice([2, 2, 2, 4], size=(8, 16)).cumsum(1) ** 2 % 7
  with tf.Graph().as_default():
    with tf.name_scope("Train"):
      with tf.variable_scope("Model", reuse=None, initializer=uniform):
        m = WordModel(is_training=True, config=SmallConfig())
    with tf.name_scope("Valid"):
      with tf.variable_scope("Model", reuse=True, initializer=uniform):
        mvalid = WordModel(is_training=False, config=SmallConfig())

    sv = tf.train.Supervisor(logdir=FLAGS.save_path)
    with sv.managed_session() as session:
      for i in range(4):
        m.assign_lr(session, 0.7 ** max(i - 1, 0.0))
        print("RESULT Epoch: %d Learning rate: %.3f" % (i + 1, session.run(m.lr)))
        print("RESULT Train Perplexity: %.5f" % run_epoch(session, m, words[:4], eval_op=m.train_op))
        print("RESULT Valid Perplexity: %.5f" % run_epoch(session, mvalid, words[4:]))
      print("RESULT saved", sv.saver.save(session, FLAGS.save_path + "/final", global_step=sv.global_step))


if __name__ == "__main__":
  tf.app.run()
