"""Seven convolutions with batch norm and ReLU, then dropout. Rounding grows quickly in such a network."""
import numpy as np
import tensorflow as tf

STEPS, BATCH_SIZE, CLASSES = 200, 16, 10
LAYERS = [(8, 1), (8, 1), (16, 2), (16, 1), (32, 2), (32, 1), (32, 1)]

rng = np.random.RandomState(0)
labels = rng.randint(CLASSES, size=1024)
images = (0.3 * rng.randn(CLASSES, 12, 12, 3)[labels] + rng.randn(1024, 12, 12, 3)).astype(np.float32)

x = tf.placeholder(tf.float32, [None, 12, 12, 3])
y = tf.placeholder(tf.int64, [None])
net = x
for filters, stride in LAYERS:
    net = tf.layers.conv2d(net, filters, 3, stride, "same", use_bias=False)
    net = tf.nn.relu(tf.layers.batch_normalization(net, momentum=0.9, training=True))
logits = tf.layers.dense(tf.nn.dropout(tf.reduce_mean(net, [1, 2]), rate=0.2), CLASSES)
kernels = [v for v in tf.trainable_variables() if "kernel" in v.name]
loss = tf.losses.sparse_softmax_cross_entropy(y, logits) + 5e-4 * tf.add_n([tf.nn.l2_loss(v) for v in kernels])

step = tf.train.get_or_create_global_step()
rate = tf.train.piecewise_constant(step, [40, 150], [0.05, 0.025, 0.005])
with tf.control_dependencies(tf.get_collection(tf.GraphKeys.UPDATE_OPS)):
    train = tf.train.MomentumOptimizer(rate, 0.9).minimize(loss, step)

with tf.Session() as sess:
    sess.run(tf.global_variables_initializer())
    for _ in range(STEPS):
        chosen = np.random.choice(len(images), BATCH_SIZE, replace=False)
        last_loss, _ = sess.run([loss, train], {x: images[chosen], y: labels[chosen]})
print("final loss", last_loss)
