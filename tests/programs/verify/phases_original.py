"""Two phases: stacked LSTM and GRU cells, then accumulated gradients and two optimizers in one run."""
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
sequences, targets = rng.randn(8, 5, 3).astype("f"), rng.randn(8, 6).astype("f")

with tf.Graph().as_default(), tf.Session() as sess:
    with tf.variable_scope("net", initializer=tf.random_normal_initializer(stddev=0.3)):
        cells = [tf.nn.rnn_cell.BasicLSTMCell(8), tf.nn.rnn_cell.GRUCell(6)]
        outputs, _ = tf.nn.dynamic_rnn(tf.nn.rnn_cell.MultiRNNCell(cells), tf.constant(sequences), dtype="float")
    train = tf.train.GradientDescentOptimizer(0.5).minimize(tf.reduce_mean((outputs[:, -1] - targets) ** 2))
    sess.run(tf.global_variables_initializer())
    for _ in range(4):
        sess.run(train)

with tf.Graph().as_default(), tf.Session() as sess:
    x = tf.placeholder(tf.float32, [None, 6])
    first, second = tf.Variable(tf.random_normal([6, 4])), tf.Variable(tf.random_normal([4, 2]))
    loss = tf.reduce_mean(tf.tanh(x @ first) @ second - 1) ** 2
    total = tf.Variable(tf.zeros([6, 4]), trainable=False)
    accumulate = total.assign_add(tf.gradients(loss, first)[0])
    apply = tf.train.GradientDescentOptimizer(0.1).apply_gradients([(total / 2, first)])
    clear = total.assign(tf.zeros([6, 4]))
    both = [
        tf.train.GradientDescentOptimizer(0.1).minimize(tf.reduce_sum(first**2), var_list=[first]),
        tf.train.GradientDescentOptimizer(0.2).minimize(tf.reduce_sum(second**4) / 50, var_list=[second]),
    ]
    sess.run(tf.global_variables_initializer())
    for _ in range(3):
        for half in (targets[:4], targets[4:]):
            sess.run(accumulate, {x: half})
        sess.run(apply)
        sess.run(clear)
        sess.run(both)
