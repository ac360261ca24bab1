"""slim.learning.train with a step function that also validates."""
import numpy as np
import tensorflow as tf
import tensorflow.contrib.slim as slim

rng = np.random.RandomState(21)
LABELS = rng.randint(3, size=60)
IMAGES = (rng.randn(3, 6, 6, 1)[LABELS] + rng.randn(60, 6, 6, 1)).astype(np.float32)


def he(shape, dtype=None, partition_info=None):
    shape = [int(d) for d in shape]
    return np.float32(np.random.RandomState(sum(shape)).randn(*shape) * np.sqrt(2. / np.prod(shape[:-1])))


def tiny_net(images, is_training, reuse=None):
    end_points = {}
    bn = {'decay': 0.7, 'updates_collections': None, 'is_training': is_training, 'scale': True}
    with tf.variable_scope('TinyNet', 'TinyNet', [images], reuse=reuse), \
         slim.arg_scope([slim.conv2d, slim.separable_conv2d, slim.fully_connected], weights_initializer=he), \
         slim.arg_scope([slim.conv2d, slim.separable_conv2d], normalizer_fn=slim.batch_norm, normalizer_params=bn):
        net = end_points['Conv'] = slim.conv2d(images, 4, 3, stride=2)
        with tf.variable_scope('Mixed'):
            branch_0 = slim.separable_conv2d(net, None, 3, depth_multiplier=1, activation_fn=tf.nn.relu6)
            branch_1 = slim.avg_pool2d(net, 2, stride=1, padding='SAME')
            net = end_points['Mixed'] = tf.concat(axis=3, values=[branch_0, branch_1])
        end_points['AuxLogits'] = slim.fully_connected(tf.reduce_mean(net, [1, 2]), 3, None, scope='Aux')
        net = slim.dropout(slim.flatten(net), 1.0, is_training=is_training)
        logits = slim.fully_connected(net, 3, activation_fn=None, scope='Logits')
    end_points['Predictions'] = slim.softmax(logits)
    return logits, end_points


graph = tf.Graph()
with graph.as_default():
    batches = tf.data.Dataset.from_tensor_slices((IMAGES[:40], LABELS[:40])).repeat().batch(10)
    images, labels = batches.make_one_shot_iterator().get_next()
    logits, end_points = tiny_net(images, True)
    one_hot = slim.one_hot_encoding(labels, 3)
    if 'AuxLogits' in end_points:
        slim.losses.softmax_cross_entropy(end_points['AuxLogits'], one_hot, weights=0.4, scope='aux_loss')
    slim.losses.softmax_cross_entropy(logits, one_hot)
    total_loss = slim.losses.get_total_loss()

    _, valid_points = tiny_net(tf.constant(IMAGES[40:]), False, reuse=True)
    confidence = tf.reduce_mean(tf.reduce_sum(valid_points['Predictions'] * tf.one_hot(LABELS[40:], 3), 1))

    train_op = slim.learning.create_train_op(total_loss, tf.train.MomentumOptimizer(0.03, 0.5))


def train_step_fn(session, *args, **kwargs):
    total_loss, should_stop = slim.learning.train_step(session, *args, **kwargs)
    if train_step_fn.step % 3 == 0:
        print('RESULT step %d loss %.6f confidence %.6f' % (
            train_step_fn.step, total_loss, session.run(train_step_fn.confidence)))
    train_step_fn.step += 1
    return [total_loss, should_stop]


train_step_fn.step = 0
train_step_fn.confidence = confidence

final = slim.learning.train(train_op, None, graph=graph, train_step_fn=train_step_fn, number_of_steps=13)
print('RESULT final %.6f after %d' % (final, train_step_fn.step))
