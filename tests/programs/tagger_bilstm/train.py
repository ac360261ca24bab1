"""A bidirectional tagger with attention, on a base class that holds the session."""
import numpy as np
import tensorflow as tf
from tensorflow.contrib.rnn import GRUCell, LSTMCell


def seeded(shape, dtype=None, partition_info=None):
    return np.random.RandomState(int(shape[0]) * 3 + len(shape)).uniform(-.5, .5, shape).astype('float32')


class BaseModel(object):
    def __init__(self, config):
        self.config = config
        self.sess = None

    def add_train_op(self, lr_method, lr, loss, clip=-1):
        with tf.variable_scope("train_step"):
            optimizer = getattr(tf.train, lr_method + "Optimizer")(lr)
            if clip > 0:  # gradient clipping if clip is positive
                grads, vs = zip(*optimizer.compute_gradients(loss))
                grads, gnorm = tf.clip_by_global_norm(grads, clip)
                self.train_op = optimizer.apply_gradients(zip(grads, vs))
            else:
                self.train_op = optimizer.minimize(loss)

    def initialize_session(self):
        self.sess = tf.Session()
        self.sess.run(tf.global_variables_initializer())

    def train(self, train, dev):
        for epoch in range(self.config["nepochs"]):
            self.run_epoch(train, dev)
            self.config["lr"] *= 0.8  # decay learning rate


class Tagger(BaseModel):
    def build(self):
        self.word_ids = tf.placeholder(tf.int32, shape=[None, None], name="word_ids")
        self.lengths = tf.placeholder(tf.int32, shape=[None], name="sequence_lengths")
        self.labels = tf.placeholder(tf.int32, shape=[None, None], name="labels")
        self.lr = tf.placeholder(dtype=tf.float32, shape=[], name="lr")
        tf.get_variable_scope().set_initializer(seeded)

        words = tf.nn.embedding_lookup(tf.get_variable("embeddings", [9, 4]), self.word_ids)
        with tf.variable_scope("bi-lstm"):
            (output_fw, output_bw), (state_fw, _) = tf.nn.bidirectional_dynamic_rnn(
                LSTMCell(3), GRUCell(2), words, sequence_length=self.lengths, dtype=tf.float32)
            output = tf.concat([output_fw, output_bw], axis=-1)
        mask = tf.sequence_mask(self.lengths)
        with tf.variable_scope("attention"):
            scores = tf.einsum("btd,bd->bt", tf.layers.dense(output, 3), state_fw.h)
            self.alphas = tf.nn.softmax(tf.where(mask, scores, -1e9 * tf.ones_like(scores)), dim=1)
            output += tf.reduce_sum(output * self.alphas[..., None], 1, keepdims=True)
        self.logits = tf.layers.dense(output, 3, name="proj")
        losses = tf.nn.sparse_softmax_cross_entropy_with_logits(logits=self.logits, labels=self.labels)
        self.loss = tf.reduce_mean(tf.boolean_mask(losses, mask))

        self.add_train_op(self.config["method"], self.lr, self.loss, self.config["clip"])
        self.initialize_session()

    def get_feed_dict(self, words, labels=None, lr=None):
        lengths = [len(w) for w in words]
        pad = lambda rows: [list(r) + [0] * (max(lengths) - len(r)) for r in rows]
        feed = {self.word_ids: pad(words), self.lengths: lengths}
        if labels is not None:
            feed[self.labels] = pad(labels)
        if lr is not None:
            feed[self.lr] = lr
        return feed, lengths

    def run_epoch(self, train, dev):
        for i in range(0, len(train), 4):
            words = train[i:i + 4]
            fd, _ = self.get_feed_dict(words, [np.roll(w, 1) % 3 for w in words], self.config["lr"])
            _, train_loss = self.sess.run([self.train_op, self.loss], feed_dict=fd)
        fd, lengths = self.get_feed_dict(dev)
        logits, alphas = self.sess.run([self.logits, self.alphas], feed_dict=fd)
        print("RESULT loss", train_loss, "logits", *logits[0, lengths[0] - 1], "attention", alphas[1, 0])


if __name__ == "__main__":
    rng = np.random.RandomState(2)
    sentences = [rng.randint(9, size=rng.randint(2, 7)) for _ in range(15)]
    model = Tagger({"nepochs": 4, "lr": 0.4, "method": "Adagrad", "clip": 0.25})
    model.build()
    model.train(sentences[:12], sentences[12:])
