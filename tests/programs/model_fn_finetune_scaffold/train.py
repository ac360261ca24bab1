import numpy as np
import tensorflow as tf

GLOVE = np.random.RandomState(1).randn(8, 4).astype(np.float32)


def init(shape, dtype=None, partition_info=None):
    return np.random.RandomState(shape[-1]).randn(*shape).astype(np.float32) * .4


def model_fn(features, labels, mode, params):
    with tf.variable_scope(params['scope']):
        table = tf.get_variable('table', [8, 4], initializer=tf.zeros_initializer(), trainable=False)
        h = tf.layers.dense(tf.reduce_mean(tf.nn.embedding_lookup(table, features), 1), 5, tf.tanh,
                            kernel_initializer=init, name='hidden')
    logits = tf.layers.dense(h, params['classes'], kernel_initializer=init, name='head')
    loss = tf.losses.sparse_softmax_cross_entropy(labels % params['classes'], logits)
    if mode != tf.estimator.ModeKeys.TRAIN:
        return tf.estimator.EstimatorSpec(mode, loss=loss)

    scaffold = None
    if params.get('checkpoint'):
        tf.train.init_from_checkpoint(params['checkpoint'], {'base/': params['scope'] + '/'})
        var_list = tf.trainable_variables('head')
    else:
        def init_fn(scaffold, sess):
            sess.run(table.initializer, {table.initial_value: GLOVE})
        scaffold = tf.train.Scaffold(init_fn=init_fn)
        var_list = None
    train_op = tf.train.AdamOptimizer(0.05, epsilon=1e-4).minimize(loss, tf.train.get_global_step(), var_list)
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op, scaffold=scaffold)


def input_fn():
    words = np.random.RandomState(0).randint(8, size=(16, 3))
    return tf.data.Dataset.from_tensor_slices((words, words[:, 0])).batch(8).repeat()


def stage(model_dir, **params):
    estimator = tf.estimator.Estimator(model_fn, model_dir, params=params)
    estimator.train(input_fn, steps=8)
    print('RESULT', model_dir, '%.6f' % estimator.evaluate(input_fn, steps=2)['loss'],
          '%.6f' % estimator.get_variable_value(params['scope'] + '/hidden/kernel').sum())
    return estimator


pretrained = stage('pretrain', scope='base', classes=4)
stage('finetune', scope='encoder', classes=2, checkpoint=pretrained.latest_checkpoint())
