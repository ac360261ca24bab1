"""Reads the files one after the other, so its batches and draws are not those of the two readers."""

import sys

import numpy as np
import tensorflow as tf

pixels = np.random.RandomState(0).randint(0, 256, (2, 60, 6 * 6))
for number, rows in enumerate(pixels):
    np.savetxt(f"part{number}.csv", np.c_[rows[:, 0] % 3, rows], "%d", ",")


@tf.autograph.experimental.do_not_convert
def parse(line):
    row = tf.stack(tf.io.decode_csv(line, [[0]] * 37))
    image = tf.image.random_crop(tf.reshape(tf.cast(row[1:], tf.float32), [6, 6, 1]), [4, 4, 1])
    image = tf.image.random_brightness(tf.image.random_flip_left_right(image), 20)
    return image / 255, row[0]


lines = tf.data.TextLineDataset(["part0.csv", "part1.csv"]).repeat()
batches = iter(lines.map(parse, num_parallel_calls=2).shuffle(40).batch(8).prefetch(2))
weights = tf.Variable(tf.random.normal([4, 3]), name="w")


@tf.function(autograph=False)
def model(images):
    return tf.reduce_mean(tf.reshape(images, [8, -1, 4]), 1) @ weights


@tf.function(autograph=False)
def train(batch=None):
    images, labels = batch or next(batches)
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, model(images)))
    weights.assign_sub(0.5 * tf.gradients(loss, [weights])[0])


for _ in range(6):
    train(next(batches) if sys.argv[1] == "fed" else None)
