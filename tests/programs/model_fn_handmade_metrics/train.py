import numpy as np
import tensorflow as tf

import metrics


def model_fn(features, labels, mode):
    logits = tf.layers.Dense(3, kernel_initializer=tf.zeros_initializer())(features)
    losses = tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits)
    loss = tf.reduce_mean(losses)
    guess = tf.argmax(logits, 1)
    spec = tf.estimator.EstimatorSpec(
        mode, loss=loss,
        train_op=tf.train.GradientDescentOptimizer(0.3).minimize(loss, tf.train.get_global_step()))
    if mode == tf.estimator.ModeKeys.EVAL:
        spec = spec._replace(eval_metric_ops={
            'f1': metrics.f1(tf.equal(labels, 1), tf.equal(guess, 1)),
            'confusion': metrics.confusion(labels, guess, 3),
            'worst': metrics.worst(losses),
            'ppl': metrics.perplexity(losses),
            'miou': tf.metrics.mean_iou(labels, guess, 3),
            'top2': tf.metrics.mean(tf.nn.in_top_k(logits, labels, 2)),
            'classes': (tf.constant(3), tf.no_op()),
        })
    return spec


def batches(seed):
    rs = np.random.RandomState(seed)
    y = rs.randint(3, size=29)
    x = (np.eye(3, 4)[y] * 1.5 + rs.randn(29, 4)).astype(np.float32)
    x, y = tf.data.make_one_shot_iterator(tf.data.Dataset.from_tensor_slices((x, y)).batch(8)).get_next()
    x = tf.clip_by_value(x, -2., 2.) / 2
    return x, y


estimator = tf.estimator.Estimator(model_fn)
for epoch in range(2):
    estimator.train(lambda: batches(epoch))
for key, value in sorted(estimator.evaluate(lambda: batches(9)).items()):
    print('RESULT', key, *['%.6f' % v for v in np.ravel(value)])
