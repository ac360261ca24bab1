"""Pre-trains an autoencoder, then reuses its encoder, under another name, in a classifier."""
import os

import numpy as np
import tensorflow as tf

gen = np.random.RandomState(19)
data = gen.randn(40, 2).dot(gen.randn(2, 6))
classes = (data[:, 0] > 0).astype(int)
os.makedirs('ckpt', exist_ok=True)


def weight(name, *shape):
    return tf.get_variable(name, initializer=np.float32(0.3 * gen.randn(*shape)))


pretrain_graph, classifier_graph = tf.Graph(), tf.Graph()

with pretrain_graph.as_default():
    x = tf.placeholder(tf.float32, [None, 6])
    with tf.variable_scope('encoder'):
        W, b = weight('W', 6, 3), weight('b', 3)
    decoded = tf.matmul(tf.tanh(x @ W + b), W, transpose_b=True)  # tied weights
    error = tf.sqrt(tf.reduce_mean(tf.pow(x - decoded, 2)))
    pretrain = tf.train.AdamOptimizer(0.05).minimize(error)
    pretrain_init = tf.global_variables_initializer()
    encoder_saver = tf.train.Saver([W, b], max_to_keep=2)

with classifier_graph.as_default():
    inputs = tf.placeholder(tf.float32, [None, 6])
    targets = tf.placeholder(tf.int32, [None])
    with tf.variable_scope('features'):
        hidden = tf.tanh(inputs @ weight('W', 6, 3) + weight('b', 3))
    with tf.variable_scope('head'):
        xent = tf.losses.sparse_softmax_cross_entropy(targets, hidden @ weight('W', 3, 2))
    optimizer = tf.train.MomentumOptimizer(0.2, 0.8)
    tune_head = optimizer.minimize(xent, var_list=tf.trainable_variables('head'))
    tune_all = optimizer.minimize(xent)
    restorer = tf.train.Saver({v.op.name.replace('features', 'encoder'): v
                               for v in tf.trainable_variables('features')})
    full_saver = tf.train.Saver()
    classifier_init = tf.global_variables_initializer()

first = tf.Session(graph=pretrain_graph)
second = tf.Session(graph=classifier_graph)
first.run(pretrain_init)
second.run(classifier_init)

for step in range(1, 13):
    value = first.run([error, pretrain], {x: data})[0]
    if step % 4 == 0:
        print('RESULT pretrain', value, encoder_saver.save(first, 'ckpt/encoder', step, write_meta_graph=False))
print('RESULT kept', *encoder_saver.last_checkpoints)

feed = {inputs: data, targets: classes}
restorer.restore(second, encoder_saver.last_checkpoints[0])
for op, steps in [(tune_head, 4), (tune_all, 3)]:
    for _ in range(steps):
        second.run(op, feed)
    print('RESULT tuned', second.run(xent, feed))

# Going back must bring the momentum back too.
path = full_saver.save(second, 'ckpt/best')
for attempt in range(2):
    print('RESULT attempt', *[second.run([tune_all, xent], feed)[1] for _ in range(3)])
    full_saver.restore(second, path)
print('RESULT the first session still has', first.run(error, {x: data}))
first.close()
second.close()
