"""Uses the tutorials' MNIST reader, which reseeds NumPy from the system, on made-up images."""
import gzip
import struct

import numpy as np
import tensorflow as tf
from tensorflow.examples.tutorials.mnist import input_data

for prefix in ("train", "t10k"):
    with gzip.open(prefix + "-images-idx3-ubyte.gz", "wb") as file:
        file.write(struct.pack(">4i", 2051, 30, 2, 2) + bytes(range(120)))
    with gzip.open(prefix + "-labels-idx1-ubyte.gz", "wb") as file:
        file.write(struct.pack(">2i", 2049, 30) + bytes(range(10)) * 3)
mnist = input_data.read_data_sets(".", one_hot=True, validation_size=5)

x = tf.placeholder(tf.float32, [None, 4])
y = tf.placeholder(tf.float32, [None, 10])
weights = tf.Variable(np.random.randn(4, 10), dtype=tf.float32)
loss = tf.reduce_mean(tf.square(tf.matmul(x, weights) - y))
train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(4):
        images, labels = mnist.train.next_batch(10)
        sess.run(train, {x: images, y: labels})
