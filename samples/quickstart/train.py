"""Tells two interleaved spirals apart, with a small batch-normalised network."""
import numpy as np
import tensorflow as tf

BATCH_SIZE = 64
STEPS = 200


def make_spirals(count, rng):
    labels = rng.randint(2, size=count)
    radius = rng.uniform(0.2, 1.0, count)
    angle = 5.0 * radius + np.pi * labels + 0.15 * rng.randn(count)
    return np.stack([radius * np.cos(angle), radius * np.sin(angle)], axis=1), labels


def network(points, training):
    hidden = points
    for width in (32, 32):
        hidden = tf.layers.dense(hidden, width, use_bias=False)
        hidden = tf.nn.tanh(tf.layers.batch_normalization(hidden, momentum=0.9, training=training))
    return tf.layers.dense(hidden, 2)


def main():
    rng = np.random.RandomState(0)
    test_points, test_labels = make_spirals(500, rng)

    points = tf.placeholder(tf.float32, [None, 2])
    labels = tf.placeholder(tf.int64, [None])
    training = tf.placeholder(tf.bool, [])

    logits = network(points, training)
    loss = tf.losses.sparse_softmax_cross_entropy(labels, logits)
    accuracy = tf.reduce_mean(tf.to_float(tf.equal(tf.argmax(logits, 1), labels)))

    global_step = tf.train.get_or_create_global_step()
    rate = tf.train.exponential_decay(0.2, global_step, 100, 0.5)
    optimizer = tf.train.MomentumOptimizer(rate, 0.9)
    with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
        train_op = optimizer.minimize(loss, global_step)

    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        for step in range(1, STEPS + 1):
            x, y = make_spirals(BATCH_SIZE, rng)
            _, batch_loss = sess.run([train_op, loss], {points: x, labels: y, training: True})
            if step % 50 == 0:
                score = sess.run(accuracy, {points: test_points, labels: test_labels, training: False})
                print("step %d: loss %.4f, test accuracy %.3f" % (step, batch_loss, score))


if __name__ == "__main__":
    main()
