"""Style transfer in miniature: the image is the variable, and the network's weights are constants."""
from functools import reduce

import numpy as np
import tensorflow as tf

STYLE_LAYERS = [('conv1', 0.7), ('conv2', 0.3)]
rng = np.random.RandomState(1)
KERNELS = {'conv1': rng.randn(3, 3, 2, 3) / 3, 'conv2': rng.randn(3, 3, 3, 4) / 4}


def load_model():
    net = {}
    net['input'] = current = tf.Variable(np.zeros((1, 6, 6, 2)), dtype='float32')
    for name in ('conv1', 'pool1', 'conv2'):
        if name[:4] == 'conv':
            kernel = tf.constant(KERNELS[name], tf.float32)
            current = tf.nn.relu(tf.nn.conv2d(current, kernel, strides=(1, 1, 1, 1), padding='SAME'))
        elif name[:4] == 'pool':
            current = tf.nn.avg_pool(current, ksize=(1, 2, 2, 1), strides=(1, 2, 2, 1), padding='SAME')
        net[name] = current
    return net


def gram(features):
    _, height, width, depth = map(lambda i: i.value, features.get_shape())
    flat = tf.reshape(features, (-1, depth))
    return tf.matmul(tf.transpose(flat), flat) / (height * width)


content_image, style_image, noise = rng.randn(3, 1, 6, 6, 2)
sess = tf.InteractiveSession()
model = load_model()

# The targets are worked out by running the graph while it is still being built.
sess.run(model['input'].assign(content_image))
content_loss = tf.nn.l2_loss(model['conv2'] - sess.run(model['conv2']))

sess.run(model['input'].assign(style_image))
style_losses = []
for layer, weight in STYLE_LAYERS:
    target = gram(model[layer]).eval()
    style_losses.append(weight * tf.nn.l2_loss(gram(model[layer]) - target))
style_loss = reduce(tf.add, style_losses)

smooth = tf.image.resize_bilinear(tf.image.resize_bilinear(model['input'], [4, 4]), [6, 6])
total_loss = content_loss + 10 * style_loss + 0.01 * tf.nn.l2_loss(smooth - model['input'])
train_step = tf.train.AdamOptimizer(0.1, epsilon=1e-3).minimize(total_loss)

sess.run(tf.global_variables_initializer())
sess.run(model['input'].assign(0.6 * noise + 0.4 * content_image))
for it in range(12):
    train_step.run()
    if it % 3 == 0:
        print('RESULT', it, *[t.eval() for t in (content_loss, style_loss, total_loss)])
print('RESULT pixels', *sess.run(model['input'])[0, 2, :3, 0])
