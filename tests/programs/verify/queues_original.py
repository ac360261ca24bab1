"""Two readers fill a queue with randomly cropped images. The argument is "fed" or "read"."""

import sys

import numpy as np
import tensorflow as tf

pixels = np.random.RandomState(0).randint(0, 256, (2, 60, 6 * 6))
for number, rows in enumerate(pixels):
    np.savetxt("part%d.csv" % number, np.c_[rows[:, 0] % 3, rows], "%d", ",")

files = tf.train.string_input_producer(["part0.csv", "part1.csv"], num_epochs=100)


def read():
    row = tf.stack(tf.decode_csv(tf.TextLineReader().read(files)[1], [[0]] * 37))
    image = tf.random_crop(tf.reshape(tf.cast(row[1:], tf.float32), [6, 6, 1]), [4, 4, 1])
    image = tf.image.random_brightness(tf.image.random_flip_left_right(image), 20)
    return image / 255, row[0]


batch = tf.train.shuffle_batch_join([read(), read()], 8, capacity=40, min_after_dequeue=16)
fed = sys.argv[1] == "fed"
images, labels = [tf.placeholder(part.dtype, part.shape) for part in batch] if fed else batch
tf.summary.image("images", batch[0])
weights = tf.get_variable("w", [4, 3], initializer=tf.random_normal_initializer())
logits = tf.matmul(tf.reduce_mean(tf.reshape(images, [8, -1, 4]), 1), weights)
loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=labels, logits=logits))
train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)

with tf.train.Supervisor(logdir="log", save_model_secs=0).managed_session() as session:
    for _ in range(6):
        session.run(train, dict(zip((images, labels), session.run(batch))) if fed else {})
