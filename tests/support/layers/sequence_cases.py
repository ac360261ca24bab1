"""Snippets that use contrib's seq2seq, legacy_seq2seq and crf."""

SEQUENCE_CASES = {
    "crf likelihood": """
        y = crf.crf_log_likelihood(x3, tags, lengths)
        y += (crf.crf_unary_score(tags, lengths, x3), crf.crf_binary_score(tags, lengths, y[1]))
        y += (
            crf.crf_sequence_score(x3[:, :1], tags[:, :1], spans // 4, y[1]),
            crf.crf_log_norm(x3[:, :1], spans // 4, y[1]),
        )
    """,
    "crf decoding": """
        y = crf.crf_decode(x3, tf.get_variable("moves", [6, 6]) * 3, lengths)
        scores = np.cos(np.arange(60.0) ** 2).reshape(12, 5)
        path, best = crf.viterbi_decode(scores[:7], scores[7:])
        facts = [[int(tag) for tag in path], round(best, 9)]
    """,
    "legacy models": """
        y = [legacy_seq2seq.basic_rnn_seq2seq([x2], [t2, x2], rnn.MultiRNNCell([rnn.BasicRNNCell(2)]))]
        y.append(legacy_seq2seq.tied_rnn_seq2seq([x2], [t2, x2], rnn.BasicRNNCell(6), lambda y, i: y))
        y.append(
            legacy_seq2seq.embedding_rnn_decoder([classes] * 2, t2, rnn.BasicRNNCell(6), 6, 2, None, True)
        )
        y.append(
            legacy_seq2seq.embedding_rnn_seq2seq(
                [classes], [spans] * 2, rnn.BasicRNNCell(2), 6, 5, 3, None, on
            )
        )
        y.append(legacy_seq2seq.sequence_loss([x2, t2], [classes, spans], [w1, w1 + 1], False))
    """,
    "legacy attention": """
        y = [
            legacy_seq2seq.attention_decoder(
                [x2, t2], (x2, t2), x3, rnn.BasicLSTMCell(6), 3, 2, initial_state_attention=True
            )
        ]
        projection = tf.get_variable("w", [6, 6]), tf.get_variable("b", [6])
        cell = rnn.BasicRNNCell(6)
        y.append(
            legacy_seq2seq.embedding_attention_decoder(
                [spans] * 2, t2, x3, cell, 6, 2, 1, None, projection, True, False
            )
        )
    """,
    "legacy buckets": """
        steps = [classes, spans]
        def model(read, written):
            return legacy_seq2seq.embedding_attention_seq2seq(read, written, rnn.BasicRNNCell(3), 6, 6, 2)
        y = legacy_seq2seq.model_with_buckets(steps, steps, steps[::-1], [w1, w1], [(1, 1), (2, 1)], model)
    """,
    "training with attention": """
        attention = seq2seq.BahdanauAttention(3, any_x3, spans, normalize=True)
        cell = seq2seq.AttentionWrapper(rnn.BasicRNNCell(6), attention, 2, alignment_history=True)
        state = cell.zero_state(tf.shape(x3)[0], tf.float32).clone(cell_state=t2)
        decoder = seq2seq.BasicDecoder(cell, seq2seq.TrainingHelper(x3, lengths), state, tf.layers.Dense(5))
        outputs, state, sizes = seq2seq.dynamic_decode(decoder, impute_finished=True)
        y = [outputs, state._replace(alignment_history=state.alignment_history.stack()), sizes]
        facts = [outputs._fields, state._fields]
    """,
    "several attentions": """
        both = [
            seq2seq.LuongAttention(6, x3, spans, True),
            seq2seq.BahdanauAttention(2, x3, probability_fn=tf.sigmoid),
        ]
        cell = seq2seq.AttentionWrapper(
            rnn.BasicRNNCell(6), both, None, False, lambda x, a: x + a[:, 3:9], False, t2
        )
        y = [tf.nn.static_rnn(cell, [x2, t2], dtype=tf.float32), seq2seq.hardmax(x2)]
        layer = tf.layers.Dense(2, name="mix")
        cell = seq2seq.AttentionWrapper(rnn.BasicRNNCell(6), both[0], attention_layer=layer, name="own")
        y.append(cell(x2, cell.zero_state(4, tf.float32))[0])
    """,
    "greedy decoding": """
        helper = seq2seq.GreedyEmbeddingHelper(tf.get_variable("embedding", [6, 3]) * 4, classes, 2)
        y = seq2seq.dynamic_decode(
            seq2seq.BasicDecoder(rnn.BasicRNNCell(6), helper, t2), True, False, 5, scope="d"
        )
    """,
    "helpers": """
        table, time, y = tf.get_variable("embedding", [6, 6]), tf.constant(1), []
        for helper in [
            seq2seq.SampleEmbeddingHelper(table, classes, 2, 1e-5),
            seq2seq.ScheduledEmbeddingTrainingHelper(x3, lengths, table, 1.0),
            seq2seq.ScheduledEmbeddingTrainingHelper(x3, lengths, table, 0.0),
            seq2seq.InferenceHelper(tf.tanh, [6], tf.float32, t2, lambda s: s[:, 0] > 0, tf.square),
            seq2seq.CustomHelper(
                lambda: (w1 > 1, t2), lambda time, outputs, state: spans, lambda **given: (w1 > 0, t2, t2)
            ),
        ]:
            start, ids = helper.initialize(), helper.sample(time, x2 * 1e3, t2)
            y += [tf.reshape(tf.cast(part, tf.float32), [4, -1])[:, :1] for part in (*start, ids)]
            y += [
                tf.reshape(tf.cast(part, tf.float32), [4, -1])[:, :1]
                for part in helper.next_inputs(time, x2, t2, ids)
            ]
        y = tf.reshape(tf.concat(y, 1), [-1, 4])
    """,
    "own decoders": """
        class Nearest(attention_wrapper._BaseAttentionMechanism):
            def __call__(self, query, state):
                shares = self._probability_fn(-tf.reduce_sum((self.keys - query[:, None]) ** 2, 2), state)
                return shares, shares
        keys = tf.layers.Dense(6, dtype=tf.float32)
        attention = Nearest(None, x3, lambda score, _: tf.nn.softmax(score), spans, keys)
        class Reader(seq2seq.Decoder):
            batch_size, output_size, output_dtype = tf.size(spans), tf.TensorShape([6]), tf.float32
            def initialize(self):
                return spans < 0, x2, t2
            def step(self, time, inputs, state):
                read, _, _ = attention_wrapper._compute_attention(attention, inputs, None, None)
                return read, state + read, read, time >= spans
        y = seq2seq.dynamic_decode(Reader())
        facts = [
            isinstance(attention, seq2seq.AttentionMechanism),
            isinstance(seq2seq.TrainingHelper(x3, spans), seq2seq.Helper),
        ]
    """,
    "beam search": """
        memory, sizes, start = seq2seq.tile_batch((x3, spans, t2), 3)
        attention = seq2seq.LuongAttention(6, memory, sizes)
        cell = seq2seq.AttentionWrapper(
            rnn.BasicRNNCell(6), attention, alignment_history=True, initial_cell_state=start
        )
        table, state = tf.get_variable("embedding", [6, 3]), cell.zero_state(tf.shape(memory)[0], tf.float32)
        decoder = seq2seq.BeamSearchDecoder(cell, table, classes, 1, state, 3, tf.layers.Dense(5), 0.7)
        outputs, state, lengths = seq2seq.dynamic_decode(decoder, maximum_iterations=5)
        y = [tf.stop_gradient(part) for part in tf.nest.flatten([outputs, state, lengths])] + [table + 0]
        facts = [
            isinstance(outputs, seq2seq.FinalBeamSearchDecoderOutput),
            isinstance(outputs[1], seq2seq.BeamSearchDecoderOutput),
            isinstance(state, seq2seq.BeamSearchDecoderState),
            isinstance(state.cell_state, seq2seq.AttentionWrapperState),
            seq2seq.BasicDecoderOutput._fields,
        ]
        steps = tf.reshape(tags[:, :6], [4, 2, 3])
        y.append(seq2seq.gather_tree(steps, steps[::-1] % 3, [3, 9], 5))
    """,
}
