import types

import numpy as np
import tensorflow as tf


def build(n_in, l2):
    rs = np.random.RandomState(n_in)
    m = types.SimpleNamespace()
    m.X = tf.placeholder(tf.float32, [None, n_in])
    m.y = tf.placeholder(tf.int64, [None])
    m.is_training = tf.placeholder(tf.bool)
    m.keep_prob = tf.placeholder_with_default(1.0, [])
    reg = tf.contrib.layers.l2_regularizer(l2)
    h = tf.layers.dense(m.X, 6, use_bias=False, kernel_regularizer=reg,
                        kernel_initializer=tf.constant_initializer(rs.randn(n_in, 6)))
    h = tf.nn.leaky_relu(tf.layers.batch_normalization(h, momentum=0.7, training=m.is_training))
    h = tf.nn.dropout(h, m.keep_prob)
    m.scores = tf.layers.dense(h, 3, kernel_initializer=tf.constant_initializer(rs.randn(6, 3)))
    m.mean_loss = tf.losses.hinge_loss(tf.one_hot(m.y, 3), m.scores) + \
        sum(tf.get_collection(tf.GraphKeys.REGULARIZATION_LOSSES))
    optimizer = tf.train.RMSPropOptimizer(3e-2, centered=True, momentum=0.5)
    pairs = optimizer.compute_gradients(m.mean_loss)
    m.grad_norm = tf.global_norm([g for g, _ in pairs])
    # batch normalization in tensorflow requires this extra dependency
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        m.train_step = optimizer.apply_gradients(pairs)
    return m


def run_model(session, predict, loss_val, Xd, yd, epochs=1, batch_size=10, training=None, extra=()):
    # have tensorflow compute accuracy
    correct_prediction = tf.equal(tf.argmax(predict, 1), net.y)
    accuracy = tf.reduce_mean(tf.cast(correct_prediction, tf.float32))
    training_now = training is not None

    # if we have a training function, add that to things we compute
    variables = [loss_val, correct_prediction, accuracy]
    if training_now:
        variables[-1] = training
    variables.extend(extra)

    for e in range(epochs):
        correct, losses = 0, []
        for i in range(0, len(Xd), batch_size):
            feed_dict = {net.X: Xd[i:i + batch_size], net.y: yd[i:i + batch_size], net.is_training: training_now}
            loss, corr, _, *others = session.run(variables, feed_dict=feed_dict)
            losses.append(loss)
            correct += np.sum(corr)
        print("RESULT loss {0:.6f} correct {1}".format(np.mean(losses), correct), *others)


data = np.random.RandomState(0).randn(70, 5) + 1
labels = data[:, 1:4].argmax(1)
net = build(5, 0.01)

with tf.Session() as sess, tf.device("/cpu:0"):
    sess.run(tf.global_variables_initializer())
    print('Training')
    run_model(sess, net.scores, net.mean_loss, data[:50], labels[:50], 3, training=net.train_step)
    print('Validation')
    run_model(sess, net.scores, net.mean_loss, data[50:], labels[50:], extra=[net.grad_norm])

    feed = {net.X: data, net.y: labels, net.is_training: True}
    for step in range(6):
        fetches = {'loss': net.mean_loss}
        if step != 2:
            fetches['train'] = net.train_step
        if step % 3 == 0:
            fetches['norm'] = net.grad_norm
        out = sess.run(fetches, feed)
        print('RESULT', step, len(out), out['loss'], out.get('norm'))
    run_model(sess, net.scores, net.mean_loss, data, labels, batch_size=70)
