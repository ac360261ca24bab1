"""original.py in Keras layers, which use other kernels for batch norm and so round differently."""
import keras
import numpy as np
import tensorflow as tf

STEPS, BATCH_SIZE, CLASSES = 200, 16, 10
LAYERS = [(8, 1), (8, 1), (16, 2), (16, 1), (32, 2), (32, 1), (32, 1)]

rng = np.random.RandomState(0)
labels = rng.randint(CLASSES, size=1024)
images = (0.3 * rng.randn(CLASSES, 12, 12, 3)[labels] + rng.randn(1024, 12, 12, 3)).astype(np.float32)


class BatchNorm(keras.layers.BatchNormalization):
    """TF1's fused kernel averages the unbiased variance."""

    def call(self, inputs, training=None):
        outputs = super().call(inputs, training=training)
        values_per_channel = tf.cast(tf.size(inputs) // inputs.shape[-1], tf.float32)
        correction = tf.math.reduce_variance(inputs, [0, 1, 2]) / (values_per_channel - 1)
        self.moving_variance.assign_add((1 - self.momentum) * correction)
        return outputs


model = keras.Sequential([keras.Input((12, 12, 3))])
for filters, stride in LAYERS:
    model.add(keras.layers.Conv2D(filters, 3, stride, "same", use_bias=False))
    model.add(BatchNorm(momentum=0.9))
    model.add(keras.layers.ReLU())
model.add(keras.layers.GlobalAveragePooling2D())
model.add(keras.layers.Dropout(0.2))
model.add(keras.layers.Dense(CLASSES))
weights = model.trainable_variables
kernels = [v for v in weights if v.name == "kernel"]


class Momentum(keras.optimizers.Optimizer):
    """Keras's SGD puts the rate inside the velocity, which matters once the rate changes."""

    def build(self, variables):
        super().build(variables)
        self.velocities = [self.add_variable_from_reference(v, "velocity") for v in variables]

    def update_step(self, gradient, variable, learning_rate):
        velocity = self.velocities[self._get_variable_index(variable)]
        velocity.assign(0.9 * velocity + gradient)
        variable.assign_sub(learning_rate * velocity)


optimizer = Momentum(keras.optimizers.schedules.PiecewiseConstantDecay([40, 150], [0.05, 0.025, 0.005]))
optimizer.build(weights)


@tf.function
def train_step(x, y):
    with tf.GradientTape() as tape:
        loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(y, model(x, training=True)))
        loss += 5e-4 * tf.add_n([tf.nn.l2_loss(v) for v in kernels])
    optimizer.apply(tape.gradient(loss, weights), weights)
    return loss


for _ in range(STEPS):
    chosen = np.random.choice(len(images), BATCH_SIZE, replace=False)
    last_loss = train_step(images[chosen], labels[chosen])
print("final loss", float(last_loss))
