"""A module-level script whose network is built twice, with reuse, and whose train op exists in every mode."""
from __future__ import print_function
import numpy as np
import tensorflow as tf

learning_rate = 0.01
num_steps = 20
batch_size = 16
rs = np.random.RandomState(3)
images = rs.randn(64, 10).astype('float32')
digits = (images[:, :3].argmax(1)).astype('uint8')
W1, W2 = rs.randn(10, 8) * .3, rs.randn(8, 3) * .3


def net(x_dict, n_classes, reuse, is_training):
    with tf.variable_scope('Net', reuse=reuse):
        x = x_dict['images']
        fc1 = tf.layers.dense(x, 8, tf.tanh, kernel_initializer=tf.constant_initializer(W1))
        fc1 = tf.layers.dropout(fc1, rate=0., training=is_training)
        out = tf.layers.dense(fc1, n_classes, kernel_initializer=tf.constant_initializer(W2))
    return out


def model_fn(features, labels, mode):
    logits_train = net(features, 3, reuse=False, is_training=True)
    logits_test = net(features, 3, reuse=True, is_training=False)
    pred_classes = tf.argmax(logits_test, axis=1)
    pred_probas = tf.nn.softmax(logits_test)

    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions=pred_classes)

    loss_op = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(
        logits=logits_train, labels=tf.cast(labels, dtype=tf.int32)))
    optimizer = tf.train.AdamOptimizer(learning_rate=learning_rate)
    train_op = optimizer.minimize(loss_op, global_step=tf.train.get_global_step())
    acc_op = tf.metrics.accuracy(labels=labels, predictions=pred_classes)

    estim_specs = tf.estimator.EstimatorSpec(
        mode=mode, predictions=pred_classes, loss=loss_op, train_op=train_op,
        eval_metric_ops={'accuracy': acc_op})
    return estim_specs


model = tf.estimator.Estimator(model_fn)
input_fn = tf.estimator.inputs.numpy_input_fn(
    x={'images': images}, y=digits, batch_size=batch_size, num_epochs=None, shuffle=False)
model.train(input_fn, steps=num_steps)

input_fn = tf.estimator.inputs.numpy_input_fn(x={'images': images}, y=digits, batch_size=20, shuffle=False)
for _ in range(2):
    e = model.evaluate(input_fn)
    print("RESULT accuracy", e['accuracy'], e['loss'], e['global_step'])

input_fn = tf.estimator.inputs.numpy_input_fn(x={'images': images[:6]}, shuffle=False)
print("RESULT", *list(model.predict(input_fn)))
print("RESULT", *sorted(model.get_variable_names()))
