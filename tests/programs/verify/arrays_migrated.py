"""arrays_original.py with one Keras model."""
import keras
import numpy as np
import tensorflow as tf

rows = np.random.randn(24, 3).astype("f")
targets = rows.sum(axis=1, keepdims=True)
examples = tf.data.Dataset.from_tensor_slices((rows, targets))

model = keras.Sequential([keras.Input((3,)), keras.layers.Dense(1)])
model.compile(keras.optimizers.SGD(keras.optimizers.schedules.InverseTimeDecay(0.1, 1, 1)), "mse")
model.fit(examples.shuffle(24).repeat(2).batch(8), shuffle=False, verbose=0)
shards = tf.data.Dataset.range(4).interleave(
    lambda index: examples.shard(4, index), 4, num_parallel_calls=4, deterministic=False)
model.fit(shards.shuffle(8).batch(8), shuffle=False, verbose=0)
