# Echo task: a GRU, a vanilla RNN and a hand-unrolled RNN learn to repeat their input two steps late.
import numpy as np
import tensorflow as tf

np.random.seed(3)


def init(shape, dtype=None, partition_info=None):
    return np.random.RandomState(int(np.prod(shape))).uniform(-.6, .6, shape).astype(np.float32)


def reset_graph():
    if 'sess' in globals() and sess:
        sess.close()
    tf.reset_default_graph()


def gen_epoch(batch_size, num_steps, n=6):
    x = np.random.randint(3, size=(batch_size, n * num_steps))
    y = np.roll(x, 2, axis=1)
    for i in range(n):
        yield x[:, i * num_steps:(i + 1) * num_steps], y[:, i * num_steps:(i + 1) * num_steps]


def build_graph(cell_type=None, state_size=6, num_classes=3, batch_size=8, num_steps=4, learning_rate=.3):
    reset_graph()

    x = tf.placeholder(tf.int32, [batch_size, num_steps], name='input_placeholder')
    y = tf.placeholder(tf.int32, [batch_size, num_steps], name='labels_placeholder')
    rnn_inputs = tf.unstack(tf.one_hot(x, num_classes), axis=1)

    with tf.variable_scope('model', initializer=init):
        if cell_type is None:
            init_state = tf.zeros([batch_size, state_size])
            state, rnn_outputs = init_state, []
            for t, rnn_input in enumerate(rnn_inputs):
                with tf.variable_scope('cell', reuse=t > 0):
                    W = tf.get_variable('W', [num_classes + state_size, state_size])
                state = tf.tanh(tf.matmul(tf.concat([rnn_input, state], 1), W))
                rnn_outputs.append(state)
            final_state = rnn_outputs[-1]
        else:
            if cell_type == 'GRU':
                cell = tf.nn.rnn_cell.GRUCell(state_size)
            else:
                cell = tf.contrib.rnn.BasicRNNCell(state_size)
            init_state = cell.zero_state(batch_size, tf.float32)
            rnn_outputs, final_state = tf.nn.static_rnn(cell, rnn_inputs, initial_state=init_state)

        W = tf.get_variable('W', [state_size, num_classes])
        b = tf.get_variable('b', [num_classes], initializer=tf.constant_initializer(0.0))
    logits = [tf.matmul(out, W) + b for out in rnn_outputs]
    losses = [tf.nn.sparse_softmax_cross_entropy_with_logits(labels=label, logits=logit)
              for logit, label in zip(logits, tf.unstack(y, axis=1))]
    total_loss = tf.reduce_mean(losses)

    return dict(
        x=x,
        y=y,
        init_state=init_state,
        final_state=final_state,
        total_loss=total_loss,
        train_step=tf.train.AdagradOptimizer(learning_rate).minimize(total_loss),
    )


def train_network(g, num_epochs, batch_size=8, num_steps=4):
    with tf.Session() as sess:
        sess.run(tf.global_variables_initializer())
        training_losses = []
        for epoch in range(num_epochs):
            training_loss, training_state = 0, None
            for X, Y in gen_epoch(batch_size, num_steps):
                feed_dict = {g['x']: X, g['y']: Y}
                if training_state is not None:
                    feed_dict[g['init_state']] = training_state
                loss_, training_state, _ = sess.run([g['total_loss'], g['final_state'], g['train_step']],
                                                    feed_dict)
                training_loss += loss_
            training_losses.append(training_loss)
    return training_losses


g = build_graph(cell_type='GRU')
print('RESULT gru', *train_network(g, 4))
g = build_graph(cell_type='basic', state_size=5)
print('RESULT basic', *train_network(g, 4))
g = build_graph()
print('RESULT by hand', *train_network(g, 4))
