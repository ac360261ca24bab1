"""A migration of original.py as a person would write it. No variable has its TF1 name."""
import os
import sys

import keras
import numpy as np
import tensorflow as tf

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 12
features = np.loadtxt("features.txt", dtype=np.float32)
labels = (features.sum(axis=1) > 0).astype(np.int64)

batches = tf.data.Dataset.from_tensor_slices((features, labels)).shuffle(32).repeat().batch(16)
batches = batches.map(lambda x, y: (x / 2, y))
model = keras.Sequential([
    keras.Input((4,)),
    keras.layers.Dense(12, use_bias=False, kernel_initializer=keras.initializers.RandomNormal(0, 0.3)),
    keras.layers.BatchNormalization(momentum=0.9),
    keras.layers.ReLU(),
    keras.layers.Dropout(0.25),
    keras.layers.Dense(2),
])
weights = model.trainable_variables
average = tf.Variable(weights[0].numpy(), trainable=False)
rate = keras.optimizers.schedules.ExponentialDecay(0.01, 5, 0.5, staircase=True)
optimizer = keras.optimizers.Adam(rate, epsilon=1e-8)


@tf.function
def train_step(x, y):
    with tf.GradientTape() as tape:
        logits = model(x, training=True)
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, logits))
        loss += 0.01 * tf.nn.l2_loss(weights[0])
    optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
    average.assign_sub(0.2 * (average - weights[0]))


for x, y in batches.take(STEPS):
    train_step(x, y)
print(model(features / 2, training=False))
os.makedirs("logs")
