"""Large arrays are fed to an initializable iterator from a hook; another hook sets the rate."""
import numpy as np
import tensorflow as tf


class IteratorInitializerHook(tf.train.SessionRunHook):
    def __init__(self):
        super(IteratorInitializerHook, self).__init__()
        self.iterator_initializer_func = None

    def after_create_session(self, session, coord):
        self.iterator_initializer_func(session)


def get_inputs(x, y, batch_size, epochs):
    hook = IteratorInitializerHook()

    def inputs():
        with tf.name_scope('data'):
            x_ph = tf.placeholder(x.dtype, x.shape)
            y_ph = tf.placeholder(y.dtype, y.shape)
            dataset = tf.data.Dataset.from_tensor_slices((x_ph, y_ph)).repeat(epochs).batch(batch_size)
            iterator = dataset.make_initializable_iterator()
            next_example, next_label = iterator.get_next()
            hook.iterator_initializer_func = lambda sess: sess.run(iterator.initializer, feed_dict={x_ph: x, y_ph: y})
            return next_example, next_label
    return inputs, hook


def model_fn(features, labels, mode):
    rate = tf.placeholder_with_default(0.1, [], name='rate')

    class _RateHook(tf.train.SessionRunHook):
        def begin(self):
            self.calls = 0

        def before_run(self, run_context):
            self.calls += 1
            return tf.train.SessionRunArgs(None, feed_dict={rate: 0.5 / self.calls})

    logits = tf.layers.dense(features, 1, kernel_initializer=tf.zeros_initializer())
    loss = tf.losses.sigmoid_cross_entropy(labels, logits)
    train_op = tf.contrib.training.create_train_op(loss, tf.train.GradientDescentOptimizer(rate))
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, training_hooks=[_RateHook()])


x = np.random.RandomState(0).randn(20, 4).astype(np.float32)
y = (x[:, :1] > 0).astype(np.float32)
estimator = tf.estimator.Estimator(model_fn)
train_fn, train_hook = get_inputs(x, y, 5, 3)
estimator.train(train_fn, hooks=[train_hook])
test_fn, test_hook = get_inputs(x, y, 10, 1)
print('RESULT %(global_step)d %(loss).6f' % estimator.evaluate(test_fn, hooks=[test_hook]))
