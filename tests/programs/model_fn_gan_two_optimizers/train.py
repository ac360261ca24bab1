import numpy as np
import tensorflow as tf


def linear(x, n, name):
    with tf.variable_scope(name):
        m = x.get_shape().as_list()[1]
        w = tf.get_variable('w', initializer=np.random.RandomState(m * n).randn(m, n).astype('f') * .4)
        return tf.nn.xw_plus_b(x, w, tf.get_variable('b', [n], initializer=tf.zeros_initializer))


def generator(z):
    with tf.variable_scope('Generator', reuse=tf.AUTO_REUSE):
        return linear(tf.nn.softplus(linear(z, 6, 'h')), 2, 'out')


def discriminator(x):
    with tf.variable_scope('Discriminator', reuse=tf.AUTO_REUSE):
        return linear(tf.tanh(linear(x, 5, 'h')), 1, 'out')


def model_fn(features, mode, params):
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode=mode, predictions={'sample': generator(features['z'])})

    fake = generator(features['z'])
    d_real, d_fake = discriminator(features['real']), discriminator(fake)
    d_loss = tf.reduce_mean(tf.nn.softplus(-d_real) + tf.nn.softplus(d_fake))
    g_loss = tf.reduce_mean(tf.nn.softplus(-d_fake))

    if mode == tf.estimator.ModeKeys.TRAIN:
        d_opt = tf.train.AdamOptimizer(params['lr'], beta1=0.5, epsilon=1e-4)
        g_opt = tf.train.AdamOptimizer(params['lr'] * 2, beta1=0.5, epsilon=1e-4)
        d_grads = d_opt.compute_gradients(d_loss, tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope='Discriminator'))
        g_grads = g_opt.compute_gradients(g_loss, tf.get_collection(tf.GraphKeys.TRAINABLE_VARIABLES, scope='Generator'))
        # Neither player may move before both gradients are known.
        with tf.control_dependencies([g for g, _ in d_grads + g_grads]):
            d_step = d_opt.apply_gradients(d_grads)
            g_step = g_opt.apply_gradients(g_grads)
        increment_step = tf.assign_add(tf.train.get_or_create_global_step(), 1)
        joint_op = tf.group([d_step, g_step, increment_step])
        return tf.estimator.EstimatorSpec(mode=mode, loss=g_loss, train_op=joint_op)

    if mode == tf.estimator.ModeKeys.EVAL:
        return tf.estimator.EstimatorSpec(mode=mode, loss=g_loss, eval_metric_ops={'d_loss': tf.metrics.mean(d_loss)})
    raise ValueError('Invalid mode provided to model_fn')


def input_fn():
    rs = np.random.RandomState(0)
    noise = tf.data.Dataset.from_tensor_slices(rs.randn(40, 3).astype('f')).repeat().batch(8)
    real = tf.data.Dataset.from_tensor_slices(rs.randn(24, 2).astype('f') * .3 + 1).repeat().batch(8)
    return {'z': noise.make_one_shot_iterator().get_next(), 'real': real.make_one_shot_iterator().get_next()}


est = tf.estimator.Estimator(model_fn, model_dir='gan', params={'lr': 0.01})
current_step = 0
while current_step < 16:
    current_step += 8
    est.train(input_fn=input_fn, max_steps=current_step)
    m = est.evaluate(input_fn=input_fn, steps=3)
    print('RESULT', m['global_step'], '%.6f %.6f' % (m['loss'], m['d_loss']))
print('RESULT %.6f %.6f' % tuple(next(est.predict(input_fn))['sample']))
