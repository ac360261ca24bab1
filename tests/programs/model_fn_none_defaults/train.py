import numpy as np
import tensorflow as tf
from tensorflow.python.estimator.model_fn import ModeKeys as Modes

layers = tf.contrib.layers


def weights(shape, dtype=tf.float32, partition_info=None):
    return np.random.RandomState(sum(shape)).uniform(-.5, .5, shape).astype(np.float32)


def _model_fn(features, labels, mode, config):
    loss = None
    train_op = None
    eval_metric_ops = {}
    hidden = layers.fully_connected(features, 7, weights_initializer=weights,
                                    weights_regularizer=layers.l2_regularizer(0.01))
    age = tf.squeeze(layers.fully_connected(hidden, 1, activation_fn=None, weights_initializer=weights), 1)

    if mode != Modes.PREDICT:
        loss = tf.losses.mean_squared_error(labels, age) + tf.losses.get_regularization_loss()
    if mode in (Modes.EVAL,):
        eval_metric_ops['rmse'] = tf.metrics.root_mean_squared_error(labels, age)
        eval_metric_ops['mae'] = tf.metrics.mean_absolute_error(labels, age)
    if mode == Modes.TRAIN:
        step = tf.train.get_or_create_global_step()
        rate = tf.train.exponential_decay(0.05, step, config.save_checkpoints_steps, 0.5, staircase=True)
        train_op = tf.train.MomentumOptimizer(rate, 0.8, use_nesterov=True).minimize(loss, step)

    return tf.estimator.EstimatorSpec(mode, {'age': age, 'hidden': hidden}, loss, train_op, eval_metric_ops)


def make_input(seed, n):
    def input_fn():
        x = np.random.RandomState(seed).randn(n, 5).astype(np.float32)
        return tf.constant(x), tf.constant(x[:, 0] * 2 - x[:, 3] ** 2)
    return input_fn


if __name__ == '__main__':
    config = tf.estimator.RunConfig().replace(model_dir='abalone', save_checkpoints_steps=6, keep_checkpoint_max=2)
    nn = tf.estimator.Estimator(model_fn=_model_fn, config=config)
    for epoch in range(2):
        nn.train(make_input(0, 30), steps=9)
        ev = nn.evaluate(make_input(1, 10), steps=1, name='holdout')
        print('RESULT %d %.6f %.6f %.6f' % (ev['global_step'], ev['loss'], ev['rmse'], ev['mae']))
    rows = nn.predict(make_input(2, 2), predict_keys=['age'])
    for _ in range(3):
        row = next(rows)
        print('RESULT', list(row), '%.6f' % row['age'])
    print('RESULT', nn.latest_checkpoint().split('/')[-1],
          len(tf.train.get_checkpoint_state('abalone').all_model_checkpoint_paths))
