"""Snippets that use RNN cells and loops."""

RNN_CASES = {
    "basic": "tf.nn.dynamic_rnn(tf.contrib.rnn.BasicRNNCell(3, tf.nn.relu), d3, dtype=tf.float64)",
    "gru": "tf.nn.dynamic_rnn(tf.nn.rnn_cell.GRUCell(3), any_x3, lengths, dtype=tf.float32, scope='enc')",
    "stacked lstm": """
        cell = tf.contrib.rnn.MultiRNNCell([tf.contrib.rnn.BasicLSTMCell(n, 0.5) for n in (6, 2)])
        state = (tf.contrib.rnn.LSTMStateTuple(x2, t2), cell.zero_state(tf.shape(x3)[0], tf.float32)[1])
        with tf.variable_scope("model", initializer=tf.constant_initializer(0.1)):
            y = tf.nn.dynamic_rnn(cell, x3, lengths, state)
        facts = [
            cell.state_size,
            cell.output_size,
            y[1][0]._fields,
            [v.name for v in cell.trainable_variables],
        ]
    """,
    "full lstm": """
        cell = tf.nn.rnn_cell.LSTMCell(4, True, 0.4, tf.ones_initializer(), 3, 0.1, name="full")
        y = tf.nn.dynamic_rnn(cell, tf.transpose(x3, [1, 0, 2]), dtype=tf.float32, time_major=True)
    """,
    "flat state": """
        cell = tf.contrib.rnn.LSTMCell(3, num_proj=2, state_is_tuple=False)
        cell = tf.contrib.rnn.MultiRNNCell([cell, tf.contrib.rnn.GRUCell(2)], state_is_tuple=False)
        y = tf.contrib.rnn.static_rnn(cell, tf.unstack(x3[:, :3], axis=1), dtype=tf.float32)
    """,
    "sharing": """
        cell = tf.contrib.rnn.BasicRNNCell(6)
        y = [cell(x2, t2), tf.contrib.rnn.MultiRNNCell([cell] * 2)(x2, (t2, t2))]
        y += [tf.contrib.rnn.BasicRNNCell(6)(x2, t2), tf.contrib.rnn.BasicRNNCell(6, reuse=True)(t2, x2)]
        for reuse in (False, True):
            with tf.variable_scope("tower", reuse=reuse):
                y.append(tf.nn.static_rnn(tf.contrib.rnn.GRUCell(2), [x2, t2], dtype=tf.float32))
        y.append(tf.contrib.rnn.GRUCell(6)(x2, t2, scope="given"))
    """,
    "bidirectional": """
        cells = tf.contrib.rnn.GRUCell(2), tf.contrib.rnn.BasicLSTMCell(3)
        y = tf.nn.bidirectional_dynamic_rnn(*cells, x3, lengths, dtype=tf.float32)
    """,
    "static bidirectional": """
        steps, cell = tf.unstack(x3[:, :3], axis=1), tf.contrib.rnn.BasicRNNCell
        y = [tf.contrib.rnn.static_bidirectional_rnn(cell(2), cell(3), steps, dtype=tf.float32)]
        y.append(
            tf.nn.static_bidirectional_rnn(cell(2), cell(6), steps, None, x2, tf.float32, lengths // 2, "b")
        )
    """,
    "wrappers": """
        cell = tf.contrib.rnn.DeviceWrapper(
            tf.contrib.rnn.ResidualWrapper(tf.contrib.rnn.LSTMCell(6)), "/cpu:0"
        )
        cell = tf.contrib.rnn.DropoutWrapper(cell, 0.9, share, 0.6, seed=4)
        y = tf.nn.static_rnn(cell, [x2, t2], dtype=tf.float32)
    """,
    "dropout in a loop": """
        cell = tf.contrib.rnn.DropoutWrapper(tf.contrib.rnn.BasicRNNCell(3), output_keep_prob=share, seed=4)
        y = tf.nn.dynamic_rnn(cell, x3, dtype=tf.float32, parallel_iterations=1)
    """,
    "variational dropout": """
        cell = tf.contrib.rnn.DropoutWrapper(
            tf.contrib.rnn.LSTMCell(5), 0.8, 0.7, 0.6, True, 6, tf.float32, 4
        )
        y = tf.nn.static_rnn(cell, [x2, t2], dtype=tf.float32)
    """,
    "contrib cells": """
        cell = tf.contrib.rnn.LSTMBlockCell(3, 0.5, use_peephole=True)
        cell = tf.contrib.rnn.OutputProjectionWrapper(cell, 2, tf.nn.elu)
        y = tf.nn.static_rnn(cell, [x2, t2], dtype=tf.float32)
    """,
    "stacked bidirectional": """
        cells = [[tf.contrib.rnn.BasicRNNCell(n) for n in sizes] for sizes in ((2, 3), (1, 2))]
        y = tf.contrib.rnn.stack_bidirectional_dynamic_rnn(*cells, x3, dtype=tf.float32)
    """,
    "decoder": """
        y, _ = tf.contrib.legacy_seq2seq.rnn_decoder(
            [x2] * 3, t2, tf.contrib.rnn.GRUCell(6), lambda y, i: y * i
        )
        y = tf.contrib.legacy_seq2seq.sequence_loss_by_example(y, [classes] * 3, [w1, w1 * w1, w1 + 1])
    """,
    "sequence loss": """
        labels, weights = tf.argmax(d3, 2), tf.nn.relu(x3[:, :, 0])
        modes = [(1, 1, 0, 0), (1, 0, 0, 1), (0, 1, 0, 0), (0, 0, 1, 1), (0, 0, 1, 0), (0, 0, 0, 0)]
        y = [tf.reshape(tf.contrib.seq2seq.sequence_loss(x3, labels, weights, *m), [-1, 1]) for m in modes]
    """,
    "custom cells": """
        class Sized(tf.nn.rnn_cell.RNNCell):
            state_size = output_size = 3
        class LeakyCell(Sized):
            def call(self, inputs, state):
                state = tf.tanh(tf.layers.dense(inputs, 3) + state * tf.get_variable("leak", [3]))
                return state, state
        class OldStyle(Sized):
            def __init__(self):
                pass
            def __call__(self, inputs, state, scope=None):
                with tf.variable_scope(scope or "old"):
                    state = tf.tanh(tf.matmul(inputs, tf.get_variable("w", [3, 3])) + state)
                return state, state
        cell = tf.contrib.rnn.MultiRNNCell([LeakyCell(), OldStyle()])
        y = [
            tf.nn.dynamic_rnn(cell, x3, dtype=tf.float32),
            tf.nn.static_rnn(cell, [x2, t2], dtype=tf.float32),
        ]
    """,
}
