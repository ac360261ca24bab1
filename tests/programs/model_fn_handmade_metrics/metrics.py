import tensorflow as tf


def f1(labels, predictions):
    p, p_op = tf.metrics.precision(labels, predictions)
    r, r_op = tf.metrics.recall(labels, predictions)
    return 2 * p * r / (p + r + 1e-8), tf.group(p_op, r_op)


def confusion(labels, predictions, n):
    with tf.variable_scope('confusion'):
        batch = tf.confusion_matrix(labels, predictions, num_classes=n)
        total = tf.Variable(tf.zeros((n, n), tf.int32), trainable=False, name='total',
                            collections=[tf.GraphKeys.LOCAL_VARIABLES])
        return tf.convert_to_tensor(total), tf.assign_add(total, batch)


def worst(values):
    top = tf.get_local_variable('worst', [], initializer=tf.zeros_initializer())
    return top, top.assign(tf.maximum(top, tf.reduce_max(values)))


def perplexity(losses):
    mean, update = tf.metrics.mean(losses)
    return tf.exp(mean), update
