"""Tells horizontal stripes from vertical ones, with a small slim network."""
import numpy as np
import tensorflow as tf

slim = tf.contrib.slim


def make_stripes(count):
    rng = np.random.RandomState(0)
    labels = rng.randint(2, size=count)
    rows = np.repeat(rng.randn(count, 8, 1), 8, axis=2)
    images = np.where(labels[:, None, None], rows, rows.transpose(0, 2, 1))
    return (images + 0.3 * rng.randn(count, 8, 8))[..., None].astype(np.float32), labels


def network(images):
    with slim.arg_scope([slim.conv2d], normalizer_fn=slim.batch_norm,
                        weights_regularizer=slim.l2_regularizer(1e-3)):
        net = slim.repeat(images, 2, slim.conv2d, 8, [3, 3], scope='conv')
    return slim.fully_connected(tf.reduce_mean(net, [1, 2]), 2, activation_fn=None, scope='logits')


def main():
    dataset = tf.data.Dataset.from_tensor_slices(make_stripes(256)).repeat().batch(32)
    images, labels = dataset.make_one_shot_iterator().get_next()

    tf.losses.sparse_softmax_cross_entropy(labels, network(images))
    optimizer = tf.train.MomentumOptimizer(0.05, momentum=0.9)
    train_op = slim.learning.create_train_op(tf.losses.get_total_loss(), optimizer, clip_gradient_norm=2.0)
    final_loss = slim.learning.train(train_op, logdir=None, number_of_steps=60)
    print('final loss %.3f' % final_loss)


if __name__ == '__main__':
    main()
