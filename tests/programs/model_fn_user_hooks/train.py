import numpy as np
import tensorflow as tf

import hooks

X = np.random.RandomState(0).randn(32, 3).astype(np.float32)
Y = X.dot([[1.], [-2.], [.5]]).astype(np.float32)


def model_fn(features, labels, mode):
    with tf.name_scope('head'):
        out = tf.identity(tf.layers.dense(features, 1, kernel_initializer=tf.ones_initializer()), name='out')
    loss = tf.losses.mean_squared_error(labels, out)
    if mode == tf.estimator.ModeKeys.EVAL:
        summary_hook = tf.train.SummarySaverHook(save_steps=1, output_dir='run/extra',
                                                 summary_op=tf.summary.histogram('out', out))
        return tf.estimator.EstimatorSpec(mode, loss=loss, evaluation_hooks=[summary_hook])
    optimizer = tf.train.GradientDescentOptimizer(0.05)
    grads_and_vars = optimizer.compute_gradients(loss)
    norm = tf.global_norm([g for g, v in grads_and_vars])
    train_op = optimizer.apply_gradients(grads_and_vars, tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(
        mode, loss=loss, train_op=train_op,
        training_hooks=[hooks.LoggerHook({'loss': loss, 'norm': norm}, 4), tf.train.NanTensorHook(loss)])


def input_fn(epochs=None):
    return tf.data.Dataset.from_tensor_slices((X, Y)).batch(8).repeat(epochs)


est = tf.estimator.Estimator(model_fn, config=tf.estimator.RunConfig('run', save_checkpoints_steps=5))
est.train(input_fn, hooks=[tf.train.StopAtStepHook(last_step=7), hooks.WeightReport()], saving_listeners=[hooks.Listener()])
est.train(input_fn, steps=100, hooks=[hooks.StopWhenSmall(0.3), hooks.WeightReport()])
collect = hooks.Collect('head/out:0')
print('RESULT %.6f' % est.evaluate(lambda: input_fn(1), hooks=[collect])['loss'], len(collect.seen), '%.5f' % np.sum(collect.seen))
