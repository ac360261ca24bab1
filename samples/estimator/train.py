"""Sorts points into three rings, with an Estimator of its own."""
import numpy as np
import tensorflow as tf


def make_rings(count, seed):
    rng = np.random.RandomState(seed)
    labels = rng.randint(3, size=count)
    radius, angle = 0.5 + labels + 0.15 * rng.randn(count), rng.uniform(0, 2 * np.pi, count)
    points = np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1)
    return tf.data.Dataset.from_tensor_slices(({'point': points.astype(np.float32)}, labels))


def ring_model_fn(features, labels, mode, params):
    hidden = tf.layers.dense(features['point'], params['width'], activation=tf.nn.relu)
    hidden = tf.layers.dropout(hidden, 0.1, training=mode == tf.estimator.ModeKeys.TRAIN)
    logits = tf.layers.dense(hidden, 3)
    ring = tf.argmax(logits, axis=1)
    if mode == tf.estimator.ModeKeys.PREDICT:
        return tf.estimator.EstimatorSpec(mode, predictions={'ring': ring})

    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    if mode == tf.estimator.ModeKeys.EVAL:
        metrics = {'accuracy': tf.metrics.accuracy(labels, ring)}
        return tf.estimator.EstimatorSpec(mode, loss=loss, eval_metric_ops=metrics)

    train_op = tf.train.AdamOptimizer(0.03).minimize(loss, global_step=tf.train.get_global_step())
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def main():
    classifier = tf.estimator.Estimator(ring_model_fn, params={'width': 32})
    classifier.train(lambda: make_rings(600, seed=0).repeat().batch(50), steps=200)
    scores = classifier.evaluate(lambda: make_rings(200, seed=1).batch(50))
    print('step %d: accuracy %.2f' % (scores['global_step'], scores['accuracy']))
    print('rings', [int(row['ring']) for row in classifier.predict(lambda: make_rings(5, seed=2).batch(5))])


if __name__ == '__main__':
    main()
