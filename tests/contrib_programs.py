"""Short programs that use tf.contrib, for whole migrations. They follow `START`."""

START = """\
import numpy as np
import tensorflow as tf

rng = np.random.RandomState(0)
words, tags, lengths = rng.randint(0, 6, (3, 4)), rng.randint(0, 5, (3, 4)), [4, 1, 3]


def start(shape, dtype=None, partition_info=None):
    return np.cos(np.arange(np.prod(shape), dtype=np.float32) ** 2).reshape(shape) / 2


tf.get_variable_scope().set_initializer(start)
"""

PROGRAMS = {
    "a_crf_decodes_without_the_true_tags": """
        class Tagger:
            def __init__(self):
                self.words = tf.placeholder(tf.int32, [None, None])
                self.tags = tf.placeholder(tf.int32, [None, None])
                self.lengths = tf.placeholder(tf.int32, [None])
                embedded = tf.contrib.layers.embed_sequence(self.words, 6, 3)
                cell = tf.contrib.rnn.TimeReversedFusedRNN(tf.contrib.rnn.LSTMBlockFusedCell(5))
                steps, _ = cell(
                    tf.transpose(embedded, [1, 0, 2]), dtype=tf.float32, sequence_length=self.lengths
                )
                self.scores = tf.transpose(steps, [1, 0, 2])
                likelihood, self.moves = tf.contrib.crf.crf_log_likelihood(
                    self.scores, self.tags, self.lengths
                )
                self.best, _ = tf.contrib.crf.crf_decode(self.scores, self.moves, self.lengths)
                self.loss = -tf.reduce_mean(likelihood)
                self.train = tf.contrib.opt.AdaMaxOptimizer(0.1).minimize(self.loss)

        model = Tagger()
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(2):
                feed = {model.words: words, model.tags: tags, model.lengths: lengths}
                print("RESULT", sess.run([model.train, model.loss], feed)[1])
            best, scores = sess.run([model.best, model.scores], {model.words: words, model.lengths: lengths})
            path, score = tf.contrib.crf.viterbi_decode(scores[0], sess.run(model.moves))
            print("RESULT", *best.ravel(), *path, score, *[v.name for v in tf.trainable_variables()])
        """,
    "own_cells_and_attention_keep_their_tensors": """
        from tensorflow.contrib import rnn, seq2seq
        from tensorflow.contrib.rnn.python.ops.core_rnn_cell import _linear

        class Scaled(rnn.RNNCell):
            state_size = output_size = 3

            def __init__(self, scale):
                super(Scaled, self).__init__()
                self._scale = scale

            def call(self, inputs, state):
                return (tf.tanh(_linear([inputs, state], 3, False) * self._scale),) * 2

        class Sharp(seq2seq.LuongAttention):
            def __call__(self, query, state):
                return super(Sharp, self).__call__(query * 2, state)

        source, target = tf.placeholder(tf.int32, [3, 4]), tf.placeholder(tf.int32, [3, 4])
        scale = tf.placeholder(tf.float32, [])
        table = tf.get_variable("table", [6, 3])
        attention = Sharp(3, tf.nn.embedding_lookup(table, source))
        inner = Scaled(scale)
        cell = seq2seq.AttentionWrapper(inner, attention)
        first, projection = cell.zero_state(3, tf.float32), tf.layers.Dense(6, use_bias=False)
        with tf.variable_scope("decode"):
            helper = seq2seq.TrainingHelper(tf.nn.embedding_lookup(table, target), lengths)
            taught, _, _ = seq2seq.dynamic_decode(seq2seq.BasicDecoder(cell, helper, first, projection))
        with tf.variable_scope("decode", reuse=True):
            helper = seq2seq.GreedyEmbeddingHelper(lambda ids: tf.gather(table, ids), [0, 1, 2], 5)
            decoder = seq2seq.BasicDecoder(cell, helper, first, projection)
            said, _, _ = seq2seq.dynamic_decode(decoder, maximum_iterations=3)
        loss = seq2seq.sequence_loss(taught.rnn_output, source, tf.sequence_mask(lengths, 4, tf.float32))
        train = tf.train.GradientDescentOptimizer(0.5).minimize(loss)
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            for _ in range(2):
                print("RESULT", sess.run([train, loss], {source: words, target: tags, scale: 0.7})[1])
            print("RESULT", *sess.run(said.sample_id, {source: words, scale: 2}).ravel())
            print("RESULT", *[v.name for v in tf.trainable_variables()])
        """,
    "an_experiment_trains_and_evaluates": """
        def model_fn(features, labels, mode, params):
            weights = tf.get_variable("weights", [4], initializer=start, use_resource=True)
            loss = tf.reduce_mean((features * weights - labels) ** 2)
            decaying = tf.contrib.opt.extend_with_decoupled_weight_decay(tf.train.AdamOptimizer)
            train_op = decaying(0.1, learning_rate=params.rate).minimize(loss, tf.train.get_global_step())
            return tf.estimator.EstimatorSpec(mode, loss=loss, train_op=train_op)

        def batches():
            return tf.data.Dataset.from_tensors((np.float32(words), np.float32(tags))).repeat()

        def experiment_fn(run_config, hparams):
            return tf.contrib.learn.Experiment(
                tf.estimator.Estimator(model_fn, params=hparams, config=run_config),
                batches,  # for training
                batches,
                train_steps=3,
                eval_steps=1,
                min_eval_frequency=0,
            )

        config, settings = (
            tf.contrib.learn.RunConfig(model_dir="model"),
            tf.contrib.training.HParams(rate=0.1),
        )
        metrics, _ = tf.contrib.learn.learn_runner.run(experiment_fn, run_config=config, hparams=settings)
        print("RESULT", metrics["loss"], metrics["global_step"])
        """,
    "a_copied_cell_has_weights_of_its_own": """
        from tensorflow.contrib.rnn.python.ops.core_rnn_cell import _Linear

        class Lazy(tf.contrib.rnn.RNNCell):
            state_size = output_size = 3

            def __init__(self):
                super(Lazy, self).__init__()
                self._linear = None

            def call(self, inputs, state):
                self._linear = self._linear or _Linear([inputs, state], 3, False)
                return (tf.tanh(self._linear([inputs, state])),) * 2

        cell = Lazy()
        ids = tf.placeholder(tf.int32, [3, 4])
        steps = tf.unstack(ids, axis=1)
        logits, _ = tf.contrib.legacy_seq2seq.embedding_rnn_seq2seq(steps[:1], steps[3:], cell, 6, 6, 3)
        loss = tf.contrib.legacy_seq2seq.sequence_loss(logits, steps[:1], [tf.ones(3)])
        train_op = tf.contrib.training.create_train_op(loss, tf.train.GradientDescentOptimizer(0.5))
        assign, values = tf.contrib.slim.assign_from_values(
            {tf.trainable_variables()[0].op.name: np.eye(6, 3)}
        )
        with tf.Session() as sess:
            sess.run(tf.global_variables_initializer())
            sess.run(assign, values)
            print("RESULT", sess.run(train_op, {ids: words}), sess.run(train_op, {ids: tags}))
            print("RESULT", sess.run(loss, {ids: words}), *[v.name for v in tf.trainable_variables()])
        """,
    "the_training_loop_is_written_out": """
        def fit(quantize):
            outputs = tf.layers.dense(tf.constant(words, tf.float32), 4)
            loss = tf.losses.mean_squared_error(tags, outputs)
            if quantize:
                tf.contrib.quantize.create_training_graph()
            return tf.contrib.training.train(
                tf.contrib.training.create_train_op(loss, tf.contrib.opt.LARSOptimizer(1.0)),
                "logs",  # for checkpoints
                hooks=[tf.train.StopAtStepHook(3)],
            )

        print("RESULT", fit(rng.rand() > 1), tf.train.latest_checkpoint("logs")[-1])
        """,
    "scipy_minimizes_a_residual": """
        class Solver:
            def __init__(self):
                self.x = tf.placeholder(tf.float32, [None, 1])
                u = tf.layers.dense(self.x, 2, tf.tanh)
                slope = tf.gradients(u, self.x)[0]
                self.loss = tf.reduce_mean(tf.square(slope - self.x)) + tf.reduce_mean(tf.square(u))
                self.optimizer = tf.contrib.opt.ScipyOptimizerInterface(self.loss, options={"maxiter": 2})
                self.sess = tf.Session()
                self.sess.run(tf.global_variables_initializer())

            def report(self, loss):
                print("RESULT", loss)

            def fit(self, points):
                feed = {self.x: points}
                self.optimizer.minimize(
                    self.sess, feed_dict=feed, fetches=[self.loss], loss_callback=self.report
                )
                self.report(self.sess.run(self.loss, feed))

        Solver().fit(rng.rand(5, 1))
        """,
}
