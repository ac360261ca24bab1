"""phases_original.py with stock Keras layers under `fit`, and then an eager loop."""
import keras
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
sequences, targets = rng.randn(8, 5, 3).astype("f"), rng.randn(8, 6).astype("f")


def normal():
    return {k: keras.initializers.RandomNormal(stddev=0.3) for k in ("kernel_initializer", "recurrent_initializer")}


def gate_bias(shape, dtype=None):
    return np.repeat(np.float32([1, 1, 0]), shape[0] // 3)


model = keras.Sequential([
    keras.Input((5, 3)),
    keras.layers.LSTM(8, return_sequences=True, **normal()),
    keras.layers.GRU(6, reset_after=False, bias_initializer=gate_bias, **normal()),
])
model.compile(keras.optimizers.SGD(0.5), "mse")
model.fit(sequences, targets, batch_size=8, epochs=4, shuffle=False, verbose=0)

first, second = tf.Variable(tf.random.normal([6, 4])), tf.Variable(tf.random.normal([4, 2]))
optimizers = [keras.optimizers.SGD(rate) for rate in (0.1, 0.1, 0.2)]
for _ in range(3):
    gradients = []
    for half in (targets[:4], targets[4:]):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(tf.tanh(half @ first) @ second - 1) ** 2
        gradients.append(tape.gradient(loss, first))
    optimizers[0].apply([sum(gradients) / 2], [first])
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(first**2)
    optimizers[1].apply([tape.gradient(loss, first)], [first])
    with tf.GradientTape() as tape:
        loss = tf.reduce_sum(second**4) / 50
    optimizers[2].apply([tape.gradient(loss, second)], [second])
