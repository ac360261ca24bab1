"""An estimator that reads a shuffled queue from two threads, and then a sloppy pipeline."""
import numpy as np
import tensorflow as tf

rows = np.random.randn(24, 3).astype("f")
targets = rows.sum(axis=1, keepdims=True)


def model_fn(features, labels, mode):
    loss = tf.reduce_mean((tf.layers.dense(features, 1) - labels) ** 2)
    step = tf.train.get_global_step()
    descend = tf.train.GradientDescentOptimizer(0.1 / (1 + tf.cast(step, tf.float32))).minimize(loss)
    train_op = tf.group(descend, step.assign(step + 1))  # as in BERT, the rate may see either step
    return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)


def sloppy_input():
    def shard(index):
        return tf.data.Dataset.from_tensor_slices((rows, targets)).shard(4, index).filter(
            lambda x, y: tf.reduce_sum(tf.range(2_000_000 * (3 - index))) >= 0)  # early shards are slow

    shards = tf.data.experimental.parallel_interleave(shard, cycle_length=4, sloppy=True)
    return tf.data.Dataset.range(4).apply(shards).apply(tf.data.experimental.shuffle_and_repeat(8, 1)).batch(8)


estimator = tf.estimator.Estimator(model_fn, "model")
estimator.train(tf.estimator.inputs.numpy_input_fn(rows, targets, 8, shuffle=True, num_threads=2), steps=6)
estimator.train(sloppy_input)
