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
    "contrib: gated cells": """
        cells = [rnn.NASCell(3, 2, True), rnn.NASCell(2), rnn.UGRNNCell(3, tf.ones_initializer(), 0.5)]
        cells += [rnn.SRUCell(2, tf.nn.elu), rnn.IndRNNCell(3), rnn.GRUBlockCell(2), rnn.GRUBlockCellV2(3)]
        cells += [
            tf.contrib.cudnn_rnn.CudnnCompatibleGRUCell(2),
            tf.contrib.cudnn_rnn.CudnnCompatibleLSTMCell(3),
        ]
        cell = rnn.CompiledWrapper(rnn.BasicRNNCell(2))
        y = [c(x2, tf.nest.map_structure(lambda n: t2[:, :n], c.state_size)) for c in cells + [cell]]
    """,
    "contrib: normalized cells": """
        cell = rnn.LayerNormBasicLSTMCell(4, 0.5, None, tf.nn.elu, True, 0.9, 0.1, share, 3)
        y = [cell(x2, (t2[:, :4], x2[:, :4]))]
        y.append(rnn.LayerNormBasicLSTMCell(6, layer_norm=False)(x2, (t2, x2), scope="plain"))
        cell = rnn.CoupledInputForgetGateLSTMCell(6, True, None, 2, 0.1, forget_bias=0.3, layer_norm=True)
        y.append(cell(x2, (t2, x2[:, :2])))
        y.append(rnn.CoupledInputForgetGateLSTMCell(3, state_is_tuple=False)(x2, t2, scope="flat"))
    """,
    "contrib: convolutional cells": """
        cell = rnn.Conv1DLSTMCell(input_shape=[6, 4], output_channels=2, kernel_shape=[2], forget_bias=0.2)
        y = [tf.nn.static_rnn(cell, [x4[:, 0], x4[:, 1]], dtype=tf.float32)]
        for cell, x in [
            (rnn.Conv2DLSTMCell(input_shape=[7, 6, 4], output_channels=1, kernel_shape=[3, 2]), x4),
            (rnn.Conv3DLSTMCell(input_shape=[4, 5, 4, 2], output_channels=1, kernel_shape=[1, 2, 1]), x5),
            (rnn.ConvLSTMCell(1, [7, 6], 2, [3], False, True), x3),
        ]:
            y.append(cell(x, cell.zero_state(tf.shape(x)[0], tf.float32)))
    """,
    "contrib: wrappers with weights": """
        cell = rnn.HighwayWrapper(rnn.BasicRNNCell(3), False, 0.4)
        cell = rnn.EmbeddingWrapper(rnn.InputProjectionWrapper(cell, 3, tf.tanh), 6, 700)
        y = [tf.nn.static_rnn(cell, [classes, spans], dtype=tf.float32)]
        y.append(rnn.HighwayWrapper(rnn.BasicRNNCell(6))(x2, t2))
    """,
    "contrib: attention over outputs": """
        cell = rnn.AttentionCellWrapper(rnn.BasicLSTMCell(3), 2, 4, 5)
        y = [tf.nn.static_rnn(cell, [x2, t2], dtype=tf.float32)]
        y.append(rnn.AttentionCellWrapper(rnn.BasicRNNCell(1), 4, None, None, 2, False)(x2, t2))
    """,
    "contrib: fused": """
        steps, state = rnn.transpose_batch_time(x3), rnn.LSTMStateTuple(x2, t2)
        y = [rnn.LSTMBlockFusedCell(6, 0.5, 0.6, True)(steps, state, sequence_length=lengths)]
        backwards = rnn.TimeReversedFusedRNN(rnn.LSTMBlockFusedCell(2))
        y.append(backwards(steps, dtype=tf.float32, sequence_length=lengths))
        y.append(backwards(steps[:3], dtype=tf.float32))
        y.append(rnn.FusedRNNCellAdaptor(rnn.BasicRNNCell(2))(steps[:2], dtype=tf.float32, scope="a"))
        y.append(rnn.FusedRNNCellAdaptor(rnn.BasicRNNCell(6), True)([x2, t2], t2))
    """,
    "contrib: unrolled stack": """
        cells = [[rnn.BasicRNNCell(n) for n in sizes] for sizes in ((6, 3), (1, 2))]
        y = rnn.stack_bidirectional_rnn(*cells, [x2, t2], [t2, x2[:, :3]], dtype=tf.float32)
    """,
    "contrib: raw loop": """
        cell = rnn.BasicRNNCell(6)
        def loop_fn(time, output, state, total):
            if output is None:
                return time >= lengths, x2, t2, None, tf.zeros([])
            return time >= lengths, output * x2, state, output, total + tf.reduce_mean(output)
        emitted, state, total = tf.nn.raw_rnn(cell, loop_fn)
        y = [emitted.stack(), state, total]
    """,
    "contrib: parts of hand-written cells": """
        facts = [rnn_cell_impl._WEIGHTS_VARIABLE_NAME, rnn_cell_impl._BIAS_VARIABLE_NAME]
        rnn_cell_impl.assert_like_rnncell("cell", rnn.GRUCell(2))
        y = [core_rnn_cell._linear([x2, t2], 3, True, tf.ones_initializer())]
        with tf.variable_scope("kept"):
            y.append(core_rnn_cell._Linear(x2, 2, False, None, tf.ones_initializer())(t2))
        y.append(rnn_cell_impl._zero_state_tensors((2, tf.TensorShape([1, 3])), 4, tf.float32))
    """,
}
